#include "comms/transport/network.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "comms/transport/remote.h"
#include "comms/transport/sockets.h"

#define TEND_PERIOD_NS (100 * NS_PER_MS)
#define PULSE_PERIOD_NS (250 * NS_PER_MS)
enum {
    FIRST_ECHOES = 8, // so many messages are answered at once, to find the round trip early
    REDIAL_MS = 20,
    MOST_REDIALS = 5, // that are refused; one that gets no answer is not over so soon
    FAREWELL_MS = 200,
    CURVE_OVERHEAD_BYTES = 1024,
};

typedef struct {
    int32_t node;
    char address[INET_ADDRSTRLEN + sizeof ":65535"]; // "" until it is introduced
    void *socket, *watcher;
    Remote remote;
    uint64_t heard_ns, spoke_ns; // on the awake clock
    int redials;                 // since the connection broke; 0 while it stands
    bool failed;
} Line;

struct Network {
    Mailbox *mailbox;
    AuthKey key;
    AuthGuard guard;
    void *inbox;
    uv_poll_t readable;
    Line **lines; // by node; NULL for one that is not on another host
    size_t count;
    uint64_t patience_ns, tend_ns;
    LinkFailure failure;
};

static Line *line_of(const Network *network, int32_t node) {
    return network->lines[node + SPECIAL_NODES];
}

static Line *line_make(Network *network, int32_t node) {
    Line **line = &network->lines[node + SPECIAL_NODES];
    if (!*line) {
        *line = memory_allocate(1, sizeof **line);
        (*line)->node = node;
    }
    return *line;
}

static void line_fail(Network *network, Line *line, bool lost_message, Text cause) {
    line->failed = true;
    if (network->failure.error.status)
        return;
    network->failure = (LinkFailure){line->node, .lost_message = lost_message};
    error_fill(&network->failure.error, STATUS_FAILED, "the link to %s at %s %s",
               line->node == NODE_LAUNCHER ? "rank 0" : node_name(line->node).text, line->address,
               cause.text);
}

// A worker's end is told by its own launcher. A launcher's shows only in its connection, and its
// last word must still get out.
static bool line_connect(Network *network, Line *line) {
    void *context = network->mailbox->context;
    line->socket = socket_open(context, ZMQ_PUSH);
    if (!auth_call(line->socket, &network->key))
        return false;
    socket_set(line->socket, ZMQ_SNDHWM, 0);
    socket_set(line->socket, ZMQ_RECONNECT_IVL, REDIAL_MS);
    if (line->node < 0) {
        socket_set(line->socket, ZMQ_LINGER, FAREWELL_MS);
        line->watcher = socket_watch(
            context, line->socket, ZMQ_EVENT_CONNECTED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED);
    }
    line->heard_ns = network->mailbox->clock.awake_ns;
    return zmq_connect(line->socket, text_format("tcp://%s", line->address).text) == 0;
}

bool network_send(Network *network, int32_t hop, Message message) {
    Line *line = line_of(network, hop);
    errno = line->address[0] ? 0 : ENOTCONN;
    if (errno)
        return false;
    // A larger frame would end the connection for good.
    if (message.size > NETWORK_MOST_BYTES) {
        line_fail(network, line, false,
                  text_format(
                      "cannot carry a message of %s, where the limit is %s; use more --workers",
                      text_bytes((double)message.size).text, text_bytes(NETWORK_MOST_BYTES).text));
        errno = EMSGSIZE;
        return false;
    }
    if (!line->socket && !line_connect(network, line)) {
        line_fail(network, line, false, text_format("cannot be opened: %s", zmq_strerror(errno)));
        return false;
    }
    line->spoke_ns = network->mailbox->clock.awake_ns;
    const Trailer trailer = remote_stamp(&line->remote, network->mailbox->node, clock_now_ns());
    return socket_send(line->socket, message, &trailer, sizeof trailer);
}

static void line_pulse(Network *network, const Line *line) {
    network_send(network, line->node,
                 (Message){MESSAGE_PULSE, network->mailbox->node, .to = line->node});
}

