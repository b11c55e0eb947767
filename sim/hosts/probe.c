#include "sim/hosts/probe.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "comms/process/child.h"
#include "comms/transport/mailbox.h"
#include "monitor/platform/host.h"

enum { LISTING_TIMEOUT_S = 60 };
enum { INDEX_OF_TRIAL = INT16_MAX }; // in place of a device's

// The child inherits the file, finds any job there, and puts its answer in its place.
static void attempt_start(Probing *probing) {
    probing->file = memfd_create("probe", 0);
    probing->clock = (AwakeClock){0};
    probing->failure = (Error){0};
    const Path path = path_format("/proc/self/fd/%d", probing->file);
    if (!probing->job || job_save(probing->job, path.text, &probing->failure))
        child_start(&probing->child, probing->loop, PROBE_NAME, path.text, probing->index,
                    &probing->failure);
}

static Probe attempt_finish(Probing *probing) {
    Probe probe = {0};
    struct stat file;
    const bool has_answer = fstat(probing->file, &file) == 0 && file.st_size == sizeof probe &&
                            pread(probing->file, &probe, sizeof probe, 0) == sizeof probe;
    close(probing->file);
    if (!probing->failure.status && (probing->child.exit_status || probing->child.exit_signal ||
                                     !has_answer || (!probe.usable && !probe.why_not.status)))
        error_fill(&probing->failure, STATUS_UNAVAILABLE,
                   probing->index == INDEX_OF_TRIAL
                       ? "its process %s"
                       : "the OpenCL driver ended its process, which %s",
                   child_describe_exit(&probing->child).text);
    if (probing->failure.status) {
        probe.usable = false;
        probe.why_not = probing->failure;
    }
    if (!probe.usable && probe.why_not.status != STATUS_BAD_INPUT) { // a controller file
        probe.why_not.status = STATUS_UNAVAILABLE;
        if (probe.device.name[0])
            error_locate(&probe.why_not,
                         text_format("device %d (%s)", probe.index, probe.device.name).text);
        else if (probing->drivers_tried)
            error_locate(&probe.why_not, getenv("OCL_ICD_VENDORS"));
    }
    return probe;
}

// With no device to be had, says why for each.
static void failure_explain(Probe *probe) {
    const Error last = probe->why_not;
    if (probe->passed_over.text[0])
        error_fill(&probe->why_not, last.status, "%s; %s", probe->passed_over.text, last.message);
    const double limit = host_address_space_bytes();
    if (limit < (double)RLIM_INFINITY)
        error_locate(
            &probe->why_not,
            text_format(
                "OpenCL failed, perhaps for the limit of %s on a process's memory (ulimit -v)",
                text_bytes(limit).text)
                .text);
}

void probe_start(Probing *probing, uv_loop_t *loop, int index, const Job *job) {
    *probing = (Probing){.loop = loop, .job = job, .index = index};
    attempt_start(probing);
}

void probe_start_trial(Probing *probing, uv_loop_t *loop, SpeedTrial trial, const Job *job) {
    *probing = (Probing){.loop = loop,
                         .job = &probing->trial,
                         .trial = speed_trial_job(job, trial),
                         .index = INDEX_OF_TRIAL};
    attempt_start(probing);
}

static void hang_check(Probing *probing) {
    const double timeout_s = probing->job ? job_start_timeout_s(probing->job) : LISTING_TIMEOUT_S;
    awake_clock_advance(&probing->clock);
    if (timeout_s > 0 && (double)probing->clock.awake_ns / 1e9 > timeout_s) {
        error_fill(&probing->failure, STATUS_UNAVAILABLE,
                   "the OpenCL driver hung, and was killed after %.0f s%s", timeout_s,
                   probing->job && probing->job->ticks ? "; run.timeout sets the limit" : "");
        child_kill(&probing->child);
    }
}

