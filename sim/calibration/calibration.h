// `qfleet calibrate`: from a car's log to its parameters. docs/calibration.md describes the result.
#pragma once

#include "base/json.h"

typedef struct {
    json_t *result;
    json_t *series; // by channel, thinned for plots: lists `t`, `measured` and `fitted`
} Calibration;

// `model` is a place in vehicle_model_names. Free the calibration even on failure.
bool calibration_run(const char *path, int model, Calibration *calibration, Error *error);
void calibration_free(Calibration *calibration);

void calibration_print(const Calibration *calibration, FILE *stream);
bool calibration_save_page(const Calibration *calibration, const char *path, Error *error);
