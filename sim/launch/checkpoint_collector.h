// The launcher's part in checkpoints. It gives each worker the state that it starts from, and puts
// the sections that they send into the file. So no other host needs the folder.
#pragma once

#include "comms/transport/mailbox.h"
#include "sim/checkpoint/checkpointing.h"

enum { KNOWN_MOMENTS = 4 };

// It lasts through recoveries. `checkpointing` is NULL for a run that has nothing to do with them.
typedef struct {
    Checkpointing *checkpointing;
    Scenario *scenario;
    int32_t saved_workers; // of the checkpoint that is under way
    uint64_t began_ns;     // when the first of those began
    FileDigest digests[RECORDED_COUNT];

    int32_t last_tick; // of the newest that is whole, or at which the workers started
    struct {
        int32_t tick;
        uint64_t time_ns;
    } moments[KNOWN_MOMENTS]; // when the run was at the latest few such ticks, the newest first
    int saved, failed;
    size_t bytes;
    double longest_s;
} CheckpointCollector;

// Sends the workers the starting point's state, and lets go of that.
void checkpoint_collector_start(CheckpointCollector *collector, Mailbox *mailbox);
void checkpoint_collector_free(CheckpointCollector *collector);

// Takes any message, and returns whether it was a part of a checkpoint.
bool checkpoint_collector_handle(CheckpointCollector *collector, Mailbox *mailbox,
                                 const Message *message);

void checkpoint_collector_mark(CheckpointCollector *collector, int32_t tick, uint64_t time_ns);
double checkpoint_collector_seconds_since(const CheckpointCollector *collector, int32_t tick,
                                          uint64_t now_ns); // NaN if that is not known

// Sets the fields of a report's `run`.
void checkpoint_collector_report(const CheckpointCollector *collector, json_t *run);