// The ICD loader opens every driver, so one that fails as it loads hides the rest. Then they are
// offered one at a time, through the environment that the workers inherit too.
static bool driver_advance(Probing *probing) {
    if (!probing->drivers_tried) {
        const char *folder = getenv("OCL_ICD_VENDORS");
        probing->drivers = path_join(folder && folder[0] ? folder : "/etc/OpenCL/vendors", "*.icd");
    }
    glob_t found = {0};
    const bool has_next = glob(probing->drivers.text, 0, NULL, &found) == 0 && found.gl_pathc > 1 &&
                          probing->drivers_tried < found.gl_pathc;
    if (has_next)
        setenv("OCL_ICD_VENDORS", found.gl_pathv[probing->drivers_tried++], 1);
    globfree(&found);
    return has_next;
}

// To the next device or driver, if the choice is ours and there is one.
static bool attempt_advance(Probing *probing) {
    if (probing->is_cancelled || probing->index >= 0)
        return false;
    if (-probing->index < probing->probe.device_count) {
        probing->index--;
        return true;
    }
    probing->index = -1;
    return (!probing->probe.is_listed || probing->drivers_tried) && driver_advance(probing);
}

bool probe_is_running(Probing *probing) {
    if (probing->child.running) {
        hang_check(probing);
        return true;
    }
    Probe *probe = &probing->probe;
    const Text passed_over = probe->passed_over;
    *probe = attempt_finish(probing);
    probe->passed_over = passed_over;
    if (probe->usable || probe->why_not.status == STATUS_BAD_INPUT ||
        probing->index == INDEX_OF_TRIAL)
        return false;
    const bool is_located = probe->device.name[0] || probing->drivers_tried;
    if (!attempt_advance(probing)) {
        failure_explain(probe);
        return false;
    }
    if (is_located)
        text_append(&probe->passed_over, "%s%s", passed_over.text[0] ? "; " : "",
                    probe->why_not.message);
    attempt_start(probing);
    return true;
}

void probe_cancel(Probing *probing) {
    probing->is_cancelled = true;
    child_kill(&probing->child);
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
    while (probe_is_running(&probing)) {
        uv_run(&loop, UV_RUN_ONCE);
        if (signals.received)
            probe_cancel(&probing);
    }
    *probe = probing.probe;
    loop_close(&loop);
    close(signals.descriptor);
    return signals.received;
}

static bool answer_write(const char *path, const Probe *probe) {
    return file_write_all(open(path, O_WRONLY | O_TRUNC), probe, sizeof *probe);
}

static int trial_main(const char *path) {
    Job trial;
    Probe probe = {0};
    if (job_load(&trial, path, &probe.why_not)) {
        devices_configure(trial.plan.workers * trial.run.engine.cpu_threads);
        probe.usable = speed_trial_run(&trial, &probe.steps_per_s, &probe.why_not);
    }
    job_free(&trial);
    return answer_write(path, &probe) ? STATUS_OK : STATUS_FAILED;
}

int probe_main(int argc, char **argv) {
    ChildArguments arguments;
    if (!child_enter(argc, argv, SIGKILL, &arguments))
        return STATUS_USAGE;
    const char *path = arguments.folder;
    if (arguments.index == INDEX_OF_TRIAL)
        return trial_main(path);
    struct stat file;
    const bool has_job = stat(path, &file) != 0 || file.st_size;
    Job job = {0};
    Probe probe = {0};
    devices_configure(has_job ? 1 : host_usable_cores()); // a listing shows the compute units
    if (!has_job || job_load(&job, path, &probe.why_not)) {
        probe.device_count = devices_list((Device[MAX_DEVICES]){0}, &probe.why_not);
        probe.index = devices_choose(arguments.index, &probe.device, &probe.why_not);
        probe.is_listed = true;
    }
    if (!probe.why_not.status) {
        probe.devices =
            arguments.index < 0 ? devices_like(probe.index) : (DeviceSet){{probe.index}, 1};
        answer_write(path, &probe); // what is known so far, in case the trial never ends
        probe.usable = !has_job || (probe.device.is_cpu && job_may_go_native(&job)) ||
                       (device_trial_run(&job, probe.index, &probe.why_not) &&
                        speed_trial_prepare(&job, probe.index, &probe.why_not));
    }
    job_free(&job);
    return answer_write(path, &probe) ? STATUS_OK : STATUS_FAILED;
}
