#include "base/thread_pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct ThreadPool {
    pthread_mutex_t lock; // for all but the threads
    pthread_cond_t has_work, is_done;
    PoolTask *task;
    void *context;
    int parts, taken, finished;
    bool stopping;
    pid_t owner;
    int count;
    pthread_t threads[];
};

// A forked child has none of the threads, though its copies of the conditions still count them.
static bool has_threads(const ThreadPool *pool) {
    return pool->count && pool->owner == getpid();
}

// With the lock held.
static void parts_take(ThreadPool *pool) {
    while (pool->taken < pool->parts) {
        const int part = pool->taken++;
        pthread_mutex_unlock(&pool->lock);
        pool->task(pool->context, part);
        pthread_mutex_lock(&pool->lock);
        if (++pool->finished == pool->parts)
            pthread_cond_signal(&pool->is_done);
    }
}

static void *thread_serve(void *argument) {
    ThreadPool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    for (parts_take(pool); !pool->stopping; parts_take(pool))
        pthread_cond_wait(&pool->has_work, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

ThreadPool *thread_pool_start(int threads, Error *error) {
    ThreadPool *pool = memory_allocate(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    pool->owner = getpid();
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->is_done, NULL);
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int failure = 0;
    while (pool->count < threads - 1 && !failure) {
        failure = pthread_create(&pool->threads[pool->count], NULL, thread_serve, pool);
        pool->count += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (!failure)
        return pool;
    thread_pool_stop(pool);
    error_fill(error, STATUS_UNAVAILABLE, "cannot start %d threads: %s", threads,
               strerror(failure));
    return NULL;
}

void thread_pool_stop(ThreadPool *pool) {
    if (!pool || !has_threads(pool)) {
        free(pool);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (int thread = 0; thread < pool->count; thread++)
        pthread_join(pool->threads[thread], NULL);
    pthread_cond_destroy(&pool->is_done);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void thread_pool_run(ThreadPool *pool, PoolTask *task, void *context, int parts) {
    if (!has_threads(pool)) {
        for (int part = 0; part < parts; part++)
            task(context, part);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->context = context;
    pool->parts = parts;
    pool->taken = pool->finished = 0;
    pthread_cond_broadcast(&pool->has_work);
    for (parts_take(pool); pool->finished < parts;)
        pthread_cond_wait(&pool->is_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
