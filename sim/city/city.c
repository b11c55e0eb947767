// A city's vehicle types, lanes and connectors.

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "sim/city/city_builder.h"

#define LONGEST_PART_M 5.0f
#define MAKESHIFT_SPEED 8.0f

int32_t table_find(CityBuilder *builder, uint64_t digest, int32_t place) {
    const json_t *known = json_object_get(builder->tables, text_hex(digest).text);
    if (!known)
        json_object_set_new(builder->tables, text_hex(digest).text, json_integer(place));
    return known ? (int32_t)json_integer_value(known) : QF_NONE;
}

static void types_add(CityBuilder *builder) {
    const SumoDemand *demand = builder->demand;
    QfCityModel *sizes = builder->sizes;
    for (const SumoType *type = demand->types; type < demand->types + demand->type_count; type++)
        sizes->longest_m = fmaxf(sizes->longest_m, (float)type->length_m);
    sizes->part_m = fminf(sizes->longest_m, LONGEST_PART_M);
    for (const SumoType *type = demand->types; type < demand->types + demand->type_count; type++) {
        const double min_gap_m = fmax(type->min_gap_m, 0.5);
        APPEND(builder->city->types, sizes->type_count) =
            (QfVehicleType){.length_m = (float)type->length_m,
                            .width_m = (float)type->width_m,
                            .min_gap_m = (float)min_gap_m,
                            .pad_m = fmaxf(sizes->part_m - (float)type->length_m, 0) / 2,
                            .accel = (float)type->accel,
                            .decel = (float)type->decel,
                            .brake = (float)fmax(type->emergency_decel, type->decel),
                            .max_speed = (float)type->max_speed,
                            .headway_s = (float)type->tau_s,
                            .delta = (float)type->delta,
                            .closing_s = (float)(0.5 / sqrt(type->accel * type->decel)),
                            .classes = type->classes,
                            .pitch_cm = (int32_t)ceil(100 * (type->length_m + min_gap_m))};
    }
}

// Only for the classes of the demand. A body is taken to be no wider than fits its lane.
static QfRail rail_for(const CityBuilder *builder, SumoClasses classes, double length_m,
                       double speed, double width_m) {
    QfRail rail = {.length_m = (float)length_m, .speed = (float)speed};
    for (const QfVehicleType *type = builder->city->types;
         type < builder->city->types + builder->sizes->type_count; type++) {
        rail.classes |= type->classes & classes;
        rail.width_m = type->classes & classes ? fmaxf(rail.width_m, type->width_m) : rail.width_m;
    }
    rail.width_m = fminf(rail.width_m, (float)(0.85 * width_m));
    return rail;
}

static double ends_apart_m(const SumoNetwork *network, SumoShape shape) {
    const Point first = network->points[shape.first];
    const Point last = network->points[shape.first + shape.count - 1];
    return fmax(hypot(last.x - first.x, last.y - first.y), 0.1);
}

// Without internal lanes, an edge's length takes in the junction, which here has connectors.
static double edge_length_m(const SumoNetwork *network, const SumoEdge *edge) {
    const SumoLane *lane = &network->lanes[edge->first_lane];
    const SumoConnection *next =
        edge->turn_count ? &network->connections[network->turns[edge->first_turn].first_connection]
                         : NULL;
    return next && isnan(next->length_m)
               ? fmax(lane->length_m - ends_apart_m(network, next->shape),
                      fmin(lane->length_m, ends_apart_m(network, lane->shape)))
               : lane->length_m;
}

// How many cars can have their fronts on a rail, with some to spare.
static int32_t places_on(const CityBuilder *builder, QfRail rail) {
    float shortest_m = INFINITY;
    for (const QfVehicleType *type = builder->city->types;
         type < builder->city->types + builder->sizes->type_count; type++)
        shortest_m = type->classes & rail.classes ? fminf(shortest_m, type->length_m) : shortest_m;
    return rail.classes ? (int32_t)(rail.length_m / (shortest_m + 0.25f)) + 4 : 0;
}

typedef struct {
    int32_t junction, edge;
} Approach;

static int approach_compare(const void *first, const void *second) {
    const Approach *a = first;
    const Approach *b = second;
    return a->junction != b->junction ? a->junction - b->junction : a->edge - b->edge;
}

// By the junction at their end: as that is numbered here, or with NULL in the files.
static Approach *approaches_sort(const SumoNetwork *network, const int32_t *numbers) {
    Approach *approaches = memory_allocate((size_t)network->edge_count, sizeof *approaches);
    for (int32_t edge = 0; edge < network->edge_count; edge++)
        approaches[edge] =
            (Approach){numbers ? numbers[network->edges[edge].to] : network->edges[edge].to, edge};
    qsort(approaches, (size_t)network->edge_count, sizeof *approaches, approach_compare);
    return approaches;
}

