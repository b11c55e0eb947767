#include "sim/core/movement.h"

#include <stdlib.h>

#include "agents/models/sensors.h"
#include "base/memory.h"

Movement *movements_extend(Movements *list, size_t count) {
    list->count += count;
    if (list->count > list->capacity || !list->items) {
        list->capacity = list->count + list->count / 2 + 1;
        list->items = memory_required(reallocarray(list->items, list->capacity, sizeof(Movement)));
    }
    return list->items + list->count - count;
}

bool movements_have_swerved(const Model *model, const Movement *movements, int32_t count) {
    for (int32_t i = 0; model_uses(model, QF_FEATURE_STRAYS) && i < count; i++)
        if (car_state_has_swerved(model, movements[i].to))
            return true;
    return false;
}

double movement_distance_m(const Route *route, const Movement *movement) {
    return (int32_t)(movement->to.mark - movement->from.mark) * route->spacing_m +
           ((double)movement->to.along - movement->from.along);
}

// Hermite's cubic is monotonic if neither slope is over three times the mean (Fritsch and Carlson).
static double slope_limit(double slope, double mean) {
    const double low = mean < 0 ? 3 * mean : 0;
    const double high = mean < 0 ? 0 : 3 * mean;
    return slope < low ? low : slope > high ? high : slope;
}

Cubic movement_progress(const Route *route, const Movement *movement, double tick_s) {
    const double whole = movement_distance_m(route, movement);
    const double first = slope_limit(movement->from.speed * tick_s, whole);
    const double last = slope_limit(movement->to.speed * tick_s, whole);
    return (Cubic){{first, 3 * whole - 2 * first - last, first + last - 2 * whole}};
}

static Range range_between(const Model *model, int32_t car, CarState own, CarState ahead) {
    return range_sample(model, (Identity){.position = (uint32_t)(car % model->vehicles)},
                        (Place){.mark = own.mark, .along = own.along}, own.speed,
                        (Beacon){ahead.mark, ahead.along, .speed = ahead.speed});
}

bool movement_is_close(const Model *model, const Movement *movement, const Movement *ahead) {
    return qf_is_close(model, movement->tick,
                       range_between(model, movement->car, movement->from, ahead->from),
                       range_between(model, movement->car, movement->to, ahead->to));
}
