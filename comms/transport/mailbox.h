// One node's end of the transport, on its own libuv loop: a ZeroMQ socket that receives everything
// from this host, and one to each node that it writes to. Sending never blocks. For nodes on other
// hosts see comms/transport/network.h.
#pragma once

#include <uv.h>

#include "base/clock.h"
#include "base/file.h"
#include "comms/process/child.h"
#include "comms/topology/wire.h"

// The message and its payload last only for the call. Its time is on this host's clock.
typedef void MessageHandler(void *owner, const Message *message);

// A client of the mailbox's program socket, by its ZeroMQ routing id.
typedef struct {
    unsigned char id[255];
    size_t size;
} Client;

// `bytes` is NULL for a message of several frames, which no client should send.
typedef void ProgramSocketHandler(void *owner, const Client *client, const void *bytes,
                                  size_t size);

typedef struct {
    uv_loop_t loop; // the owner may add handles; mailbox_close closes them
    Path folder;
    int32_t node, most_workers;
    Spread spread; // one host, until the owner says otherwise
    MessageHandler *handler;
    void *owner;
    void *context, *inbox, **outboxes;
    char **folders;          // by node, where it is not the mailbox's own
    struct Network *network; // or NULL
    ProgramSocketHandler *program_socket_handler;
    void *program_socket_owner, *program_socket;
    uv_poll_t program_socket_readable, readable, alarm_poll;
    uv_prepare_t before_sleep;
    int alarm;
    uint64_t alarm_ns;
    AwakeClock clock; // for time limits, as of the latest wait
} Mailbox;

// The sockets live in the run's private `folder`. Close the mailbox whether or not this succeeds.
bool mailbox_open(Mailbox *mailbox, const char *folder, int32_t node, int32_t workers,
                  MessageHandler *handler, void *owner, Error *error);
void mailbox_close(Mailbox *mailbox);

// Connects on first use; the other node need not exist yet. Only the monitor's queue has a limit,
// at which this returns false: every other sender is bounded by credit or by the protocol.
bool mailbox_send(Mailbox *mailbox, int32_t to, MessageType type, uint64_t value,
                  const void *payload, size_t size);

bool mailbox_send_error(Mailbox *mailbox, int32_t to, MessageType type, const Error *error);
// The same for a whole message, which may be another node's or bear another time.
bool mailbox_post(Mailbox *mailbox, Message message);

// For a node of this host whose socket is in the folder of another rank.
void mailbox_redirect(Mailbox *mailbox, int32_t to, const char *folder);

// A second socket, for programs that are not nodes. It drops a client that sends over `most_bytes`.
bool mailbox_open_program_socket(Mailbox *mailbox, const char *endpoint, int64_t most_bytes,
                                 ProgramSocketHandler *handler, void *owner, Error *error);
void mailbox_close_program_socket(Mailbox *mailbox);
void mailbox_answer(Mailbox *mailbox, const Client *client, const void *bytes, size_t size);

// Sleeps until something has happened or `deadline_ns` has come (CLOCK_NEVER for none), and handles
// it. With a deadline of 0 it only handles what is waiting.
void mailbox_wait(Mailbox *mailbox, uint64_t deadline_ns);
// Kills a child of this loop if it is running, and waits until it has gone.
void mailbox_kill_child(Mailbox *mailbox, Child *child);

// Closes any loop, with all its handles.
void loop_close(uv_loop_t *loop);
