// What makes two sides unlike, and the verdict on the whole.

#include "monitor/compare/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "monitor/compare/explanation.h"
#include "monitor/compare/pairing.h"
#include "monitor/metrics/own_metrics.h"

Status comparisons_verdict(const json_t *comparisons) {
    Status worst = STATUS_OK;
    for (size_t i = 0; i < json_array_size(comparisons); i++)
        worst = verdict_worse(worst, verdict_of(json_array_get(comparisons, i)));
    return worst;
}

// One value stands bare; several stay a list.
static json_t *values_collapse(json_t *values) {
    return !values                        ? json_null()
           : json_array_size(values) == 1 ? json_array_get(values, 0)
                                          : values;
}

// [{key, base, new}] for each fact whose values differ.
static json_t *differences_list(const RunSet *base, const RunSet *new, FactsOf *facts_of) {
    json_t *before = run_set_facts(base, facts_of);
    json_t *after = run_set_facts(new, facts_of);
    json_t *keys = json_sorted_keys(before, after);
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));
        json_t *was = json_object_get(before, key);
        json_t *is = json_object_get(after, key);
        if (!json_equal(was, is))
            json_array_append_new(list,
                                  json_pack("{ss sO sO}", "key", key, "base", values_collapse(was),
                                            "new", values_collapse(is)));
    }
    json_decref(keys);
    json_decref(before);
    json_decref(after);
    return list;
}

static void mixture_note(json_t *notes, const RunSet *side, FactsOf *facts_of, const char *what) {
    json_t *facts = run_set_facts(side, facts_of);
    Text keys = {""};
    const char *key = NULL;
    const json_t *values = NULL;
    json_object_foreach (facts, key, values)
        if (json_array_size(values) > 1)
            text_append(&keys, "%s%s", keys.text[0] ? ", " : "", key);
    if (keys.text[0])
        json_append_text(
            notes,
            text_format("%s mixes %s: its runs differ in %s", side->label, what, keys.text).text);
    json_decref(facts);
}

static json_t *side_describe(const RunSet *side, json_t *notes) {
    mixture_note(notes, side, scenario_facts, "scenarios");
    mixture_note(notes, side, machine_facts, "machines or builds");
    if (side->incomplete)
        json_append_text(
            notes, text_format("%s has %zu incomplete run%s%s", side->label, side->incomplete,
                               text_plural((double)side->incomplete),
                               side->is_complete ? ", left out of the figures" : " and no other")
                       .text);
    json_t *results = run_set_facts(side, result_facts);
    json_t *description = json_pack("{so sI sI sO}", "path", json_text(side->label), "runs",
                                    (json_int_t)json_array_size(side->reports), "incomplete",
                                    (json_int_t)side->incomplete, "fingerprint",
                                    values_collapse(json_object_get(results, "fingerprint")));
    json_decref(results);
    return description;
}

// Whether any two complete runs of one scenario and seed, on either side, drove differently.
static bool results_have_changed(const RunSet *base, const RunSet *new) {
    json_t *fingerprints = json_object(); // by scenario
    bool changed = false;
    for (const RunSet *const *side = (const RunSet *const[]){base, new, NULL}; *side; side++) {
        for (size_t i = 0; (*side)->is_complete && i < json_array_size((*side)->reports); i++) {
            const json_t *report = json_array_get((*side)->reports, i);
            const char *fingerprint = json_get_text(json_object_get(report, "run"), "fingerprint");
            json_t *facts = scenario_facts(report);
            char *scenario = json_to_text(facts);
            const char *earlier = json_get_text(fingerprints, scenario);
            changed |= earlier[0] && fingerprint[0] && !text_equal(earlier, fingerprint);
            if (fingerprint[0])
                json_set_text(fingerprints, scenario, fingerprint);
            free(scenario);
            json_decref(facts);
        }
    }
    json_decref(fingerprints);
    return changed;
}

