#include "bench/cleanup.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

void descendants_add(int root, void *descendants) {
    Descendants *all = descendants;
    Process process = process_unknown(root);
    if (!process_read(root, &process))
        return;
    APPEND(all->processes, all->count) = process;
    process_each_child(root, descendants_add, all);
}

static void descendants_signal(const Descendants *descendants, int signal_number) {
    for (size_t i = 0; i < descendants->count; i++)
        if (process_is_alive(&descendants->processes[i]))
            kill(descendants->processes[i].pid, signal_number);
}

// They are stopped first, so that none has a child after the search.
void descendants_kill(const Descendants *descendants) {
    descendants_signal(descendants, SIGSTOP);
    Descendants now = {0};
    for (size_t i = 0; i < descendants->count; i++)
        if (process_is_alive(&descendants->processes[i]))
            descendants_add(descendants->processes[i].pid, &now);
    descendants_signal(&now, SIGKILL);
    free(now.processes);
}

static bool any_is_alive(const Descendants *descendants) {
    for (size_t i = 0; i < descendants->count; i++)
        if (process_is_alive(&descendants->processes[i]))
            return true;
    return false;
}

// The pipe ends only if the benchmark has died.
static _Noreturn void watchdog_run(int pipe) {
    enum { LOOKS_PER_S = 50 };
    Process roots[2];
    size_t count = 0;
    for (Process root; read(pipe, &root, sizeof root) == sizeof root && count < COUNT_OF(roots);)
        roots[count++] = root;
    Descendants left = {0};
    for (size_t i = 0; i < count; i++)
        if (process_is_alive(&roots[i]))
            descendants_add(roots[i].pid, &left);
    descendants_signal(&left, SIGTERM);
    descendants_signal(&left, SIGCONT);
    for (int look = 0; look < CLEANUP_GRACE_S * LOOKS_PER_S && any_is_alive(&left); look++)
        usleep(1000000 / LOOKS_PER_S);
    descendants_kill(&left);
    _exit(0);
}

Watchdog watchdog_start(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (Watchdog){-1, -1};
    const int pid = fork();
    if (pid == 0) {
        setpgid(0, 0); // so that it outlives a kill of our group
        close(ends[1]);
        watchdog_run(ends[0]);
    }
    close(ends[0]);
    return (Watchdog){pid, ends[1]};
}

void watchdog_tell(Watchdog watchdog, int root) {
    Process process = process_unknown(root);
    if (watchdog.pid > 0 && process_read(root, &process))
        file_write_all(watchdog.pipe, &process, sizeof process);
}

void watchdog_dismiss(Watchdog watchdog) {
    if (watchdog.pid > 0) {
        kill(watchdog.pid, SIGKILL);
        waitpid(watchdog.pid, NULL, 0);
    }
    if (watchdog.pipe >= 0)
        close(watchdog.pipe);
}
