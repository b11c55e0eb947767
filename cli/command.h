// What the commands share. Each takes its own arguments and returns the program's exit status.
#pragma once

#include <argp.h>

#include "sim/scenario/scenario.h"

typedef int CommandMain(int argc, char **argv);
CommandMain command_run, command_resume, command_script, command_check, command_sweep,
    command_calibrate, command_doctor, command_monitor, command_bench, command_compare,
    command_keygen, command_examples, command_schema, command_report;

// Prints the error, and returns its status.
int command_fail(const Error *error);

// For an option's value; ends the program with a usage error if it is out of bounds.
double option_number(struct argp_state *state, const char *name, const char *text, Bounds bounds);

// For --html: likewise ends the program unless the page can be written there, and would replace
// nothing but a page.
const char *option_page_path(const char *path);

// CONFIG, --set, and the flags that stand for a key.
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
