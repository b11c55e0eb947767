// What a follower's controller sees: measurements and beacons, never the truth. SI units.
#pragma once

#include "agents/models/lidar.h"
#include "agents/models/network.h"
#include "agents/models/sensors.h"

// The newest beacon on one radio link.
typedef struct {
    bool fresh;     // false if it is older than v2v.timeout, or there is no such link
    int32_t index;  // the sender's position in the fleet
    int32_t places; // by which the sender is ahead in the fleet; negative if it is behind
    float distance; // centre to centre along the route, moved forward by the beacon's age
    float speed, accel;
    float command; // the acceleration that the sender asked for
    float age;
    float x, y, heading; // on a network: its pose as it sent the beacon
} Heard;

// On a network: the junction that a car is in, or else the next on its way.
typedef struct {
    int32_t number; // -1 if there is none in sight
    float distance; // from the front bumper to the stop line; negative once past it
    float length;   // of the way through
    float turn;     // of that way, in radians to the left
    int32_t light;  // QF_NO_LIGHT, QF_GREEN, QF_AMBER or QF_RED
    bool has_right_of_way;
} QfNextJunction;

// The newest scan. qf_lidar_distance and qf_lidar_angle give its beams.
typedef struct {
    int32_t beams; // 0 for a car that has no lidar
    float age;
    float first_angle, angle_step;
    GLOBAL const float *distances;
} QfLatestScan;

// The workings of car_hears.
typedef struct {
    const Model *model;
    GLOBAL const InboxTile *links;
    int lane;
    int32_t tick, step;
    uint32_t mark;
    float along;
    GLOBAL const QfNeighbourTile *neighbours; // these two are for a network
    float travel;                             // since the start of the tick
    GLOBAL const QfNeighbour *own_neighbours; // in a city, in place of those
} Inbox;

typedef struct {
    int32_t index;    // its place in its platoon, which on a route is its number
    int32_t id;       // its number
    float time, step; // since the start, and between two calls
    float speed, accel;
    float gap;          // by the range sensor, bumper to bumper
    float gap_rate;     // positive when it opens
    float last_command; // the acceleration that this car asked for a step ago
    float length, headway, standstill;
    float headway_blend; // how far a lag of one headway moves in one step: 1 - exp(-step / headway)
    Heard predecessor, leader;
    int32_t link_count; // for car_hears; some of the links may be absent, and are never fresh

    QfLatestScan lidar;

    // On a network.
    int32_t ahead; // the number of the car ahead, or -1
    float wanted_speed;
    float x, y, heading; // its own pose, as it believes
    QfNextJunction junction;

    float memory[MEMORY_FLOATS]; // a controller file's own: zeros at first, and then kept
    bool fall_back;              // set by a controller that lacks the data that it needs
    Inbox inbox;
} Car;

// From ahead, positive to the left.
INLINE float qf_lidar_angle(const Car *car, int32_t beam) {
    return car->lidar.first_angle + (float)beam * car->lidar.angle_step;
}

// Infinite for no return, or no such beam.
INLINE float qf_lidar_distance(const Car *car, int32_t beam) {
    return beam >= 0 && beam < car->lidar.beams ? car->lidar.distances[beam] : QF_NO_RETURN;
}

// Of a beacon that was sent at tick `sent`.
INLINE float qf_age_steps(const Model *model, int32_t tick, int32_t step, int32_t sent) {
    return (float)(tick - sent) * (float)model->steps_per_tick + (float)step;
}

INLINE Heard qf_neighbour_heard(const Car *car, int32_t which) {
    const Model *model = car->inbox.model;
    const QfNeighbour held =
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a city's cars all have them
        qf_in_city(model) ? car->inbox.own_neighbours[which]
                          : qf_neighbour_load(car->inbox.neighbours + which, car->inbox.lane);
    const float age_steps = qf_age_steps(model, car->inbox.tick, car->inbox.step, held.tick);
    Heard heard;
    heard.fresh = (held.tick != QF_NONE) & (age_steps <= model->radio.timeout_steps);
    heard.index = held.sender;
    heard.places = held.places;
    heard.age = age_steps * model->step_s;
    heard.distance = held.distance + held.is_along * (held.speed * heard.age - car->inbox.travel);
    heard.speed = held.speed;
    heard.accel = held.accel;
    heard.command = held.command;
    heard.x = model->network.origin.x + held.x;
    heard.y = model->network.origin.y + held.y;
    heard.heading = angle_to_radians(held.heading);
    return heard;
}

INLINE Heard car_hears(const Car *car, int32_t link) {
    const Model *model = car->inbox.model;
    if (qf_on_network(model))
        return qf_neighbour_heard(car, QF_FIRST_LINK + link);
    GLOBAL const InboxTile *inbox = car->inbox.links + link;
    const int lane = car->inbox.lane;
    const Beacon beacon = beacon_load(&inbox->beacon, lane);
    const float age_steps =
        qf_age_steps(model, car->inbox.tick, car->inbox.step, inbox->tick[lane]);
    Heard heard;
    heard.index = (int32_t)inbox->sender[lane];
    const bool over_the_line =
        (model->leader.follows != 0) & (car->index == 0) & (heard.index == model->vehicles - 1);
    const uint32_t marks = beacon.mark + lap_for(model, over_the_line) - car->inbox.mark;
    heard.fresh = (inbox->slot[lane] != NO_SLOT) & (age_steps <= model->radio.timeout_steps);
    heard.places = over_the_line ? 1 : car->index - heard.index;
    heard.age = age_steps * model->step_s;
    heard.distance = (float)(int32_t)marks * model->route.spacing_m +
                     (beacon.along - car->inbox.along) + beacon.speed * heard.age;
    heard.speed = beacon.speed;
    heard.accel = beacon.accel;
    heard.command = beacon.command;
    heard.x = heard.y = heard.heading = 0.0f;
    return heard;
}

// Fills in `predecessor` and `leader`, which come first among the links.
INLINE void car_listen(Car *car) {
    if (qf_on_network(car->inbox.model)) {
        car->predecessor = qf_neighbour_heard(car, QF_PREDECESSOR);
        car->leader = qf_neighbour_heard(car, QF_LEADER);
        return;
    }
    const Heard first = car_hears(car, 0);
    const Heard second = car_hears(car, car->link_count > 1);
    const uint32_t first_leads = mask_of(first.index == 0);
    car->predecessor = first;
    car->predecessor.fresh = first.fresh & (first.places == 1);
    car->leader.fresh = (first.fresh & (first.index == 0)) | (second.fresh & (second.index == 0));
    car->leader.index = 0;
    car->leader.places = car->index;
    car->leader.distance = choose_float(first_leads, first.distance, second.distance);
    car->leader.speed = choose_float(first_leads, first.speed, second.speed);
    car->leader.accel = choose_float(first_leads, first.accel, second.accel);
    car->leader.command = choose_float(first_leads, first.command, second.command);
    car->leader.age = choose_float(first_leads, first.age, second.age);
    car->leader.x = car->leader.y = car->leader.heading = 0.0f;
}