// Returns whether a metric that decides is unconfirmed.
static bool metrics_weigh(json_t *comparison) {
    bool unconfirmed = false;
    bool judged = false;
    const char *name = NULL;
    const json_t *row = NULL;
    json_object_foreach (json_object_get(comparison, "metrics"), name, row) {
        const char *verdict = json_get_text(row, "verdict");
        const bool decides = json_is_true(json_object_get(row, "decides"));
        const double better = text_equal(json_get_text(row, "better"), "higher") ? 1 : -1;
        if (!decides && text_starts_with(name, OWN_METRIC_PREFIX))
            verdict_lower(comparison, STATUS_WARN,
                          text_format("the runs do not agree on which way %s is better", name));
        if (!decides)
            continue;
        if (text_equal(verdict, "missing")) {
            json_append_text(
                json_object_get(comparison, "notes"),
                text_format("%s is on one side only, so it could not be judged", name).text);
            continue;
        }
        judged = true;
        unconfirmed |= text_equal(verdict, "unconfirmed");
        if (text_equal(verdict, "worse"))
            verdict_lower(comparison, STATUS_FAILED, text_format("%s is worse", name));
        else if (text_equal(verdict, "unconfirmed") && json_get_figure(row, "change") * better < 0)
            verdict_lower(comparison, STATUS_WARN, text_format("%s may be worse", name));
    }
    if (!judged)
        verdict_lower(comparison, STATUS_WARN,
                      text_format("the sides share no metric that decides"));
    return unconfirmed;
}

static Text more_runs_advice(const RunSet *side, size_t runs, size_t needed) {
    const size_t wanted = runs < needed ? MAX(needed, 10) : 2 * runs;
    if (wanted > MAX_RUNS)
        return text_format("To confirm the change would take more than the limit of %d runs a "
                           "side; try a quieter machine, or longer runs.",
                           MAX_RUNS);
    Text advice =
        runs < needed
            ? text_format("To confirm a change in timing takes at least %zu runs a side", needed)
            : text_format("These runs are too noisy to confirm the change; try twice as many");
    if (json_object_get(json_object_get(json_array_get(side->reports, 0), "run"), "command"))
        text_append(&advice, ": run \"qfleet bench --exec 'NEW' --against-exec 'BASE'\".");
    else
        text_append(&advice,
                    ": run 'qfleet bench CONFIG --runs %zu --out DIR' for each side, and compare "
                    "the folders.",
                    wanted);
    return advice;
}

static bool has_key(const json_t *differences, const char *key) {
    for (size_t i = 0; i < json_array_size(differences); i++)
        if (text_equal(json_get_text(json_array_get(differences, i), "key"), key))
            return true;
    return false;
}

// One metric that is clearly worse settles it; otherwise all that decide must be clear.
static json_t *pairs_describe(const json_t *metrics, const RunSet *base) {
    bool all_are_clear = true;
    bool one_is_worse = false;
    const char *name = NULL;
    const json_t *row = NULL;
    json_object_foreach ((json_t *)metrics, name, row) {
        const bool is_clear = json_is_true(json_object_get(row, "clear"));
        if (!json_is_true(json_object_get(row, "decides")))
            continue;
        all_are_clear &= is_clear;
        one_is_worse |= is_clear && text_equal(json_get_text(row, "verdict"), "worse");
    }
    return json_pack("{sI sb sb}", "count", (json_int_t)json_array_size(base->reports), "at_once",
                     run_set_has_pauses(base), "clear", all_are_clear || one_is_worse);
}

static void advice_give(json_t *comparison, bool unconfirmed, ComparisonInput input) {
    const size_t runs =
        MIN(json_array_size(input.base->reports), json_array_size(input.new->reports));
    const size_t needed = (size_t)json_get_figure(comparison, "runs_needed");
    const bool is_clear =
        json_is_true(json_object_get(json_object_get(comparison, "pairs"), "clear"));
    if (input.is_paired && !is_clear && verdict_of(comparison) != STATUS_FAILED)
        json_set_text(comparison, "advice",
                      verdict_of(comparison) == STATUS_WARN && unconfirmed
                          ? "These pairs are too few or too noisy to confirm the change; "
                            "give 'qfleet bench' a larger --budget, or more --runs."
                          : "These pairs are too few or too noisy to rule out a change; "
                            "give 'qfleet bench' a larger --budget, or more --runs.");
    else if (!input.is_paired && unconfirmed)
        json_set_text(comparison, "advice",
                      input.base->is_complete && input.new->is_complete
                          ? more_runs_advice(input.new, runs, needed).text
                          : "Only complete runs can confirm a change; let them run to their end.");
}

