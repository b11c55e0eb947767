// The vehicle models' parameters. docs/models.md says where each comes from.
#pragma once

// X(name, steady speed per unit of throttle in m/s, dead band, motor time constant in s);
// all zero for a model without a motor.
#define VEHICLE_MODELS(X)                                                                          \
    X("qcar2", 6.62, 0.053, 0.45)                                                                  \
    X("qcar2-qlabs", 6.74, 0.007, 0.30)                                                            \
    X("qcar1", 14.0, 0, 1.72)                                                                      \
    X("lag", 0, 0, 0)

#define SERVO_TIME_CONSTANT_S 0.16
#define USUAL_MAX_THROTTLE 0.3

typedef struct {
    double gain, dead_band, time_constant_s;
} Motor;

extern const char *const vehicle_model_names[]; // NULL-terminated
extern const Motor vehicle_model_motors[];
