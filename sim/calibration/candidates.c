#include "sim/calibration/candidates.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/calibration/tile_motion.h"

// Time goes in whole instants, so that a log of any rhythm needs few lengths of step.
#define INSTANT_S 1e-4
enum { LONGEST_STEP = 100 }; // instants

// The lanes that have one delay, and the next row for which they owe a fix.
typedef struct {
    double delay_s;
    size_t row;
} FixQueue;

typedef struct {
    const DriveLog *log;
    const Candidate *candidates;
    VehicleSpec specs[TILE_LANES];
    StepForm *forms[LONGEST_STEP + 1]; // by length, each made when it is first needed
    TileMotion motion;
    bool steer, in_substeps;
    float figures[PARAMETER_COUNT][TILE_LANES];
    FixQueue queues[TILE_LANES];
    int queue_count;
    Readings *readings;
} Drive;

bool model_has_tyres(const VehicleSpec *model) {
    return model->friction > 0;
}

Candidate candidate_usual(const VehicleSpec *model) {
    const VehicleSpec *motor = model->motor_gain > 0 ? model : &vehicle_model_specs[0];
    return (Candidate){{[PARAMETER_MOTOR_GAIN] = motor->motor_gain,
                        [PARAMETER_DEAD_BAND] = motor->motor_dead_band,
                        [PARAMETER_MOTOR_LAG] = motor->motor_lag,
                        [PARAMETER_WHEELBASE] = model->wheelbase,
                        [PARAMETER_SERVO_LAG] = model->servo_lag,
                        [PARAMETER_STEERING_BIAS] = model->steering_bias,
                        [PARAMETER_STEERING_LIMIT] = model->steering_limit,
                        [PARAMETER_STEERING_RATE] = model->steering_rate,
                        [PARAMETER_FRICTION] = model->friction,
                        [PARAMETER_FRONT_STIFFNESS] = model->front_stiffness,
                        [PARAMETER_REAR_STIFFNESS] = model->rear_stiffness,
                        [PARAMETER_THROTTLE_LIMIT] = USUAL_MAX_THROTTLE}};
}

static VehicleSpec spec_of(const VehicleSpec *model, const double *of) {
    VehicleSpec spec = *model;
    spec.motor_gain = of[PARAMETER_MOTOR_GAIN];
    spec.motor_dead_band = of[PARAMETER_DEAD_BAND];
    spec.motor_lag = of[PARAMETER_MOTOR_LAG];
    spec.wheelbase = of[PARAMETER_WHEELBASE];
    spec.servo_lag = of[PARAMETER_SERVO_LAG];
    spec.steering_bias = of[PARAMETER_STEERING_BIAS];
    spec.steering_limit = of[PARAMETER_STEERING_LIMIT];
    const double rate = of[PARAMETER_STEERING_RATE];
    spec.steering_rate = rate < parameter_specs[PARAMETER_STEERING_RATE].most ? rate : 0;
    if (model_has_tyres(model)) {
        spec.friction = of[PARAMETER_FRICTION];
        spec.front_stiffness = of[PARAMETER_FRONT_STIFFNESS] * model->friction / spec.friction;
        spec.rear_stiffness = of[PARAMETER_REAR_STIFFNESS] * model->friction / spec.friction;
    }
    return spec;
}

static const StepForm *form_of(Drive *drive, int64_t instants) {
    StepForm **form = &drive->forms[instants];
    if (!*form) {
        *form = memory_allocate(1, sizeof **form);
        step_form_make(*form, drive->specs, (double)instants * INSTANT_S);
    }
    return *form;
}

static int64_t instant_of(const LogRow *row) {
    return llround(row->time_s / INSTANT_S);
}

static bool has_fix(const LogRow *row) {
    return !isnan(row->measured[CHANNEL_X]) || !isnan(row->measured[CHANNEL_HEADING]);
}

// Gives each fix that was taken during the latest step the pose of that moment.
static void fixes_take(Drive *drive, size_t end, double now_s, double step_s) {
    const TileMotion *motion = &drive->motion;
    Lanes *const *readings = drive->readings->of;
    for (FixQueue *queue = drive->queues; queue < drive->queues + drive->queue_count; queue++) {
        for (; queue->row < end; queue->row++) {
            const LogRow *row = &drive->log->rows[queue->row];
            if (!has_fix(row))
                continue;
            const double ago_s = now_s - ((double)instant_of(row) * INSTANT_S - queue->delay_s);
            if (ago_s < 0)
                break;
            tile_pose_recall(motion, (float)(ago_s / step_s), drive->figures[PARAMETER_FIX_DELAY],
                             (float)queue->delay_s, readings[CHANNEL_X][queue->row].of,
                             readings[CHANNEL_Y][queue->row].of,
                             readings[CHANNEL_HEADING][queue->row].angles);
        }
    }
}

