// The recent history of figures, drawn in one line each.
#pragma once

#include "base/json.h"
#include "base/text.h"

enum { SPARKLINE_LONGEST = 100 };

// Histories are JSON objects from a name to its latest values. Each round carries what is still
// wanted from `earlier` to a new one, so that ended processes are forgotten.
void history_carry(json_t *history, const json_t *earlier, const char *name, double value);

// The latest `width` values, from zero to the largest or `least_top`. It uses
// block characters if the locale is UTF-8.
Text sparkline_draw(const json_t *history, const char *name, int width, double least_top);
