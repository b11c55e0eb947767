// The processes that serve a sweep. Each builds the kernel once, and then runs one whole point
// after another.
#pragma once

#include "base/scratch.h"
#include "comms/child.h"
#include "comms/mailbox.h"
#include "monitor/totals.h"
#include "sim/job.h"

enum { NO_POINT = -1 };

typedef struct {
    Child child;
    int32_t point; // that it was last given, until that is collected; or NO_POINT
    bool is_done;
    FleetTotals totals;
    Error failure; // STATUS_OK unless that point failed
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

bool pool_give(Pool *pool, int32_t worker, int32_t point, const Job *job, Error *error);

// Until something has happened. Fails if a worker has died, or with its status on a stop signal.
bool pool_wait(Pool *pool, Error *error);

int sweeper_main(int argc, char **argv);
