// Writes a run's checkpoints into its folder. One is written under another name, and gets its own
// only when all of it is on the disk. The one before it stays, and older ones then go.
#pragma once

#include "sim/checkpoint/checkpoint.h"

typedef struct CheckpointWriter CheckpointWriter;

// Makes the folder, and keeps other runs out of it. NULL on failure.
CheckpointWriter *checkpoint_writer_open(const char *folder, Error *error);
void checkpoint_writer_close(CheckpointWriter *writer); // which may be NULL

// Each checkpoint begins with `sections`, which the writer takes.
void checkpoint_writer_begin(CheckpointWriter *writer, const char *run_id, Bytes sections);

// A failure shows when the checkpoint is ended.
void checkpoint_writer_add(CheckpointWriter *writer, const void *sections, size_t size);

// Takes `end`, the head of the last section, and removes the checkpoints before `kept_tick`.
// Returns the size of the file, or 0 if there is none.
size_t checkpoint_writer_end(CheckpointWriter *writer, int32_t tick, int32_t kept_tick, json_t *end,
                             Error *error);

// Of one that is not to be ended.
void checkpoint_writer_abandon(CheckpointWriter *writer);
