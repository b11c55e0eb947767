#include "comms/transport/mailbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "comms/transport/network.h"
#include "comms/transport/sockets.h"

enum { RECONNECT_MS = 5, RECONNECT_MAX_MS = 100, MONITOR_QUEUE = 16 };

static Path endpoint_of(const char *folder, int32_t node) {
    return path_format("ipc://%s/node%d", folder, node);
}

void mailbox_deliver(Mailbox *mailbox, const Message *message) {
    if (message->from >= mailbox->spread.workers ||
        (message->to != mailbox->node && message->to >= mailbox->spread.workers))
        log_line("%s dropped a message of an unknown worker", node_name(mailbox->node).text);
    else if (message->to == mailbox->node)
        mailbox->handler(mailbox->owner, message);
    else
        mailbox_post(mailbox, *message);
}

// ZMQ_FD signals only edges, so read until the socket is empty, and do so before every sleep too.
static void inbox_drain(Mailbox *mailbox) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (socket_receive(mailbox->inbox, &frame)) {
        Message message;
        if (message_decode(zmq_msg_data(&frame), zmq_msg_size(&frame), &message))
            mailbox_deliver(mailbox, &message);
        else
            log_line("%s dropped a malformed message", node_name(mailbox->node).text);
        uv_stop(&mailbox->loop); // the owner has something to look at, so do not sleep
    }
    zmq_msg_close(&frame);
}

static void program_socket_drain(Mailbox *mailbox) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (mailbox->program_socket && socket_receive(mailbox->program_socket, &frame)) {
        Client client = {.size = zmq_msg_size(&frame)};
        memcpy(client.id, zmq_msg_data(&frame), client.size);
        int frames = 0;
        while (zmq_msg_more(&frame) && socket_receive(mailbox->program_socket, &frame))
            frames++;
        mailbox->program_socket_handler(mailbox->program_socket_owner, &client,
                                        frames == 1 ? zmq_msg_data(&frame) : NULL,
                                        zmq_msg_size(&frame));
        uv_stop(&mailbox->loop);
    }
    zmq_msg_close(&frame);
}

static void on_program_socket_readable(uv_poll_t *poll, int status, int events) {
    program_socket_drain(poll->loop->data);
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    inbox_drain(poll->loop->data);
}

static void on_before_sleep(uv_prepare_t *prepare) {
    Mailbox *mailbox = prepare->loop->data;
    inbox_drain(mailbox);
    program_socket_drain(mailbox);
    if (mailbox->network)
        network_drain(mailbox->network);
}

static void on_alarm(uv_poll_t *poll, int status, int events) {
    Mailbox *mailbox = poll->loop->data;
    uint64_t expirations = 0;
    if (read(mailbox->alarm, &expirations, sizeof expirations) > 0)
        mailbox->alarm_ns = CLOCK_NEVER;
}

bool mailbox_open_program_socket(Mailbox *mailbox, const char *endpoint, int64_t most_bytes,
                                 ProgramSocketHandler *handler, void *owner, Error *error) {
    mailbox->program_socket_handler = handler;
    mailbox->program_socket_owner = owner;
    mailbox->program_socket = socket_open(mailbox->context, ZMQ_ROUTER);
    if (mailbox->program_socket)
        zmq_setsockopt(mailbox->program_socket, ZMQ_MAXMSGSIZE, &most_bytes, sizeof most_bytes);
    return socket_listen(mailbox->program_socket, endpoint, &mailbox->loop,
                         &mailbox->program_socket_readable, on_program_socket_readable) ||
           FAIL(error, STATUS_FAILED, "cannot listen at %s: %s", endpoint, zmq_strerror(errno));
}

void mailbox_close_program_socket(Mailbox *mailbox) {
    if (uv_is_active((uv_handle_t *)&mailbox->program_socket_readable))
        uv_poll_stop(&mailbox->program_socket_readable);
    socket_close(mailbox->program_socket);
    mailbox->program_socket = NULL;
}

void mailbox_answer(Mailbox *mailbox, const Client *client, const void *bytes, size_t size) {
    while (zmq_send(mailbox->program_socket, client->id, client->size, ZMQ_SNDMORE) < 0 &&
           errno == EINTR)
        continue;
    while (zmq_send(mailbox->program_socket, bytes, size, 0) < 0 && errno == EINTR)
        continue;
}

