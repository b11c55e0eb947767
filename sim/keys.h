// The scenario's keys, declared once.
#pragma once

#include "agents/followers.h"
#include "sim/document.h"

enum { MAX_WORKERS = 512, MAX_CARS = 100000000 };

// X(identifier, dotted path, default as YAML or NULL, the rest of a KeySpec)
#define SCENARIO_KEYS(X)                                                                           \
    X(NAME, "name", "fleet", .type = VALUE_TEXT)                                                   \
    X(DURATION, "duration", "30", NUMBER(0, 1e8))                                                  \
    X(SEED, "seed", "1", INTEGER(0, 0x1p53 - 1))                                                   \
    X(WORLDS, "worlds", "1", INTEGER(1, MAX_CARS))                                                 \
    X(CONTROL_RATE, "control_rate", "100", NUMBER(1, 10000))                                       \
    X(ROUTE_MAP, "route.map", "sdcs", .type = VALUE_TEXT)                                          \
    X(ROUTE_NODES, "route.nodes", "[10, 4, 20, 13, 10]", .type = VALUE_STRUCTURE)                  \
    X(ROUTE_FILE, "route.file", NULL, .type = VALUE_TEXT)                                          \
    X(ROUTE_CLOSED, "route.closed", NULL, .type = VALUE_BOOLEAN)                                   \
    X(ROUTE_CIRCLE, "route.circle", NULL, NUMBER(0.5, 1e6))                                        \
    X(ROUTE_STRAIGHT, "route.straight", NULL, NUMBER(0.5, 1e7))                                    \
    X(VEHICLES, "fleet.vehicles", "5", INTEGER(1, MAX_CARS))                                       \
    X(MODEL, "fleet.model", "qcar2", WORDS(vehicle_model_names))                                   \
    X(INITIAL_SPEED, "fleet.initial_speed", "0", NUMBER(0, 100))                                   \
    X(INITIAL_GAP, "fleet.initial_gap", NULL, NUMBER(0, 1e4))                                      \
    X(LENGTH, "fleet.length", "0.425", NUMBER(0.01, 100))                                          \
    X(LAG, "fleet.lag", "0.1", NUMBER(0, 100))                                                     \
    X(MAX_SPEED, "fleet.max_speed", NULL, NUMBER(0.001, 1000))                                     \
    X(MAX_ACCEL, "fleet.max_accel", "1.5", NUMBER(0.001, 1000))                                    \
    X(MAX_BRAKE, "fleet.max_brake", "1.5", NUMBER(0.001, 1000))                                    \
    X(LEADER_SPEED, "leader.speed", "0.4", NUMBER(0, 100))                                         \
    X(SINE_AMPLITUDE, "leader.sine.amplitude", NULL, NUMBER(0, 100))                               \
    X(SINE_PERIOD, "leader.sine.period", NULL, NUMBER(0.001, 1e6))                                 \
    X(PROFILE, "leader.profile", NULL, .type = VALUE_STRUCTURE)                                    \
    X(CONTROLLER, "followers.controller", "ploeg", WORDS(controller_names),                        \
      .unbuilt = " path linear consensus ")                                                        \
    X(HEADWAY, "followers.headway", "0.7", NUMBER(0, 100))                                         \
    X(STANDSTILL, "followers.standstill", "0.3", NUMBER(0, 1000))                                  \
    X(STEERING, "steering.controller", "stanley", WORDS(steering_names),                           \
      .unbuilt = " pure_pursuit ")                                                                 \
    X(STANLEY_K, "steering.gains.k", "1", NUMBER(0, 1000))                                         \
    X(STANLEY_V_SOFT, "steering.gains.v_soft", "0.1", NUMBER(0.001, 100))                          \
    X(V2V_RATE, "v2v.rate", "20", NUMBER(0.1, 10000))                                              \
    X(TOPOLOGY, "v2v.topology", "plf", WORDS(topology_names))                                      \
    X(EDGES, "v2v.topology.edges", NULL, .type = VALUE_STRUCTURE)                                  \
    X(DELAY, "v2v.delay", "0", NUMBER(0, 60))                                                      \
    X(JITTER, "v2v.jitter", "0", NUMBER(0, 60))                                                    \
    X(LOSS, "v2v.loss", "0", NUMBER(0, 1))                                                         \
    X(TIMEOUT, "v2v.timeout", "0.5", NUMBER(0, 1e8))                                               \
    X(WORKERS, "run.workers", "auto", INTEGER(1, MAX_WORKERS), .words = worker_words)              \
    X(BACKEND, "run.backend", "auto", WORDS(backend_names))                                        \
    X(DEVICE, "run.device", "auto", INTEGER(0, 1000), .words = device_words)                       \
    X(CLOCK, "run.clock", "realtime", WORDS(clock_names))

#define KEY_ENUMERATOR(ID, ...) KEY_##ID,
typedef enum {
    SCENARIO_KEYS(KEY_ENUMERATOR)
    // Then MAX_GAINS for each controller, of which the unused have no path.
    KEY_FIRST_GAIN,
    KEY_COUNT = KEY_FIRST_GAIN + CONTROLLER_COUNT * MAX_GAINS,
} Key;

typedef enum {
    VALUE_TEXT,
    VALUE_NUMBER, // or one of `words`
    VALUE_WORD,
    VALUE_BOOLEAN,
    VALUE_STRUCTURE, // checked by the code that uses it
} ValueType;

typedef struct {
    const char *path, *usual;
    ValueType type;
    Bounds bounds;
    const char *const *words; // NULL-terminated
    const char *unbuilt;      // words that name something not in this version
} KeySpec;

extern const KeySpec key_specs[KEY_COUNT];

// Whether `path` holds other keys, as "leader.sine" does.
bool key_is_section(const char *path);

// What to say of a path that is no key, with the nearest that is.
Text key_describe_unknown(const char *path);
