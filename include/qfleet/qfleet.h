// libqfleet: qfleet's simulator inside your own process. docs/library.md is its manual.
//
// A model is a scenario, checked and constant. A simulation is the cars of a model as they go. Any
// number of simulations and threads may share a model, but a simulation takes one call at a time.
//
// A function that can fail returns false, and then fills `error` unless that is NULL. No function
// opens a socket, starts a process, prints, exits, or leaves anything in the process changed. An
// OpenCL driver, if you ask for one, may do some of those.
//
// A model or a simulation that failed to be made is NULL, which every function refuses or takes as
// empty. A pointer for a result must not be NULL.
//
// This interface is provisional: see docs/compatibility.md.
#ifndef QFLEET_QFLEET_H
#define QFLEET_QFLEET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct qfleet_model qfleet_model;
typedef struct qfleet_simulation qfleet_simulation;

// The statuses are the program's exit statuses.
enum { QFLEET_FAILED = 1, QFLEET_BAD_INPUT = 65, QFLEET_UNAVAILABLE = 69 };

typedef struct {
    int status;
    char message[1024];
} qfleet_error;

const char *qfleet_version(void);

// Models

// `scenario` is a path or the name of an example, or NULL for the defaults. `settings` is NULL, or
// a list of "KEY=VALUE" that ends with NULL. Each acts as `--set` does.
bool qfleet_model_load(const char *scenario, const char *const *settings, qfleet_model **model,
                       qfleet_error *error);

// After its simulations. It may be NULL.
void qfleet_model_free(qfleet_model *model);

int32_t qfleet_model_worlds(const qfleet_model *model);
int32_t qfleet_model_vehicles(const qfleet_model *model); // in each world
int32_t qfleet_model_ticks(const qfleet_model *model);    // in the scenario's duration
double qfleet_model_tick_s(const qfleet_model *model);

// Every effective value of the scenario, as the JSON of a report's `run.config`.
const char *qfleet_model_config(const qfleet_model *model);

// The cars whose controller is `external`, ascending. Returns how many there are.
size_t qfleet_model_externals(const qfleet_model *model, const int32_t **cars);

// Beam i points at -fov / 2 + i * fov / beams from ahead, positive to the left.
typedef struct {
    int32_t beams; // 0 for a car that has no lidar
    double fov, range_m;
} qfleet_lidar;

qfleet_lidar qfleet_model_lidar(const qfleet_model *model, int32_t car);

// What is legal in the scenario but suspect, from 0. NULL after the last.
const char *qfleet_model_note(const qfleet_model *model, size_t index);

// Simulations

typedef enum {
    QFLEET_BACKEND_AUTO, // native, unless there is a controller file, which needs OpenCL
    QFLEET_BACKEND_NATIVE,
    QFLEET_BACKEND_OPENCL,
} qfleet_backend;

// All zero is the default. None of them changes a result.
typedef struct {
    qfleet_backend backend;
    int threads;     // for the native backend, with the caller's
    bool has_device; // or else OpenCL takes the best device that works
    int device;      // an index from `qfleet doctor`
} qfleet_options;

// The cars stand at tick 0. `options` may be NULL.
bool qfleet_simulation_create(const qfleet_model *model, const qfleet_options *options,
                              qfleet_simulation **simulation, qfleet_error *error);

// It may be NULL.
void qfleet_simulation_free(qfleet_simulation *simulation);

// Steps every world. The scenario's duration does not stop it.
bool qfleet_step(qfleet_simulation *simulation, int32_t ticks, qfleet_error *error);

// The ticks since the simulation began, or all its worlds were reset in one call.
int32_t qfleet_tick(const qfleet_simulation *simulation);

// The ticks since a world began or was reset; -1 if there is no such world.
int32_t qfleet_world_tick(const qfleet_simulation *simulation, int32_t world);
void qfleet_world_ticks(const qfleet_simulation *simulation, int32_t *ticks); // of every world

// Puts `count` worlds back at tick 0, and forgets their results. NULL for `worlds` stands for
// 0 to count - 1. A world's random numbers follow from the seed and its number, which is the one
// that it began with unless `numbers` gives each another.
bool qfleet_reset(qfleet_simulation *simulation, const int32_t *worlds, const uint32_t *numbers,
                  size_t count, qfleet_error *error);

// Each array may be NULL, for what the scenario has, or else has an entry for each world in turn.
typedef struct {
    size_t count;
    const int32_t *worlds;
    const uint32_t *numbers;
    const uint64_t *seeds;
    const char *const *settings; // as "KEY=VALUE"; each entry is `setting_count` of them
    size_t setting_count;
} qfleet_episodes;

