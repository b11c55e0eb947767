// Foxglove's messages, as JSON. Each function appends a whole one. They are printed, and not built
// with jansson, which is several times slower and has no infinity.
#pragma once

#include "base/bytes.h"
#include "sim/scenario/scenario.h"

// A car's frame, in that of the map.
typedef struct {
    int32_t car;
    Pose pose;
} CarFrame;

void foxglove_transforms(Bytes *to, uint64_t time_ns, const CarFrame *frames, int32_t count);
void foxglove_pose(Bytes *to, uint64_t time_ns, Pose pose);
void foxglove_scan(Bytes *to, uint64_t time_ns, int32_t car, const Equipment *equipment,
                   const float *distances);

// Finds the next `car` in the text of transforms, and returns the rest of it, or NULL at the end.
const char *foxglove_transforms_next(const char *text, int32_t *car);

// The bodies of these cars, each locked to its frame, in place of all earlier ones. So the latest
// such message is all that a viewer needs after it seeks.
void foxglove_bodies(Bytes *to, uint64_t time_ns, const Model *model, const CarFrame *frames,
                     int32_t count);

// The roads and walls, in as much detail as the page has.
void foxglove_map(Bytes *to, const Scenario *scenario);
