// The stages of a step, and which of them one launch of the kernel runs.
#pragma once

#include "agents/stages/stage_channel.h"

// X(identifier, name), in the order in which they run.
#define STAGES(X)                                                                                  \
    X(SENSE, sense)                                                                                \
    X(RECEIVE, receive)                                                                            \
    X(QF_SCAN, scan)                                                                               \
    X(CONTROL, control)                                                                            \
    X(STEER, steer)                                                                                \
    X(INTEGRATE, integrate)                                                                        \
    X(ESTIMATE, estimate)                                                                          \
    X(SCORE, score)                                                                                \
    X(PUBLISH, publish)

#define STAGE_ENUMERATOR(ID, name) STAGE_##ID,
typedef enum { STAGES(STAGE_ENUMERATOR) STAGE_COUNT } Stage;

// Sets of stages, with a bit for each. After PERCEPTION a car knows all that it will in that step.
enum { ALL_STAGES = (1 << STAGE_COUNT) - 1, PERCEPTION = (1 << STAGE_CONTROL) - 1 };

// What one launch is to do.
typedef struct {
    int32_t tick;
    int32_t end_tick;             // past the next only for whole ticks, in part_step
    int32_t first_step, end_step; // control steps of that tick
    uint32_t first_stages;        // to run in the first of them; later ones run all
    int32_t tile_count;
    int32_t group_tiles; // see Layout
    int32_t group_count;
    int32_t slot_tiles, ring_ticks;
    int32_t city_slots; // in use. A launch for a city runs one stage of one tick
    int32_t prefetches; // for a single tick, whose tiles go one at a time
} Launch;

// Whether a launch runs `stage` at control step `step`.
INLINE bool stage_is_due(const Model *model, Launch launch, Stage stage, int32_t step) {
    if (step == launch.first_step && !(launch.first_stages >> stage & 1))
        return false;
    if (stage == STAGE_SENSE)
        return step == 0;
    if (stage == STAGE_RECEIVE)
        return receive_is_due(model, step);
    if (stage == STAGE_QF_SCAN)
        return model_uses(model, QF_FEATURE_LIDAR);
    if (stage == STAGE_ESTIMATE)
        return model_uses(model, FEATURE_NOISE);
    if (stage == STAGE_SCORE || stage == STAGE_PUBLISH)
        return step == model->steps_per_tick - 1;
    return true;
}
