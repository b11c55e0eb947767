#include "sim/calibration/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define CLEAR_GAIN 12.5 // of cost, which is five standard deviations
#define SHORTEST_WINDOW_S 2.0
#define LONGEST_WINDOW_S 32.0

// Limits and delays, which count only if the log fits clearly worse without them.
static const Parameter optional[] = {PARAMETER_COMMAND_DELAY, PARAMETER_STEERING_RATE,
                                     PARAMETER_FRICTION,      PARAMETER_STEERING_LIMIT,
                                     PARAMETER_GYRO_DELAY,    PARAMETER_THROTTLE_LIMIT};

static double idle_value(const Estimate *estimate, Parameter parameter) {
    const bool is_delay = parameter == PARAMETER_COMMAND_DELAY || parameter == PARAMETER_GYRO_DELAY;
    return is_delay ? 0 : estimate->most.of[parameter];
}

// Halton's sequence, which spreads points evenly in every dimension and needs no seed.
static double spread(int index, int dimension) {
    static const int primes[PARAMETER_COUNT] = {2,  3,  5,  7,  11, 13, 17, 19, 23,
                                                29, 31, 37, 41, 43, 47, 53, 59, 61};
    double share = 0;
    for (double digit = 1; index; index /= primes[dimension])
        share += (index % primes[dimension]) * (digit /= primes[dimension]);
    return share;
}

// Tries tiles of cars from all over the ranges of the free parameters from `first` to `last`, so
// that descent starts near a car that is nothing like the model.
static void search(Fit *fit, Parameter first, Parameter last, int tiles) {
    Estimate *estimate = &fit->estimate;
    for (int round = 0, index = 1; round < tiles; round++) {
        Candidate tile[TILE_LANES];
        tile[0] = estimate->car;
        for (int lane = 1; lane < TILE_LANES; lane++, index++) {
            tile[lane] = estimate->car;
            int dimension = 0;
            for (Parameter p = first; p <= last; p++) {
                const double *range = parameter_specs[p].search;
                if (estimate->is_free[p] && range[0] > 0)
                    tile[lane].of[p] =
                        fmin(range[0] * pow(range[1] / range[0], spread(index, dimension++)),
                             estimate->most.of[p]);
            }
        }
        residuals_compute(&fit->residuals, tile, &estimate->starts);
        double least = INFINITY;
        for (int lane = 0; lane < TILE_LANES; lane++) {
            const double cost = residuals_cost(&fit->residuals, lane);
            if (cost < least)
                estimate->car = tile[lane];
            least = fmin(least, cost);
        }
    }
}

// A wild fix drags its whole window along, until its trust has fallen.
static void trust_settle(Fit *fit) {
    for (int round = 0; round < 3; round++) {
        estimate_evaluate(&fit->estimate, &fit->residuals);
        residuals_weigh(&fit->residuals);
    }
}

// Whether the estimate, which has just been weighed, is clearly better than another.
static bool is_clearly_better(Fit *fit, const Estimate *other) {
    const double cost = residuals_cost(&fit->residuals, 0);
    estimate_evaluate(other, &fit->residuals);
    return residuals_cost(&fit->residuals, 0) - cost > CLEAR_GAIN;
}

// Frees a parameter that most logs do not show, and keeps it only if this one does.
static bool addition_try(Fit *fit, Parameter parameter) {
    const Estimate without = fit->estimate;
    if (without.is_free[parameter])
        return false;
    fit->estimate.is_free[parameter] = true;
    if (parameter_specs[parameter].search[0] > 0)
        search(fit, parameter, parameter, 1);
    estimate_descend(&fit->estimate, &fit->residuals);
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
    estimate_descend(&without, &fit->residuals);
    fit->residuals.is_weighed = false;
    estimate_evaluate(&with, &fit->residuals);
    fit->is_shown[parameter] = is_clearly_better(fit, &without);
    if (!fit->is_shown[parameter] && !stays_free(fit, parameter))
        fit->estimate = without;
}

static bool has_servo(const DriveLog *log) {
    return log->steering_varies && !log->is_recording && drive_log_shows_turns(log);
}

static bool may_show(const Fit *fit, Parameter parameter) {
    const DriveLog *log = fit->residuals.log;
    switch (parameter) {
    case PARAMETER_THROTTLE_LIMIT:
        return log->most_throttle > USUAL_MAX_THROTTLE + 1e-3;
    case PARAMETER_FRICTION:
        return model_has_tyres(fit->residuals.model);
    case PARAMETER_GYRO_DELAY:
        return has_servo(log) && log->samples[CHANNEL_YAW_RATE];
    case PARAMETER_COMMAND_DELAY:
        return !log->is_recording;
    default:
        return has_servo(log);
    }
}

