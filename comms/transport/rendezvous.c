#include "comms/transport/rendezvous.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/build.h"
#include "base/log.h"
#include "base/memory.h"
#include "comms/process/stop_signals.h"
#include "comms/transport/mailbox.h"
#include "comms/transport/sockets.h"

enum { MOST_BYTES = 1 << 16, POLL_MS = 100, LINGER_MS = 1000, GRACE_S = 3 };
// A rank says its greeting again and again, so either side may leave and come back.
#define GREETING_PERIOD_S 0.2
#define PRESENT_S 1.0

static bool address_read(const struct sockaddr *from, socklen_t size, Address *address) {
    return getnameinfo(from, size, address->text, sizeof address->text, NULL, 0, NI_NUMERICHOST) ==
           0;
}

// Connecting a UDP socket sends nothing, but chooses the route.
static bool own_address_find(const struct addrinfo *target, Address *own) {
    struct sockaddr_storage local;
    socklen_t size = sizeof local;
    const int probe = socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool ok = probe >= 0 && connect(probe, target->ai_addr, target->ai_addrlen) == 0 &&
                    getsockname(probe, (struct sockaddr *)&local, &size) == 0 &&
                    address_read((struct sockaddr *)&local, size, own);
    if (probe >= 0)
        close(probe);
    return ok;
}

// An IPv6 address is in brackets, and `host` gets it without them.
static bool place_split(const char *place, Text *host, int *port) {
    const bool has_brackets = place[0] == '[';
    const char *start = place + has_brackets;
    const char *end = strstr(start, has_brackets ? "]:" : ":");
    double number = 0;
    if (!end || end == start || !text_to_number(end + 1 + has_brackets, &number) ||
        number != floor(number) || number < 1 || number > UINT16_MAX)
        return false;
    *host = text_format("%.*s", (int)(end - start), start);
    *port = (int)number;
    return !has_brackets || strchr(host->text, ':');
}

// A name that has addresses of both versions gets its IPv4 one. Free what is found.
static struct addrinfo *host_find(const char *host, int port, Error *error) {
    const Text service = text_format("%d", port);
    struct addrinfo *found = NULL;
    const int code =
        getaddrinfo(host, service.text, &(struct addrinfo){.ai_family = AF_INET}, &found);
    if (code == 0 ||
        getaddrinfo(host, service.text, &(struct addrinfo){.ai_family = AF_INET6}, &found) == 0)
        return found;
    error_fill(error, STATUS_UNAVAILABLE, "cannot find the host '%s': %s", host,
               gai_strerror(strchr(host, ':') ? EAI_NONAME : code));
    return NULL;
}

// Debian gives a host's own name a loopback address, which is not the one that others call.
static bool is_alias(const char *host, const Address *found) {
    static const char *const local[] = {"localhost", "localhost6", "ip6-localhost", "ip6-loopback",
                                        NULL};
    return address_is_loopback(found->text) && !address_is_loopback(host) && !strchr(host, ':') &&
           text_index(local, host) < 0;
}

bool rendezvous_locate(Rendezvous *rendezvous, const char *place, Error *error) {
    Text host;
    if (!place_split(place, &host, &rendezvous->port))
        return FAIL(error, STATUS_USAGE,
                    "--cluster must be the name or address of rank 0 and a port, such as "
                    "node1:7700 or [fd00::1]:7700, not '%s'",
                    place);
    rendezvous->place = text_format("%s", place);
    rendezvous->ports.reserved = rendezvous->port;
    struct addrinfo *found = host_find(host.text, rendezvous->port, error);
    if (!found)
        return false;
    const bool is_link_local =
        found->ai_family == AF_INET6 &&
        IN6_IS_ADDR_LINKLOCAL(&((struct sockaddr_in6 *)found->ai_addr)->sin6_addr);
    const bool routed = address_read(found->ai_addr, found->ai_addrlen, &rendezvous->first) &&
                        own_address_find(found, &rendezvous->own);
    freeaddrinfo(found);
    if (is_link_local) // which each host would have to call by an interface of its own
        return FAIL(error, STATUS_USAGE,
                    "%s is a link-local address; --cluster needs one that is the same from every "
                    "host",
                    host.text);
    if (address_is_loopback(rendezvous->first.text))
        rendezvous->own = rendezvous->first;
    rendezvous->bound = is_alias(host.text, &rendezvous->first) ? (Address){"*"}
                        : rendezvous->rank                      ? rendezvous->own
                                                                : rendezvous->first;
    return routed || FAIL(error, STATUS_UNAVAILABLE, "there is no route to %s", host.text);
}

typedef struct {
    void *context, *socket;
    int signals;
    AwakeClock clock;
} Session;

static double session_time_s(const Session *session) {
    return (double)session->clock.awake_ns / 1e9;
}

// Until there is something to read, or for a short while.
static bool session_wait(Session *session, Error *error) {
    zmq_pollitem_t items[] = {{session->socket, 0, ZMQ_POLLIN, 0},
                              {NULL, session->signals, ZMQ_POLLIN, 0}};
    zmq_poll(items, COUNT_OF(items), POLL_MS);
    awake_clock_advance(&session->clock);
    struct signalfd_siginfo info;
    return read(session->signals, &info, sizeof info) != sizeof info ||
           stop_signal_check((int)info.ssi_signo, error);
}

