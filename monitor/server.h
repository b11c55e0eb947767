// The live page and /metrics, served from the monitor's loop. It never blocks on a client, and no
// worker waits for the monitor.
#pragma once

#include <uv.h>

#include "base/json.h"

// On loopback; port 0 takes a free one, and `*port` gets it. The launcher holds this socket, so a
// monitor that replaces another has the same. Returns the descriptor, or -1.
int server_listen(int *port, Error *error);

// Makes the document for the live page, which the server frees.
typedef json_t *PageSource(void *owner);

// All zero serves nothing.
typedef struct {
    struct MHD_Daemon *daemon;
    uv_poll_t poll;
    uv_prepare_t before_sleep;
    const json_t *report;
    PageSource *source;
    void *owner;
    char *document;    // as text, until the next sample
    uint64_t asked_ns; // when a page last asked for it
} Server;

// Close the loop before stopping the server.
bool server_start(Server *server, uv_loop_t *loop, int listener, const json_t *report,
                  PageSource *source, void *owner, Error *error);
void server_stop(Server *server);

// Call after each sample.
void server_refresh(Server *server);

// Whether a page is open that has not yet had the latest sample.
bool server_is_awaited(const Server *server);
