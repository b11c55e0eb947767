// The signals that ask a command to stop.
#pragma once

#include <uv.h>

#include "base/clock.h"
#include "base/error.h"

// The blocked signals arrive through the loop instead, whatever handlers a driver installs.
typedef struct {
    uv_poll_t poll;
    int descriptor;
    int received; // the latest signal, or 0; the owner may clear it
} StopSignals;

#define REPEATED_SIGNAL_NS (500 * NS_PER_MS) // sooner, it is the same one by another way

sigset_t stop_signal_set(void);
Status status_of_signal(int signal_number);
// Unless the number is 0, fails with that signal's status and an empty message.
bool stop_signal_check(int signal_number, Error *error);
void stop_signals_block(void);
void stop_signals_watch(StopSignals *signals, uv_loop_t *loop);
