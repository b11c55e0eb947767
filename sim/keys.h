// The scenario's keys, declared once.
#pragma once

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
    X(WIDTH, "fleet.width", "0.192", NUMBER(0.01, 100))                                            \
    X(LAG, "fleet.lag", "0.1", NUMBER(0, 100))                                                     \
    X(MAX_SPEED, "fleet.max_speed", NULL, NUMBER(0.001, 1000))                                     \
    X(MAX_ACCEL, "fleet.max_accel", "1.5", NUMBER(0.001, 1000))                                    \
    X(MAX_BRAKE, "fleet.max_brake", "1.5", NUMBER(0.001, 1000))                                    \
    X(LEADER_SPEED, "leader.speed", "0.4", NUMBER(0, 100))                                         \
    X(SINE_AMPLITUDE, "leader.sine.amplitude", NULL, NUMBER(0, 100))                               \
    X(SINE_PERIOD, "leader.sine.period", NULL, NUMBER(0.001, 1e6))                                 \
    X(PROFILE, "leader.profile", NULL, .type = VALUE_STRUCTURE)                                    \
    X(FOLLOWS, "leader.follows", "false", .type = VALUE_BOOLEAN)                                   \
    X(CONTROLLER, "followers.controller", "ploeg", WORDS(controller_names),                        \
      .other = ", or {file: PATH}")                                                                \
    X(CONTROLLER_FILE, "followers.controller.file", NULL, .type = VALUE_TEXT)                      \
    X(HEADWAY, "followers.headway", "0.7", NUMBER(0, 100))                                         \
    X(STANDSTILL, "followers.standstill", "0.3", NUMBER(0, 1000))                                  \
    X(GAINS, "followers.gains", NULL, .type = VALUE_MAP)                                           \
    X(FALLBACK_WIDENING, "followers.fallback.widening", "0.5", NUMBER(0, 100))                     \
    X(FALLBACK_TIME, "followers.fallback.time", "5", NUMBER(0, 1000))                              \
    X(CARS, "cars", NULL, .type = VALUE_MAP)                                                       \
    X(STEERING, "steering.controller", "stanley", WORDS(steering_names))                           \
    X(STEERING_GAINS, "steering.gains", NULL, .type = VALUE_MAP)                                   \
    X(FIX_RATE, "sensors.fix_rate", "15", NUMBER(0, 10000))                                        \
    X(FIX_NOISE, "sensors.fix_noise", "0", NUMBER(0, 100))                                         \
    X(HEADING_NOISE, "sensors.heading_noise", "0", NUMBER(0, 1))                                   \
    X(FIX_DROPOUT, "sensors.fix_dropout", "0", NUMBER(0, 1))                                       \
    X(ENCODER_NOISE, "sensors.encoder_noise", "0", NUMBER(0, 10))                                  \
    X(GYRO_NOISE, "sensors.gyro_noise", "0", NUMBER(0, 1))                                         \
    X(RANGE_NOISE, "sensors.range_noise", "0", NUMBER(0, 100))                                     \
    X(RANGE_RATE_NOISE, "sensors.range_rate_noise", "0", NUMBER(0, 10))                            \
    X(V2V_RATE, "v2v.rate", "20", NUMBER(0.1, 10000))                                              \
    X(TOPOLOGY, "v2v.topology", "plf", WORDS(topology_names),                                      \
      .other = ", or {edges: [[from, to], ...]}")                                                  \
    X(EDGES, "v2v.topology.edges", NULL, .type = VALUE_STRUCTURE)                                  \
    X(DELAY, "v2v.delay", "0", NUMBER(0, 60))                                                      \
    X(JITTER, "v2v.jitter", "0", NUMBER(0, 60))                                                    \
    X(LOSS, "v2v.loss", "0", NUMBER(0, 1))                                                         \
    X(BURST_ENTER, "v2v.burst.enter", NULL, NUMBER(0, 1))                                          \
    X(BURST_LEAVE, "v2v.burst.leave", NULL, NUMBER(0, 1))                                          \
    X(BURST_LOSS, "v2v.burst.loss", NULL, NUMBER(0, 1))                                            \
    X(RANGE, "v2v.range", NULL, NUMBER(0, 1e8))                                                    \
    X(OUTAGES, "v2v.outages", NULL, .type = VALUE_STRUCTURE)                                       \
    X(LIES, "v2v.falsify", NULL, .type = VALUE_STRUCTURE)                                          \
    X(TIMEOUT, "v2v.timeout", "0.5", NUMBER(0, 1e8))                                               \
    X(WORKERS, "run.workers", "auto", INTEGER(1, MAX_WORKERS), .words = worker_words)              \
    X(BACKEND, "run.backend", "auto", WORDS(backend_names))                                        \
    X(DEVICE, "run.device", "auto", INTEGER(0, 1000), .words = device_words)                       \
    X(RUN_TIMEOUT, "run.timeout", "30", NUMBER(0, 1e8))                                            \
    X(PROGRAM_TIMEOUT, "run.program_timeout", "30", NUMBER(0, 1e8))                                \
    X(CLOCK, "run.clock", "realtime", WORDS(clock_names))

#define KEY_ENUMERATOR(ID, ...) KEY_##ID,
typedef enum { SCENARIO_KEYS(KEY_ENUMERATOR) KEY_COUNT } Key;

typedef enum {
    VALUE_TEXT,
    VALUE_NUMBER, // or one of `words`
    VALUE_WORD,
    VALUE_BOOLEAN,
    // These two are checked by the code that uses them, and a longer path reaches into them.
    VALUE_STRUCTURE, // a later one replaces an earlier
    VALUE_MAP,       // a later one adds to an earlier, as in a section
} ValueType;

typedef struct {
    const char *path, *usual;
    ValueType type;
    Bounds bounds;
    const char *const *words; // NULL-terminated
    const char *other;        // what it may be besides, for messages
} KeySpec;

extern const KeySpec key_specs[KEY_COUNT];

// Whether `path` holds other keys, as "leader.sine" does.
bool key_is_section(const char *path);

// What to say of a path that is no key, with the nearest that is.
Text key_describe_unknown(const char *path);
