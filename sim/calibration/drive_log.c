#include "sim/calibration/drive_log.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/calibration/log_survey.h"
#include "sim/input/csv_table.h"
#include "sim/input/yaml_node.h"

enum { MOST_ROWS = 400000, LEAST_SPEEDS = 20 };
#define LONGEST_S 3600.0
#define LARGEST_VALUE 1e9
#define SLOWEST_ROWS_S 0.5

#define CHANNEL_SPEC(ID, ...) {__VA_ARGS__},
const ChannelSpec channel_specs[CHANNEL_COUNT] = {CHANNELS(CHANNEL_SPEC)};

// Each channel after the speed is at its own number, plus one.
enum {
    EXTRA_THROTTLE,
    EXTRA_STEERING,
    EXTRA_VEHICLE = CHANNEL_COUNT + 1,
    EXTRA_CAUTION,
    EXTRA_COUNT
};

static const TableForm log_form = {.pairs = {{QUANTITY_TIME, QUANTITY_MEASURED_SPEED}},
                                   .pair_count = 1,
                                   .extras = {QUANTITY_THROTTLE, QUANTITY_STEERING,
                                              QUANTITY_YAW_RATE, QUANTITY_FIX_X, QUANTITY_FIX_Y,
                                              QUANTITY_HEADING, QUANTITY_VEHICLE, QUANTITY_CAUTION},
                                   .extra_count = EXTRA_COUNT,
                                   .needed_extras = 2,
                                   .most_rows = MOST_ROWS};

static bool row_check(const LogRow *row, const LogRow *before, Origin origin, Error *error) {
    if (before && row->time_s < before->time_s)
        return REFUSE(error, origin,
                      "the time goes back by %.6g s; sort the rows, or give each drive a file",
                      before->time_s - row->time_s);
    if (row->time_s > LARGEST_VALUE)
        return REFUSE(error, origin, "the time is %g s after the first; mend the line",
                      row->time_s);
    if (fabsf(row->throttle) > 1)
        return REFUSE(
            error, origin,
            "throttle must be from -1 to 1, not %g; if it is in per cent, head its column "
            "'throttle [%%]'",
            row->throttle);
    if (fabsf(row->steering) > M_PI / 2)
        return REFUSE(error, origin,
                      "steering of %g rad is past a right angle; if it is in degrees, head its "
                      "column 'steering [deg]'",
                      row->steering);
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++)
        if (fabs(row->measured[channel]) > LARGEST_VALUE)
            return REFUSE(error, origin, "%s cannot be %g; mend the line, or leave the cell empty",
                          channel_specs[channel].name, row->measured[channel]);
    return true;
}

// An empty command is the one before.
static void command_update(float *command, double cell) {
    *command = isnan(cell) ? *command : (float)fmax(fmin(cell, LARGEST_VALUE), -LARGEST_VALUE);
}

// The rows of the first car, from when both of its commands are known.
static bool rows_take(const char *path, const Table *table, DriveLog *log, json_t *notes,
                      Error *error) {
    log->rows = memory_allocate(table->count, sizeof *log->rows);
    const double vehicle = table->extras[0][EXTRA_VEHICLE];
    LogRow row = {.throttle = NAN, .steering = NAN};
    size_t of_others = 0;
    for (size_t i = 0; i < table->count; i++) {
        const double *extras = table->extras[i];
        if (islessgreater(extras[EXTRA_VEHICLE], vehicle)) {
            of_others++;
            continue;
        }
        row.time_s = table->rows[i].values[0] - table->rows[0].values[0];
        command_update(&row.throttle, extras[EXTRA_THROTTLE]);
        command_update(&row.steering, extras[EXTRA_STEERING]);
        for (Channel channel = 0; channel < CHANNEL_COUNT; channel++)
            row.measured[channel] = channel ? extras[channel + 1] : table->rows[i].values[1];
        if (!row_check(&row, log->count ? &log->rows[log->count - 1] : NULL,
                       (Origin){path, table->rows[i].line, 0}, error))
            return false;
        if (!isnan(row.throttle) && !isnan(row.steering))
            log->rows[log->count++] = row;
    }
    if (of_others)
        NOTE(notes, "the log has several cars, and only the first, vehicle %g, is fitted", vehicle);
    return log->count || REFUSE(error, (Origin){.source = path}, "the column of %s is empty",
                                isnan(row.throttle) ? "throttle" : "steering");
}

static bool extent_check(const char *path, const DriveLog *log, Error *error) {
    const Origin origin = {.source = path};
    if (log->samples[CHANNEL_SPEED] < LEAST_SPEEDS || log->driven_s < 1)
        return REFUSE(error, origin,
                      "%zu speed%s over %.3g s cannot be fitted; log at least %d over 1 s, and "
                      "better a minute of driving",
                      log->samples[CHANNEL_SPEED], text_plural((double)log->samples[CHANNEL_SPEED]),
                      log->driven_s, LEAST_SPEEDS);
    const double apart_s = log->driven_s / (double)(log->count - log->stretch_count);
    if (apart_s > SLOWEST_ROWS_S)
        return REFUSE(error, origin,
                      "the rows are %.3g s apart, and must be within %g s; if the times are not in "
                      "seconds, give their unit, as in 't [ms]'",
                      apart_s, SLOWEST_ROWS_S);
    return log->driven_s <= LONGEST_S ||
           REFUSE(error, origin, "%.0f s of driving is more than the limit of %g s; cut the log",
                  log->driven_s, LONGEST_S);
}

bool drive_log_read(const char *path, DriveLog *log, json_t *notes, Error *error) {
    *log = (DriveLog){.columns = json_array()};
    Table table;
    bool ok = table_read(path, &log_form, &table, notes, error) &&
              rows_take(path, &table, log, notes, error);
    if (ok) {
        for (int i = 0; i < 2 + EXTRA_VEHICLE; i++)
            if (table.readings[i].text[0])
                json_append_text(log->columns, table.readings[i].text);
        log->is_recording =
            !isnan(table.extras[0][EXTRA_VEHICLE]) && !isnan(table.extras[0][EXTRA_CAUTION]);
        log_survey(log, notes);
        ok = extent_check(path, log, error);
    }
    free(table.rows);
    free(table.extras);
    return ok;
}

void drive_log_free(DriveLog *log) {
    free(log->rows);
    json_decref(log->columns);
}
