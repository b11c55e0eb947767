// Rank 0's dealings with the launchers of the other ranks, which are in
// sim/launch/remote_launcher.h. The calls come in the order below.
#pragma once

#include "comms/transport/rendezvous.h"
#include "sim/hosts/placement.h"
#include "sim/launch/run_context.h"
#include "sim/scenario/scenario.h"

typedef struct Coordinator Coordinator;

// The run context must be open for the rendezvous's size and for MAX_WORKERS.
Coordinator *coordinator_make(const Rendezvous *rendezvous, RunContext *run_context);

// Waits for every rank, sends each the job, and has each try its device. A stop signal ends it with
// that signal's status.
bool coordinator_survey(Coordinator *coordinator, const Scenario *scenario, Error *error);

// By rank, for placement.
HostResources *coordinator_resources(Coordinator *coordinator);

// For the report, by rank: {host, address}.
const json_t *coordinator_rank_table(const Coordinator *coordinator);

// Has the ranks measure their speeds, if the placed job is worth that, and divides it by them.
bool coordinator_weigh(Coordinator *coordinator, Scenario *scenario, Placement *placement,
                       Error *error);

// Has each rank start its share of the placed job's workers, and these open their ports.
void coordinator_assign(Coordinator *coordinator, const Job *job);

// The rest take NULL, for a run on one host.

// Takes any message.
void coordinator_handle(Coordinator *coordinator, const Message *message);

// Fails, naming it, once a rank is lost.
bool coordinator_check(const Coordinator *coordinator, Error *error);

void coordinator_broadcast(Coordinator *coordinator, MessageType type, uint64_t value);

// The message of a failure, with the node and the host that it came from.
Error coordinator_failure_of(const Coordinator *coordinator, const Message *message);

// In place of coordinator_finish, after a fault: the ranks that still answer are to meet anew, and
// any other is dismissed. Returns how many there will be, with this one.
int32_t coordinator_regroup(Coordinator *coordinator);

// Tells the ranks how the run ended, and frees the coordinator. Do it last, since mpirun kills all
// ranks soon after one has failed.
void coordinator_finish(Coordinator *coordinator, const Error *ending);