// Returns whether any was kept.
static bool additions_try(Fit *fit) {
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        any |= may_show(fit, optional[i]) && addition_try(fit, optional[i]);
    return any;
}

static void motor_fit(Fit *fit) {
    Estimate *estimate = &fit->estimate;
    fit->residuals.end_channel = CHANNEL_SPEED + 1;
    for (Parameter p = PARAMETER_MOTOR_GAIN; p <= PARAMETER_MOTOR_LAG; p++)
        estimate->is_free[p] = true;
    estimate->is_free[PARAMETER_START_SPEED] = true;
    estimate->is_free[PARAMETER_COMMAND_DELAY] = fit->residuals.log->is_recording;
    estimate->car.of[PARAMETER_DEAD_BAND] = 0; // within one, nothing has a slope
    trust_settle(fit);
    search(fit, PARAMETER_MOTOR_GAIN, PARAMETER_MOTOR_LAG, 2);
    estimate_descend(estimate, &fit->residuals);
    if (may_show(fit, PARAMETER_THROTTLE_LIMIT))
        addition_try(fit, PARAMETER_THROTTLE_LIMIT);
    fit->residuals.end_channel = CHANNEL_COUNT;
}

static void steering_fit(Fit *fit) {
    const DriveLog *log = fit->residuals.log;
    Estimate *estimate = &fit->estimate;
    bool *is_free = estimate->is_free;
    const bool has_tyres = model_has_tyres(fit->residuals.model);
    is_free[PARAMETER_WHEELBASE] = is_free[PARAMETER_STEERING_BIAS] = true;
    is_free[PARAMETER_START_STEERING] = !log->is_recording;
    is_free[PARAMETER_SERVO_LAG] = is_free[PARAMETER_STEERING_LIMIT] = has_servo(log);
    for (Parameter p = PARAMETER_FRICTION; p <= PARAMETER_REAR_STIFFNESS; p++)
        is_free[p] = has_tyres;
    is_free[PARAMETER_FIX_DELAY] = drive_log_has_fixes(log) && !log->is_recording;
    trust_settle(fit);
    search(fit, PARAMETER_WHEELBASE, PARAMETER_REAR_STIFFNESS, has_tyres ? 16 : 4);
    estimate_descend(estimate, &fit->residuals);
}

// A longer window says more, for as long as the model follows the fixes to within their noise.
static void windows_lengthen(Fit *fit) {
    Residuals *residuals = &fit->residuals;
    const Noise position = residuals->noise[CHANNEL_X];
    const Noise heading = residuals->noise[CHANNEL_HEADING];
    while (residuals->window_s < fmin(LONGEST_WINDOW_S, residuals->log->driven_s)) {
        const Estimate before = fit->estimate;
        residuals->window_s *= 4;
        residuals->rejects = false;
        estimate_descend(&fit->estimate, residuals);
        residuals->rejects = true;
        const bool follows = residuals->noise[CHANNEL_X].deviation < 1.1 * position.deviation &&
                             residuals->noise[CHANNEL_HEADING].deviation < 1.1 * heading.deviation;
        if (!follows) {
            fit->estimate = before;
            residuals->window_s /= 4;
        }
        estimate_descend(&fit->estimate, residuals);
        if (!follows)
            return;
    }
}

double residuals_rms(const Residuals *residuals, Channel channel) {
    double squares = 0;
    double count = 0;
    for (size_t i = residuals->first; i < residuals->end; i++) {
        if (isnan(residuals->log->rows[i].measured[channel]) ||
            residuals->trust[channel][i] <= OUTLIER_TRUST)
            continue;
        squares += pow(residuals->residuals.of[channel][i].of[0], 2);
        count++;
    }
    return sqrt(squares / count);
}

static void moving_fit(Fit *fit) {
    const DriveLog *log = fit->residuals.log;
    motor_fit(fit);
    if (drive_log_shows_turns(log))
        steering_fit(fit);
    additions_try(fit);
    fit->residuals.rejects = true;
    estimate_descend(&fit->estimate, &fit->residuals);
    if (drive_log_has_fixes(log)) {
        windows_lengthen(fit);
        // Without a gyro, only long windows show the finer things.
        if (!log->samples[CHANNEL_YAW_RATE] && additions_try(fit))
            windows_lengthen(fit);
    }
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (may_show(fit, optional[i]))
            removal_try(fit, optional[i]);
    estimate_descend(&fit->estimate, &fit->residuals);
}

