// How the ranks of a cluster find each other. Rank 0 listens at an agreed port, under the user's
// key, until every other rank has called. The messages are JSON, so that any two builds can tell
// that they differ.
#pragma once

#include "base/json.h"
#include "comms/transport/address.h"
#include "comms/transport/auth.h"

typedef struct {
    int32_t rank, size;
    bool is_launched; // by mpirun or srun
    double wait_s;    // for the other ranks
    AuthKey key;
    PortRange ports; // as this rank was given them
    Text place;      // HOST:PORT, as the user gave it
    int port;
    Address first; // of rank 0, as this host sees it
    Address own;   // of this host, on the way there
    Address bound; // where this host listens
} Rendezvous;

// Fills in `place` and what follows it.
bool rendezvous_locate(Rendezvous *rendezvous, const char *place, Error *error);

// Both end early, with the signal's status, when `signals` (a signalfd) has one.
//
// Rank 0 gets a list of what each other rank said, in order, and answers them all with `welcome`.
// If one is missing or of another build, all get that error.
json_t *rendezvous_accept(const Rendezvous *rendezvous, json_t *welcome, int signals, Error *error);

// Any other rank says `greeting`, and gets the welcome.
json_t *rendezvous_join(const Rendezvous *rendezvous, json_t *greeting, int signals, Error *error);
