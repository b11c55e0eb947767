// Encryption and authentication of TCP links. Both ends hold the same CURVE key pair: the client
// knows the server by it, and a ZAP check admits no client with another.
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"

enum { KEY_BYTES = 32, KEY_LETTERS = 40 };

typedef struct {
    char secret[KEY_LETTERS + 1], public[KEY_LETTERS + 1]; // in Z85
} AuthKey;

bool auth_key_make(AuthKey *key, Error *error);
bool auth_key_from_secret(AuthKey *key, const char *secret);

// The file has mode 0600. Saving never replaces one, and loading refuses one that others may read.
bool auth_key_save(const AuthKey *key, const char *path, Error *error);
bool auth_key_load(AuthKey *key, const char *path, Error *error);

// The ZAP handler of a ZeroMQ context. It is a thread, so that a busy owner delays no handshake.
typedef struct {
    void *socket;
    pthread_t thread;
    uint8_t admitted[KEY_BYTES];
} ZapHandler;

// Start it before a socket is bound: without one, CURVE admits any client. Sets errno on failure.
bool auth_zap_start(ZapHandler *zap, void *context, const AuthKey *key);

// Terminates the context, whose other sockets must be closed. `zap` may never have started.
void auth_context_end(void *context, ZapHandler *zap);

// Before binding, or connecting. A peer that sends a frame of over `most_bytes` is dropped.
bool auth_set_server(void *socket, const AuthKey *key, int64_t most_bytes);
bool auth_set_client(void *socket, const AuthKey *key);
