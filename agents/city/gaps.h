// Whether a car may be put down on a lane, as it enters the road or changes lanes.
#pragma once

#include "agents/city/look_ahead.h"

// How many cars of a lane's list have their fronts beyond a place.
INLINE int32_t qf_rank_on(const Fleet *fleet, int32_t lane, float at_m) {
    GLOBAL const int32_t *places = qf_places_of(fleet, lane);
    int32_t low = 0;
    for (int32_t high = fleet->lane_lists[lane].count; low < high;) {
        const int32_t middle = (low + high) / 2;
        if (fleet->city_cars[places[middle]].at_m > at_m)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The slot at a rank, or QF_NONE past either end.
INLINE int32_t qf_ranked(const Fleet *fleet, int32_t lane, int32_t rank) {
    return rank >= 0 && rank < fleet->lane_lists[lane].count ? qf_places_of(fleet, lane)[rank]
                                                             : QF_NONE;
}

// The follower may gather speed for a tick before it sees the leader.
INLINE bool qf_is_safe_behind(const QfCityDriver *driver, GLOBAL const QfCityCar *follower,
                              GLOBAL const QfCityCar *leader, float gap_m, float most_crowding) {
    const float speed = follower->speed + driver->fleet->vehicle_types[follower->type].accel *
                                              qf_tick_s(driver->model);
    return gap_m > QF_LEAST_GAP_M &&
           qf_crowding_by(driver->fleet, follower, leader, gap_m) <= most_crowding &&
           qf_stops_within(driver->model, speed, follower->stopping_s,
                           qf_room_to(follower, leader, gap_m));
}

// For the car behind that rank, and for those that have claimed their way onto the lane and count
// on its room.
INLINE bool qf_spares_followers(const QfCityDriver *driver, int32_t lane, int32_t rank,
                                float most_crowding) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityCar *cars = fleet->city_cars;
    const float tail_m = qf_tail_m(driver->car);
    const int32_t behind = qf_ranked(fleet, lane, rank);
    if (behind != QF_NONE && !qf_is_safe_behind(driver, cars + behind, driver->car,
                                                tail_m - cars[behind].at_m, most_crowding))
        return false;
    bool is_claimed = false;
    GLOBAL const QfVisit *visit = 0;
    QF_EACH_VISIT(visit, driver, fleet->lanes[lane].start_junction) {
        GLOBAL const QfConnector *its = fleet->connectors + visit->connector;
        if (its->exit != lane || !(visit->flags & (QF_HAS_CLAIM | QF_WAITS_INSIDE)))
            continue;
        is_claimed = true;
        if (behind == QF_NONE && (visit->flags & QF_HAS_CLAIM) &&
            visit->at_m < its->rail.length_m &&
            !qf_is_safe_behind(driver, cars + visit->slot, driver->car,
                               tail_m + (its->rail.length_m - visit->at_m), most_crowding))
            return false;
    }
    if (!is_claimed)
        return true;
    QfOccupancy taken = qf_occupancy(driver, lane, driver->tick, QF_FOR_ROOM);
    return qf_has_room(driver, lane, &taken);
}

// The nearest car beyond that rank, which may have only its tail on the lane.
INLINE QfBeside qf_leader_at(const QfCityDriver *driver, int32_t lane, int32_t rank) {
    if (!rank)
        return qf_tail_beyond(driver, lane);
    const int32_t slot = qf_ranked(driver->fleet, lane, rank - 1);
    const QfBeside leader = {slot, qf_tail_m(driver->fleet->city_cars + slot)};
    return leader;
}
