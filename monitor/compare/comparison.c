// What makes two sides unlike, and the verdict on the whole.

#include "monitor/compare/comparison.h"

#include <stdlib.h>
#include <sys/param.h>

#include "monitor/compare/explanation.h"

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
        if (!json_is_true(json_object_get(row, "decides")))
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
        else if (text_equal(verdict, "unconfirmed") &&
                 json_get_figure(row, "change") * (int)metric_find(name).better < 0)
            verdict_lower(comparison, STATUS_WARN, text_format("%s may be worse", name));
    }
    if (!judged)
        verdict_lower(comparison, STATUS_WARN,
                      text_format("the sides share no metric that decides"));
    return unconfirmed;
}

static Text more_runs_advice(size_t runs, size_t needed) {
    const size_t wanted = runs < needed ? MAX(needed, 10) : 2 * runs;
    if (wanted > MAX_RUNS)
        return text_format("To confirm the change would take more than the limit of %d runs a "
                           "side; try a quieter machine, or longer runs.",
                           MAX_RUNS);
    Text advice =
        runs < needed
            ? text_format("To confirm a change in timing takes at least %zu runs a side", needed)
            : text_format("These runs are too noisy to confirm the change; try twice as many");
    text_append(
        &advice,
        ": run 'qfleet bench CONFIG --runs %zu --out DIR' for each side, and compare the folders.",
        wanted);
    return advice;
}

static bool has_key(const json_t *differences, const char *key) {
    for (size_t i = 0; i < json_array_size(differences); i++)
        if (text_equal(json_get_text(json_array_get(differences, i), "key"), key))
            return true;
    return false;
}

json_t *comparison_make(const RunSet *base, const RunSet *new, double threshold_percent) {
    json_t *notes = json_array();
    json_t *before = side_describe(base, notes);
    json_t *after = side_describe(new, notes);
    const json_t *was = json_object_get(before, "fingerprint");
    const json_t *is = json_object_get(after, "fingerprint");
    const bool changed = results_have_changed(base, new);
    json_t *scenario = differences_list(base, new, scenario_facts);
    size_t needed = 0;
    json_t *metrics = metrics_judge(
        (ComparisonInput){base, new, threshold_percent / 100, !has_key(scenario, "seed")}, &needed);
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
    json_decref(scenario);

    const size_t runs = MIN(json_array_size(base->reports), json_array_size(new->reports));
    if (metrics_weigh(comparison))
        json_set_text(comparison, "advice",
                      base->is_complete && new->is_complete
                          ? more_runs_advice(runs, needed).text
                          : "Only complete runs can confirm a change; let them run to their end.");
    if (base->incomplete || new->incomplete)
        verdict_lower(comparison, STATUS_WARN, text_format("a run is incomplete"));
    if (changed)
        verdict_lower(comparison, STATUS_WARN,
                      text_format("the fingerprint changed under the same scenario and seed"));
    return comparison;
}
