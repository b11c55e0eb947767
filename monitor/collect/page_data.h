// What the monitor keeps for the page alone: the film, and the course of each process.
#pragma once

#include "monitor/collect/observation.h"
#include "monitor/collect/replay_buffer.h"

typedef struct {
    json_t *set; // as from camera_describe_set
    Reel *reels; // of the first workers
    size_t reel_count;
    struct Course *courses; // by member
    size_t course_count;
} Pictures;

// `briefing` must outlive them.
Pictures pictures_make(const json_t *briefing);
void pictures_free(Pictures *pictures);

void pictures_receive(Pictures *pictures, const Message *film);

// Call after each sample.
void pictures_sample(Pictures *pictures, const Observation *observation);

// {set, reels, processes: [{member, series}] for the busiest}. A row of a series is
// [t_s, cpu_percent, memory_bytes, queue_depth, latency_mean_ms].
json_t *pictures_to_json(const Pictures *pictures, const Observation *observation);
