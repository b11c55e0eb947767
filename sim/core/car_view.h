// One car out of a shard, once it has perceived a control step: the truth, and what it believes.
#pragma once

#include "gpu/shard.h"

enum { NO_SENDER = -1 };

typedef struct {
    int32_t sender; // its position in the fleet, or NO_SENDER
    int32_t tick;
    Beacon beacon;
    Vector centre; // these two are for a network
    Angle heading;
} HeldBeacon;

static inline HeldBeacon held_beacon_of(QfNeighbour held) {
    return (HeldBeacon){held.tick == QF_NONE ? NO_SENDER : held.sender,
                        held.tick,
                        {held.mark, held.along, held.speed, held.accel, held.command},
                        {held.x, held.y},
                        held.heading};
}

// Without noise, the beliefs are copies of the truth.
typedef struct {
    Place place, believed_place;
    Range range, measured_range;
    int32_t sight; // a QF_SEES_
    Body body;
    Angle believed_heading;
    float measured_speed;
    Command command;
    Wariness wariness;
    bool is_absent; // from the road. These three are for a network
    int32_t ahead, platoon_place;
} CarView;

// Its links lie after it. As a flexible member they would keep gcc from dropping unused fields.
static inline const HeldBeacon *car_view_inbox(const CarView *view) {
    return (const HeldBeacon *)(view + 1);
}

static inline size_t car_view_size(int32_t links) {
    return sizeof(CarView) + (size_t)links * sizeof(HeldBeacon);
}

static inline bool car_view_sees_a_car(const CarView *car, bool has_predecessor) {
    return car->sight == QF_SEES_USUAL ? has_predecessor : car->sight == QF_SEES_OTHER;
}

// Without its links.
INLINE CarView car_view_of(const ShardData *data, int32_t tile, int lane) {
    const CarTile *cars = &data->fleet.cars[tile];
    const Belief belief = belief_of(&data->model, &data->fleet, tile);
    CarView view = {.place = place_load(&cars->place, lane),
                    .believed_place = place_load(belief.place, lane),
                    .range = range_load(&cars->range, lane),
                    .measured_range = range_load(belief.range, lane),
                    .body = body_load(&cars->body, lane),
                    .believed_heading = belief.heading[lane],
                    .measured_speed = belief.speed[lane],
                    .command = command_load(&cars->command, lane),
                    .wariness = wariness_load(&cars->wariness, lane)};
    if (qf_may_have_strays(&data->model, &data->fleet, (Tile){.index = tile}))
        view.sight = data->fleet.strays[tile * TILE_LANES + lane].sight;
    if (qf_on_network(&data->model)) {
        const QfCourse course = qf_course_load(&data->fleet.courses[tile], lane);
        view.is_absent = !course.on_road;
        view.ahead = course.ahead;
        view.platoon_place = course.place;
    }
    return view;
}

// Brings the first so many cars, which are of one world, from the device.
bool car_view_pull(Shard *shard, int32_t cars, Error *error);

// With the car's first `links` links, of which some may be absent.
void car_view_take(const ShardData *data, int32_t car, int32_t links, CarView *view);
