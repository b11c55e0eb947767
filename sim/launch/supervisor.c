#include "sim/launch/supervisor.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "monitor/collect/monitor_setup.h"
#include "monitor/collect/telemetry.h"
#include "monitor/live/live_line.h"
#include "monitor/service/collector.h"
#include "sim/external/program_server.h"
#include "sim/launch/worker_group.h"
#include "sim/worker/worker_profile.h"

enum { MOST_MONITOR_STARTS = 4, REPORT_TIMEOUT_S = 5 };
#define START_LEAD_NS (5 * NS_PER_MS) // for the order to reach every worker
#define LEAD_A_WORKER_NS NS_PER_MS    // since that order makes the connection to it
#define CLUSTER_START_LEAD_NS (50 * NS_PER_MS)
#define REALIGN_PERIOD_NS (5 * NS_PER_S) // of other hosts' clocks, which drift
#define STOP_TIMEOUT_NS (5 * NS_PER_S)

// Times that limit a wait are on the mailbox's awake clock.
typedef struct {
    SupervisedRun run;
    const Job *job;
    Mailbox *mailbox;
    WorkerGroup group;
    Child monitor;
    int monitor_count;
    uint64_t monitor_heard_ns;
    bool monitor_ready, finishing;
    int32_t ready, holding, done; // workers that have said so
    uint64_t start_ns, realign_ns;
    uint64_t last_tick;
    uint64_t stopped_ns;  // when a stop was asked for, or 0
    uint64_t progress_ns; // since then, with a checkpoint
    bool abandoned;       // so no orderly end is waited for
    bool amended;         // after a monitor was told how the run ended
    bool goes_back;
    int32_t fault_tick; // as the latest MESSAGE_FAULT_TICK said
    Error *ending;
    ProgramServer *program_server; // NULL without programs
    Telemetry *telemetry;
    uint64_t publish_ns;
} Supervisor;

static void workers_broadcast(Supervisor *supervisor, MessageType type, uint64_t value) {
    for (int32_t worker = 0; worker < supervisor->job->plan.workers; worker++)
        mailbox_send(supervisor->mailbox, worker, type, value, NULL, 0);
}

// Each host reads the time on its own clock.
static void start_broadcast(Supervisor *supervisor, int32_t first_worker) {
    for (int32_t worker = first_worker; worker < supervisor->job->plan.workers; worker++)
        mailbox_post(supervisor->mailbox, (Message){MESSAGE_START, NODE_LAUNCHER,
                                                    .sent_ns = supervisor->start_ns, .to = worker});
    supervisor->realign_ns = clock_now_ns() + REALIGN_PERIOD_NS;
}

// The first cause is the one that is reported. Until the report is written, a run that went well
// can still lose its totals.
static void run_abandon(Supervisor *supervisor, const Error *cause) {
    if (!supervisor->abandoned && !(supervisor->finishing && supervisor->ending->status)) {
        *supervisor->ending = *cause;
        supervisor->amended = supervisor->finishing;
    }
    supervisor->abandoned = true;
}

// For a fault of a worker or of another host, which a checkpoint may undo.
static void fault_answer(Supervisor *supervisor, Fault fault) {
    const bool may_go_back = supervisor->job->run.checkpoint_ticks && !supervisor->abandoned &&
                             !supervisor->stopped_ns && !supervisor->ending->status &&
                             fault.cause.status != STATUS_INTERRUPTED &&
                             fault.cause.status != STATUS_TERMINATED;
    supervisor->goes_back |= may_go_back && recoveries_admit(supervisor->run.recoveries,
                                                             supervisor->run.collector, &fault);
    run_abandon(supervisor, &fault.cause);
}

// With a signal of 0 the run has completed.
static void stop_request(Supervisor *supervisor, int signal_number) {
    if (supervisor->stopped_ns || supervisor->abandoned)
        return;
    supervisor->stopped_ns = supervisor->mailbox->clock.awake_ns;
    if (!supervisor->finishing && signal_number)
        supervisor->ending->status = status_of_signal(signal_number);
}

