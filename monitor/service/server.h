// The live page and /metrics, served from the monitor's loop. It never blocks on a client, and no
// worker waits for the monitor.
#pragma once

#include <uv.h>

#include "base/json.h"
#include "base/text.h"

// On loopback; port 0 takes a free one, and `*port` gets it. The launcher holds this socket, so a
// monitor that replaces another has the same. Returns the descriptor, or -1.
int server_listen(int *port, Error *error);

Text server_url(int port);

// Makes the document for the live page, which the server frees.
typedef json_t *PageSource(void *owner);

enum { MOST_WAITING = 16 };

// All zero serves nothing.
typedef struct {
    struct MHD_Daemon *daemon;
    uv_poll_t poll;
    uv_prepare_t before_sleep;
    const json_t *report;
    PageSource *source;
    void *owner;
    struct MHD_Connection *waiting[MOST_WAITING]; // for the end of the run, in a ring
    size_t next_waiting;
    bool has_ended;
    char *document; // as text, until the next sample
} Server;

// Finish the server, close the loop, and then stop the server.
bool server_start(Server *server, uv_loop_t *loop, int listener, const json_t *report,
                  PageSource *source, void *owner, Error *error);
void server_stop(Server *server);

// Call after each sample.
void server_refresh(Server *server);

// After the last sample: answers the pages that wait for it.
void server_finish(Server *server);

// Whether any answer has yet to go out.
bool server_is_busy(const Server *server);
