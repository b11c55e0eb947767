#include "sim/worker/worker_profile.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/bandwidth.h"
#include "monitor/profile/sampler.h"

enum { TRACED_TICKS = 10000 }; // over all workers

// What a city's stages read depends on where each car is, so they are only timed.
static bool counts_bytes(const Job *job) {
    return job->run.profile_kernels && !qf_in_city(&job->model);
}

bool worker_profile_start(WorkerProfile *profile, const Job *job, Shard *shard, Error *error) {
    if (counts_bytes(job) && !bandwidth_measure_copy(shard, &profile->copy_bytes_per_s, error))
        return false;
    if (job->run.tracing) {
        profile->capacity = TRACED_TICKS / (size_t)job->plan.workers;
        profile->ticks = memory_allocate_resident(profile->capacity, sizeof(TickLaps));
    }
    if (job->run.profile_functions)
        sampler_start();
    profile->started = job->run.profile_kernels || job->run.tracing || job->run.profile_functions;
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
                        bandwidth_of_stage(&shard->data, stage) *
                            (double)shard->options.kernel_times[kernel].count);
    }
    return json_pack("{so so si sI}", "bytes", bytes, "copy_bytes_per_s",
                     json_figure(profile->copy_bytes_per_s), "lanes_used", shard->data.shape.cars,
                     "lanes_launched", (json_int_t)shard->lanes_launched);
}

void worker_profile_finish(WorkerProfile *profile, const Job *job, const Shard *shard,
                           Mailbox *mailbox) {
    if (!profile->started)
        return;
    json_t *part =
        json_pack("{si si si}", "worker", mailbox->node, "rank", job->run.rank, "pid", getpid());
    if (job->run.profile_functions)
        json_object_set_new(part, "functions", sampler_stop());
    if (counts_bytes(job))
        json_object_set_new(part, "kernels", kernels_to_json(profile, shard));
    if (job->run.tracing)
        json_object_set_new(part, "ticks", ticks_to_json(profile));
    char *text = json_to_text(part);
    const uint64_t now_ns = clock_now_ns(); // as the value too, which no hop translates
    mailbox_post(mailbox, (Message){MESSAGE_PROFILE, mailbox->node, now_ns, now_ns, text,
                                    strlen(text), NODE_LAUNCHER});
    free(text);
    json_decref(part);
    free(profile->ticks);
    *profile = (WorkerProfile){0};
}

json_t *worker_profile_receive(const Message *message) {
    json_t *part = json_loadb(message->payload, message->size, 0, NULL);
    json_set_figure(part, "clock_behind_ns", (double)(int64_t)(message->sent_ns - message->value));
    return part;
}
