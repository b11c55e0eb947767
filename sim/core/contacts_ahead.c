// Contacts along the route: one begins whenever a car's front reaches another's rear.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/order.h"
#include "sim/core/contacts.h"

// As the range sensor measures it, with `other` moved on by some laps' waypoints.
static double gap_m(const Model *model, CarState own, CarState other, uint32_t laps) {
    const Place place = {.mark = own.mark, .along = own.along};
    return place_distance_to(&model->route, place, other.mark + laps, other.along) -
           model->length_m;
}

// The laps that bring `other` nearest to `own`.
static uint32_t laps_between(const RouteModel *route, CarState own, CarState other) {
    const double laps = (double)(int32_t)(own.mark - other.mark) / route->waypoint_count;
    return route->closed ? (uint32_t)llround(laps) * (uint32_t)route->waypoint_count : 0;
}

// How often a gap closes as it moves straight from one value to another. On a loop it closes again
// at each lap.
static int64_t closings(const Route *route, double from_m, double to_m) {
    if (to_m >= from_m)
        return 0;
    return route->model.closed
               ? (int64_t)(ceil(from_m / route->length_m) - ceil(to_m / route->length_m))
               : from_m > 0 && to_m <= 0;
}

// The two times, in order, at which the cubic turns. NaN or infinity stands for none.
static void turns_find(Cubic cubic, double times[2]) {
    const double *c = cubic.c;
    const double q = -(c[1] + copysign(sqrt(c[1] * c[1] - 3 * c[2] * c[0]), c[1]));
    const double roots[] = {q / (3 * c[2]), c[0] / q};
    const bool in_order = !(roots[0] > roots[1]);
    times[0] = roots[!in_order];
    times[1] = roots[in_order];
}

bool contacts_overlap_ahead(const Model *model, CarState own, CarState other) {
    const uint32_t laps = laps_between(&model->route, own, other);
    return fabs(gap_m(model, own, other, laps) + model->length_m) <= model->length_m;
}

static void run_into(Contacts *contacts, const Movement *own, const Movement *other) {
    const Job *job = contacts->job;
    if (car_state_has_swerved(&job->model, own->to) ||
        car_state_has_swerved(&job->model, other->to))
        return;
    const uint32_t laps = laps_between(&job->model.route, own->from, other->from);
    const double first_m = gap_m(&job->model, own->from, other->from, laps);
    if (own->tick == 1 && first_m <= 0 && first_m > -job->model.length_m)
        contacts_add(contacts, 0, own->car, other->car, false);

    const Cubic behind = movement_progress(&job->route, own, job->tick_s);
    Cubic change = movement_progress(&job->route, other, job->tick_s);
    for (int i = 0; i < 3; i++)
        change.c[i] -= behind.c[i];
    double times[2];
    turns_find(change, times);
    int64_t count = 0;
    double from_m = first_m;
    for (int i = 0; i < 2; i++) {
        const double turn_m = first_m + cubic_at(change, times[i]);
        const bool is_within = times[i] > 0 && times[i] < 1;
        count += is_within ? closings(&job->route, from_m, turn_m) : 0;
        from_m = is_within ? turn_m : from_m;
    }
    count += closings(&job->route, from_m, gap_m(&job->model, own->to, other->to, laps));
    for (; count > 0; count--)
        contacts_add(contacts, own->tick, own->car, other->car, false);
}

static bool is_close(const Job *job, const Movement *movements, int32_t count, int32_t index) {
    const Movement *own = &movements[index];
    const Movement *before = &movements[index ? index - 1 : count - 1];
    const int32_t position = own->car % job->model.vehicles;
    return before->car - (own->car - position) == plan_car_ahead(&job->plan, position) &&
           movement_is_close(&job->model, own, before);
}

// The cars within CONTACT_PLACES of a close one, either way round the fleet. Returns how many.
static int32_t candidates_choose(Contacts *contacts, const Movement *movements, int32_t count) {
    const Job *job = contacts->job;
    const int32_t vehicles = job->model.vehicles;
    int32_t first = 0;
    while (first < count && !is_close(job, movements, count, first))
        first++;
    if (first == count)
        return 0;
    struct Candidate *candidates = contacts->candidates;
    memset(candidates, 0, (size_t)count * sizeof *candidates);
    for (int32_t way = -1; way <= 1; way += 2) {
        int32_t close_car = 0;
        for (int32_t passed = 0; passed < count; passed++) {
            const int32_t index = (first + way * passed + count) % count;
            const int32_t car = movements[index].car;
            close_car = is_close(job, movements, count, index) ? car : close_car;
            if ((way * (car - close_car) + vehicles) % vehicles <= CONTACT_PLACES)
                candidates[index].movement = &movements[index];
        }
    }
    int32_t chosen = 0;
    for (int32_t index = 0; index < count; index++)
        if (candidates[index].movement)
            candidates[chosen++].movement = candidates[index].movement;
    return chosen;
}

static int start_compare(const void *a, const void *b) {
    return order_ascending(((const struct Candidate *)a)->start_m,
                           ((const struct Candidate *)b)->start_m);
}

// Sorts them along the route. Returns the distance beyond which no two can have touched.
static double candidates_sort(Contacts *contacts, int32_t count) {
    const Job *job = contacts->job;
    const Route *route = &job->route;
    const uint32_t origin = contacts->candidates[0].movement->from.mark;
    double forwards_m = 0;
    double backwards_m = 0;
    for (struct Candidate *car = contacts->candidates; car < contacts->candidates + count; car++) {
        const CarState from = car->movement->from;
        const double distance_m = movement_distance_m(route, car->movement);
        car->start_m = (int32_t)(from.mark - origin) * route->spacing_m + from.along;
        if (route->model.closed)
            car->start_m -= floor(car->start_m / route->length_m) * route->length_m;
        forwards_m = fmax(forwards_m, distance_m);
        backwards_m = fmax(backwards_m, -distance_m);
    }
    qsort(contacts->candidates, (size_t)count, sizeof *contacts->candidates, start_compare);
    return 1.001 * (job->model.length_m + forwards_m + backwards_m); // gaps are rounded to float
}

void contacts_find_ahead(Contacts *contacts, const Movement *movements, int32_t count) {
    const Route *route = &contacts->job->route;
    count = candidates_choose(contacts, movements, count);
    if (!count)
        return;
    const struct Candidate *cars = contacts->candidates;
    const double reach_m = candidates_sort(contacts, count);
    for (int32_t i = 0; i < count; i++) {
        // Past the end of a loop, for the pairs that are not met the direct way.
        for (int32_t k = i + 1; k < (route->model.closed ? i + count : count); k++) {
            const struct Candidate *other = &cars[k % count];
            const double apart_m = other->start_m - cars[i].start_m;
            if (apart_m + (k < count ? 0 : route->length_m) > reach_m)
                break;
            if (k >= count && -apart_m <= reach_m)
                continue;
            run_into(contacts, cars[i].movement, other->movement);
            run_into(contacts, other->movement, cars[i].movement);
        }
    }
}