// With a `client`, from a ROUTER socket. NULL if nothing waits.
static json_t *session_receive(const Session *session, Client *client) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    bool heard = socket_receive(session->socket, &frame);
    if (heard && client)
        memcpy(client->id, zmq_msg_data(&frame), client->size = zmq_msg_size(&frame));
    while (heard && zmq_msg_more(&frame))
        heard = socket_receive(session->socket, &frame);
    json_t *message =
        heard ? json_loadb(zmq_msg_data(&frame), zmq_msg_size(&frame), 0, NULL) : NULL;
    zmq_msg_close(&frame);
    return message;
}

// Takes `message`. False if earlier ones have yet to go.
static bool session_send(const Session *session, const Client *client, json_t *message) {
    char *text = json_to_text(message);
    if (client)
        zmq_send(session->socket, client->id, client->size, ZMQ_SNDMORE | ZMQ_DONTWAIT);
    const bool ok = zmq_send(session->socket, text, strlen(text), ZMQ_DONTWAIT) >= 0;
    free(text);
    json_decref(message);
    return ok;
}

static Text build_describe(void) {
    return text_format("%s (sources %s)", build_version, build_digest);
}

static json_t *refusal_of(const Error *error) {
    return json_pack("{si so}", "status", error->status, "error", json_text(error->message));
}

typedef struct {
    Client client;
    json_t *greeting; // NULL until it has come
    double heard_s;
    json_int_t displaced; // the caller that had this rank before
} Peer;

static json_int_t caller_of(const json_t *greeting) {
    return json_integer_value(json_object_get(greeting, "caller"));
}

static bool greeting_check(const Rendezvous *rendezvous, const Peer *peers, const json_t *greeting,
                           Error *error) {
    const double rank = json_get_figure(greeting, "rank");
    const char *name = json_get_text(json_object_get(greeting, "host"), "name");
    if (!text_equal(json_get_text(greeting, "build"), build_describe().text))
        return FAIL(error, STATUS_UNAVAILABLE,
                    "rank %.0f on %s is another build of qfleet: %s, where rank 0 has %s", rank,
                    name, json_get_text(greeting, "build"), build_describe().text);
    if (json_get_figure(greeting, "size") != rendezvous->size ||
        !(rank >= 1 && rank < rendezvous->size))
        return FAIL(error, STATUS_USAGE,
                    "rank %.0f on %s expects %.0f ranks, but rank 0 expects %d", rank, name,
                    json_get_figure(greeting, "size"), rendezvous->size);
    return peers[(int)rank].displaced != caller_of(greeting) ||
           FAIL(error, STATUS_USAGE, "two processes claim to be rank %.0f; one is on %s", rank,
                name);
}

// "rank 2", "ranks 1, 3"; "" if none is.
static Text missing_list(const Rendezvous *rendezvous, const Session *session, const Peer *peers) {
    Text list = {""};
    int count = 0;
    for (int32_t rank = 1; rank < rendezvous->size; rank++)
        if (!peers[rank].greeting || session_time_s(session) - peers[rank].heard_s > PRESENT_S)
            text_append(&list, "%s%d", count++ ? ", " : "", rank);
    return count ? text_format("rank%s %s", text_plural(count), list.text) : list;
}

static bool peers_await(const Rendezvous *rendezvous, Session *session, Peer *peers, Error *error) {
    bool has_said = false;
    for (Text missing; (missing = missing_list(rendezvous, session, peers)).text[0];) {
        if (session_time_s(session) > rendezvous->wait_s)
            return FAIL(error, STATUS_UNAVAILABLE,
                        "%s of %d did not join at %s within %g s; --wait sets that", missing.text,
                        rendezvous->size, rendezvous->place.text, rendezvous->wait_s);
        if (!has_said && (has_said = session_time_s(session) > GRACE_S))
            log_line("waiting at %s for %s", rendezvous->place.text, missing.text);
        Peer peer;
        if (!session_wait(session, error))
            return false;
        if (!(peer.greeting = session_receive(session, &peer.client)))
            continue;
        if (!greeting_check(rendezvous, peers, peer.greeting, error)) {
            session_send(session, &peer.client, refusal_of(error));
            json_decref(peer.greeting);
            return false;
        }
        Peer *slot = &peers[(int)json_get_figure(peer.greeting, "rank")];
        const bool is_new = caller_of(slot->greeting) != caller_of(peer.greeting);
        peer.displaced = is_new ? caller_of(slot->greeting) : slot->displaced;
        peer.heard_s = session_time_s(session);
        json_decref(slot->greeting);
        *slot = peer;
        session_send(session, &peer.client,
                     json_pack("{sf}", "wait_s", rendezvous->wait_s - session_time_s(session)));
    }
    return true;
}