static void on_message(void *owner, const Message *message) {
    Supervisor *supervisor = owner;
    worker_group_handle(&supervisor->group, message);
    coordinator_handle(supervisor->run.coordinator, message);
    if (checkpoint_collector_handle(supervisor->run.collector, supervisor->mailbox, message) &&
        supervisor->stopped_ns) // a large checkpoint takes time, and that is no hang
        supervisor->progress_ns = supervisor->mailbox->clock.awake_ns;
    supervisor->ready += message->type == MESSAGE_READY;
    supervisor->done += message->type == MESSAGE_DONE;
    if (message->type == MESSAGE_ALIVE && message->from == NODE_MONITOR) {
        supervisor->monitor_ready = true;
        supervisor->monitor_heard_ns = supervisor->mailbox->clock.awake_ns;
    } else if (message->type == MESSAGE_HOLDING) {
        supervisor->holding++;
        supervisor->last_tick = MAX(supervisor->last_tick, message->value);
    } else if (message->type == MESSAGE_SIGHTS && supervisor->program_server) {
        program_server_take_sights(supervisor->program_server, message);
    } else if (message->type == MESSAGE_PROFILE) {
        json_array_append_new(supervisor->run.profiles, worker_profile_receive(message));
    } else if (message->type == MESSAGE_STOP_WANTED) {
        stop_request(supervisor, (int)message->value);
    } else if (message->type == MESSAGE_FAULT_TICK) {
        supervisor->fault_tick = (int32_t)message->value;
    } else if (message->type == MESSAGE_FAILED) {
        const Error cause = coordinator_failure_of(supervisor->run.coordinator, message);
        if (message->from == NODE_RECORDER)
            run_abandon(supervisor, &cause);
        else
            fault_answer(supervisor, (Fault){cause, supervisor->fault_tick});
    }
}

static bool monitor_has_reported(const Supervisor *supervisor) {
    const Child *monitor = &supervisor->monitor;
    return supervisor->finishing && supervisor->monitor_ready && !monitor->running &&
           !monitor->exit_status && !monitor->exit_signal;
}

// Only a monitor inherits the listener.
static bool monitor_start(Supervisor *supervisor, Error *error) {
    Mailbox *mailbox = supervisor->mailbox;
    const int listener = supervisor->run.listener;
    const int inherited = listener < 0 ? -1 : fcntl(listener, F_SETFD, 0);
    const bool ok = child_start(&supervisor->monitor, &mailbox->loop, MONITOR_NAME,
                                mailbox->folder.text, supervisor->monitor_count++, error);
    if (inherited == 0)
        fcntl(listener, F_SETFD, FD_CLOEXEC);
    return ok;
}

// Telemetry is cumulative, so a new monitor can take over from one that dies or hangs.
static void monitor_supervise(Supervisor *supervisor) {
    Mailbox *mailbox = supervisor->mailbox;
    const double silent_s =
        clock_seconds_between(supervisor->monitor_heard_ns, mailbox->clock.awake_ns);
    const double timeout_s =
        supervisor->finishing ? REPORT_TIMEOUT_S : job_worker_timeout_s(supervisor->job);
    if (timeout_s > 0 && silent_s > timeout_s)
        child_kill(&supervisor->monitor);
    if (supervisor->monitor.running || monitor_has_reported(supervisor))
        return;
    supervisor->monitor_ready = false;
    supervisor->monitor_heard_ns = mailbox->clock.awake_ns;
    Error error;
    if (supervisor->monitor_count == MOST_MONITOR_STARTS)
        error_fill(&error, STATUS_FAILED, "the monitor keeps dying; the last %s",
                   child_describe_exit(&supervisor->monitor).text);
    else if (monitor_start(supervisor, &error))
        return;
    run_abandon(supervisor, &error);
}

static void progress_show(const Supervisor *supervisor) {
    const Path path = path_join(supervisor->mailbox->folder.text, LIVE_FILE);
    json_t *sample = isatty(STDERR_FILENO) ? json_load_file(path.text, 0, NULL) : NULL;
    if (sample)
        log_progress("%s", live_line(sample).text);
    json_decref(sample);
}

