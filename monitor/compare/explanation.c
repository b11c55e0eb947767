#include "monitor/compare/explanation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "monitor/metrics/metrics.h"
#include "monitor/report/report.h"

enum { MOST_EXPLAINED = 40 };

static const char *file_name(const json_t *row) {
    return basename(json_get_text(row, "file"));
}

static bool is_profiled(const json_t *report) {
    return json_is_true(json_object_get(json_object_get(report, "run"), "profiled"));
}

static double runs_with(const RunSet *side, const char *section) {
    double runs = 0;
    for (size_t i = 0; i < json_array_size(side->reports); i++) {
        const json_t *report = json_array_get(side->reports, i);
        runs += is_profiled(report) && json_is_array(json_object_get(report, section));
    }
    return runs;
}

// What a row of a report's section adds to the run: seconds, or bytes.
typedef double Amount(const json_t *row, const json_t *report);

static double function_amount(const json_t *row, const json_t *report) {
    return json_get_figure(row, "self_s") + fmax(json_get_figure(row, "blocking_s"), 0);
}

static double allocation_amount(const json_t *row, const json_t *report) {
    return json_get_figure(row, "growth_bytes");
}

// Workers go side by side, so it is the mean worker's time that lengthens a run.
static double kernel_amount(const json_t *row, const json_t *report) {
    return json_get_figure(row, "total_s") /
           json_get_figure(json_object_get(report, "run"), "workers");
}

static bool has_python(const json_t *report) {
    const json_t *functions = json_object_get(report, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++)
        if (file_name(json_array_get(functions, i))[0])
            return true;
    return false;
}

// Less what other rows divide more finely, which the phase would otherwise always outrank.
static double phase_amount(const json_t *row, const json_t *report) {
    const char *name = json_get_text(row, "name");
    const json_t *kernels = json_object_get(report, "kernels");
    double seconds = kernel_amount(row, report);
    for (size_t i = 0; text_equal(name, phase_names[PHASE_COMPUTE]) && i < json_array_size(kernels);
         i++)
        seconds -= kernel_amount(json_array_get(kernels, i), report);
    return text_equal(name, phase_names[PHASE_PROGRAM]) && has_python(report) ? NAN : seconds;
}

typedef struct {
    const char *kind, *section;
    Amount *amount;
    const char *unit; // the ending of a row's figures
} Source;

// A sleep is a thread's own doing, and any other wait may be another's.
static void waits_add(json_t *mean, const json_t *row, double runs) {
    const json_t *lines = json_object_get(row, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        const double blocking_s = fmax(json_get_figure(line, "blocking_s"), 0);
        const double idle_s = fmax(json_get_figure(line, "waiting_s") - blocking_s, 0);
        const bool sleeps = strstr(json_get_text(line, "text"), "sleep(");
        json_add_figure(mean, sleeps ? "idle_sleep" : "held",
                        (sleeps ? idle_s : blocking_s) / runs);
    }
}

// {"name file": {name, file, line, amount}}, for the mean run. The line is the costliest of any.
static json_t *means_take(const RunSet *side, Source source) {
    const double runs = runs_with(side, source.section);
    json_t *means = json_object();
    for (size_t i = 0; i < json_array_size(side->reports); i++) {
        const json_t *report = json_array_get(side->reports, i);
        const json_t *rows = is_profiled(report) ? json_object_get(report, source.section) : NULL;
        for (size_t k = 0; k < json_array_size(rows); k++) {
            const json_t *row = json_array_get(rows, k);
            const double amount = source.amount(row, report);
            const char *name = json_get_text(row, "name");
            const char *qualified = json_object_get(row, "qualified_name")
                                        ? json_get_text(row, "qualified_name")
                                        : name;
            const Text key = text_printable(text_format("%s %s", qualified, file_name(row)).text);
            if (!isfinite(amount))
                continue;
            if (!json_object_get(means, key.text))
                json_object_set_new_nocheck(
                    means, key.text, json_pack("{ss ss}", "name", name, "qualified", qualified));
            json_t *mean = json_object_get(means, key.text);
            json_add_figure(mean, "amount", amount / runs);
            waits_add(mean, row, runs);
            if (!(amount <= json_get_figure(mean, "most")))
                json_object_update_new(mean, json_pack("{sf sO? sO?}", "most", amount, "file",
                                                       json_object_get(row, "file"), "line",
                                                       json_object_get(row, "line")));
        }
    }
    return means;
}

