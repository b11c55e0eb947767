#include "sim/supervisor.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "comms/child.h"
#include "monitor/collector.h"
#include "monitor/live_line.h"
#include "monitor/telemetry.h"
#include "sim/gateway.h"

enum { MONITOR_LIVES = 4 };
#define START_LEAD_NS (5 * NS_PER_MS) // for the order to reach every worker
#define STOP_PATIENCE_NS (5 * NS_PER_S)
#define REPORT_PATIENCE_NS (5 * NS_PER_S)
#define EXIT_PATIENCE_NS NS_PER_S
#define REPEATED_SIGNAL_NS (500 * NS_PER_MS) // sooner, it is the same one by another way

typedef struct {
    const Job *job;
    const char *folder;
    Mailbox mailbox;
    StopSignals signals;
    Child *workers;
    Child monitors[MONITOR_LIVES];
    int monitor_count;
    bool monitor_ready, finishing;
    int32_t ready, holding, done; // workers that have said so
    uint64_t last_tick;
    uint64_t stopped_ns; // when a stop was asked for, or 0
    bool abandoned;      // so no orderly end is waited for
    Error *ending;
    Gateway *gateway; // NULL without external cars
    Telemetry *telemetry;
    uint64_t publish_ns;
} Supervisor;

static void workers_tell(Supervisor *supervisor, MessageType type, uint64_t value) {
    for (int32_t worker = 0; worker < supervisor->job->plan.workers; worker++)
        if (supervisor->workers[worker].running)
            mailbox_send(&supervisor->mailbox, worker, type, value, NULL, 0);
}

// The first cause is the one that is reported.
static void run_abandon(Supervisor *supervisor, Status status, const char *cause) {
    if (!supervisor->abandoned && !supervisor->finishing)
        error_fill(supervisor->ending, status, "%s", cause);
    supervisor->abandoned = true;
}

static void stop_request(Supervisor *supervisor, int signal_number) {
    if (supervisor->stopped_ns || supervisor->abandoned || supervisor->finishing)
        return;
    supervisor->stopped_ns = clock_now_ns();
    supervisor->ending->status = status_of_signal(signal_number);
}

static void on_message(void *owner, const Message *message) {
    Supervisor *supervisor = owner;
    supervisor->monitor_ready |= message->type == MESSAGE_READY && message->from == NODE_MONITOR;
    supervisor->ready += message->type == MESSAGE_READY && message->from >= 0;
    supervisor->done += message->type == MESSAGE_DONE;
    if (message->type == MESSAGE_HOLDING) {
        supervisor->holding++;
        supervisor->last_tick = MAX(supervisor->last_tick, message->value);
    } else if (message->type == MESSAGE_SIGHTS) {
        gateway_take_sights(supervisor->gateway, message);
    } else if (message->type == MESSAGE_STOP_WANTED) {
        stop_request(supervisor, (int)message->value);
    } else if (message->type == MESSAGE_FAILED) {
        run_abandon(supervisor, STATUS_FAILED,
                    text_format("%s: %.*s", node_name(message->from).text, (int)message->size,
                                (const char *)message->payload)
                        .text);
    }
}

static Child *monitor_of(Supervisor *supervisor) {
    return &supervisor->monitors[MAX(supervisor->monitor_count, 1) - 1];
}

static bool monitor_has_reported(Supervisor *supervisor) {
    const Child *monitor = monitor_of(supervisor);
    return supervisor->finishing && supervisor->monitor_ready && !monitor->running &&
           !monitor->exit_status && !monitor->exit_signal;
}

// Telemetry is cumulative, so a new monitor can take over from one that dies.
static void monitor_keep(Supervisor *supervisor) {
    if (monitor_of(supervisor)->running || monitor_has_reported(supervisor))
        return;
    supervisor->monitor_ready = false;
    Error error;
    const int index = supervisor->monitor_count;
    if (index == MONITOR_LIVES)
        error_fill(&error, STATUS_FAILED, "the monitor keeps dying; the last %s",
                   child_describe_exit(monitor_of(supervisor)).text);
    else if (child_start(&supervisor->monitors[supervisor->monitor_count++],
                         &supervisor->mailbox.loop, MONITOR_NAME, supervisor->folder, index,
                         &error))
        return;
    run_abandon(supervisor, STATUS_FAILED, error.message);
}