static void lanes_add(CityBuilder *builder) {
    const SumoNetwork *network = builder->network;
    QfCityModel *sizes = builder->sizes;
    Approach *approaches = approaches_sort(network, builder->junction_numbers);
    QfCityLane *lanes = builder->city->lanes =
        memory_allocate((size_t)network->lane_count + 1, sizeof *lanes);
    builder->first_lanes = memory_allocate((size_t)network->edge_count, sizeof(int32_t));
    for (const Approach *own = approaches; own < approaches + network->edge_count; own++) {
        const SumoEdge *edge = &network->edges[own->edge];
        builder->first_lanes[own->edge] = sizes->lane_count;
        for (int32_t number = 0; number < edge->lane_count; number++) {
            const SumoLane *given = &network->lanes[edge->first_lane + number];
            QfRail rail = rail_for(builder, given->classes, edge_length_m(network, edge),
                                   given->speed, given->width_m);
            rail_trace(builder, &rail, given->shape, NULL);
            lanes[sizes->lane_count++] =
                (QfCityLane){rail,
                             .stop_m = rail.length_m,
                             .start_junction = builder->junction_numbers[edge->from],
                             .end_junction = own->junction,
                             .edge = own->edge,
                             .number = number,
                             .lane_count = edge->lane_count,
                             .first_place = sizes->place_count};
            sizes->place_count += places_on(builder, rail);
        }
    }
    lanes[sizes->lane_count].first_place = sizes->place_count;
    free(approaches);
}

static int32_t lane_of(const CityBuilder *builder, int32_t given) {
    const int32_t edge = builder->network->lanes[given].edge;
    return builder->first_lanes[edge] + given - builder->network->edges[edge].first_lane;
}

static uint64_t rail_digest(const CityBuilder *builder, uint64_t digest, QfRail rail,
                            SumoShape shape, Point from) {
    for (const Point *point = builder->network->points + shape.first; shape.count--; point++)
        digest = digest_with(digest_with(digest, point->x - from.x), point->y - from.y);
    return digest_with(digest_with(digest, rail.length_m), rail.width_m);
}

// From lane `from` of the network, as connection `index` does or would if it left that lane.
static void connector_add(CityBuilder *builder, int32_t from, int32_t turn, int32_t index,
                          SumoClasses classes, int32_t first) {
    const SumoNetwork *network = builder->network;
    const SumoConnection *given = &network->connections[index];
    City *city = builder->city;
    QfCityLane *entry = &city->lanes[lane_of(builder, from)];
    const QfRail proper = city->lanes[lane_of(builder, given->from_lane)].rail;
    const QfRail exit = city->lanes[lane_of(builder, given->to_lane)].rail;
    const QfRailPoint ends[] = {city->points[proper.first_point + proper.point_count - 1],
                                city->points[exit.first_point]};
    QfConnector own = {
        rail_for(builder, classes,
                 isnan(given->length_m) ? ends_apart_m(network, given->shape) : given->length_m,
                 given->speed,
                 fmin(network->lanes[from].width_m, network->lanes[given->to_lane].width_m)),
        .entry = lane_of(builder, from),
        .exit = lane_of(builder, given->to_lane),
        .turn = turn,
        .junction = entry->end_junction,
        .number = builder->sizes->connector_count - first,
        .rule = given->program == SUMO_NONE ? rule_of_state(given->state) : QF_GO,
        .light = light_runs_add(builder, given),
        .wait_m = isnan(given->wait_m) ? QF_FAR_M : (float)given->wait_m,
        .visibility_m = (float)fmax(given->visibility_m, 2),
        .bend = angle_to_radians(ends[1].heading - ends[0].heading),
        .given_junction = network->edges[entry->edge].to};
    rail_trace(builder, &own.rail, given->shape, ends);
    if (from != given->from_lane) {
        rail_skew(builder, &own.rail,
                  city->points[entry->rail.first_point + entry->rail.point_count - 1]);
        own.rail.speed = fminf(own.rail.speed, MAKESHIFT_SPEED);
        own.rule = MAX(own.rule, QF_GIVE_WAY);
        own.wait_m = QF_FAR_M;
        own.flags = QF_IS_MAKESHIFT;
    }
    own.flags |=
        (network->edges[entry->edge].is_in_roundabout ? QF_FROM_ROUNDABOUT : 0) |
        (network->edges[city->lanes[own.exit].edge].is_in_roundabout ? QF_TO_ROUNDABOUT : 0);
    int32_t count = builder->sizes->connector_count;
    const int32_t leading = own.number ? builder->sources[first].connection : index;
    const Point origin = network->points[network->connections[leading].shape.first];
    uint64_t digest = rail_digest(builder, own.flags, own.rail, given->shape, origin);
    digest = rail_digest(builder, digest, entry->rail, network->lanes[from].shape, origin);
    digest = rail_digest(builder, digest, exit, network->lanes[given->to_lane].shape, origin);
    entry->first_next = entry->next_count++ ? entry->first_next : count;
    APPEND(builder->sources, count) = (ConnectorSource){index, digest};
    APPEND(city->connectors, builder->sizes->connector_count) = own;
}

