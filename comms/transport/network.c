#include "comms/transport/network.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "comms/transport/remote.h"
#include "comms/transport/sockets.h"

#define POLL_PERIOD_NS (100 * NS_PER_MS)
#define HEARTBEAT_PERIOD_NS (250 * NS_PER_MS)
enum {
    FIRST_ECHOES = 8, // so many messages are answered at once, to find the round trip early
    RECONNECT_MS = 20,
    MOST_RECONNECTS = 5, // that are refused; one that gets no answer is not over so soon
    LINGER_MS = 200,
    CURVE_OVERHEAD_BYTES = 1024,
};

typedef struct {
    int32_t node;
    Address address; // "" until network_add_peer
    int port;
    void *socket, *watcher;
    Remote remote;
    uint64_t heard_ns, sent_ns; // on the awake clock
    int reconnects;             // since the connection broke; 0 while it stands
    bool failed;
} Peer;

struct Network {
    Mailbox *mailbox;
    AuthKey key;
    ZapHandler zap;
    void *inbox;
    uv_poll_t readable;
    Peer **peers; // by node; NULL for one that is not on another host
    size_t count;
    uint64_t timeout_ns, poll_ns;
    LinkFailure failure;
};

static Peer *peer_of(const Network *network, int32_t node) {
    return network->peers[node + SPECIAL_NODES];
}

static Peer *peer_make(Network *network, int32_t node) {
    Peer **peer = &network->peers[node + SPECIAL_NODES];
    if (!*peer) {
        *peer = memory_allocate(1, sizeof **peer);
        (*peer)->node = node;
    }
    return *peer;
}

static void peer_fail(Network *network, Peer *peer, bool lost_message, Text cause) {
    peer->failed = true;
    if (network->failure.error.status)
        return;
    network->failure = (LinkFailure){peer->node, .lost_message = lost_message};
    error_fill(&network->failure.error, STATUS_FAILED, "the link to %s at %s %s",
               peer->node == NODE_LAUNCHER ? "rank 0" : node_name(peer->node).text,
               address_with_port(peer->address.text, peer->port).text, cause.text);
}

// A worker's end is told by its own launcher. A launcher's shows only in its connection, and its
// last word must still get out.
static bool peer_connect(Network *network, Peer *peer) {
    void *context = network->mailbox->context;
    peer->socket = socket_open(context, ZMQ_PUSH);
    if (!auth_set_client(peer->socket, &network->key))
        return false;
    socket_set(peer->socket, ZMQ_SNDHWM, 0);
    socket_set(peer->socket, ZMQ_RECONNECT_IVL, RECONNECT_MS);
    if (peer->node < 0) {
        socket_set(peer->socket, ZMQ_LINGER, LINGER_MS);
        peer->watcher = socket_watch(
            context, peer->socket, ZMQ_EVENT_CONNECTED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED);
    }
    peer->heard_ns = network->mailbox->clock.awake_ns;
    return zmq_connect(peer->socket,
                       address_endpoint(peer->socket, peer->address.text, peer->port).text) == 0;
}

bool network_send(Network *network, int32_t hop, Message message) {
    Peer *peer = peer_of(network, hop);
    errno = peer->address.text[0] ? 0 : ENOTCONN;
    if (errno)
        return false;
    // A larger frame would end the connection for good.
    if (message.size > NETWORK_MOST_BYTES) {
        peer_fail(network, peer, false,
                  text_format(
                      "cannot carry a message of %s, where the limit is %s; use more --workers",
                      text_bytes((double)message.size).text, text_bytes(NETWORK_MOST_BYTES).text));
        errno = EMSGSIZE;
        return false;
    }
    if (!peer->socket && !peer_connect(network, peer)) {
        peer_fail(network, peer, false, text_format("cannot be opened: %s", zmq_strerror(errno)));
        return false;
    }
    peer->sent_ns = network->mailbox->clock.awake_ns;
    const MessageTrailer trailer =
        remote_stamp(&peer->remote, network->mailbox->node, clock_now_ns());
    return socket_send(peer->socket, message, &trailer, sizeof trailer);
}

static void heartbeat_send(Network *network, const Peer *peer) {
    network_send(network, peer->node,
                 (Message){MESSAGE_HEARTBEAT, network->mailbox->node, .to = peer->node});
}

static void frame_take(Network *network, const char *bytes, size_t size) {
    MessageTrailer trailer;
    Message message;
    if (size < sizeof trailer || !message_decode(bytes, size - sizeof trailer, &message))
        return; // which leaves a gap in the numbers
    memcpy(&trailer, bytes + size - sizeof trailer, sizeof trailer);
    if (trailer.hop < -SPECIAL_NODES || trailer.hop >= network->mailbox->most_workers)
        return;
    Peer *peer = peer_make(network, (int32_t)trailer.hop);
    if (peer->failed)
        return;
    if (!remote_receive(&peer->remote, trailer, clock_now_ns())) {
        peer_fail(network, peer, true, text_format("was reset, and messages were lost"));
        return;
    }
    peer->heard_ns = network->mailbox->clock.awake_ns;
    if (peer->remote.received <= FIRST_ECHOES)
        heartbeat_send(network, peer);
    message.sent_ns = remote_time_here(&peer->remote, message.sent_ns);
    if (message.type != MESSAGE_HEARTBEAT)
        mailbox_deliver(network->mailbox, &message);
}

void network_drain(Network *network) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (socket_receive(network->inbox, &frame)) {
        frame_take(network, zmq_msg_data(&frame), zmq_msg_size(&frame));
        uv_stop(&network->mailbox->loop);
    }
    zmq_msg_close(&frame);
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    network_drain(((Mailbox *)poll->loop->data)->network);
}

