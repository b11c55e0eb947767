// The verdict on each metric.

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "monitor/compare/comparison.h"

#define LEAST_NOTABLE_M 1e-4

typedef struct {
    MetricSpec spec;
    Values base, new;
    double base_middle, new_middle;
    double scale;  // what the threshold is a share of
    bool is_exact; // so that one run a side settles it
    double p, adjusted_p;
    bool is_absolute; // the change and its interval, where there is no base to take a share of
    double change;
    Interval interval;
} Pair;

static bool pair_is_tested(const Pair *pair) {
    return pair->base.count && pair->new.count && !pair->is_exact;
}

static bool values_are_constant(Values values) {
    return values.count && values.of[0] == values.of[values.count - 1];
}

// Any change in one matters. Lengths, speeds and the times of traffic must pass the threshold.
static bool is_exact_count(MetricSpec spec) {
    return spec.kind != KIND_TIMING && spec.unit != UNIT_M && spec.unit != UNIT_MPS &&
           !(spec.unit == UNIT_S && spec.decides);
}

// The median would hide a collision in a few runs of many, so such counts take the mean.
static double middle_of(MetricSpec spec, Values values) {
    if (!is_exact_count(spec) || values_are_constant(values))
        return values_quantile(values, 0.5);
    double sum = 0;
    for (size_t i = 0; i < values.count; i++)
        sum += values.of[i];
    return sum / (double)values.count;
}

static double most_ticks(const RunSet *side) {
    double ticks = 0;
    for (size_t i = 0; i < json_array_size(side->reports); i++)
        ticks = fmax(ticks, json_get_figure(
                                json_object_get(json_array_get(side->reports, i), "run"), "ticks"));
    return ticks;
}

static Interval interval_of(const Pair *pair) {
    const bool as_ratio = pair->base.of[0] > 0;
    const double scale = as_ratio || pair->is_absolute ? 1 : pair->base_middle;
    const Interval shift = shift_interval(pair->base, pair->new, as_ratio);
    // It is centred on the median of all pairs, which can differ a little from the change.
    return isnan(shift.low) ? shift
                            : (Interval){fmin(shift.low / scale - as_ratio, pair->change),
                                         fmax(shift.high / scale - as_ratio, pair->change)};
}

static Pair pair_make(ComparisonInput input, MetricSpec spec) {
    Pair pair = {spec, run_set_values(input.base, spec.name), run_set_values(input.new, spec.name),
                 .p = NAN, .adjusted_p = NAN};
    pair.base_middle = middle_of(spec, pair.base);
    pair.new_middle = middle_of(spec, pair.new);
    // The base of missed ticks is usually 0.
    const bool is_missed = spec.name == metric_specs[METRIC_TICK_MISSED].name;
    pair.scale = is_missed ? most_ticks(input.base) : fabs(pair.base_middle);
    // A count that has risen is real even in a run cut short. A distance also moves with the run's
    // luck, so under another seed it is one sample among many.
    const bool ended = input.new->is_complete;
    const bool comparable = input.base->is_complete &&
                            (is_exact_count(spec) ? ended || pair.new_middle >= pair.base_middle
                                                  : ended && input.same_seed);
    pair.is_exact = spec.kind != KIND_TIMING && comparable && values_are_constant(pair.base) &&
                    values_are_constant(pair.new);
    pair.is_absolute = pair.base_middle <= 0;
    pair.change = pair.is_absolute ? pair.new_middle - pair.base_middle
                                   : pair.new_middle / pair.base_middle - 1;
    pair.interval = (Interval){pair.change, pair.change};
    if (pair_is_tested(&pair)) {
        pair.p = mann_whitney_p(pair.base, pair.new);
        pair.interval = interval_of(&pair);
    }
    return pair;
}