// The key of the base's row that is this one under another file's name, or else `key`.
static const char *partner_key(json_t *base, const json_t *new, const char *key) {
    const char *name = json_get_text(json_object_get(new, key), "qualified");
    const char *other = NULL;
    const json_t *row = NULL;
    if (!json_object_get(base, key))
        json_object_foreach (base, other, row)
            if (!json_object_get(new, other) && text_equal(json_get_text(row, "qualified"), name))
                return other;
    return key;
}

static void change_add(json_t *rows, Source source, const json_t *was, const json_t *is) {
    const double before = fmax(json_get_figure(was, "amount"), 0);
    const double after = fmax(json_get_figure(is, "amount"), 0);
    const json_t *larger = after >= before ? is : was;
    if (after == before)
        return;
    json_t *row = json_pack(
        "{ss sO sO sO sn}", "kind", source.kind, "name", json_object_get(larger, "name"), "file",
        json_object_get(larger, "file"), "line", json_object_get(larger, "line"), "change_s");
    json_set_figure(row, text_format("change_%s", source.unit).text, after - before);
    json_set_figure(row, text_format("base_%s", source.unit).text, before);
    json_set_figure(row, text_format("new_%s", source.unit).text, after);
    json_array_append_new(rows, row);
}

// Of the pair of means [base, new], how much more the `slower` has of a figure than the other has
// when that is multiplied by `stretch`.
static double excess_of(const json_t *pair, size_t slower, const char *key, double stretch) {
    return fmax(json_get_figure(json_array_get(pair, slower), key), 0) -
           fmax(json_get_figure(json_array_get(pair, !slower), key), 0) * stretch;
}

static json_t *most_excess_find(const json_t *pairs, size_t slower, const char *key,
                                double stretch) {
    json_t *most = json_array_get(pairs, 0);
    for (size_t i = 1; i < json_array_size(pairs); i++)
        if (excess_of(json_array_get(pairs, i), slower, key, stretch) >
            excess_of(most, slower, key, stretch))
            most = json_array_get(pairs, i);
    return most;
}

// If one function waits longer for a lock or an answer, and another thread sleeps about as much
// longer, the sleeper is the cause. A heartbeat's sleep only grows with the run, by `stretch`.
static void wait_pass_to_sleeper(const json_t *pairs, double stretch) {
    const size_t slower = stretch >= 1;
    stretch = slower ? stretch : 1 / stretch;
    const json_t *waiter = most_excess_find(pairs, slower, "held", 1);
    const json_t *sleeper = most_excess_find(pairs, slower, "idle_sleep", stretch);
    const double held_s = excess_of(waiter, slower, "held", 1);
    const double slept_s = excess_of(sleeper, slower, "idle_sleep", stretch);
    const double before_s =
        fmax(json_get_figure(json_array_get(sleeper, !slower), "idle_sleep"), 0);
    if (held_s > 0 && slept_s > held_s / 2 &&
        slept_s > 2 * before_s * stretch) { // far beyond chance
        json_add_figure(json_array_get(waiter, slower), "amount", -held_s);
        json_add_figure(json_array_get(sleeper, slower), "amount", held_s);
    }
}

static void changes_add(json_t *rows, const RunSet *base, const RunSet *new, Source source) {
    if (runs_with(base, source.section) == 0 || runs_with(new, source.section) == 0)
        return;
    json_t *before = means_take(base, source);
    json_t *after = means_take(new, source);
    json_t *pairs = json_array();
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (after, key, row) {
        const char *partner = partner_key(before, after, key);
        json_array_append_new(pairs, json_pack("[O?O]", json_object_get(before, partner), row));
        json_object_del(before, partner);
    }
    json_object_foreach (before, key, row)
        json_array_append_new(pairs, json_pack("[On]", row));
    wait_pass_to_sleeper(pairs,
                         run_set_median(new, METRIC_WALL) / run_set_median(base, METRIC_WALL));
    for (size_t i = 0; i < json_array_size(pairs); i++)
        change_add(rows, source, json_array_get(json_array_get(pairs, i), 0),
                   json_array_get(json_array_get(pairs, i), 1));
    json_decref(pairs);
    json_decref(before);
    json_decref(after);
}

