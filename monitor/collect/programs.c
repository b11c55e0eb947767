#include "monitor/collect/programs.h"

#include <math.h>
#include <string.h>

enum { MAX_TIMERS = 100, LONGEST_NAME = 100 };

bool programs_read_timers(const char *text, size_t size, json_t *timers) {
    static const char *const figures[] = {"calls",  "total_s", "min_us", "p50_us",
                                          "p95_us", "p99_us",  "max_us"};
    json_t *list = json_loadb(text, size, 0, NULL);
    bool ok = json_is_array(list) && json_array_size(list) <= MAX_TIMERS;
    json_array_clear(timers);
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *given = json_array_get(list, i);
        const char *name = json_get_text(given, "name");
        ok = name[0] && strlen(name) <= LONGEST_NAME;
        json_t *row = json_pack("{ss}", "name", name);
        for (size_t k = 0; k < COUNT_OF(figures); k++) {
            ok &= json_get_figure(given, figures[k]) >= 0;
            json_set_figure(row, figures[k], json_get_figure(given, figures[k]));
        }
        json_array_append_new(timers, row);
    }
    if (!ok)
        json_array_clear(timers);
    json_decref(list);
    return ok;
}

static Member *member_for(Observation *observation, const json_t *program) {
    const int pid = (int)json_get_figure(program, "pid");
    for (Member *member = observation->members;
         member < observation->members + observation->member_count; member++)
        if (member->role == ROLE_PROGRAM && member->process.pid == pid)
            return member;
    Member *member = observation_add(observation, ROLE_PROGRAM, pid);
    member->earlier_cpu_s = json_get_figure(program, "earlier_cpu_s");
    return member;
}

void programs_observe(const json_t *programs, Observation *observation) {
    for (Member *member = observation->members;
         member < observation->members + observation->member_count; member++)
        if (member->role == ROLE_PROGRAM) // one process may join more than once
            member->reply_s = member->cars = 0;
    for (size_t i = 0; i < json_array_size(programs); i++) {
        const json_t *program = json_array_get(programs, i);
        if (json_get_figure(program, "pid") == 0)
            continue;
        Member *member = member_for(observation, program);
        member->cars += (int)json_get_figure(program, "cars");
        member->reply_s += json_get_figure(program, "reply_s");
    }
}

// Where programs share a timer's name, the metric is the slowest's.
static void metric_raise(json_t *metrics, const json_t *timer, const char *quantile) {
    const Text name = text_format("timer.%s.%s_ms", json_get_text(timer, "name"), quantile);
    json_set_figure(metrics, name.text,
                    fmax(json_get_figure(metrics, name.text),
                         json_get_figure(timer, text_format("%s_us", quantile).text) / 1e3));
}

void programs_report(const json_t *programs, json_t *report) {
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(programs); i++) {
        const json_t *program = json_array_get(programs, i);
        const json_t *timers = json_object_get(program, "timers");
        for (size_t k = 0; k < json_array_size(timers); k++) {
            json_t *timer = json_array_get(timers, k);
            json_object_set(timer, "pid", json_object_get(program, "pid"));
            json_array_append(all, timer);
            metric_raise(json_object_get(report, "metrics"), timer, "p50");
            metric_raise(json_object_get(report, "metrics"), timer, "p99");
        }
    }
    json_object_set_new(report, "timers", all);
}
