// What the commands share. Each takes its own arguments and returns the program's exit status.
#pragma once

#include <argp.h>

#include "sim/input/yaml_node.h"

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
