// --profile memory

#include <math.h>

#include "base/memory.h"
#include "monitor/collect/findings.h"
#include "monitor/metrics/columns.h"
#include "monitor/profile/profiles.h"
#include "monitor/report/report.h"

enum { LEAST_JUDGED_S = 3 };

static void growth_print(const json_t *report, FILE *stream) {
    const json_t *bottlenecks = json_object_get(report, "bottlenecks");
    bool growing = false;
    for (size_t i = 0; i < json_array_size(bottlenecks); i++) {
        const json_t *row = json_array_get(bottlenecks, i);
        if (text_equal(json_get_text(row, "kind"), bottleneck_name(BOTTLENECK_MEMORY))) {
            fprintf(stream, "Verdict: GROWING. %s\n", json_get_text(row, "evidence"));
            growing = true;
        }
    }
    const double ticking_s =
        metric_in(report, METRIC_WALL) - fmax(metric_in(report, METRIC_STARTUP), 0);
    if (!growing && ticking_s >= LEAST_JUDGED_S)
        fprintf(stream, "Verdict: stable. No process grew steadily in %s%s.\n",
                text_seconds(ticking_s).text,
                json_object_get(report, "buffers") ? " of ticks" : "");
    else if (!growing)
        fprintf(stream, "Verdict: too short to judge growth; that takes %d s of wall time.\n",
                LEAST_JUDGED_S);
}

// At once. A city's regions may have had their peaks at different times.
static double most_cars(const json_t *report) {
    const json_t *run = json_object_get(report, "run");
    const json_t *processes = json_object_get(report, "processes");
    double cars = 0;
    for (size_t i = 0; i < json_array_size(processes); i++)
        cars += json_number_value(json_object_get(json_array_get(processes, i), "peak_cars"));
    return cars > 0 ? cars : json_get_figure(run, "vehicles") * json_get_figure(run, "worlds");
}

void memory_report_print(const json_t *report, FILE *stream) {
    static const TextColumn buffers[] = {{"buffer", "name", UNIT_ID, true},
                                         {"size", "bytes", UNIT_BYTES, false},
                                         {"a car", "bytes_per_car", UNIT_BYTES, false}};
    static const TextColumn processes[] = {{"process", NULL, UNIT_ID, true},
                                           {"pid", "pid", UNIT_ID, false},
                                           {"PSS", "pss_bytes", UNIT_BYTES, false},
                                           {"peak RSS", "peak_rss_bytes", UNIT_BYTES, false},
                                           {"allocated", "heap_allocated_bytes", UNIT_BYTES, false},
                                           {"active", "heap_active_bytes", UNIT_BYTES, false},
                                           {"resident", "heap_resident_bytes", UNIT_BYTES, false},
                                           {"mapped", "heap_mapped_bytes", UNIT_BYTES, false}};
    static const TextColumn snapshots[] = {{"time", "t_s", UNIT_S, false},
                                           {"tick", "ticks", UNIT_COUNT, false},
                                           {"PSS", "memory_bytes", UNIT_BYTES, false},
                                           {"anonymous", "anonymous_bytes", UNIT_BYTES, false},
                                           {"jemalloc", "heap_bytes", UNIT_BYTES, false}};
    const json_t *run = json_object_get(report, "run");
    const double peak_bytes = metric_in(report, METRIC_PEAK_MEMORY);
    fprintf(stream, "Memory of %s\n", text_printable(json_get_text(run, "name")).text);
    growth_print(report, stream);
    if (json_object_get(report, "buffers"))
        fprintf(stream, "Peak %s, or %s a car; %s was predicted.\n", text_bytes(peak_bytes).text,
                text_bytes(peak_bytes / most_cars(report)).text,
                text_bytes(json_get_figure(run, "predicted_memory_bytes")).text);
    else
        fprintf(stream, "Peak %s.\n", text_bytes(peak_bytes).text);
    allocations_print(report, SIZE_MAX, stream);
    section_print(report, stream, "buffers", "The fleet's buffers, over all workers", buffers,
                  COUNT_OF(buffers));
    section_print(report, stream, "processes", "Processes at the end, with jemalloc's figures",
                  processes, COUNT_OF(processes));
    section_print(report, stream, "series", "Snapshots of all processes", snapshots,
                  COUNT_OF(snapshots));
}
