// A controller's named gains, from the map that a scenario gives for them.
#pragma once

#include "agents/models/model.h"
#include "sim/settings/settings.h"

#define GREATEST_GAIN 1e6

typedef struct {
    const char *name; // NULL after the last
    double usual, least;
} GainSpec;

// For a list of gains in agents/: `GainSpec specs[] = GAIN_SPECS(PLOEG_GAINS)`.
#define GAIN_SPEC(name, usual, least) {#name, usual, least},
#define GAIN_SPECS(LIST)                                                                           \
    {                                                                                              \
        LIST(GAIN_SPEC) {                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

// Fails if the setting names a gain that the controller does not have.
bool gains_fit(const Settings *settings, Key key, const char *owner, const GainSpec *specs,
               Error *error);

// Fills `values` in the order of `specs`, and completes the setting. `owner` names the controller.
bool gains_resolve(Settings *settings, Key key, const char *owner, const GainSpec *specs,
                   float *values, Error *error);
