// What the public header's two opaque types are.
#pragma once

#include "sim/api/call.h"
#include "sim/core/car_figures.h"
#include "sim/core/simulation.h"
#include "sim/scenario/scenario.h"

struct qfleet_model {
    Scenario scenario;
    Settings given; // before they were resolved
    char *config;
    Path path;
    char **settings; // copies, to which the scenario's origins point
    size_t setting_count;
    uint64_t digest; // of all that decides the results
};

struct qfleet_simulation {
    const qfleet_model *model;
    Simulation core;
    bool is_broken;  // by a change that failed half-way
    bool has_totals; // of the cars as they now stand
    FleetTotals totals;
    json_t *reset_notes;
    qfleet_contact contacts[LISTED_CONTACTS];
    uint32_t *collisions;          // NULL until they are asked for
    double *figures[FIGURE_COUNT]; // each NULL until it is asked for
};

// Fails if there is no simulation, or an earlier change has left it broken.
bool handle_check(const qfleet_simulation *simulation, Error *error);

// Until handle_end_change, the simulation counts as broken. Both return true.
bool handle_begin_change(qfleet_simulation *simulation);
bool handle_end_change(qfleet_simulation *simulation);

// perception_run, which changes no result.
bool handle_perceive(qfleet_simulation *simulation, Error *error);

// Fails unless all are cars of a world.
bool handle_check_cars(const qfleet_simulation *simulation, const int32_t *cars, size_t count,
                       Error *error);

#define RETURN_SIMULATION_CALL(simulation, hosts_error, work)                                      \
    RETURN_CALL(hosts_error, handle_check(simulation, &call.error) && (work))
