// What a follower's controller sees: measurements and beacons, never the truth. SI units.
#pragma once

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
} Heard;

// The workings of car_hears.
typedef struct {
    const Model *model;
    GLOBAL const InboxTile *links;
    int lane;
    int32_t tick, step;
    uint32_t mark;
    float along;
} Inbox;

typedef struct {
    int32_t index;    // its position in the fleet
    float time, step; // since the start, and between two calls
    float speed, accel;
    float gap;          // by the range sensor, bumper to bumper
    float gap_rate;     // positive when it opens
    float last_command; // the acceleration that this car asked for a step ago
    float length, headway, standstill;
    float headway_blend; // how far a lag of one headway moves in one step: 1 - exp(-step / headway)
    Heard predecessor, leader;
    int32_t link_count; // for car_hears; some of the links may be absent, and are never fresh

    float memory[MEMORY_FLOATS]; // a controller file's own: zeros at first, and then kept
    bool fall_back;              // set by a controller that lacks the data that it needs
    Inbox inbox;
} Car;

INLINE Heard car_hears(const Car *car, int32_t link) {
    const Model *model = car->inbox.model;
    GLOBAL const InboxTile *inbox = car->inbox.links + link;
    const int lane = car->inbox.lane;
    const Beacon beacon = beacon_load(&inbox->beacon, lane);
    const float age_ticks = (float)(car->inbox.tick - inbox->tick[lane]);
    const float age_steps = age_ticks * (float)model->steps_per_tick + (float)car->inbox.step;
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
    return heard;
}

// Fills in `predecessor` and `leader`, which come first among the links.
INLINE void car_listen(Car *car) {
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
}
