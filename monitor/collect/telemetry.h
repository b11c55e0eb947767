// What a process tells the monitor. Everything is cumulative, so a message that is dropped, or a
// monitor that is replaced, loses nothing.
#pragma once

#include "base/clock.h"
#include "base/histogram.h"
#include "base/memory.h"
#include "comms/transport/mailbox.h"
#include "monitor/metrics/totals.h"
#include "monitor/platform/heap.h"

#define TELEMETRY_PERIOD_NS (500 * NS_PER_MS)

#define PHASES(X)                                                                                  \
    X(SEND, send)                                                                                  \
    X(WAIT, wait)                                                                                  \
    X(UPLOAD, upload)                                                                              \
    X(CONTACTS, contacts)                                                                          \
    X(RECORD, record) X(PROGRAM, program) X(COMPUTE, compute) X(DOWNLOAD, download)

#define PHASE_ENUMERATOR(ID, name) PHASE_##ID,
typedef enum { PHASES(PHASE_ENUMERATOR) PHASE_COUNT } Phase;

extern const char *const phase_names[PHASE_COUNT];

enum { MAX_KERNELS = 10 };

// X(name, how workers' values merge)
#define TELEMETRY_COUNTERS(X)                                                                      \
    X(ticks, MIN)                                                                                  \
    X(car_steps, SUM)                                                                              \
    X(cars, SUM)      /* on the road in its region of a city */                                    \
    X(peak_cars, SUM) /* the most of those */                                                      \
    X(missed, MAX)                                                                                 \
    X(first_tick_ns, MIN) /* when it began; 0 before the start */                                  \
    X(last_tick_ns, MAX)  /* when the latest ended */                                              \
    X(gave_up_ns, MAX)    /* when it ended short of its last tick, or 0 */                         \
    X(published_ns, MAX)                                                                           \
    X(idle_ns, SUM)    /* waiting for the clock */                                                 \
    X(blocked_ns, SUM) /* waiting for what a peer had not yet sent */                              \
    X(held_ns, SUM)    /* waiting for the recorder */                                              \
    X(saving_ns, SUM)  /* saving a checkpoint, or waiting for the launcher to take it */           \
    X(program_ns, SUM) /* waiting for the programs of external cars */                             \
    X(batches, SUM)                                                                                \
    X(contact_batches, SUM)                                                                        \
    X(bytes, SUM)                                                                                  \
    X(lost, SUM)                                                                                   \
    X(queue_depth, MAX) /* the deepest since the previous message */                               \
    X(queue_peer, MAX)  /* the worker that was to use those batches */                             \
    X(queue_max_depth, MAX)                                                                        \
    X(is_final, MIN)

#define COUNTER_MEMBER(name, merge) uint64_t name;
typedef struct {
    TELEMETRY_COUNTERS(COUNTER_MEMBER)
    HeapFigures heap;
    FleetTotals totals;
    // In nanoseconds.
    Histogram tick;      // its lateness: from when it was due to its end
    Histogram tick_work; // from when it began; empty on the fast clock, where `tick` is the same
    Histogram latency, launch_latency;
    Histogram phases[PHASE_COUNT];
    Histogram kernels[MAX_KERNELS];
} Telemetry;

// Stamps it, adds the allocator's figures, and sends it unless the monitor's queue is full.
void telemetry_publish(Telemetry *telemetry, Mailbox *mailbox);

// Over an earlier message from the same process, or over zeros. A malformed one changes nothing.
bool telemetry_decode(Telemetry *telemetry, const Message *message);

// `into` starts as a copy of one worker's.
void telemetry_merge(Telemetry *into, const Telemetry *from);
