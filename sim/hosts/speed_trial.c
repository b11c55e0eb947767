#include "sim/hosts/speed_trial.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sim/core/simulation.h"
#include "sim/scenario/device_trial.h"
#include "sim/scenario/scenario.h"

// For each host. So many steps take a core about a second.
enum { LEAST_CARS = 10000, LEAST_STEPS = 50000000 };
enum { WORLD_CARS = 12 };
#define TRIAL_NS (300 * NS_PER_MS) // several of the periods in which a cgroup hands out its quota

bool speed_trial_is_worthwhile(const Job *job) {
    const double cars = (double)job_car_count(job) / MAX(job->run.hosts, 1);
    return job->run.hosts > 1 && !job_has_programs(job) && cars >= LEAST_CARS &&
           cars * job->ticks * job->model.steps_per_tick >= LEAST_STEPS;
}

// A city takes long to fill with cars, so platoons stand in for it.
Job speed_trial_job(const Job *job, SpeedTrial trial) {
    Job small = {.plan = {.worlds = howmany(trial.cars, WORLD_CARS), .workers = trial.fleets},
                 .ticks = job->ticks,
                 .run = job->run};
    small.run.engine = trial.engine;
    if (qf_in_city(&job->model)) {
        small.run.kernel_features = TRIAL_FEATURES;
    } else {
        small.controller_files = job->controller_files;
        small.controller_files_size = job->controller_files_size;
    }
    return small;
}

static bool worlds_make(const Job *trial, Scenario *scenario, Error *error) {
    const bool has_network = trial->run.kernel_features & QF_FEATURE_NETWORK;
    const Text settings[] = {
        text_format(has_network ? "traffic=[{roam: true, vehicles: %d}]" : "fleet.vehicles=%d",
                    WORLD_CARS),
        {"duration=0"},
        text_format("%s", has_network ? "network.rule=arrival" : "route.circle=5"),
        text_format("worlds=%d", trial->plan.worlds)};
    bool ok = settings_read(&scenario->settings, NULL, error);
    for (size_t i = 0; ok && i < COUNT_OF(settings); i++)
        ok = settings_override(&scenario->settings, "the trial of speed", settings[i].text, error);
    ok = ok && scenario_resolve(scenario, error);
    scenario->job.plan.workers = 1;
    return ok;
}

typedef struct {
    Simulation simulation;
    pthread_t thread;
    uint64_t began_ns;
    double steps_per_s;
    Error error;
} Stepper;

// The first tick is not timed, since a driver finishes building its kernel then.
static bool stepper_load(Stepper *stepper, const Job *worlds, ShardOptions options, Error *error) {
    const ShardPlan shard_plan = shard_builder_plan(worlds, 0);
    return simulation_load(&stepper->simulation, worlds, &shard_plan, options, error) &&
           simulation_step(&stepper->simulation, 1, error);
}

static void *stepper_run(void *argument) {
    Stepper *stepper = argument;
    Simulation *simulation = &stepper->simulation;
    double steps = 0;
    do {
        const int32_t ticks = simulation_leap_ticks(simulation);
        if (!simulation_step(simulation, ticks, &stepper->error))
            return NULL;
        steps += (double)ticks * simulation->block.count * simulation->job->model.steps_per_tick;
    } while (clock_now_ns() - stepper->began_ns < TRIAL_NS);
    stepper->steps_per_s = steps / clock_seconds_between(stepper->began_ns, clock_now_ns());
    return NULL;
}

static bool steppers_race(Stepper *steppers, int32_t count, double *steps_per_s, Error *error) {
    const uint64_t began_ns = clock_now_ns();
    int32_t started = 0;
    for (; started < count; started++) {
        steppers[started].began_ns = began_ns;
        if (pthread_create(&steppers[started].thread, NULL, stepper_run, &steppers[started]) != 0)
            break;
    }
    bool ok = started == count || FAIL(error, STATUS_UNAVAILABLE, "cannot start %d threads", count);
    *steps_per_s = 0;
    for (Stepper *stepper = steppers; stepper < steppers + started; stepper++) {
        pthread_join(stepper->thread, NULL);
        *steps_per_s += stepper->steps_per_s;
        ok = ok && (!stepper->error.status ||
                    FAIL(error, stepper->error.status, "%s", stepper->error.message));
    }
    return ok;
}

// With no `steps_per_s`, the fleets are only loaded.
bool speed_trial_run(const Job *trial, double *steps_per_s, Error *error) {
    const int32_t count = trial->plan.workers;
    Stepper *steppers = memory_allocate((size_t)count, sizeof *steppers);
    Scenario scenario = {0};
    bool ok = worlds_make(trial, &scenario, error);
    for (int32_t i = 0; ok && i < count; i++)
        ok = stepper_load(&steppers[i], &scenario.job, job_shard_options(trial, i), error);
    ok = ok && (!steps_per_s || steppers_race(steppers, count, steps_per_s, error));
    for (int32_t i = 0; i < count; i++)
        simulation_close(&steppers[i].simulation);
    free(steppers);
    scenario_free(&scenario);
    return ok;
}

bool speed_trial_prepare(const Job *job, int device, Error *error) {
    const Job trial =
        speed_trial_job(job, (SpeedTrial){{BACKEND_OPENCL, {{device}, 1}, 1}, 1, WORLD_CARS});
    return !qf_in_city(&job->model) || !speed_trial_is_worthwhile(job) ||
           speed_trial_run(&trial, NULL, error);
}
