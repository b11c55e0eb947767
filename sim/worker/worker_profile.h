// A worker's part of the optional profiles. It goes to the launcher at the end.
#pragma once

#include "base/json.h"
#include "monitor/collect/telemetry.h"
#include "sim/core/job.h"

enum { MAX_LAPS = PHASE_COUNT + 1 }; // a tick waits twice

// One tick's timeline.
typedef struct {
    int32_t tick;
    bool missed;
    uint64_t began_ns;
    int lap_count;
    struct {
        Phase phase;
        uint64_t ended_ns;
    } laps[MAX_LAPS];
} TickLaps;

// All zero until it is started.
typedef struct {
    bool started;
    double copy_bytes_per_s;
    TickLaps *ticks;
    size_t capacity, seen, missed;
} WorkerProfile;

bool worker_profile_start(WorkerProfile *profile, const Job *job, Shard *shard, Error *error);

// Keeps the first ticks, the latest, and those that were missed, in a fixed space.
void worker_profile_add_tick(WorkerProfile *profile, const TickLaps *tick);

// Sends the part, if any was asked for, and frees the profile.
void worker_profile_finish(WorkerProfile *profile, const Job *job, const Shard *shard,
                           Mailbox *mailbox);

// The part in such a message, as monitor/profile/profiles.h describes it.
json_t *worker_profile_receive(const Message *message);
