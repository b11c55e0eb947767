// What the launcher of a host holds for the length of a run: its folder, its mailbox and the
// signals that stop it.
#pragma once

#include "base/scratch.h"
#include "comms/process/child.h"
#include "comms/transport/mailbox.h"

// All zero until it is opened.
typedef struct {
    Scratch folder;
    Mailbox mailbox;
    StopSignals signals;
} Station;

// This process takes the launcher's name and signals, and as many open files as it may. With
// `follows_parent`, the death of the process that started it counts as SIGTERM. So does that of
// the process in QFLEET_OWNER_PID.
void station_enter(bool follows_parent);

// Messages are dropped until station_serve. Close the station whether or not this succeeds.
bool station_open(Station *station, int32_t rank, Spread spread, Error *error);
void station_close(Station *station);

// `handler` may be NULL, once its owner is gone.
void station_serve(Station *station, MessageHandler *handler, void *owner);
