// The demand, in two passes. demand_file.c and vehicles.c read every file, and keep each vehicle,
// trip and flow as one Entry. Only when their number is known to be within the limit does trips.c
// turn them into trips.
#pragma once

#include "sim/sumo/departure.h"
#include "sim/sumo/flow.h"
#include "sim/sumo/places.h"

typedef struct {
    double depart_s;
    Departure departure;
    Choice type;
    int32_t route; // a Choice; or, if it has places to pass, the first of its `waypoints`
    int32_t place_count;
    int32_t flow;   // or SUMO_NONE
    int32_t copies; // of a single vehicle, under the demand's scale
    int32_t name;   // among the ids of vehicles, or of flows
    int32_t file, line;
} Entry;

// The <vehicle>, <trip> or <flow> that is being read.
typedef struct {
    Entry entry;
    Flow flow;
    Place to;
    bool has_route, has_via, is_triggered;
    int32_t route_count, step_count; // as they were at its start
} OpenEntry;

typedef enum {
    WITHIN_FILE,
    WITHIN_INTERVAL,
    WITHIN_TYPE,
    WITHIN_TYPE_DISTRIBUTION,
    WITHIN_ROUTE,
    WITHIN_ROUTE_DISTRIBUTION,
    WITHIN_VEHICLE,
    WITHIN_PROGRAM,
    WITHIN_ZONE,
    WITHIN_OTHER
} Within;

typedef struct {
    const SumoConfig *config;
    NetFile *net;
    SumoDemand *demand;
    Types types;
    Routes routes;
    Places places;
    Ids vehicle_ids, flow_ids;
    Entry *entries;
    Flow *flows;
    Place *waypoints;
    char **paths; // of each file that has been read
    int32_t entry_count, flow_count, waypoint_count, path_count;
    double trip_count; // that is expected
    OpenEntry open;
    Interval interval;
    int32_t include_depth;
} DemandReader;

#define EARLY_VEHICLES "vehicles that depart before the begin (left out)"

bool demand_file_read(DemandReader *reader, const char *path, Error *error);

bool vehicle_start(DemandReader *reader, const Element *element, int32_t file);
bool vehicle_read_stop(DemandReader *reader, Element *element);
bool vehicle_end(DemandReader *reader, const Element *element);

bool trips_make(DemandReader *reader, uint64_t seed, Error *error);
bool trips_refuse_count(Error *error);