static void signals_answer(Supervisor *supervisor) {
    if (supervisor->goes_back) // then a signal is for the next start
        return;
    int *received = &supervisor->run.run_context->signals.received;
    const uint64_t since_ns = MAX(supervisor->stopped_ns, *received ? 0 : supervisor->progress_ns);
    const uint64_t stopping_ns =
        supervisor->stopped_ns ? supervisor->mailbox->clock.awake_ns - since_ns : 0;
    if (stopping_ns > (*received ? REPEATED_SIGNAL_NS : STOP_TIMEOUT_NS)) {
        Error cause;
        error_fill(&cause,
                   supervisor->finishing        ? STATUS_INTERRUPTED
                   : supervisor->ending->status ? supervisor->ending->status
                                                : STATUS_FAILED,
                   "the workers did not reach a common last tick%s",
                   supervisor->run.hang_hint.text);
        run_abandon(supervisor, &cause);
    }
    if (*received)
        stop_request(supervisor, *received);
    *received = 0;
}

// One turn of the loop: whatever the run is waiting for, all of this goes on.
static void supervisor_poll(Supervisor *supervisor, uint64_t deadline_ns) {
    if (clock_now_ns() >= supervisor->publish_ns) {
        supervisor->publish_ns = clock_now_ns() + TELEMETRY_PERIOD_NS;
        if (supervisor->job->run.monitoring)
            telemetry_publish(supervisor->telemetry, supervisor->mailbox);
        scenario_notes_log(supervisor->run.collector->scenario);
        progress_show(supervisor);
    }
    if (supervisor->start_ns && clock_now_ns() >= supervisor->realign_ns)
        start_broadcast(supervisor, supervisor->group.count);
    mailbox_wait(supervisor->mailbox, MIN(deadline_ns, supervisor->publish_ns));
    signals_answer(supervisor);
    ProgramServer *program_server = supervisor->program_server;
    Error error;
    const WorkerGroup *group = &supervisor->group;
    if (!worker_group_check(&supervisor->group, &error))
        fault_answer(supervisor, (Fault){error, group->fault_tick});
    else if (!coordinator_check(supervisor->run.coordinator, &error))
        fault_answer(supervisor, (Fault){error, group->ticks ? group->ticks[0] : 0});
    else if (program_server && !program_server_check(program_server, &error) &&
             !supervisor->finishing)
        run_abandon(supervisor, &error);
    if (program_server && program_server_wants_stop(program_server) && !supervisor->finishing)
        stop_request(supervisor, supervisor->run.quit_completes ? 0 : SIGINT);
}

// Until every worker has counted itself in and a monitor is listening. False if the run was
// abandoned first, or, with `until_stop`, asked to stop.
static bool workers_await(Supervisor *supervisor, const int32_t *count, bool until_stop) {
    while (!supervisor->abandoned && !(until_stop && supervisor->stopped_ns)) {
        const bool lacks_programs = count == &supervisor->ready && supervisor->program_server &&
                                    !program_server_is_ready(supervisor->program_server);
        if (*count == supervisor->job->plan.workers && supervisor->monitor_ready && !lacks_programs)
            return true;
        monitor_supervise(supervisor);
        supervisor_poll(supervisor, CLOCK_NEVER);
    }
    return false;
}

static bool children_start(Supervisor *supervisor, Error *error) {
    json_t *setup = supervisor->run.setup;
    const Path path = path_join(supervisor->mailbox->folder.text, MONITOR_SETUP_FILE);
    if (!json_save(setup, path.text, error))
        return false;
    monitor_supervise(supervisor); // first, so that there is always someone to write the report
    if (supervisor->abandoned ||
        !worker_group_start(&supervisor->group, supervisor->job, supervisor->mailbox, error))
        return false;
    checkpoint_collector_start(supervisor->run.collector, supervisor->mailbox);
    supervisor->group.hang_hint = supervisor->run.hang_hint;
    json_t *pids = json_array();
    for (int32_t worker = 0; worker < supervisor->job->plan.workers; worker++)
        json_array_append_new(pids, json_integer(worker_group_pid(&supervisor->group, worker)));
    json_object_set_new(setup, "pids", pids);
    return json_save(setup, path.text, error);
}

