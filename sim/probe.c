#include "sim/probe.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "comms/child.h"
#include "comms/mailbox.h"
#include "sim/scenario.h"
#include "sim/solo.h"

// Brief, but it starts, turns, loses beacons, divides and takes square roots.
static bool trial_agrees(const Probe *probe, const Job *job, Error *error) {
    static const char *const settings[] = {"route.circle=1.5", "duration=1.5", "control_rate=20",
                                           "v2v.loss=0.3", "leader.sine.period=1"};
    Scenario scenario = {0};
    bool ok = settings_read(&scenario.settings, NULL, error);
    for (size_t i = 0; ok && i < COUNT_OF(settings); i++)
        ok = settings_override(&scenario.settings, settings[i], settings[i], error);
    ShardOptions options = job_shard_options(job, 0);
    options.backend = BACKEND_OPENCL;
    options.device = probe->index;
    uint64_t native = 0;
    uint64_t device = 0;
    ok = ok && scenario_resolve(&scenario, error) &&
         solo_fingerprint(&scenario.job, (ShardOptions){.backend = BACKEND_NATIVE}, &native,
                          error) &&
         solo_fingerprint(&scenario.job, options, &device, error);
    scenario_free(&scenario);
    return ok && (native == device ||
                  FAIL(error, STATUS_UNAVAILABLE,
                       "%s does not round as IEEE 754 requires, so its results would differ; "
                       "choose another with --device",
                       probe->device.name));
}

Probe probe_device(int index, const Job *job) {
    Probe probe = {0};
    probe.index = devices_choose(index, &probe.device, &probe.why_not);
    if (probe.index >= 0)
        probe.devices = index < 0 ? devices_like(probe.index) : (DeviceSet){{index}, 1};
    probe.usable = probe.index >= 0 && (!job || trial_agrees(&probe, job, &probe.why_not));
    if (probe.why_not.status != STATUS_BAD_INPUT) // a controller file
        probe.why_not.status = STATUS_UNAVAILABLE;
    return probe;
}

void probe_start(Probing *probing, uv_loop_t *loop, int index, const Job *job) {
    // The child inherits the file, finds the job there, and puts its answer in its place.
    *probing = (Probing){.file = memfd_create("probe", 0), .patience_s = job_start_patience_s(job)};
    const Path path = path_format("/proc/self/fd/%d", probing->file);
    if (job_save(job, path.text, &probing->failure))
        child_start(&probing->child, loop, PROBE_NAME, path.text, index, &probing->failure);
}

bool probe_goes_on(Probing *probing) {
    awake_clock_advance(&probing->clock);
    if (probing->child.running && probing->patience_s > 0 &&
        (double)probing->clock.awake_ns / 1e9 > probing->patience_s) {
        error_fill(
            &probing->failure, STATUS_UNAVAILABLE,
            "the OpenCL driver hung, and was killed after %.0f s; run.timeout sets the limit",
            probing->patience_s);
        child_kill(&probing->child);
    }
    return probing->child.running;
}

Probe probe_finish(Probing *probing) {
    Probe probe = {.why_not = probing->failure};
    if (!probe.why_not.status && (probing->child.exit_status || probing->child.exit_signal ||
                                  pread(probing->file, &probe, sizeof probe, 0) != sizeof probe))
        error_fill(&probe.why_not, STATUS_UNAVAILABLE,
                   "the OpenCL driver ended its process, which %s",
                   child_describe_exit(&probing->child).text);
    close(probing->file);
    struct rlimit space;
    if (probe.why_not.status == STATUS_UNAVAILABLE && !probe.usable &&
        getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        error_locate(
            &probe.why_not,
            text_format(
                "OpenCL failed, perhaps for the limit of %s on a process's memory (ulimit -v)",
                text_bytes((double)space.rlim_cur).text)
                .text);
    return probe;
}

static void on_wake(uv_timer_t *timer) {
}

int probe_in_child(int index, const Job *job, Probe *probe) {
    uv_loop_t loop;
    if (uv_loop_init(&loop) != 0) {
        *probe = (Probe){.why_not = {STATUS_UNAVAILABLE, "cannot make an event loop"}};
        return 0;
    }
    StopSignals signals = {0};
    Probing probing;
    stop_signals_watch(&signals, &loop);
    probe_start(&probing, &loop, index, job);
    uv_timer_t wake;
    uv_timer_init(&loop, &wake);
    uv_timer_start(&wake, on_wake, 500, 500);
    while (probe_goes_on(&probing)) {
        uv_run(&loop, UV_RUN_ONCE);
        if (signals.received)
            child_kill(&probing.child);
    }
    *probe = probe_finish(&probing);
    loop_close(&loop);
    close(signals.descriptor);
    return signals.received;
}

int probe_main(int argc, char **argv) {
    ChildArguments arguments;
    if (!child_enter(argc, argv, SIGKILL, &arguments))
        return STATUS_USAGE;
    devices_configure(1);
    const char *path = arguments.folder;
    Job job;
    Probe probe = {0};
    if (job_load(&job, path, &probe.why_not))
        probe = probe_device(arguments.index, &job);
    job_free(&job);
    return file_write_all(open(path, O_WRONLY), &probe, sizeof probe) ? STATUS_OK : STATUS_FAILED;
}
