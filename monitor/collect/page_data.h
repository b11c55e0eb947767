// What the monitor keeps for the page alone: the replay, and a time series for each process.
#pragma once

#include "monitor/collect/observation.h"
#include "monitor/collect/replay_buffer.h"

typedef struct {
    json_t *scene;                // as from replay_capture_describe_scene
    ReplayBuffer *replay_buffers; // of the first workers
    size_t replay_buffer_count;
    struct ProcessSeries *processes; // by member
    size_t process_count;
} PageData;

// `setup` must outlive it.
PageData page_data_make(const json_t *setup);
void page_data_free(PageData *page_data);

void page_data_receive(PageData *page_data, const Message *replay);

// Call after each sample.
void page_data_sample(PageData *page_data, const Observation *observation);

// {scene, replay_buffers, processes: [{member, series}] for the busiest}. A row of a series is
// [t_s, cpu_percent, memory_bytes, queue_depth, latency_mean_ms].
json_t *page_data_to_json(const PageData *page_data, const Observation *observation);
