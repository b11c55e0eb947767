#include "monitor/service/collector.h"

#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "base/scratch.h"
#include "monitor/collect/diagnosis.h"
#include "monitor/collect/monitor_setup.h"
#include "monitor/collect/page_data.h"
#include "monitor/collect/programs.h"
#include "monitor/collect/remote_sampler.h"
#include "monitor/report/page.h"
#include "monitor/report/report.h"
#include "monitor/report/report_verdict.h"
#include "monitor/service/server.h"

#define FINAL_TELEMETRY_WAIT_NS (700 * NS_PER_MS) // mpirun kills a second after it warns

typedef struct {
    ChildArguments arguments;
    Mailbox mailbox;
    StopSignals signals;
    json_t *setup, *report;
    Path stem;
    Observation observation;
    Diagnosis diagnosis;
    Remedies remedies;
    PageData page_data;
    Server server;
    uint64_t give_up_ns; // on the workers' last telemetry; CLOCK_NEVER while the run goes well
    Error ending;
    bool finishing, save_failed;
} Collector;

static Telemetry *telemetry_of(Collector *collector, size_t member) {
    Telemetry **telemetry = &collector->observation.members[member].telemetry;
    if (!*telemetry)
        *telemetry = memory_allocate(1, sizeof **telemetry);
    return *telemetry;
}

static void on_message(void *owner, const Message *message) {
    Collector *collector = owner;
    if (message->type == MESSAGE_TELEMETRY) {
        if (!telemetry_decode(
                telemetry_of(collector, member_of_node(collector->mailbox.spread, message->from)),
                message))
            log_line("the monitor cannot read telemetry from %s", node_name(message->from).text);
    } else if (message->type == MESSAGE_REPLAY) {
        page_data_receive(&collector->page_data, message);
    } else if (message->type == MESSAGE_PROCESSES) {
        remote_sampler_receive(&collector->observation,
                               node_rank(collector->mailbox.spread, message->from), message);
    } else if (message->type == MESSAGE_FINISH) {
        collector->ending = message_to_error(message);
        collector->finishing = true;
        if (collector->ending.status != STATUS_OK)
            collector->give_up_ns =
                MIN(collector->give_up_ns, clock_now_ns() + FINAL_TELEMETRY_WAIT_NS);
    }
}

static bool is_orphan(const Collector *collector) {
    return getppid() != collector->arguments.launcher_pid;
}

static bool setup_read(Collector *collector, Error *error) {
    const json_t *setup = collector->setup = monitor_setup_await(&collector->arguments);
    if (!setup || !file_read_small(path_join(collector->arguments.folder, STEM_FILE).text,
                                   collector->stem.text, sizeof collector->stem.text))
        return FAIL(error, STATUS_FAILED, "the monitor cannot read its set-up in %s",
                    collector->arguments.folder);
    collector->report = json_object_get(setup, "report");
    collector->observation = monitor_setup_observe(setup, collector->arguments.launcher_pid);
    collector->remedies = (Remedies)json_integer_value(json_object_get(setup, "remedies"));
    collector->page_data = page_data_make(setup);
    if (collector->arguments.index > 0)
        report_add_note(
            collector->report,
            "the monitor died and was replaced; the series and the peaks start from then");
    return true;
}

static void sample_take(Collector *collector, bool thorough) {
    telemetry_of(collector, MEMBER_MONITOR)->heap = heap_figures();
    json_t *programs =
        json_load_file(path_join(collector->arguments.folder, PROGRAMS_FILE).text, 0, NULL);
    programs_observe(programs, &collector->observation);
    observation_sample(&collector->observation, thorough);
    page_data_sample(&collector->page_data, &collector->observation);
    server_refresh(&collector->server);
    diagnosis_update(&collector->diagnosis, &collector->observation);
    json_object_set_new(collector->report, "bottlenecks",
                        findings_to_json(&collector->diagnosis.whole_run, collector->remedies));
    report_update(collector->report, &collector->observation,
                  json_object_get(collector->setup, "kernel_names"));
    programs_report(programs, collector->report);
    json_decref(programs);
}

static void live_publish(const Collector *collector) {
    Error ignored; // viewers keep the previous sample
    json_t *sample = report_live_sample(collector->report, &collector->observation);
    json_object_set_new(sample, "bottlenecks",
                        findings_to_json(&collector->diagnosis.now, collector->remedies));
    json_set_figure(json_object_get(sample, "run"), "pid", collector->arguments.launcher_pid);
    json_save_as(sample, json_print_line, path_join(collector->arguments.folder, LIVE_FILE).text,
                 &ignored);
    json_decref(sample);
}

static bool report_write(Collector *collector) {
    Error error;
    const bool ok = report_save(collector->report, collector->stem.text, &error);
    if (!ok && !collector->save_failed)
        log_line("%s", error.message);
    collector->save_failed = !ok;
    return ok;
}

// A run is not called complete without every worker's totals. If those cannot come, the launcher
// says that it has failed.
static bool is_finished(const Collector *collector) {
    if (!collector->finishing)
        return false;
    for (size_t i = MEMBER_FIRST_WORKER; i < collector->observation.member_count; i++) {
        const Member *member = &collector->observation.members[i];
        const bool is_awaited = member->role == ROLE_WORKER || member->rank;
        if (is_awaited && !(member->telemetry && member->telemetry->is_final) &&
            (collector->ending.status == STATUS_OK || member->rank ||
             kill(member->process.pid, 0) == 0))
            return clock_now_ns() >= collector->give_up_ns;
    }
    return true;
}

