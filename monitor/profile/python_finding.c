// Says in words which function of a Python program took the time.

#include <math.h>
#include <stdlib.h>

#include "base/order.h"
#include "monitor/collect/findings.h"
#include "monitor/collect/programs.h"
#include "monitor/profile/profiles.h"
#include "monitor/profile/python_profile.h"
#include "monitor/report/report.h"

#define LEAST_NAMED_S 0.05 // a few samples
#define LEAST_NEXT_SHARE 0.15

// The functions of one program, and what each adds to the time that it takes.
typedef struct {
    json_t *rows;
    double cpu_weight; // under 1 where processes ran side by side, which a wait never does
    double whole_s, span_s;
} Ranking;

static double function_cost(const json_t *row, const Ranking *ranking) {
    return ranking->cpu_weight * json_get_figure(row, "self_s") +
           json_get_figure(row, "blocking_s");
}

static int cost_compare(const json_t *a, const json_t *b, const void *ranking) {
    return order_descending(function_cost(a, ranking), function_cost(b, ranking));
}

static Ranking ranking_make(const PythonStacks *stacks, int program, const json_t *times) {
    Ranking ranking = {.rows = python_functions_list(stacks, program)};
    ranking.span_s = json_get_figure(times, "span_s");
    double cpu_s = 0;
    for (size_t i = 0; i < json_array_size(ranking.rows); i++)
        cpu_s += json_get_figure(json_array_get(ranking.rows, i), "self_s");
    const double busy_s = ranking.span_s - json_get_figure(times, "idle_s");
    ranking.cpu_weight = fmin(busy_s / cpu_s, 1);
    for (size_t i = 0; i < json_array_size(ranking.rows); i++)
        ranking.whole_s += function_cost(json_array_get(ranking.rows, i), &ranking);
    json_sort(ranking.rows, cost_compare, &ranking);
    return ranking;
}

static Text function_name(const json_t *row) {
    return text_format("`%.80s` (%.80s)", json_get_text(row, "name"), report_source_line(row).text);
}

static bool mostly_waits(const json_t *row) {
    return json_get_figure(row, "blocking_s") > json_get_figure(row, "self_s");
}

// The other party to a lock: the one that sleeps while it holds it, or that waits while the first
// computes. A thread that waits from start to end has no part in the latter.
static const json_t *other_wait_find(const Ranking *ranking) {
    const json_t *first = json_array_get(ranking->rows, 0);
    const json_t *longest = NULL;
    double longest_s = function_cost(first, ranking) / 2;
    for (size_t i = 1; i < json_array_size(ranking->rows); i++) {
        const json_t *row = json_array_get(ranking->rows, i);
        const json_t *line = json_array_get(json_object_get(row, "lines"), 0);
        const bool is_outright =
            json_is_null(json_object_get(line, "calls")) &&
            !python_frame_is_library((PythonFrame){.file = json_get_text(row, "file")});
        const bool is_idle = !mostly_waits(first) &&
                             fabs(json_get_figure(row, "waiting_s") / ranking->span_s - 1) < 0.1;
        if (is_outright && !is_idle && json_get_figure(line, "waiting_s") > longest_s)
            longest_s = json_get_figure(longest = row, "waiting_s");
    }
    return longest;
}

// "78% of it in `update` (observer.py:40), on the CPU.", and what comes next to that.
static Text share_describe(const Ranking *ranking) {
    const json_t *first = json_array_get(ranking->rows, 0);
    const json_t *second = json_array_get(ranking->rows, 1);
    const json_t *waiter = other_wait_find(ranking);
    const char *callee = json_get_text(json_array_get(json_object_get(first, "lines"), 0), "calls");
    const double second_share = function_cost(second, ranking) / ranking->whole_s;
    Text words = text_format(
        "%.0f%% of it in %s, %s%s%.60s.", 100 * function_cost(first, ranking) / ranking->whole_s,
        function_name(first).text, mostly_waits(first) ? "waiting" : "on the CPU",
        callee[0] ? " in " : "", callee);
    if (second_share >= LEAST_NEXT_SHARE && second != waiter)
        text_append(&words, " Next is %s, with %.0f%%.", function_name(second).text,
                    100 * second_share);
    if (waiter)
        text_append(&words, " Meanwhile %s waited for %s.", function_name(waiter).text,
                    text_seconds(json_get_figure(waiter, "waiting_s")).text);
    return words;
}

static void program_finding_amend(json_t *finding, const json_t *report, const Ranking *ranking) {
    const json_t *process = report_process(report, (int)json_get_figure(finding, "pid"));
    const Text named = text_format("%s holds each step for %s, %s", program_describe(process).text,
                                   text_seconds(json_get_figure(process, "step_ms") / 1e3).text,
                                   share_describe(ranking).text);
    finding_preface(finding, named.text);
}

static void command_finding_add(json_t *report, const Ranking *ranking) {
    const json_t *first = json_array_get(ranking->rows, 0);
    const Text evidence = text_format("Python took %s, %s", text_seconds(ranking->whole_s).text,
                                      share_describe(ranking).text);
    const char *advice =
        mostly_waits(first)
            ? "The program stood still there. If that is meant, as in a loop that keeps a rate, "
              "look at the next function. Otherwise shorten that sleep, or find what "
              "holds the lock, the socket or the process that it waits for."
            : "Make that line cheaper, or run it less often. The page has the "
              "flame graph of each process.";
    json_array_insert_new(
        json_object_get(report, "bottlenecks"), 0,
        json_pack("{ss sO so ss}", "kind", "slow_function", "pid", json_object_get(first, "pid"),
                  "evidence", json_text(text_printable(evidence.text).text), "advice", advice));
}

void python_finding_add(json_t *report, const PythonStacks *stacks) {
    const bool is_command = json_object_get(json_object_get(report, "run"), "command");
    const char *key = NULL;
    const json_t *times = NULL;
    json_object_foreach (json_object_get(stacks->samples, "programs"), key, times) {
        const int program = (int)strtol(key, NULL, 10);
        json_t *finding = finding_find(report, BOTTLENECK_PROGRAM, program);
        Ranking ranking = ranking_make(stacks, program, times);
        if (ranking.whole_s >= LEAST_NAMED_S && is_command)
            command_finding_add(report, &ranking);
        else if (ranking.whole_s >= LEAST_NAMED_S && finding)
            program_finding_amend(finding, report, &ranking);
        json_decref(ranking.rows);
    }
}
