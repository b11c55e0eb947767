// The ranks of a cluster: where each is, and how a worker of one reaches a worker of another.
#pragma once

#include "comms/transport/rendezvous.h"
#include "sim/hosts/host_resources.h"

// What a rank says of itself at the meeting. A roster is a list of these, by rank.
json_t *roster_greeting(const Meeting *meeting, const char *folder);

const char *roster_host_name(const json_t *roster, int32_t rank);

// The lowest rank on the same machine.
int32_t roster_machine_of(const json_t *roster, int32_t rank);

// Ranks that share cores get a part of them each, and likewise of the memory.
Site roster_site(const json_t *roster, int32_t rank);

// The address at which `from` reaches `to`.
Address roster_address(const json_t *roster, int32_t from, int32_t to);

// The key is made for this one run, so no process of another can disturb it.
typedef struct {
    Address address;
    CurveKey key;
} ListenOrder;

ListenOrder roster_listen_order(const json_t *roster, int32_t rank, const CurveKey *key);

typedef struct {
    char folder[96]; // of its ipc socket, if the two ranks share a host; otherwise ""
    Address address;
    int32_t port;
} WorkerAddress;

WorkerAddress roster_worker_address(const json_t *roster, int32_t from, int32_t to, int port);
