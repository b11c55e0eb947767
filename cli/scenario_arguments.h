// The arguments that name a scenario and change it: CONFIG, --set, and the flags that stand for a
// key.
#pragma once

#include <argp.h>

#include "sim/scenario/scenario.h"

typedef struct {
    const char *config; // may be preset, as a default
    bool config_given;
    bool is_optional; // it is then no argument, and may stay NULL for the defaults alone
    Path path;
    Override *overrides; // each --set, then each flag, which beats them wherever it stood
    size_t count, set_count;
} ScenarioArguments;

// A child parser, whose input is a ScenarioArguments.
extern const struct argp scenario_argp;

// The arguments must outlive the scenario. Free both even on failure.
bool scenario_arguments_read(ScenarioArguments *arguments, Settings *settings, Error *error);
bool scenario_arguments_load(ScenarioArguments *arguments, Scenario *scenario, Error *error);
void scenario_arguments_add_flag(ScenarioArguments *arguments, const char *flag, const char *key,
                                 const char *value);

// Every KEY=VALUE, in rising order of precedence.
json_t *scenario_arguments_list(const ScenarioArguments *arguments);
void scenario_arguments_free(ScenarioArguments *arguments);