static int size_compare(const json_t *a, const json_t *b, const void *key) {
    return order_descending(fabs(json_get_figure(a, key)), fabs(json_get_figure(b, key)));
}

static int rising_compare(const json_t *a, const json_t *b, const void *key) {
    return json_compare_figures(a, b, key);
}

static int falling_compare(const json_t *a, const json_t *b, const void *key) {
    return json_compare_figures(b, a, key);
}

// Keeps the largest, from the one that explains most of their sum and `bias` to the one that most
// opposes that.
static void changes_rank(json_t *rows, const char *key, double least, double bias) {
    double sum = bias;
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += json_get_figure(json_array_get(rows, i), key);
    json_sort(rows, size_compare, key);
    for (size_t i = json_array_size(rows); i-- > 0;)
        if (i >= MOST_EXPLAINED || !(fabs(json_get_figure(json_array_get(rows, i), key)) >= least))
            json_array_remove(rows, i);
    json_sort(rows, sum < 0 ? rising_compare : falling_compare, key);
}

// Growth that both sides have differs a little from run to run, and explains nothing.
static bool growth_is_on_one_side(const json_t *row) {
    return fabs(json_get_figure(row, "change_bytes")) >=
           fmin(json_get_figure(row, "base_bytes"), json_get_figure(row, "new_bytes"));
}

json_t *explanation_make(const RunSet *base, const RunSet *new) {
    static const Source timed[] = {{"function", "functions", function_amount, "s"},
                                   {"kernel", "kernels", kernel_amount, "s"},
                                   {"phase", "phases", phase_amount, "s"}};
    json_t *times = json_array();
    for (size_t i = 0; i < COUNT_OF(timed); i++)
        changes_add(times, base, new, timed[i]);
    // A loop that keeps a rate sleeps less as it works more, so that only its CPU time changes.
    const double cpu_s =
        run_set_median(new, METRIC_CPU_SECONDS) - run_set_median(base, METRIC_CPU_SECONDS);
    changes_rank(times, "change_s", 0, isnan(cpu_s) ? 0 : cpu_s);
    json_t *rows = json_array();
    changes_add(rows, base, new, (Source){"allocation", "allocations", allocation_amount, "bytes"});
    for (size_t i = json_array_size(rows); i-- > 0;)
        if (!growth_is_on_one_side(json_array_get(rows, i)))
            json_array_remove(rows, i);
    changes_rank(rows, "change_bytes", NOTABLE_GROWTH_BYTES, 0);
    json_array_extend(rows, times);
    json_decref(times);
    return rows;
}

Text explanation_place(const json_t *row) {
    return text_format("%s%s%s%s", json_get_text(row, "name"), file_name(row)[0] ? " (" : "",
                       report_source_line(row).text, file_name(row)[0] ? ")" : "");
}

Text explanation_change(const json_t *row) {
    const double bytes = json_get_figure(row, "change_bytes");
    const double change = isnan(bytes) ? json_get_figure(row, "change_s") : bytes;
    return text_format("%c%s", change < 0 ? '-' : '+',
                       (isnan(bytes) ? text_seconds : text_bytes)(fabs(change)).text);
}

// "main (a.py);update (b.py)" becomes "main;update".
static void files_strip(char *stack) {
    char *to = stack;
    for (const char *from = stack; *from; *to++ = *from++) {
        if (text_starts_with(from, " ("))
            from += strcspn(from, ";");
        if (!*from)
            break;
    }
    *to = '\0';
}

json_t *explanation_stacks(const RunSet *side) {
    const double runs = runs_with(side, "flame_graphs");
    json_t *merged = runs > 0 ? json_object() : NULL;
    for (size_t i = 0; merged && i < json_array_size(side->reports); i++) {
        const json_t *graphs = json_object_get(json_array_get(side->reports, i), "flame_graphs");
        for (size_t k = 0; k < json_array_size(graphs); k++) {
            const char *stack = NULL;
            const json_t *seconds = NULL;
            json_object_foreach (json_object_get(json_array_get(graphs, k), "stacks"), stack,
                                 seconds) {
                char *bare = memory_required(strdup(stack));
                files_strip(bare);
                json_add_figure(merged, bare, json_number_value(seconds) / runs);
                free(bare);
            }
        }
    }
    return merged;
}