static void peer_poll(Network *network, Peer *peer) {
    const uint64_t now_ns = network->mailbox->clock.awake_ns;
    for (int event; peer->watcher && (event = socket_next_event(peer->watcher));)
        peer->reconnects = event == ZMQ_EVENT_CLOSED ? peer->reconnects + (peer->reconnects > 0)
                                                     : event == ZMQ_EVENT_DISCONNECTED;
    if (peer->reconnects > MOST_RECONNECTS)
        peer_fail(network, peer, false, text_format("has closed: its launcher has died"));
    else if (network->timeout_ns && now_ns - peer->heard_ns > network->timeout_ns)
        peer_fail(network, peer, false,
                  text_format(peer->remote.received
                                  ? "has been silent for %.0f s: that host is cut off, down or "
                                    "stopped; run.timeout sets the limit"
                                  : "did not open in %.0f s; does a firewall close that port?",
                              (double)network->timeout_ns / 1e9));
    if (now_ns - peer->sent_ns >= HEARTBEAT_PERIOD_NS)
        heartbeat_send(network, peer);
}

uint64_t network_poll(Network *network) {
    if (clock_now_ns() < network->poll_ns)
        return network->poll_ns;
    for (Peer **peer = network->peers; peer < network->peers + network->count; peer++)
        if (*peer && (*peer)->socket)
            peer_poll(network, *peer);
    return network->poll_ns = clock_now_ns() + POLL_PERIOD_NS;
}

// Two processes that try a port at the same moment may both be refused, so it goes round twice.
static bool inbox_listen(Network *network, const char *address, PortRange ports) {
    const int32_t count = ports.last - ports.first + 1;
    errno = EADDRINUSE;
    for (int32_t attempt = 0; attempt < 2 * count && errno == EADDRINUSE; attempt++) {
        const int port = ports.first + attempt % count;
        if ((!port || port != ports.reserved) &&
            socket_listen(network->inbox, address_endpoint(network->inbox, address, port).text,
                          &network->mailbox->loop, &network->readable, on_readable))
            return true;
    }
    return false;
}

static Text refusal_describe(PortRange ports) {
    if (!ports.first)
        return text_format("%s", zmq_strerror(errno));
    return errno == EADDRINUSE
               ? text_format("none of --ports %d-%d is free; each rank on a host needs 1 port, and "
                             "1 more for each of its workers",
                             ports.first, ports.last)
               : text_format("--ports %d-%d: %s", ports.first, ports.last, zmq_strerror(errno));
}

bool network_open(Mailbox *mailbox, const char *address, PortRange ports, const AuthKey *key,
                  int *port, Error *error) {
    Network *network = mailbox->network = memory_allocate(1, sizeof *network);
    const size_t count = SPECIAL_NODES + (size_t)mailbox->most_workers;
    *network = (Network){mailbox, *key, .inbox = socket_open(mailbox->context, ZMQ_PULL),
                         .peers = memory_allocate(count, sizeof(Peer *)), .count = count};
    Text bound;
    if (network->inbox)
        socket_set(network->inbox, ZMQ_BACKLOG, (int)count);
    if (!auth_zap_start(&network->zap, mailbox->context, key) ||
        !auth_set_server(network->inbox, key, NETWORK_MOST_BYTES + CURVE_OVERHEAD_BYTES) ||
        !inbox_listen(network, address, ports) ||
        zmq_getsockopt(network->inbox, ZMQ_LAST_ENDPOINT, bound.text, &(size_t){sizeof bound}) != 0)
        return FAIL(error, STATUS_UNAVAILABLE, "cannot listen on a port of %s: %s", address,
                    refusal_describe(ports).text);
    *port = (int)strtol(strrchr(bound.text, ':') + 1, NULL, 10);
    return true;
}

void network_close(Network *network) {
    for (Peer **peer = network->peers; peer < network->peers + network->count; peer++) {
        if (!*peer)
            continue;
        socket_close_watched((*peer)->socket, (*peer)->watcher);
        free(*peer);
    }
    socket_close(network->inbox);
    auth_context_end(network->mailbox->context, &network->zap);
    free(network->peers);
    free(network);
}

void network_add_peer(Network *network, int32_t node, const char *address, int port) {
    Peer *peer = peer_make(network, node);
    snprintf(peer->address.text, sizeof peer->address.text, "%s", address);
    peer->port = port;
}

bool network_reaches(const Network *network, int32_t node) {
    return network && peer_of(network, node);
}

void network_set_timeout(Network *network, double timeout_s) {
    network->timeout_ns = (uint64_t)(timeout_s * 1e9);
    for (Peer **peer = network->peers; peer < network->peers + network->count; peer++)
        if (*peer)
            (*peer)->heard_ns = network->mailbox->clock.awake_ns;
}

bool network_clocks_are_synced(const Network *network) {
    for (Peer **peer = network->peers; peer < network->peers + network->count; peer++)
        if (*peer && (*peer)->socket && (*peer)->remote.received < FIRST_ECHOES)
            return false;
    return true;
}

double network_round_trip_ms(const Network *network, int32_t node) {
    const Peer *peer = peer_of(network, node);
    return peer ? remote_round_trip_ns(&peer->remote) / 1e6 : NAN;
}

const LinkFailure *network_failure(const Network *network) {
    return network && network->failure.error.status ? &network->failure : NULL;
}

bool network_has_lost(const Network *network, int32_t node) {
    return peer_of(network, node) && peer_of(network, node)->failed;
}
