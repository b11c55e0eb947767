#include "city_run.h"

#include "fuzz.h"
#include "sim/core/simulation.h"
#include "sim/scenario/scenario.h"

void city_run(const char *path) {
    Scenario scenario = {0};
    Error error = {0};
    uint64_t fingerprint = 0;
    if (settings_read(&scenario.settings, path, &error) &&
        settings_override(&scenario.settings, "--set", "duration=20", &error) &&
        settings_override(&scenario.settings, "--set", "control_rate=5", &error) &&
        scenario_resolve(&scenario, &error)) {
        scenario.job.plan.workers = 1;
        REQUIRE(simulation_fingerprint(&scenario.job, (ShardOptions){.backend = BACKEND_NATIVE},
                                       &fingerprint, &error));
    } else {
        refusal_check(&error);
    }
    scenario_free(&scenario);
}
