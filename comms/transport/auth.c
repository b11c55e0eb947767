#include "comms/transport/auth.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zmq.h>

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "comms/transport/sockets.h"

enum { KEY_FORMAT = 1 };

bool auth_key_make(AuthKey *key, Error *error) {
    return zmq_curve_keypair(key->public, key->secret) == 0 ||
           FAIL(error, STATUS_UNAVAILABLE, "this libzmq was built without CURVE");
}

bool auth_key_from_secret(AuthKey *key, const char *secret) {
    snprintf(key->secret, sizeof key->secret, "%s", secret);
    return strlen(secret) == KEY_LETTERS && zmq_curve_public(key->public, key->secret) == 0;
}

bool auth_key_save(const AuthKey *key, const char *path, Error *error) {
    // Z85 has neither quotes nor backslashes.
    const Text text =
        text_format("{\"format\": %d, \"secret\": \"%s\"}\n", KEY_FORMAT, key->secret);
    return file_create(path, 0600, text.text, strlen(text.text), error);
}

bool auth_key_load(AuthKey *key, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot read %s: %s; 'qfleet keygen FILE' makes a key",
                    path, strerror(errno));
    json_t *document = json_load_format(path, "key", KEY_FORMAT, error);
    const bool is_key = auth_key_from_secret(key, json_get_text(document, "secret"));
    json_decref(document);
    if (!is_key) // the parser's own message might quote the secret
        return FAIL(error, STATUS_BAD_INPUT, "%s is not a key from 'qfleet keygen', or is damaged",
                    path);
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) ||
           FAIL(error, STATUS_BAD_INPUT, "%s is open to other users; run: chmod 600 %s", path,
                path);
}

// ZAP is ZeroMQ's RFC 27. False once the context is ending.
static bool request_answer(const ZapHandler *zap) {
    enum { REQUEST_ID = 1, CLIENT_KEY = 6 };
    char id[256];
    int id_size = 0;
    bool admit = false;
    for (int index = 0, more = 1; more; index++) {
        char frame[sizeof id];
        int size = 0;
        while ((size = zmq_recv(zap->socket, frame, sizeof frame, 0)) < 0)
            if (errno != EINTR)
                return false;
        if (index == REQUEST_ID && size <= (int)sizeof id)
            memcpy(id, frame, (size_t)(id_size = size));
        if (index == CLIENT_KEY)
            admit = size == KEY_BYTES && memcmp(frame, zap->admitted, KEY_BYTES) == 0;
        if (zmq_getsockopt(zap->socket, ZMQ_RCVMORE, &more, &(size_t){sizeof more}) != 0)
            return false;
    }
    const char *const reply[] = {"1.0", id, admit ? "200" : "400", "", "", ""};
    for (size_t i = 0; i < COUNT_OF(reply); i++)
        while (zmq_send(zap->socket, reply[i], reply[i] == id ? (size_t)id_size : strlen(reply[i]),
                        i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0) < 0 &&
               errno == EINTR)
            continue;
    return true;
}

static void *zap_run(void *argument) {
    const ZapHandler *zap = argument;
    while (request_answer(zap))
        continue;
    zmq_close(zap->socket);
    return NULL;
}

bool auth_zap_start(ZapHandler *zap, void *context, const AuthKey *key) {
    zmq_z85_decode(zap->admitted, key->public);
    zap->socket = socket_open(context, ZMQ_REP);
    if (!zap->socket)
        return false;
    if (zmq_bind(zap->socket, "inproc://zeromq.zap.01") == 0 &&
        (errno = pthread_create(&zap->thread, NULL, zap_run, zap)) == 0)
        return true;
    zmq_close(zap->socket);
    zap->socket = NULL;
    return false;
}

void auth_context_end(void *context, ZapHandler *zap) {
    socket_context_end(context);
    if (zap->socket)
        pthread_join(zap->thread, NULL);
}

static bool key_set(void *socket, int option, const char *key) {
    return zmq_setsockopt(socket, option, key, KEY_LETTERS + 1) == 0;
}

bool auth_set_server(void *socket, const AuthKey *key, int64_t most_bytes) {
    return socket && zmq_setsockopt(socket, ZMQ_CURVE_SERVER, &(int){1}, sizeof(int)) == 0 &&
           zmq_setsockopt(socket, ZMQ_ZAP_DOMAIN, "qfleet", strlen("qfleet")) == 0 &&
           zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &most_bytes, sizeof most_bytes) == 0 &&
           key_set(socket, ZMQ_CURVE_SECRETKEY, key->secret);
}

bool auth_set_client(void *socket, const AuthKey *key) {
    return socket && key_set(socket, ZMQ_CURVE_SERVERKEY, key->public) &&
           key_set(socket, ZMQ_CURVE_PUBLICKEY, key->public) &&
           key_set(socket, ZMQ_CURVE_SECRETKEY, key->secret);
}
