#include "comms/process/child.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/memory.h"

static void on_child_closed(uv_handle_t *handle) {
    ((Child *)handle->data)->running = false;
}

static void on_child_exit(uv_process_t *process, int64_t status, int signal_number) {
    Child *child = process->data;
    child->exit_status = (int)status;
    child->exit_signal = signal_number;
    uv_close((uv_handle_t *)process, on_child_closed);
}

bool child_start(Child *child, uv_loop_t *loop, const char *name, const char *folder, int index,
                 Error *error) {
    Text parent = text_format("%d", getpid());
    Text number = text_format("%d", index);
    char *arguments[] = {(char *)name, (char *)folder, parent.text, number.text, NULL};
    // Standard output is the launcher's alone, whatever a driver chooses to print.
    uv_stdio_container_t streams[] = {{.flags = UV_IGNORE},
                                      {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
                                      {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO}};
    const uv_process_options_t options = {.exit_cb = on_child_exit,
                                          .file = "/proc/self/exe",
                                          .args = arguments,
                                          .stdio_count = 3,
                                          .stdio = streams};
    const int code = uv_spawn(loop, &child->process, &options);
    child->process.data = child;
    child->running = true;
    child->exit_status = child->exit_signal = 0;
    if (code == 0)
        return true;
    uv_close((uv_handle_t *)&child->process, on_child_closed);
    while (child->running)
        uv_run(loop, UV_RUN_NOWAIT);
    return FAIL(error, STATUS_FAILED, "cannot start %s: %s", name, uv_strerror(code));
}

void child_kill(Child *child) {
    if (child->running && !uv_is_closing((uv_handle_t *)&child->process))
        uv_process_kill(&child->process, SIGKILL);
}

bool child_check_running(const Child *child, int worker, Error *error) {
    if (child->running)
        return true;
    const sigset_t set = stop_signal_set();
    return sigismember(&set, child->exit_signal) == 1
               ? stop_signal_check(child->exit_signal, error)
               : FAIL(error, STATUS_FAILED, "worker %d (pid %d) %s", worker, child->process.pid,
                      child_describe_exit(child).text);
}

Text exit_describe(int status, int signal_number) {
    if (signal_number)
        return text_format("was killed by signal %d (%s)", signal_number, strsignal(signal_number));
    return text_format("exited with status %d", status);
}

Text child_describe_exit(const Child *child) {
    return child->exit_status == EX_OSERR ? text_format("ran out of memory")
                                          : exit_describe(child->exit_status, child->exit_signal);
}

// The launcher knows this status, and says what happened.
static void child_exit_without_memory(void) {
    _exit(EX_OSERR);
}

bool child_enter(int argc, char **argv, int death_signal, ChildArguments *arguments) {
    if (argc != 4)
        return false;
    memory_exhausted = child_exit_without_memory;
    stop_signals_block();
    prctl(PR_SET_PDEATHSIG, death_signal);
    prctl(PR_SET_NAME, argv[0]);
    *arguments =
        (ChildArguments){argv[1], (int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10)};
    if (getppid() != arguments->launcher_pid) // it died before we asked
        kill(getpid(), death_signal);
    return true;
}
