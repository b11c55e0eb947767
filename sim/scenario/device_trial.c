#include "sim/scenario/device_trial.h"

#include <sys/param.h>

#include "base/memory.h"
#include "sim/core/simulation.h"
#include "sim/scenario/scenario.h"

static ShardOptions options_for(const Job *job, int index) {
    ShardOptions options = job_shard_options(job, 0);
    options.backend = BACKEND_OPENCL;
    options.device = index;
    options.features |= job->model.features | TRIAL_FEATURES;
    return options;
}

static bool backends_compare(const Job *job, ShardOptions options, Error *error) {
    uint64_t native = 0;
    uint64_t device = 0;
    return simulation_fingerprint(job, (ShardOptions){.backend = BACKEND_NATIVE}, &native, error) &&
           simulation_fingerprint(job, options, &device, error) &&
           (native == device ||
            FAIL(error, STATUS_UNAVAILABLE,
                 "its results differ from the native backend's, as they would if it did not "
                 "round as IEEE 754 requires"));
}

// The beginning of the city itself, with no equipped car if only OpenCL could drive that.
static bool city_trial_run(const Job *job, ShardOptions options, Error *error) {
    enum { TRIPS = 200, TICKS = 48 };
    Job brief = *job;
    CityTrip trips[TRIPS];
    brief.model.vehicles = MIN(job->model.vehicles, TRIPS);
    brief.model.city.slots = MIN(job->model.city.slots, TRIPS);
    brief.ticks = TICKS;
    brief.city.trips = trips;
    for (int32_t id = 0; id < brief.model.vehicles; id++) {
        trips[id] = job->city.trips[id];
        trips[id].depart_tick = 0;
        trips[id].is_equipped &= !job->controller_files_size;
    }
    return backends_compare(&brief, options, error);
}

// Brief, but it starts, turns, loses beacons, divides and takes square roots.
bool device_trial_run(const Job *job, int index, Error *error) {
    ShardOptions options = options_for(job, index);
    if (options.features & QF_FEATURE_CITY)
        return city_trial_run(job, options, error);
    const bool has_network = options.features & QF_FEATURE_NETWORK;
    const char *const settings[] = {has_network ? "traffic=[{roam: true, vehicles: 12}]"
                                                : "route.circle=1.5",
                                    has_network ? "network.rule=arrival" : "leader.sine.period=1",
                                    "duration=1.5", "control_rate=20", "v2v.loss=0.3"};
    Scenario scenario = {0};
    bool ok = settings_read(&scenario.settings, NULL, error);
    for (size_t i = 0; ok && i < COUNT_OF(settings); i++)
        ok = settings_override(&scenario.settings, settings[i], settings[i], error);
    ok =
        ok && scenario_resolve(&scenario, error) && backends_compare(&scenario.job, options, error);
    scenario_free(&scenario);
    return ok;
}

bool device_trial_choose(const Job *job, int index, ShardOptions *options, Error *error) {
    const int count = index < 0 ? devices_list((Device[MAX_DEVICES]){0}, error) : 1;
    for (int rank = 1; rank <= count; rank++) {
        const int chosen = devices_choose(index < 0 ? -rank : index, &(Device){0}, error);
        *options = options_for(job, chosen);
        if (chosen >= 0 && device_trial_run(job, chosen, error))
            return true;
        if (error->status == STATUS_BAD_INPUT) // a controller file
            return false;
    }
    error->status = STATUS_UNAVAILABLE;
    return false;
}
