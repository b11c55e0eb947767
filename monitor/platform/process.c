#include "monitor/platform/process.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

Process process_unknown(int pid) {
    return (Process){.pid = pid,
                     .cpu_s = NAN,
                     .rss_bytes = NAN,
                     .peak_rss_bytes = NAN,
                     .anonymous_bytes = NAN,
                     .run_queue_s = NAN,
                     .pss_bytes = NAN};
}

bool process_parse_stat(const char *stat, Process *process) {
    // Fields as proc(5) numbers them.
    enum {
        PARENT = 4,
        CHILD_FAULTS = 11,
        USER = 14,
        SYSTEM,
        CHILD_USER,
        CHILD_SYSTEM,
        THREADS = 20,
        START = 22
    };
    // The name may hold spaces and brackets of its own, so it ends at the last one.
    const char *name = strchr(stat, '(');
    const char *name_end = strrchr(stat, ')');
    if (!name || !name_end || name_end < name || strlen(name_end) < 4)
        return false;
    double fields[START + 1];
    const char *at = name_end + 3;
    for (int field = PARENT; field <= START; field++) {
        char *end = NULL;
        fields[field] = strtod(at, &end);
        if (end == at)
            return false;
        at = end;
    }
    const double tick_s = 1 / (double)sysconf(_SC_CLK_TCK);
    snprintf(process->name, sizeof process->name, "%.*s", (int)(name_end - name - 1), name + 1);
    process->pid = (int)strtol(stat, NULL, 10);
    process->state = name_end[2];
    process->parent = (int)fields[PARENT];
    process->has_waited = fields[CHILD_FAULTS] > 0;
    process->threads = (int)fields[THREADS];
    process->start = (uint64_t)fields[START];
    process->cpu_s = (fields[USER] + fields[SYSTEM]) * tick_s;
    process->children_cpu_s = (fields[CHILD_USER] + fields[CHILD_SYSTEM]) * tick_s;
    return true;
}

bool process_read(int pid, Process *process) {
    char stat[1024];
    if (!file_read_small(text_format("/proc/%d/stat", pid).text, stat, sizeof stat) ||
        !process_parse_stat(stat, process))
        return false;
    // The same time, in nanoseconds rather than hundredths of a second.
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
        process->cpu_s = (double)clock_from_timespec(used) / 1e9;
    return true;
}

bool process_is_alive(const Process *process) {
    Process now = *process;
    return process_read(process->pid, &now) && now.start == process->start && now.state != 'Z';
}

static void kibibytes_update(const char *text, const char *label, double *bytes) {
    const double figure = proc_figure(text, label);
    *bytes = isnan(figure) ? *bytes : 1024 * figure;
}

static int entry_number(const struct dirent *entry) {
    return (int)strtol(entry->d_name, NULL, 10);
}

void process_each_thread(int pid, ThreadVisitor *visit, void *context) {
    DIR *threads = opendir(text_format("/proc/%d/task", pid).text);
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (entry_number(entry))
            visit(entry_number(entry), context);
    if (threads)
        closedir(threads);
}

typedef struct {
    ThreadVisitor *visit;
    void *context;
} ChildVisit;

// Linux lists each child under the thread that started it.
static void children_visit(int thread, void *context) {
    const ChildVisit *children = context;
    char list[16384];
    file_read_small(text_format("/proc/%d/task/%d/children", thread, thread).text, list,
                    sizeof list);
    for (char *at = list; strchr(at, ' '); at++)
        children->visit((int)strtol(at, &at, 10), children->context);
}

void process_each_child(int pid, ThreadVisitor *visit, void *context) {
    if (file_exists("/proc/thread-self/children")) { // which a kernel may be built without
        process_each_thread(pid, children_visit, &(ChildVisit){visit, context});
        return;
    }
    size_t count = 0;
    Process *processes = process_list(&count);
    for (size_t i = 0; i < count; i++)
        if (processes[i].parent == pid)
            visit(processes[i].pid, context);
    free(processes);
}

// Threads wait at the same time, so their waits cannot be summed.
static void run_queue_take(int thread, void *longest) {
    double *waited_s = longest;
    char text[128]; // time on a core, time waiting for one, and turns
    if (file_read_small(text_format("/proc/%d/schedstat", thread).text, text, sizeof text))
        *waited_s = fmax(*waited_s, proc_figure(text, " ") / 1e9);
}

void process_read_run_queue(Process *process) {
    process_each_thread(process->pid, run_queue_take, &process->run_queue_s);
}

void process_read_details(Process *process) {
    char status[4096];
    file_read_small(text_format("/proc/%d/status", process->pid).text, status, sizeof status);
    kibibytes_update(status, "\nVmRSS:", &process->rss_bytes);
    kibibytes_update(status, "\nVmHWM:", &process->peak_rss_bytes);
    kibibytes_update(status, "\nRssAnon:", &process->anonymous_bytes);
    process_read_run_queue(process);
}

void process_read_pss(Process *process) {
    char rollup[2048];
    file_read_small(text_format("/proc/%d/smaps_rollup", process->pid).text, rollup, sizeof rollup);
    kibibytes_update(rollup, "\nPss:", &process->pss_bytes);
}

Process *process_list(size_t *count) {
    Process *processes = NULL;
    *count = 0;
    DIR *proc = opendir("/proc");
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        Process process = process_unknown(entry_number(entry));
        if (process.pid > 0 && process_read(process.pid, &process))
            APPEND(processes, *count) = process;
    }
    if (proc)
        closedir(proc);
    return processes;
}

double process_usage_cpu_s(const struct rusage *usage) {
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

double process_children_cpu_s(void) {
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return process_usage_cpu_s(&usage);
}
