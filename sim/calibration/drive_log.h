// What a car was told and what it measured, from a CSV file. SI units.
#pragma once

#include <stdint.h>

#include "base/json.h"

// C(identifier, column, unit, the least noise that it is taken to have). No simulation in float32
// follows a log more closely than that.
#define CHANNELS(C)                                                                                \
    C(SPEED, "speed", "m/s", 5e-4)                                                                 \
    C(YAW_RATE, "yaw_rate", "rad/s", 1e-3)                                                         \
    C(X, "x", "m", 1e-3)                                                                           \
    C(Y, "y", "m", 1e-3)                                                                           \
    C(HEADING, "heading", "rad", 1e-3)

#define CHANNEL_ENUMERATOR(ID, ...) CHANNEL_##ID,
typedef enum { CHANNELS(CHANNEL_ENUMERATOR) CHANNEL_COUNT } Channel;

typedef struct {
    const char *name, *unit;
    double least_noise;
} ChannelSpec;

extern const ChannelSpec channel_specs[CHANNEL_COUNT];

enum { MOST_STRETCHES = 256 };

typedef struct {
    double time_s;                  // from the first row
    float throttle, steering;       // until the next row
    double measured[CHANNEL_COUNT]; // NaN where there is nothing new
    bool is_idle;                   // the car stands here, and moves elsewhere
} LogRow;

// The rows between two pauses. Nothing is known of the car as a stretch begins.
typedef struct {
    size_t first, end;
} Stretch;

typedef struct {
    LogRow *rows;
    size_t count;
    Stretch stretches[MOST_STRETCHES];
    size_t stretch_count;
    size_t samples[CHANNEL_COUNT];
    double driven_s;                     // without the pauses
    double most_throttle, most_steering; // the second while it moves
    bool throttle_varies;                // in size, apart from 0
    bool steering_varies;
    bool moves;
    size_t held_out; // the row at which the last quarter of the driving begins
    // By `qfleet run --record`: its steering is the servo's angle, its throttle is that of the step
    // before, and its poses are true.
    bool is_recording;
    json_t *columns; // what was read as what
} DriveLog;

// `notes` gains what may have been misread. Free the log even on failure.
bool drive_log_read(const char *path, DriveLog *log, json_t *notes, Error *error);
void drive_log_free(DriveLog *log);

static inline bool drive_log_has_fixes(const DriveLog *log) {
    return log->samples[CHANNEL_X] || log->samples[CHANNEL_HEADING];
}

static inline bool drive_log_shows_turns(const DriveLog *log) {
    return log->samples[CHANNEL_YAW_RATE] || drive_log_has_fixes(log);
}

static inline bool drive_log_shows_servo(const DriveLog *log) {
    return log->steering_varies && !log->is_recording && drive_log_shows_turns(log);
}
