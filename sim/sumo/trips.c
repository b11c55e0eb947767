// Turns the entries into trips: each vehicle's time, type and route, and then all in order.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sumo/classes.h"
#include "sim/sumo/demand.h"
#include "sim/sumo/omissions.h"
#include "sim/sumo/router.h"

// The route that was last found for a type, which the rest of its flow shares.
typedef struct {
    const Entry *entry;
    EdgeRoute route; // with no classes if there is none
} Found;

typedef struct {
    DemandReader *reader;
    Router *router;
    Found *found; // for each type
    const Entry *entry;
    const char *id;
    int32_t name; // in the demand; SUMO_NONE until the entry has a trip
    Error *error;
} Maker;

bool trips_refuse_count(Error *error) {
    return FAIL(error, STATUS_BAD_INPUT,
                "the demand comes to over %s vehicles; end the run or its flows sooner",
                text_count(SUMO_MOST_TRIPS).text);
}

static Text place_name(const Maker *maker, Place place) {
    return place < 0 ? text_format("its junction or taz")
                     : text_format("edge '%s'",
                                   xml_excerpt(maker->reader->net->network->edges[place].id).text);
}

// Fails only at a limit. Where there is no way, it says so in the error and leaves no classes.
static bool route_find(Maker *maker, const SumoType *type, EdgeRoute *route) {
    DemandReader *reader = maker->reader;
    Place *places = &reader->waypoints[maker->entry->route];
    const int32_t count = maker->entry->place_count;
    if (!maker->router)
        maker->router = router_create(reader->net->network);
    *route = (EdgeRoute){.first_step = reader->demand->step_count, .classes = type->classes};
    Place from = places[0];
    for (int32_t i = count > 1; i < count; i++) {
        FoundWay way;
        if (!router_find(maker->router, type, place_edges(&reader->places, &from, true),
                         place_edges(&reader->places, &places[i], false), &way)) {
            reader->demand->step_count = route->first_step;
            route->classes = 0;
            error_fill(maker->error, STATUS_BAD_INPUT, "no route leads from %s to %s for class %s",
                       place_name(maker, from).text, place_name(maker, places[i]).text,
                       class_name(type->classes));
            return true;
        }
        if (i <= 1)
            route->first_edge = route->last_edge = way.first_edge;
        for (int32_t k = 0; k < way.step_count; k++)
            if (!route_add_step(&reader->routes, route, way.steps[k], maker->error))
                return false;
        from = route->last_edge;
    }
    return true;
}

// The error has the cause.
static bool route_error(const Maker *maker) {
    const SumoConfig *config = maker->reader->config;
    if (config->ignores_route_errors) {
        omissions_add(config->omissions, "vehicles with route errors (left out)", 1);
        return true;
    }
    const Error cause = *maker->error;
    return FAIL(maker->error, cause.status,
                "%s '%s': %s; mend it, or set ignore-route-errors in a .sumocfg to leave it out",
                maker->entry->flow == SUMO_NONE ? "vehicle" : "flow", xml_excerpt(maker->id).text,
                cause.message);
}

static bool trip_add(Maker *maker, SumoTrip trip, int32_t type) {
    SumoDemand *demand = maker->reader->demand;
    if (demand->trip_count == SUMO_MOST_TRIPS)
        return trips_refuse_count(maker->error);
    if (maker->name == SUMO_NONE) {
        const size_t size = strlen(maker->id) + 1;
        maker->name = demand->name_bytes;
        memcpy(demand->names + maker->name, maker->id, size);
        demand->name_bytes += (int32_t)size;
    }
    trip.name = maker->name;
    trip.type = type_use(&maker->reader->types, type, demand);
    APPEND(demand->trips, demand->trip_count) = trip;
    return true;
}

