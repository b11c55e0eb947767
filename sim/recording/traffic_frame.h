// A frame of the replay on a network. viewer/traffic_data.js reads these as they lie.
#pragma once

#include "monitor/collect/replay_buffer.h"
#include "sim/core/job.h"

enum { REPLAYED_TRAFFIC = 2000 };

typedef struct {
    float x, y;              // from the first waypoint
    uint32_t waypoint_state; // four times its waypoint, plus its state
    uint16_t mark, heading;  // the low half of the one, and the high half of the other
    int32_t departed_tick;   // once it has
    union {
        struct {
            int16_t speed;       // in the scene's `speed_step`
            int16_t predecessor; // in its platoon, if that car is replayed; or else QF_NONE
        };
        int32_t arrived_tick; // in their place, once it has
    };
} ReplayedCar;

// What a program has made of a lane's light, as in `light_orders`.
typedef struct {
    int32_t light, since_tick;
} ReplayedOrder;

// The first worker's cars are followed by an order for each lane that ends at a light.
typedef struct {
    int32_t tick;
    ReplayedCar cars[];
} TrafficFrame;

// With fewer frames for more cars or a larger map, so that any page is of a size to open.
ReplayShape traffic_frame_shape(const Job *job, int32_t worker);

// In m/s.
double traffic_frame_speed_step(const Job *job);

// Takes `frame` on to `tick` from the tick before, or from all zero. `samples` are the kernel's.
void traffic_frame_advance(TrafficFrame *frame, ReplayShape shape, const Job *job,
                           double speed_step, const QfTrafficSample *samples, int32_t tick);

bool traffic_frame_has_orders(const TrafficFrame *frame, ReplayShape shape, const Job *job,
                              const int32_t *light_orders);
void traffic_frame_set_orders(TrafficFrame *frame, ReplayShape shape, const Job *job,
                              const int32_t *light_orders, int32_t since_tick);
