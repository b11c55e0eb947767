#include "sim/sweep/sweep_plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// FROM:TO:COUNT has colons, and nothing that a YAML list, map or path would have.
static bool is_range(const char *values) {
    return strchr(values, ':') && !strpbrk(values, ",[{/");
}

static bool range_read(Axis *axis, const char *values, Error *error) {
    static const char *const names[] = {"FROM", "TO", "COUNT"};
    static const Bounds bounds[] = {
        {-1e15, 1e15, false}, {-1e15, 1e15, false}, {2, MAX_SWEEP_POINTS, true}};
    const Origin origin = {.source = axis->source};
    double numbers[3];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const size_t length = i < 2 ? strcspn(values, ":") : strlen(values);
        Text part = text_format("%.*s", (int)length, values);
        if (!yaml_node_to_number(&(YamlNode){YAML_SCALAR, part.text, .origin = origin},
                                 text_format("%s of FROM:TO:COUNT", names[i]).text, bounds[i],
                                 &numbers[i], error))
            return false;
        values += length + (values[length] == ':');
    }
    axis->values.kind = YAML_LIST;
    const int steps = (int)numbers[2] - 1;
    for (int step = 0; step <= steps; step++) {
        // Twelve decimal places at most, so that 0.3 is not 0.30000000000000004, nor 0 a speck.
        const double exact = numbers[0] + (numbers[1] - numbers[0]) * step / steps;
        Text value =
            text_format("%.15g", fabs(exact) < 1e3 ? round(exact * 1e12) / 1e12 + 0.0 : exact);
        APPEND(axis->values.items, axis->values.count) =
            yaml_node_copy(&(YamlNode){YAML_SCALAR, value.text, .origin = origin});
    }
    return true;
}

static bool list_read(Axis *axis, const char *values, Error *error) {
    char *list = text_join("[", values, "]");
    const bool ok = document_parse_argument(axis->source, list, &axis->values, error);
    free(list);
    return ok &&
           ((axis->values.kind == YAML_LIST && axis->values.count) ||
            FAIL(error, STATUS_USAGE, "%s: expected values, such as 0,0.1,0.2", axis->source));
}

static bool key_check(const SweepPlan *plan, const Axis *axis, Error *error) {
    const char *key = axis->key.text;
    if (text_equal(key, "worlds"))
        return FAIL(error, STATUS_USAGE, "%s: the worlds of each point are set by --seeds",
                    axis->source);
    if (text_equal(key, "name") || text_equal(key, "run") || text_starts_with(key, "run."))
        return FAIL(error, STATUS_USAGE, "%s: that changes no result; 'qfleet bench' times a run",
                    axis->source);
    for (const Axis *other = plan->axes; other < axis; other++)
        if (text_equal(other->key.text, key))
            return FAIL(error, STATUS_USAGE, "%s: that key is varied twice", axis->source);
    return true;
}

bool sweep_plan_add(SweepPlan *plan, const char *argument, Error *error) {
    const char *equals = strchr(argument, '=');
    if (plan->axis_count == MAX_SWEEP_AXES)
        return FAIL(error, STATUS_USAGE, "more than the limit of %d varied keys", MAX_SWEEP_AXES);
    if (!equals || equals == argument)
        return FAIL(error, STATUS_USAGE, "--vary %s: expected KEY=A,B,C or KEY=FROM:TO:COUNT",
                    argument);
    Axis *axis = &plan->axes[plan->axis_count++];
    axis->key = text_format("%.*s", (int)(equals - argument), argument);
    axis->source = text_join("--vary", " ", argument);
    if (!key_check(plan, axis, error) ||
        !(is_range(equals + 1) ? range_read : list_read)(axis, equals + 1, error))
        return false;
    const double points = (plan->point_count ? plan->point_count : 1) * (double)axis->values.count;
    if (points > MAX_SWEEP_POINTS)
        return FAIL(error, STATUS_BAD_INPUT, "%s: that makes %s points; the limit is %s",
                    axis->source, text_count(points).text, text_count(MAX_SWEEP_POINTS).text);
    plan->point_count = (int32_t)points;
    return true;
}

void sweep_plan_free(SweepPlan *plan) {
    for (int axis = 0; axis < plan->axis_count; axis++) {
        free(plan->axes[axis].source);
        yaml_node_free(&plan->axes[axis].values);
    }
}

size_t sweep_plan_index(const SweepPlan *plan, int32_t point, int axis) {
    size_t rest = (size_t)point;
    for (int later = plan->axis_count - 1; later > axis; later--)
        rest /= plan->axes[later].values.count;
    return rest % plan->axes[axis].values.count;
}

const YamlNode *sweep_plan_value(const SweepPlan *plan, int32_t point, int axis) {
    return &plan->axes[axis].values.items[sweep_plan_index(plan, point, axis)];
}

bool sweep_plan_locate(const SweepPlan *plan, int32_t point, Error *error) {
    Text place = {"at"};
    for (int axis = 0; axis < plan->axis_count; axis++) {
        json_t *value = yaml_node_to_json(sweep_plan_value(plan, point, axis));
        char *text = json_to_text(value);
        text_append(&place, "%s %s=%.80s", axis ? "," : "", plan->axes[axis].key.text, text);
        free(text);
        json_decref(value);
    }
    return error_locate(error, place.text);
}

bool sweep_plan_scenario(const SweepPlan *plan, const Settings *base, int32_t point,
                         Scenario *scenario, Error *error) {
    *scenario = (Scenario){.settings = settings_fork(base)};
    bool ok = true;
    for (int axis = 0; ok && axis < plan->axis_count; axis++) {
        const YamlNode *value = sweep_plan_value(plan, point, axis);
        ok = settings_assign(&scenario->settings, plan->axes[axis].key.text, value->origin, value,
                             error);
    }
    return (ok && scenario_resolve(scenario, error)) || sweep_plan_locate(plan, point, error);
}
