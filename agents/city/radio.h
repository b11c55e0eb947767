// The radio of a city's equipped cars. A car hears those ahead of it on its way. It takes a copy of
// each beacon as that is sent, and holds it until it is due, so the sender need not be there then.
#pragma once

#include "agents/city/departure.h"
#include "agents/models/radio.h"

INLINE GLOBAL QfEquipment *qf_equipment_of(const Model *model, const Fleet *fleet, int32_t slot) {
    return (GLOBAL QfEquipment *)(fleet->equipment + (int64_t)slot * model->city.equipment_words);
}

INLINE GLOBAL QfNeighbour *qf_own_neighbours(GLOBAL QfEquipment *equipment) {
    return (GLOBAL QfNeighbour *)(equipment + 1);
}

// The ring of one link.
INLINE GLOBAL QfFlight *qf_flights_of(const Model *model, GLOBAL QfEquipment *equipment,
                                      int32_t link) {
    return (GLOBAL QfFlight *)(qf_own_neighbours(equipment) + QF_FIRST_LINK +
                               model->network.link_count) +
           (int64_t)link * model->city.flight_ticks;
}

// The cars that one will hear in this tick, most wanted first.
typedef struct {
    int32_t count;
    int32_t slots[QF_CITY_LINKS];
    float orders[QF_CITY_LINKS], gaps_m[QF_CITY_LINKS];
} QfSenders;

// The car ahead comes first, then the platoon's leader, and then the nearest.
INLINE void qf_sender_weigh(const QfCityDriver *driver, QfSenders *senders, int32_t slot,
                            float gap_m, bool is_ahead) {
    const Model *model = driver->model;
    GLOBAL const QfCityCar *other = driver->fleet->city_cars + slot;
    const bool leads = (model->network.hears & HEARS_LEADER) &&
                       other->id == qf_equipment_of(model, driver->fleet, driver->slot)->leader;
    if (slot == driver->slot || !(other->flags & QF_CAR_IS_EQUIPPED) ||
        !(other->flags & QF_CAR_DRIVES) ||
        gap_m + 0.5f * (other->length_m + driver->car->length_m) > model->radio.range_m ||
        !(is_ahead || leads || (model->network.hears & HEARS_ANYONE)))
        return;
    for (int32_t i = 0; i < senders->count; i++)
        if (senders->slots[i] == slot)
            return;
    const float order = is_ahead ? -2.0f * QF_FAR_M : leads ? -QF_FAR_M : gap_m;
    int32_t place = senders->count;
    senders->count += senders->count < model->network.link_count;
    for (; place > 0 && (order < senders->orders[place - 1] ||
                         (order == senders->orders[place - 1] &&
                          qf_precedes(driver->fleet, slot, senders->slots[place - 1])));
         place--) {
        if (place == senders->count)
            continue;
        senders->slots[place] = senders->slots[place - 1];
        senders->orders[place] = senders->orders[place - 1];
        senders->gaps_m[place] = senders->gaps_m[place - 1];
    }
    if (place == senders->count)
        return;
    senders->slots[place] = slot;
    senders->orders[place] = order;
    senders->gaps_m[place] = gap_m;
}

// On the legs that it has looked along.
INLINE void qf_senders_find(const QfCityDriver *driver, QfSenders *senders) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityCar *cars = fleet->city_cars;
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    const float range_m = driver->model->radio.range_m;
    QfStarts starts;
    qf_starts_find(driver, &starts);
    for (int32_t leg = way->front; leg < way->count && starts.of[leg] < range_m; leg++) {
        if (leg & 1) {
            GLOBAL const QfVisit *visit = 0;
            QF_EACH_VISIT(visit, driver, qf_connector_of(driver, leg)->junction) {
                if (visit->connector == way->legs[leg] &&
                    visit->at_m >= at_least(-starts.of[leg], 0.0f) &&
                    visit->at_m < qf_rail_of(driver, leg)->length_m)
                    qf_sender_weigh(driver, senders, visit->slot,
                                    starts.of[leg] + visit->at_m - cars[visit->slot].length_m,
                                    false);
            }
            continue;
        }
        int32_t slot = qf_ranked(fleet, way->legs[leg],
                                 qf_rank_on(fleet, way->legs[leg], -starts.of[leg]) - 1);
        for (; slot != QF_NONE && starts.of[leg] + qf_tail_m(cars + slot) < range_m;
             slot = cars[slot].ahead)
            qf_sender_weigh(driver, senders, slot, starts.of[leg] + qf_tail_m(cars + slot), false);
    }
}