// The same, with other seeds and settings until the next reset. If it is refused, no world changes.
bool qfleet_reset_as(qfleet_simulation *simulation, const qfleet_episodes *episodes,
                     qfleet_error *error);

// As qfleet_model_note, for the settings of the last reset.
const char *qfleet_reset_note(const qfleet_simulation *simulation, size_t index);

// State

// Points `*values` at one figure of every car, with car c of world w at [w * vehicles + c]. `name`
// is a column of the recording, such as "x", "speed" or "gap". The array belongs to the
// simulation, and changes only when the same name is asked for again.
bool qfleet_state(qfleet_simulation *simulation, const char *name, const double **values,
                  qfleet_error *error);

// Observations: what some cars' controllers would see as the next tick begins.

// From 0. NULL after the last.
const char *qfleet_observation_name(size_t index);

// How many values a car has: as many as the most links of these cars for a name that begins with
// "inbox.", and otherwise 1.
bool qfleet_observation_width(const qfleet_simulation *simulation, const char *name,
                              const int32_t *cars, size_t count, int32_t *width,
                              qfleet_error *error);

// Fills `values`, by world, then by car of `cars`, and then over that width.
bool qfleet_observe(qfleet_simulation *simulation, const char *name, const int32_t *cars,
                    size_t count, double *values, qfleet_error *error);

// Likewise with the newest scans of cars that each have that many `beams`. No return is infinity.
bool qfleet_scan(qfleet_simulation *simulation, const int32_t *cars, size_t count, int32_t beams,
                 float *distances, qfleet_error *error);

// Orders

typedef enum {
    QFLEET_ORDER_ACCEL,    // m/s2
    QFLEET_ORDER_THROTTLE, // the motor's duty cycle, in place of an acceleration
    QFLEET_ORDER_STEERING, // radians
    QFLEET_ORDER_ROUTE,    // to steer along the route again; it takes no values
} qfleet_order_kind;

// For a car whose controller is `external`, with one value for each world. An order holds until
// the next of its kind. At first the car is asked for no acceleration, and steers along the route.
bool qfleet_order(qfleet_simulation *simulation, int32_t car, qfleet_order_kind kind,
                  const double *values, qfleet_error *error);

// The same for several, with the values by world and then by car of `cars`. An order that is
// refused changes nothing.
bool qfleet_order_cars(qfleet_simulation *simulation, const int32_t *cars, size_t count,
                       qfleet_order_kind kind, const double *values, qfleet_error *error);

// Results. They are those of `qfleet run`, over all worlds and the ticks so far. They fail if a
// car's state is not finite.

bool qfleet_fingerprint(qfleet_simulation *simulation, uint64_t *fingerprint, qfleet_error *error);

// An exact metric, such as "fleet.collisions". It is NaN where the report has null.
bool qfleet_metric(qfleet_simulation *simulation, const char *name, double *value,
                   qfleet_error *error);

// From 0. NULL after the last.
const char *qfleet_metric_name(size_t index);

typedef struct {
    double time_s;
    int32_t world, vehicle, other; // `other` is -1 for a wall
    bool at_crossing;              // or else `vehicle` ran into `other` along the route
} qfleet_contact;

// Each car's count of contacts, laid out and kept as qfleet_state's arrays are. As in a report, one
// between two cars counts only for the `vehicle`.
bool qfleet_collisions(qfleet_simulation *simulation, const uint32_t **counts, qfleet_error *error);

// Fills `counts` likewise, but a contact counts for both of its cars.
bool qfleet_touches(qfleet_simulation *simulation, uint32_t *counts, qfleet_error *error);

// The earliest 100. A reset takes a world's out of the list, and does not bring back others that
// had no room. The array belongs to the simulation, until the next call of this.
bool qfleet_contacts(qfleet_simulation *simulation, const qfleet_contact **contacts, size_t *count,
                     qfleet_error *error);

// Saving

// The whole simulation as bytes, to release with qfleet_bytes_free.
bool qfleet_save(qfleet_simulation *simulation, void **bytes, size_t *size, qfleet_error *error);
void qfleet_bytes_free(void *bytes);

// Into any simulation of the same scenario, under the same build of the library. Its options may
// differ. Bytes that are refused change nothing.
bool qfleet_restore(qfleet_simulation *simulation, const void *bytes, size_t size,
                    qfleet_error *error);

#ifdef __cplusplus
}
#endif

#endif
