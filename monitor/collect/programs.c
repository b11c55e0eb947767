#include "monitor/collect/programs.h"

#include <math.h>
#include <string.h>

#include "base/order.h"
#include "monitor/metrics/columns.h"
#include "monitor/metrics/own_metrics.h"

enum { MAX_TIMERS = 100, LONGEST_NAME = 100 };

bool programs_read_timers(const json_t *list, json_t *timers) {
    static const char *const figures[] = {"calls",  "total_s", "min_us", "p50_us",
                                          "p95_us", "p99_us",  "max_us"};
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
    return ok;
}

static Member *member_for(Observation *observation, const json_t *program) {
    const int pid = (int)json_get_figure(program, "pid");
    for (Member *member = observation->members;
         member < observation->members + observation->member_count; member++)
        if (member->car_numbers && member->process.pid == pid)
            return member;
    Member *member = observation_add(observation, ROLE_PROGRAM, pid);
    member->earlier_cpu_s = json_get_figure(program, "earlier_cpu_s");
    member->car_numbers = json_array();
    return member;
}

static int number_compare(const json_t *a, const json_t *b, const void *unused) {
    return order_ascending(json_number_value(a), json_number_value(b));
}

// One process may join more than once. It then holds each step for the sum of its replies.
static void member_add_program(Member *member, const json_t *program) {
    if (text_equal(json_get_text(program, "role"), role_names[ROLE_CONDUCTOR]))
        member->role = ROLE_CONDUCTOR;
    if (!member->script)
        member->script = json_incref(json_object_get(program, "script"));
    json_array_extend(member->car_numbers, json_object_get(program, "car_numbers"));
    if (member->cars)
        json_sort(member->car_numbers, number_compare, NULL);
    member->cars = (int)json_array_size(member->car_numbers);
    member->steps = fmax(member->steps, json_get_figure(program, "steps"));
    member->reply_s += json_get_figure(program, "reply_s");
    member->holding_s += json_get_figure(program, "holding_s");
}

void programs_observe(const json_t *programs, Observation *observation) {
    for (Member *member = observation->members;
         programs && member < observation->members + observation->member_count; member++) {
        if (member->car_numbers) {
            member->reply_s = member->holding_s = member->steps = member->cars = 0;
            json_array_clear(member->car_numbers);
        }
    }
    for (size_t i = 0; i < json_array_size(programs); i++) {
        const json_t *program = json_array_get(programs, i);
        if (json_get_figure(program, "pid") > 0)
            member_add_program(member_for(observation, program), program);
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
        const json_t *own = json_object_get(program, "own_metrics");
        for (size_t k = 0; k < json_array_size(own); k++)
            own_metrics_put(report, json_array_get(own, k), &(Error){0});
    }
    json_object_set_new(report, "timers", all);
}

static const char *member_name(const Member *member) {
    return member->script ? basename(json_string_value(member->script)) : member->process.name;
}

void program_fill_row(const Member *member, json_t *process_row) {
    const bool is_program = member->role == ROLE_PROGRAM;
    json_object_set_new(process_row, "car_numbers",
                        is_program ? json_copy(member->car_numbers) : json_null());
    json_set_figure(process_row, "step_ms",
                    member->steps > 0 ? 1e3 * member->reply_s / member->steps : NAN);
    json_set_text(process_row, "script", json_string_value(member->script));
    if (member->script)
        json_set_text(process_row, "name", member_name(member));
}

// A file's name can be long, and evidence must leave room for its figures.
static Text name_shorten(const char *name) {
    enum { WIDEST_NAME = 40 };
    return text_printable(text_format("%.*s", text_fit(name, WIDEST_NAME), name).text);
}

static Text driver_describe(const json_t *car_numbers, const json_t *script) {
    if (json_array_size(car_numbers) == 1)
        return text_format("car %s's program", numbers_describe(car_numbers).text);
    if (json_array_size(car_numbers))
        return text_format("the program of cars %s", numbers_describe(car_numbers).text);
    if (json_is_string(script))
        return text_format("the script %s", name_shorten(basename(json_string_value(script))).text);
    return text_format("the program that directs the traffic");
}

Text program_describe(const json_t *process_row) {
    return driver_describe(json_object_get(process_row, "car_numbers"),
                           json_object_get(process_row, "script"));
}

Text member_describe(const Member *member) {
    const int pid = member->process.pid;
    if (member->role == ROLE_CONDUCTOR)
        return text_format("the scripts' conductor (pid %d)", pid);
    const Text name = name_shorten(member_name(member));
    if (member->role != ROLE_PROGRAM)
        return text_format("%s (pid %d)", name.text, pid);
    const bool adds_name = name.text[0] && (member->cars || !member->script);
    return text_format("%s (%s%spid %d)", driver_describe(member->car_numbers, member->script).text,
                       adds_name ? name.text : "", adds_name ? ", " : "", pid);
}