// Beacons that are still on their way are lost with it.
INLINE void qf_city_link_end(const Model *model, GLOBAL QfEquipment *own, int32_t link) {
    GLOBAL QfFlight *flights = qf_flights_of(model, own, link);
    qf_own_neighbours(own)[QF_FIRST_LINK + link] = qf_no_neighbour();
    for (int32_t i = 0; i < model->city.flight_ticks; i++) {
        own->dropped += flights[i].steps != NOTHING;
        own->range_drops += flights[i].steps != NOTHING;
        flights[i].steps = NOTHING;
    }
}

// The control steps that a beacon takes, or NOTHING. A drop is laid to the first of these that
// applies: an outage, a burst, chance.
INLINE int32_t qf_beacon_fate(const QfCityDriver *driver, GLOBAL QfEquipment *own, int32_t link,
                              uint32_t sender, bool is_new) {
    const Model *model = driver->model;
    const RadioModel *radio = &model->radio;
    const Identity who = qf_city_identity(model, driver->car->id);
    bool is_lost =
        radio->loss_threshold && (radio_losses(who, sender, radio->loss_threshold, driver->tick) >>
                                      driver->tick % TICKS_PER_LOSS_DRAW &
                                  1);
    int32_t steps = radio->delay_ticks * model->steps_per_tick + radio->arrival_step;
    if (model_uses(model, FEATURE_CHANNEL)) {
        const Draw draw = random_draw(who, STREAM_CHANNEL, sender, who.position, driver->tick);
        const uint32_t in_burst =
            radio_in_burst(radio, mask_of(!is_new && (own->bursts >> link & 1)), !is_new, draw.a) &
            1;
        bool is_cut = false;
        for (int32_t i = 0; i < radio->outage_count; i++)
            is_cut |=
                schedule_covers(driver->fleet->outages[i], sender, who.position, driver->tick);
        own->bursts = (own->bursts & ~(1u << link)) | in_burst << link;
        is_lost =
            is_cut || (in_burst ? random_chance(draw.b, radio->burst_loss_threshold) : is_lost);
        own->outage_drops += is_cut;
        own->burst_drops += is_lost && !is_cut && in_burst;
        steps += radio_jitter_steps(radio, draw.c);
    }
    own->expected++;
    own->dropped += is_lost;
    return is_lost ? NOTHING : steps;
}

INLINE void qf_beacon_take(const QfCityDriver *driver, GLOBAL QfEquipment *own, int32_t slot,
                           float gap_m) {
    const Model *model = driver->model;
    GLOBAL const QfCityCar *other = driver->fleet->city_cars + slot;
    GLOBAL const QfEquipment *its = qf_equipment_of(model, driver->fleet, slot);
    GLOBAL QfNeighbour *links = qf_own_neighbours(own) + QF_FIRST_LINK;
    int32_t link = QF_NONE;
    for (int32_t i = 0; i < model->network.link_count; i++)
        link = links[i].sender == other->id || (link == QF_NONE && links[i].sender == QF_NONE)
                   ? i
                   : link;
    const bool is_new = links[link].sender == QF_NONE;
    const float along = driver->car->passed_m + driver->car->at_m + gap_m +
                        0.5f * (other->length_m + driver->car->length_m);
    const QfFlight flight = {qf_beacon_fate(driver, own, link, (uint32_t)other->id, is_new),
                             {0, along, other->speed, other->accel, its->command},
                             its->leader,
                             its->place,
                             its->pose.centre,
                             its->pose.heading};
    qf_flights_of(model, own, link)[driver->tick % model->city.flight_ticks] = flight;
    if (!is_new)
        return;
    links[link].sender = other->id;
    links[link].linked_tick = driver->tick;
    links[link].along = along; // these four for a lie that freezes them
    links[link].speed = other->speed;
    links[link].accel = other->accel;
    links[link].command = its->command;
}

