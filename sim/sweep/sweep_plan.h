// The points of a sweep: every combination of the values of some keys, the last changing fastest.
#pragma once

#include "sim/scenario/scenario.h"

enum { MAX_SWEEP_POINTS = 1000000, MAX_SWEEP_AXES = 16 };

typedef struct {
    Text key;
    char *source;    // the argument, for messages
    YamlNode values; // a list
} Axis;

typedef struct {
    Axis axes[MAX_SWEEP_AXES];
    int axis_count;
    int32_t point_count;
} SweepPlan;

// From KEY=A,B,C or KEY=FROM:TO:COUNT. The plan starts as zeros; free it even on failure.
bool sweep_plan_add(SweepPlan *plan, const char *argument, Error *error);
void sweep_plan_free(SweepPlan *plan);

// Which of an axis's values a point has, and that value.
size_t sweep_plan_index(const SweepPlan *plan, int32_t point, int axis);
const YamlNode *sweep_plan_value(const SweepPlan *plan, int32_t point, int axis);

// Puts "at KEY=VALUE, KEY=VALUE" before the message. Returns false.
bool sweep_plan_locate(const SweepPlan *plan, int32_t point, Error *error);

// Resolves a point's scenario. `base` and the plan must outlive it; free it even on failure.
bool sweep_plan_scenario(const SweepPlan *plan, const Settings *base, int32_t point,
                         Scenario *scenario, Error *error);