bool mailbox_open(Mailbox *mailbox, const char *folder, int32_t node, int32_t workers,
                  MessageHandler *handler, void *owner, Error *error) {
    *mailbox = (Mailbox){.folder = path_format("%s", folder),
                         .node = node,
                         .most_workers = workers,
                         .spread = {workers, 1},
                         .handler = handler,
                         .owner = owner,
                         .alarm_ns = CLOCK_NEVER};
    const int code = uv_loop_init(&mailbox->loop);
    if (code == UV_ENOMEM)
        memory_required(NULL);
    if (code < 0)
        return FAIL(error, STATUS_FAILED, "cannot make an event loop: %s", uv_strerror(code));
    mailbox->loop.data = mailbox;
    mailbox->outboxes = memory_allocate((size_t)workers + SPECIAL_NODES, sizeof(void *));
    mailbox->folders = memory_allocate((size_t)workers + SPECIAL_NODES, sizeof(char *));
    // uv_timer counts whole milliseconds, which would show as jitter in every tick.
    mailbox->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    mailbox->context = mailbox->alarm < 0 ? NULL : zmq_ctx_new();
    mailbox->inbox = socket_open(mailbox->context, ZMQ_PULL);
    if (mailbox->inbox)
        socket_set(mailbox->inbox, ZMQ_BACKLOG, workers + SPECIAL_NODES);
    if (!socket_listen(mailbox->inbox, endpoint_of(folder, node).text, &mailbox->loop,
                       &mailbox->readable, on_readable))
        return FAIL(error, STATUS_FAILED, "%s cannot open its socket in %s: %s",
                    node_name(node).text, folder, zmq_strerror(errno));
    uv_poll_init(&mailbox->loop, &mailbox->alarm_poll, mailbox->alarm);
    uv_poll_start(&mailbox->alarm_poll, UV_READABLE, on_alarm);
    uv_prepare_init(&mailbox->loop, &mailbox->before_sleep);
    uv_prepare_start(&mailbox->before_sleep, on_before_sleep);
    return true;
}

static void handle_close(uv_handle_t *handle, void *unused) {
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void loop_close(uv_loop_t *loop) {
    uv_walk(loop, handle_close, NULL);
    while (uv_run(loop, UV_RUN_DEFAULT))
        continue;
    uv_loop_close(loop);
}

void mailbox_close(Mailbox *mailbox) {
    if (!mailbox->outboxes)
        return;
    loop_close(&mailbox->loop);
    for (int32_t index = 0; index < mailbox->most_workers + SPECIAL_NODES; index++) {
        socket_close(mailbox->outboxes[index]);
        free(mailbox->folders[index]);
    }
    socket_close(mailbox->inbox);
    socket_close(mailbox->program_socket);
    if (mailbox->network)
        network_close(mailbox->network);
    else
        socket_context_end(mailbox->context);
    mailbox->network = NULL;
    close(mailbox->alarm);
    free(mailbox->folders);
    free(mailbox->outboxes);
    mailbox->outboxes = NULL;
}

bool mailbox_send_error(Mailbox *mailbox, int32_t to, MessageType type, const Error *error) {
    return mailbox_send(mailbox, to, type, error->status, error->message, strlen(error->message));
}

void mailbox_redirect(Mailbox *mailbox, int32_t to, const char *folder) {
    mailbox->folders[to + SPECIAL_NODES] = memory_required(strdup(folder));
}

// A process leaves only when told, so nothing is in flight when its sockets close.
static bool outbox_connect(Mailbox *mailbox, int32_t to) {
    const char *folder = mailbox->folders[to + SPECIAL_NODES];
    void *socket = socket_open(mailbox->context, ZMQ_PUSH);
    if (!socket)
        return false;
    const Spread spread = mailbox->spread; // in a cluster the launcher speaks for the other hosts
    const bool relays = mailbox->node == NODE_LAUNCHER && spread.hosts > 1;
    const int speakers = relays ? spread.hosts + spread.workers : 1;
    socket_set(socket, ZMQ_SNDHWM, to == NODE_MONITOR ? speakers * MONITOR_QUEUE : 0);
    socket_set(socket, ZMQ_RECONNECT_IVL, RECONNECT_MS);
    socket_set(socket, ZMQ_RECONNECT_IVL_MAX, RECONNECT_MAX_MS);
    if (zmq_connect(socket, endpoint_of(folder ? folder : mailbox->folder.text, to).text) != 0) {
        zmq_close(socket);
        return false;
    }
    mailbox->outboxes[to + SPECIAL_NODES] = socket;
    return true;
}

bool mailbox_post(Mailbox *mailbox, Message message) {
    const int32_t hop = node_next_hop(mailbox->spread, mailbox->node, message.to);
    if (network_reaches(mailbox->network, hop))
        return network_send(mailbox->network, hop, message);
    void **outbox = &mailbox->outboxes[hop + SPECIAL_NODES];
    return (*outbox || outbox_connect(mailbox, hop)) && socket_send(*outbox, message, NULL, 0);
}

bool mailbox_send(Mailbox *mailbox, int32_t to, MessageType type, uint64_t value,
                  const void *payload, size_t size) {
    return mailbox_post(mailbox,
                        (Message){type, mailbox->node, value, clock_now_ns(), payload, size, to});
}

void mailbox_wait(Mailbox *mailbox, uint64_t deadline_ns) {
    awake_clock_advance(&mailbox->clock);
    const uint64_t poll_ns = mailbox->network ? network_poll(mailbox->network) : CLOCK_NEVER;
    deadline_ns = MIN(deadline_ns, poll_ns);
    if (deadline_ns && deadline_ns != mailbox->alarm_ns) {
        const struct itimerspec when = {
            .it_value = clock_to_timespec(deadline_ns == CLOCK_NEVER ? 0 : deadline_ns)};
        timerfd_settime(mailbox->alarm, TFD_TIMER_ABSTIME, &when, NULL);
        mailbox->alarm_ns = deadline_ns;
    }
    uv_run(&mailbox->loop, deadline_ns ? UV_RUN_ONCE : UV_RUN_NOWAIT);
}

void mailbox_kill_child(Mailbox *mailbox, Child *child) {
    for (child_kill(child); child->running;)
        mailbox_wait(mailbox, CLOCK_NEVER);
}
