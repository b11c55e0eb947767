#define QF_FOR_NETWORKS 0
#include "gpu/native_step.h"

WIDEST_WHERE_POSSIBLE void fleet_step(const Model model, const Fleet fleet, const Launch launch,
                                      int32_t part, int32_t parts) {
    part_step(&model, &fleet, launch, part, parts);
}
