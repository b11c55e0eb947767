// Shared by the parts of city_build, each of which has a file.
#pragma once

#include "sim/city/city.h"

// Where a connector comes from.
typedef struct {
    int32_t connection;
    uint64_t digest; // of its shape and its lanes', as seen from the junction
} ConnectorSource;

typedef struct {
    const SumoNetwork *network;
    const SumoDemand *demand;
    double tick_s;
    City *city;
    QfCityModel *sizes;
    int32_t *junction_numbers; // for each of the network's
    int32_t *first_lanes;      // for each edge
    ConnectorSource *sources;  // for each connector
    json_t *tables;            // from a digest to where the like of it already is
    CityRemarks remarks;
} CityBuilder;

// Where a route goes from an edge, at one of the demand's steps.
static inline const SumoEdge *city_edge_after(const CityBuilder *builder, const SumoEdge *edge,
                                              int32_t step) {
    const SumoNetwork *network = builder->network;
    return &network->edges[network->turns[edge->first_turn + builder->demand->steps[step]].to_edge];
}

void junction_order_settle(CityBuilder *builder);

// `ends` are the poses with which it must begin and end, or NULL.
void rail_trace(CityBuilder *builder, QfRail *rail, SumoShape shape, const QfRailPoint *ends);
// Moves a rail's start sideways to a pose, keeping its headings.
void rail_skew(CityBuilder *builder, QfRail *rail, QfRailPoint start);

int32_t light_runs_add(CityBuilder *builder, const SumoConnection *connection);
int32_t rule_of_state(char state);

// For the connectors from `first` on, which are all of one junction's. It also settles where cars
// may wait in and beside that junction.
void junction_conflicts_find(CityBuilder *builder, int32_t first, const SumoJunction *junction);

void trips_add(CityBuilder *builder);

uint64_t digest_with(uint64_t digest, double number); // to a thousandth
// Where a table with this digest is; or else QF_NONE, and from now on it is at `place`.
int32_t table_find(CityBuilder *builder, uint64_t digest, int32_t place);
