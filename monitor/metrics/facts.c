#include "monitor/metrics/facts.h"

#include "base/text.h"

// 1.0 is 1, at any depth.
static json_t *numbers_level(json_t *value) {
    if (json_is_number(value))
        return json_figure(json_number_value(value));
    json_t *level = json_copy(value);
    for (size_t i = 0; i < json_array_size(level); i++)
        json_array_set_new(level, i, numbers_level(json_array_get(level, i)));
    for (void *at = json_object_iter(level); at; at = json_object_iter_next(level, at))
        json_object_iter_set_new(level, at, numbers_level(json_object_iter_value(at)));
    return level;
}

static void facts_flatten(json_t *facts, const char *section, const json_t *map) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)map, key, value) {
        const Text path = text_format("%s%s%s", section, section[0] ? "." : "", key);
        if (json_is_object(value))
            facts_flatten(facts, path.text, value);
        else if (!json_is_null(value))
            json_object_set_new(facts, path.text, numbers_level(value));
    }
}

json_t *config_facts(const json_t *report) {
    const json_t *run = json_object_get(report, "run");
    json_t *facts = json_object();
    facts_flatten(facts, "", json_object_get(run, "config"));
    facts_flatten(facts, "contents", json_object_get(run, "inputs"));
    if (json_object_get(run, "command"))
        json_object_set(facts, "command", json_object_get(run, "command"));
    return facts;
}

json_t *scenario_facts(const json_t *report) {
    const json_t *inputs = json_object_get(json_object_get(report, "run"), "inputs");
    json_t *facts = config_facts(report);
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    // Of a file, the contents matter and not the path.
    json_object_foreach_safe (facts, next, key, value)
        if (text_equal(key, "name") || text_starts_with(key, "run.") ||
            json_object_get(inputs, key))
            json_object_del(facts, key);
    return facts;
}

static json_t *facts_pick(json_t *facts, const json_t *section, const char *prefix,
                          const char *const *keys) {
    for (; *keys; keys++) {
        json_t *value = json_object_get(section, *keys);
        if (value && !json_is_null(value))
            json_object_set(facts, text_format("%s%s", prefix, *keys).text, value);
    }
    return facts;
}

json_t *machine_facts(const json_t *report) {
    static const char *const of_host[] = {"name",   "processor",  "cores", "memory",
                                          "kernel", "build_type", NULL};
    static const char *const of_run[] = {"backend",  "device",   "workers",
                                         "profiled", "recorded", "listened_cars",
                                         "version",  "commit",   NULL};
    json_t *facts = facts_pick(json_object(), json_object_get(report, "host"), "host.", of_host);
    if (json_array_size(json_object_get(report, "hosts")) > 1)
        json_set_figure(facts, "hosts", (double)json_array_size(json_object_get(report, "hosts")));
    return facts_pick(facts, json_object_get(report, "run"), "", of_run);
}

json_t *result_facts(const json_t *report) {
    return facts_pick(json_object(), json_object_get(report, "run"), "",
                      (const char *const[]){"fingerprint", NULL});
}
