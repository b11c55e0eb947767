// What a car knows. Controllers are given Measurements, never the state itself.
#pragma once

#include "agents/path.h"

typedef struct {
    Place place;
    Angle heading;
    float speed, accel;
    float gap, gap_rate; // to the car ahead, bumper to bumper; the rate is positive when it opens
    float last_command;  // the acceleration that this car asked for a step ago
    Beacon predecessor;  // meaningful only where the topology has that link
    bool predecessor_is_stale;
} Measurements;

// `mark`, `along` and `speed` are the true state of the car ahead.
INLINE Range range_sample(const Model *model, Identity identity, Place place, float own_speed,
                          uint32_t mark, float along, float speed) {
    // Only on a closed route is anyone ahead of the leader: the last car, a lap behind.
    const uint32_t lap = identity.position == 0 ? (uint32_t)model->route.waypoint_count : 0;
    const float distance = place_distance_to(&model->route, place, mark + lap, along);
    const Range range = {distance - model->vehicle.length_m, speed - own_speed};
    return range;
}

// At control step `step` of tick `tick`.
INLINE Measurements sensors_read(const Model *model, GLOBAL const CarTile *cars,
                                 GLOBAL const InboxTile *first_link, int lane, int32_t tick,
                                 int32_t step) {
    const Body body = body_load(&cars->body, lane);
    const Range range = range_load(&cars->range, lane);
    const float age_ticks = (float)(tick - first_link->tick[lane]);
    const float age_steps = age_ticks * (float)model->steps_per_tick + (float)step;
    Measurements seen;
    seen.place = place_load(&cars->place, lane);
    seen.heading = body.heading;
    seen.speed = body.speed;
    seen.accel = body.accel;
    seen.gap = range.gap + range.gap_rate * ((float)step * model->step_s);
    seen.gap_rate = range.gap_rate;
    seen.last_command = cars->command.accel[lane];
    seen.predecessor = beacon_load(&first_link->beacon, lane);
    seen.predecessor_is_stale = age_steps > model->radio.timeout_steps;
    return seen;
}
