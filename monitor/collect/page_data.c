#include "monitor/collect/page_data.h"

#include <math.h>
#include <stdlib.h>

#include "monitor/collect/city_replay.h"

enum { CHARTED_PROCESSES = 16 };

typedef struct ProcessSeries {
    Series series;
    uint64_t batches, latency_ns; // at the previous sample
} ProcessSeries;

PageData page_data_make(const json_t *setup) {
    PageData page_data = {.scene = json_object_get(setup, "scene")};
    const json_t *workers = json_object_get(setup, "workers");
    for (size_t i = 0; i < json_array_size(workers); i++) {
        const ReplayShape shape =
            replay_shape_from_json(json_object_get(json_array_get(workers, i), "replay"));
        if (!shape.frame_bytes)
            break;
        APPEND(page_data.replay_buffers, page_data.replay_buffer_count) = replay_buffer_make(shape);
    }
    return page_data;
}

void page_data_free(PageData *page_data) {
    for (size_t i = 0; i < page_data->replay_buffer_count; i++)
        replay_buffer_free(&page_data->replay_buffers[i]);
    free(page_data->replay_buffers);
    free(page_data->processes);
}

void page_data_receive(PageData *page_data, const Message *replay) {
    if ((size_t)replay->from < page_data->replay_buffer_count)
        replay_buffer_receive(&page_data->replay_buffers[replay->from], replay);
}

void page_data_sample(PageData *page_data, const Observation *observation) {
    while (page_data->process_count < observation->member_count)
        APPEND(page_data->processes, page_data->process_count) = (ProcessSeries){0};
    for (size_t i = 0; i < observation->member_count; i++) {
        const Member *member = &observation->members[i];
        const Telemetry *told = member->role == ROLE_WORKER ? member->telemetry : NULL;
        ProcessSeries *process = &page_data->processes[i];
        Sample sample = {.t_s = observation->latest.t_s,
                         .cpu_percent = member->cpu_percent,
                         .memory_bytes = member->process.pss_bytes,
                         .queue_depth = told ? (double)told->queue_depth : NAN,
                         .latency_mean_ms = NAN};
        if (told) {
            sample.latency_mean_ms = (double)(told->latency.sum - process->latency_ns) /
                                     (double)(told->latency.count - process->batches) / 1e6;
            process->batches = told->latency.count;
            process->latency_ns = told->latency.sum;
        }
        if (member->alive)
            series_add(&process->series, sample);
    }
}

static json_t *process_series_to_json(const Series *series) {
    json_t *rows = json_array();
    for (const Sample *sample = series->samples; sample < series->samples + series->count;
         sample++) {
        const double figures[] = {sample->t_s, sample->cpu_percent, sample->memory_bytes,
                                  sample->queue_depth, sample->latency_mean_ms};
        json_t *row = json_array();
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            json_array_append_new(row, json_figure(round(figures[i] * 1e3) / 1e3));
        json_array_append_new(rows, row);
    }
    return rows;
}

static bool is_among_busiest(const Observation *observation, size_t member) {
    const double own_s = fmax(member_cpu_s(&observation->members[member]), 0);
    int busier = 0;
    for (size_t other = 0; other < observation->member_count; other++) {
        const double other_s = fmax(member_cpu_s(&observation->members[other]), 0);
        busier += other_s > own_s || (other_s == own_s && other < member);
    }
    return busier < CHARTED_PROCESSES;
}

static json_t *replay_buffers_to_json(const ReplayBuffer *buffers, size_t count) {
    if (count && buffers->shape.is_of_city)
        return json_pack("[o]", city_replay_to_json(buffers, count));
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, replay_buffer_to_json(&buffers[i]));
    return list;
}

json_t *page_data_to_json(const PageData *page_data, const Observation *observation) {
    json_t *replay_buffers =
        replay_buffers_to_json(page_data->replay_buffers, page_data->replay_buffer_count);
    json_t *processes = json_array();
    for (size_t i = 0; i < page_data->process_count; i++)
        if (is_among_busiest(observation, i))
            json_array_append_new(
                processes, json_pack("{si so}", "member", (int)i, "series",
                                     process_series_to_json(&page_data->processes[i].series)));
    return json_pack("{sO? so so}", "scene", page_data->scene, "replay_buffers", replay_buffers,
                     "processes", processes);
}
