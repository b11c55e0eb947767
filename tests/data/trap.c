// Preloaded into every process of a run. It fails the call that campaign/trap.py names, or dies.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALLOCATION = 1, WRITE, DEATH };

static struct {
    atomic_int pid, kind, calls_left, full_disks;
    char part[256]; // of the paths that count
    char token[256];
} * trap;

#define NEXT(name)                                                                                 \
    static __typeof__(&(name)) next;                                                               \
    next = next ? next : (__typeof__(next))dlsym(RTLD_NEXT, #name)

static void crash_tell(int number) {
    void *frames[12];
    fputs("crashed in\n", stderr);
    backtrace_symbols_fd(frames, backtrace(frames, 12), STDERR_FILENO);
    signal(number, SIG_DFL);
}

__attribute__((constructor)) static void trap_open(void) {
    const int file = open(getenv("TRAP"), O_RDWR);
    trap = mmap(NULL, sizeof *trap, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    signal(SIGSEGV, crash_tell);
}

static bool is_set(int kind) {
    return trap && trap->kind == kind && trap->pid == getpid();
}

// Whoever removes the token has the last word, so the campaign knows what has fired.
static bool fires(int kind, int number) {
    if (!is_set(kind) || --trap->calls_left || unlink(trap->token) != 0)
        return false;
    if (kind == DEATH)
        raise(SIGKILL);
    errno = number;
    return true;
}

static bool path_fails(const char *path) {
    return strstr(path, trap->part) && (fires(DEATH, 0) || fires(WRITE, EIO));
}

static bool file_fails(int file) {
    char link[32];
    char path[512] = "";
    if (!is_set(WRITE) && !is_set(DEATH))
        return false;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return file > STDERR_FILENO && readlink(link, path, sizeof path - 1) > 0 && path[0] == '/' &&
           path_fails(path);
}

ssize_t write(int file, const void *bytes, size_t size) {
    NEXT(write);
    const ssize_t written = file_fails(file) ? -1 : next(file, bytes, size);
    if (written < 0 && errno == ENOSPC)
        trap->full_disks++;
    return written;
}

int fsync(int file) {
    NEXT(fsync);
    return file_fails(file) ? -1 : next(file);
}

int rename(const char *from, const char *to) {
    NEXT(rename);
    return path_fails(to) ? -1 : next(from, to);
}

// A worker compresses only the sections of a checkpoint.
size_t ZSTD_compress(void *to, size_t room, const void *from, size_t size, int level) {
    NEXT(ZSTD_compress);
    fires(DEATH, 0);
    return next(to, room, from, size, level);
}

#ifndef SANITIZED
void *malloc(size_t size) {
    NEXT(malloc);
    return fires(ALLOCATION, ENOMEM) ? NULL : next(size);
}

void *calloc(size_t count, size_t size) {
    NEXT(calloc);
    return fires(ALLOCATION, ENOMEM) ? NULL : next(count, size);
}

void *realloc(void *block, size_t size) {
    NEXT(realloc);
    return fires(ALLOCATION, ENOMEM) ? NULL : next(block, size);
}
#endif
