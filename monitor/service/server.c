#include "monitor/service/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "monitor/report/page.h"
#include "monitor/report/prometheus.h"

enum { MOST_CONNECTIONS = 128, IDLE_S = 5 };

int server_listen(int *port, Error *error) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)*port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, MOST_CONNECTIONS) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0) {
        *port = ntohs(address.sin_port);
        return listener;
    }
    error_fill(error, STATUS_UNAVAILABLE, "cannot serve on port %d: %s%s", *port, strerror(errno),
               *port ? "; choose another, or 0 for any that is free" : "");
    if (listener >= 0)
        close(listener);
    return -1;
}

Text server_url(int port) {
    return text_format("http://127.0.0.1:%d/", port);
}

// A page of another host can point its own name at loopback, but cannot send another Host. The port
// may be any, as through an SSH tunnel.
static bool host_is_local(const char *host) {
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

static enum MHD_Result answer(struct MHD_Connection *connection, unsigned status, const char *type,
                              const char *text) {
    struct MHD_Response *response = memory_required(
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
    MHD_add_response_header(response, "Content-Type", text_format("%s; charset=utf-8", type).text);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Connection", "close");
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    const enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer_printed(struct MHD_Connection *connection, const char *type,
                                      JsonPrinter *print, const json_t *value) {
    char *text = json_print_to_text(value, print);
    const enum MHD_Result result = answer(connection, MHD_HTTP_OK, type, text);
    free(text);
    return result;
}

static const char *document_of(Server *server) {
    if (!server->document) {
        json_t *page = server->source(server->owner);
        server->document = json_print_to_text(page, json_print_line);
        json_decref(page);
    }
    return server->document;
}

// One that waits does not notice that its page has closed, so the oldest makes room.
static void waiting_replace(Server *server, struct MHD_Connection *connection) {
    struct MHD_Connection **place = &server->waiting[server->next_waiting++ % MOST_WAITING];
    if (*place)
        MHD_resume_connection(*place);
    if (connection)
        MHD_suspend_connection(connection);
    *place = connection;
}

// A request comes here again when it is resumed, and then has a state.
static enum MHD_Result end_answer(Server *server, struct MHD_Connection *connection, void **state) {
    if (server->has_ended || *state)
        return answer(connection, MHD_HTTP_OK, "application/json",
                      server->has_ended ? document_of(server) : "null");
    *state = server;
    waiting_replace(server, connection);
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state) {
    Server *server = context;
    if (!host_is_local(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return answer(connection, MHD_HTTP_FORBIDDEN, "text/plain",
                      "Ask for this page at localhost or 127.0.0.1.\n");
    if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        return answer(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain",
                      "This is read-only.\n");
    if (text_equal(url, "/metrics"))
        return answer_printed(connection, "text/plain; version=0.0.4", prometheus_print,
                              server->report);
    if (text_equal(url, "/live.json"))
        return answer(connection, MHD_HTTP_OK, "application/json", document_of(server));
    if (text_equal(url, "/end.json"))
        return end_answer(server, connection, state);
    if (!text_equal(url, "/"))
        return answer(connection, MHD_HTTP_NOT_FOUND, "text/plain", "There are / and /metrics.\n");
    json_t *page = page_begin("live");
    const enum MHD_Result result = answer_printed(connection, "text/html", page_print, page);
    json_decref(page);
    return result;
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    MHD_run(((Server *)poll->data)->daemon);
}

// Its descriptor signals only edges, so work that it has left over must be done before a sleep.
static void on_before_sleep(uv_prepare_t *prepare) {
    struct MHD_Daemon *daemon = ((Server *)prepare->data)->daemon;
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    MHD_run(daemon);
    if (MHD_get_timeout(daemon, &wait_ms) == MHD_YES && wait_ms == 0)
        uv_stop(prepare->loop);
}

bool server_start(Server *server, uv_loop_t *loop, int listener, const json_t *report,
                  PageSource *source, void *owner, Error *error) {
    *server = (Server){.report = report, .source = source, .owner = owner};
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S, MHD_OPTION_END);
    if (!server->daemon)
        return FAIL(error, STATUS_FAILED, "the monitor cannot start its web server");
    uv_poll_init(loop, &server->poll,
                 MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_prepare_init(loop, &server->before_sleep);
    server->poll.data = server->before_sleep.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_readable);
    uv_prepare_start(&server->before_sleep, on_before_sleep);
    return true;
}

void server_refresh(Server *server) {
    free(server->document);
    server->document = NULL;
}

void server_finish(Server *server) {
    server->has_ended = true;
    for (size_t i = 0; i < MOST_WAITING; i++)
        waiting_replace(server, NULL);
}

bool server_is_busy(const Server *server) {
    return server->daemon &&
           MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
               ->num_connections;
}

void server_stop(Server *server) {
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    server_refresh(server);
}
