// The library's view of the cars, and its orders to them.

#include <math.h>

#include "base/memory.h"
#include "sim/api/handles.h"

// The kernel measures a gap only as the next tick begins, so it is measured here in the same way.
static Range range_now(const ShardData *data, int32_t slot, const CarView *car, int32_t tick) {
    const Identity identity =
        identity_load(&data->fleet.cars[slot / TILE_LANES].identity, slot % TILE_LANES);
    const int32_t ahead = identity.ahead_slot == NO_SLOT ? slot : identity.ahead_slot;
    return range_sample(
        &data->model, identity, car->place, car->body.speed,
        beacon_load(shard_ring_tile(data, shard_truths(data), tick, ahead), ahead % TILE_LANES));
}

// Likewise on a network, where it is also not yet known which car is ahead.
static void ahead_find(const Job *job, const ShardData *data, int32_t car, int32_t tick,
                       CarView *view) {
    const int32_t position = car % job->model.vehicles;
    const QfPresence *world =
        qf_presences_at(&data->model, &data->fleet, car / job->model.vehicles, tick);
    const QfDriver driver = qf_driver_of(&data->model, &data->fleet, job_car_model(job, position),
                                         position, world, tick);
    const QfOutlook outlook = qf_look_round(&driver);
    view->ahead = outlook.ahead;
    view->range = qf_range_of(&data->model, &outlook, view->body.speed);
}

static void strays_see(const ShardData *data, int32_t slot, CarView *car, int32_t tick) {
    const Model *model = &data->model;
    if (!model_uses(model, QF_FEATURE_STRAYS) ||
        !(qf_world_flags(&data->fleet, outlines_at(model, &data->fleet, tick),
                         &data->fleet.strays[slot]) &
          QF_STRAYED)) {
        car->sight = QF_SEES_USUAL;
        return;
    }
    const qf_Sighting seen = qf_sighting(model, &data->fleet, (Tile){.index = slot / TILE_LANES},
                                         slot % TILE_LANES, tick);
    car->range = seen.range;
    car->sight = seen.sight;
}

static bool ranges_pull(Shard *shard, Error *error) {
    return shard_pull_all(shard, BUFFER_presences, error) &&
           shard_pull_all(shard, shard_truths(&shard->data), error) &&
           (!model_uses(&shard->data.model, QF_FEATURE_STRAYS) ||
            (shard_pull_all(shard, BUFFER_outlines, error) &&
             shard_pull_all(shard, BUFFER_strays, error)));
}

static bool figure_find(const char *name, CarFigure *figure, Error *error) {
    const int index = text_index(car_figure_names, name);
    *figure = (CarFigure)index;
    if (index == FIGURE_EST_GAP)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "est_gap is only in a recording, since the range sensor has yet to sample this tick");
    return index >= 0 || FAIL(error, STATUS_BAD_INPUT, "a car has no '%.80s'; a recording has: %s",
                              name, text_list(car_figure_names).text);
}

static bool state_view(qfleet_simulation *simulation, const char *name, const double **values,
                       Error *error) {
    const Job *job = simulation->core.job;
    Shard *shard = &simulation->core.shard;
    const ShardData *data = &shard->data;
    CarFigure figure = 0;
    if (!figure_find(name, &figure, error))
        return false;
    const bool needs_range =
        figure == FIGURE_GAP || figure == FIGURE_GAP_ERROR || figure == FIGURE_AHEAD;
    if (!shard_pull_all(shard, BUFFER_cars, error) ||
        !shard_pull_all(shard, BUFFER_courses, error) ||
        (figure >= FIGURE_EST_X && !shard_pull_all(shard, BUFFER_estimates, error)) ||
        (needs_range && !ranges_pull(shard, error)))
        return false;
    if (!simulation->figures[figure])
        simulation->figures[figure] = memory_allocate((size_t)data->shape.cars, sizeof(double));
    for (int32_t car = 0; car < data->shape.cars; car++) {
        const int32_t slot = layout_slot(data->shape.layout, car);
        CarView own;
        car_view_take(data, car, 0, &own);
        const int32_t tick = shard->ticks_done - shard_start_tick(data, slot);
        if (needs_range && qf_on_network(&job->model)) {
            ahead_find(job, data, car, tick, &own);
        } else if (needs_range) {
            own.range = range_now(data, slot, &own, tick);
            strays_see(data, slot, &own, tick);
        }
        simulation->figures[figure][car] =
            car_figure(job, car % job->model.vehicles, 0, &own, figure);
    }
    *values = simulation->figures[figure];
    return true;
}

bool qfleet_state(qfleet_simulation *simulation, const char *name, const double **values,
                  qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           state_view(simulation, name ? name : "", values, &call.error));
}

static bool order_check(const Job *job, int32_t car, qfleet_order_kind kind, const double *values,
                        Error *error) {
    if (kind > QFLEET_ORDER_ROUTE)
        return FAIL(error, STATUS_BAD_INPUT, "there is no kind of order %u", kind);
    if (car < 0 || car >= job->model.vehicles)
        return FAIL(error, STATUS_BAD_INPUT, "there is no car %d; a world has %d, from 0", car,
                    job->model.vehicles);
    if (!job_car_is_external(job, car))
        return FAIL(error, STATUS_BAD_INPUT,
                    "car %d takes no orders; load the model with cars.%d.controller=external", car,
                    car);
    if (kind == QFLEET_ORDER_THROTTLE && !job_car_model(job, car)->vehicle.has_motor)
        return FAIL(error, STATUS_BAD_INPUT,
                    "car %d takes no throttle, since its model 'lag' has no motor", car);
    for (int32_t world = 0; kind != QFLEET_ORDER_ROUTE && world < job->plan.worlds; world++)
        if (!values || !isfinite(values[world]))
            return FAIL(error, STATUS_BAD_INPUT,
                        "the order for car %d in world %d is not a finite number", car, world);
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

static bool order_give(qfleet_simulation *simulation, int32_t car, qfleet_order_kind kind,
                       const double *values, Error *error) {
    const Job *job = simulation->core.job;
    Shard *shard = &simulation->core.shard;
    OrderTile *orders = shard->data.fleet.orders;
    if (!order_check(job, car, kind, values, error))
        return false;
    for (int32_t world = 0; world < job->plan.worlds; world++) {
        const int32_t slot =
            layout_slot(shard->data.shape.layout, world * job->model.vehicles + car);
        const Order before = order_load(&orders[slot / TILE_LANES], slot % TILE_LANES);
        order_store(&orders[slot / TILE_LANES], slot % TILE_LANES,
                    order_amend(before, kind, kind == QFLEET_ORDER_ROUTE ? 0 : values[world]));
    }
    return shard_push(shard, BUFFER_orders, orders, shard->data.bytes[BUFFER_orders], error);
}

bool qfleet_order(qfleet_simulation *simulation, int32_t car, qfleet_order_kind kind,
                  const double *values, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           order_give(simulation, car, kind, values, &call.error));
}
