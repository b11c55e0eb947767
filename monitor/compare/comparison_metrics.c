// The verdict on each metric.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "monitor/compare/comparison.h"
#include "monitor/compare/pairing.h"
#include "monitor/metrics/own_metrics.h"
#include "monitor/report/report.h"

#define LEAST_NOTABLE_M 1e-4
#define LEAST_NOTABLE_BYTES (2 << 20) // a brief run's memory is seen only by luck

enum { FEWEST_CLEAR_PAIRS = 4 };

// One metric on both sides.
typedef struct {
    MetricSpec spec;
    Values base, new;
    double base_middle, new_middle;
    double scale;  // what the threshold is a share of
    double floor;  // a change no larger never counts
    size_t pairs;  // 0 unless the test is the paired one
    bool is_exact; // so that one run a side settles it
    double p, adjusted_p;
    bool is_absolute; // the change and its interval, where there is no base to take a share of
    double change;
    double shift; // the change in the metric's unit
    Interval interval;
} Contrast;

static bool contrast_is_tested(const Contrast *contrast) {
    return contrast->base.count && contrast->new.count && !contrast->is_exact;
}

static bool values_are_constant(Values values) {
    return values.count && values.of[0] == values.of[values.count - 1];
}

// Any change in one matters. Lengths, speeds, the times of traffic and users' own metrics must
// pass the threshold.
static bool is_exact_count(MetricSpec spec) {
    return spec.kind != KIND_TIMING && spec.unit != UNIT_M && spec.unit != UNIT_MPS &&
           spec.unit != UNIT_NUMBER && !(spec.unit == UNIT_S && spec.decides);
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
        ticks = fmax(ticks, report_timed_ticks(json_array_get(side->reports, i)));
    return ticks;
}

static Interval interval_of(const Contrast *contrast) {
    const bool as_ratio = contrast->base.of[0] > 0;
    const double scale = as_ratio || contrast->is_absolute ? 1 : contrast->base_middle;
    const Interval shift = shift_interval(contrast->base, contrast->new, as_ratio);
    // It is centred on the median of all pairs, which can differ a little from the change.
    return isnan(shift.low) ? shift
                            : (Interval){fmin(shift.low / scale - as_ratio, contrast->change),
                                         fmax(shift.high / scale - as_ratio, contrast->change)};
}

static double metric_at(const RunSet *side, size_t run, const char *name) {
    return json_get_figure(json_object_get(json_array_get(side->reports, run), "metrics"), name);
}

// By the logarithm of each pair's ratio, or by its difference if there are no ratios to take.
static void pairs_test(Contrast *contrast, ComparisonInput input) {
    const bool as_ratio = contrast->base.of[0] > 0 && contrast->new.of[0] > 0;
    Values changes = {memory_allocate(contrast->base.count, sizeof(double)), 0};
    for (size_t i = 0; i < json_array_size(input.base->reports); i++) {
        const double was = metric_at(input.base, i, contrast->spec.name);
        const double is = metric_at(input.new, i, contrast->spec.name);
        if (!isnan(was) && !isnan(is))
            changes.of[changes.count++] = as_ratio ? log(is) - log(was) : is - was;
    }
    values_sort(changes);
    if (changes.count) {
        const TrimmedMean test = trimmed_mean_test(changes);
        const double unit = contrast->is_absolute ? 1 : contrast->base_middle;
        contrast->pairs = changes.count;
        contrast->p = test.p;
        contrast->change = as_ratio ? expm1(test.mean) : test.mean / unit;
        contrast->shift = contrast->change * unit;
        contrast->interval = as_ratio
                                 ? (Interval){expm1(test.interval.low), expm1(test.interval.high)}
                                 : (Interval){test.interval.low / unit, test.interval.high / unit};
    }
    free(changes.of);
}

// Other reports of commands are judged as the first release judged them.
static bool is_of_timed_command(const RunSet *side) {
    for (size_t i = 0; i < json_array_size(side->reports); i++) {
        const json_t *run = json_object_get(json_array_get(side->reports, i), "run");
        if (!json_is_true(json_object_get(run, "benchmarked")) &&
            !(json_object_get(run, "command") && json_is_true(json_object_get(run, "profiled"))))
            return false;
    }
    return true;
}

