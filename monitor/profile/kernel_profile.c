// --profile kernels

#include <math.h>
#include <sys/param.h>

#include "monitor/profile/profiles.h"

typedef enum { GOOD, WARNING, BAD } Grade;
static const char *const grade_names[] = {"good", "warning", "bad"};

// For a figure of which more is better. One that was not measured has no grade, and lowers none.
static Grade grade_set(json_t *row, const char *key, double figure, double good, double warning) {
    const Grade grade = isnan(figure) || figure >= good ? GOOD : figure >= warning ? WARNING : BAD;
    json_set_text(row, key, isnan(figure) ? NULL : grade_names[grade]);
    return grade;
}

static double parts_sum(const json_t *parts, const char *key, const char *stage) {
    double sum = 0;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *kernels = json_object_get(json_array_get(parts, i), "kernels");
        sum += stage ? json_get_figure(json_object_get(kernels, key), stage)
                     : json_get_figure(kernels, key);
    }
    return sum;
}

void kernel_profile_add(json_t *report, const json_t *parts) {
    // Like the stages' times, this is of one worker on average, with the others at work too.
    const double copy_rate =
        parts_sum(parts, "copy_bytes_per_s", NULL) / (double)json_array_size(parts);
    const double use_percent =
        100 * parts_sum(parts, "lanes_used", NULL) / parts_sum(parts, "lanes_launched", NULL);
    const json_t *rows = json_object_get(report, "kernels");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const double bytes = parts_sum(parts, "bytes", json_get_text(row, "name"));
        const double rate = bytes / json_get_figure(row, "total_s");
        json_set_figure(row, "bytes_moved", bytes);
        json_set_figure(row, "bytes_per_s", round(rate));
        json_set_figure(row, "copy_bytes_per_s", round(copy_rate));
        json_set_figure(row, "of_copy_percent", 100 * rate / copy_rate);
        json_set_figure(row, "work_group_use_percent", use_percent);
        const Grade time =
            grade_set(row, "time_grade", -json_get_figure(row, "share_percent"), -40, -60);
        const Grade bandwidth = grade_set(row, "bandwidth_grade", 100 * rate / copy_rate, 20, 5);
        const Grade use = grade_set(row, "work_group_grade", use_percent, 80, 40);
        json_set_text(row, "grade", grade_names[MAX(time, MAX(bandwidth, use))]);
    }
}
