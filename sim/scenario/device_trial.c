#include "sim/scenario/device_trial.h"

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

// Brief, but it starts, turns, loses beacons, divides and takes square roots.
bool device_trial_run(const Job *job, int index, Error *error) {
    const bool has_network = options_for(job, index).features & QF_FEATURE_NETWORK;
    const char *const settings[] = {has_network ? "traffic=[{roam: true, vehicles: 12}]"
                                                : "route.circle=1.5",
                                    has_network ? "network.rule=arrival" : "leader.sine.period=1",
                                    "duration=1.5", "control_rate=20", "v2v.loss=0.3"};
    Scenario scenario = {0};
    bool ok = settings_read(&scenario.settings, NULL, error);
    for (size_t i = 0; ok && i < COUNT_OF(settings); i++)
        ok = settings_override(&scenario.settings, settings[i], settings[i], error);
    uint64_t native = 0;
    uint64_t device = 0;
    ok = ok && scenario_resolve(&scenario, error) &&
         simulation_fingerprint(&scenario.job, (ShardOptions){.backend = BACKEND_NATIVE}, &native,
                                error) &&
         simulation_fingerprint(&scenario.job, options_for(job, index), &device, error);
    scenario_free(&scenario);
    return ok && (native == device ||
                  FAIL(error, STATUS_UNAVAILABLE,
                       "its results differ from the native backend's, as they would if it did not "
                       "round as IEEE 754 requires"));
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
