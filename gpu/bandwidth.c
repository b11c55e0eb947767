#include "gpu/bandwidth.h"

#include <math.h>

#include "base/clock.h"

double bandwidth_of_stage(const ShardData *data, Stage stage) {
    enum { WORD = 4 };
    static const size_t per_car[STAGE_COUNT] = {
        // Five words of its own and three of the car ahead; eight of its score, in and out.
        [STAGE_SENSE] = (5 + 3 + 2 * 8) * WORD + sizeof(Range),
        [STAGE_QF_SCAN] = sizeof(QfLidar), // in a step that has no scan
        [STAGE_CONTROL] = (10 + 2) * WORD + sizeof(Range),
        [STAGE_STEER] = (9 + 1) * WORD + sizeof(Waypoint),
        [STAGE_INTEGRATE] = 2 * (sizeof(Body) + sizeof(Place)) + sizeof(Command) + sizeof(Waypoint),
        [STAGE_ESTIMATE] = 2 * (sizeof(Filter) + sizeof(Place)) + 6 * WORD + sizeof(Waypoint),
        [STAGE_SCORE] = (10 + 2 * 4) * WORD,
        [STAGE_PUBLISH] = 2 * sizeof(Beacon),
    };
    // The beacon that is sent, and in and out the one held, its tick and its counters.
    const size_t plain = 2 * WORD + sizeof(Beacon) + 2 * (sizeof(Beacon) + 8 * WORD);
    const size_t per_link =
        plain + model_uses(&data->model, FEATURE_CHANNEL) * 2 * sizeof(ChannelTile) / TILE_LANES;
    if (stage == STAGE_RECEIVE)
        return (double)data->shape.inbox_tiles * TILE_LANES * (double)per_link;
    return (double)shard_tiles(data->shape) * TILE_LANES * (double)per_car[stage];
}

bool bandwidth_measure_copy(Shard *shard, double *bytes_per_s, Error *error) {
    enum { ROUNDS = 9, LEAST_BYTES = 1 << 16, MOST_BYTES = 1 << 28 };
    size_t sizes[BUFFER_COUNT];
    const double whole = (double)shard_data_sizes(&shard->data.model, shard->data.shape, sizes);
    const size_t bytes = (size_t)fmin(fmax(whole / 2, LEAST_BYTES), MOST_BYTES) / 4096 * 4096;
    Histogram times = {0};
    const bool ok = shard->backend->time_copies(shard, bytes, ROUNDS, &times, error);
    *bytes_per_s = 2 * (double)bytes / histogram_quantile(&times, 0.5) * NS_PER_S;
    return ok;
}
