#include "sim/calibration/options.h"

#include "base/memory.h"
#include "sim/calibration/search.h"

#define CLEAR_GAIN 12.5 // of cost, which is five standard deviations

static const Parameter optional[] = {PARAMETER_COMMAND_DELAY, PARAMETER_STEERING_RATE,
                                     PARAMETER_FRICTION,      PARAMETER_STEERING_LIMIT,
                                     PARAMETER_GYRO_DELAY,    PARAMETER_THROTTLE_LIMIT};

static double idle_value(const Estimate *estimate, Parameter parameter) {
    const bool is_delay = parameter == PARAMETER_COMMAND_DELAY || parameter == PARAMETER_GYRO_DELAY;
    return is_delay ? 0 : estimate->most.of[parameter];
}

void options_idle(Estimate *estimate) {
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        estimate->car.of[optional[i]] = idle_value(estimate, optional[i]);
}

// Whether the estimate, which has just been weighed, is clearly better than another.
static bool is_clearly_better(Fit *fit, const Estimate *other) {
    const double cost = residuals_cost(&fit->residuals, 0);
    estimate_evaluate(other, &fit->residuals);
    return residuals_cost(&fit->residuals, 0) - cost > CLEAR_GAIN;
}

static bool may_show(const Fit *fit, Parameter parameter) {
    const DriveLog *log = fit->residuals.log;
    switch (parameter) {
    case PARAMETER_THROTTLE_LIMIT:
        return log->most_throttle > USUAL_MAX_THROTTLE + 1e-3;
    case PARAMETER_FRICTION:
        return model_has_tyres(fit->residuals.model);
    case PARAMETER_GYRO_DELAY:
        return drive_log_shows_servo(log) && log->samples[CHANNEL_YAW_RATE];
    case PARAMETER_COMMAND_DELAY:
        return !log->is_recording;
    default:
        return drive_log_shows_servo(log);
    }
}

bool option_try(Fit *fit, Parameter parameter) {
    const Estimate without = fit->estimate;
    if (fit->is_shown[parameter] || !may_show(fit, parameter))
        return false;
    fit->estimate.is_free[parameter] = true;
    if (parameter_specs[parameter].search[0] > 0)
        estimate_search(&fit->estimate, &fit->residuals, parameter, parameter, 1);
    // The wheelbase may have made up for a limit, so that none looks better by itself. Descent
    // starts well within the steering, since at its edge the limit has next to no slope.
    double *car = fit->estimate.car.of;
    if (parameter == PARAMETER_STEERING_LIMIT &&
        car[parameter] > 0.8 * without.most.of[parameter]) {
        car[parameter] = 0.6 * without.most.of[parameter];
        car[PARAMETER_WHEELBASE] *= 0.8;
    }
    estimate_descend(&fit->estimate, &fit->residuals, ROUGH_GAIN);
    if (is_clearly_better(fit, &without))
        return fit->is_shown[parameter] = true;
    fit->estimate = without;
    estimate_evaluate(&without, &fit->residuals);
    residuals_weigh(&fit->residuals);
    return false;
}

// Steering that stays within the model's limit is taken not to reach the car's, unless the log
// shows that it does. Past that the limit stays free, and widens the uncertainty of what it trades
// with.
static bool stays_free(const Fit *fit, Parameter parameter) {
    return parameter == PARAMETER_STEERING_LIMIT &&
           fit->residuals.log->most_steering > fit->estimate.usual.of[parameter] + 1e-3;
}

// One that was added may only have stood in for another, which came later.
static void removal_try(Fit *fit, Parameter parameter) {
    const Estimate with = fit->estimate;
    if (!with.is_free[parameter])
        return;
    estimate_evaluate(&with, &fit->residuals);
    residuals_weigh(&fit->residuals);
    Estimate without = with;
    without.is_free[parameter] = false;
    without.car.of[parameter] = idle_value(&with, parameter);
    // With the weights of the better fit, a worse one cannot hide its errors as noise.
    fit->residuals.is_weighed = true;
    estimate_descend(&without, &fit->residuals, ROUGH_GAIN);
    fit->residuals.is_weighed = false;
    estimate_evaluate(&with, &fit->residuals);
    fit->is_shown[parameter] = is_clearly_better(fit, &without);
    if (!fit->is_shown[parameter] && !stays_free(fit, parameter))
        fit->estimate = without;
}

// One that is found may uncover another, or make it needless.
void options_settle(Fit *fit) {
    enum { MOST_ROUNDS = 3 };
    for (int round = 0;; round++) {
        for (size_t i = 0; i < COUNT_OF(optional); i++)
            if (may_show(fit, optional[i]))
                removal_try(fit, optional[i]);
        bool any = false;
        for (size_t i = 0; round < MOST_ROUNDS && i < COUNT_OF(optional); i++)
            any |= option_try(fit, optional[i]);
        if (!any)
            return;
    }
}
