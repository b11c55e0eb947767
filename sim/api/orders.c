// The library's orders to cars.

#include <math.h>

#include "sim/api/handles.h"

static bool order_check(const Job *job, const int32_t *cars, size_t count, qfleet_order_kind kind,
                        const double *values, Error *error) {
    if (kind > QFLEET_ORDER_ROUTE)
        return FAIL(error, STATUS_BAD_INPUT, "there is no kind of order %u", kind);
    for (const int32_t *car = cars; car < cars + count; car++) {
        if (!job_car_is_external(job, *car))
            return FAIL(error, STATUS_BAD_INPUT,
                        "car %d takes no orders; load the model with cars.%d.controller=external",
                        *car, *car);
        if (kind == QFLEET_ORDER_THROTTLE && !job_car_model(job, *car)->vehicle.has_motor)
            return FAIL(error, STATUS_BAD_INPUT,
                        "car %d takes no throttle, since its model '%s' has no motor", *car,
                        job_equipment(job, *car)->model_name);
    }
    for (size_t i = 0; kind != QFLEET_ORDER_ROUTE && i < (size_t)job->plan.worlds * count; i++)
        if (!values || !isfinite(values[i]))
            return FAIL(error, STATUS_BAD_INPUT,
                        "the order for car %d in world %zu is not a finite number", cars[i % count],
                        i / count);
    return true;
}

static Order order_amend(Order order, qfleet_order_kind kind, double value) {
    if (kind == QFLEET_ORDER_ROUTE)
        return (Order){order.flags & ~ORDER_STEERING, order.drive, 0};
    if (kind == QFLEET_ORDER_STEERING)
        return (Order){order.flags | ORDER_STEERING, order.drive, job_order_value(value)};
    const uint32_t drive = kind == QFLEET_ORDER_ACCEL ? ORDER_ACCEL : ORDER_THROTTLE;
    return (Order){(order.flags & ORDER_STEERING) | drive, job_order_value(value), order.steering};
}

static bool orders_give(qfleet_simulation *simulation, const int32_t *cars, size_t count,
                        qfleet_order_kind kind, const double *values, Error *error) {
    const Job *job = simulation->core.job;
    Shard *shard = &simulation->core.shard;
    OrderTile *orders = shard->data.fleet.orders;
    if (!handle_check_cars(simulation, cars, count, error) ||
        !order_check(job, cars, count, kind, values, error))
        return false;
    for (int32_t world = 0; world < job->plan.worlds; world++) {
        const WorldSlots slots = layout_world(shard->data.shape.layout, world);
        for (size_t i = 0; i < count; i++) {
            const int32_t slot = slots.first + cars[i] * slots.stride;
            const Order before = order_load(&orders[slot / TILE_LANES], slot % TILE_LANES);
            order_store(&orders[slot / TILE_LANES], slot % TILE_LANES,
                        order_amend(before, kind, kind == QFLEET_ORDER_ROUTE ? 0 : *values++));
        }
    }
    return shard_push_all(shard, BUFFER_orders, error);
}

bool qfleet_order_cars(qfleet_simulation *simulation, const int32_t *cars, size_t count,
                       qfleet_order_kind kind, const double *values, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           orders_give(simulation, cars, count, kind, values, &call.error));
}

bool qfleet_order(qfleet_simulation *simulation, int32_t car, qfleet_order_kind kind,
                  const double *values, qfleet_error *error) {
    return qfleet_order_cars(simulation, &car, 1, kind, values, error);
}
