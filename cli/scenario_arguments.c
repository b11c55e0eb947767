#include "cli/scenario_arguments.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    OPTION_SET = 1000,
    OPTION_FAST,
    OPTION_WORKERS,
    OPTION_BACKEND,
    OPTION_DEVICE,
    OPTION_DURATION,
    OPTION_SEED
};

static const struct argp_option options[] = {
    {"set", OPTION_SET, "KEY=VALUE", 0,
     "Override a key of the scenario with a YAML value; repeatable", 0},
    {"workers", OPTION_WORKERS, "N", 0, "Worker processes: a number, per_vehicle or auto", 0},
    // Released abbreviations, which --wait and --world would spoil.
    {"w", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"wo", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"wor", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"backend", OPTION_BACKEND, "NAME", 0, "auto, opencl or native", 0},
    {"device", OPTION_DEVICE, "INDEX", 0, "The OpenCL device, as 'qfleet doctor' numbers them", 0},
    {"fast", OPTION_FAST, NULL, 0, "Do not wait for the wall clock", 0},
    {"duration", OPTION_DURATION, "SECONDS", 0,
     "Simulated time; 0 runs until stopped, or until a city is empty", 0},
    {"seed", OPTION_SEED, "N", 0, "The seed of all that is random", 0},
    {0},
};

void scenario_arguments_add_flag(ScenarioArguments *arguments, const char *flag, const char *key,
                                 const char *value) {
    APPEND(arguments->overrides, arguments->count) =
        (Override){memory_required(strdup(flag)), text_join(key, "=", value)};
}

static void set_add(ScenarioArguments *arguments, const char *assignment) {
    const size_t flags = arguments->count - arguments->set_count;
    APPEND(arguments->overrides, arguments->count) = (Override){0};
    Override *place = &arguments->overrides[arguments->set_count++];
    memmove(place + 1, place, flags * sizeof *place);
    *place = (Override){text_join("--set", " ", assignment), memory_required(strdup(assignment))};
}

static error_t option_parse(int option, char *value, struct argp_state *state) {
    static const struct {
        const char *flag;
        Key key;
    } flags[] = {{"--fast", KEY_CLOCK},    {"--workers", KEY_WORKERS},   {"--backend", KEY_BACKEND},
                 {"--device", KEY_DEVICE}, {"--duration", KEY_DURATION}, {"--seed", KEY_SEED}};
    ScenarioArguments *arguments = state->input;
    if (option >= OPTION_FAST && option <= OPTION_SEED) {
        scenario_arguments_add_flag(arguments, flags[option - OPTION_FAST].flag,
                                    key_specs[flags[option - OPTION_FAST].key].path,
                                    value ? value : "fast");
    } else if (option == OPTION_SET) {
        set_add(arguments, value);
    } else if (option == ARGP_KEY_ARG && !arguments->config_given && !arguments->is_optional) {
        arguments->config = value;
        arguments->config_given = true;
    } else if (option == ARGP_KEY_END && !arguments->config && !arguments->is_optional) {
        argp_error(state, "name a scenario file, or an example such as 'studio'");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp scenario_argp = {.options = options, .parser = option_parse};

bool scenario_arguments_read(ScenarioArguments *arguments, Settings *settings, Error *error) {
    *settings = (Settings){0};
    bool ok = arguments->config ? scenario_find(arguments->config, &arguments->path, error) &&
                                      settings_read(settings, arguments->path.text, error)
                                : settings_read(settings, NULL, error);
    for (size_t i = 0; ok && i < arguments->count; i++)
        ok = settings_override(settings, arguments->overrides[i].source,
                               arguments->overrides[i].assignment, error);
    return ok;
}

bool scenario_arguments_load(ScenarioArguments *arguments, Scenario *scenario, Error *error) {
    *scenario = (Scenario){0};
    return scenario_arguments_read(arguments, &scenario->settings, error) &&
           scenario_resolve(scenario, error);
}

json_t *scenario_arguments_list(const ScenarioArguments *arguments) {
    json_t *list = json_array();
    for (size_t i = 0; i < arguments->count; i++)
        json_append_text(list, arguments->overrides[i].assignment);
    return list;
}

void scenario_arguments_free(ScenarioArguments *arguments) {
    for (size_t i = 0; i < arguments->count; i++) {
        free(arguments->overrides[i].source);
        free(arguments->overrides[i].assignment);
    }
    free(arguments->overrides);
}
