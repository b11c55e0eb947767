// How a car asks for the next connector on its way, gets it, and may have to give it up.
#pragma once

#include "agents/traffic/outlook.h"

// Cars pass a line in the order in which they will stand before it.
INLINE void qf_look_at_queue(const QfDriver *driver, QfOutlook *outlook, int32_t car,
                             GLOBAL const QfPresence *other) {
    GLOBAL const QfPresence *own = driver->own;
    const int32_t its_last = other->claim.legs - 1;
    if (other->legs[its_last] == QF_NONE)
        return;
    for (int32_t leg = 0; leg < own->claim.legs && leg + 1 < outlook->behind_leg; leg++) {
        if (own->legs[leg] != other->legs[its_last])
            continue;
        const bool is_by_claim = leg > 0 && its_last > 0 &&
                                 other->legs[its_last - 1] != own->legs[leg - 1] &&
                                 qf_rule_at(driver->network, own->legs[leg - 1]) != QF_RULE_NONE;
        if (is_by_claim ? qf_is_earlier(other->claim.ticks[its_last - 1], car,
                                        own->claim.ticks[leg - 1], driver->id)
                        : other->starts_m[its_last + 1] < own->starts_m[leg + 1])
            outlook->behind_leg = leg + 1;
    }
}

// Whether a car may yet have to wait on a lane. One that holds the connector beyond will
// leave it, unless it stands still, or a light makes it give that up.
INLINE bool qf_occupies(QfNetwork network, GLOBAL const QfPresence *other, int32_t road) {
    for (int32_t leg = 0; leg < other->claim.legs; leg++)
        if (other->legs[leg] == road &&
            (leg == other->claim.legs - 1 || other->stood_ticks ||
             qf_rule_at(network, other->legs[leg + 1]) == QF_RULE_LIGHTS))
            return true;
    return false;
}

// Room on a short lane may only ever come free while one car's light is red. So once that car has
// waited long, cars that came later leave it a place.
INLINE bool qf_is_promised(const QfDriver *driver, GLOBAL const QfPresence *other, int32_t exit) {
    const int32_t ticket = other->claim.ticket;
    const int32_t own_ticket = driver->own->claim.ticket;
    const int32_t leg = other->claim.legs;
    return ticket != QF_NONE && other->claim.has_room &&
           (own_ticket == QF_NONE || ticket < own_ticket) && qf_is_overdue(driver, ticket) &&
           leg < QF_LEGS - 1 && other->legs[leg + 1] == exit &&
           qf_rule_at(driver->network, other->legs[leg]) == QF_RULE_LIGHTS &&
           !driver->network.light_orders[other->legs[leg - 1]];
}

// With all the power of its brakes, after the time that they take to answer.
INLINE bool qf_can_stop(const QfDriver *driver, float distance) {
    const float speed = driver->own->speed;
    const float answer_s = 0.5f * qf_easing_s(driver->network.model);
    return speed * (answer_s + 0.5f * speed / driver->max_brake) <= distance;
}

// Whether a program has kept its car standing for some seconds, with the right of way and a clear
// road.
INLINE bool qf_stalls(const QfDriver *driver, const QfOutlook *outlook, int32_t leg) {
    const Model *model = driver->network.model;
    const int32_t ticks = 1 + (int32_t)(5.0f / qf_tick_s(model));
    return driver->is_external && driver->own->stood_ticks >= ticks &&
           driver->tick - driver->own->claim.ticks[leg] >= ticks &&
           outlook->room > 0.5f * model->length_m;
}

// Gives up connectors before which the light has changed or another car has come in, and those
// that it does not use.
INLINE void qf_claim_review(const QfDriver *driver, const QfOutlook *outlook,
                            GLOBAL QfClaim *claim) {
    GLOBAL const QfPresence *own = driver->own;
    for (int32_t leg = claim->legs - 2; leg > 0; leg -= 2) {
        if ((leg < outlook->behind_leg && !qf_stalls(driver, outlook, leg) &&
             qf_light(driver->network, own->legs[leg], driver->tick) <= QF_GREEN) ||
            qf_rule_at(driver->network, own->legs[leg]) == QF_RULE_NONE ||
            !qf_can_stop(driver, own->starts_m[leg]))
            continue;
        claim->legs = leg;
        claim->ticket = QF_NONE;
        claim->is_ready = false;
    }
}

// The connector that a car is near enough to ask for, or QF_NONE. Its exit must be among the legs.
INLINE int32_t qf_connector_wanted(const QfDriver *driver) {
    GLOBAL const QfPresence *own = driver->own;
    const int32_t leg = own->claim.legs;
    return own->state == QF_DRIVING && (driver->wanted_speed > 0.0f || driver->is_external) &&
                   leg < QF_LEGS - 1 && own->starts_m[leg] <= qf_horizon(driver)
               ? own->legs[leg]
               : QF_NONE;
}

// A claim follows a request that others have had a tick to see, so two cars never both count on the
// last room of an exit.
INLINE void qf_claim_ask(const QfDriver *driver, const QfOutlook *outlook, bool has_room,
                         GLOBAL QfClaim *claim) {
    const QfNetwork network = driver->network;
    GLOBAL const QfPresence *own = driver->own;
    const int32_t leg = claim->legs;
    const int32_t rule = qf_rule_at(network, own->legs[leg]);
    const bool has_stopped = own->starts_m[leg] < 0.5f * network.model->length_m &&
                             (float)own->stood_ticks * qf_tick_s(network.model) >= 0.5f;
    if (leg >= outlook->behind_leg)
        claim->ticket = QF_NONE;
    else if (claim->ticket == QF_NONE && (rule != QF_RULE_STOP || has_stopped))
        claim->ticket = driver->tick;
    claim->has_room = has_room;
    claim->is_ready = claim->ticket != QF_NONE && has_room &&
                      qf_light(network, own->legs[leg], driver->tick) <= QF_GREEN;
    if (rule != QF_RULE_NONE &&
        !(claim->is_ready && own->claim.is_ready && outlook->foe == QF_NONE))
        return;
    claim->ticks[leg] = driver->tick;
    claim->legs += 2;
    claim->ticket = QF_NONE;
    claim->is_ready = false;
}
