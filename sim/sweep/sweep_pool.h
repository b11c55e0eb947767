// The processes that serve a sweep, as the one that started them sees them.
#pragma once

#include "base/scratch.h"
#include "comms/process/child.h"
#include "comms/transport/mailbox.h"
#include "monitor/metrics/totals.h"
#include "sim/scenario/scenario.h"
#include "sim/sweep/sweeper.h"

enum { NO_POINT = -1 };

typedef struct {
    Child child;
    int32_t point; // that it was last given, until that is collected; or NO_POINT
    bool is_done;
    FleetTotals totals;
    Error failure; // STATUS_OK unless that point failed
    volatile Progress *progress;
    int32_t ticks_seen;                     // or -1 while it builds a kernel
    uint64_t moved_ns;                      // when that last changed, on the mailbox's awake clock
    double tick_timeout_s, build_timeout_s; // 0 for any time
    Text hang_hint;
} Sweeper;

typedef struct {
    Scratch folder;
    Mailbox mailbox;
    StopSignals signals;
    Sweeper *sweepers;
    int32_t count;
} Pool;

// The stop signals must be blocked. Close the pool whether or not this succeeds.
bool pool_open(Pool *pool, int32_t count, Error *error);

// Ends the workers at once, whatever they are doing.
void pool_close(Pool *pool);

bool pool_give(Pool *pool, int32_t worker, int32_t point, const Scenario *scenario, Error *error);

// Until something has happened. A point that hangs is done, with a failure. Fails if a worker has
// died, or with its status on a stop signal.
bool pool_wait(Pool *pool, Error *error);
