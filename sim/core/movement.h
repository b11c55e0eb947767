// How a car moved over one tick, as its states at both ends, and where it was in between.
#pragma once

#include "agents/models/state.h"
#include "sim/road/route.h"

// A car's true state at the start of a tick.
typedef struct {
    uint32_t mark;
    float along, speed;
    Outline outline; // only with zones or external cars
} CarState;

typedef struct {
    int32_t tick; // that of `to`
    int32_t car;  // numbered across worlds
    CarState from, to;
} Movement;

typedef struct {
    Movement *items;
    size_t count, capacity;
} Movements;

// Lengthens the list, and returns the first of the new items.
Movement *movements_extend(Movements *list, size_t count);

// A distance as c[0] t + c[1] t^2 + c[2] t^3, for t from 0 to 1 over the tick.
typedef struct {
    double c[3];
} Cubic;

static inline double cubic_at(Cubic cubic, double t) {
    return t * (cubic.c[0] + t * (cubic.c[1] + t * cubic.c[2]));
}

// Whether the car's contacts are those of its outline, wherever it is.
static inline bool car_state_has_swerved(const Model *model, CarState state) {
    return model_uses(model, QF_FEATURE_STRAYS) && (state.outline.heading & QF_SWERVED);
}

// Whether any of them has, by the end of the tick.
bool movements_have_swerved(const Model *model, const Movement *movements, int32_t count);

// Along the route.
double movement_distance_m(const Route *route, const Movement *movement);

// That distance over the tick. It meets both speeds, unless the car would have to turn back for
// that, and so is exact at a constant acceleration.
Cubic movement_progress(const Route *route, const Movement *movement, double tick_s);

// Whether a contact along the route may have begun, by the kernel's own test. `ahead` is of the
// car before it in the fleet, which for car 0 is the last.
bool movement_is_close(const Model *model, const Movement *movement, const Movement *ahead);