static void ticks_supervise(Supervisor *supervisor) {
    if (!workers_await(supervisor, &supervisor->ready, true))
        return;
    const uint64_t lead_ns = (supervisor->run.coordinator ? CLUSTER_START_LEAD_NS : START_LEAD_NS) +
                             LEAD_A_WORKER_NS * (uint64_t)supervisor->job->plan.workers;
    supervisor->start_ns = clock_now_ns() + (supervisor->job->run.realtime ? lead_ns : 0);
    start_broadcast(supervisor, 0);
    recoveries_note_start(supervisor->run.recoveries, supervisor->run.collector,
                          supervisor->start_ns);
    coordinator_broadcast(supervisor->run.coordinator, MESSAGE_START, 0);
    if (workers_await(supervisor, &supervisor->done, true) || supervisor->abandoned)
        return;
    // Asked to stop: all run on to the furthest tick that any has begun.
    workers_broadcast(supervisor, MESSAGE_HOLD, 0);
    if (supervisor->program_server)
        program_server_wind_down(supervisor->program_server);
    if (!workers_await(supervisor, &supervisor->holding, false))
        return;
    workers_broadcast(supervisor, MESSAGE_END_AT, supervisor->last_tick);
    // A program that quits in the last tick has cut nothing short.
    if (workers_await(supervisor, &supervisor->done, false) && supervisor->program_server &&
        supervisor->last_tick == (uint64_t)supervisor->job->ticks)
        supervisor->ending->status = STATUS_OK;
}

// Gives the programs a moment to send their last timings and metrics.
static void programs_finish(Supervisor *supervisor) {
    const uint64_t deadline_ns = clock_now_ns() + NS_PER_S;
    program_server_end(supervisor->program_server);
    while (!program_server_is_empty(supervisor->program_server) && clock_now_ns() < deadline_ns)
        supervisor_poll(supervisor, deadline_ns);
    program_server_close(supervisor->program_server);
}

static bool report_await(Supervisor *supervisor) {
    supervisor->finishing = true;
    supervisor->stopped_ns = 0;
    workers_broadcast(supervisor, MESSAGE_ABORT, 0); // which is nothing to one that is done
    coordinator_broadcast(supervisor->run.coordinator, MESSAGE_FINISH, 0);
    if (supervisor->program_server)
        programs_finish(supervisor);
    if (supervisor->run.reserve >= 0 && ftruncate(supervisor->run.reserve, 0) != 0)
        log_line("cannot free the room kept for the report");
    for (monitor_supervise(supervisor); supervisor->monitor.running && !supervisor->goes_back;
         monitor_supervise(supervisor)) {
        // Said at every turn, since the monitor may be a new one.
        mailbox_send_error(supervisor->mailbox, NODE_MONITOR, MESSAGE_FINISH, supervisor->ending);
        supervisor_poll(supervisor, CLOCK_NEVER);
    }
    return monitor_has_reported(supervisor) && !supervisor->amended;
}

Outcome supervisor_run(SupervisedRun run, Error *ending) {
    Mailbox *mailbox = &run.run_context->mailbox;
    Supervisor supervisor = {run, run.job, mailbox, .ending = ending,
                             .telemetry = memory_allocate(1, sizeof(Telemetry))};
    *ending = (Error){STATUS_OK, ""};
    bool reported = false;
    awake_clock_advance(&mailbox->clock);
    run_context_serve(run.run_context, on_message, &supervisor);
    if (job_has_programs(run.job))
        supervisor.program_server =
            program_server_make(run.job, mailbox, json_object_get(run.setup, "report"));
    if ((!supervisor.program_server ||
         program_server_open(supervisor.program_server, !run.quit_completes, ending)) &&
        children_start(&supervisor, ending)) {
        ticks_supervise(&supervisor);
        reported = !supervisor.goes_back && report_await(&supervisor);
    }
    supervisor.abandoned = true; // the ending stands
    if (supervisor.goes_back)
        worker_group_kill(&supervisor.group);
    mailbox_kill_child(mailbox, &supervisor.monitor);
    worker_group_end(&supervisor.group);
    log_progress("%s", "");
    run_context_serve(run.run_context, NULL, NULL);
    mailbox_close_program_socket(mailbox);
    program_server_free(supervisor.program_server);
    free(supervisor.telemetry);
    return supervisor.goes_back ? RUN_GOES_BACK : reported ? RUN_REPORTED : RUN_UNREPORTED;
}
