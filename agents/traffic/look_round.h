// A car's look at every other of its world. Most have nothing to do with it, which sets of roads
// show at once.
#pragma once

#include "agents/traffic/claims.h"
#include "agents/traffic/right_of_way.h"

// The roads on which another car matters to this one.
typedef struct {
    QfRoadSet legs, forking;      // if it is on them
    QfRoadSet conflicting, lanes; // if it has claimed them
    QfRoadSet barring;            // or will ask for them next
    int32_t exit;                 // of the connector that this one asks for, or QF_NONE
    int32_t last_leg;             // where its way ends among its legs, or else QF_NONE
} QfConcern;

// A car that has passed the end of another's way can still be in front of it: on a road after its
// last, or if that is a connector, after its exit.
INLINE float qf_distance_beyond(const QfDriver *driver, int32_t last_leg,
                                GLOBAL const QfPresence *other) {
    const QfNetwork network = driver->network;
    GLOBAL const QfRoad *road = network.roads + driver->own->legs[last_leg];
    float distance = driver->own->starts_m[last_leg + 1] - other->starts_m[0];
    if (road->junction != QF_NONE && road->next_count && road->first_next != other->legs[0]) {
        road = network.roads + road->first_next;
        distance += (float)road->waypoint_count * network.model->route.spacing_m;
    }
    const int32_t index = other->legs[0] - road->first_next;
    return index >= 0 && index < road->next_count ? distance : QF_FAR_M;
}

INLINE QfConcern qf_concern_of(const QfDriver *driver) {
    GLOBAL const QfPresence *own = driver->own;
    const int32_t wanted = qf_connector_wanted(driver);
    QfConcern concern = {0, 0, 0, own->claimed, 0, QF_NONE, QF_NONE};
    for (int32_t leg = 0; leg < QF_LEGS && own->legs[leg] != QF_NONE; leg++) {
        GLOBAL const QfRoad *road = driver->network.roads + own->legs[leg];
        concern.legs |= qf_road_set(own->legs[leg]);
        concern.forking |= road->forking;
        concern.last_leg = own->legs[QF_LEGS - 1] == QF_NONE ? leg : QF_NONE;
        concern.conflicting |= leg < own->claim.legs ? road->conflicting : 0;
    }
    if (wanted == QF_NONE)
        return concern;
    concern.barring = driver->network.roads[wanted].conflicting;
    concern.conflicting |= concern.barring;
    concern.exit = own->legs[own->claim.legs + 1];
    concern.lanes |= qf_road_set(concern.exit);
    return concern;
}

// For two cars that are both on their ways.
INLINE void qf_look_at(const QfDriver *driver, const QfConcern *concern, QfOutlook *outlook,
                       int32_t car, GLOBAL const QfPresence *other) {
    const QfRoadSet first = qf_road_set(other->legs[0]);
    const QfRoadSet next =
        qf_road_set(other->legs[other->claim.legs < QF_LEGS ? other->claim.legs : 0]);
    const QfRoadSet in_junction = (concern->forking & first) |
                                  (concern->conflicting & other->claimed) |
                                  (concern->barring & next);
    const QfRoadSet on_lane = concern->lanes & other->claimed;
    const float beyond = concern->last_leg == QF_NONE
                             ? QF_FAR_M
                             : qf_distance_beyond(driver, concern->last_leg, other);
    if (beyond > 0.0f && beyond < QF_FAR_M)
        qf_follow(driver, outlook, car, beyond, other->speed);
    if (!((concern->legs & first) | in_junction | on_lane))
        return;
    const float distance = concern->legs & first ? qf_distance_ahead(driver->own, other) : QF_FAR_M;
    if (distance < QF_FAR_M)
        qf_follow(driver, outlook, car, distance, other->speed);
    if (in_junction)
        qf_look_at_junctions(driver, outlook, car, other);
    if (on_lane)
        qf_look_at_queue(driver, outlook, car, other);
    if (concern->exit != QF_NONE &&
        ((on_lane && qf_occupies(driver->network, other, concern->exit)) ||
         qf_is_promised(driver, other, concern->exit)) &&
        !outlook->occupants++)
        outlook->occupant = car;
}

INLINE QfOutlook qf_look_round(const QfDriver *driver) {
    GLOBAL const QfPresence *world = driver->own - driver->id;
    const QfConcern concern = qf_concern_of(driver);
    const bool strays = driver->own->state == QF_STRAYING;
    QfOutlook outlook = {QF_NONE,  QF_FAR_M, 0.0f, QF_NONE, QF_FAR_M, 0.0f,
                         QF_FAR_M, QF_LEGS,  0,    QF_NONE, QF_NONE};
    for (int32_t car = 0; car < driver->network.model->vehicles; car++) {
        GLOBAL const QfPresence *other = world + car;
        if (car == driver->id || !qf_is_on_road(other->state))
            continue;
        if (strays)
            qf_look_straight(driver, &outlook, car, other);
        else if (other->state == QF_STRAYING)
            qf_look_for_stray(driver, &outlook, car, other);
        else
            qf_look_at(driver, &concern, &outlook, car, other);
    }
    return outlook;
}
