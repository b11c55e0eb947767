#include "monitor/compare/pairing.h"

#include <string.h>

#include "base/text.h"

const json_t *pair_mark(const json_t *report) {
    const json_t *mark = json_object_get(json_object_get(report, "run"), "pair");
    return json_get_text(mark, "benchmark")[0] && json_get_figure(mark, "number") > 0 ? mark : NULL;
}

bool run_set_has_pauses(const RunSet *side) {
    for (size_t i = 0; i < json_array_size(side->reports); i++)
        if (json_is_true(json_object_get(pair_mark(json_array_get(side->reports, i)), "at_once")))
            return true;
    return false;
}

static Text place_of(const json_t *mark, bool of_partner) {
    return text_format("%d %.0f %s", text_equal(json_get_text(mark, "side"), "new") != of_partner,
                       json_get_figure(mark, "number"), json_get_text(mark, "benchmark"));
}

static int number_compare(const json_t *a, const json_t *b, const void *unused) {
    return json_compare_figures(pair_mark(json_array_get(a, 0)), pair_mark(json_array_get(b, 0)),
                                "number");
}

// [[base, new]]. A benchmark's name begins with its time.
static json_t *latest_pairs(const RunSet *base, const RunSet *new) {
    json_t *unmatched = json_object();
    for (size_t i = 0; i < json_array_size(new->reports) && new->is_complete; i++) {
        json_t *report = json_array_get(new->reports, i);
        if (pair_mark(report))
            json_object_set(unmatched, place_of(pair_mark(report), false).text, report);
    }
    json_t *pairs = json_array();
    const char *latest = "";
    for (size_t i = 0; base->is_complete && i < json_array_size(base->reports); i++) {
        json_t *report = json_array_get(base->reports, i);
        const json_t *mark = pair_mark(report);
        json_t *partner = mark ? json_object_get(unmatched, place_of(mark, true).text) : NULL;
        const int order = strverscmp(json_get_text(mark, "benchmark"), latest);
        if (!partner || order < 0)
            continue;
        if (order > 0)
            json_array_clear(pairs);
        latest = json_get_text(mark, "benchmark");
        json_array_append_new(pairs, json_pack("[OO]", report, partner));
        json_object_del(unmatched, place_of(mark, true).text); // a copy is not another pair
    }
    json_decref(unmatched);
    json_sort(pairs, number_compare, NULL);
    return pairs;
}

static RunSet side_take(const RunSet *whole, const json_t *pairs, size_t which) {
    RunSet side = *whole;
    side.reports = json_array_size(pairs) ? json_array() : json_incref(whole->reports);
    for (size_t i = 0; i < json_array_size(pairs); i++)
        json_array_append(side.reports, json_array_get(json_array_get(pairs, i), which));
    side.incomplete = json_array_size(pairs) ? 0 : whole->incomplete;
    return side;
}

bool run_sets_pair(const RunSet *base, const RunSet *new, RunSet *paired_base, RunSet *paired_new) {
    json_t *pairs = latest_pairs(base, new);
    const bool found = json_array_size(pairs) > 0;
    *paired_base = side_take(base, pairs, 0);
    *paired_new = side_take(new, pairs, 1);
    json_decref(pairs);
    return found;
}
