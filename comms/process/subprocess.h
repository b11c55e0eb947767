// Running other programs.
#pragma once

#include <signal.h>

#include "base/error.h"

// Blocks SIGCHLD and the signals that ask us to stop, so that they can be waited for. Returns that
// set, and leaves the earlier mask in `before`.
sigset_t subprocess_block_signals(sigset_t *before);

// Looks `command[0]` up in PATH. `outputs` are descriptors for its standard output and error, or
// NULL to share ours. Returns 0, or an errno.
int subprocess_start(const char *const *command, const sigset_t *mask, const int *outputs,
                     int *pid);

// As a shell gives it.
int subprocess_exit_status(int wait_status);

typedef struct {
    int status;
    char *output, *errors; // never NULL
} Captured;

// Runs it to its end. Fails if it cannot start, or with a signal's status if we are asked to stop,
// which it is told of too. Free what was captured even on failure.
bool subprocess_capture(const char *const *command, Captured *captured, Error *error);
void captured_free(Captured *captured);
