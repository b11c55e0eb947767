// Turns the entries into trips: each vehicle's time, type and route, and then all in order.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sumo/classes.h"
#include "sim/sumo/demand.h"
#include "sim/sumo/itineraries.h"
#include "sim/sumo/omissions.h"

// The itinerary that a type last had, which the rest of its flow shares.
typedef struct {
    const Entry *entry;
    int32_t itinerary;
} LastItinerary;

// It goes through the vehicles twice: to list the itineraries, and once those have their routes, to
// make the trips. That keeps less in memory at once.
typedef struct {
    DemandReader *reader;
    uint64_t seed;
    bool is_listing;
    Itinerary *itineraries;
    int32_t itinerary_count, first_route; // which is the first itinerary's
    LastItinerary *last_itineraries;      // for each type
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

static int32_t itinerary_number(Maker *maker, int32_t type) {
    const DemandReader *reader = maker->reader;
    const Entry *entry = maker->entry;
    LastItinerary *last = &maker->last_itineraries[type];
    if (last->entry == entry)
        return last->itinerary;
    *last = (LastItinerary){entry, maker->itinerary_count};
    if (maker->is_listing)
        APPEND(maker->itineraries, maker->itinerary_count) =
            (Itinerary){&reader->waypoints[entry->route], &reader->types.types[type].type,
                        entry->place_count, (int32_t)(entry - reader->entries)};
    else
        maker->itinerary_count++;
    return last->itinerary;
}

static bool route_check(const Maker *maker, const EdgeRoute *route, SumoClasses class) {
    if (route->classes & class)
        return true;
    if (!maker->entry->place_count)
        return route_refuse(&maker->reader->routes, route, class, maker->error);
    const Place *to = &maker->reader->waypoints[maker->entry->route + route->unreached];
    return FAIL(maker->error, STATUS_BAD_INPUT, "no route leads from %s to %s for class %s",
                place_name(maker, to[route->unreached ? -1 : 0]).text, place_name(maker, *to).text,
                class_name(class));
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

static bool trip_make(Maker *maker, Drawer drawer, int32_t number, double depart_s) {
    DemandReader *reader = maker->reader;
    const Entry *entry = maker->entry;
    const int32_t index =
        catalogue_pick(&reader->types.catalogue, entry->type, draw_uniform(drawer, DRAW_TYPE));
    const VehicleType *type = &reader->types.types[index];
    const SumoClasses class = type->type.classes;
    if (!class || type->type.length_m > SUMO_LONGEST_VEHICLE_M) {
        const Text too_long =
            text_format("vehicles over %d m long (left out)", SUMO_LONGEST_VEHICLE_M);
        omissions_add(reader->config->omissions,
                      class ? too_long.text : "rail, water and air vehicles (left out)",
                      !maker->is_listing);
        return true;
    }
    const int32_t route_number = entry->place_count
                                     ? maker->first_route + itinerary_number(maker, index)
                                     : catalogue_pick(&reader->routes.catalogue, entry->route,
                                                      draw_uniform(drawer, DRAW_ROUTE));
    if (maker->is_listing)
        return true;
    const EdgeRoute *route = &reader->routes.routes[route_number];
    SumoTrip trip = {.depart_s = depart_s, .number = number};
    if (!route_check(maker, route, class) ||
        !departure_resolve(&entry->departure, reader->net->network, type, route, drawer, &trip,
                           maker->error))
        return route_error(maker);
    const SumoNetwork *network = reader->net->network;
    const SumoLane *lane = &network->lanes[network->edges[trip.first_edge].first_lane];
    omissions_add(reader->config->omissions, "departPos off its edge (moved onto it)",
                  entry->departure.position_word == SUMO_NONE &&
                      fabsf(entry->departure.position_m) > lane->length_m + 0.01);
    omissions_add(reader->config->omissions, "departSpeed over twice the limit (kept)",
                  trip.depart_speed > 2 * lane->speed);
    if (!trip.step_count && trip.arrival_m < trip.depart_m) {
        omissions_add(reader->config->omissions, "trips that end behind their start (cut short)",
                      1);
        trip.arrival_m = trip.depart_m;
    }
    return trip_add(maker, trip, index);
}

static bool flow_expand(Maker *maker, const Flow *flow, Drawer drawer) {
    const SumoConfig *config = maker->reader->config;
    const double begin_ms = round(1000 * config->begin_s);
    const bool is_even = flow->kind == FLOW_EVEN;
    const double most = is_even ? flow_count_before(flow, INFINITY) : flow->most;
    double time_ms = 0;
    int32_t count = 0, early = 0; // SUMO numbers only those that depart
    drawer.number = is_even ? (int32_t)flow_count_before(flow, begin_ms) : 0;
    for (; drawer.number < most; drawer.number++) {
        time_ms = flow_departure_ms(flow, drawer, time_ms);
        if (!(time_ms < flow->end_ms))
            break;
        if (time_ms < begin_ms)
            early += !maker->is_listing;
        else if (!trip_make(maker, drawer, count++, floor(time_ms) / 1000))
            return false;
    }
    omissions_add(config->omissions, EARLY_VEHICLES, early);
    return true;
}

// Whether the id is such as "east.3", and a flow "east" can give a vehicle of that number.
static bool is_flow_vehicle(const DemandReader *reader, const char *id) {
    const char *dot = strrchr(id, '.');
    if (!dot || !reader->flow_count)
        return false;
    const int32_t *flow =
        ids_find(&reader->flow_ids, text_format("%.*s", (int)(dot - id), id).text);
    const unsigned long number = strtoul(dot + 1, NULL, 10);
    return flow && *flow != SUMO_NONE && text_equal(dot + 1, text_format("%lu", number).text) &&
           (double)number < flow_count_before(&reader->flows[*flow], INFINITY);
}

static bool entry_expand(Maker *maker, const Entry *entry) {
    const DemandReader *reader = maker->reader;
    const bool is_flow = entry->flow != SUMO_NONE;
    maker->entry = entry;
    maker->id = (is_flow ? reader->flow_ids : reader->vehicle_ids).names + entry->name;
    maker->name = SUMO_NONE;
    Drawer drawer = {maker->seed, text_digest(maker->id), SUMO_NONE};
    if (is_flow)
        return flow_expand(maker, &reader->flows[entry->flow], drawer);
    if (is_flow_vehicle(reader, maker->id))
        return FAIL(maker->error, STATUS_BAD_INPUT,
                    "a flow also gives a vehicle '%s'; give this one another id",
                    xml_excerpt(maker->id).text);
    for (int32_t copy = 0; copy < entry->copies; copy++) {
        drawer.number = copy ? copy : SUMO_NONE;
        if (!trip_make(maker, drawer, drawer.number, entry->depart_s))
            return false;
    }
    return true;
}

static bool entry_locate(const Maker *maker, const Entry *entry) {
    return xml_locate(maker->error, maker->reader->paths[entry->file], entry->line);
}

static bool entries_expand(Maker *maker, bool is_listing) {
    const DemandReader *reader = maker->reader;
    maker->is_listing = is_listing;
    maker->itinerary_count = 0;
    memset(maker->last_itineraries, 0, reader->types.count * sizeof(LastItinerary));
    for (const Entry *entry = reader->entries; entry < reader->entries + reader->entry_count;
         entry++)
        if ((!is_listing || entry->place_count) && !entry_expand(maker, entry))
            return entry_locate(maker, entry);
    return true;
}

static bool routes_find(Maker *maker) {
    DemandReader *reader = maker->reader;
    const Itinerary *failed = NULL;
    const bool is_done =
        entries_expand(maker, true) &&
        (itineraries_route(maker->itineraries, maker->itinerary_count, &reader->places,
                           &reader->routes, &failed, maker->error) ||
         entry_locate(maker, &reader->entries[failed->owner]));
    free(maker->itineraries);
    return is_done;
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
                   .seed = seed,
                   .first_route = reader->routes.count,
                   .last_itineraries = memory_allocate(reader->types.count, sizeof(LastItinerary)),
                   .error = error};
    const bool is_made = routes_find(&maker) && entries_expand(&maker, false);
    free(maker.last_itineraries);
    if (!is_made)
        return false;
    *error = (Error){0};   // it may tell of a vehicle that was left out
    free(reader->entries); // before the sort takes its own memory
    reader->entries = NULL;
    if (demand->trips)
        qsort(demand->trips, demand->trip_count, sizeof *demand->trips, by_departure);
    return true;
}
