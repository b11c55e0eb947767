// `v2v.outages` and `v2v.falsify`: what happens to which links, and when.

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/schedule_index.h"
#include "sim/scenario/scenario.h"

enum { MAX_SCHEDULED = 1000 }; // in each list, once lists of cars are multiplied out

// Reads one entry, for one sender and one receiver.
typedef bool EntryReader(Scenario *scenario, const YamlNode *entry, Schedule when, Error *error);

static bool tick_read(const Job *job, const YamlNode *entry, const char *key, int32_t *tick,
                      Error *error) {
    const YamlNode *given = yaml_node_given(entry, key);
    double time_s = 0;
    if (given && !yaml_node_to_number(given, key, (Bounds){0, 1e8, false}, &time_s, error))
        return false;
    if (given)
        *tick = (int32_t)fmin(ceil(time_s / job->tick_s - 1e-6), INT32_MAX);
    return true;
}

// `from` and `to` are each a car, a list of cars, or absent for all.
static size_t cars_count(const YamlNode *cars) {
    return cars && cars->kind == YAML_LIST ? cars->count : 1;
}

static bool car_read(const Job *job, const YamlNode *cars, size_t index, int32_t *car,
                     Error *error) {
    const Bounds bounds = {0, job->plan.topology.vehicles - 1, true};
    *car = ANY_CAR;
    if (!cars || (cars->kind == YAML_SCALAR && text_equal(cars->text, "all")))
        return true;
    double number = 0;
    const bool ok = yaml_node_to_number(cars->kind == YAML_LIST ? &cars->items[index] : cars,
                                        cars->key, bounds, &number, error);
    *car = ok ? (int32_t)number : ANY_CAR;
    for (size_t earlier = 0; ok && earlier < index; earlier++)
        if (strtod(cars->items[earlier].text, NULL) == number)
            return REFUSE(error, cars->origin, "car %d is listed twice", *car);
    return ok;
}

static bool entry_read(Scenario *scenario, const YamlNode *entry, EntryReader *add, Error *error) {
    const Job *job = &scenario->job;
    const YamlNode *from = yaml_node_given(entry, "from");
    const YamlNode *to = yaml_node_given(entry, "to");
    Schedule when = {.end_tick = INT32_MAX};
    if (!tick_read(job, entry, "start", &when.first_tick, error) ||
        !tick_read(job, entry, "end", &when.end_tick, error))
        return false;
    if (when.end_tick < when.first_tick)
        return REFUSE(error, entry->origin, "this ends before it starts");
    bool linked = false;
    for (size_t i = 0; i < cars_count(from) * cars_count(to); i++) {
        if (!car_read(job, from, i / cars_count(to), &when.from, error) ||
            !car_read(job, to, i % cars_count(to), &when.to, error) ||
            !add(scenario, entry, when, error))
            return false;
        if (job->model.radio.outage_count > MAX_SCHEDULED ||
            job->model.radio.lie_count > MAX_SCHEDULED)
            return REFUSE(error, entry->origin,
                          "more than the limit of %d entries, counting each pair of listed cars",
                          MAX_SCHEDULED);
        linked = linked || topology_has_link(&job->plan.topology, when.from, when.to);
    }
    if (!linked || when.first_tick >= job->ticks || when.first_tick == when.end_tick)
        scenario_note(scenario, "%s: this changes nothing, since %s",
                      origin_describe(entry->origin).text,
                      linked ? "no beacon is sent in that time" : "the topology has no such link");
    return true;
}

static bool outage_add(Scenario *scenario, const YamlNode *entry, Schedule when, Error *error) {
    APPEND(scenario->job.outages, scenario->job.model.radio.outage_count) = when;
    return true;
}

// One that is not needed is allowed, so that a sweep can vary the kind alone.
static bool key_expect(Scenario *scenario, const YamlNode *entry, const char *key, bool needed,
                       Error *error) {
    const YamlNode *given = yaml_node_given(entry, key);
    if (given && !needed)
        scenario_note(scenario, "%s: a lie of this kind does not use its %s",
                      origin_describe(given->key_origin).text, key);
    return given || !needed || REFUSE(error, entry->origin, "this lie needs a %s", key);
}

static bool lie_add(Scenario *scenario, const YamlNode *entry, Schedule when, Error *error) {
#define LIE_NAME(ID, name) #name,
    static const char *const kinds[] = {LIE_KINDS(LIE_NAME) NULL};
    static const char *const fields[] = {LIE_FIELDS(LIE_NAME) NULL};
    Job *job = &scenario->job;
    Lie lie = {.when = when};
    double value = 0;
    double period_s = INFINITY;
    if (!key_expect(scenario, entry, "kind", true, error) ||
        !key_expect(scenario, entry, "field", true, error) ||
        !yaml_node_to_word(yaml_node_given(entry, "kind"), "kind", kinds, &lie.kind, error) ||
        !yaml_node_to_word(yaml_node_given(entry, "field"), "field", fields, &lie.field, error) ||
        !key_expect(scenario, entry, "value", lie.kind != LIE_FREEZE, error) ||
        !key_expect(scenario, entry, "period", lie.kind == LIE_SINE, error) ||
        (lie.kind != LIE_FREEZE &&
         !yaml_node_to_number(yaml_node_given(entry, "value"), "value",
                              (Bounds){lie.kind == LIE_NOISE ? 0 : -1e6, 1e6, false}, &value,
                              error)) ||
        (lie.kind == LIE_SINE &&
         !yaml_node_to_number(yaml_node_given(entry, "period"), "period",
                              (Bounds){2 * job->tick_s, 1e6, false}, &period_s, error)))
        return false;
    lie.value = (float)value;
    lie.phase_per_tick = (Angle)round(0x1p32 * job->tick_s / period_s);
    APPEND(job->lies, job->model.radio.lie_count) = lie;
    return true;
}

static bool list_read(Scenario *scenario, Key key, const char *const *keys, EntryReader *add,
                      Error *error) {
    const YamlNode *list = scenario->settings.of[key].node;
    const char *path = key_specs[key].path;
    if (list && list->kind != YAML_LIST && !yaml_node_is_empty(list))
        return REFUSE(error, list->origin,
                      "%s must be a list, such as [{from: 0, start: 10, end: 12}], not %s", path,
                      yaml_node_describe(list).text);
    if (!list || !list->count) {
        settings_drop(&scenario->settings, key);
        return true;
    }
    scenario->job.model.features |= FEATURE_CHANNEL;
    for (const YamlNode *entry = list->items; entry < list->items + list->count; entry++)
        if (entry->kind != YAML_NULL &&
            (!yaml_node_expect_keys(entry, text_format("an entry of %s", path).text, keys, error) ||
             !entry_read(scenario, entry, add, error)))
            return false;
    return true;
}

bool scenario_resolve_schedules(Scenario *scenario, Error *error) {
    static const char *const of_outage[] = {"from", "to", "start", "end", NULL};
    static const char *const of_lie[] = {"from", "to",    "start",  "end", "field",
                                         "kind", "value", "period", NULL};
    if (!list_read(scenario, KEY_OUTAGES, of_outage, outage_add, error) ||
        !list_read(scenario, KEY_LIES, of_lie, lie_add, error))
        return false;
    Job *job = &scenario->job;
    job->model.radio.schedule_rows =
        schedule_index_rows(&job->model.radio, job->outages, job->lies);
    return true;
}
