// Shared by worker.c, which is the process's life, and worker_tick.c, which is one tick of it.
#pragma once

#include "comms/child.h"
#include "monitor/telemetry.h"
#include "sim/exchange.h"
#include "sim/externals.h"
#include "sim/referee.h"
#include "sim/snapshot.h"
#include "sim/worker_profile.h"

typedef struct {
    ChildArguments arguments;
    Job job;
    Block block;
    Mailbox mailbox;
    StopSignals signals;
    Shard shard;
    Exchange exchange;
    Referee referee;
    Externals externals;
    Outlet recorder;
    int32_t recorded_cars; // the first so many
    char *rows;            // a Snapshot of each

    uint64_t start_ns;  // when tick 0 is due; CLOCK_NEVER until the launcher says
    int32_t tick;       // the next to complete
    int32_t tick_count; // how many from that one are under way
    int32_t hold_tick, end_tick;
    bool hurrying; // to an agreed last tick, without pacing
    bool aborted, dismissed;
    bool failed;
    Error error;

    Telemetry telemetry;
    uint64_t publish_ns, tally_ns, settle_ns; // when each is next due
    TickLaps laps;
    WorkerProfile profile;
    uint64_t warn_ns; // before which no further late tick is logged
} Worker;

// Since when something has been so, or from when it will be; CLOCK_NEVER if that is not known.
typedef uint64_t ReadyTime(const Worker *worker);

// Serves messages and telemetry until the time has come, adding to `*waited_ns` the part of the
// wait that was not this process's own doing. False if the run is over for this worker.
bool worker_await(Worker *worker, ReadyTime *ready_ns, uint64_t *waited_ns);

uint64_t worker_due_ns(const Worker *worker, int32_t tick);

bool worker_tick(Worker *worker);
