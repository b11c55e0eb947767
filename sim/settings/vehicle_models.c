#include "sim/settings/vehicle_models.h"

#include <stddef.h>

#define MODEL_NAME(name, ...) name,
#define MODEL_MOTOR(name, ...) {__VA_ARGS__},

const char *const vehicle_model_names[] = {VEHICLE_MODELS(MODEL_NAME) NULL};
const Motor vehicle_model_motors[] = {VEHICLE_MODELS(MODEL_MOTOR)};
