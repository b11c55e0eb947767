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
} QfConcern;

INLINE QfConcern qf_concern_of(const QfDriver *driver) {
    GLOBAL const QfPresence *own = driver->own;
    const int32_t wanted = qf_connector_wanted(driver);
    QfConcern concern = {0, 0, 0, own->claimed, 0, QF_NONE};
    for (int32_t leg = 0; leg < QF_LEGS && own->legs[leg] != QF_NONE; leg++) {
        GLOBAL const QfRoad *road = driver->network.roads + own->legs[leg];
        concern.legs |= qf_road_set(own->legs[leg]);
        concern.forking |= road->forking;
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
    if (!((concern->legs & first) | in_junction | on_lane))
        return;
    const float distance = concern->legs & first ? qf_distance_ahead(driver->own, other) : QF_FAR_M;
    if (distance < QF_FAR_M)
        qf_follow(driver, outlook, car, distance, other->speed);
    if (in_junction)
        qf_look_at_junctions(driver, outlook, car, other);
    if (!on_lane)
        return;
    qf_look_at_queue(driver, outlook, car, other);
    if (concern->exit != QF_NONE && qf_occupies(driver->network, other, concern->exit) &&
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
