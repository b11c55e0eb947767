// The tick that each worker of a host is in, in memory that they share with their launcher. It can
// then tell where one died.
#pragma once

#include "sim/core/job.h"

// By worker. The launcher makes it before it starts them, with each at the job's first tick.
int32_t *tick_table_make(const char *folder, const Job *job, Error *error);
int32_t *tick_table_open(const char *folder, Error *error);
void tick_table_close(int32_t *ticks); // which may be NULL