static void workers_check(Supervisor *supervisor) {
    for (int32_t index = 0; index < supervisor->job->plan.workers && !supervisor->abandoned;
         index++) {
        const Child *worker = &supervisor->workers[index];
        // Ctrl-C can reach a child before it has blocked the signal.
        if (!worker->running && worker->exit_signal == SIGINT)
            run_abandon(supervisor, STATUS_INTERRUPTED, "");
        else if (!worker->running)
            run_abandon(supervisor, STATUS_FAILED,
                        text_format("worker %d (pid %d) %s", index, worker->process.pid,
                                    child_describe_exit(worker).text)
                            .text);
    }
}

static void progress_show(const Supervisor *supervisor) {
    json_t *sample = isatty(STDERR_FILENO)
                         ? json_load_file(path_join(supervisor->folder, LIVE_FILE).text, 0, NULL)
                         : NULL;
    if (sample)
        log_progress("%s", live_line(sample).text);
    json_decref(sample);
}

static void programs_check(Supervisor *supervisor) {
    Gateway *gateway = supervisor->gateway;
    Error error;
    if (gateway && !gateway_check(gateway, &error))
        run_abandon(supervisor, STATUS_FAILED, error.message);
    if (gateway && gateway_wants_stop(gateway))
        stop_request(supervisor, SIGINT);
}

// One turn of the loop: whatever the run is waiting for, all of this goes on.
static void supervisor_turn(Supervisor *supervisor, uint64_t deadline_ns) {
    if (clock_now_ns() >= supervisor->publish_ns) {
        supervisor->publish_ns = clock_now_ns() + TELEMETRY_PERIOD_NS;
        if (supervisor->job->monitoring)
            telemetry_publish(supervisor->telemetry, &supervisor->mailbox);
        progress_show(supervisor);
    }
    mailbox_wait(&supervisor->mailbox, MIN(deadline_ns, supervisor->publish_ns));
    const uint64_t stopping_ns =
        supervisor->stopped_ns ? clock_now_ns() - supervisor->stopped_ns : 0;
    if (stopping_ns > (supervisor->signals.received ? REPEATED_SIGNAL_NS : STOP_PATIENCE_NS))
        run_abandon(supervisor, supervisor->ending->status,
                    supervisor->job->controller_files
                        ? "the workers did not reach a common last tick; does a controller file "
                          "loop for ever?"
                        : "the workers did not reach a common last tick");
    if (supervisor->signals.received)
        stop_request(supervisor, supervisor->signals.received);
    supervisor->signals.received = 0;
    workers_check(supervisor);
    programs_check(supervisor);
}

// Until every worker has counted itself in and a monitor is listening. False if the run was
// abandoned first, or, with `until_stop`, asked to stop.
static bool workers_await(Supervisor *supervisor, const int32_t *count, bool until_stop) {
    while (!supervisor->abandoned && !(until_stop && supervisor->stopped_ns)) {
        const bool lacks_programs = count == &supervisor->ready && supervisor->gateway &&
                                    !gateway_is_ready(supervisor->gateway);
        if (*count == supervisor->job->plan.workers && supervisor->monitor_ready && !lacks_programs)
            return true;
        monitor_keep(supervisor);
        supervisor_turn(supervisor, CLOCK_NEVER);
    }
    return false;
}

static bool workers_start(Supervisor *supervisor, json_t *briefing, Error *error) {
    const Plan *plan = &supervisor->job->plan;
    const Path path = path_join(supervisor->folder, BRIEFING_FILE);
    if (!json_save(briefing, path.text, error))
        return false;
    monitor_keep(supervisor); // first, so that there is always someone to write the report
    json_t *list = json_array();
    json_object_set_new(briefing, "workers", list);
    for (int32_t index = 0; index < plan->workers; index++) {
        Child *worker = &supervisor->workers[index];
        if (!child_start(worker, &supervisor->mailbox.loop, WORKER_NAME, supervisor->folder, index,
                         error))
            return false;
        json_array_append_new(
            list, json_pack("{si si si}", "device", job_device(supervisor->job, index), "pid",
                            worker->process.pid, "cars", plan_block(plan, index).count));
    }
    return json_save(briefing, path.text, error);
}

