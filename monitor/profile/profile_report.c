// The parts of a report that the profiles of workers and of Python share, and the profiles' files.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/order.h"
#include "monitor/profile/profiles.h"
#include "monitor/report/report.h"

enum { MOST_FUNCTIONS = 200, MOST_GRAPHS = 32, MOST_STACKS = 1000, MOST_STACK_BYTES = 1 << 19 };

static int function_compare(const json_t *a, const json_t *b, const void *unused) {
    const double difference =
        json_get_figure(b, "self_s") + fmax(json_get_figure(b, "blocking_s"), 0) -
        json_get_figure(a, "self_s") - fmax(json_get_figure(a, "blocking_s"), 0);
    return fabs(difference) > 1e-9 ? (difference > 0 ? 1 : -1)
                                   : json_compare_figures(b, a, "waiting_s");
}

void functions_sort(json_t *rows) {
    json_sort(rows, function_compare, NULL);
}

void functions_add(json_t *report, json_t *rows) {
    json_t *functions = json_ensure_list(report, "functions");
    json_array_extend(functions, rows);
    json_decref(rows);
    functions_sort(functions);
    // Those that cost nothing themselves come last, where the longest totals say most.
    for (size_t i = json_array_size(functions); i-- > MOST_FUNCTIONS;)
        if (i >= 2 * (size_t)MOST_FUNCTIONS ||
            !(json_get_figure(json_array_get(functions, i), "total_s") >=
              json_get_figure(json_array_get(functions, MOST_FUNCTIONS / 10), "total_s")))
            json_array_remove(functions, i);
}

void flame_graph_add(json_t *report, const char *name, double pid, json_t *stacks) {
    json_t *graph = json_pack("{so so si so}", "name", json_text(name), "pid", json_figure(pid),
                              "cpu_s", 0, "stacks", stacks);
    const char *stack = NULL;
    const json_t *seconds = NULL;
    json_object_foreach (stacks, stack, seconds)
        json_add_figure(graph, "cpu_s",
                        text_ends_with(stack, WAITING_FRAME) ? 0 : json_number_value(seconds));
    if (json_object_size(stacks))
        json_array_append(json_ensure_list(report, "flame_graphs"), graph);
    json_decref(graph);
}

static int stack_compare(const json_t *a, const json_t *b, const void *stacks) {
    return order_descending(json_get_figure(stacks, json_string_value(a)),
                            json_get_figure(stacks, json_string_value(b)));
}

// The commonest; the rest would be too thin to draw.
static json_t *stacks_thin(const json_t *stacks, size_t most_bytes) {
    json_t *names = json_sorted_keys(stacks, NULL);
    json_t *kept = json_object();
    json_sort(names, stack_compare, stacks);
    for (size_t i = 0, bytes = 0; i < json_array_size(names); i++) {
        const char *stack = json_string_value(json_array_get(names, i));
        bytes += strlen(stack);
        json_add_figure(kept, i < MOST_STACKS && bytes <= most_bytes ? stack : "[rare stacks]",
                        round(1e4 * json_get_figure(stacks, stack)) / 1e4);
    }
    json_decref(names);
    return kept;
}

static int graph_compare(const json_t *a, const json_t *b, const void *unused) {
    return json_compare_figures(b, a, "cpu_s");
}

static void flame_graphs_bound(json_t *report) {
    json_t *graphs = json_ensure_list(report, "flame_graphs");
    json_t *rest = json_object();
    json_sort(graphs, graph_compare, NULL);
    for (; json_array_size(graphs) > MOST_GRAPHS; json_array_remove(graphs, MOST_GRAPHS)) {
        const char *stack = NULL;
        const json_t *seconds = NULL;
        json_object_foreach (json_object_get(json_array_get(graphs, MOST_GRAPHS), "stacks"), stack,
                             seconds)
            json_add_figure(rest, stack, json_number_value(seconds));
    }
    flame_graph_add(report, "the other processes", NAN, rest);
    for (size_t i = 0; i < json_array_size(graphs); i++) {
        json_t *graph = json_array_get(graphs, i);
        json_object_set_new(graph, "stacks",
                            stacks_thin(json_object_get(graph, "stacks"),
                                        MOST_STACK_BYTES / json_array_size(graphs)));
    }
}

json_t *finding_find(const json_t *report, Bottleneck kind, int pid) {
    const json_t *findings = json_object_get(report, "bottlenecks");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (text_equal(json_get_text(finding, "kind"), bottleneck_name(kind)) &&
            json_get_figure(finding, "pid") == pid)
            return finding;
    }
    return NULL;
}

void finding_preface(json_t *finding, const char *sentence) {
    const char *evidence = json_get_text(finding, "evidence");
    char *joined = text_join(text_printable(sentence).text, evidence[0] ? " " : "", evidence);
    json_set_text(finding, "evidence", joined);
    free(joined);
}

bool profile_file_add(json_t *report, const json_t *value, JsonPrinter *print, const char *path,
                      Error *error) {
    if (!json_save_as(value, print, path, error))
        return false;
    json_append_text(json_object_get(json_object_get(report, "run"), "files"), path);
    return true;
}

bool cpu_profile_write(json_t *report, const json_t *workers, const char *stem, Error *error) {
    json_ensure_list(report, "functions");
    json_t *profile = json_pack("{sO sO?}", "report", report, "workers", workers);
    const bool ok = profile_file_add(report, profile, cpu_profile_print,
                                     report_sibling(stem, "cpu_profile_", ".txt").text, error) &&
                    profile_file_add(report, report, cpu_profile_print_folded,
                                     report_sibling(stem, "cpu_profile_", ".folded").text, error);
    json_decref(profile);
    flame_graphs_bound(report);
    return ok;
}

bool memory_report_write(json_t *report, const char *stem, Error *error) {
    json_ensure_list(report, "allocations");
    return profile_file_add(report, report, memory_report_print,
                            report_sibling(stem, "memory_report_", ".txt").text, error);
}