static json_t *sides_compare(const RunSet *base, const RunSet *new, double threshold_percent,
                             bool is_paired) {
    json_t *notes = json_array();
    json_t *before = side_describe(base, notes);
    json_t *after = side_describe(new, notes);
    const json_t *was = json_object_get(before, "fingerprint");
    const json_t *is = json_object_get(after, "fingerprint");
    const bool changed = results_have_changed(base, new);
    json_t *scenario = differences_list(base, new, scenario_facts);
    size_t needed = 0;
    const ComparisonInput input = {base, new, threshold_percent / 100, !has_key(scenario, "seed"),
                                   is_paired};
    json_t *metrics = metrics_judge(input, &needed);
    json_t *comparison = json_pack(
        "{ss s[] so sb so so so so so so sI sn so}", "verdict", verdict_name(STATUS_OK), "reasons",
        "same_results",
        json_is_null(was) || json_is_null(is) ? json_null()
                                              : json_boolean(json_equal(was, is) && !changed),
        "same_scenario", !json_array_size(scenario), "config_differences",
        differences_list(base, new, config_facts), "machine_differences",
        differences_list(base, new, machine_facts), "notes", notes, "base", before, "new", after,
        "threshold_percent", json_figure(threshold_percent), "runs_needed", (json_int_t)needed,
        "advice", "metrics", metrics);
    json_object_set_new(comparison, "explained", explanation_make(base, new));
    json_object_set_new(comparison, "pairs",
                        is_paired ? pairs_describe(metrics, base) : json_null());
    json_decref(scenario);

    const bool unconfirmed = metrics_weigh(comparison);
    advice_give(comparison, unconfirmed, input);
    if (base->incomplete || new->incomplete)
        verdict_lower(comparison, STATUS_WARN, text_format("a run is incomplete"));
    if (changed)
        verdict_lower(comparison, STATUS_WARN,
                      text_format("the fingerprint changed under the same scenario and seed"));
    return comparison;
}

static void left_out_note(json_t *notes, const RunSet *whole, const RunSet *paired) {
    const size_t others = json_array_size(whole->reports) - json_array_size(paired->reports) +
                          (whole->incomplete - paired->incomplete);
    if (others)
        json_append_text(notes,
                         text_format("%s has %zu run%s besides the latest benchmark's pairs, left "
                                     "out of the figures",
                                     whole->label, others, text_plural((double)others))
                             .text);
}

json_t *comparison_make(const RunSet *base, const RunSet *new, double threshold_percent) {
    RunSet sides[2];
    const bool is_paired = run_sets_pair(base, new, &sides[0], &sides[1]);
    const double as_benchmarked =
        json_get_figure(pair_mark(json_array_get(sides[0].reports, 0)), "threshold_percent");
    if (isnan(threshold_percent))
        threshold_percent =
            is_paired && as_benchmarked >= 0 ? as_benchmarked : USUAL_THRESHOLD_PERCENT;
    json_t *comparison = sides_compare(&sides[0], &sides[1], threshold_percent, is_paired);
    json_t *notes = json_object_get(comparison, "notes");
    left_out_note(notes, base, &sides[0]);
    left_out_note(notes, new, &sides[1]);
    if (!is_paired && run_set_has_pauses(base) != run_set_has_pauses(new))
        json_append_text(notes, "only one side's runs were paused in turns with others, which "
                                "lengthens their ticks and lessens their memory");
    run_set_free(&sides[0]);
    run_set_free(&sides[1]);
    return comparison;
}
