#include "sim/worker_profile.h"

#include <stdlib.h>
#include <unistd.h>

#include "gpu/traffic.h"
#include "monitor/sampler.h"

enum { TRACED_TICKS = 10000 }; // over all workers

Path worker_profile_path(const char *folder, int32_t worker) {
    return path_format("%s/profile%d.json", folder, worker);
}

bool worker_profile_start(WorkerProfile *profile, const Job *job, Shard *shard, Error *error) {
    if (job->profile_kernels && !traffic_measure_copy(shard, &profile->copy_bytes_per_s, error))
        return false;
    if (job->tracing) {
        profile->capacity = TRACED_TICKS / (size_t)job->plan.workers;
        profile->ticks = memory_allocate_resident(profile->capacity, sizeof(TickLaps));
    }
    if (job->profile_functions)
        sampler_start();
    profile->started = job->profile_kernels || job->tracing || job->profile_functions;
    return true;
}

void worker_profile_add_tick(WorkerProfile *profile, const TickLaps *tick) {
    if (!profile->ticks)
        return;
    // Two fifths for the first ticks, a ring of two fifths for the latest, and the rest for missed
    // ones.
    const size_t part = profile->capacity * 2 / 5;
    if (profile->seen >= part && tick->missed && 2 * part + profile->missed < profile->capacity) {
        profile->ticks[2 * part + profile->missed++] = *tick;
        return;
    }
    const size_t seen = profile->seen++;
    profile->ticks[seen < part ? seen : part + seen % part] = *tick;
}

static json_t *ticks_to_json(const WorkerProfile *profile) {
    json_t *list = json_array();
    for (const TickLaps *tick = profile->ticks; tick < profile->ticks + profile->capacity; tick++) {
        if (!tick->lap_count)
            continue;
        json_t *row = json_pack("[ibI]", tick->tick, tick->missed, (json_int_t)tick->began_ns);
        for (int lap = 0; lap < tick->lap_count; lap++)
            json_array_append_new(row, json_pack("[iI]", tick->laps[lap].phase,
                                                 (json_int_t)tick->laps[lap].ended_ns));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *kernels_to_json(const WorkerProfile *profile, const Shard *shard) {
    json_t *bytes = json_object();
    for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
        const int kernel = KERNEL_FIRST_STAGE + (int)stage;
        json_set_figure(bytes, kernel_names[kernel],
                        traffic_of_stage(&shard->data, stage) *
                            (double)shard->options.kernel_times[kernel].count);
    }
    return json_pack("{so so si sI}", "bytes", bytes, "copy_bytes_per_s",
                     json_figure(profile->copy_bytes_per_s), "lanes_used", shard->data.shape.cars,
                     "lanes_launched", (json_int_t)shard->lanes_launched);
}

bool worker_profile_finish(WorkerProfile *profile, const Job *job, const Shard *shard, Path path,
                           Error *error) {
    if (!profile->started)
        return true;
    json_t *part = json_pack("{si}", "pid", getpid());
    if (job->profile_functions)
        json_object_set_new(part, "functions", sampler_stop());
    if (job->profile_kernels)
        json_object_set_new(part, "kernels", kernels_to_json(profile, shard));
    if (job->tracing)
        json_object_set_new(part, "ticks", ticks_to_json(profile));
    const bool ok = json_save_as(part, json_print_line, path.text, error);
    json_decref(part);
    free(profile->ticks);
    *profile = (WorkerProfile){0};
    return ok;
}
