// The ranks of a cluster: where each is, and how a worker of one reaches a worker of another.
#pragma once

#include "comms/transport/rendezvous.h"
#include "sim/hosts/host_resources.h"

// What a rank says of itself at the rendezvous. A rank table is a list of these, by rank.
json_t *rank_table_greeting(const Rendezvous *rendezvous, const char *folder);

// Those in a rank's greeting, or if it was given none, in that of rank 0.
PortRange rank_table_ports(const json_t *greeting, const json_t *first_greeting);

const char *rank_table_host_name(const json_t *rank_table, int32_t rank);

// The lowest rank on the same machine.
int32_t rank_table_machine_of(const json_t *rank_table, int32_t rank);

// Ranks that share cores get a part of them each, and likewise of the memory.
HostResources rank_table_resources(const json_t *rank_table, int32_t rank);

// The address at which `from` reaches `to`.
Address rank_table_address(const json_t *rank_table, int32_t from, int32_t to);

// What a rank needs to know of the placement, which comes after it has been sent the job.
typedef struct {
    Engine engine;
    Weights weights;
} Share;

// The key is made for this one run, so no process of another can disturb it.
typedef struct {
    Address address;
    PortRange ports;
    AuthKey key;
} ListenOrder;

ListenOrder rank_table_listen_order(const json_t *rank_table, int32_t rank, const AuthKey *key);

typedef struct {
    char folder[96]; // of its ipc socket, if the two ranks share a host; otherwise ""
    Address address;
    int32_t port;
} WorkerAddress;

WorkerAddress rank_table_worker_address(const json_t *rank_table, int32_t from, int32_t to,
                                        int port);
