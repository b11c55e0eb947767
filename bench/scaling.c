#include "bench/scaling.h"

#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "comms/process/stop_signals.h"
#include "monitor/compare/run_set.h"
#include "monitor/compare/verdict.h"
#include "monitor/metrics/columns.h"
#include "sim/hosts/probe.h"

enum { NATIVE = -1 }; // in place of a device's index

// About half a second of work at each size.
#define VEHICLE_STEPS 2e7
#define FEWEST_STEPS 40
#define MOST_STEPS 20000

typedef struct {
    const BenchOptions *options;
    const char *binary;
    const Scenario *scenario;
    double steps;
    int devices[MAX_DEVICES + 1];
    int device_count;
    json_t *rows;
} Scaling;

// All that can run, unless the scenario names a backend or a device.
static bool devices_find(Scaling *scaling, Error *error) {
    const Settings *settings = &scaling->scenario->settings;
    const int backend = settings_word(settings, KEY_BACKEND);
    const double named = settings_number(settings, KEY_DEVICE);
    if (backend != BACKEND_OPENCL && isnan(named))
        scaling->devices[scaling->device_count++] = NATIVE;
    for (int index = (int)fmax(named, 0);
         backend != BACKEND_NATIVE && scaling->device_count <= MAX_DEVICES; index++) {
        Probe probe;
        const int stop_signal = probe_in_child(index, &(Job){0}, &probe);
        if (stop_signal)
            return FAIL(error, status_of_signal(stop_signal), "interrupted");
        if (probe.usable)
            scaling->devices[scaling->device_count++] = index;
        else if (!scaling->device_count && (!probe.device.name[0] || !isnan(named)))
            return FAIL(error, STATUS_UNAVAILABLE, "%s", probe.why_not.message);
        else if (probe.device.name[0] || index == 0)
            log_line("note: %s", probe.why_not.message);
        if (!probe.device.name[0] || !isnan(named))
            break;
    }
    return true;
}

// Traffic keeps its own cars.
static int vehicles_of(const Scenario *scenario) {
    return qf_on_network(&scenario->job.model) ? scenario->job.model.vehicles : SCALING_VEHICLES;
}

static json_t *settings_for(const Scaling *scaling, int worlds, int device) {
    const Settings *settings = &scaling->scenario->settings;
    const double suited =
        fmin(fmax(VEHICLE_STEPS / ((double)worlds * vehicles_of(scaling->scenario)), FEWEST_STEPS),
             MOST_STEPS);
    const double duration_s = ceil(scaling->steps > 0 ? scaling->steps : suited) /
                              settings_number(settings, KEY_CONTROL_RATE);
    const Text extra[] = {
        text_format("fleet.vehicles=%d", SCALING_VEHICLES), text_format("worlds=%d", worlds),
        text_format("duration=%.15g", duration_s),
        text_format("run.backend=%s",
                    backend_names[device == NATIVE ? BACKEND_NATIVE : BACKEND_OPENCL]),
        device == NATIVE ? text_format("run.device=auto") : text_format("run.device=%d", device),
        // A process for each car suits a few cars, but not a million.
        text_format("run.workers=%s",
                    isnan(settings_number(settings, KEY_WORKERS))
                        ? "auto"
                        : text_format("%.0f", settings_number(settings, KEY_WORKERS)).text)};
    json_t *list = json_copy(scaling->options->workload.settings);
    for (size_t i = qf_on_network(&scaling->scenario->job.model); i < COUNT_OF(extra); i++)
        json_array_append_new(list, json_string(extra[i].text));
    return list;
}

static json_t *row_of(const Candidate *candidate, int cars, int device) {
    static const Metric shown[] = {METRIC_THROUGHPUT, METRIC_TICK_P50, METRIC_PEAK_MEMORY};
    const json_t *run = json_object_get(json_array_get(candidate->reports, 0), "run");
    json_t *row =
        json_pack("{si sO? so sO? sO?}", "cars", cars, "backend", json_object_get(run, "backend"),
                  "device_index", json_figure(device == NATIVE ? NAN : (double)device), "device",
                  json_object_get(run, "device"), "workers", json_object_get(run, "workers"));
    RunSet side = run_set_of("", candidate->reports);
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        json_set_figure(row, metric_specs[shown[i]].name, run_set_median(&side, shown[i]));
    run_set_free(&side);
    return row;
}

