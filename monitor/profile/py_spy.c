#include "monitor/profile/py_spy.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/installation.h"
#include "base/memory.h"

static bool is_program(const char *path) {
    return file_is_regular(path) && access(path, X_OK) == 0;
}

bool py_spy_find(Path *program, Error *error) {
    if ((installation_find("py-spy", program) && is_program(program->text)) ||
        (checkout_find("build/py-spy/bin/py-spy", program) && is_program(program->text)))
        return true;
    *program = (Path){""};
    const char *search = getenv("PATH");
    char *folders = memory_required(strdup(search ? search : ""));
    char *rest = folders;
    for (const char *folder; !is_program(program->text) && (folder = strsep(&rest, ":"));)
        *program = path_join(folder, "py-spy");
    free(folders);
    return is_program(program->text) ||
           FAIL(error, STATUS_UNAVAILABLE,
                "to profile Python's functions takes py-spy, which is not on PATH; install it "
                "with 'pipx install py-spy' or 'pip install py-spy'");
}

Path py_spy_output(const char *folder, size_t number, Threads threads) {
    return path_format("%s/python_%zu.%s", folder, number,
                       threads == THREADS_ALL ? "all" : "running");
}

static Path log_path(const char *folder, size_t number, Threads threads) {
    return path_format("%s.log", py_spy_output(folder, number, threads).text);
}

// Before Python 3.11, py-spy can tell which threads are running only if it pauses the process.
static bool needs_pause(const char *interpreter) {
    const char *name = basename(interpreter);
    const long minor = strtol(name + strcspn(name, ".") + (strchr(name, '.') != NULL), NULL, 10);
    return text_starts_with(name, "python2") || (text_starts_with(name, "python3.") && minor < 11);
}

int py_spy_start(const char *program, SpyTarget target, Threads threads) {
    const Text pid = text_format("--pid=%d", target.pid);
    const Text rate = text_format("--rate=%d", target.samples_per_s);
    const Path output =
        path_format("--output=%s", py_spy_output(target.folder, target.number, threads).text);
    const bool pauses = threads == THREADS_RUNNING && needs_pause(target.interpreter);
    const char *command[] = {program,
                             "record",
                             "--format=raw",
                             "--full-filenames",
                             pid.text,
                             rate.text,
                             output.text,
                             pauses ? NULL : "--nonblocking",
                             threads == THREADS_ALL ? "--idle" : NULL,
                             NULL};
    const int parent = getpid();
    const int child = fork();
    if (child != 0)
        return child > 0 ? child : 0;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGINT, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    dup2(open(log_path(target.folder, target.number, threads).text, O_WRONLY | O_CREAT | O_CLOEXEC,
              0600),
         STDERR_FILENO);
    if (getppid() == parent)
        execv(program, (char *const *)command);
    perror(program);
    _exit(STATUS_FAILED);
}

bool py_spy_is_recording(int pid) {
    char status[4096];
    file_read_small(text_format("/proc/%d/status", pid).text, status, sizeof status);
    const char *caught = strstr(status, "\nSigCgt:");
    return caught && strtoull(caught + strlen("\nSigCgt:"), NULL, 16) >> (SIGINT - 1) & 1;
}

Text py_spy_failure(const char *folder, size_t number, Threads threads) {
    char log[200];
    file_read_small(log_path(folder, number, threads).text, log, sizeof log);
    if (text_starts_with(log, "Permission Denied")) // which goes on to advise sudo
        return text_format(
            "Linux does not let it be read; see 'Permission' in docs/profiling-python.md");
    return text_printable(text_format("%.*s", (int)strcspn(log, "\n"), log).text);
}
