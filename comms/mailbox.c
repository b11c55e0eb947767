#include "comms/mailbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

enum { RECONNECT_MS = 5, RECONNECT_MAX_MS = 100, MONITOR_QUEUE = 16 };

Text node_name(int32_t node) {
    static const char *const special[] = {"launcher", "monitor", "recorder"};
    return node < 0 ? text_format("the %s", special[-node - 1]) : text_format("worker %d", node);
}

static Path endpoint_of(const Mailbox *mailbox, int32_t node) {
    return path_format("ipc://%s/node%d", mailbox->folder.text, node);
}

static void option_set(void *socket, int option, int value) {
    zmq_setsockopt(socket, option, &value, sizeof value);
}

static bool frame_receive(void *socket, zmq_msg_t *frame) {
    while (zmq_msg_recv(frame, socket, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

// ZMQ_FD signals only edges, so read until the socket is empty, and do so before every sleep too.
static void inbox_drain(Mailbox *mailbox) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (frame_receive(mailbox->inbox, &frame)) {
        Message message;
        if (message_decode(zmq_msg_data(&frame), zmq_msg_size(&frame), &message) &&
            message.from < mailbox->workers)
            mailbox->handler(mailbox->owner, &message);
        else
            log_line("%s dropped a malformed message", node_name(mailbox->node).text);
        uv_stop(&mailbox->loop); // the owner has something to look at, so do not sleep
    }
    zmq_msg_close(&frame);
}

static void door_drain(Mailbox *mailbox) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (mailbox->door && frame_receive(mailbox->door, &frame)) {
        Client client = {.size = zmq_msg_size(&frame)};
        memcpy(client.id, zmq_msg_data(&frame), client.size);
        int frames = 0;
        while (zmq_msg_more(&frame) && frame_receive(mailbox->door, &frame))
            frames++;
        mailbox->door_handler(mailbox->door_owner, &client,
                              frames == 1 ? zmq_msg_data(&frame) : NULL, zmq_msg_size(&frame));
        uv_stop(&mailbox->loop);
    }
    zmq_msg_close(&frame);
}

static void on_door_readable(uv_poll_t *poll, int status, int events) {
    door_drain(poll->loop->data);
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    inbox_drain(poll->loop->data);
}

static void on_before_sleep(uv_prepare_t *prepare) {
    inbox_drain(prepare->loop->data);
    door_drain(prepare->loop->data);
}

static void on_alarm(uv_poll_t *poll, int status, int events) {
    Mailbox *mailbox = poll->loop->data;
    uint64_t expirations = 0;
    if (read(mailbox->alarm, &expirations, sizeof expirations) > 0)
        mailbox->alarm_ns = CLOCK_NEVER;
}

// Sets errno on failure.
static bool socket_listen(Mailbox *mailbox, void *socket, const char *endpoint, uv_poll_t *poll,
                          uv_poll_cb on_ready) {
    int descriptor = -1;
    size_t size = sizeof descriptor;
    if (!socket || zmq_bind(socket, endpoint) != 0 ||
        zmq_getsockopt(socket, ZMQ_FD, &descriptor, &size) != 0)
        return false;
    uv_poll_init(&mailbox->loop, poll, descriptor);
    uv_poll_start(poll, UV_READABLE, on_ready);
    return true;
}

bool mailbox_open_door(Mailbox *mailbox, const char *endpoint, int64_t most_bytes,
                       DoorHandler *handler, void *owner, Error *error) {
    mailbox->door_handler = handler;
    mailbox->door_owner = owner;
    mailbox->door = zmq_socket(mailbox->context, ZMQ_ROUTER);
    if (mailbox->door) {
        option_set(mailbox->door, ZMQ_LINGER, 0);
        zmq_setsockopt(mailbox->door, ZMQ_MAXMSGSIZE, &most_bytes, sizeof most_bytes);
    }
    return socket_listen(mailbox, mailbox->door, endpoint, &mailbox->door_readable,
                         on_door_readable) ||
           FAIL(error, STATUS_FAILED, "cannot listen at %s: %s", endpoint, zmq_strerror(errno));
}

void mailbox_answer(Mailbox *mailbox, const Client *client, const void *bytes, size_t size) {
    while (zmq_send(mailbox->door, client->id, client->size, ZMQ_SNDMORE) < 0 && errno == EINTR)
        continue;
    while (zmq_send(mailbox->door, bytes, size, 0) < 0 && errno == EINTR)
        continue;
}

bool mailbox_open(Mailbox *mailbox, const char *folder, int32_t node, int32_t workers,
                  MessageHandler *handler, void *owner, Error *error) {
    *mailbox = (Mailbox){.folder = path_format("%s", folder),
                         .node = node,
                         .workers = workers,
                         .handler = handler,
                         .owner = owner,
                         .alarm_ns = CLOCK_NEVER};
    const int code = uv_loop_init(&mailbox->loop);
    if (code < 0)
        return FAIL(error, STATUS_FAILED, "cannot make an event loop: %s", uv_strerror(code));
    mailbox->loop.data = mailbox;
    mailbox->outboxes = memory_allocate((size_t)workers + SPECIAL_NODES, sizeof(void *));
    // uv_timer counts whole milliseconds, which would show as jitter in every tick.
    mailbox->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    mailbox->context = mailbox->alarm < 0 ? NULL : zmq_ctx_new();
    mailbox->inbox = mailbox->context ? zmq_socket(mailbox->context, ZMQ_PULL) : NULL;
    if (mailbox->inbox)
        option_set(mailbox->inbox, ZMQ_BACKLOG, workers + SPECIAL_NODES);
    if (!socket_listen(mailbox, mailbox->inbox, endpoint_of(mailbox, node).text, &mailbox->readable,
                       on_readable))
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
    for (int32_t index = 0; index < mailbox->workers + SPECIAL_NODES; index++)
        if (mailbox->outboxes[index])
            zmq_close(mailbox->outboxes[index]);
    if (mailbox->inbox)
        zmq_close(mailbox->inbox);
    if (mailbox->door)
        zmq_close(mailbox->door);
    while (mailbox->context && zmq_ctx_term(mailbox->context) != 0 && errno == EINTR)
        continue;
    close(mailbox->alarm);
    free(mailbox->outboxes);
    mailbox->outboxes = NULL;
}

static void *outbox_connect(Mailbox *mailbox, int32_t to) {
    void *socket = zmq_socket(mailbox->context, ZMQ_PUSH);
    if (!socket)
        return NULL;
    option_set(socket, ZMQ_LINGER, 0); // a process leaves only when told, so nothing is in flight
    option_set(socket, ZMQ_SNDHWM, to == NODE_MONITOR ? MONITOR_QUEUE : 0);
    option_set(socket, ZMQ_RECONNECT_IVL, RECONNECT_MS);
    option_set(socket, ZMQ_RECONNECT_IVL_MAX, RECONNECT_MAX_MS);
    if (zmq_connect(socket, endpoint_of(mailbox, to).text) == 0)
        return socket;
    zmq_close(socket);
    return NULL;
}

bool mailbox_send(Mailbox *mailbox, int32_t to, MessageType type, uint64_t value,
                  const void *payload, size_t size) {
    void **outbox = &mailbox->outboxes[to + SPECIAL_NODES];
    if (!*outbox)
        *outbox = outbox_connect(mailbox, to);
    zmq_msg_t frame;
    if (!*outbox || zmq_msg_init_size(&frame, WIRE_HEADER_BYTES + size) != 0)
        return false;
    message_encode((Message){type, mailbox->node, value, clock_now_ns(), payload, size},
                   zmq_msg_data(&frame));
    while (zmq_msg_send(&frame, *outbox, ZMQ_DONTWAIT) < 0) {
        if (errno != EINTR) {
            zmq_msg_close(&frame);
            return false;
        }
    }
    return true;
}

void mailbox_wait(Mailbox *mailbox, uint64_t deadline_ns) {
    if (deadline_ns && deadline_ns != mailbox->alarm_ns) {
        const struct itimerspec when = {
            .it_value = clock_to_timespec(deadline_ns == CLOCK_NEVER ? 0 : deadline_ns)};
        timerfd_settime(mailbox->alarm, TFD_TIMER_ABSTIME, &when, NULL);
        mailbox->alarm_ns = deadline_ns;
    }
    uv_run(&mailbox->loop, deadline_ns ? UV_RUN_ONCE : UV_RUN_NOWAIT);
}