static void sensors_read(const Drive *drive, size_t row, double step_s) {
    const TileMotion *motion = &drive->motion;
    float *restrict speeds = drive->readings->of[CHANNEL_SPEED][row].of;
    for (int lane = 0; lane < TILE_LANES; lane++)
        speeds[lane] = motion->body.speed[lane];
    if (!drive->steer || isnan(drive->log->rows[row].measured[CHANNEL_YAW_RATE]))
        return;
    float *restrict rates = drive->readings->of[CHANNEL_YAW_RATE][row].of;
    const float per_s = (float)(1 / step_s);
    for (int lane = 0; lane < TILE_LANES; lane++)
        rates[lane] = motion->yaw_rate[lane] + drive->figures[PARAMETER_GYRO_BIAS][lane] -
                      (motion->yaw_rate[lane] - motion->earlier_yaw_rate[lane]) * per_s *
                          drive->figures[PARAMETER_GYRO_DELAY][lane];
}

// From a row to the next. Returns the length of its last step, or `step_s` if it took none.
static double row_drive(Drive *drive, const LogRow *row, size_t end, double step_s) {
    const bool is_recording = drive->log->is_recording;
    const float later_throttle = row[is_recording].throttle;
    float throttles[TILE_LANES];
    for (int lane = 0; lane < TILE_LANES; lane++) {
        const float limit = drive->figures[PARAMETER_THROTTLE_LIMIT][lane];
        throttles[lane] = within(later_throttle + drive->figures[PARAMETER_EARLIER_THROTTLE][lane] *
                                                      (row->throttle - later_throttle),
                                 -limit, limit);
    }
    const int64_t first = instant_of(row);
    const int64_t last = instant_of(row + 1);
    for (int64_t now = first, length = 0; now < last; now += length) {
        length = (last - now) / howmany(last - now, LONGEST_STEP);
        step_s = (double)length * INSTANT_S;
        const StepForm *form = form_of(drive, length);
        tile_throttle(&drive->motion, form, throttles, drive->in_substeps);
        if (!drive->steer)
            continue;
        const float share = ((float)(now - first) + (float)length / 2) / (float)(last - first);
        tile_steer(&drive->motion, form,
                   row->steering + share * (row[is_recording].steering - row->steering),
                   drive->in_substeps);
        fixes_take(drive, end, (double)(now + length) * INSTANT_S, step_s);
    }
    return step_s;
}

static void stretch_drive(Drive *drive, Stretch stretch, const double start[START_PARAMETERS]) {
    float speeds[TILE_LANES], steerings[TILE_LANES];
    for (int lane = 0; lane < TILE_LANES; lane++) {
        const double *of = drive->candidates[lane].of;
        speeds[lane] = (float)(start[PARAMETER_START_SPEED] + of[PARAMETER_START_SPEED]);
        steerings[lane] = (float)(start[PARAMETER_START_STEERING] + of[PARAMETER_START_STEERING]);
    }
    tile_begin(&drive->motion, form_of(drive, LONGEST_STEP), speeds, steerings, drive->in_substeps);
    for (int i = 0; i < drive->queue_count; i++)
        drive->queues[i].row = stretch.first;
    double step_s = 1;
    for (size_t row = stretch.first; row < stretch.end; row++) {
        sensors_read(drive, row, step_s);
        if (row + 1 < stretch.end)
            step_s = row_drive(drive, &drive->log->rows[row], stretch.end, step_s);
    }
}

static void queue_add(Drive *drive, double delay_s) {
    for (int i = 0; i < drive->queue_count; i++)
        if ((float)drive->queues[i].delay_s == (float)delay_s)
            return;
    drive->queues[drive->queue_count++].delay_s = delay_s;
}

void candidates_drive(const DriveLog *log, const VehicleSpec *model,
                      const Candidate candidates[TILE_LANES], const Starts *starts, size_t end,
                      bool steer, Readings *readings) {
    Drive drive = {log, candidates, .steer = steer, .readings = readings};
    for (int lane = 0; lane < TILE_LANES; lane++) {
        drive.specs[lane] = spec_of(model, candidates[lane].of);
        drive.in_substeps |= vehicle_spec_needs_substeps(&drive.specs[lane]);
        for (Parameter p = 0; p < PARAMETER_COUNT; p++)
            drive.figures[p][lane] = (float)candidates[lane].of[p];
        if (drive_log_has_fixes(log))
            queue_add(&drive, candidates[lane].of[PARAMETER_FIX_DELAY]);
    }
    for (size_t i = 0; i < log->stretch_count && log->stretches[i].first < end; i++)
        stretch_drive(&drive, (Stretch){log->stretches[i].first, MIN(log->stretches[i].end, end)},
                      starts->of[i]);
    for (int length = 0; length <= LONGEST_STEP; length++)
        free(drive.forms[length]);
}
