// Shared by worker.c, which is the process's life, worker_links.c, which finds its peers,
// worker_tick.c, which is one tick, worker_recording.c, which feeds the recorder, and
// worker_checkpoints.c.
#pragma once

#include "comms/process/child.h"
#include "monitor/collect/telemetry.h"
#include "sim/core/simulation.h"
#include "sim/external/externals.h"
#include "sim/hosts/rank_table.h"
#include "sim/recording/city_snapshot.h"
#include "sim/recording/replay_capture.h"
#include "sim/recording/snapshot.h"
#include "sim/worker/beacon_exchange.h"
#include "sim/worker/contact_exchange.h"
#include "sim/worker/worker_profile.h"

typedef struct {
    ChildArguments arguments;
    Job job;
    Mailbox mailbox;
    StopSignals signals;
    Simulation simulation;
    BeaconExchange exchange;
    ContactExchange contact_exchange;
    Externals externals;
    ReplayCapture capture;
    Outlet recorder, trips;
    WorkerAddress *addresses; // of every worker, in a cluster
    bool is_linked, is_ready;
    Message *early; // greetings that came before it was linked
    size_t early_count;
    bool is_recorded;
    int32_t recorded_cars; // the first so many, except in a city
    char *snapshot;        // of those
    CitySnapshot city_snapshot;
    int32_t trips_tick; // up to which its arrivals have been sent

    uint64_t start_ns;  // when its first tick is due; CLOCK_NEVER until the launcher says
    int32_t tick;       // the next to complete
    int32_t tick_count; // how many from that one are under way
    int32_t hold_tick, end_tick;
    bool hurrying; // to an agreed last tick, without pacing
    bool aborted, dismissed;
    bool failed;
    Error error;

    Bytes state;        // the sections that it starts from, as they come
    uint64_t state_end; // one more than the bytes that were sent, once they all were
    int32_t saved_tick, collected_tick; // of the last checkpoint that it sent, and the launcher got
    uint64_t collected_ns;              // when it heard that
    int32_t *ticks;                     // its host's table, or NULL

    Telemetry telemetry;
    uint64_t publish_ns, tally_ns, settle_ns, trips_ns; // when each is next due
    TickLaps laps;
    WorkerProfile profile;
    uint64_t warn_ns; // before which no further late tick is logged
} Worker;

// Since when something has been so, or from when it will be; CLOCK_NEVER if that is not known.
typedef uint64_t ReadyTime(const Worker *worker);

// Serves messages and telemetry until the time has come, adding to `*waited_ns` the part of the
// wait that was not this process's own doing. False if the run is over for this worker.
bool worker_await(Worker *worker, ReadyTime *ready_ns, uint64_t *waited_ns);

void worker_serve(Worker *worker, uint64_t deadline_ns); // one turn of that

uint64_t worker_due_ns(const Worker *worker, int32_t tick);

bool worker_tick(Worker *worker);
bool worker_settle_contacts(Worker *worker); // of all the ticks that have been scanned
bool worker_finish_contacts(Worker *worker); // after the last tick

void worker_checkpoints_handle(Worker *worker, const Message *order); // MESSAGE_STATE or _SAVED
bool worker_restore(Worker *worker, const ShardPlan *shard_plan);
int32_t worker_ticks_to_checkpoint(const Worker *worker);
bool worker_checkpoint_is_due(const Worker *worker);
bool worker_checkpoint(Worker *worker);

void worker_recording_prepare(Worker *worker);
bool worker_record_step(Worker *worker, int32_t step); // before it is taken
bool worker_record_city(Worker *worker);               // after its ticks
bool worker_finish_recording(Worker *worker);          // returns once all is written

// Returns once every peer has greeted it. Close the links whether or not this succeeds.
bool worker_links_open(Worker *worker, const ShardPlan *shard_plan);
void worker_links_close(Worker *worker);

// MESSAGE_LISTEN or MESSAGE_ADDRESSES.
void worker_links_handle_order(Worker *worker, const Message *order);
bool worker_links_handle(Worker *worker, const Message *message); // from a peer or the recorder

// Whether a link to another host fails when it falls silent.
void worker_links_watch(Worker *worker, bool watching);