// Those in the table, then any others that the reports have.
static Pair *pairs_make(ComparisonInput input, json_t *names, size_t *count) {
    Pair *pairs = NULL;
    json_t *others = json_object();
    for (int side = 0; side < 2; side++) {
        const json_t *reports = (side ? input.new : input.base)->reports;
        for (size_t i = 0; i < json_array_size(reports); i++)
            json_object_update(others, json_object_get(json_array_get(reports, i), "metrics"));
    }
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        APPEND(pairs, *count) = pair_make(input, metric_specs[metric]);
        json_object_del(others, metric_specs[metric].name);
    }
    json_t *sorted = json_sorted_keys(others, NULL);
    json_array_extend(names, sorted);
    for (size_t i = 0; i < json_array_size(names); i++)
        APPEND(pairs, *count) =
            pair_make(input, metric_find(json_string_value(json_array_get(names, i))));
    json_decref(sorted);
    json_decref(others);
    return pairs;
}

// The metrics that decide are corrected among themselves, so that the many which only inform cost
// them no power. Returns the size of the family.
static size_t family_adjust(Pair *pairs, size_t count, bool deciding) {
    double *p = memory_allocate(count, sizeof *p);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (pairs[i].spec.decides == deciding && pair_is_tested(&pairs[i]))
            p[size++] = pairs[i].p;
    holm_adjust(p, size);
    for (size_t i = 0, next = 0; i < count; i++)
        if (pairs[i].spec.decides == deciding && pair_is_tested(&pairs[i]))
            pairs[i].adjusted_p = p[next++];
    free(p);
    return size;
}

static bool pair_passes_threshold(const Pair *pair, ComparisonInput input) {
    const double size = fabs(pair->new_middle - pair->base_middle);
    if (is_exact_count(pair->spec))
        return size > 0;
    return size > (pair->spec.unit == UNIT_M ? LEAST_NOTABLE_M : 0) &&
           size >= input.threshold * pair->scale * (1 - 1e-9);
}

// On a noisy machine chance alone passes the threshold, and will now and then pass the test
// too. So the whole interval must also lie beyond half of the threshold.
static bool pair_is_confirmed(const Pair *pair, ComparisonInput input) {
    const double nearest = pair->change > 0 ? pair->interval.low : -pair->interval.high;
    const double least_change = nearest * (pair->is_absolute ? 1 : pair->base_middle);
    const bool is_significant = pair->adjusted_p <= SIGNIFICANCE;
    const bool is_large = least_change >= input.threshold * pair->scale / 2;
    return is_significant && is_large && input.base->is_complete && input.new->is_complete;
}

static const char *pair_verdict(const Pair *pair, ComparisonInput input) {
    if (!pair->base.count || !pair->new.count)
        return "missing";
    if (!pair_passes_threshold(pair, input))
        return "same";
    if (!pair->is_exact && !pair_is_confirmed(pair, input))
        return "unconfirmed";
    return (pair->new_middle - pair->base_middle) * (int)pair->spec.better > 0 ? "better" : "worse";
}

static json_t *pair_to_json(const Pair *pair, ComparisonInput input) {
    json_t *row = json_object();
    json_set_figure(row, "base", pair->base_middle);
    json_set_figure(row, "new", pair->new_middle);
    json_set_figure(row, "change", pair->change);
    json_object_set_new(row, "absolute", json_boolean(pair->is_absolute));
    json_set_figure(row, "low", pair->interval.low);
    json_set_figure(row, "high", pair->interval.high);
    json_set_figure(row, "p", pair->p);
    json_set_figure(row, "p_adjusted", pair->adjusted_p);
    json_set_text(row, "verdict", pair_verdict(pair, input));
    json_object_set_new(row, "exact", json_boolean(pair->is_exact));
    json_object_set_new(row, "decides", json_boolean(pair->spec.decides));
    return row;
}

json_t *metrics_judge(ComparisonInput input, size_t *runs_needed) {
    json_t *other_names = json_array();
    size_t count = 0;
    Pair *pairs = pairs_make(input, other_names, &count);
    const double deciding = fmax((double)family_adjust(pairs, count, true), 1);
    family_adjust(pairs, count, false);
    for (*runs_needed = 1; least_possible_p(*runs_needed, *runs_needed) * deciding > SIGNIFICANCE;)
        ++*runs_needed;
    json_t *rows = json_object();
    for (Pair *pair = pairs; pair < pairs + count; pair++) {
        if (pair->base.count || pair->new.count)
            json_object_set_new(rows, pair->spec.name, pair_to_json(pair, input));
        free(pair->base.of);
        free(pair->new.of);
    }
    free(pairs);
    json_decref(other_names);
    return rows;
}
