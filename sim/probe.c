#include "sim/probe.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "comms/child.h"
#include "comms/mailbox.h"
#include "sim/line_up.h"
#include "sim/scenario.h"
#include "sim/tally.h"

bool probe_fingerprint(const Job *job, ShardOptions options, uint64_t *fingerprint, Error *error) {
    Job alone = *job;
    alone.plan.workers = 1;
    const LineUp line_up = line_up_plan(&alone, 0);
    Shard shard = {0};
    FleetTotals totals = {0};
    bool ok =
        line_up_build(&alone, &line_up, &shard.data, error) && shard_open(&shard, options, error);
    for (int32_t tick = 0; ok && tick < job->ticks; tick++)
        ok = shard_advance(&shard, tick, 0, job->model.steps_per_tick, error);
    ok = ok && tally_shard(&alone, line_up.block, &shard, &totals, error);
    *fingerprint = totals.fingerprint;
    shard_close(&shard);
    return ok;
}

// Brief, but it starts, turns, loses beacons, divides and takes square roots.
static bool trial_agrees(const Probe *probe, Error *error) {
    static const char *const settings[] = {"route.circle=1.5", "duration=2", "v2v.loss=0.3",
                                           "leader.sine.period=1"};
    Scenario scenario = {0};
    bool ok = settings_read(&scenario.settings, NULL, error);
    for (size_t i = 0; ok && i < COUNT_OF(settings); i++)
        ok = settings_override(&scenario.settings, settings[i], settings[i], error);
    uint64_t native = 0;
    uint64_t device = 0;
    ok = ok && scenario_resolve(&scenario, error) &&
         probe_fingerprint(&scenario.job, (ShardOptions){.backend = BACKEND_NATIVE}, &native,
                           error) &&
         probe_fingerprint(&scenario.job,
                           (ShardOptions){.backend = BACKEND_OPENCL, .device = probe->index},
                           &device, error);
    scenario_free(&scenario);
    return ok && (native == device ||
                  FAIL(error, STATUS_UNAVAILABLE,
                       "%s does not round as IEEE 754 requires, so its results would differ; "
                       "choose another with --device",
                       probe->device.name));
}

Probe probe_device(int index, bool trial) {
    Probe probe = {0};
    probe.index = devices_choose(index, &probe.device, &probe.why_not);
    probe.usable = probe.index >= 0 && (!trial || trial_agrees(&probe, &probe.why_not));
    probe.why_not.status = STATUS_UNAVAILABLE;
    return probe;
}

int probe_in_child(int index, Probe *probe) {
    *probe = (Probe){0};
    uv_loop_t loop;
    if (uv_loop_init(&loop) != 0) {
        error_fill(&probe->why_not, STATUS_UNAVAILABLE, "cannot make an event loop");
        return 0;
    }
    const int answer = memfd_create("probe", 0); // the child inherits it
    StopSignals signals = {0};
    Child child = {0};
    stop_signals_watch(&signals, &loop);
    const bool started = child_start(&child, &loop, PROBE_NAME, text_format("%d", answer).text,
                                     index, &probe->why_not);
    while (child.running) {
        uv_run(&loop, UV_RUN_ONCE);
        if (signals.received)
            child_kill(&child);
    }
    if (started && pread(answer, probe, sizeof *probe, 0) != sizeof *probe)
        error_fill(&probe->why_not, STATUS_UNAVAILABLE,
                   "the OpenCL driver ended its process, which %s",
                   child_describe_exit(&child).text);
    loop_close(&loop);
    close(signals.descriptor);
    close(answer);
    return signals.received;
}

int probe_main(int argc, char **argv) {
    ChildArguments arguments;
    if (!child_enter(argc, argv, SIGKILL, &arguments))
        return STATUS_USAGE;
    devices_configure(1);
    const Probe probe = probe_device(arguments.index, true);
    const int answer = (int)strtol(arguments.folder, NULL, 10); // in place of a folder
    return file_write_all(answer, &probe, sizeof probe) ? STATUS_OK : STATUS_FAILED;
}