// As an equipped car looks: its range sensor's sample, and this tick's beacons.
QF_SELDOM void qf_equipment_sense(const QfCityDriver *driver, const QfCityOutlook *outlook) {
    const Model *model = driver->model;
    GLOBAL const QfCityCar *cars = driver->fleet->city_cars;
    GLOBAL QfEquipment *own = qf_equipment_of(model, driver->fleet, driver->slot);
    const bool has_ahead = outlook->ahead != QF_NONE;
    own->ahead = has_ahead ? cars[outlook->ahead].id : QF_NONE;
    own->range.gap = outlook->gap_m;
    own->range.gap_rate = has_ahead ? cars[outlook->ahead].speed - driver->car->speed : 0.0f;
    if (!model->network.link_count)
        return;
    QfSenders senders;
    senders.count = 0;
    if (has_ahead)
        qf_sender_weigh(driver, &senders, outlook->ahead, outlook->gap_m, true);
    if (model->network.hears != HEARS_PREDECESSOR)
        qf_senders_find(driver, &senders);
    for (int32_t link = 0; link < model->network.link_count; link++) {
        const int32_t sender = qf_own_neighbours(own)[QF_FIRST_LINK + link].sender;
        bool stays = sender == QF_NONE;
        for (int32_t i = 0; i < senders.count; i++)
            stays |= cars[senders.slots[i]].id == sender;
        if (!stays)
            qf_city_link_end(model, own, link);
    }
    for (int32_t i = 0; i < senders.count; i++)
        qf_beacon_take(driver, own, senders.slots[i], senders.gaps_m[i]);
}

INLINE void qf_beacon_deliver(const QfCityDriver *driver, GLOBAL QfEquipment *own,
                              GLOBAL QfNeighbour *held, QfFlight flight, int32_t sent) {
    const Model *model = driver->model;
    const Identity who = qf_city_identity(model, driver->car->id);
    own->delivered++;
    own->overtaken += sent < held->tick;
    if (sent < held->tick)
        return;
    const Beacon last = {0, held->along, held->speed, held->accel, held->command};
    Beacon told = flight.beacon;
    bool is_lie = false;
    for (int32_t i = 0; i < model->radio.lie_count; i++) {
        const Lie lie = driver->fleet->lies[i];
        if (!schedule_covers(lie.when, (uint32_t)held->sender, who.position, sent))
            continue;
        const Draw draw = random_draw(who, STREAM_LIE, (uint32_t)held->sender, (uint32_t)i, sent);
        told = beacon_falsify(model, lie, told, last, sent, random_normals(draw.a, draw.b).x);
        is_lie = true;
    }
    own->falsified += is_lie;
    const Vector forward = direction_of(flight.heading);
    held->x = flight.centre.x + (told.along - flight.beacon.along) * forward.x;
    held->y = flight.centre.y + (told.along - flight.beacon.along) * forward.y;
    held->heading = flight.heading;
    held->tick = sent;
    held->leader = flight.leader;
    held->place = flight.place;
    held->along = told.along;
    held->speed = told.speed;
    held->accel = told.accel;
    held->command = told.command;
}

// The beacons that arrive at this control step, oldest first, and the age of those that are held.
INLINE void qf_beacons_receive(const QfCityDriver *driver, GLOBAL QfEquipment *own, int32_t step) {
    const Model *model = driver->model;
    for (int32_t link = 0; link < model->network.link_count; link++) {
        GLOBAL QfNeighbour *held = qf_own_neighbours(own) + QF_FIRST_LINK + link;
        if (held->sender == QF_NONE)
            continue;
        const int32_t oldest = driver->tick - model->city.flight_ticks + 1;
        for (int32_t sent = oldest > held->linked_tick ? oldest : held->linked_tick;
             sent <= driver->tick - model->radio.delay_ticks; sent++) {
            GLOBAL QfFlight *flight =
                qf_flights_of(model, own, link) + sent % model->city.flight_ticks;
            if (flight->steps != (driver->tick - sent) * model->steps_per_tick + step)
                continue;
            qf_beacon_deliver(driver, own, held, *flight, sent);
            flight->steps = NOTHING;
        }
        const float age = qf_age_steps(model, driver->tick, step,
                                       held->tick == QF_NONE ? held->linked_tick : held->tick);
        own->link_steps++;
        own->age_steps += (uint64_t)age;
        own->stale_steps += age > model->radio.timeout_steps;
        own->peak_age_steps = at_least(age, own->peak_age_steps);
        held->distance = held->along - (driver->car->passed_m + driver->car->at_m);
        held->is_along = 1.0f;
    }
}
