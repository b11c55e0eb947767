// A car's legs: the road that it is on and the next few, from its way or chosen as it roams.
#pragma once

#include "agents/models/network.h"
#include "agents/models/path.h"
#include "agents/models/random.h"

INLINE bool qf_is_connector(QfNetwork network, int32_t road) {
    return network.roads[road].junction != QF_NONE;
}

// The road after leg `leg - 1`.
INLINE int32_t qf_leg_choose(QfNetwork network, GLOBAL const QfJourney *journey, Identity who,
                             int32_t leg) {
    const QfWay way = journey->way;
    const int32_t index = journey->leg + leg;
    const int32_t before = journey->legs[leg - 1];
    if (before == QF_NONE || !network.roads[before].next_count)
        return QF_NONE;
    if (way.count)
        return way.is_closed || index < way.count ? network.ways[way.first + index % way.count]
                                                  : QF_NONE;
    const Draw draw = random_draw(who, QF_STREAM_WAY, who.position, 0, index);
    return network.roads[before].first_next +
           (int32_t)(draw.a % (uint32_t)network.roads[before].next_count);
}

// Chooses the legs from number `first` on, which is at least 1.
INLINE void qf_legs_fill(QfNetwork network, GLOBAL QfJourney *journey, Identity who, int32_t first,
                         GLOBAL QfCourseTile *course, int lane) {
    for (int32_t leg = first; leg < QF_LEGS; leg++)
        journey->legs[leg] = qf_leg_choose(network, journey, who, leg);
    int32_t marks[4] = {0};
    int32_t shifts[3];
    for (int32_t leg = 0; leg < 3; leg++) {
        const int32_t road = journey->legs[leg];
        marks[leg + 1] = marks[leg] + (road == QF_NONE ? 0 : network.roads[road].waypoint_count);
        shifts[leg] = road == QF_NONE ? 0 : network.roads[road].first_waypoint - marks[leg];
    }
    course->second_mark[lane] = marks[1];
    course->third_mark[lane] = marks[2];
    course->last_mark[lane] = network.trips[who.position].is_placed ? 0 : marks[3] - 1;
    course->first_shift[lane] = shifts[0];
    course->second_shift[lane] = shifts[1];
    course->third_shift[lane] = shifts[2];
}

// route_advance, along a car's first three legs.
INLINE Advance qf_course_advance(const RouteModel *route, QfCourse course, uint32_t mark,
                                 float distance) {
    const int32_t from = (int32_t)(mark - course.first_mark);
    const int32_t wanted = from + nearest_integer(distance * route->waypoints_per_m, 1e8f);
    const int32_t to = wanted < 0 ? 0 : wanted > course.last_mark ? course.last_mark : wanted;
    const int32_t later =
        choose_int32_t(mask_of(to < course.third_mark), course.second_shift, course.third_shift);
    const Advance advance = {
        to + choose_int32_t(mask_of(to < course.second_mark), course.first_shift, later),
        to - from};
    return advance;
}

// A car that is on a connector holds it, whether or not it was given it.
INLINE void qf_claim_cover(QfNetwork network, GLOBAL QfJourney *journey, int32_t tick) {
    if (journey->claim.legs > 0)
        return;
    journey->claim.legs = 1 + qf_is_connector(network, journey->legs[0]);
    journey->claim.ticks[0] = tick;
    journey->claim.ticket = QF_NONE;
    journey->claim.is_ready = false;
}

// As a car passes from its first leg to its second, in `tick`.
INLINE void qf_legs_shift(QfNetwork network, GLOBAL QfJourney *journey, Identity who, int32_t tick,
                          GLOBAL QfCourseTile *course, int lane) {
    for (int32_t leg = 1; leg < QF_LEGS; leg++) {
        journey->legs[leg - 1] = journey->legs[leg];
        journey->claim.ticks[leg - 1] = journey->claim.ticks[leg];
    }
    journey->leg = journey->way.is_closed ? (journey->leg + 1) % journey->way.count
                                          : (journey->leg + 1) & 0x3FFFFFFF;
    journey->claim.legs--;
    qf_claim_cover(network, journey, tick);
    journey->red_lights_run += journey->state == QF_DRIVING &&
                               qf_is_connector(network, journey->legs[0]) &&
                               qf_light(network, journey->legs[0], tick) == QF_RED;
    course->first_mark[lane] += (uint32_t)course->second_mark[lane];
    qf_legs_fill(network, journey, who, QF_LEGS - 1, course, lane);
}

// Whether a car at this waypoint of its first leg has come to the end of its way, or of the map.
INLINE bool qf_is_at_end(QfNetwork network, GLOBAL const QfJourney *journey, int32_t waypoint) {
    if (journey->legs[1] != QF_NONE)
        return false;
    return waypoint >= (journey->way.count ? journey->way.end
                                           : network.roads[journey->legs[0]].waypoint_count - 1);
}

// The lane to which a car must go on from the lane that is, or will be, its leg `leg`.
INLINE int32_t qf_lane_after(QfNetwork network, GLOBAL const QfJourney *journey, int32_t leg) {
    const QfWay way = journey->way;
    const int32_t index = journey->leg + leg + 2;
    if (way.count)
        return way.is_closed || index < way.count ? network.ways[way.first + index % way.count]
                                                  : QF_NONE;
    if (leg >= QF_LEGS || journey->legs[leg] == QF_NONE)
        return QF_NONE;
    GLOBAL const QfRoad *lane = network.roads + journey->legs[leg];
    return lane->next_count == 1 && network.roads[lane->first_next].next_count
               ? network.roads[lane->first_next].first_next
               : QF_NONE;
}

// From centre to centre along the legs of `own`, if `other` is ahead on them; or else QF_FAR_M.
INLINE float qf_distance_ahead(GLOBAL const QfPresence *own, GLOBAL const QfPresence *other) {
    float least = QF_FAR_M;
    UNROLLED for (int32_t leg = QF_LEGS - 1; leg >= 0; leg--) {
        const float distance = own->starts_m[leg] - other->starts_m[0];
        least = choose_float(mask_of((own->legs[leg] == other->legs[0]) & (distance > 0.0f)),
                             distance, least);
    }
    return least;
}
