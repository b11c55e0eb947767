// What the launcher of a host holds for the length of a run: its folder, its mailbox and the
// signals that stop it.
#pragma once

#include "base/scratch.h"
#include "comms/process/stop_signals.h"
#include "comms/transport/mailbox.h"

enum { REGROUP_WAIT_S = 10 }; // for ranks that have just said that they will meet again

// All zero until it is opened.
typedef struct {
    Scratch folder;
    Mailbox mailbox;
    StopSignals signals;
} RunContext;

// This process takes the launcher's name and signals, and as many open files as it may. With
// `follows_parent`, the death of the process that started it counts as SIGTERM. So does that of
// the process in QFLEET_OWNER_PID.
void run_context_enter(bool follows_parent);

// Messages are dropped until run_context_serve. Close the context whether or not this succeeds.
bool run_context_open(RunContext *context, int32_t rank, Spread spread, Error *error);
void run_context_close(RunContext *context);

// `handler` may be NULL, once its owner is gone.
void run_context_serve(RunContext *context, MessageHandler *handler, void *owner);
