// One process as /proc shows it. Any read may find it gone; none needs root for our own processes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

typedef struct {
    int pid, parent;
    uint64_t start; // with the pid, its identity
    char name[64];
    char state;      // 'R', 'S', 'T' (stopped), 'Z' (ended) and so on
    bool has_waited; // for a child
    int threads;
    double cpu_s, children_cpu_s; // the latter of children that it has waited for
    // From process_read_details; NaN where /proc does not say.
    double rss_bytes, peak_rss_bytes, anonymous_bytes;
    double run_queue_s; // the longest that one of its threads has waited for a core
    double pss_bytes;   // from process_read_pss
} Process;

// Sets the fields up to `children_cpu_s`. False, changing nothing, if there is no such process.
bool process_read(int pid, Process *process);
bool process_parse_stat(const char *stat, Process *process);

// False once it has ended, even if another process has its pid by now.
bool process_is_alive(const Process *process);

// These keep the earlier values when the process has gone. PSS costs a walk of the page tables.
void process_read_details(Process *process);
void process_read_run_queue(Process *process); // that one of the details alone
void process_read_pss(Process *process);

typedef void ThreadVisitor(int thread, void *context);
void process_each_thread(int pid, ThreadVisitor *visit, void *context);

// Far cheaper than process_list. The visitor gets each pid.
void process_each_child(int pid, ThreadVisitor *visit, void *context);

// A process of which nothing is known yet.
Process process_unknown(int pid);

// Every process that we can see, after process_read, for the caller to free.
Process *process_list(size_t *count);

// User and system time together.
double process_usage_cpu_s(const struct rusage *usage);

// Of the children that this process has waited for, and theirs.
double process_children_cpu_s(void);
