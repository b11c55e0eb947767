#include "sim/sweep/sweeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "comms/transport/mailbox.h"
#include "gpu/devices.h"

Progress *progress_map(const char *folder, int32_t worker, Error *error) {
    const int file =
        open(path_format("%s/progress%d", folder, worker).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *memory = MAP_FAILED;
    if (file >= 0 && (errno = posix_fallocate(file, 0, sizeof(Progress))) == 0)
        memory = mmap(NULL, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        error_fill(error, STATUS_FAILED, "cannot make a file in %s: %s", folder, strerror(errno));
    if (file >= 0)
        close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

Path sweeper_job_path(const char *folder, int32_t worker) {
    return path_format("%s/" JOB_FILE "%d", folder, worker);
}

typedef struct {
    ChildArguments arguments;
    Mailbox mailbox;
    Progress *progress;
    uint64_t built_files; // a digest of the controller files in its kernel
} SweeperState;

// Apart from the point itself, since a build is given more time than a tick.
static bool kernel_prepare(SweeperState *state, const Job *job, ShardOptions options,
                           Error *error) {
    Simulation *simulation = &state->progress->simulation;
    const uint64_t files = options.controller_files ? text_digest(options.controller_files) : 0;
    if (files != state->built_files || (job->model.features & ~simulation->shard.options.features))
        simulation_close(simulation);
    state->built_files = files;
    if (simulation->shard.backend || options.backend == BACKEND_NATIVE)
        return true;
    const ShardPlan shard_plan = shard_builder_plan(job, 0);
    const bool ok = simulation_load(simulation, job, &shard_plan, options, error);
    simulation_unload(simulation);
    return ok;
}

static void on_point(void *owner, const Message *message) {
    static FleetTotals totals;
    static unsigned char bytes[sizeof totals];
    SweeperState *state = owner;
    Job job;
    Error error;
    bool ok = job_load(&job, sweeper_job_path(state->arguments.folder, state->arguments.index).text,
                       &error);
    devices_configure(job.run.engine.cpu_threads);
    const ShardOptions options = job_shard_options(&job, state->arguments.index);
    ok = ok && kernel_prepare(state, &job, options, &error);
    state->progress->has_kernel = true;
    ok = ok && simulation_run(&state->progress->simulation, &job, options, &totals, &error);
    job_free(&job);
    Wire wire = wire_writer(bytes, sizeof bytes);
    fleet_totals_wire(&wire, &totals);
    if (ok)
        mailbox_send(&state->mailbox, NODE_LAUNCHER, MESSAGE_TOTALS, 0, bytes, wire.at);
    else
        mailbox_send_error(&state->mailbox, NODE_LAUNCHER, MESSAGE_FAILED, &error);
}

int sweeper_main(int argc, char **argv) {
    static SweeperState state;
    Error error;
    if (!child_enter(argc, argv, SIGKILL, &state.arguments))
        return STATUS_USAGE;
    state.progress = progress_map(state.arguments.folder, state.arguments.index, &error);
    if (!state.progress || !mailbox_open(&state.mailbox, state.arguments.folder,
                                         state.arguments.index, 0, on_point, &state, &error))
        return STATUS_FAILED;
    for (;;)
        mailbox_wait(&state.mailbox, CLOCK_NEVER);
}
