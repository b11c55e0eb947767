// Contacts in a city. A body is one rigid part, or if it is long, several that overlap.
#pragma once

#include "agents/city/route.h"
#include "agents/traffic/outlook.h"

INLINE int32_t qf_part_count(const Model *model, float length_m) {
    return 1 + (int32_t)(length_m / model->city.part_m - 1e-4f);
}

// From a car's front, back to the centre of one of its parts.
INLINE float qf_part_setback_m(const Model *model, float length_m, int32_t part) {
    const float part_m = at_most(length_m, model->city.part_m);
    return 0.5f * part_m +
           (part ? (length_m - part_m) * (float)part / (float)(qf_part_count(model, length_m) - 1)
                 : 0.0f);
}

INLINE QfBodyPart qf_part_on(const Model *model, const Fleet *fleet, QfRail rail, float at_m,
                             GLOBAL const QfVehicleType *type) {
    const QfRailPoint pose = qf_rail_pose(fleet->rail_points, rail, at_m);
    const QfBodyPart part = {pose.centre, direction_of(pose.heading),
                             0.5f * at_most(type->length_m, model->city.part_m),
                             0.5f * at_most(type->width_m, rail.width_m)};
    return part;
}

// For a centre at `at_m` along a connector. False if that is on neither it nor one of its lanes.
INLINE bool qf_part_near(const Model *model, const Fleet *fleet, int32_t connector, float at_m,
                         GLOBAL const QfVehicleType *type, QfBodyPart *part) {
    GLOBAL const QfConnector *own = fleet->connectors + connector;
    const QfRail rail = at_m < 0.0f                 ? fleet->lanes[own->entry].rail
                        : at_m > own->rail.length_m ? fleet->lanes[own->exit].rail
                                                    : own->rail;
    const float along_m = at_m < 0.0f                 ? at_m + rail.length_m
                          : at_m > own->rail.length_m ? at_m - own->rail.length_m
                                                      : at_m;
    *part = qf_part_on(model, fleet, rail, along_m, type);
    return along_m >= 0.0f && along_m <= rail.length_m;
}

// The rail that a point of a car's body is on. `*at_m` comes as the distance back from its front,
// and goes as that along the rail.
INLINE QfRail qf_rail_behind(const QfCityDriver *driver, float *at_m) {
    int32_t leg = driver->journey->way.front;
    for (*at_m = driver->car->at_m - *at_m; *at_m < 0.0f && leg > 0;)
        *at_m += qf_rail_of(driver, --leg)->length_m;
    return *qf_rail_of(driver, leg);
}

// Of the centre of the car's length.
INLINE QfRailPoint qf_city_pose(const QfCityDriver *driver) {
    float at_m = 0.5f * driver->car->length_m;
    const QfRail rail = qf_rail_behind(driver, &at_m);
    return qf_rail_pose(driver->fleet->rail_points, rail, at_m);
}

INLINE void qf_note_touch(QfCityOutlook *outlook, int32_t id) {
    outlook->touched = outlook->touched == QF_NONE || id < outlook->touched ? id : outlook->touched;
}

// It counts again only after the car has touched another.
INLINE void qf_contact_count(const QfCityDriver *driver, int32_t other) {
    GLOBAL QfCityJourney *journey = driver->journey;
    if (journey->contacts && journey->touched == other)
        return;
    if (!journey->contacts++) {
        journey->first_touched = other;
        journey->contact_tick = driver->tick;
        journey->touched_at_junction =
            driver->ahead == QF_NONE || driver->fleet->city_cars[driver->ahead].id != other;
    }
    journey->touched = other;
}

// For two cars that are within each other's conflict.
QF_SELDOM bool qf_touches_at_junction(const QfCityDriver *driver, int32_t connector, float at_m,
                                      GLOBAL const QfVisit *visit) {
    const Model *model = driver->model;
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfVehicleType *type = driver->type;
    GLOBAL const QfCityCar *other = fleet->city_cars + visit->slot;
    QfBodyPart own;
    QfBodyPart its;
    for (int32_t i = 0; i < qf_part_count(model, type->length_m); i++)
        for (int32_t k = 0; k < qf_part_count(model, other->length_m); k++)
            if (qf_part_near(model, fleet, connector,
                             at_m - qf_part_setback_m(model, type->length_m, i), type, &own) &&
                qf_part_near(model, fleet, visit->connector,
                             visit->at_m - qf_part_setback_m(model, other->length_m, k),
                             fleet->vehicle_types + other->type, &its) &&
                qf_parts_touch(own, its))
                return true;
    return false;
}
