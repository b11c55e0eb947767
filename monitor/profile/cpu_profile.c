// --profile functions

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "monitor/metrics/columns.h"
#include "monitor/profile/profiles.h"
#include "monitor/profile/sampler.h"
#include "monitor/report/report.h"

enum { HOT_PERCENT = 10, MOST_LISTED = 40 };

void cpu_profile_print_folded(const json_t *report, FILE *stream) {
    const json_t *graphs = json_object_get(report, "flame_graphs");
    json_t *all = json_object();
    const char *stack = NULL;
    const json_t *seconds = NULL;
    for (size_t i = 0; i < json_array_size(graphs); i++)
        json_object_foreach (json_object_get(json_array_get(graphs, i), "stacks"), stack, seconds)
            json_add_figure(all, stack, json_number_value(seconds));
    json_object_foreach (all, stack, seconds)
        if (json_number_value(seconds) * SAMPLES_PER_S > 0.5)
            fprintf(stream, "%s %.0f\n", stack, json_number_value(seconds) * SAMPLES_PER_S);
    json_decref(all);
}

// A function that is on a stack twice counts once towards its total.
static void stack_charge(json_t *functions, const char *stack, double percent) {
    char *copy = memory_required(strdup(stack));
    json_t *seen = json_object();
    char *rest = copy;
    const char *caller = NULL;
    for (const char *frame; (frame = strsep(&rest, ";"));) {
        // Code in a stripped library is told apart by the nearest caller that has a name.
        const Text label = frame[0] == '[' && caller ? text_format("%s under %s", frame, caller)
                                                     : text_format("%s", frame);
        const char *name = label.text;
        caller = frame[0] == '[' ? caller : frame;
        if (!json_object_get(functions, name))
            json_object_set_new(functions, name, json_pack("{ss si}", "name", name, "self", 0));
        json_t *row = json_object_get(functions, name);
        json_add_figure(row, "total", json_object_get(seen, name) ? 0 : percent);
        json_add_figure(row, "self", rest ? 0 : percent);
        json_object_set_new(seen, name, json_null());
    }
    json_decref(seen);
    free(copy);
}

static int row_compare(const json_t *a, const json_t *b, const void *unused) {
    const int by_self = json_compare_figures(b, a, "self");
    return by_self ? by_self : json_compare_figures(b, a, "total");
}

static json_t *functions_rank(const json_t *profile) {
    json_t *functions = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(profile, "stacks"), key, value)
        stack_charge(functions, key,
                     100 * json_number_value(value) / json_get_figure(profile, "samples"));
    json_t *rows = json_array();
    json_object_foreach (functions, key, value) {
        json_set_text(value, "flag", json_get_figure(value, "self") > HOT_PERCENT ? "HOT" : "");
        json_array_append(rows, value);
    }
    json_decref(functions);
    json_sort(rows, row_compare, NULL);
    return rows;
}

// Waiting is not sampled in a worker, whose phases show it.
static void functions_report(json_t *report, const json_t *profile) {
    const double percent_s = json_get_figure(profile, "samples") / SAMPLES_PER_S / 100;
    json_t *ranked = functions_rank(profile);
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(ranked); i++) {
        const json_t *row = json_array_get(ranked, i);
        json_array_append_new(
            rows, json_pack("{sO sn sn sf sn sn sf s[] sn}", "name", json_object_get(row, "name"),
                            "file", "line", "self_s", percent_s * json_get_figure(row, "self"),
                            "waiting_s", "blocking_s", "total_s",
                            percent_s * json_get_figure(row, "total"), "lines", "pid"));
    }
    functions_add(report, rows);
    json_decref(ranked);
}

json_t *cpu_profile_add(json_t *report, const json_t *parts) {
    json_t *stacks = json_object();
    json_t *profile = json_pack("{so si si sI}", "stacks", stacks, "cpu_s", 0, "samples", 0,
                                "workers", (json_int_t)json_array_size(parts));
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const json_t *functions = json_object_get(part, "functions");
        json_t *seconds = json_object();
        const char *stack = NULL;
        const json_t *samples = NULL;
        json_object_foreach (json_object_get(functions, "stacks"), stack, samples) {
            json_add_figure(stacks, stack, json_number_value(samples));
            json_add_figure(profile, "samples", json_number_value(samples));
            json_set_figure(seconds, stack, json_number_value(samples) / SAMPLES_PER_S);
        }
        json_add_figure(profile, "cpu_s", json_get_figure(functions, "cpu_s"));
        flame_graph_add(report, text_format("worker %.0f", json_get_figure(part, "worker")).text,
                        json_get_figure(part, "pid"), seconds);
    }
    functions_report(report, profile);
    return profile;
}

static void workers_print(const json_t *profile, FILE *stream) {
    static const TextColumn columns[] = {{"self", "self", UNIT_PERCENT, false},
                                         {"with callees", "total", UNIT_PERCENT, false},
                                         {"", "flag", UNIT_ID, true},
                                         {"function", "name", UNIT_ID, true}};
    const double samples = json_get_figure(profile, "samples");
    const double workers = json_get_figure(profile, "workers");
    fprintf(stream,
            "CPU profile of %.0f worker%s: %s samples at %d Hz, for %s of the %s that they used.\n",
            workers, text_plural(workers), text_count(samples).text, SAMPLES_PER_S,
            text_seconds(samples / SAMPLES_PER_S).text,
            text_seconds(json_get_figure(profile, "cpu_s")).text);
    fprintf(stream,
            "The rest is mostly ZeroMQ's threads, which cannot be sampled. HOT is over %d%%.\n"
            "The car's step is compiled as one function; %s.\n\n",
            HOT_PERCENT,
            json_is_true(json_object_get(profile, "has_kernels")) ? "the report's kernels divide it"
                                                                  : "--profile kernels divides it");
    json_t *rows = functions_rank(profile);
    json_list_truncate(rows, MOST_LISTED);
    if (samples > 0)
        columns_print(stream, columns, COUNT_OF(columns), rows);
    else
        fprintf(
            stream,
            "The run was too short to sample. Give it more to do, such as a longer --duration.\n");
    json_decref(rows);
}

void cpu_profile_print(const json_t *profile, FILE *stream) {
    const json_t *workers = json_object_get(profile, "workers");
    if (json_is_object(workers))
        workers_print(workers, stream);
    else
        fputs("CPU profile of a command\n", stream);
    python_functions_print(json_object_get(profile, "report"), MOST_LISTED, stream);
}
