#include "sim/calibration/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define CLEAR_GAIN 12.5 // of cost, which is five standard deviations
#define SHORTEST_WINDOW_S 2.0
#define LONGEST_WINDOW_S 32.0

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
static void addition_try(Fit *fit, Parameter parameter) {
    const Estimate without = fit->estimate;
    fit->estimate.is_free[parameter] = true;
    if (parameter_specs[parameter].search[0] > 0)
        search(fit, parameter, parameter, 1);
    estimate_descend(&fit->estimate, &fit->residuals);
    fit->is_shown[parameter] = is_clearly_better(fit, &without);
    if (fit->is_shown[parameter])
        return;
    fit->estimate = without;
    estimate_evaluate(&without, &fit->residuals);
    residuals_weigh(&fit->residuals);
}

// Steering that stays within the model's limit is taken not to reach the car's, unless the log
// shows that it does. Past that the limit stays free, and widens the uncertainty of what it trades
// with.
static void limit_review(Fit *fit) {
    const Parameter limit = PARAMETER_STEERING_LIMIT;
    const Estimate with = fit->estimate;
    Estimate without = with;
    without.is_free[limit] = false;
    without.car.of[limit] = without.most.of[limit];
    estimate_descend(&without, &fit->residuals);
    estimate_evaluate(&with, &fit->residuals);
    residuals_weigh(&fit->residuals);
    fit->is_shown[limit] = is_clearly_better(fit, &without);
    if (!fit->is_shown[limit] && fit->residuals.log->most_steering <= with.usual.of[limit] + 1e-3)
        fit->estimate = without;
}

static void motor_fit(Fit *fit) {
    const DriveLog *log = fit->residuals.log;
    Estimate *estimate = &fit->estimate;
    fit->residuals.end_channel = CHANNEL_SPEED + 1;
    for (Parameter p = PARAMETER_MOTOR_GAIN; p <= PARAMETER_MOTOR_LAG; p++)
        estimate->is_free[p] = true;
    estimate->is_free[PARAMETER_START_SPEED] = true;
    estimate->is_free[PARAMETER_EARLIER_THROTTLE] = log->is_recording;
    estimate->car.of[PARAMETER_DEAD_BAND] = 0; // within one, nothing has a slope
    trust_settle(fit);
    search(fit, PARAMETER_MOTOR_GAIN, PARAMETER_MOTOR_LAG, 2);
    estimate_descend(estimate, &fit->residuals);
    if (log->most_throttle > USUAL_MAX_THROTTLE + 1e-3)
        addition_try(fit, PARAMETER_THROTTLE_LIMIT);
    fit->residuals.end_channel = CHANNEL_COUNT;
}

static void steering_fit(Fit *fit) {
    const DriveLog *log = fit->residuals.log;
    Estimate *estimate = &fit->estimate;
    bool *is_free = estimate->is_free;
    const bool has_servo = log->steering_varies && !log->is_recording;
    const bool has_tyres = model_has_tyres(fit->residuals.model);
    is_free[PARAMETER_WHEELBASE] = is_free[PARAMETER_STEERING_BIAS] = true;
    is_free[PARAMETER_START_STEERING] = !log->is_recording;
    is_free[PARAMETER_SERVO_LAG] = has_servo;
    is_free[PARAMETER_STEERING_LIMIT] =
        has_servo && log->most_steering > parameter_specs[PARAMETER_STEERING_LIMIT].least;
    is_free[PARAMETER_FRONT_STIFFNESS] = is_free[PARAMETER_REAR_STIFFNESS] = has_tyres;
    is_free[PARAMETER_FIX_DELAY] = drive_log_has_fixes(log) && !log->is_recording;
    trust_settle(fit);
    search(fit, PARAMETER_WHEELBASE, PARAMETER_REAR_STIFFNESS, has_tyres ? 8 : 4);
    estimate_descend(estimate, &fit->residuals);
    if (has_tyres)
        addition_try(fit, PARAMETER_FRICTION);
    if (has_servo)
        addition_try(fit, PARAMETER_STEERING_RATE);
    fit->residuals.rejects = true;
    estimate_descend(estimate, &fit->residuals);
    if (has_servo && log->samples[CHANNEL_YAW_RATE])
        addition_try(fit, PARAMETER_GYRO_DELAY);
    if (is_free[PARAMETER_STEERING_LIMIT])
        limit_review(fit);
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

// No limit acts at first.
static void estimate_begin(Estimate *estimate, const DriveLog *log, const VehicleSpec *model) {
    estimate->car = estimate->usual = candidate_usual(model);
    for (Parameter p = 0; p < PARAMETER_COUNT; p++)
        estimate->most.of[p] = parameter_specs[p].most;
    double *most = estimate->most.of;
    most[PARAMETER_THROTTLE_LIMIT] = log->most_throttle;
    most[PARAMETER_STEERING_LIMIT] = fmin(most[PARAMETER_STEERING_LIMIT], log->most_steering);
    const Parameter limits[] = {PARAMETER_THROTTLE_LIMIT, PARAMETER_STEERING_LIMIT,
                                PARAMETER_STEERING_RATE, PARAMETER_FRICTION};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        estimate->car.of[limits[i]] = most[limits[i]];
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
        motor_fit(fit);
    else
        fit->estimate.car.of[PARAMETER_DEAD_BAND] = 1;
    if (log->moves && drive_log_shows_turns(log))
        steering_fit(fit);
    else
        estimate_descend(&fit->estimate, residuals);
    residuals->rejects = true;
    estimate_descend(&fit->estimate, residuals);
    if (log->moves && fixes)
        windows_lengthen(fit);
    held_out_score(fit);
    if (fit->is_shown[PARAMETER_FRICTION])
        stiffnesses_convert(&fit->estimate);
}

void fit_free(Fit *fit) {
    residuals_close(&fit->residuals);
}
