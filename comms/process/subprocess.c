#include "comms/process/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "comms/process/child.h"

sigset_t subprocess_block_signals(sigset_t *before) {
    sigset_t awaited = stop_signal_set();
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, before);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, there would be no status to collect
    return awaited;
}

int subprocess_start(const char *const *command, const sigset_t *mask, const int *outputs,
                     int *pid) {
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    if (outputs) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_adddup2(&actions, outputs[0], STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, outputs[1], STDERR_FILENO);
    }
    const int failure =
        posix_spawnp(pid, command[0], &actions, &attributes, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

int subprocess_exit_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static char *output_take(int descriptor) {
    const off_t size = lseek(descriptor, 0, SEEK_END);
    char *text = memory_allocate(size > 0 ? (size_t)size + 1 : 1, 1);
    if (size > 0 && pread(descriptor, text, (size_t)size, 0) < 0)
        text[0] = '\0';
    close(descriptor);
    return text;
}

bool subprocess_capture(const char *const *command, Captured *captured, Error *error) {
    sigset_t before;
    sigset_t none;
    sigemptyset(&none);
    const sigset_t awaited = subprocess_block_signals(&before);
    const int outputs[] = {memfd_create("output", MFD_CLOEXEC),
                           memfd_create("errors", MFD_CLOEXEC)};
    int pid = 0;
    int wait_status = 0;
    int stop_signal = 0;
    const int failure = subprocess_start(command, &none, outputs, &pid);
    while (!failure && waitpid(pid, &wait_status, WNOHANG) == 0) {
        const int received = sigwaitinfo(&awaited, NULL);
        if (received > 0 && received != SIGCHLD)
            kill(pid, stop_signal = received);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    *captured = (Captured){subprocess_exit_status(wait_status), output_take(outputs[0]),
                           output_take(outputs[1])};
    if (failure)
        return FAIL(error, STATUS_UNAVAILABLE, "cannot run '%s': %s", command[0],
                    strerror(failure));
    return !stop_signal || FAIL(error, status_of_signal(stop_signal), "interrupted");
}

void captured_free(Captured *captured) {
    free(captured->output);
    free(captured->errors);
    *captured = (Captured){0};
}
