// The workers of one host: their launcher starts them, notices one that dies or hangs, and sees
// each to its end.
#pragma once

#include "comms/process/child.h"
#include "comms/transport/mailbox.h"
#include "sim/scenario/scenario.h"

typedef struct {
    Child child;
    uint64_t heard_ns; // on the mailbox's awake clock
    bool started;      // its start-up is over
} Hand;

// All zero until it is started.
typedef struct {
    const Job *job;
    Mailbox *mailbox;
    Hand *hands;
    int32_t first, count;
    Text hang_hint; // from hang_hint; the owner may set it once the crew is started
} Crew;

// End the crew whether or not this succeeds.
bool crew_start(Crew *crew, const Job *job, Mailbox *mailbox, Error *error);

// Takes any message.
void crew_hear(Crew *crew, const Message *message);

// Fails, naming it, once a worker has died. One that has been silent for too long is killed.
bool crew_check(Crew *crew, Error *error);

// 0 for a worker of another host.
int crew_pid(const Crew *crew, int32_t worker);

// Dismisses them, and kills those that have not left within a second.
void crew_end(Crew *crew);
