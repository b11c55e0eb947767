#define QF_FOR_NETWORKS 1
#include "gpu/native_step.h"

void FOR_THIS_WIDTH(traffic_step)(const Model *restrict model, const Fleet *restrict fleet,
                                  Launch launch, int32_t part, int32_t parts) {
    part_step(model, fleet, launch, part, parts);
}
