#include "sim/sweep/sweep_sample.h"

#include <stdlib.h>

#include "base/memory.h"

enum { SAMPLE_SIZE = 250 };

SweepSample sweep_sample_make(const SweepPlan *plan, int32_t count) {
    SweepSample sample = {.plan = plan, .count = count};
    for (int axis = 0; axis < plan->axis_count; axis++) {
        const YamlNode *values = &plan->axes[axis].values;
        sample.seen[axis] = memory_allocate(values->count, sizeof(bool));
        for (size_t i = 1; values->count > SAMPLE_SIZE && i + 1 < values->count; i++)
            sample.seen[axis][i] = values->items[i].kind == YAML_SCALAR &&
                                   text_to_number(values->items[i].text, &(double){0});
    }
    return sample;
}

void sweep_sample_free(SweepSample *sample) {
    for (int axis = 0; axis < sample->plan->axis_count; axis++)
        free(sample->seen[axis]);
}

bool sweep_sample_takes(SweepSample *sample, int32_t point) {
    const int64_t place = sample->offered++;
    bool takes = place * SAMPLE_SIZE % sample->count < SAMPLE_SIZE || place + 1 == sample->count;
    for (int axis = 0; axis < sample->plan->axis_count; axis++) {
        bool *seen = &sample->seen[axis][sweep_plan_index(sample->plan, point, axis)];
        takes |= !*seen;
        *seen = true;
    }
    return takes;
}
