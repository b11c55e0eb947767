#include "monitor/profile/sampler.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "monitor/platform/process.h"

enum { MAX_FRAMES = 40, TABLE_SIZE = 1 << 14, MAX_PROBES = 64 };

typedef struct {
    uint64_t samples;
    int depth;
    void *frames[MAX_FRAMES]; // innermost first
} Stack;

// A fixed table of distinct stacks, so a run of any length takes the same memory.
static struct {
    Stack *stacks;
    uint64_t overflowed;
    atomic_flag busy;
    timer_t *timers;
    size_t timer_count;
    double began_cpu_s;
} sampler = {.busy = ATOMIC_FLAG_INIT};

static void stack_count(void *const *frames, int depth, uint64_t samples) {
    const size_t bytes = (size_t)depth * sizeof *frames;
    uint64_t hash = 0;
    for (int i = 0; i < depth; i++)
        hash = (hash ^ (uintptr_t)frames[i]) * 0x9E3779B97F4A7C15U;
    for (uint64_t probe = 0; probe < MAX_PROBES; probe++) {
        Stack *stack = &sampler.stacks[((hash >> 32) + probe) % TABLE_SIZE];
        if (stack->samples && (stack->depth != depth || memcmp(stack->frames, frames, bytes) != 0))
            continue;
        memcpy(stack->frames, frames, bytes);
        stack->depth = depth;
        stack->samples += samples;
        return;
    }
    sampler.overflowed += samples;
}

static void table_lock(void) {
    while (atomic_flag_test_and_set(&sampler.busy))
        continue;
}

static void on_sample(int number, siginfo_t *info, void *context) {
    const int saved = errno;
    void *frames[MAX_FRAMES];
    const int depth = backtrace(frames, MAX_FRAMES);
    int first = 0; // past this handler, and the trampoline that it returns to
    while (first < depth && frames[first++] != __builtin_return_address(0))
        continue;
    table_lock();
    if (sampler.stacks) // a timer fires only at the kernel's tick, so it may have overrun
        stack_count(frames + first, depth - first, 1 + (uint64_t)info->si_overrun);
    atomic_flag_clear(&sampler.busy);
    errno = saved;
}

static void thread_watch(int thread, void *unused) {
    // Linux's encoding of a thread's CPU clock; pthread_getcpuclockid cannot reach a driver's
    // threads.
    const clockid_t clock = (clockid_t)(~(unsigned)thread << 3 | 6);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = thread;
    const struct timespec period = clock_to_timespec(NS_PER_S / SAMPLES_PER_S);
    timer_t timer = NULL;
    if (timer_create(clock, &event, &timer) != 0)
        return;
    APPEND(sampler.timers, sampler.timer_count) = timer;
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

static double own_cpu_s(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)clock_from_timespec(used) / 1e9;
}

void sampler_start(void) {
    backtrace(&(void *){NULL}, 1); // its first call loads a library, which a handler must not
    sampler.stacks = memory_allocate_resident(TABLE_SIZE, sizeof(Stack));
    sampler.began_cpu_s = own_cpu_s();
    sigaction(SIGPROF,
              &(struct sigaction){.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    process_each_thread(getpid(), thread_watch, NULL);
}

// Symbol tables are enough, and the standard search for debug files may go to the network.
static int debug_file_none(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found) {
    return -1;
}

// The function's name, or in a stripped library, the library's in brackets.
static json_t *frame_name(Dwfl *symbols, Dwarf_Addr address) {
    Dwfl_Module *module = symbols ? dwfl_addrmodule(symbols, address) : NULL;
    if (!module)
        return json_string("[unknown]");
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    if (name && offset < symbol.st_size) // less a clone's suffix or a symbol's version
        return json_text(text_format("%.*s", (int)strcspn(name, ".@"), name).text);
    const char *file = basename(dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    return json_text(
        text_format(file[0] == '[' ? "%.*s]" : "[%.*s]", (int)strcspn(file, " ;:]"), file).text);
}

static void stack_fold(const Stack *stack, Dwfl *symbols, json_t *names, json_t *folded) {
    char line[MAX_FRAMES * 128] = "[unknown]";
    size_t length = 0;
    for (int i = stack->depth - 1; i >= 0; i--) {
        // A return address may lie just past the end of its function.
        const Dwarf_Addr address = (uintptr_t)stack->frames[i] - (i > 0);
        const Text key = text_format("%lx", (unsigned long)address);
        if (!json_object_get(names, key.text))
            json_object_set_new(names, key.text, frame_name(symbols, address));
        length += (size_t)sprintf(line + length, "%.120s%s", json_get_text(names, key.text),
                                  i ? ";" : "");
    }
    json_add_figure(folded, line, (double)stack->samples);
}

json_t *sampler_stop(void) {
    signal(SIGPROF, SIG_IGN);
    for (size_t i = 0; i < sampler.timer_count; i++)
        timer_delete(sampler.timers[i]);
    free(sampler.timers);
    const double cpu_s = own_cpu_s() - sampler.began_cpu_s;
    table_lock(); // against a handler still running on another thread
    Stack *stacks = sampler.stacks;
    sampler.stacks = NULL;
    atomic_flag_clear(&sampler.busy);

    static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf, debug_file_none, NULL, NULL};
    Dwfl *symbols = dwfl_begin(&callbacks);
    dwfl_linux_proc_report(symbols, getpid());
    dwfl_report_end(symbols, NULL, NULL);
    json_t *names = json_object();
    json_t *folded = json_object();
    for (size_t i = 0; i < TABLE_SIZE; i++)
        if (stacks[i].samples)
            stack_fold(&stacks[i], symbols, names, folded);
    if (sampler.overflowed)
        json_add_figure(folded, "[too_many_stacks]", (double)sampler.overflowed);
    dwfl_end(symbols);
    json_decref(names);
    free(stacks);
    return json_pack("{so so}", "stacks", folded, "cpu_s", json_figure(cpu_s));
}
