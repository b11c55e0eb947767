// The processes that a launcher starts. All are this binary under another name.
#pragma once

#include <uv.h>

#include "base/text.h"
#include "comms/process/stop_signals.h"

#define LAUNCHER_NAME "qcar-launcher"
#define PROBE_NAME "qcar-probe"
#define WORKER_NAME "qcar-worker"
#define SWEEPER_NAME "qcar-sweeper"
#define MONITOR_NAME "qcar-monitor"
#define PROFILER_NAME "qcar-profiler"

typedef struct {
    uv_process_t process;
    bool running;
    int exit_status, exit_signal;
} Child;

// Starts `name FOLDER LAUNCHER_PID INDEX`. A Child must last for as long as it is running.
bool child_start(Child *child, uv_loop_t *loop, const char *name, const char *folder, int index,
                 Error *error);
void child_kill(Child *child);

// Fails, naming it as that worker, once it has ended. A stop signal that killed it before it could
// block that counts as our own.
bool child_check_running(const Child *child, int worker, Error *error);

// "exited with status 1", "was killed by signal 9 (Killed)".
Text exit_describe(int status, int signal_number);
Text child_describe_exit(const Child *child);

typedef struct {
    const char *folder;
    int launcher_pid, index;
} ChildArguments;

// The first call in a child. It takes its name, blocks the signals that ask a run to stop, and
// arranges for `death_signal` when the launcher dies. False if the arguments are not a launcher's.
bool child_enter(int argc, char **argv, int death_signal, ChildArguments *arguments);
