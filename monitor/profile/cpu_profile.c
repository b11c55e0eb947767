// --profile functions

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "monitor/metrics/columns.h"
#include "monitor/profile/profiles.h"
#include "monitor/profile/sampler.h"

enum { HOT_PERCENT = 10, MOST_LISTED = 40 };

json_t *cpu_profile_merge(const json_t *parts) {
    json_t *stacks = json_object();
    json_t *profile = json_pack("{so si si sI}", "stacks", stacks, "cpu_s", 0, "samples", 0,
                                "workers", (json_int_t)json_array_size(parts));
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_object_get(json_array_get(parts, i), "functions");
        const char *stack = NULL;
        const json_t *samples = NULL;
        json_object_foreach (json_object_get(part, "stacks"), stack, samples) {
            json_add_figure(stacks, stack, json_number_value(samples));
            json_add_figure(profile, "samples", json_number_value(samples));
        }
        json_add_figure(profile, "cpu_s", json_get_figure(part, "cpu_s"));
    }
    return profile;
}

void cpu_profile_print_folded(const json_t *profile, FILE *stream) {
    const char *stack = NULL;
    const json_t *samples = NULL;
    json_object_foreach (json_object_get(profile, "stacks"), stack, samples)
        fprintf(stream, "%s %.0f\n", stack, json_number_value(samples));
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
    while (json_array_size(rows) > MOST_LISTED)
        json_array_remove(rows, json_array_size(rows) - 1);
    return rows;
}

void cpu_profile_print(const json_t *profile, FILE *stream) {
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
    if (samples > 0)
        columns_print(stream, columns, COUNT_OF(columns), rows);
    else
        fprintf(
            stream,
            "The run was too short to sample. Give it more to do, such as a longer --duration.\n");
    json_decref(rows);
}
