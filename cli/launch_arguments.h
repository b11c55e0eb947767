// What the commands that launch a fleet share: where its results go, and how they are printed.
#pragma once

#include "cli/command.h"
#include "sim/launch/launcher.h"

typedef struct {
    LaunchOptions options;
    bool json, saves_no_report;
} LaunchArguments;

// A child parser, whose input is a LaunchArguments.
extern const struct argp launch_argp;

// Returns the program's exit status.
int launch_result_print(const LaunchResult *result, bool json);

// Adds the value of one --profile.
void profile_choose(ProfileChoice *profile, const char *what, struct argp_state *state);