static void frame_take(Network *network, const char *bytes, size_t size) {
    Trailer trailer;
    Message message;
    if (size < sizeof trailer || !message_decode(bytes, size - sizeof trailer, &message))
        return; // which leaves a gap in the numbers
    memcpy(&trailer, bytes + size - sizeof trailer, sizeof trailer);
    if (trailer.hop < -SPECIAL_NODES || trailer.hop >= network->mailbox->most_workers)
        return;
    Line *line = line_make(network, (int32_t)trailer.hop);
    if (line->failed)
        return;
    if (!remote_receive(&line->remote, trailer, clock_now_ns())) {
        line_fail(network, line, true, text_format("was reset, and messages were lost"));
        return;
    }
    line->heard_ns = network->mailbox->clock.awake_ns;
    if (line->remote.received <= FIRST_ECHOES)
        line_pulse(network, line);
    message.sent_ns = remote_time_here(&line->remote, message.sent_ns);
    if (message.type != MESSAGE_PULSE)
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

static void line_tend(Network *network, Line *line) {
    const uint64_t now_ns = network->mailbox->clock.awake_ns;
    for (int event; line->watcher && (event = socket_next_event(line->watcher));)
        line->redials = event == ZMQ_EVENT_CLOSED ? line->redials + (line->redials > 0)
                                                  : event == ZMQ_EVENT_DISCONNECTED;
    if (line->redials > MOST_REDIALS)
        line_fail(network, line, false, text_format("has closed: its launcher has died"));
    else if (network->patience_ns && now_ns - line->heard_ns > network->patience_ns)
        line_fail(network, line, false,
                  text_format(line->remote.received
                                  ? "has been silent for %.0f s: that host is cut off, down or "
                                    "stopped; run.timeout sets the limit"
                                  : "did not open in %.0f s; does a firewall close that port?",
                              (double)network->patience_ns / 1e9));
    if (now_ns - line->spoke_ns >= PULSE_PERIOD_NS)
        line_pulse(network, line);
}

uint64_t network_tend(Network *network) {
    if (clock_now_ns() < network->tend_ns)
        return network->tend_ns;
    for (Line **line = network->lines; line < network->lines + network->count; line++)
        if (*line && (*line)->socket)
            line_tend(network, *line);
    return network->tend_ns = clock_now_ns() + TEND_PERIOD_NS;
}

bool network_open(Mailbox *mailbox, const char *address, const AuthKey *key, int *port,
                  Error *error) {
    Network *network = mailbox->network = memory_allocate(1, sizeof *network);
    const size_t count = SPECIAL_NODES + (size_t)mailbox->most_workers;
    *network = (Network){mailbox, *key, .inbox = socket_open(mailbox->context, ZMQ_PULL),
                         .lines = memory_allocate(count, sizeof(Line *)), .count = count};
    Text bound;
    if (network->inbox)
        socket_set(network->inbox, ZMQ_BACKLOG, (int)count);
    if (!auth_guard_start(&network->guard, mailbox->context, key) ||
        !auth_serve(network->inbox, key, NETWORK_MOST_BYTES + CURVE_OVERHEAD_BYTES) ||
        !socket_listen(network->inbox, text_format("tcp://%s:*", address).text, &mailbox->loop,
                       &network->readable, on_readable) ||
        zmq_getsockopt(network->inbox, ZMQ_LAST_ENDPOINT, bound.text, &(size_t){sizeof bound}) != 0)
        return FAIL(error, STATUS_UNAVAILABLE, "cannot listen on a port of %s: %s", address,
                    zmq_strerror(errno));
    *port = (int)strtol(strrchr(bound.text, ':') + 1, NULL, 10);
    return true;
}

void network_close(Network *network) {
    for (Line **line = network->lines; line < network->lines + network->count; line++) {
        if (!*line)
            continue;
        socket_close_watched((*line)->socket, (*line)->watcher);
        free(*line);
    }
    socket_close(network->inbox);
    auth_context_end(network->mailbox->context, &network->guard);
    free(network->lines);
    free(network);
}

void network_introduce(Network *network, int32_t node, const char *address, int port) {
    Line *line = line_make(network, node);
    snprintf(line->address, sizeof line->address, "%s:%d", address, port);
}

bool network_reaches(const Network *network, int32_t node) {
    return network && line_of(network, node);
}

void network_set_patience(Network *network, double patience_s) {
    network->patience_ns = (uint64_t)(patience_s * 1e9);
    for (Line **line = network->lines; line < network->lines + network->count; line++)
        if (*line)
            (*line)->heard_ns = network->mailbox->clock.awake_ns;
}

bool network_is_in_step(const Network *network) {
    for (Line **line = network->lines; line < network->lines + network->count; line++)
        if (*line && (*line)->socket && (*line)->remote.received < FIRST_ECHOES)
            return false;
    return true;
}

double network_round_trip_ms(const Network *network, int32_t node) {
    const Line *line = line_of(network, node);
    return line ? remote_round_trip_ns(&line->remote) / 1e6 : NAN;
}

const LinkFailure *network_failure(const Network *network) {
    return network && network->failure.error.status ? &network->failure : NULL;
}

bool network_has_lost(const Network *network, int32_t node) {
    return line_of(network, node) && line_of(network, node)->failed;
}
