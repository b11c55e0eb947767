#define QF_FOR_NETWORKS 2
#include "gpu/native_step.h"

#include "agents/city/step.h"

void city_step(const Model *restrict model, const Fleet *restrict fleet, Launch launch,
               int32_t part, int32_t parts) {
    qf_city_part_step(model, fleet, launch, part, parts);
}
