// Shorthand over ZeroMQ's sockets, for the rest of comms/.
#pragma once

#include <uv.h>
#include <zmq.h>

#include "comms/topology/wire.h"

void socket_set(void *socket, int option, int value);

// One that does not hold up the end of its context. NULL, with errno set, on failure.
void *socket_open(void *context, int type);
void socket_close(void *socket); // which may be NULL
// Terminates a context, which may be NULL, once its sockets are closed.
void socket_context_end(void *context);

// Binds it, and has the loop call `on_ready` at each edge of its descriptor. Sets errno on failure.
bool socket_listen(void *socket, const char *endpoint, uv_loop_t *loop, uv_poll_t *poll,
                   uv_poll_cb on_ready);

// Neither waits. A trailer goes after the message, in the same frame.
bool socket_receive(void *socket, zmq_msg_t *frame);
bool socket_send(void *socket, Message message, const void *trailer, size_t trailer_size);

// A socket from which socket_next_event reads those of `socket`, as ZMQ_EVENT_ bits; 0 for none.
void *socket_watch(void *context, void *socket, int events);
int socket_next_event(void *watcher);
void socket_close_watched(void *socket, void *watcher); // either may be NULL
