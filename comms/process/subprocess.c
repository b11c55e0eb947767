#include "comms/process/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "comms/process/stop_signals.h"

sigset_t subprocess_block_signals(sigset_t *before) {
    sigset_t awaited = stop_signal_set();
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, before);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, there would be no status to collect
    return awaited;
}

static int spawn(const char *const *command, const sigset_t *mask, const int *outputs, int flags,
                 int *pid) {
    sigset_t ignored; // by stop_signals_block, but a pipeline relies on SIGPIPE to end
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    sigaddset(&ignored, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGMASK | flags));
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

int subprocess_start(const char *const *command, const sigset_t *mask, const int *outputs,
                     int *pid) {
    return spawn(command, mask, outputs, 0, pid);
}

int subprocess_exit_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool subprocess_begin(const char *const *command, bool own_group, Subprocess *process,
                      Error *error) {
    sigset_t none;
    sigemptyset(&none);
    for (int i = 0; i < 2; i++) {
        process->outputs[i] = memfd_create(i ? "errors" : "output", MFD_CLOEXEC);
        fcntl(process->outputs[i], F_SETFL, O_APPEND); // a shell's ">/dev/stderr" empties it
    }
    const int flags = POSIX_SPAWN_SETSIGDEF | (own_group ? POSIX_SPAWN_SETPGROUP : 0);
    const int failure = spawn(command, &none, process->outputs, flags, &process->pid);
    if (!failure)
        return true;
    close(process->outputs[0]);
    close(process->outputs[1]);
    process->pid = 0;
    return FAIL(error, STATUS_UNAVAILABLE, "cannot run '%s': %s", command[0], strerror(failure));
}

static size_t output_size(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
}

void subprocess_forget_output(const Subprocess *process, size_t kept_bytes) {
    for (int i = 0; i < 2; i++) {
        const size_t size = output_size(process->outputs[i]);
        if (size > kept_bytes)
            fallocate(process->outputs[i], FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                      (off_t)(size - kept_bytes));
    }
}

static char *output_take(int descriptor, size_t kept_bytes) {
    const size_t whole = output_size(descriptor);
    const size_t size = whole < kept_bytes ? whole : kept_bytes;
    char *text = memory_allocate(size + 1, 1);
    if (size > 0 && pread(descriptor, text, size, (off_t)(whole - size)) < 0)
        text[0] = '\0';
    for (char *nul = text; (nul = memchr(nul, '\0', size - (size_t)(nul - text)));)
        *nul = '?';
    close(descriptor);
    return text;
}

Captured subprocess_end(const Subprocess *process, int wait_status, size_t kept_bytes) {
    return (Captured){subprocess_exit_status(wait_status),
                      output_take(process->outputs[0], kept_bytes),
                      output_take(process->outputs[1], kept_bytes)};
}

bool subprocess_capture(const char *const *command, Captured *captured, Error *error) {
    sigset_t before;
    const sigset_t awaited = subprocess_block_signals(&before);
    Subprocess process;
    int wait_status = 0;
    int stop_signal = 0;
    const bool began = subprocess_begin(command, false, &process, error);
    while (began && waitpid(process.pid, &wait_status, WNOHANG) == 0) {
        const int received = sigwaitinfo(&awaited, NULL);
        if (received > 0 && received != SIGCHLD)
            kill(process.pid, stop_signal = received);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    *captured = began ? subprocess_end(&process, wait_status, SIZE_MAX)
                      : (Captured){0, memory_allocate(1, 1), memory_allocate(1, 1)};
    return began && (!stop_signal || FAIL(error, status_of_signal(stop_signal), "interrupted"));
}

void captured_free(Captured *captured) {
    free(captured->output);
    free(captured->errors);
    *captured = (Captured){0};
}
