#include "monitor/collect/page_data.h"

#include <math.h>
#include <stdlib.h>

enum { CHARTED_PROCESSES = 16 };

typedef struct Course {
    Series series;
    uint64_t batches, latency_ns; // at the previous sample
} Course;

Pictures pictures_make(const json_t *briefing) {
    Pictures pictures = {.set = json_object_get(briefing, "set")};
    const json_t *workers = json_object_get(briefing, "workers");
    for (double cars;
         (cars = json_get_figure(json_array_get(workers, pictures.reel_count), "filmed")) > 0;)
        APPEND(pictures.reels, pictures.reel_count) = reel_make((int32_t)cars);
    return pictures;
}

void pictures_free(Pictures *pictures) {
    for (size_t i = 0; i < pictures->reel_count; i++)
        reel_free(&pictures->reels[i]);
    free(pictures->reels);
    free(pictures->courses);
}

void pictures_receive(Pictures *pictures, const Message *film) {
    if ((size_t)film->from < pictures->reel_count)
        reel_receive(&pictures->reels[film->from], film);
}

void pictures_sample(Pictures *pictures, const Observation *observation) {
    while (pictures->course_count < observation->member_count)
        APPEND(pictures->courses, pictures->course_count) = (Course){0};
    for (size_t i = 0; i < observation->member_count; i++) {
        const Member *member = &observation->members[i];
        const Telemetry *told = member->role == ROLE_WORKER ? member->telemetry : NULL;
        Course *course = &pictures->courses[i];
        Sample sample = {.t_s = observation->latest.t_s,
                         .cpu_percent = member->cpu_percent,
                         .memory_bytes = member->process.pss_bytes,
                         .queue_depth = told ? (double)told->queue_depth : NAN,
                         .latency_mean_ms = NAN};
        if (told) {
            sample.latency_mean_ms = (double)(told->latency.sum - course->latency_ns) /
                                     (double)(told->latency.count - course->batches) / 1e6;
            course->batches = told->latency.count;
            course->latency_ns = told->latency.sum;
        }
        if (member->alive)
            series_add(&course->series, sample);
    }
}

static json_t *course_to_json(const Series *series) {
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

json_t *pictures_to_json(const Pictures *pictures, const Observation *observation) {
    json_t *reels = json_array();
    for (size_t i = 0; i < pictures->reel_count; i++)
        json_array_append_new(reels, reel_to_json(&pictures->reels[i]));
    json_t *processes = json_array();
    for (size_t i = 0; i < pictures->course_count; i++)
        if (is_among_busiest(observation, i))
            json_array_append_new(processes,
                                  json_pack("{si so}", "member", (int)i, "series",
                                            course_to_json(&pictures->courses[i].series)));
    return json_pack("{sO? so so}", "set", pictures->set, "reels", reels, "processes", processes);
}
