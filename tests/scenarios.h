// Scenarios for tests that step cars in their own process.
#pragma once

#include "check.h"
#include "sim/scenario/scenario.h"

// From the defaults and KEY=VALUE settings.
#define SCENARIO(...) scenario_with((const char *const[]){__VA_ARGS__, NULL})

static inline Scenario scenario_with(const char *const *settings) {
    Scenario scenario = {0};
    Error error = {0};
    bool ok = settings_read(&scenario.settings, NULL, &error);
    for (; ok && *settings; settings++)
        ok = settings_override(&scenario.settings, *settings, *settings, &error);
    if (!ok || !scenario_resolve(&scenario, &error))
        fail_msg("%s", error.message);
    scenario.job.plan.workers = 1;
    return scenario;
}
