// The radio on a network. Links come and go with the cars in range, and between those two parts
// they are the links of any other fleet. A car then makes sense of what they hold.
#pragma once

#include "agents/control/followers.h"
#include "agents/stages/stage_radio.h"
#include "agents/traffic/bodies.h"
#include "agents/traffic/legs.h"

// One car's end of the radio.
typedef struct {
    const Model *model;
    const Fleet *fleet;
    int lane;
    Identity who;
    int32_t world;
    int32_t start_tick;
    int32_t first_inbox;
    GLOBAL QfJourney *journey;
    GLOBAL QfNeighbourTile *neighbours;
} QfReceiver;

INLINE QfReceiver qf_receiver_of(const Model *model, const Fleet *fleet, Tile tile, int lane) {
    const QfReceiver receiver = {model,
                                 fleet,
                                 lane,
                                 identity_load(&fleet->cars[tile.index].identity, lane),
                                 fleet->courses[tile.index].world[lane],
                                 qf_episodes_of(model, fleet, tile.index)->start_tick[lane],
                                 fleet->plans[tile.index].first_inbox,
                                 qf_journey_of(fleet, tile, lane),
                                 qf_neighbours_of(model, fleet, tile.index)};
    return receiver;
}

#define QF_UNHEARD 3e38f

// The lower, the more a car wants a link to another: the one ahead, its leader, and then the
// nearest. `then` is its world as the beacons were sent.
INLINE float qf_link_order(const QfReceiver *receiver, GLOBAL const QfPresence *then, int32_t car) {
    const Model *model = receiver->model;
    GLOBAL const QfPresence *own = then + receiver->who.position;
    const float squared_m = qf_squared_distance(own->centre, then[car].centre);
    if (car == (int32_t)receiver->who.position || !qf_is_on_road(then[car].state) ||
        !qf_is_on_road(own->state) || !qf_is_on_road(receiver->journey->state) ||
        !(squared_m <= model->radio.range_m * model->radio.range_m))
        return QF_UNHEARD;
    if (car == receiver->journey->ahead)
        return -2.0f;
    if (car == receiver->journey->leader && (model->network.hears & HEARS_LEADER))
        return -1.0f;
    return model->network.hears & HEARS_ANYONE ? squared_m : QF_UNHEARD;
}

// Gives a link to another sender. Beacons of the last one that are still on their way are lost.
INLINE void qf_link_begin(const QfReceiver *receiver, int32_t link, int32_t car, Beacon beacon,
                          int32_t sent) {
    const Model *model = receiver->model;
    const Fleet *fleet = receiver->fleet;
    const int lane = receiver->lane;
    const int32_t index = receiver->first_inbox + link;
    GLOBAL QfNeighbourTile *neighbour = receiver->neighbours + QF_FIRST_LINK + link;
    fleet->inboxes[index].sender[lane] = (uint32_t)car;
    beacon_store(&fleet->inboxes[index].beacon, lane, beacon); // for a lie that freezes it
    neighbour->sender[lane] = car;
    neighbour->tick[lane] = QF_NONE;
    if (!model_uses(model, FEATURE_CHANNEL))
        return;
    const int32_t ring = model->radio.jitter_ticks;
    for (int32_t ticks = 1; ticks < ring && ticks <= sent; ticks++) {
        const int32_t then = receiver->start_tick + sent - ticks;
        GLOBAL int32_t *steps = fleet->jitters[(int64_t)index * ring + then % ring].steps + lane;
        const bool is_on_its_way = *steps >= ticks * model->steps_per_tick;
        fleet->inboxes[index].dropped[lane] += is_on_its_way;
        fleet->channels[index].link.range_drops[lane] += is_on_its_way;
        *steps = NOTHING;
    }
    const Draw draw =
        random_draw(receiver->who, QF_STREAM_NEW_LINK, (uint32_t)car, receiver->who.position, sent);
    fleet->channels[index].link.in_burst[lane] = radio_in_burst(&model->radio, 0, 0, draw.a);
}

// The link that a sender has, or else the one that it can take over, or QF_NONE. Of links that are
// not wanted, the one that has been silent for longest goes first.
INLINE int32_t qf_link_for(const QfReceiver *receiver, GLOBAL const QfPresence *then, int32_t car,
                           float order) {
    GLOBAL const QfNeighbourTile *links = receiver->neighbours + QF_FIRST_LINK;
    const int lane = receiver->lane;
    for (int32_t link = 0; link < receiver->model->network.link_count; link++)
        if (links[link].sender[lane] == car)
            return link;
    int32_t worst = QF_NONE;
    for (int32_t link = 0; link < receiver->model->network.link_count; link++) {
        const int32_t sender = links[link].sender[lane];
        if (sender == QF_NONE)
            return link;
        const float its = qf_link_order(receiver, then, sender);
        if (its > order || (its == order && worst != QF_NONE &&
                            links[link].tick[lane] < links[worst].tick[lane])) {
            worst = link;
            order = its;
        }
    }
    return worst;
}