// The lane's own connections; and for a class that has none from it, the nearest lane's.
static void turn_add(CityBuilder *builder, int32_t from, int32_t number, int32_t first) {
    const SumoNetwork *network = builder->network;
    const SumoTurn turn =
        network->turns[network->edges[network->lanes[from].edge].first_turn + number];
    SumoClasses unserved = builder->city->lanes[lane_of(builder, from)].rail.classes;
    const SumoClasses all = unserved;
    for (int32_t apart = 0; apart < SUMO_MOST_LANES && unserved; apart++) {
        for (int32_t index = turn.first_connection;
             index < turn.first_connection + turn.connection_count; index++) {
            const SumoConnection *given = &network->connections[index];
            const SumoClasses classes = given->classes & (apart ? unserved : all);
            if (abs(given->from_lane - from) != apart || !classes)
                continue;
            connector_add(builder, from, number, index, classes, first);
            unserved &= ~classes;
        }
    }
}

// In the files' order, so that no table depends on how the junctions have been numbered.
static void connectors_add(CityBuilder *builder) {
    const SumoNetwork *network = builder->network;
    Approach *approaches = approaches_sort(network, NULL);
    for (int32_t i = 0, first = 0; i < network->edge_count; i++) {
        const SumoEdge *edge = &network->edges[approaches[i].edge];
        for (int32_t lane = edge->first_lane; lane < edge->first_lane + edge->lane_count; lane++)
            for (int32_t turn = 0; turn < edge->turn_count; turn++)
                turn_add(builder, lane, turn, first);
        if (i + 1 < network->edge_count && approaches[i + 1].junction == edge->to)
            continue;
        junction_conflicts_find(builder, first, &network->junctions[edge->to]);
        first = builder->sizes->connector_count;
    }
    free(approaches);
}

// The horizon allows for a car somewhat over the highest limit. One that is faster still must slow.
static void limits_settle(CityBuilder *builder) {
    const City *city = builder->city;
    QfCityModel *sizes = builder->sizes;
    float limit = 0;
    for (const QfCityLane *lane = city->lanes; lane < city->lanes + sizes->lane_count; lane++)
        limit = lane->rail.classes ? fmaxf(limit, lane->rail.speed) : limit;
    for (const QfVehicleType *type = city->types; type < city->types + sizes->type_count; type++)
        sizes->horizon_m =
            fmaxf(sizes->horizon_m, 30 + qf_sight_m(fminf(1.2f * limit, type->max_speed),
                                                    type->decel, sizes->longest_m));
    int64_t room = sizes->place_count + (int64_t)CITY_WAITING_CARS * sizes->queue_count;
    for (const QfConnector *own = city->connectors; own < city->connectors + sizes->connector_count;
         own++)
        room += places_on(builder, own->rail);
    sizes->slots = (int32_t)MIN(room, builder->demand->trip_count);
}

static Point centre_of(const SumoNetwork *network) {
    Point low = {INFINITY, INFINITY};
    Point high = {-INFINITY, -INFINITY};
    for (const Point *point = network->points; point < network->points + network->point_count;
         point++) {
        low = (Point){fmin(low.x, point->x), fmin(low.y, point->y)};
        high = (Point){fmax(high.x, point->x), fmax(high.y, point->y)};
    }
    return (Point){round((low.x + high.x) / 2), round((low.y + high.y) / 2)};
}

CityRemarks city_build(const SumoNetwork *network, SumoDemand *demand, double tick_s, City *city,
                       Model *model) {
    CityBuilder builder = {network, demand, tick_s, city, &model->city, .tables = json_object()};
    city->origin = centre_of(network);
    model->network.origin = (Vector){(float)city->origin.x, (float)city->origin.y};
    types_add(&builder);
    junction_order_settle(&builder);
    lanes_add(&builder);
    connectors_add(&builder);
    trips_add(&builder);
    limits_settle(&builder);
    city->steps = demand->steps;
    model->city.step_count = demand->step_count;
    demand->steps = NULL;
    json_decref(builder.tables);
    free(builder.junction_numbers);
    free(builder.first_lanes);
    free(builder.sources);
    return builder.remarks;
}
