// The sentences that say how a run went, from its report or a live sample.
#pragma once

#include "base/json.h"
#include "base/text.h"

// Collisions, least gap and real time, in a line. With `notes_unscored`, it first says if the
// results lack the last ticks.
Text report_verdict(const json_t *report, bool notes_unscored);
Text report_stability(const json_t *report); // "" unless the run tested it

// What was saved and recovered, or "". Only the launcher counts checkpoints, so the monitor's own
// report is not `is_counted`.
Text report_checkpoints(const json_t *report, bool is_counted);

// Of a row of `gridlocks`: "3, 4, 7", and "(1.20, 0.45)".
Text gridlock_cars(const json_t *gridlock);
Text gridlock_place(const json_t *gridlock);
