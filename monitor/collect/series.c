#include "monitor/collect/series.h"

#include <math.h>

// `weight` is the later sample's share of the time.
static Sample sample_merge(Sample earlier, Sample later, double weight) {
#define LAST(a, b) (b)
#define PEAK(a, b) fmax(a, b)
#define MEAN(a, b) (isnan((a) + (b)) ? fmax(a, b) : (a) + weight * ((b) - (a)))
#define SAMPLE_MERGE(name, merge) .name = merge(earlier.name, later.name),
    return (Sample){SERIES_COLUMNS(SAMPLE_MERGE)};
}

void series_add(Series *series, Sample sample) {
    Sample *samples = series->samples;
    if (series->count && series->merged < (size_t)1 << series->halvings) {
        Sample *last = &samples[series->count - 1];
        *last = sample_merge(*last, sample, 1 / (double)++series->merged);
        return;
    }
    if (series->count == SERIES_CAPACITY) {
        series->count /= 2;
        series->halvings++;
        for (size_t i = 0; i < series->count; i++)
            samples[i] = sample_merge(samples[2 * i], samples[2 * i + 1], 0.5);
    }
    samples[series->count++] = sample;
    series->merged = 1;
}

json_t *series_to_json(const Series *series) {
    json_t *list = json_array();
    for (size_t i = 0; i < series->count; i++) {
        json_t *sample = json_object();
#define SAMPLE_SET(name, merge)                                                                    \
    json_set_figure(sample, #name, round(series->samples[i].name * 1e4) / 1e4);
        SERIES_COLUMNS(SAMPLE_SET)
        json_array_append_new(list, sample);
    }
    return list;
}
