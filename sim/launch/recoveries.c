#include "sim/launch/recoveries.h"

#include <math.h>

enum { MOST_AT_ONE_TICK = 3 }; // two may be chance, as when a worker is killed while it waits

bool recoveries_admit(Recoveries *recoveries, const CheckpointCollector *collector, Fault *fault) {
    if (collector->last_tick > recoveries->furthest_tick) {
        recoveries->furthest_tick = collector->last_tick;
        recoveries->fault_count = 0;
    }
    recoveries->faults[recoveries->fault_count++] = *fault;
    recoveries->fault_ns = clock_now_ns();
    int at_tick = 0;
    int alike = 0;
    for (int i = 0; i < recoveries->fault_count; i++) {
        at_tick += recoveries->faults[i].tick == fault->tick;
        alike += text_equal(recoveries->faults[i].cause.message, fault->cause.message);
    }
    if (at_tick < MOST_AT_ONE_TICK && alike < MOST_AT_ONE_TICK &&
        recoveries->fault_count < MOST_FAULTS)
        return true;
    const Text why =
        at_tick == MOST_AT_ONE_TICK
            ? text_format(
                  "a fault has recurred at the same tick, %d, and so is taken to be permanent",
                  fault->tick)
        : alike == MOST_AT_ONE_TICK
            ? text_format("the same fault has recurred, and so is taken to be permanent")
            : text_format("there have been %d faults with no new checkpoint between", MOST_FAULTS);
    return error_locate(&fault->cause, why.text);
}

void recoveries_add(Recoveries *recoveries, Scenario *scenario) {
    const Job *job = &scenario->job;
    const Fault *fault = &recoveries->faults[recoveries->fault_count - 1];
    recoveries->list = recoveries->list ? recoveries->list : json_array();
    json_array_append_new(recoveries->list,
                          json_pack("{so si si si sn sn}", "cause", json_text(fault->cause.message),
                                    "tick", fault->tick, "resumed_from_tick", job->run.first_tick,
                                    "hosts", job->run.hosts, "restart_s", "cost_s"));
    scenario_note(scenario, "recovery %zu went back from %.10g s to %.10g s: %s",
                  json_array_size(recoveries->list), fault->tick * job->tick_s,
                  job->run.first_tick * job->tick_s, fault->cause.message);
}

void recoveries_note_start(Recoveries *recoveries, CheckpointCollector *collector,
                           uint64_t start_ns) {
    const int32_t tick = collector->scenario->job.run.first_tick;
    json_t *latest = json_array_get(recoveries->list, json_array_size(recoveries->list) - 1);
    if (latest) {
        json_set_figure(latest, "restart_s", clock_seconds_between(recoveries->fault_ns, start_ns));
        json_set_figure(latest, "cost_s",
                        checkpoint_collector_seconds_since(collector, tick, start_ns));
    }
    checkpoint_collector_mark(collector, tick, start_ns);
}

void recoveries_report(const Recoveries *recoveries, json_t *run) {
    json_object_set_new(run, "recoveries",
                        recoveries->list ? json_incref(recoveries->list) : json_array());
}