static void standing_fit(Fit *fit) {
    fit->estimate.car.of[PARAMETER_DEAD_BAND] = 1;
    estimate_descend(&fit->estimate, &fit->residuals);
    fit->residuals.rejects = true;
    estimate_descend(&fit->estimate, &fit->residuals);
}

// The trust in the held-out rows stays that of the whole fit, so a bad forecast is no outlier.
static void held_out_score(Fit *fit) {
    Residuals *residuals = &fit->residuals;
    const DriveLog *log = residuals->log;
    Estimate earlier = fit->estimate;
    residuals->end = log->held_out;
    estimate_descend(&earlier, residuals);
    residuals->first = log->held_out;
    residuals->end = log->count;
    estimate_evaluate(&earlier, residuals);
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++)
        fit->held_out_rms[channel] = residuals_rms(residuals, channel);
    residuals->first = 0;
    estimate_evaluate(&fit->estimate, residuals);
    residuals_weigh(residuals);
}

// A tyre's force is its stiffness times its friction, so a key's stiffness has both their errors.
static void stiffnesses_convert(Estimate *estimate) {
    const Parameter friction = PARAMETER_FRICTION;
    for (Parameter p = PARAMETER_FRONT_STIFFNESS; p <= PARAMETER_REAR_STIFFNESS; p++) {
        estimate->car.of[p] *= estimate->usual.of[friction] / estimate->car.of[friction];
        for (Parameter other = 0; other < PARAMETER_COUNT; other++)
            estimate->covariance[p][other] -= estimate->covariance[friction][other];
        for (Parameter other = 0; other < PARAMETER_COUNT; other++)
            estimate->covariance[other][p] -= estimate->covariance[other][friction];
    }
}

static void estimate_begin(Estimate *estimate, const DriveLog *log, const VehicleSpec *model) {
    estimate->car = estimate->usual = candidate_usual(model);
    for (Parameter p = 0; p < PARAMETER_COUNT; p++)
        estimate->most.of[p] = parameter_specs[p].most;
    double *most = estimate->most.of;
    most[PARAMETER_THROTTLE_LIMIT] = log->most_throttle;
    most[PARAMETER_STEERING_LIMIT] = fmin(most[PARAMETER_STEERING_LIMIT], log->most_steering);
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        estimate->car.of[optional[i]] = idle_value(estimate, optional[i]);
    if (!(model->steering_rate > 0))
        estimate->usual.of[PARAMETER_STEERING_RATE] =
            parameter_specs[PARAMETER_STEERING_RATE].search[1];
    if (log->is_recording)
        estimate->car.of[PARAMETER_SERVO_LAG] = 0;
    estimate->is_free[PARAMETER_GYRO_BIAS] = log->samples[CHANNEL_YAW_RATE];
    for (size_t s = 0; s < log->stretch_count; s++) {
        const LogRow *row = log->rows + log->stretches[s].first;
        estimate->starts.of[s][PARAMETER_START_STEERING] = within(row->steering, -0.8f, 0.8f);
        while (row < log->rows + log->stretches[s].end - 1 && isnan(row->measured[CHANNEL_SPEED]))
            row++;
        const double speed = row->measured[CHANNEL_SPEED];
        estimate->starts.of[s][PARAMETER_START_SPEED] = log->moves && fabs(speed) < 100 ? speed : 0;
    }
}

void fit_run(Fit *fit, const DriveLog *log, const VehicleSpec *model) {
    enum { LEAST_FIXES = 15 }; // in a window
    memset(fit, 0, sizeof *fit);
    Residuals *residuals = &fit->residuals;
    residuals_open(residuals, log, model);
    const size_t fixes = log->samples[log->samples[CHANNEL_X] ? CHANNEL_X : CHANNEL_HEADING];
    residuals->window_s =
        fmax(SHORTEST_WINDOW_S, fixes ? ceil(LEAST_FIXES * log->driven_s / (double)fixes) : 0);
    estimate_begin(&fit->estimate, log, model);
    if (log->moves)
        moving_fit(fit);
    else
        standing_fit(fit);
    held_out_score(fit);
    if (fit->is_shown[PARAMETER_FRICTION])
        stiffnesses_convert(&fit->estimate);
}

void fit_free(Fit *fit) {
    residuals_close(&fit->residuals);
}
