// Steps a block of cars, on OpenCL or natively. The state stays with the backend; the host's copy
// in `data` is current only where it has been pulled.
#pragma once

#include "base/histogram.h"
#include "base/thread_pool.h"
#include "gpu/shard_data.h"

typedef enum { BACKEND_AUTO, BACKEND_OPENCL, BACKEND_NATIVE } Backend;
extern const char *const backend_names[];

// What is timed: the whole step, and each stage when they run apart.
enum { KERNEL_WHOLE_STEP, KERNEL_FIRST_STAGE, KERNEL_COUNT = KERNEL_FIRST_STAGE + STAGE_COUNT };
extern const char *const kernel_names[KERNEL_COUNT];

typedef struct {
    Backend backend;   // not BACKEND_AUTO
    int device;        // an index from devices_list
    bool item_per_car; // treat a CPU device as a GPU: its form of the kernel, and memory apart
    bool stages_apart;
    int threads;                  // of the native backend, with the caller's; 0 is as 1
    uint32_t features;            // to build into the kernel, besides those of the first fleet
    const char *controller_files; // text for the end of the OpenCL kernel, or NULL
    // Where to add times, in nanoseconds; both NULL to take none.
    Histogram *kernel_times; // KERNEL_COUNT of them
    Histogram *launch_latency;
} ShardOptions;

typedef struct Shard Shard;

// Is told of a tile, from any thread.
typedef struct {
    void (*visit)(void *context, int32_t tile);
    void *context;
} TileVisitor;

// What a backend implements. `copy` and `launch` return when the host may touch its copy again.
typedef struct {
    bool (*open)(Shard *shard, Error *error);
    bool (*load)(Shard *shard, Error *error);
    void (*unload)(Shard *shard);
    bool (*launch)(Shard *shard, Launch launch, int kernel, Error *error);
    bool (*copy)(Shard *shard, Buffer buffer, size_t offset, size_t size, bool to_host,
                 Error *error);
    // Adds the time of each of some copies between two new buffers on the device.
    bool (*time_copies)(Shard *shard, size_t size, int count, Histogram *times, Error *error);
    void (*close)(Shard *shard);
} ShardBackend;

extern const ShardBackend native_backend, opencl_backend;

// For each group of worlds in turn: one launch, the visitor, and another launch.
void native_launch_twice(Shard *shard, Launch first, TileVisitor between, Launch second);

struct Shard {
    ShardData data;
    ShardOptions options;
    const ShardBackend *backend;
    void *backend_state;
    bool can_leap; // over several ticks in one launch
    int32_t ticks_done;
    bool has_perceived;    // in the control step that comes next
    size_t lanes_launched; // with or without a car, idle compute units too
};

// `shard->data` must be filled in. Close the shard whether or not this succeeds.
bool shard_open(Shard *shard, ShardOptions options, Error *error);
void shard_close(Shard *shard);

// For another fleet on the same kernel: unload, fill in `shard->data` anew, and load.
void shard_unload(Shard *shard);
bool shard_load(Shard *shard, Error *error);

// Takes the host's copy of every buffer as the state.
bool shard_push_state(Shard *shard, Error *error);

// Runs control steps first_step to end_step - 1 of a tick. The ghosts' beacons for that tick must
// have been pushed.
bool shard_advance(Shard *shard, int32_t tick, int32_t first_step, int32_t end_step, Error *error);

// Whole ticks of a city, whose cars are in its first `slots`. With `has_new`, the host has put some
// in.
bool shard_advance_city(Shard *shard, int32_t slots, bool has_new, int32_t ticks, Error *error);

// Roughly what a car's tick costs, in control steps of a car with nothing but a plain radio.
int64_t shard_tick_cost(const Model *model);

enum {
    MOST_LEAP_TICKS = QF_REPLAY_TICKS / 2,
    MOST_LEAP_CAR_STEPS = 16 << 20, // about a tenth of a second
};

// How many ticks shard_leap should be given at most: 1, or enough to make the cost of a launch
// small.
int32_t shard_leap_ticks(const Shard *shard);

// Runs whole ticks, for a shard that has no ghosts and of which nothing is read in between. Of
// several ticks, worlds with a close car run only some, and go on when the same call is made again.
// But platoons that leap from the front run them all, and leave each tick in the rings.
bool shard_leap(Shard *shard, int32_t tick, int32_t count, Error *error);

// Runs a control step only until the cars have sensed and heard. shard_advance does the rest.
bool shard_perceive(Shard *shard, Moment now, Error *error);

// shard_advance for the rest of a tick that has been perceived, and then shard_perceive for the
// next, while each group of worlds is still in the cache. The visitor sees each tile in between.
bool shard_can_perceive_ahead(const Shard *shard);
void shard_advance_and_perceive(Shard *shard, TileVisitor between);

// Runs the parts of a task of the host's, on the native backend's threads if it has any.
void shard_share_work(const Shard *shard, PoolTask *task, void *context, int parts);

// Part of the host's copy of a buffer, to the device or from it.
typedef bool ShardCopy(Shard *shard, Buffer buffer, const void *part, size_t size, Error *error);
ShardCopy shard_push, shard_pull;
bool shard_push_all(Shard *shard, Buffer buffer, Error *error);
bool shard_pull_all(Shard *shard, Buffer buffer, Error *error);
