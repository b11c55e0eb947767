// Bottlenecks: their kinds, the advice for each, and lists of them, worst first.
#pragma once

#include "base/json.h"
#include "base/text.h"

// X(identifier, name, advice)
#define BOTTLENECKS(X)                                                                             \
    X(COMPUTE, "compute_bound",                                                                    \
      "Use more cores (--workers) or a GPU (--device), or lower control_rate, worlds or "          \
      "fleet.vehicles. --profile kernels shows which stage costs most.")                           \
    X(LAUNCH, "launch_overhead",                                                                   \
      "There is too little work in each launch. Use --backend native, fewer --workers, or more "   \
      "worlds.")                                                                                   \
    X(TRANSFER, "transfer",                                                                        \
      "Use fewer --workers (with no more workers than worlds, nothing is exchanged), a sparser "   \
      "v2v.topology, or a lower v2v.rate.")                                                        \
    X(STRAGGLER, "straggler",                                                                      \
      "See whether that process is stopped, reniced, or sharing its core. If it has more cars "    \
      "than the rest, choose --workers to divide the worlds evenly.")                              \
    X(QUEUE, "growing_queue",                                                                      \
      "That worker uses batches more slowly than they come, and its senders wait once 8 are "      \
      "queued. Find what slows it, or use fewer --workers or a lower v2v.rate.")                   \
    X(STARVATION, "cpu_starvation",                                                                \
      "There is more work than cores. Use fewer --workers, stop other programs, or raise the CPU " \
      "limit that 'qfleet monitor' shows.")                                                        \
    X(RECORDING, "slow_recording",                                                                 \
      "Give --record a faster disk or reader, lower v2v.rate or fleet.vehicles, or leave it out.") \
    X(PROGRAM, "slow_program",                                                                     \
      "Time its parts with qfleet.timed, lower control_rate, or move the controller into a C "     \
      "file.")                                                                                     \
    X(MEMORY, "memory_growth",                                                                     \
      "If it never levels off, it is a leak. In a fleet, try --backend native to rule out the "    \
      "driver; --profile memory shows the course of the growth.")                                  \
    X(STALL, "stall",                                                                              \
      "The whole run was paused, or the machine is swapping or shares its cores with other "       \
      "virtual machines. The results are unchanged; --fast does not depend on the clock.")

#define BOTTLENECK_ENUMERATOR(ID, name, advice) BOTTLENECK_##ID,
typedef enum { BOTTLENECKS(BOTTLENECK_ENUMERATOR) } Bottleneck;

const char *bottleneck_name(Bottleneck kind);

typedef struct {
    Bottleneck kind;
    int pid;
    double lost_s;  // what ranks it
    double gravity; // of its worst stretch, from which the evidence is taken
    Text evidence;
} Finding;

enum { MAX_FINDINGS = 12 };

typedef struct {
    Finding items[MAX_FINDINGS];
    size_t count;
} Findings;

// Adds to the finding of the same kind, if there is one; stragglers and memory growth are kept
// apart by process. A full list drops its least.
void findings_add(Findings *findings, Finding finding);

// Without those that lost less than a twentieth of what the worst did, memory growth aside.
json_t *findings_to_json(const Findings *findings);
