// A checkpoint's file, as docs/checkpoints.md describes it, and the folder of a run's checkpoints.
#pragma once

#include <stdint.h>

#include "base/file.h"
#include "sim/checkpoint/section.h"

enum { CHECKPOINT_FORMAT = 1, RUN_ID_DIGITS = 8, CHECKSUM_DIGITS = 16 };
#define CHECKPOINT_MAGIC "qfleet checkpoint "

// All zero for none, which stands for the run's start.
typedef struct {
    Path path;
    char *bytes;
    Section *sections; // the first is of the kind "run", and the last is "end"
    size_t count;
    int32_t tick;
} Checkpoint;

// Reads all of it, and names one that is damaged, foreign or newer. Free it even on failure.
bool checkpoint_read(const char *path, Checkpoint *checkpoint, Error *error);
void checkpoint_free(Checkpoint *checkpoint);

static inline const json_t *checkpoint_run(const Checkpoint *checkpoint) {
    return checkpoint->sections->head;
}

static inline const json_t *checkpoint_end(const Checkpoint *checkpoint) {
    return checkpoint->sections[checkpoint->count - 1].head;
}

typedef struct {
    Path path;
    int32_t tick;
    char run_id[RUN_ID_DIGITS + 1];
} CheckpointName;

CheckpointName checkpoint_name(const char *folder, const char *run_id, int32_t tick);

// The files that are named so, the newest first, for the caller to free.
CheckpointName *checkpoints_list(const char *folder, size_t *count);
