#include "sim/calibration/fit.h"

#include <math.h>
#include <string.h>

#include "sim/calibration/options.h"
#include "sim/calibration/search.h"

#define SHORTEST_WINDOW_S 2.0
#define LONGEST_WINDOW_S 32.0

// A wild fix drags its whole window along, until its trust has fallen.
static void trust_settle(Fit *fit) {
    for (int round = 0; round < 3; round++) {
        estimate_evaluate(&fit->estimate, &fit->residuals);
        residuals_weigh(&fit->residuals);
    }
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
    estimate_search(&fit->estimate, &fit->residuals, PARAMETER_MOTOR_GAIN, PARAMETER_MOTOR_LAG, 2);
    estimate_descend(estimate, &fit->residuals, ROUGH_GAIN);
    option_try(fit, PARAMETER_THROTTLE_LIMIT);
    fit->residuals.end_channel = CHANNEL_COUNT;
}

static void steering_fit(Fit *fit) {
    const DriveLog *log = fit->residuals.log;
    Estimate *estimate = &fit->estimate;
    bool *is_free = estimate->is_free;
    const bool has_tyres = model_has_tyres(fit->residuals.model);
    is_free[PARAMETER_WHEELBASE] = is_free[PARAMETER_STEERING_BIAS] = true;
    is_free[PARAMETER_START_STEERING] = !log->is_recording;
    is_free[PARAMETER_SERVO_LAG] = is_free[PARAMETER_STEERING_LIMIT] = drive_log_shows_servo(log);
    for (Parameter p = PARAMETER_FRICTION; p <= PARAMETER_REAR_STIFFNESS; p++)
        is_free[p] = has_tyres;
    if (fit->residuals.model->steering_rate > 0 && drive_log_shows_servo(log)) {
        is_free[PARAMETER_STEERING_RATE] = true;
        estimate->car.of[PARAMETER_STEERING_RATE] = fit->residuals.model->steering_rate;
    }
    is_free[PARAMETER_FIX_DELAY] = drive_log_has_fixes(log) && !log->is_recording;
    trust_settle(fit);
    estimate_search(&fit->estimate, &fit->residuals, PARAMETER_WHEELBASE, PARAMETER_REAR_STIFFNESS,
                    has_tyres ? 16 : 4);
    estimate_descend(estimate, &fit->residuals, ROUGH_GAIN);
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
        estimate_descend(&fit->estimate, residuals, ROUGH_GAIN);
        residuals->rejects = true;
        const bool follows = residuals->noise[CHANNEL_X].deviation < 1.1 * position.deviation &&
                             residuals->noise[CHANNEL_HEADING].deviation < 1.1 * heading.deviation;
        fit->strays = !follows && residuals->window_s < LONGEST_WINDOW_S;
        if (!follows) {
            fit->estimate = before;
            residuals->window_s /= 4;
        }
        estimate_descend(&fit->estimate, residuals, ROUGH_GAIN);
        if (!follows)
            return;
    }
}

double residuals_rms(const Residuals *residuals, Channel channel) {
    double squares = 0;
    double count = 0;
    for (size_t i = residuals->first; i < residuals->end; i++) {
        if (isnan(residuals->log->rows[i].measured[channel]) || residuals->log->rows[i].is_idle ||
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
    options_settle(fit);
    fit->residuals.rejects = true;
    if (!drive_log_has_fixes(log))
        return;
    estimate_descend(&fit->estimate, &fit->residuals, ROUGH_GAIN);
    windows_lengthen(fit);
    if (log->samples[CHANNEL_YAW_RATE])
        return;
    options_settle(fit); // without a gyro, only long windows show the finer things
    windows_lengthen(fit);
}

static void standing_fit(Fit *fit) {
    fit->estimate.car.of[PARAMETER_DEAD_BAND] = 1;
    estimate_descend(&fit->estimate, &fit->residuals, ROUGH_GAIN);
    fit->residuals.rejects = true;
}

// The trust in the held-out rows stays that of the whole fit, so a bad forecast is no outlier.
static void held_out_score(Fit *fit) {
    Residuals *residuals = &fit->residuals;
    const DriveLog *log = residuals->log;
    Estimate earlier = fit->estimate;
    residuals->end = log->held_out;
    estimate_descend(&earlier, residuals, FINE_GAIN);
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
    if (drive_log_shows_servo(log))
        most[PARAMETER_STEERING_LIMIT] = fmin(most[PARAMETER_STEERING_LIMIT], log->most_steering);
    options_idle(estimate);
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
    estimate_descend(&fit->estimate, residuals, FINE_GAIN);
    held_out_score(fit);
    if (fit->is_shown[PARAMETER_FRICTION])
        stiffnesses_convert(&fit->estimate);
}

void fit_free(Fit *fit) {
    residuals_close(&fit->residuals);
}
