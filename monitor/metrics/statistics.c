#include "monitor/metrics/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/order.h"

#define MOST_EXACT_WORK 1e4 // the smaller count times the total

enum { FEWEST_TRIMMED = 7 }; // fewer have too few degrees of freedom to spare two

static int value_compare(const void *a, const void *b) {
    return order_ascending(*(const double *)a, *(const double *)b);
}

void values_sort(Values values) {
    if (values.count)
        qsort(values.of, values.count, sizeof *values.of, value_compare);
}

double values_quantile(Values values, double share) {
    if (!values.count)
        return NAN;
    const double place = share * (double)(values.count - 1);
    const double below = values.of[(size_t)floor(place)];
    return below + (values.of[(size_t)ceil(place)] - below) * (place - floor(place));
}

// Ranks are doubled, which makes a mid-rank a whole number. Returns the sum of a's.
static size_t ranks_assign(Values a, Values b, size_t *ranks) {
    size_t sum = 0;
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        const double value =
            fmin(i < a.count ? a.of[i] : INFINITY, j < b.count ? b.of[j] : INFINITY);
        const size_t first = i + j;
        const size_t first_of_a = i;
        while (i < a.count && a.of[i] == value)
            i++;
        while (j < b.count && b.of[j] == value)
            j++;
        for (size_t place = first; place < i + j; place++)
            ranks[place] = first + 1 + i + j;
        sum += (i - first_of_a) * (first + 1 + i + j);
    }
    return sum;
}

// The chance that `chosen` of the ascending ranks, taken at random, sum to at most each value
// below 2 * total * chosen + 1.
static double *rank_sums_cumulate(const size_t *ranks, size_t total, size_t chosen) {
    const size_t width = 2 * total * chosen + 1;
    double *ways =
        memory_allocate((chosen + 1) * width, sizeof *ways); // by how many, and their sum
    ways[0] = 1;
    for (size_t i = 0; i < total; i++)
        for (size_t taken = MIN(i + 1, chosen); taken > 0; taken--)
            for (size_t sum = ranks[i]; sum <= taken * ranks[i]; sum++)
                ways[taken * width + sum] += ways[(taken - 1) * width + sum - ranks[i]];
    memmove(ways, ways + chosen * width, width * sizeof *ways);
    for (size_t sum = 1; sum < width; sum++)
        ways[sum] += ways[sum - 1];
    for (size_t sum = 0; sum < width; sum++)
        ways[sum] /= ways[width - 1];
    return ways;
}

// The chance of a sum of at most `sum`.
static double lower_tail(const size_t *ranks, size_t total, size_t chosen, size_t sum) {
    if ((double)chosen * (double)total <= MOST_EXACT_WORK) {
        double *chances = rank_sums_cumulate(ranks, total, chosen);
        const double chance = chances[sum];
        free(chances);
        return chance;
    }
    const double n = (double)total;
    double squares = 0;
    for (size_t i = 0; i < total; i++)
        squares += pow((double)ranks[i] - (n + 1), 2);
    const double variance = squares * (double)chosen * (n - (double)chosen) / (n * (n - 1));
    return erfc(((double)chosen * (n + 1) - (double)sum - 1) / sqrt(2 * variance)) / 2;
}

double mann_whitney_p(Values a, Values b) {
    const Values fewer = a.count <= b.count ? a : b;
    const size_t total = a.count + b.count;
    size_t *ranks = memory_allocate(total, sizeof *ranks);
    size_t *mirrored = memory_allocate(total, sizeof *mirrored);
    const size_t sum = ranks_assign(fewer, a.count <= b.count ? b : a, ranks);
    // The upper tail is the lower one of the ranks counted from the top, which keeps its precision.
    for (size_t i = 0; i < total; i++)
        mirrored[i] = 2 * (total + 1) - ranks[total - 1 - i];
    const double tail =
        fmin(lower_tail(ranks, total, fewer.count, sum),
             lower_tail(mirrored, total, fewer.count, 2 * (total + 1) * fewer.count - sum));
    free(ranks);
    free(mirrored);
    return fmin(2 * tail, 1);
}

