// <vehicle>, <trip> and <flow>. Any of them may have a route, or places to find one through.
#include <math.h>

#include "base/memory.h"
#include "sim/sumo/demand.h"
#include "sim/sumo/omissions.h"

#define NO_PLACE INT32_MAX

static const char known_attributes[] =
    "id depart from to type route departLane departPos departSpeed arrivalPos speedFactor via "
    "viaJunctions fromJunction toJunction fromTaz toTaz begin end period vehsPerHour perHour "
    "probability number color line personNumber containerNumber arrival routeLength";

static void waypoint_add(DemandReader *reader, Place place) {
    APPEND(reader->waypoints, reader->waypoint_count) = place;
    reader->open.entry.place_count++;
}

static bool waypoints_read(DemandReader *reader, const Element *element) {
    OpenEntry *open = &reader->open;
    Place place = NO_PLACE;
    if (!places_read_end(&reader->places, element, "from", &place) ||
        !places_read_end(&reader->places, element, "to", &open->to))
        return false;
    if (place != NO_PLACE)
        waypoint_add(reader, place);
    if (element_text(element, "viaXY") || element_text(element, "viaLonLat"))
        return REFUSE(element, "viaXY and viaLonLat are not read; turn such trips into routes with "
                               "duarouter");
    const char *edges = element_text(element, "via");
    const char *list = edges ? edges : element_text(element, "viaJunctions");
    for (Text word; list && word_next(&list, &word); open->has_via = true) {
        if (!(edges ? net_file_edge(reader->net, element, word.text, &place)
                    : places_find_junction(&reader->places, element, word.text, &place)))
            return false;
        waypoint_add(reader, place);
    }
    return true;
}

// SUMO spreads a fraction evenly over each thousand vehicles, in the order that it loads them.
static int32_t copies_of(size_t loaded, double scale) {
    const size_t thousandths = (size_t)lround(1000 * (scale - floor(scale)));
    return (int32_t)scale + (loaded % 1000 * thousandths % 1000 < thousandths);
}

static bool times_read(DemandReader *reader, const Element *element) {
    OpenEntry *open = &reader->open;
    const bool is_flow = element_is(element, "flow");
    const char *text = element_text(element, is_flow ? "begin" : "depart");
    open->is_triggered = text && words_have("triggered containerTriggered split", text);
    open->entry.flow = is_flow ? reader->flow_count : SUMO_NONE;
    if (is_flow)
        return flow_read(element, reader->config, reader->interval, &open->flow);
    open->entry.copies = copies_of(reader->vehicle_ids.count - 1, reader->config->scale);
    open->entry.depart_s = reader->config->begin_s;
    return element_require(element, "depart", &text) &&
           (open->is_triggered || words_have("now begin", text) ||
            element_time(element, "depart", (Range){0, LATEST_TIME_S}, &open->entry.depart_s));
}

bool vehicle_start(DemandReader *reader, const Element *element, int32_t file) {
    OpenEntry *open = &reader->open;
    *open = (OpenEntry){.entry = {.file = file, .line = element->line},
                        .to = NO_PLACE,
                        .route_count = reader->routes.count,
                        .step_count = reader->demand->step_count};
    const bool is_flow = element_is(element, "flow");
    Ids *ids = is_flow ? &reader->flow_ids : &reader->vehicle_ids;
    const char *id = NULL;
    const char *type = element_text(element, "type");
    const char *route = element_text(element, "route");
    if (!element_require(element, "id", &id) ||
        !ids_add(ids, element, is_flow ? "flow" : "vehicle", id, SUMO_NONE))
        return false;
    open->entry.name = ids->newest;
    open->has_route = route != NULL;
    omissions_add_attributes(reader->config->omissions, element, is_flow ? "flows" : "vehicles",
                             known_attributes);
    return types_find(&reader->types, element, type ? type : "DEFAULT_VEHTYPE",
                      &open->entry.type) &&
           times_read(reader, element) && departure_read(element, &open->entry.departure) &&
           (route ? ids_get(&reader->routes.catalogue.ids, element, "route", route,
                            &open->entry.route)
                  : element_is(element, "vehicle") || waypoints_read(reader, element));
}

bool vehicle_read_stop(DemandReader *reader, Element *element) {
    omissions_add_element(reader->config->omissions, element);
    if (reader->open.has_route || reader->open.has_via)
        return true;
    Place place = 0;
    if (!places_read_stop(&reader->places, element, &place))
        return false;
    waypoint_add(reader, place);
    return true;
}

// How many trips it is expected to give. Counts the vehicles that are known to be left out.
static double trips_expected(const DemandReader *reader) {
    const SumoConfig *config = reader->config;
    const OpenEntry *open = &reader->open;
    const Flow *flow = &open->flow;
    const bool is_flow = open->entry.flow != SUMO_NONE;
    const double count = is_flow                                 ? flow_count_before(flow, INFINITY)
                         : open->entry.depart_s >= config->end_s ? 0
                                                                 : open->entry.copies;
    if (open->is_triggered) {
        omissions_add(config->omissions, "triggered vehicles (left out)", ceil(count));
        return 0;
    }
    // A random flow must be drawn from its own beginning, so all of it counts toward the limit.
    const double early = !is_flow ? (open->entry.depart_s < config->begin_s) * count
                         : flow->kind == FLOW_EVEN
                             ? flow_count_before(flow, round(1000 * config->begin_s))
                             : 0;
    omissions_add(config->omissions, EARLY_VEHICLES, early);
    return count - early;
}

bool vehicle_end(DemandReader *reader, const Element *element) {
    OpenEntry *open = &reader->open;
    Entry *entry = &open->entry;
    if (open->to != NO_PLACE)
        waypoint_add(reader, open->to);
    if (!open->has_route && !entry->place_count)
        return REFUSE(element,
                      "the %s has no route; give it one, or a from and a to on a <trip> "
                      "or a <flow>",
                      element->name);
    const double count = trips_expected(reader);
    if (open->has_route || count == 0) {
        reader->waypoint_count -= entry->place_count;
        entry->place_count = 0;
    } else {
        entry->route = reader->waypoint_count - entry->place_count;
    }
    if (count == 0) { // nothing else can name a route that is within it
        reader->routes.count = open->route_count;
        reader->demand->step_count = open->step_count;
        return true;
    }
    reader->trip_count += count;
    if (reader->trip_count > SUMO_MOST_TRIPS ||
        (entry->flow != SUMO_NONE && flow_count_before(&open->flow, INFINITY) > INT32_MAX / 2))
        return trips_refuse_count(element->error);
    if (entry->flow != SUMO_NONE) {
        *ids_find(&reader->flow_ids, reader->flow_ids.names + entry->name) = entry->flow;
        APPEND(reader->flows, reader->flow_count) = open->flow;
    }
    APPEND(reader->entries, reader->entry_count) = *entry;
    return true;
}
