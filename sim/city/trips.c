// From the demand's trips to departures that the kernel can make.

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/city/city_builder.h"

static bool lane_suits(const QfCityLane *lane, const QfVehicleType *type) {
    return (lane->rail.classes & type->classes) && qf_lane_holds(lane, type);
}

// A car cannot be put down with its tail in a junction, so it starts on the first edge that holds
// it.
static void start_find(CityBuilder *builder, const SumoTrip *given, CityTrip *trip) {
    const QfVehicleType *type = &builder->city->types[trip->type];
    for (const SumoEdge *edge = &builder->network->edges[given->first_edge];;
         edge = city_edge_after(builder, edge, trip->first_step++)) {
        trip->first_lane = builder->first_lanes[edge - builder->network->edges];
        const QfCityLane *lanes = builder->city->lanes + trip->first_lane;
        const bool is_first = trip->first_step == given->first_step;
        if (trip->lane >= 0 && !(is_first && lane_suits(&lanes[trip->lane], type)))
            trip->lane = QF_BEST_LANE;
        for (int32_t lane = 0; lane < edge->lane_count; lane++) {
            if (!lane_suits(&lanes[lane], type))
                continue;
            builder->remarks.late_starts += !is_first;
            trip->depart_m = is_first ? trip->depart_m : 0;
            return;
        }
        if (trip->first_step == trip->end_step) {
            builder->remarks.unplaced++;
            trip->queue = QF_NONE;
            return;
        }
    }
}

// A car stands for a tick where it is put down, so it tries a tick before it is due.
static CityTrip trip_of(const CityBuilder *builder, const SumoTrip *given) {
    const int where = given->position_choice;
    const double tick =
        ceil((given->depart_s - builder->city->begin_s) / builder->tick_s - 1e-6) - 1;
    return (CityTrip){.depart_tick = (int32_t)fmin(fmax(tick, 0), INT32_MAX - 100),
                      .next = QF_NONE,
                      .type = given->type,
                      .first_step = given->first_step,
                      .end_step = given->first_step + given->step_count,
                      .speed_factor = given->speed_factor,
                      .depart_m =
                          where == SUMO_AT_GIVEN || where == SUMO_AT_RANDOM ? given->depart_m : 0,
                      .arrival_m = given->arrival_m,
                      .speed = given->depart_speed,
                      .lane = (int8_t)(given->lane == SUMO_LANE_FIRST  ? QF_FIRST_LANE
                                       : given->lane == SUMO_LANE_FREE ? QF_FREEST_LANE
                                       : given->lane == SUMO_LANE_BEST ? QF_BEST_LANE
                                                                       : given->lane),
                      .where = where == SUMO_AT_LAST                              ? QF_AT_LAST
                               : where == SUMO_AT_FREE || where == SUMO_AT_RANDOM ? QF_AT_ANY
                                                                                  : QF_AT_GIVEN,
                      .may_slow = given->speed_choice == SUMO_SPEED_AT_MOST};
}

typedef struct {
    uint64_t place;
    int32_t trip;
} Entrant;

static int entrant_compare(const void *first, const void *second) {
    const Entrant *a = first;
    const Entrant *b = second;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place) : a->trip - b->trip;
}

// Trips that ask for the same lane and about the same place enter in their order.
static void queues_form(CityBuilder *builder) {
    enum { PLACE_M = 8 };
    CityTrip *trips = builder->city->trips;
    Entrant *entrants = memory_allocate((size_t)builder->demand->trip_count, sizeof *entrants);
    size_t count = 0;
    for (int32_t id = 0; id < builder->demand->trip_count; id++)
        if (trips[id].queue != QF_NONE)
            entrants[count++] = (Entrant){(uint64_t)trips[id].first_lane << 32 |
                                              (uint64_t)(uint8_t)trips[id].lane << 24 |
                                              (uint64_t)(trips[id].depart_m / PLACE_M),
                                          id};
    qsort(entrants, count, sizeof *entrants, entrant_compare);
    for (size_t i = 0; i < count; i++) {
        const bool follows = i && entrants[i].place == entrants[i - 1].place;
        builder->sizes->queue_count += !follows;
        trips[entrants[i].trip].queue = builder->sizes->queue_count - 1;
        if (follows)
            trips[entrants[i - 1].trip].next = entrants[i].trip;
    }
    free(entrants);
}

// With half as long again for junctions and other cars.
static int32_t cars_expect(const CityBuilder *builder) {
    const SumoTrip *trips = builder->demand->trips;
    const int32_t count = builder->demand->trip_count;
    double load_s = 0;
    for (int32_t junction = 0; junction < builder->sizes->junction_count; junction++)
        load_s += builder->city->loads[junction];
    int32_t most = 0;
    for (int32_t first = 0, last = 0; last < count; last++) {
        while (trips[first].depart_s < trips[last].depart_s - 1.5 * load_s / count)
            first++;
        most = MAX(most, last - first + 1);
    }
    return most;
}

void trips_add(CityBuilder *builder) {
    const SumoDemand *demand = builder->demand;
    City *city = builder->city;
    city->trips = memory_allocate((size_t)demand->trip_count, sizeof(CityTrip));
    for (int32_t id = 0; id < demand->trip_count; id++) {
        city->trips[id] = trip_of(builder, &demand->trips[id]);
        start_find(builder, &demand->trips[id], &city->trips[id]);
    }
    queues_form(builder);
    city->expected_cars = cars_expect(builder);
}
