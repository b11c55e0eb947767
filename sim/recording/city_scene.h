// A city's map, for the page.
#pragma once

#include "base/json.h"
#include "sim/core/job.h"

// {tick_s, begin_s, origin, unit_m, tolerance_m, keeps_left, road_count, omitted_roads, lane_count,
// has_lanes, regions, city_map}. `regions` has each worker's first road.
//
// `city_map` is base 64 of whole numbers in LEB128, each doubled, or if negative, doubled and
// inverted. Places are in `unit_m` from `origin`, and a step is one less the one before.
//
//   a road       the step of its first lane, its limit in cm/s, its lane count, and those lanes.
//                Without `has_lanes`, the last are replaced by the corners of its middle lane.
//   a lane       the width in dm of the widest body on it, or 0 and no more if none may use it; its
//                corners; the step of its first connector, their count, and those connectors
//   a connector  twice its exit less its entry, plus 1 if it is makeshift; and its inner corners,
//                which step from the lane's end. With none, it is a curve between its lanes.
//   corners      their count, and the steps in x and y of each
json_t *city_scene_describe(const Job *job);

// Adds `road_ids` if there is room: base 64 of each road's id and a zero byte. Either may be NULL.
void city_scene_add_ids(json_t *scene, const Job *job, const json_t *edge_ids);