static void run_follow(Collector *collector) {
    const bool monitoring = json_is_true(json_object_get(collector->setup, "monitoring"));
    uint64_t sample_ns = 0;
    uint64_t save_ns = 0;
    uint64_t alive_ns = 0;
    while (!is_finished(collector) && !is_orphan(collector)) {
        const uint64_t now_ns = clock_now_ns();
        if (now_ns >= alive_ns) {
            alive_ns = now_ns + TELEMETRY_PERIOD_NS;
            mailbox_send(&collector->mailbox, NODE_LAUNCHER, MESSAGE_ALIVE, 0, NULL, 0);
        }
        if (now_ns >= sample_ns) {
            sample_ns = monitoring ? now_ns + TELEMETRY_PERIOD_NS : CLOCK_NEVER;
            sample_take(collector, !collector->observation.fleet);
            live_publish(collector);
            if (now_ns >= save_ns) {
                save_ns = now_ns + REPORT_SAVE_PERIOD_NS;
                report_write(collector);
            }
        }
        mailbox_wait(&collector->mailbox, MIN(MIN(sample_ns, alive_ns), collector->give_up_ns));
        if (collector->signals.received)
            mailbox_send(&collector->mailbox, NODE_LAUNCHER, MESSAGE_STOP_WANTED,
                         (uint64_t)collector->signals.received, NULL, 0);
        collector->signals.received = 0;
    }
}

static json_t *live_page_make(void *owner) {
    const Collector *collector = owner;
    json_t *page_data = page_data_to_json(&collector->page_data, &collector->observation);
    json_t *page = page_of_report(collector->report, page_data);
    json_set_text(page, "checkpoints", report_checkpoints(collector->report, false).text);
    json_decref(page_data);
    return page;
}

static bool serving_start(Collector *collector, Error *error) {
    const double listener = json_get_figure(collector->setup, "listener");
    return !(listener >= 0) ||
           server_start(&collector->server, &collector->mailbox.loop, (int)listener,
                        collector->report, live_page_make, collector, error);
}

// Lets a page that is open see how the run ended.
static void serving_finish(Collector *collector) {
    const uint64_t deadline_ns = clock_now_ns() + NS_PER_S;
    server_finish(&collector->server);
    while (server_is_busy(&collector->server) && clock_now_ns() < deadline_ns)
        mailbox_wait(&collector->mailbox, deadline_ns);
}

// The run stands without its page.
static void page_write(const Collector *collector) {
    Error error;
    json_t *page_data = page_data_to_json(&collector->page_data, &collector->observation);
    if (!page_save_report(collector->report, page_data, collector->stem.text, &error) &&
        !collector->save_failed)
        log_line("%s", error.message);
    if (collector->save_failed || json_is_true(json_object_get(collector->setup, "is_amended")))
        json_save_as(page_data, json_print_line,
                     path_join(collector->arguments.folder, PAGE_DATA_FILE).text, &error);
    json_decref(page_data);
}

static bool run_conclude(Collector *collector) {
    if (!is_finished(collector) && !collector->ending.message[0])
        error_fill(&collector->ending, STATUS_FAILED, "the launcher (pid %d) died",
                   collector->arguments.launcher_pid);
    sample_take(collector, true);
    report_end(collector->report, collector->ending.status, collector->ending.message);
    const bool ok =
        report_write(collector) ||
        json_save(collector->report, path_join(collector->arguments.folder, RESCUE_FILE).text,
                  &(Error){0});
    if (json_is_true(json_object_get(collector->setup, "monitoring")))
        page_write(collector);
    serving_finish(collector);
    return ok;
}

int collector_main(int argc, char **argv) {
    Collector collector = {.give_up_ns = CLOCK_NEVER};
    // When the launcher dies the workers die with it, but this process stays to write the report.
    if (!child_enter(argc, argv, SIGTERM, &collector.arguments))
        return STATUS_USAGE;
    Scratch folder = scratch_join(collector.arguments.folder);
    log_start();
    Error error;
    bool ok = setup_read(&collector, &error) &&
              mailbox_open(&collector.mailbox, collector.arguments.folder, NODE_MONITOR,
                           collector.observation.workers, on_message, &collector, &error) &&
              serving_start(&collector, &error);
    if (ok) {
        stop_signals_watch(&collector.signals, &collector.mailbox.loop);
        collector.mailbox.spread.hosts =
            (int32_t)json_array_size(json_object_get(collector.report, "hosts"));
        run_follow(&collector);
        ok = run_conclude(&collector);
    } else {
        log_line("%s", error.message);
    }
    mailbox_close(&collector.mailbox);
    if (is_orphan(&collector))
        scratch_remove(&folder);
    server_stop(&collector.server);
    page_data_free(&collector.page_data);
    diagnosis_free(&collector.diagnosis);
    observation_free(&collector.observation);
    json_decref(collector.setup);
    log_stop();
    return ok ? STATUS_OK : STATUS_FAILED;
}