static bool trip_make(Maker *maker, Drawer drawer, double depart_s) {
    DemandReader *reader = maker->reader;
    const Entry *entry = maker->entry;
    const int32_t index =
        catalogue_pick(&reader->types.catalogue, entry->type, draw_uniform(drawer, DRAW_TYPE));
    const VehicleType *type = &reader->types.types[index];
    if (!type->type.classes || type->type.length_m > SUMO_LONGEST_VEHICLE_M) {
        omissions_add(
            reader->config->omissions,
            type->type.classes
                ? text_format("vehicles over %d m long (left out)", SUMO_LONGEST_VEHICLE_M).text
                : "rail, water and air vehicles (left out)",
            1);
        return true;
    }
    const EdgeRoute *route = &maker->found[index].route;
    if (!entry->place_count) {
        route = &reader->routes.routes[catalogue_pick(&reader->routes.catalogue, entry->route,
                                                      draw_uniform(drawer, DRAW_ROUTE))];
        if (!(route->classes & type->type.classes))
            route_refuse(&reader->routes, route, type->type.classes, maker->error);
    } else if (maker->found[index].entry != entry) {
        maker->found[index].entry = entry;
        if (!route_find(maker, &type->type, &maker->found[index].route))
            return false;
    }
    SumoTrip trip = {.depart_s = depart_s, .number = drawer.number};
    if (!(route->classes & type->type.classes) ||
        !departure_resolve(&entry->departure, reader->net->network, type, route, drawer, &trip,
                           maker->error))
        return route_error(maker);
    return trip_add(maker, trip, index);
}

static bool flow_expand(Maker *maker, const Flow *flow, Drawer drawer) {
    const SumoConfig *config = maker->reader->config;
    const double begin_ms = round(1000 * config->begin_s);
    const bool is_even = flow->kind == FLOW_EVEN;
    const double most = is_even ? flow_count_before(flow, INFINITY) : flow->most;
    double time_ms = 0, early = 0;
    drawer.number = is_even ? (int32_t)flow_count_before(flow, begin_ms) : 0;
    for (; drawer.number < most; drawer.number++) {
        time_ms = flow_departure_ms(flow, drawer, time_ms);
        if (!(time_ms < flow->end_ms))
            break;
        if (time_ms < begin_ms)
            early++;
        else if (!trip_make(maker, drawer, floor(time_ms) / 1000))
            return false;
    }
    omissions_add(config->omissions, EARLY_VEHICLES, early);
    return true;
}

static bool entry_expand(Maker *maker, const Entry *entry, uint64_t seed) {
    const DemandReader *reader = maker->reader;
    const bool is_flow = entry->flow != SUMO_NONE;
    maker->entry = entry;
    maker->id = (is_flow ? reader->flow_ids : reader->vehicle_ids).names + entry->name;
    maker->name = SUMO_NONE;
    Drawer drawer = {seed, text_digest(maker->id), SUMO_NONE};
    if (is_flow)
        return flow_expand(maker, &reader->flows[entry->flow], drawer);
    for (int32_t copy = 0; copy < entry->copies; copy++) {
        drawer.number = copy ? copy : SUMO_NONE;
        if (!trip_make(maker, drawer, entry->depart_s))
            return false;
    }
    return true;
}

// Names are stored in the order of the files.
static int by_departure(const void *first, const void *second) {
    const SumoTrip *a = first, *b = second;
    if (a->depart_s != b->depart_s)
        return a->depart_s < b->depart_s ? -1 : 1;
    return a->name != b->name ? a->name - b->name : a->number - b->number;
}

bool trips_make(DemandReader *reader, uint64_t seed, Error *error) {
    SumoDemand *demand = reader->demand;
    ids_free_slots(&reader->vehicle_ids);
    demand->names =
        memory_allocate(reader->vehicle_ids.name_bytes + reader->flow_ids.name_bytes, 1);
    Maker maker = {.reader = reader,
                   .found = memory_allocate(reader->types.count, sizeof(Found)),
                   .error = error};
    bool is_made = true;
    for (int32_t i = 0; is_made && i < reader->entry_count; i++) {
        const Entry *entry = &reader->entries[i];
        is_made = entry_expand(&maker, entry, seed) ||
                  xml_locate(error, reader->paths[entry->file], entry->line);
    }
    router_free(maker.router);
    free(maker.found);
    if (!is_made)
        return false;
    *error = (Error){0};   // it may tell of a vehicle that was left out
    free(reader->entries); // before the sort takes its own memory
    reader->entries = NULL;
    if (demand->trips)
        qsort(demand->trips, demand->trip_count, sizeof *demand->trips, by_departure);
    return true;
}
