// One step of a tile of cars that all have their own figures, by the functions of agents/models.
#pragma once

#include "agents/models/tyres.h"
#include "sim/settings/vehicle_models.h"

// The kernel's form of those figures, for one length of step.
typedef struct {
    Model model;
    VehicleModelTile vehicle;
    QfChassisTile chassis;
    QfTyresTile tyres;
} StepForm;

typedef struct {
    BodyTile body;
    QfSlipTile slip;
    double x[TILE_LANES], y[TILE_LANES];
    float yaw_rate[TILE_LANES];
    Angle earlier_heading[TILE_LANES]; // these two are from before the latest step
    float earlier_yaw_rate[TILE_LANES];
} TileMotion;

typedef struct {
    float throttle[TILE_LANES], steering[TILE_LANES];
} Commands;

// Neither the speed nor the throttle is limited.
void step_form_make(StepForm *form, const VehicleSpec specs[TILE_LANES], double step_s);

// At the origin, and turning steadily. `in_substeps` is as vehicle_spec_needs_substeps says.
void tile_begin(TileMotion *motion, const StepForm *form, const float speeds[TILE_LANES],
                const float steerings[TILE_LANES], bool in_substeps);

// Adds a `share` of two commands, each within its limit, for the lanes whose entry in `delays` is
// `delay`.
void commands_add(Commands *commands, const StepForm *form, const float throttle_limits[TILE_LANES],
                  const float delays[TILE_LANES], float delay, float share, float throttle,
                  float steering);

// The two halves of a step. The first does not depend on the second.
void tile_throttle(TileMotion *motion, const StepForm *form, const float throttles[TILE_LANES],
                   bool in_substeps);
void tile_steer(TileMotion *motion, const StepForm *form, const float commands[TILE_LANES],
                bool in_substeps);

// The poses of so many `steps_ago`, likewise only for some lanes.
void tile_pose_recall(const TileMotion *motion, float steps_ago, const float delays[TILE_LANES],
                      float delay, float *xs, float *ys, Angle *headings);
