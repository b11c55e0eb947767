// What a checkpoint keeps of how its run was started: the scenario's path, each KEY=VALUE, and a
// copy of every file that was read. A resumed run reads those copies under the same paths.
#pragma once

#include "base/input_files.h"
#include "base/scratch.h"
#include "sim/checkpoint/checkpoint.h"
#include "sim/checkpoint/recorded_files.h"

// All zero to begin with.
typedef struct {
    Path scenario;
    Path recorded[RECORDED_COUNT]; // as they were given, or ""
    char **assignments;
    size_t assignment_count;
    InputFiles inputs;
    Scratch copies;
} Invocation;

void invocation_add(Invocation *invocation, const char *assignment);

// Takes `head`, and appends the sections "run" and "input".
bool invocation_save(const Invocation *invocation, json_t *head, Bytes *to, Error *error);

bool invocation_restore(Invocation *invocation, const Checkpoint *checkpoint, Error *error);

// Whether the file that has a copy now differs from it. One that is gone does not.
bool invocation_input_has_changed(const InputFile *input);

void invocation_free(Invocation *invocation);
