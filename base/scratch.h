// Private folders that last as long as the processes that use them. Those hold a lock on it, so a
// folder without one was left by a kill, and goes when the next is made.
#pragma once

#include "base/file.h"

// All zero for none.
typedef struct {
    Path path;
    int lock;
} Scratch;

// Mode 0700, under TMPDIR, or under /tmp if that leaves no room for socket names.
bool scratch_make(Scratch *scratch, Error *error);

// For another process, which may outlive the maker.
Scratch scratch_join(const char *path);

void scratch_remove(Scratch *scratch);
