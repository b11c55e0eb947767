// qfleet monitor exec
#pragma once

#include "cli/launch_arguments.h"

// Returns the exit status.
int monitor_exec(char **command, const char *out_folder, ProfileChoice profile);
