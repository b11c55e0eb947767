// The qcar-profiler process. It follows the programs that a folder's PROGRAMS_FILE lists, and all
// their descendants, and keeps py-spy on each that is Python. It is a process apart so that the
// time and the children of profiling are never counted as the command's or the launcher's.
#pragma once

#include "base/error.h"

// What it leaves in that folder, beside py-spy's recordings:
//   processes  [{pid, name, program, span_s, cpu_s, recordings, failure}]. `program` is the pid of
//              the listed program that it belongs to, `recordings` is [{number, samples_per_s}],
//              and `failure` is absent if all went well
//   programs   {pid: {span_s, idle_s}}: for how long any of its processes was sampled, and for how
//              much of that none of them was running or ready to
//   unsampled  how many were left out, being past MOST_SAMPLED at once
#define PYTHON_SAMPLES_FILE "python_samples.json"

enum { MOST_SAMPLED = 32 };

bool python_sampler_start(const char *folder, int *pid, Error *error);

// Has it write what it has, and waits for its end. The pid may be 0.
void python_sampler_finish(int pid);

int python_sampler_main(int argc, char **argv);
