#include "sim/scenario/profile_limits.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

#define ROUNDING_M_PER_S 1e-3 // by which a profile may pass the limits

// A car with no lag that follows the profile as closely as its limits allow.
typedef struct {
    double accel, brake;
    double excess; // its speed less the profile's
} IdealCar;

// Its acceleration while it is off a profile of this slope, or 0 while it keeps to it.
static double catch_up_of(const IdealCar *car, double slope, double seconds) {
    if (car->excess != 0)
        return car->excess > 0 ? -car->brake : car->accel;
    if ((-car->brake - slope) * seconds > ROUNDING_M_PER_S)
        return -car->brake;
    return (slope - car->accel) * seconds > ROUNDING_M_PER_S ? car->accel : 0;
}

// Follows a stretch of one slope. Returns for how long the car's acceleration stays as it began.
static double ideal_car_follow(IdealCar *car, double slope, double seconds) {
    const double accel = catch_up_of(car, slope, seconds);
    const double met_s = car->excess / (slope - accel);
    if (car->excess != 0 && met_s > 0 && met_s < seconds) {
        car->excess = 0;
        ideal_car_follow(car, slope, seconds - met_s);
        return met_s;
    }
    car->excess += accel != 0 ? (accel - slope) * seconds : 0;
    return seconds;
}

void profile_limits_apply(Job *job, const VehicleModel *leader) {
    enum { FOR_EVER_STEPS = INT32_MAX };
    Knot *given = job->knots;
    int32_t *count = &job->model.leader.knot_count;
    const Knot *end = given + *count;
    IdealCar car = {leader->max_accel, leader->max_brake, 0};
    job->knots = NULL;
    *count = 0;
    for (const Knot *knot = given; knot < end; knot++) {
        const Knot *next = knot + 1;
        const int64_t steps = next < end ? next->step - knot->step : FOR_EVER_STEPS;
        if (!steps && !knot->step) // nothing comes before a jump at the very start
            car.excess += knot->speed - next->speed;
        if (!steps) // the later of two at one step is the one that counts
            continue;
        // Its line holds up to the step before the next knot, and from there the speed may jump.
        const double seconds = (double)(steps - 1) * job->step_s;
        Knot part = *knot;
        part.catch_up = (float)catch_up_of(&car, knot->slope, seconds);
        APPEND(job->knots, *count) = part;
        const double held_s = ideal_car_follow(&car, knot->slope, seconds);
        if (held_s < seconds) {
            const double held_steps = round(held_s / job->step_s);
            part.step += (int64_t)held_steps;
            part.speed = (float)(knot->speed + knot->slope * held_steps * job->step_s);
            part.catch_up = (float)catch_up_of(&car, 0, 0);
            APPEND(job->knots, *count) = part;
        }
        while (end - next > 1 && next[1].step == next->step)
            next++;
        if (next < end)
            ideal_car_follow(&car,
                             (next->speed - knot->speed - knot->slope * seconds) / job->step_s,
                             job->step_s);
    }
    free(given);
}
