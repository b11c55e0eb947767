// The cars of a job, or one worker's part of them, as they go: a shard, and its contacts. Workers,
// sweeps and the library all step cars through this.
#pragma once

#include "sim/core/city_fleet.h"
#include "sim/core/contact_scan.h"
#include "sim/core/shard_builder.h"

// All zero to begin with. It must not move while it is loaded.
typedef struct {
    const Job *job;
    Block block;
    Shard shard;
    ContactScan scan;
    CityFleet city;        // in place of the block and the scan
    bool is_scanned;       // since the latest tick
    uint32_t absent_count; // as last seen
    char *unperceived;     // see perception.h
} Simulation;

// Puts the cars at tick 0. The first load opens the backend with `options`, and a later one keeps
// its kernel. Close the simulation whether or not this succeeds.
bool simulation_load(Simulation *simulation, const Job *job, const ShardPlan *shard_plan,
                     ShardOptions options, Error *error);
void simulation_unload(Simulation *simulation);
void simulation_close(Simulation *simulation);

// Any number of whole ticks, for a simulation that needs no other worker's cars. A city may end
// sooner.
bool simulation_step(Simulation *simulation, int32_t ticks, Error *error);

// The same in its parts. simulation_advance takes up to simulation_leap_ticks at once, and
// simulation_advance_step one control step. After each whole tick or leap, call simulation_scan.
int32_t simulation_leap_ticks(const Simulation *simulation);
bool simulation_advance(Simulation *simulation, int32_t ticks, Error *error);
bool simulation_advance_step(Simulation *simulation, int32_t step, Error *error);
bool simulation_scan(Simulation *simulation, Error *error);

// Of the cars that were on the road, in the `ticks` that have been stepped since the last call.
bool simulation_count_steps(Simulation *simulation, int32_t ticks, uint64_t *steps, Error *error);

// With the contacts found so far. Fails, with the totals filled in, if a car's state is not finite.
bool simulation_tally(Simulation *simulation, FleetTotals *totals, Error *error);
bool simulation_check(Simulation *simulation, Error *error); // that failure alone

// Those of all the ticks done, for a simulation of whole worlds.
bool simulation_results(Simulation *simulation, FleetTotals *totals, Error *error);

// Loads all of a job, steps it to its end, and unloads it.
bool simulation_run(Simulation *simulation, const Job *job, ShardOptions options,
                    FleetTotals *totals, Error *error);

// The same on a simulation of its own.
bool simulation_fingerprint(const Job *job, ShardOptions options, uint64_t *fingerprint,
                            Error *error);
