// Benchmarks of other revisions of qfleet, each built in a temporary git worktree.
#pragma once

#include "base/text.h"
#include "bench/bench.h"

// The working folder's repository if that is qfleet's, or else the one that this binary came from.
bool repository_find(Path *repository, Error *error);

// Of whatever repository holds the working folder, with "-dirty" if it has edits; "" if none does.
Text working_commit(void);

// As from bench_run. A revision that does not build or run is a result too, with that verdict.
json_t *revision_bench(const BenchOptions *options, const char *repository, const char *revision,
                       Error *error);

// Each commit on the first-parent line of HEAD, after `since` if that is not NULL, which is not yet
// in the history; oldest first. Returns {verdict, commits: [result]}, and writes latest.txt.
json_t *nightly_bench(const BenchOptions *options, const char *repository, const char *since,
                      Error *error);

JsonPrinter nightly_print;
