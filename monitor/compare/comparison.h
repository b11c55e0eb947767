// Whether one set of runs is better or worse than another, and whether the cars did the same.
#pragma once

#include "monitor/compare/run_set.h"
#include "monitor/compare/verdict.h"
#include "monitor/metrics/metrics.h"

#define USUAL_THRESHOLD_PERCENT 5

// The document that docs/comparing.md describes. A threshold of NaN stands for that of the
// benchmark which paired the runs, or else the usual one.
json_t *comparison_make(const RunSet *base, const RunSet *new, double threshold_percent);

Status comparisons_verdict(const json_t *comparisons); // the worst

typedef enum { STYLE_TEXT, STYLE_MARKDOWN, STYLE_CSV, STYLE_JSON } Style;

// A list of comparisons with one base: in full if there is one, and as a trend if there are more.
void comparisons_print(const json_t *comparisons, Style style, FILE *stream);

// The viewer's document. Add the base first, with no comparison, and then each other side.
json_t *comparison_page_begin(void);
void comparison_page_add(json_t *page, const RunSet *side, json_t *comparison);

// What comparison_make is built from: every metric's row, and the runs that a verdict needs.
typedef struct {
    const RunSet *base, *new;
    double threshold; // a share
    bool same_seed;
    bool is_paired; // so that the sides' reports match by their places
} ComparisonInput;

json_t *metrics_judge(ComparisonInput input, size_t *runs_needed);
