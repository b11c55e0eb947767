// SUMO's vehicle classes, and what a vehicle of each is like unless its type says otherwise.
#pragma once

#include "sim/sumo/attributes.h"
#include "sim/sumo/sumo.h"

#define ALL_CLASSES UINT32_MAX

// No bit for one that is not of the road, such as rail.
bool class_read(const Element *element, const char *name, SumoClasses *bit);
const char *class_name(SumoClasses bit);

// From `allow` or `disallow`; all, if the element has neither.
bool classes_read(const Element *element, SumoClasses *classes);

typedef struct {
    double length_m, width_m, min_gap_m, accel, decel, emergency_decel, max_speed, speed_deviation;
} ClassDefaults;

ClassDefaults class_defaults(SumoClasses bit);
