// Threads that share out the parts of one task at a time.
#pragma once

#include "base/error.h"

typedef struct ThreadPool ThreadPool;
typedef void PoolTask(void *context, int part);

// `threads` counts the caller's. The others take no signals, and inherit the caller's
// floating-point environment. NULL on failure.
ThreadPool *thread_pool_start(int threads, Error *error);
void thread_pool_stop(ThreadPool *pool); // which may be NULL

// Returns once every part is done. Each thread takes the next part that is left, so a slow core
// holds nobody up.
void thread_pool_run(ThreadPool *pool, PoolTask *task, void *context, int parts);
