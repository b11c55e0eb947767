// Bottlenecks: their kinds, the advice for each, and lists of them, worst first.
#pragma once

#include "base/json.h"
#include "base/text.h"

// X(identifier, words): what a user could change. sim/launch/remedies.c knows which are open to a
// run.
#define REMEDIES(X)                                                                                \
    X(PROFILE_FUNCTIONS, "--profile functions to see which function takes the time")               \
    X(CONTROLLER_FILE, "a controller in a C file")                                                 \
    X(LOWER_SCRIPT_RATE, "a lower frequency for its loop")                                         \
    X(MORE_WORKERS, "more --workers")                                                              \
    X(FEWER_WORKERS, "fewer --workers")                                                            \
    X(WORKER_A_HOST, "one worker for each host, whose threads share the cars evenly")              \
    X(EVEN_WORKERS, "a number of --workers that divides the worlds evenly")                        \
    X(NATIVE, "--backend native")                                                                  \
    X(GPU, "a GPU")                                                                                \
    X(CPU_LIMIT, "a higher CPU limit than the one that 'qfleet monitor' shows")                    \
    X(SPARSER_TOPOLOGY, "a sparser v2v.topology")                                                  \
    X(LOWER_V2V_RATE, "a lower v2v.rate")                                                          \
    X(LOWER_CONTROL_RATE, "a lower control_rate")                                                  \
    X(MORE_WORLDS, "more worlds")                                                                  \
    X(FEWER_WORLDS, "fewer worlds")                                                                \
    X(FEWER_VEHICLES, "fewer fleet.vehicles")                                                      \
    X(LESS_TRAFFIC, "fewer vehicles in the groups of traffic")                                     \
    X(FEWER_EQUIPPED, "a lower network.equipped.share")                                            \
    X(FAST, "--fast, which does not depend on the clock")                                          \
    X(PROFILE_KERNELS, "--profile kernels to see which stage costs most")                          \
    X(PROFILE_MEMORY, "--profile memory to see the course of the growth")                          \
    X(PROFILE_LINES, "--profile memory, which names a Python program's growing lines")

#define REMEDY_ENUMERATOR(ID, words) REMEDY_##ID,
typedef enum { REMEDIES(REMEDY_ENUMERATOR) REMEDY_COUNT } Remedy;
typedef uint32_t Remedies; // a set of them
#define REMEDY(ID) ((Remedies)1 << REMEDY_##ID)

// X(identifier, name, advice that always holds, remedies)
#define BOTTLENECKS(X)                                                                             \
    X(COMPUTE, "compute_bound", "Stepping the cars sets the pace.",                                \
      REMEDY(MORE_WORKERS) | REMEDY(GPU) | REMEDY(LOWER_CONTROL_RATE) | REMEDY(FEWER_WORLDS) |     \
          REMEDY(FEWER_VEHICLES) | REMEDY(LESS_TRAFFIC) | REMEDY(FEWER_EQUIPPED) |                 \
          REMEDY(PROFILE_KERNELS))                                                                 \
    X(LAUNCH, "launch_overhead", "There is too little work in each launch.",                       \
      REMEDY(NATIVE) | REMEDY(FEWER_WORKERS) | REMEDY(MORE_WORLDS))                                \
    X(TRANSFER, "transfer", "Moving data costs more than stepping the cars.",                      \
      REMEDY(FEWER_WORKERS) | REMEDY(SPARSER_TOPOLOGY) | REMEDY(LOWER_V2V_RATE))                   \
    X(STRAGGLER, "straggler",                                                                      \
      "See whether that process is stopped, reniced, or sharing its core.",                        \
      REMEDY(EVEN_WORKERS) | REMEDY(WORKER_A_HOST))                                                \
    X(QUEUE, "growing_queue",                                                                      \
      "That worker uses batches more slowly than they come, and its senders wait once 8 are "      \
      "queued. Find what slows it.",                                                               \
      REMEDY(FEWER_WORKERS) | REMEDY(LOWER_V2V_RATE))                                              \
    X(STARVATION, "cpu_starvation", "There is more work than cores. See what else is running.",    \
      REMEDY(FEWER_WORKERS) | REMEDY(CPU_LIMIT))                                                   \
    X(RECORDING, "slow_recording",                                                                 \
      "Give --record or --trips a faster disk or reader, or leave it out.",                        \
      REMEDY(LOWER_V2V_RATE) | REMEDY(FEWER_VEHICLES) | REMEDY(LESS_TRAFFIC))                      \
    X(CHECKPOINTS, "slow_checkpoints",                                                             \
      "Give a longer --checkpoint-every, or a folder on a faster disk.", 0)                        \
    X(PROGRAM, "slow_program",                                                                     \
      "The run waits for it in every control step. qfleet.timed can time its parts.",              \
      REMEDY(PROFILE_FUNCTIONS) | REMEDY(CONTROLLER_FILE) | REMEDY(LOWER_SCRIPT_RATE) |            \
          REMEDY(LOWER_CONTROL_RATE))                                                              \
    X(MEMORY, "memory_growth", "If it never levels off, it is a leak.",                            \
      REMEDY(NATIVE) | REMEDY(PROFILE_MEMORY) | REMEDY(PROFILE_LINES))                             \
    X(STALL, "stall",                                                                              \
      "The whole run was paused, or the machine is swapping or shares its cores with other "       \
      "virtual machines. The results are unchanged.",                                              \
      REMEDY(FAST))

#define BOTTLENECK_ENUMERATOR(ID, ...) BOTTLENECK_##ID,
typedef enum { BOTTLENECKS(BOTTLENECK_ENUMERATOR) } Bottleneck;

const char *bottleneck_name(Bottleneck kind);

typedef struct {
    Bottleneck kind;
    int pid;
    double lost_s;   // what ranks it
    double severity; // of its worst stretch, from which the evidence is taken
    Text evidence;
    Remedies unsuited; // to that process
} Finding;

// All zero is empty.
typedef struct {
    Finding *items;
    size_t count;
} Findings;

// Adds to the finding of the same kind, if there is one; stragglers, slow programs and memory
// growth are kept apart by process.
void findings_add(Findings *findings, Finding finding);
void findings_clear(Findings *findings); // which frees them

// Without those that lost less than a twentieth of what the worst of their kind did, or for the
// workers' own work and queues the worst of all. The advice names only the remedies that are
// `open`.
json_t *findings_to_json(const Findings *findings, Remedies open);
