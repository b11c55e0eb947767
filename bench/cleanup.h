// Sees to it that a benchmark which is cut short leaves none of its processes, paused or running.
#pragma once

#include "monitor/platform/process.h"

#define CLEANUP_GRACE_S 3 // from asking them to end until they are killed

// Process trees as they were at one moment, since a member whose parent ends cannot be found again.
// All zero is empty.
typedef struct {
    Process *processes;
    size_t count;
} Descendants;

void descendants_add(int root, void *descendants);
void descendants_kill(const Descendants *descendants); // with any that were born to them since

// A process that ends the trees that it is told of, should we be killed.
typedef struct {
    int pid, pipe;
} Watchdog;

Watchdog watchdog_start(void);
void watchdog_tell(Watchdog watchdog, int root);
void watchdog_dismiss(Watchdog watchdog);
