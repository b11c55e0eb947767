// Rank 0's dealings with the launchers of the other ranks, which are in
// sim/launch/remote_launcher.h. The calls come in the order below.
#pragma once

#include "comms/transport/rendezvous.h"
#include "sim/hosts/host_resources.h"
#include "sim/launch/run_context.h"
#include "sim/scenario/scenario.h"

typedef struct Cluster Cluster;

// The station must be open for the meeting's size and for MAX_WORKERS.
Cluster *cluster_make(const Meeting *meeting, Station *station);

// Waits for every rank, sends each the job, and has each try its device. A stop signal ends it with
// that signal's status.
bool cluster_survey(Cluster *cluster, const Scenario *scenario, Error *error);

// By rank, for placement.
Site *cluster_sites(Cluster *cluster);

// For the report, by rank: {host, address}.
const json_t *cluster_roster(const Cluster *cluster);

// Has each rank start its share of the placed job's workers, and these open their ports.
void cluster_assign(Cluster *cluster, const Job *job);

// The rest take NULL, for a run on one host.

// Takes any message.
void cluster_hear(Cluster *cluster, const Message *message);

// Fails, naming it, once a rank is lost.
bool cluster_check(const Cluster *cluster, Error *error);

void cluster_tell(Cluster *cluster, MessageType type, uint64_t value);

// The message of a failure, with the node and the host that it came from.
Error cluster_failure_of(const Cluster *cluster, const Message *message);

// Tells the ranks how the run ended, and frees the cluster. Do it last, since mpirun kills all
// ranks soon after one has failed.
void cluster_dismiss(Cluster *cluster, const Error *ending);
