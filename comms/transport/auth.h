// Encryption and authentication of TCP links. Both ends hold the same CURVE key pair: the client
// knows the server by it, and a ZAP check admits no client with another.
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"

enum { KEY_BYTES = 32, KEY_LETTERS = 40 };

typedef struct {
    char secret[KEY_LETTERS + 1], public[KEY_LETTERS + 1]; // in Z85
} CurveKey;

bool curve_key_make(CurveKey *key, Error *error);
bool curve_key_from_secret(CurveKey *key, const char *secret);

// The file has mode 0600. Saving never replaces one, and loading refuses one that others may read.
bool curve_key_save(const CurveKey *key, const char *path, Error *error);
bool curve_key_load(CurveKey *key, const char *path, Error *error);

// The ZAP handler of a ZeroMQ context. It is a thread, so that a busy owner delays no handshake.
typedef struct {
    void *socket;
    pthread_t thread;
    uint8_t admitted[KEY_BYTES];
} CurveGuard;

// Start it before a socket is bound: without one, CURVE admits any client. Sets errno on failure.
bool curve_guard_start(CurveGuard *guard, void *context, const CurveKey *key);

// Terminates the context, whose other sockets must be closed. `guard` may never have started.
void curve_context_end(void *context, CurveGuard *guard);

// Before binding, or connecting. A peer that sends a frame of over `most_bytes` is dropped.
bool curve_serve(void *socket, const CurveKey *key, int64_t most_bytes);
bool curve_call(void *socket, const CurveKey *key);
