// All that is known of a group of processes: a fleet, or the tree of some other command.
#pragma once

#include "monitor/collect/series.h"
#include "monitor/collect/telemetry.h"
#include "monitor/platform/process.h"

typedef enum {
    ROLE_LAUNCHER,
    ROLE_MONITOR,
    ROLE_WORKER,
    ROLE_COMMAND,
    ROLE_PROGRAM,   // a user's, or one process of a script
    ROLE_CONDUCTOR, // which stands between the run and its scripts
} Role;
extern const char *const role_names[];

// The latest stretch over which a process's own memory kept reaching new highs.
typedef struct {
    double from_s, to_s; // since the launch
    double from_bytes, to_bytes;
    double steady_bytes; // the gain, but counting no more than 2 MiB for any one rise
    double wait_s;       // the longest between two rises
} Growth;

// A process of another host, as its own launcher last saw it.
typedef struct {
    Process process; // with a pid of 0 until it has been seen
    double cpu_percent;
    bool alive;
    double round_trip_ms; // from that host to rank 0
} RemoteSample;

typedef struct {
    Role role;
    int rank;         // of its host; the monitor's is 0
    const char *host; // the name of that, if there are several
    RemoteSample remote;
    int index;       // of a worker
    int device;      // of a worker on OpenCL, or -1
    int cars;        // of a worker or a program
    bool has_region; // of a city, so that its cars come and go
    int peak_cars;   // likewise
    bool alive;
    Process process;
    double cpu_percent;    // of one core, between the last two samples
    double missed;         // ticks that ended late or are overdue; NaN unless a real-time worker
    double reply_s, steps; // of a program: how long it has taken over its orders, and for how many
    double holding_s;     // of a program: for how long it has held a step that it has yet to answer
    json_t *car_numbers;  // of a program
    json_t *script;       // of a script's process: its file's path, as a string
    double earlier_cpu_s; // which it used before it joined, and is left out
    Growth growth;
    Telemetry *telemetry; // NULL until it has sent some
} Member;

typedef struct {
    uint64_t began_ns;
    bool realtime;
    double tick_s; // 0 unless this is a fleet
    double first_tick, planned_ticks;
    Member *members;
    size_t member_count;
    int workers;
    // CPU time that no member accounts for, such as that of processes which have ended.
    double other_cpu_s;

    uint64_t sampled_ns, pss_due_ns;
    bool was_paused; // this process itself, since the previous sample
    double cpu_s;
    Sample latest;
    double peak_memory_bytes, peak_heap_bytes, peak_threads;
    Series series;
    Telemetry *fleet; // all workers merged; NULL until each has been heard from
} Observation;

Observation observation_begin(uint64_t began_ns);
void observation_free(Observation *observation);

// The pointer lasts until the next is added.
Member *observation_add(Observation *observation, Role role, int pid);

// For a worker, with the time of its children, such as a driver's linker; for the launcher of
// another host, with that of its probe.
double member_cpu_s(const Member *member);

// Reads every process and merges the latest telemetry. PSS is costly on a large fleet, so unless
// `thorough` it is read only as often as keeps that under a thousandth of one core.
void observation_sample(Observation *observation, bool thorough);
