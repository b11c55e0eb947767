// The ground that cars cover on a map. A car's body does not lie along its road: it cuts each bend
// by an amount that depends on its steering. So this drives one over every edge, and keeps its
// poses.
#pragma once

#include "agents/models/model.h"
#include "sim/network/network.h"
#include "sim/network/road_graph.h"
#include "sim/road/grid.h"

typedef struct {
    Vector offset, direction; // of the body, from its point
    int32_t next;             // another pose at that point, or -1
} SweptPose;

typedef struct {
    const RoadGraph *graph;
    const Model *model;
    int32_t *first_poses; // for each point
    SweptPose *poses;
    int32_t pose_count;
    double reach_m; // no two cars touch whose points are further apart
    Grid grid;
} SweptArea;

// For the model's size, steering and clearance, with each of those chassis.
SweptArea swept_area_measure(const RoadGraph *graph, const Model *model, const Driving *driving);
void swept_area_free(SweptArea *area);

// Lists the points near one, in a list with room for all, and tells whether cars at two points may
// touch.
void swept_area_near(const SweptArea *area, int32_t point, Indices *near);
bool swept_area_overlaps(const SweptArea *area, int32_t a, int32_t b);