static void ticks_supervise(Supervisor *supervisor) {
    if (!workers_await(supervisor, &supervisor->ready, true))
        return;
    workers_tell(supervisor, MESSAGE_START,
                 clock_now_ns() + (supervisor->job->realtime ? START_LEAD_NS : 0));
    if (workers_await(supervisor, &supervisor->done, true) || supervisor->abandoned)
        return;
    // Asked to stop: all run on to the furthest tick that any has begun.
    workers_tell(supervisor, MESSAGE_HOLD, 0);
    if (supervisor->gateway)
        gateway_wind_down(supervisor->gateway);
    if (!workers_await(supervisor, &supervisor->holding, false))
        return;
    workers_tell(supervisor, MESSAGE_END_AT, supervisor->last_tick);
    // A program that quits in the last tick has cut nothing short.
    if (workers_await(supervisor, &supervisor->done, false) && supervisor->gateway &&
        supervisor->last_tick == (uint64_t)supervisor->job->ticks)
        supervisor->ending->status = STATUS_OK;
}

// Gives the programs a moment to send their last timings.
static void programs_dismiss(Supervisor *supervisor) {
    const uint64_t deadline_ns = clock_now_ns() + EXIT_PATIENCE_NS;
    gateway_end(supervisor->gateway);
    while (!gateway_is_empty(supervisor->gateway) && clock_now_ns() < deadline_ns)
        supervisor_turn(supervisor, deadline_ns);
    gateway_publish(supervisor->gateway);
}

static bool report_await(Supervisor *supervisor) {
    const Error *ending = supervisor->ending;
    supervisor->finishing = true;
    workers_tell(supervisor, MESSAGE_ABORT, 0); // which is nothing to one that is done
    if (supervisor->gateway)
        programs_dismiss(supervisor);
    const uint64_t deadline_ns = clock_now_ns() + REPORT_PATIENCE_NS;
    for (monitor_keep(supervisor); monitor_of(supervisor)->running && clock_now_ns() < deadline_ns;
         monitor_keep(supervisor)) {
        // Said at every turn, since the monitor may be a new one.
        mailbox_send(&supervisor->mailbox, NODE_MONITOR, MESSAGE_FINISH, ending->status,
                     ending->message, strlen(ending->message));
        supervisor_turn(supervisor, deadline_ns);
    }
    return monitor_has_reported(supervisor);
}

static void children_end(Supervisor *supervisor) {
    const uint64_t deadline_ns = clock_now_ns() + EXIT_PATIENCE_NS;
    workers_tell(supervisor, MESSAGE_EXIT, 0);
    for (int32_t index = -1; index < supervisor->job->plan.workers; index++) {
        Child *child = index < 0 ? monitor_of(supervisor) : &supervisor->workers[index];
        while (child->running && clock_now_ns() < deadline_ns)
            mailbox_wait(&supervisor->mailbox, deadline_ns);
        child_kill(child);
        while (child->running)
            mailbox_wait(&supervisor->mailbox, CLOCK_NEVER);
    }
}

bool supervisor_run(const Job *job, const char *folder, json_t *briefing, Error *ending) {
    Supervisor supervisor = {.job = job,
                             .folder = folder,
                             .ending = ending,
                             .workers = memory_allocate((size_t)job->plan.workers, sizeof(Child)),
                             .telemetry = memory_allocate(1, sizeof(Telemetry))};
    *ending = (Error){STATUS_OK, ""};
    bool reported = false;
    if (mailbox_open(&supervisor.mailbox, folder, NODE_LAUNCHER, job->plan.workers, on_message,
                     &supervisor, ending)) {
        stop_signals_watch(&supervisor.signals, &supervisor.mailbox.loop);
        if (job->has_external_cars)
            supervisor.gateway =
                gateway_make(job, &supervisor.mailbox, json_object_get(briefing, "report"));
        if ((!supervisor.gateway || gateway_open(supervisor.gateway, ending)) &&
            workers_start(&supervisor, briefing, ending)) {
            ticks_supervise(&supervisor);
            reported = report_await(&supervisor);
        }
        children_end(&supervisor);
    }
    log_progress("%s", "");
    mailbox_close(&supervisor.mailbox);
    gateway_free(supervisor.gateway);
    free(supervisor.workers);
    free(supervisor.telemetry);
    return reported;
}