// The backends take turns, so that drift favours none. The probes have warmed the drivers' caches.
static bool size_measure(Scaling *scaling, int worlds, Error *error) {
    const int count = scaling->device_count;
    Candidate *candidates = memory_allocate((size_t)count, sizeof *candidates);
    for (int i = 0; i < count; i++) {
        const int device = scaling->devices[i];
        const Text name =
            device == NATIVE ? text_format("native") : text_format("opencl%d", device);
        const Workload workload = {.config = scaling->options->workload.config,
                                   .settings = settings_for(scaling, worlds, device)};
        candidates[i] =
            candidate_of(scaling->binary, workload,
                         path_format("%s/scaling/%d-%s", scaling->options->out_folder,
                                     worlds * vehicles_of(scaling->scenario), name.text));
    }
    const bool ok = candidates_run_in_turns(candidates, count, scaling->options->runs, error);
    for (int i = 0; i < count; i++) {
        if (ok)
            json_array_append_new(scaling->rows,
                                  row_of(&candidates[i], worlds * vehicles_of(scaling->scenario),
                                         scaling->devices[i]));
        json_decref(candidates[i].workload.settings);
        candidate_free(&candidates[i]);
    }
    free(candidates);
    return ok;
}

// For each device, the first size at which it is ahead of the native backend, and the later ones at
// which it is not.
static json_t *crossovers_find(const Scaling *scaling) {
    const char *throughput = metric_specs[METRIC_THROUGHPUT].name;
    json_t *list = json_array();
    for (int i = 1; scaling->devices[0] == NATIVE && i < scaling->device_count; i++) {
        double from_cars = NAN;
        json_t *behind = json_array();
        for (size_t size = 0; size < json_array_size(scaling->rows);
             size += (size_t)scaling->device_count) {
            json_t *row = json_array_get(scaling->rows, size + (size_t)i);
            const double ratio = json_get_figure(row, throughput) /
                                 json_get_figure(json_array_get(scaling->rows, size), throughput);
            json_set_figure(row, "of_native", ratio);
            if (ratio > 1)
                from_cars = fmin(from_cars, json_get_figure(row, "cars"));
            else if (!isnan(from_cars))
                json_array_append(behind, json_object_get(row, "cars"));
        }
        json_array_append_new(
            list, json_pack("{si sO? so so}", "device_index", scaling->devices[i], "device",
                            json_object_get(json_array_get(scaling->rows, (size_t)i), "device"),
                            "from_cars", json_figure(from_cars), "behind_again_at", behind));
    }
    return list;
}

json_t *scaling_run(const BenchOptions *options, const char *binary, const Scenario *scenario,
                    int most_worlds, double steps, Error *error) {
    Scaling scaling = {options, binary, scenario, steps, .rows = json_array()};
    bool ok = devices_find(&scaling, error);
    for (int worlds = 2; ok && worlds <= most_worlds &&
                         worlds * vehicles_of(scenario) <= SCALING_VEHICLES * SCALING_MOST_WORLDS;
         worlds *= 4)
        ok = size_measure(&scaling, worlds, error);
    json_t *result = ok ? json_pack("{ss sO so}", "verdict", verdict_name(STATUS_OK), "rows",
                                    scaling.rows, "crossovers", crossovers_find(&scaling))
                        : NULL;
    json_decref(scaling.rows);
    return result;
}

void scaling_print(const json_t *result, FILE *stream) {
    const TextColumn columns[] = {
        {"cars", "cars", UNIT_COUNT, false},
        {"backend", "backend", UNIT_ID, true},
        {"device", "device_index", UNIT_ID, false},
        {"workers", "workers", UNIT_COUNT, false},
        {"vehicle-steps", metric_specs[METRIC_THROUGHPUT].name, UNIT_RATE, false},
        {"of native", "of_native", UNIT_RATIO, false},
        {"tick", metric_specs[METRIC_TICK_P50].name, UNIT_MS, false},
        {"memory", metric_specs[METRIC_PEAK_MEMORY].name, UNIT_BYTES, false}};
    fprintf(stream, "Scaling, by the number of worlds; medians\n");
    columns_print(stream, columns, COUNT_OF(columns), json_object_get(result, "rows"));
    const json_t *crossovers = json_object_get(result, "crossovers");
    for (size_t i = 0; i < json_array_size(crossovers); i++) {
        const json_t *device = json_array_get(crossovers, i);
        const double cars = json_get_figure(device, "from_cars");
        const json_t *behind = json_object_get(device, "behind_again_at");
        Text line = text_format("OpenCL device %.0f (%s) ", json_get_figure(device, "device_index"),
                                json_get_text(device, "device"));
        if (isnan(cars))
            text_append(&line, "does not overtake native at these sizes");
        else
            text_append(&line, "overtakes native at %s cars", text_count(cars).text);
        for (size_t k = 0; k < json_array_size(behind); k++)
            text_append(&line, "%s %s", k ? " and" : ", but is behind again at",
                        text_count(json_number_value(json_array_get(behind, k))).text);
        fprintf(stream, "%s.\n", line.text);
    }
}
