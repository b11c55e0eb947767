// A network's map, for the page.
#pragma once

#include "base/json.h"
#include "sim/core/job.h"

// {tick_s, length_m, width_m, speed_step, standing_speed, spacing_m, unit_m, origin, roads,
// junctions}. Places are whole numbers of `unit_m` from `origin`.
//
//   a road      [waypoint_count, first_next, next_count, junction, phase, outline]
//   an outline  waypoint, x and y of each corner in turn, less those of the corner before. The last
//               is the first point of the next road.
//   a junction  [rule, x, y, phases, green_ticks, amber_ticks]. Mere forks are left out.
json_t *traffic_scene_describe(const Job *job);
