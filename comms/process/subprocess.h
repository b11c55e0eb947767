// Running other programs.
#pragma once

#include <signal.h>
#include <stddef.h>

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

// The same in steps, for a caller that does the waiting.
typedef struct {
    int pid;
    int outputs[2];
} Subprocess;

// With `own_group` it leads a new process group. After a failure there is nothing to end.
bool subprocess_begin(const char *const *command, bool own_group, Subprocess *process,
                      Error *error);

// Frees the memory of all but the last bytes of each output.
void subprocess_forget_output(const Subprocess *process, size_t kept_bytes);

// Once it has been waited for.
Captured subprocess_end(const Subprocess *process, int wait_status, size_t kept_bytes);
