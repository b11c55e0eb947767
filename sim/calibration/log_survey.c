#include "sim/calibration/log_survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "monitor/metrics/statistics.h"
#include "sim/input/csv_table.h"

// A fix that comes sooner after a pause may be of a pose from within the pause.
#define FIX_WAIT_S 0.5

// `scratch`, here and below, is empty and has room for a value from each row.
static void stretches_find(DriveLog *log, Values scratch) {
    const LogRow *rows = log->rows;
    for (size_t i = 1; i < log->count; i++)
        if (rows[i].time_s > rows[i - 1].time_s)
            scratch.of[scratch.count++] = rows[i].time_s - rows[i - 1].time_s;
    values_sort(scratch);
    double pause_s = fmax(0.1, 3.5 * values_quantile(scratch, 0.9));
    if (scratch.count >= MOST_STRETCHES)
        pause_s = fmax(pause_s, scratch.of[scratch.count - MOST_STRETCHES]);
    for (size_t i = 0; i < log->count; i++) {
        const double gap_s = i ? rows[i].time_s - rows[i - 1].time_s : INFINITY;
        if (gap_s > pause_s)
            log->stretches[log->stretch_count++].first = i;
        else
            log->driven_s += gap_s;
        log->stretches[log->stretch_count - 1].end = i + 1;
    }
}

// Whether a sensor is slower than the log, which then repeats each reading about equally often. A
// coarse sensor repeats itself too, but for any number of rows, and each of those is a reading.
static bool is_held(const DriveLog *log, Channel channel, Values scratch) {
    double last = NAN;
    for (const LogRow *row = log->rows; row < log->rows + log->count; row++) {
        const double value = row->measured[channel];
        if (isnan(value))
            continue;
        if (value != last)
            scratch.of[scratch.count++] = 0;
        scratch.of[scratch.count - 1]++;
        last = value;
    }
    values_sort(scratch);
    const double shortest = values_quantile(scratch, 0.1);
    return scratch.count >= 20 && shortest >= 2 && values_quantile(scratch, 0.8) <= 2 * shortest;
}

static void repeats_drop(DriveLog *log, Channel channel) {
    double last = NAN;
    for (LogRow *row = log->rows; row < log->rows + log->count; row++) {
        if (row->measured[channel] == last)
            row->measured[channel] = NAN;
        else if (!isnan(row->measured[channel]))
            last = row->measured[channel];
    }
}

// A position is new if either coordinate is. Loggers also write zeros for a fix that is missing.
static void positions_sift(DriveLog *log) {
    double last_x = 0;
    double last_y = 0;
    for (LogRow *row = log->rows; row < log->rows + log->count; row++) {
        double *measured = row->measured;
        const double x = measured[CHANNEL_X];
        const double y = measured[CHANNEL_Y];
        if (x == 0 && y == 0 && measured[CHANNEL_HEADING] == 0)
            measured[CHANNEL_HEADING] = NAN;
        if (isnan(x + y) || (x == last_x && y == last_y) || (x == 0 && y == 0)) {
            measured[CHANNEL_X] = measured[CHANNEL_Y] = NAN;
        } else {
            last_x = x;
            last_y = y;
        }
    }
}

static void samples_count(DriveLog *log) {
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        log->samples[channel] = 0;
        for (size_t i = 0; i < log->count; i++)
            log->samples[channel] += !isnan(log->rows[i].measured[channel]);
    }
}

