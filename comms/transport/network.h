// A mailbox's links to nodes on other hosts: TCP under CURVE, with every message numbered. An idle
// link carries heartbeats, so a loss or a silence is always noticed. (ZeroMQ's own abort the
// process when a reader stalls.)
#pragma once

#include "comms/transport/address.h"
#include "comms/transport/auth.h"
#include "comms/transport/mailbox.h"

enum { NETWORK_MOST_BYTES = 256 << 20 }; // in one message

typedef struct Network Network;

// Gives the mailbox a network, listening on the first of `ports` that is free. If none is, the
// network can still send.
bool network_open(Mailbox *mailbox, const char *address, PortRange ports, const AuthKey *key,
                  int *port, Error *error);

// Says where a node listens. The link opens with the first message to it.
void network_add_peer(Network *network, int32_t node, const char *address, int port);

// How long a link may be silent, from now on; 0 for any time.
void network_set_timeout(Network *network, double timeout_s);

// Whether enough has gone both ways on every link to compare the clocks.
bool network_clocks_are_synced(const Network *network);

// The shortest lately; NaN if there was none.
double network_round_trip_ms(const Network *network, int32_t node);

// A link that has failed stays so.
typedef struct {
    int32_t node;
    bool lost_message;
    Error error;
} LinkFailure;

// The first, or NULL. `network` may be NULL.
const LinkFailure *network_failure(const Network *network);
bool network_has_lost(const Network *network, int32_t node);

// For the mailbox.
bool network_reaches(const Network *network, int32_t node);
bool network_send(Network *network, int32_t hop, Message message);
void network_drain(Network *network);
uint64_t network_poll(Network *network); // returns when it is next due
void network_close(Network *network);    // with the mailbox's context

// For the network: hands a message to the mailbox's owner, or passes it on.
void mailbox_deliver(Mailbox *mailbox, const Message *message);