// How many values of the Mann-Whitney statistic, from 0 up, lie in the lower rejection region.
static size_t rejected_count(size_t a_count, size_t b_count) {
    const size_t total = a_count + b_count;
    const size_t chosen = MIN(a_count, b_count);
    const double pairs = (double)a_count * (double)b_count;
    if ((double)chosen * (double)total > MOST_EXACT_WORK)
        return (size_t)fmax(pairs / 2 + 0.5 - 1.959964 * sqrt(pairs * (double)(total + 1) / 12), 0);
    size_t *ranks = memory_allocate(total, sizeof *ranks);
    for (size_t i = 0; i < total; i++)
        ranks[i] = 2 * (i + 1);
    double *chances = rank_sums_cumulate(ranks, total, chosen);
    size_t count = 0;
    while (chances[chosen * (chosen + 1) + 2 * count] <= SIGNIFICANCE / 2)
        count++;
    free(chances);
    free(ranks);
    return count;
}

Interval shift_interval(Values a, Values b, bool as_ratio) {
    const size_t rejected = a.count && b.count ? rejected_count(a.count, b.count) : 0;
    if (!rejected)
        return (Interval){NAN, NAN};
    Values shifts = {memory_allocate(a.count * b.count, sizeof(double)), 0};
    for (size_t i = 0; i < a.count; i++)
        for (size_t j = 0; j < b.count; j++)
            shifts.of[shifts.count++] = as_ratio ? b.of[j] / a.of[i] : b.of[j] - a.of[i];
    values_sort(shifts);
    const Interval interval = {shifts.of[rejected - 1], shifts.of[shifts.count - rejected]};
    free(shifts.of);
    return interval;
}

// The chance that Student's t lies within sqrt(freedom) * tan(angle) of 0: Abramowitz and Stegun,
// 26.7.3 and 26.7.4.
static double student_within(double angle, size_t freedom) {
    const bool is_odd = freedom % 2;
    const double cosine = cos(angle);
    double term = is_odd ? cosine : 1;
    double sum = 0;
    for (size_t power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

static double student_critical(size_t freedom) {
    Interval angle = {0, M_PI_2};
    for (int halving = 0; halving < 50; halving++) {
        const double middle = (angle.low + angle.high) / 2;
        *(student_within(middle, freedom) < 1 - SIGNIFICANCE ? &angle.low : &angle.high) = middle;
    }
    return sqrt((double)freedom) * tan(angle.low);
}

TrimmedMean trimmed_mean_test(Values differences) {
    const size_t cut = differences.count < FEWEST_TRIMMED ? 0 : differences.count / 5;
    const size_t kept = differences.count - 2 * cut;
    const double *middle = differences.of + cut;
    double sum = 0;
    for (size_t i = 0; i < kept; i++)
        sum += middle[i];
    const double mean = sum / (double)kept;
    if (kept < 2)
        return (TrimmedMean){mean, 1, {NAN, NAN}};
    // The spread is that of all, with each trimmed one moved to the nearest that is kept.
    const double centre =
        (sum + (double)cut * (middle[0] + middle[kept - 1])) / (double)differences.count;
    double squares = 0;
    for (size_t i = 0; i < differences.count; i++)
        squares += pow(fmin(fmax(differences.of[i], middle[0]), middle[kept - 1]) - centre, 2);
    const double error = sqrt(squares / (double)(kept * (kept - 1)));
    const double angle = atan2(fabs(mean), error * sqrt((double)(kept - 1)));
    const double reach = student_critical(kept - 1) * error;
    return (TrimmedMean){
        mean, fmax(1 - student_within(angle, kept - 1), 0), {mean - reach, mean + reach}};
}

void holm_adjust(double *p, size_t count) {
    const Values sorted = {memory_allocate(count, sizeof(double)), count};
    for (size_t i = 0; i < count; i++)
        sorted.of[i] = p[i];
    values_sort(sorted);
    for (size_t i = 0; i < count; i++) {
        double adjusted = 0;
        for (size_t rank = 0; rank < count && sorted.of[rank] <= p[i]; rank++)
            adjusted = fmax(adjusted, sorted.of[rank] * (double)(count - rank));
        p[i] = fmin(adjusted, 1);
    }
    free(sorted.of);
}

double least_possible_p(size_t a_count, size_t b_count) {
    double p = 2;
    for (size_t i = 1; i <= a_count; i++)
        p *= (double)i / (double)(b_count + i);
    return fmin(p, 1);
}

Interval proportion_interval(double hits, double trials) {
    const double z = 1.959963984540054;
    const double centre = (hits + z * z / 2) / (trials + z * z);
    const double reach = z * sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z);
    return (Interval){hits == 0 ? 0 : centre - reach, hits == trials ? 1 : centre + reach};
}