// Where a benchmark's runs are judged otherwise than the table of metrics says.
static void benchmark_rules_apply(Contrast *contrast, ComparisonInput input) {
    MetricSpec *spec = &contrast->spec;
    const bool of_commands = is_of_timed_command(input.base) && is_of_timed_command(input.new);
    if (spec->name == metric_specs[METRIC_WALL].name)
        spec->decides = of_commands || input.is_paired;
    if (text_equal(spec->name, UNCONTENDED_TIME))
        spec->decides = input.is_paired;
    if (spec->name == metric_specs[METRIC_TICK_P50].name)
        spec->decides &= !run_set_has_pauses(input.base) && !run_set_has_pauses(input.new);
    if (spec->name == metric_specs[METRIC_PEAK_MEMORY].name && (of_commands || input.is_paired))
        contrast->floor = LEAST_NOTABLE_BYTES;
    // The little CPU time of a command that mostly sleeps is mostly noise.
    if (spec->name == metric_specs[METRIC_CPU_SECONDS].name && of_commands)
        contrast->scale = fmax(contrast->scale, run_set_median(input.base, METRIC_WALL) / 10);
}

static Contrast contrast_make(ComparisonInput input, MetricSpec spec) {
    Contrast contrast = {spec, run_set_values(input.base, spec.name),
                         run_set_values(input.new, spec.name), .p = NAN, .adjusted_p = NAN};
    contrast.base_middle = middle_of(spec, contrast.base);
    contrast.new_middle = middle_of(spec, contrast.new);
    // The base of missed ticks is usually 0.
    const bool is_missed = spec.name == metric_specs[METRIC_TICK_MISSED].name;
    contrast.scale = is_missed ? most_ticks(input.base) : fabs(contrast.base_middle);
    contrast.floor = spec.unit == UNIT_M ? LEAST_NOTABLE_M : 0;
    benchmark_rules_apply(&contrast, input);
    // A count that has risen is real even in a run cut short. A distance also moves with the run's
    // luck, so under another seed it is one sample among many.
    const bool ended = input.new->is_complete;
    const bool comparable =
        input.base->is_complete &&
        (is_exact_count(spec) ? ended || contrast.new_middle >= contrast.base_middle
                              : ended && input.same_seed);
    contrast.is_exact = spec.kind != KIND_TIMING && comparable &&
                        values_are_constant(contrast.base) && values_are_constant(contrast.new);
    contrast.is_absolute = contrast.base_middle <= 0;
    contrast.change = contrast.is_absolute ? contrast.new_middle - contrast.base_middle
                                           : contrast.new_middle / contrast.base_middle - 1;
    contrast.interval = (Interval){contrast.change, contrast.change};
    contrast.shift = contrast.new_middle - contrast.base_middle;
    if (contrast_is_tested(&contrast) && input.is_paired && spec.kind == KIND_TIMING)
        pairs_test(&contrast, input);
    if (contrast_is_tested(&contrast) && !contrast.pairs) {
        contrast.p = mann_whitney_p(contrast.base, contrast.new);
        contrast.interval = interval_of(&contrast);
    }
    return contrast;
}

// A user's own metric decides if all the reports that have it agree on which way is better.
static MetricSpec spec_of(ComparisonInput input, const char *name) {
    MetricSpec spec = metric_find(name);
    if (!text_starts_with(name, OWN_METRIC_PREFIX))
        return spec;
    bool is_lower = false;
    bool is_higher = false;
    for (int side = 0; side < 2; side++) {
        const json_t *reports = (side ? input.new : input.base)->reports;
        for (size_t i = 0; i < json_array_size(reports); i++) {
            const json_t *row =
                own_metrics_find(json_array_get(reports, i), name + strlen(OWN_METRIC_PREFIX));
            is_lower |= text_equal(json_get_text(row, "better"), "lower");
            is_higher |= text_equal(json_get_text(row, "better"), "higher");
        }
    }
    spec.better = is_higher ? BETTER_HIGHER : BETTER_LOWER;
    spec.decides = is_lower != is_higher;
    return spec;
}

// Those in the table, then any others that the reports have.
static Contrast *contrasts_make(ComparisonInput input, json_t *names, size_t *count) {
    Contrast *contrasts = NULL;
    json_t *others = json_object();
    for (int side = 0; side < 2; side++) {
        const json_t *reports = (side ? input.new : input.base)->reports;
        for (size_t i = 0; i < json_array_size(reports); i++)
            json_object_update(others, json_object_get(json_array_get(reports, i), "metrics"));
    }
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        APPEND(contrasts, *count) = contrast_make(input, metric_specs[metric]);
        json_object_del(others, metric_specs[metric].name);
    }
    json_t *sorted = json_sorted_keys(others, NULL);
    json_array_extend(names, sorted);
    for (size_t i = 0; i < json_array_size(names); i++)
        APPEND(contrasts, *count) =
            contrast_make(input, spec_of(input, json_string_value(json_array_get(names, i))));
    json_decref(sorted);
    json_decref(others);
    return contrasts;
}

