#include "comms/transport/sockets.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"

void socket_set(void *socket, int option, int value) {
    zmq_setsockopt(socket, option, &value, sizeof value);
}

void *socket_open(void *context, int type) {
    void *socket = context ? zmq_socket(context, type) : NULL;
    if (socket)
        socket_set(socket, ZMQ_LINGER, 0);
    return socket;
}

void socket_close(void *socket) {
    if (socket)
        zmq_close(socket);
}

void socket_context_end(void *context) {
    while (context && zmq_ctx_term(context) != 0 && errno == EINTR)
        continue;
}

bool socket_listen(void *socket, const char *endpoint, uv_loop_t *loop, uv_poll_t *poll,
                   uv_poll_cb on_ready) {
    int descriptor = -1;
    size_t size = sizeof descriptor;
    if (!socket || zmq_bind(socket, endpoint) != 0 ||
        zmq_getsockopt(socket, ZMQ_FD, &descriptor, &size) != 0)
        return false;
    uv_poll_init(loop, poll, descriptor);
    uv_poll_start(poll, UV_READABLE, on_ready);
    return true;
}

bool socket_receive(void *socket, zmq_msg_t *frame) {
    while (zmq_msg_recv(frame, socket, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

bool socket_send(void *socket, Message message, const void *trailer, size_t trailer_size) {
    const size_t size = WIRE_HEADER_BYTES + message.size;
    zmq_msg_t frame;
    memory_required(zmq_msg_init_size(&frame, size + trailer_size) == 0 ? &frame : NULL);
    message_encode(message, zmq_msg_data(&frame));
    if (trailer)
        memcpy((char *)zmq_msg_data(&frame) + size, trailer, trailer_size);
    while (zmq_msg_send(&frame, socket, ZMQ_DONTWAIT) < 0) {
        if (errno != EINTR) {
            zmq_msg_close(&frame);
            return false;
        }
    }
    return true;
}

void *socket_watch(void *context, void *socket, int events) {
    const Text endpoint = text_format("inproc://events-%p", socket);
    void *watcher = socket_open(context, ZMQ_PAIR);
    if (watcher) // ZeroMQ's thread would block on a full queue of events
        socket_set(watcher, ZMQ_RCVHWM, 0);
    if (watcher && zmq_socket_monitor(socket, endpoint.text, events) == 0 &&
        zmq_connect(watcher, endpoint.text) == 0)
        return watcher;
    socket_close(watcher);
    return NULL;
}

int socket_next_event(void *watcher) {
    uint16_t event = 0; // the first frame starts with it, and the second is an address
    if (zmq_recv(watcher, &event, sizeof event, ZMQ_DONTWAIT) > 0)
        zmq_recv(watcher, &(char){0}, 1, ZMQ_DONTWAIT);
    return event;
}

void socket_close_watched(void *socket, void *watcher) {
    if (watcher)
        zmq_socket_monitor(socket, NULL, 0);
    socket_close(watcher);
    socket_close(socket);
}
