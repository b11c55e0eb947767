// The memory and the open files that a job needs of a host, and the refusal of one that lacks them.
#pragma once

#include "sim/scenario/scenario.h"

// What one host needs.
typedef struct {
    double memory_bytes, fleet_bytes, largest_shard_bytes, largest_buffer_bytes;
} MemoryNeed;

// The fleet's buffers, as if links packed perfectly into tiles: a lower bound that is quickly
// found.
size_t needs_least_bytes(const Job *job);

// For the workers of one rank. Adds the size of each of their buffers to `buffer_bytes`.
MemoryNeed needs_predict(const Job *job, int32_t rank, bool opencl, size_t *buffer_bytes);

// That a limit on open files allows.
int needs_most_workers(double open_files);

bool needs_check_memory(const Scenario *scenario, double needed_bytes, double usable_bytes,
                        Error *error);
bool needs_check_descriptors(const Job *job, int32_t workers, double limit, Error *error);
bool needs_check_address_space(Error *error);

// "this fleet needs ...", or "" if it is within the limit.
Text needs_describe_excess(double bytes, double limit, const char *where);

// Refuses the scenario for any such excess, and says what would help.
bool needs_check_excess(const Scenario *scenario, Text excess, bool suggests_workers,
                        const char *other_way, Error *error);