static void cells_sift(DriveLog *log, Values scratch, json_t *notes) {
    enum { LEAST_SAMPLES = 10 };
    samples_count(log);
    if (!log->samples[CHANNEL_X] != !log->samples[CHANNEL_Y])
        NOTE(notes, "the log has only one of x and y, so its positions are not used");
    for (Channel channel = CHANNEL_SPEED; channel <= CHANNEL_YAW_RATE; channel++) {
        if (!is_held(log, channel, scratch))
            continue;
        repeats_drop(log, channel);
        NOTE(notes, "each %s is repeated over several rows, and only the first of them is used",
             channel_specs[channel].name);
    }
    positions_sift(log);
    repeats_drop(log, CHANNEL_HEADING);
    for (const Stretch *stretch = log->stretches; stretch < log->stretches + log->stretch_count;
         stretch++)
        for (LogRow *row = log->rows + stretch->first;
             row < log->rows + stretch->end &&
             row->time_s < log->rows[stretch->first].time_s + FIX_WAIT_S;
             row++)
            row->measured[CHANNEL_X] = row->measured[CHANNEL_Y] = row->measured[CHANNEL_HEADING] =
                NAN;
    samples_count(log);
    for (Channel channel = CHANNEL_YAW_RATE; channel < CHANNEL_COUNT; channel++) {
        if (log->samples[channel] >= LEAST_SAMPLES || !log->samples[channel])
            continue;
        NOTE(notes, "%s has fewer than %d new readings, and is not used",
             channel_specs[channel].name, LEAST_SAMPLES);
        for (size_t i = 0; i < log->count; i++)
            log->rows[i].measured[channel] = NAN;
        log->samples[channel] = 0;
    }
}

static void commands_survey(DriveLog *log) {
    double least_throttle = INFINITY;
    float last_steering = NAN;
    for (const LogRow *row = log->rows; row < log->rows + log->count; row++) {
        log->most_throttle = fmax(log->most_throttle, fabsf(row->throttle));
        least_throttle =
            row->throttle == 0 ? least_throttle : fmin(least_throttle, fabsf(row->throttle));
        if (row->is_idle)
            continue;
        log->most_steering = fmax(log->most_steering, fabsf(row->steering));
        log->steering_varies |= islessgreater(row->steering, last_steering);
        last_steering = row->steering;
    }
    log->throttle_varies = least_throttle < log->most_throttle;
}

// The car moves where several speeds in a row are well clear of the noise, on one side.
static void motion_survey(DriveLog *log, Values scratch) {
    enum { IN_A_ROW = 10 };
    double last = NAN;
    for (const LogRow *row = log->rows; row < log->rows + log->count; row++) {
        const double speed = row->measured[CHANNEL_SPEED];
        if (!isnan(speed - last))
            scratch.of[scratch.count++] = fabs(speed - last);
        last = isnan(speed) ? last : speed;
    }
    values_sort(scratch);
    const double least_speed = fmax(0.01, 2 * values_quantile(scratch, 0.5));
    scratch.count = 0;
    int run = 0;
    for (size_t i = 0; i < log->count; i++) {
        const double speed = log->rows[i].measured[CHANNEL_SPEED];
        if (!isnan(speed)) {
            run = fabs(speed) > least_speed && speed * last > 0 ? run + 1 : 0;
            last = speed;
        }
        if (run >= IN_A_ROW)
            scratch.of[scratch.count++] = (double)i;
    }
    log->moves = scratch.count;
    // Outliers and reversals break a run, so a row is idle only well away from every one.
    for (size_t i = 0, next = 0; log->moves && i < log->count; i++) {
        const double time_s = log->rows[i].time_s;
        while (next < scratch.count && log->rows[(size_t)scratch.of[next]].time_s < time_s - 0.5)
            next++;
        log->rows[i].is_idle =
            next == scratch.count || log->rows[(size_t)scratch.of[next]].time_s > time_s + 0.5;
    }
    log->held_out = log->moves ? (size_t)values_quantile(scratch, 0.75) : log->count * 3 / 4;
}

void log_survey(DriveLog *log, json_t *notes) {
    const Values scratch = {memory_allocate(log->count, sizeof(double)), 0};
    stretches_find(log, scratch);
    cells_sift(log, scratch, notes);
    motion_survey(log, scratch);
    commands_survey(log);
    free(scratch.of);
}
