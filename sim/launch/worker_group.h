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
} GroupMember;

// All zero until it is started.
typedef struct {
    const Job *job;
    Mailbox *mailbox;
    GroupMember *members;
    int32_t first, count;
    Text hang_hint;     // from scenario_hang_hint; the owner may set it once the group is started
    int32_t *ticks;     // that each is in, if the run saves checkpoints
    int32_t fault_tick; // then: of the worker that died or hung
} WorkerGroup;

// End the group whether or not this succeeds.
bool worker_group_start(WorkerGroup *group, const Job *job, Mailbox *mailbox, Error *error);

// Takes any message.
void worker_group_handle(WorkerGroup *group, const Message *message);

// Fails, naming it, once a worker has died. One that has been silent for too long is killed.
bool worker_group_check(WorkerGroup *group, Error *error);

// 0 for a worker of another host.
int worker_group_pid(const WorkerGroup *group, int32_t worker);

void worker_group_kill(WorkerGroup *group);

// Dismisses them, and kills those that have not left within a second.
void worker_group_end(WorkerGroup *group);
