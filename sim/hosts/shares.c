#include "sim/hosts/shares.h"

#include <math.h>
#include <sys/param.h>

#define NOISE 1.2 // the ratio within which two speeds count as one

enum { TRIAL_CARS_A_CORE = 4000, TRIAL_CARS_A_GPU = 200000 }; // enough to keep it busy

bool shares_want_trial(const Job *job, const HostResources *hosts, int32_t rank,
                       SpeedTrial *trial) {
    const HostResources *host = &hosts[rank];
    const int32_t workers = spread_worker_count(job_spread(job), rank);
    if (!speed_trial_is_worthwhile(job) || job->plan.workers == 1 || !workers)
        return false;
    const int32_t threads = workers * host->engine.cpu_threads;
    const int32_t enough = host_resources_use_gpu(host)
                               ? TRIAL_CARS_A_GPU * MIN(workers, host->engine.devices.count)
                               : TRIAL_CARS_A_CORE * MIN(threads, host->cores);
    const int32_t cars = MIN(enough, job_car_count(job) / job->run.hosts);
    *trial = (SpeedTrial){host->engine, workers, howmany(cars, workers)};
    return true;
}

// The least of the figures that are above `floor`; infinity if none is.
static double least_above(const double *figures, int32_t count, double floor) {
    double least = INFINITY;
    for (int32_t i = 0; i < count; i++)
        least = figures[i] > floor ? fmin(least, figures[i]) : least;
    return least;
}

// From the slowest up, each group within noise of its slowest gets its mean. Zeros stay.
static void noise_remove(double *speeds, int32_t count) {
    for (double low = 0; !isinf(low = least_above(speeds, count, low * NOISE));) {
        double sum = 0;
        int32_t members = 0;
        for (int32_t i = 0; i < count; i++) {
            const bool is_member = speeds[i] >= low && speeds[i] <= low * NOISE;
            sum += is_member * speeds[i];
            members += is_member;
        }
        for (int32_t i = 0; i < count; i++)
            if (speeds[i] >= low && speeds[i] <= low * NOISE)
                speeds[i] = fmin(sum / members, low * NOISE);
    }
}

Weights shares_weigh(Spread spread, const HostResources *hosts) {
    double speeds[MAX_HOSTS] = {0}; // of one worker
    double fastest = 0;
    for (int32_t rank = 0; rank < spread.hosts; rank++) {
        const int32_t workers = spread_worker_count(spread, rank);
        if (workers && !(hosts[rank].steps_per_s > 0))
            return (Weights){0};
        speeds[rank] = workers ? hosts[rank].steps_per_s / workers : 0;
    }
    noise_remove(speeds, spread.hosts);
    for (int32_t rank = 0; rank < spread.hosts; rank++)
        fastest = fmax(fastest, speeds[rank]);
    if (least_above(speeds, spread.hosts, 0) >= fastest)
        return (Weights){0};
    Weights weights = {.hosts = spread.hosts};
    for (int32_t rank = 0; rank < spread.hosts; rank++)
        weights.of_worker[rank] = (uint16_t)fmax(round(UINT16_MAX * speeds[rank] / fastest), 1);
    return weights;
}

double shares_of_rank(const Job *job, int32_t rank) {
    const Plan *plan = &job->plan;
    const int32_t first = spread_first_worker(job_spread(job), rank);
    const int32_t end = spread_first_worker(job_spread(job), rank + 1);
    if (qf_in_city(&job->model))
        return (double)plan_weight(plan, first, end) / plan_weight(plan, 0, plan->workers);
    double cars = 0;
    for (int32_t worker = first; worker < end; worker++)
        cars += plan_block(plan, worker).count;
    return cars / job_car_count(job);
}
