// Cars that keep their own controller while a program reads their sensors and uses their radio.
// They are chosen outside the scenario, since they change no result.
#pragma once

#include "sim/scenario/scenario.h"

// `cars` is "all", for every car that is not external, or numbers with commas between them.
bool listening_choose(Scenario *scenario, const char *cars, Error *error);