json_t *rendezvous_accept(const Rendezvous *rendezvous, json_t *welcome, int signals,
                          Error *error) {
    Session session = {zmq_ctx_new(), .signals = signals};
    ZapHandler zap = {0};
    Peer *peers = memory_allocate((size_t)rendezvous->size, sizeof *peers);
    session.socket = socket_open(session.context, ZMQ_ROUTER);
    if (session.socket)
        socket_set(session.socket, ZMQ_LINGER, LINGER_MS);
    const Text endpoint =
        address_endpoint(session.socket, rendezvous->bound.text, rendezvous->port);
    const bool listening = auth_set_server(session.socket, &rendezvous->key, MOST_BYTES) &&
                           auth_zap_start(&zap, session.context, &rendezvous->key) &&
                           zmq_bind(session.socket, endpoint.text) == 0;
    if (!listening)
        error_fill(error, STATUS_UNAVAILABLE, "rank 0 cannot listen at %s: %s",
                   rendezvous->place.text,
                   errno == EADDRNOTAVAIL ? "that is another host; name the one where rank 0 runs"
                                          : zmq_strerror(errno));
    json_t *greetings =
        listening && peers_await(rendezvous, &session, peers, error) ? json_array() : NULL;
    for (Peer *peer = peers; peer < peers + rendezvous->size; peer++) {
        if (!peer->greeting)
            continue;
        session_send(&session, &peer->client, greetings ? json_incref(welcome) : refusal_of(error));
        json_array_append(greetings, peer->greeting);
        json_decref(peer->greeting);
    }
    free(peers);
    socket_close(session.socket);
    auth_context_end(session.context, &zap);
    return greetings;
}

// A wrong key shows only as a connection that is closed, as does a rank 0 that is just leaving.
static bool handshakes_fail(void *watcher, int *failures) {
    enum { MOST_FAILURES = 3 };
    for (int event; (event = socket_next_event(watcher));)
        *failures += event == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL ? 1 : MOST_FAILURES;
    return *failures >= MOST_FAILURES;
}

static json_t *welcome_await(const Rendezvous *rendezvous, Session *session, void *watcher,
                             json_t *greeting, Error *error) {
    double deadline_s = rendezvous->wait_s;
    double greeting_s = 0;
    int failures = 0;
    do {
        json_t *answer = session_receive(session, NULL);
        const double more_s = json_get_figure(answer, "wait_s");
        const double status = json_get_figure(answer, "status");
        if (answer && isnan(more_s) && isnan(status))
            return answer;
        if (!isnan(status))
            error_fill(error, (Status)status, "%s", json_get_text(answer, "error"));
        json_decref(answer);
        if (!isnan(status))
            return NULL;
        if (!isnan(more_s))
            deadline_s = session_time_s(session) + more_s + GRACE_S;
        const bool is_refused = handshakes_fail(watcher, &failures);
        if (is_refused || session_time_s(session) > deadline_s) {
            error_fill(error, STATUS_UNAVAILABLE,
                       is_refused ? "what listens at %s does not accept this key: it has another, "
                                    "or is not qfleet"
                                  : "rank 0 did not answer at %s within %g s; --wait sets that",
                       rendezvous->place.text, rendezvous->wait_s);
            return NULL;
        }
        if (session_time_s(session) >= greeting_s &&
            session_send(session, NULL, json_incref(greeting)))
            greeting_s = session_time_s(session) + GREETING_PERIOD_S;
    } while (session_wait(session, error));
    return NULL;
}

json_t *rendezvous_join(const Rendezvous *rendezvous, json_t *greeting, int signals, Error *error) {
    enum {
        REFUSED = ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                  ZMQ_EVENT_HANDSHAKE_FAILED_AUTH
    };
    Session session = {zmq_ctx_new(), .signals = signals};
    session.socket = socket_open(session.context, ZMQ_DEALER);
    if (session.socket) {
        // Greetings must not pile up. ZMQ_IMMEDIATE would see to that, but it drops an unread
        // welcome when rank 0 hangs up.
        socket_set(session.socket, ZMQ_SNDHWM, 1);
        socket_set(session.socket, ZMQ_HANDSHAKE_IVL, 0); // rank 0 may be paused
    }
    void *watcher = session.socket ? socket_watch(session.context, session.socket, REFUSED) : NULL;
    const Text endpoint =
        address_endpoint(session.socket, rendezvous->first.text, rendezvous->port);
    json_t *welcome = NULL;
    if (watcher && auth_set_client(session.socket, &rendezvous->key) &&
        zmq_connect(session.socket, endpoint.text) == 0) {
        json_set_figure(greeting, "rank", rendezvous->rank);
        json_set_figure(greeting, "size", rendezvous->size);
        json_set_text(greeting, "build", build_describe().text);
        json_object_set_new(greeting, "caller", json_integer((json_int_t)clock_now_ns()));
        welcome = welcome_await(rendezvous, &session, watcher, greeting, error);
    } else {
        error_fill(error, STATUS_UNAVAILABLE, "cannot call %s: %s", rendezvous->place.text,
                   zmq_strerror(errno));
    }
    socket_close_watched(session.socket, watcher);
    socket_context_end(session.context);
    return welcome;
}
