#include "sim/calibration/candidates.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/calibration/tile_motion.h"

// Time goes in whole instants, so that a log of any rhythm needs few lengths of step.
#define INSTANT_S 1e-4
enum { LONGEST_STEP = 100 }; // instants

// The lanes that share each value of a delay, and the row that they have come to. There are few.
typedef struct {
    struct Cursor {
        float delay_s;
        size_t row;
    } of[TILE_LANES];
    int count;
} Cursors;

typedef struct {
    const DriveLog *log;
    const Candidate *candidates;
    VehicleSpec specs[TILE_LANES];
    StepForm *forms[LONGEST_STEP + 1]; // by length, each made when it is first needed
    TileMotion motion;
    bool steer, in_substeps;
    float figures[PARAMETER_COUNT][TILE_LANES];
    Cursors commands, fixes;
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
    return (int64_t)(row->time_s / INSTANT_S + 0.5); // NOLINT: never negative, and llround is slow
}

static bool has_fix(const LogRow *row) {
    return !isnan(row->measured[CHANNEL_X]) || !isnan(row->measured[CHANNEL_HEADING]);
}

// Gives each fix that was taken during the latest step the pose of that moment.
static void fixes_take(Drive *drive, size_t end, double now_s, double step_s) {
    const TileMotion *motion = &drive->motion;
    Lanes *const *readings = drive->readings->of;
    for (struct Cursor *cursor = drive->fixes.of; cursor < drive->fixes.of + drive->fixes.count;
         cursor++) {
        for (; cursor->row < end; cursor->row++) {
            const LogRow *row = &drive->log->rows[cursor->row];
            if (!has_fix(row))
                continue;
            const double ago_s = now_s - ((double)instant_of(row) * INSTANT_S - cursor->delay_s);
            if (ago_s < 0)
                break;
            tile_pose_recall(motion, (float)(ago_s / step_s), drive->figures[PARAMETER_FIX_DELAY],
                             cursor->delay_s, readings[CHANNEL_X][cursor->row].of,
                             readings[CHANNEL_Y][cursor->row].of,
                             readings[CHANNEL_HEADING][cursor->row].angles);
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

// Each lane's mean commands over a step. A delay makes a step straddle rows.
static Commands commands_find(Drive *drive, size_t end, int64_t now, int64_t length) {
    const LogRow *rows = drive->log->rows;
    Commands commands = {0};
    for (struct Cursor *cursor = drive->commands.of;
         cursor < drive->commands.of + drive->commands.count; cursor++) {
        double from = (double)now - cursor->delay_s / INSTANT_S;
        const double until = from + (double)length;
        for (;; cursor->row++) {
            const LogRow *row = &rows[cursor->row];
            const double next = cursor->row + 1 < end ? (double)instant_of(row + 1) : INFINITY;
            if (next <= from)
                continue;
            commands_add(&commands, drive->forms[length], drive->figures[PARAMETER_THROTTLE_LIMIT],
                         drive->figures[PARAMETER_COMMAND_DELAY], cursor->delay_s,
                         (float)((MIN(next, until) - from) / (double)length), row->throttle,
                         row->steering);
            if (next >= until)
                break;
            from = next;
        }
    }
    return commands;
}

// From a row to the next. Returns the length of its last step, or `step_s` if it took none.
static double row_drive(Drive *drive, const LogRow *row, size_t end, double step_s) {
    const int64_t first = instant_of(row);
    const int64_t last = instant_of(row + 1);
    for (int64_t now = first, length = 0; now < last; now += length) {
        length = (last - now) / howmany(last - now, LONGEST_STEP);
        step_s = (double)length * INSTANT_S;
        const StepForm *form = form_of(drive, length);
        Commands commands = commands_find(drive, end, now, length);
        tile_throttle(&drive->motion, form, commands.throttle, drive->in_substeps);
        if (!drive->steer)
            continue;
        // The servo of a recording has no lag, and is led from each of its angles to the next.
        const float share = ((float)(now - first) + (float)length / 2) / (float)(last - first);
        for (int lane = 0; drive->log->is_recording && lane < TILE_LANES; lane++)
            commands.steering[lane] = row->steering + share * (row[1].steering - row->steering);
        tile_steer(&drive->motion, form, commands.steering, drive->in_substeps);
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
    for (int i = 0; i < TILE_LANES; i++)
        drive->commands.of[i].row = drive->fixes.of[i].row = stretch.first;
    double step_s = 1;
    for (size_t row = stretch.first; row < stretch.end; row++) {
        sensors_read(drive, row, step_s);
        if (row + 1 < stretch.end)
            step_s = row_drive(drive, &drive->log->rows[row], stretch.end, step_s);
    }
}

static void cursor_add(Cursors *cursors, float delay_s) {
    for (int i = 0; i < cursors->count; i++)
        if (cursors->of[i].delay_s == delay_s)
            return;
    cursors->of[cursors->count++].delay_s = delay_s;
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
            cursor_add(&drive.fixes, drive.figures[PARAMETER_FIX_DELAY][lane]);
        cursor_add(&drive.commands, drive.figures[PARAMETER_COMMAND_DELAY][lane]);
    }
    for (size_t i = 0; i < log->stretch_count && log->stretches[i].first < end; i++)
        stretch_drive(&drive, (Stretch){log->stretches[i].first, MIN(log->stretches[i].end, end)},
                      starts->of[i]);
    for (int length = 0; length <= LONGEST_STEP; length++)
        free(drive.forms[length]);
}