INLINE void qf_links_choose(const QfReceiver *receiver, int32_t sent) {
    const Model *model = receiver->model;
    const int lane = receiver->lane;
    GLOBAL const QfPresence *then = qf_presences_at(model, receiver->fleet, receiver->world, sent);
    GLOBAL QfNeighbourTile *links = receiver->neighbours + QF_FIRST_LINK;
    GLOBAL InboxTile *inboxes = receiver->fleet->inboxes + receiver->first_inbox;
    for (int32_t car = 0; car < model->vehicles; car++) {
        const float order = qf_link_order(receiver, then, car);
        const int32_t link = order < QF_UNHEARD ? qf_link_for(receiver, then, car, order) : QF_NONE;
        if (link == QF_NONE || links[link].sender[lane] == car)
            continue;
        qf_link_begin(receiver, link, car, then[car].beacon, sent);
        inboxes[link].slot[lane] = NO_SLOT;
    }
    for (int32_t link = 0; link < model->network.link_count; link++) {
        const int32_t car = links[link].sender[lane];
        const bool is_linked = car != QF_NONE && qf_link_order(receiver, then, car) < QF_UNHEARD;
        if (is_linked && inboxes[link].slot[lane] == NO_SLOT) { // its age counts from here
            links[link].linked_tick[lane] = sent;
            inboxes[link].tick[lane] = sent - 1;
        }
        inboxes[link].slot[lane] = is_linked ? car : NO_SLOT;
        receiver->journey->beacons_low += is_linked;
        receiver->journey->beacons_high += is_linked && !receiver->journey->beacons_low;
    }
}

INLINE float qf_beacon_lead(const Model *model, Beacon beacon, uint32_t mark, float along) {
    return (float)(int32_t)(beacon.mark - mark) * model->route.spacing_m + (beacon.along - along);
}

// A falsified position moves the pose along its heading, and a frozen one leaves it where it was.
INLINE QfNeighbour qf_neighbour_take(const QfReceiver *receiver, QfNeighbour neighbour,
                                     Beacon beacon, int32_t sent) {
    GLOBAL const QfPresence *told =
        qf_presences_at(receiver->model, receiver->fleet, receiver->world, sent) + neighbour.sender;
    const float lie =
        qf_beacon_lead(receiver->model, beacon, told->beacon.mark, told->beacon.along);
    const Vector forward = direction_of(told->told_heading);
    if (lie == 0.0f || neighbour.tick == QF_NONE || beacon.mark != neighbour.mark ||
        beacon.along != neighbour.along) {
        neighbour.x = told->told_centre.x + lie * forward.x;
        neighbour.y = told->told_centre.y + lie * forward.y;
        neighbour.heading = told->told_heading;
    }
    neighbour.tick = sent;
    neighbour.leader = told->leader;
    neighbour.place = told->place;
    neighbour.mark = beacon.mark;
    neighbour.along = beacon.along;
    neighbour.speed = beacon.speed;
    neighbour.accel = beacon.accel;
    neighbour.command = beacon.command;
    return neighbour;
}

// Marks of two cars cannot be compared. So this takes the true distance along the road, and moves
// each end of it to where that car was said to be.
INLINE QfNeighbour qf_neighbour_locate(const QfReceiver *receiver, QfNeighbour neighbour,
                                       GLOBAL const QfPresence *now, float ahead_m) {
    const Model *model = receiver->model;
    GLOBAL const QfPresence *own = now + receiver->who.position;
    GLOBAL const QfPresence *other = now + neighbour.sender;
    const bool are_driving = own->state == QF_DRIVING && other->state == QF_DRIVING;
    const float before = are_driving ? qf_distance_ahead(own, other) : QF_FAR_M;
    const float behind = are_driving ? qf_distance_ahead(other, own) : QF_FAR_M;
    const float apart = neighbour.sender == receiver->journey->ahead ? ahead_m
                        : before <= behind                           ? before
                                                                     : -behind;
    const Beacon beacon = {neighbour.mark, neighbour.along, 0.0f, 0.0f, 0.0f};
    const Vector told = {neighbour.x, neighbour.y};
    neighbour.is_along = apart < QF_FAR_M ? 1.0f : 0.0f;
    neighbour.distance = apart < QF_FAR_M
                             ? apart + qf_beacon_lead(model, beacon, other->mark, other->along) -
                                   qf_beacon_lead(model, own->beacon, own->mark, own->along)
                             : SQUARE_ROOT(qf_squared_distance(own->told_centre, told));
    return neighbour;
}