// The metrics that decide are corrected among themselves, so that the many which only inform cost
// them no power. Returns the size of the family.
static size_t family_adjust(Contrast *contrasts, size_t count, bool deciding) {
    double *p = memory_allocate(count, sizeof *p);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (contrasts[i].spec.decides == deciding && contrast_is_tested(&contrasts[i]))
            p[size++] = contrasts[i].p;
    holm_adjust(p, size);
    for (size_t i = 0, next = 0; i < count; i++)
        if (contrasts[i].spec.decides == deciding && contrast_is_tested(&contrasts[i]))
            contrasts[i].adjusted_p = p[next++];
    free(p);
    return size;
}

static bool size_counts(double size, const Contrast *contrast, ComparisonInput input) {
    if (is_exact_count(contrast->spec))
        return size > 0;
    return size > contrast->floor && size >= input.threshold * contrast->scale * (1 - 1e-9);
}

// On a noisy machine chance alone passes the threshold, and will now and then pass the test
// too. So the whole interval must also lie beyond half of the threshold.
static bool contrast_is_confirmed(const Contrast *contrast, ComparisonInput input) {
    const double nearest = contrast->change > 0 ? contrast->interval.low : -contrast->interval.high;
    const double least_change = nearest * (contrast->is_absolute ? 1 : contrast->base_middle);
    const bool is_significant = contrast->adjusted_p <= SIGNIFICANCE;
    const bool is_large = least_change >= input.threshold * contrast->scale / 2;
    return is_significant && is_large && input.base->is_complete && input.new->is_complete;
}

static const char *contrast_verdict(const Contrast *contrast, ComparisonInput input) {
    if (!contrast->base.count || !contrast->new.count)
        return "missing";
    if (!size_counts(fabs(contrast->shift), contrast, input))
        return "same";
    if (!contrast->is_exact && !contrast_is_confirmed(contrast, input))
        return "unconfirmed";
    return contrast->shift * (int)contrast->spec.better > 0 ? "better" : "worse";
}

// Whether more pairs would be unlikely to change the verdict. A benchmark asks after each pair, and
// so has many chances to be fooled: the levels at which it may accept a change sum to less than
// half of SIGNIFICANCE.
static bool contrast_is_clear(const Contrast *contrast, ComparisonInput input) {
    const char *verdict = contrast_verdict(contrast, input);
    const double pairs = (double)json_array_size(input.base->reports);
    if (pairs < FEWEST_CLEAR_PAIRS || text_equal(verdict, "unconfirmed"))
        return false;
    if (!contrast_is_tested(contrast))
        return true;
    if (!text_equal(verdict, "same"))
        return contrast->adjusted_p <= SIGNIFICANCE / (pairs * (pairs - 1));
    const double worst =
        contrast->spec.better == BETTER_LOWER ? contrast->interval.high : -contrast->interval.low;
    return !isnan(worst) &&
           !size_counts(worst * (contrast->is_absolute ? 1 : contrast->base_middle), contrast,
                        input);
}

static json_t *contrast_to_json(const Contrast *contrast, ComparisonInput input) {
    json_t *row = json_object();
    json_set_figure(row, "base", contrast->base_middle);
    json_set_figure(row, "new", contrast->new_middle);
    json_set_figure(row, "change", contrast->change);
    json_object_set_new(row, "absolute", json_boolean(contrast->is_absolute));
    json_set_figure(row, "low", contrast->interval.low);
    json_set_figure(row, "high", contrast->interval.high);
    json_set_figure(row, "p", contrast->p);
    json_set_figure(row, "p_adjusted", contrast->adjusted_p);
    json_set_text(row, "verdict", contrast_verdict(contrast, input));
    json_set_text(row, "better", contrast->spec.better == BETTER_HIGHER ? "higher" : "lower");
    json_object_set_new(row, "exact", json_boolean(contrast->is_exact));
    json_object_set_new(row, "decides", json_boolean(contrast->spec.decides));
    if (input.is_paired)
        json_object_set_new(row, "clear", json_boolean(contrast_is_clear(contrast, input)));
    return row;
}

json_t *metrics_judge(ComparisonInput input, size_t *runs_needed) {
    json_t *other_names = json_array();
    size_t count = 0;
    Contrast *contrasts = contrasts_make(input, other_names, &count);
    const double deciding = fmax((double)family_adjust(contrasts, count, true), 1);
    family_adjust(contrasts, count, false);
    for (*runs_needed = 1; least_possible_p(*runs_needed, *runs_needed) * deciding > SIGNIFICANCE;)
        ++*runs_needed;
    *runs_needed = input.is_paired ? 2 : *runs_needed;
    json_t *rows = json_object();
    for (Contrast *contrast = contrasts; contrast < contrasts + count; contrast++) {
        if (contrast->base.count || contrast->new.count)
            json_object_set_new(rows, contrast->spec.name, contrast_to_json(contrast, input));
        free(contrast->base.of);
        free(contrast->new.of);
    }
    free(contrasts);
    json_decref(other_names);
    return rows;
}