// A car joins the platoon of the one ahead while it hears it, and no stop line parts them. Round a
// loop that is full, the first to hear of itself as the leader stays so.
INLINE int32_t qf_platoon_join(const QfReceiver *receiver, QfNeighbour ahead, int32_t controller,
                               Moment now) {
    const Model *model = receiver->model;
    const int32_t id = (int32_t)receiver->who.position;
    const bool joins =
        ahead.tick != QF_NONE && !receiver->journey->is_parted && controller != CONTROLLER_IDM &&
        controller != CONTROLLER_ACC &&
        qf_age_steps(model, now.tick, now.step, ahead.tick) <= model->radio.timeout_steps &&
        ahead.leader != id && ahead.place + 1 < model->vehicles;
    receiver->journey->leader = joins ? ahead.leader : id;
    return joins ? ahead.place + 1 : 0;
}

INLINE void qf_neighbours_read(const QfReceiver *receiver, Tile tile, Moment now) {
    const Model *model = receiver->model;
    const Fleet *fleet = receiver->fleet;
    const int lane = receiver->lane;
    GLOBAL QfNeighbourTile *links = receiver->neighbours + QF_FIRST_LINK;
    GLOBAL const QfPresence *world = qf_presences_at(model, fleet, receiver->world, now.tick);
    const float ahead_m = fleet->cars[tile.index].range.gap[lane] + model->length_m;
    const QfNeighbour nobody = qf_no_neighbour();
    QfNeighbour ahead = nobody;
    for (int32_t link = 0; link < model->network.link_count; link++) {
        GLOBAL const InboxTile *inbox = fleet->inboxes + receiver->first_inbox + link;
        QfNeighbour neighbour = qf_neighbour_load(links + link, lane);
        const int32_t sent = inbox->tick[lane];
        if (neighbour.sender != QF_NONE && sent >= neighbour.linked_tick && sent > neighbour.tick)
            neighbour =
                qf_neighbour_take(receiver, neighbour, beacon_load(&inbox->beacon, lane), sent);
        if (neighbour.tick == QF_NONE)
            continue;
        neighbour = qf_neighbour_locate(receiver, neighbour, world, ahead_m);
        qf_neighbour_store(links + link, lane, neighbour);
        if (neighbour.sender == receiver->journey->ahead)
            ahead = neighbour;
    }
    const CarModel car = car_model(model, fleet, tile, lane, model_uses(model, FEATURE_MIXED));
    const int32_t place = qf_platoon_join(receiver, ahead, car.follower.controller, now);
    fleet->courses[tile.index].place[lane] = place;
    ahead.places = 1;
    qf_neighbour_store(receiver->neighbours + QF_PREDECESSOR, lane, ahead);
    qf_neighbour_store(receiver->neighbours + QF_LEADER, lane, nobody);
    for (int32_t link = 0; link < model->network.link_count; link++) {
        const bool is_mate =
            links[link].tick[lane] != QF_NONE &&
            links[link].leader[lane] == receiver->journey->leader &&
            links[link].is_along[lane] != 0.0f &&
            (links[link].distance[lane] > 0.0f) == (links[link].place[lane] < place);
        links[link].places[lane] = is_mate ? place - links[link].place[lane] : 0;
        if (is_mate && place && links[link].sender[lane] == receiver->journey->leader)
            qf_neighbour_store(receiver->neighbours + QF_LEADER, lane,
                               qf_neighbour_load(links + link, lane));
    }
}

// Before the links receive the beacons of `sent`.
INLINE void qf_stage_link(const Model *model, const Fleet *fleet, Tile tile, int32_t sent) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        const QfReceiver receiver = qf_receiver_of(model, fleet, tile, lane);
        if (receiver.world != QF_NONE && sent >= receiver.start_tick)
            qf_links_choose(&receiver, sent - receiver.start_tick);
    }
}

// And after they have received.
INLINE void qf_stage_listen(const Model *model, const Fleet *fleet, Tile tile, Moment now) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        const QfReceiver receiver = qf_receiver_of(model, fleet, tile, lane);
        if (fleet->courses[tile.index].on_road[lane])
            qf_neighbours_read(&receiver, tile, qf_own_moment(model, fleet, tile, lane, now));
    }
}
