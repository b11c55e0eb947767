// From settings to a job: every check across keys, and every derived value.
#pragma once

#include "sim/core/job.h"
#include "sim/input/csv_table.h"
#include "sim/obstacles/walls.h"
#include "sim/scenario/controller_file.h"
#include "sim/settings/settings.h"

// X(key, what a car's entry calls it). Those from the controller on are a follower's.
#define CAR_KEYS(X)                                                                                \
    X(MODEL, model)                                                                                \
    X(INITIAL_SPEED, initial_speed)                                                                \
    X(LAG, lag)                                                                                    \
    X(MAX_SPEED, max_speed)                                                                        \
    X(MAX_ACCEL, max_accel)                                                                        \
    X(MAX_BRAKE, max_brake)                                                                        \
    X(WHEELBASE, wheelbase)                                                                        \
    X(STEERING_LIMIT, steering_limit)                                                              \
    X(STEERING_BIAS, steering_bias)                                                                \
    X(STEERING_RATE, steering_rate)                                                                \
    X(SERVO_LAG, servo_lag)                                                                        \
    X(CONTROLLER, controller)                                                                      \
    X(HEADWAY, headway) X(STANDSTILL, standstill) X(GAINS, gains) X(INITIAL_GAP, initial_gap)

// X(path, what a car's entry calls it)
#define CAR_SECTIONS(X)                                                                            \
    X("fleet.motor", motor) X("fleet.tyres", tyres) X("fleet.mass", mass) X("sensors", sensors)

#define CAR_KEY_NAME(key, name) #name,
#define CAR_ENTRY_NAMES CAR_KEYS(CAR_KEY_NAME) CAR_SECTIONS(CAR_KEY_NAME) "pose", NULL

// An entry of `traffic`.
typedef struct {
    const YamlNode *entry;
    const YamlNode *nodes; // NULL if it roams, or has a pose
    int32_t first, count;  // of its cars
    double speed, depart_s, every_s, at_m;
} Group;

typedef struct {
    Settings settings;
    Job job;               // its workers, backend and device are settled later, by placement
    double cruising_speed; // the highest that the leader aims for
    json_t *notes;         // what the user should know, as lines of text
    size_t logged_notes;
    json_t *inputs;   // for each key that names a file: a digest of the numbers in it
    json_t *readings; // for each key that names a CSV file: lines on what was read as what
    json_t *files;    // the paths that were read
    ControllerFile controller_files[MAX_CONTROLLER_FILES];
    int controller_file_count;
    Group *groups;
    int32_t group_count;
    SumoDemand demand;   // of a city, for the names of its trips
    json_t *edge_ids;    // of a city, in the order of its file
    uint64_t reading_ns; // of a city's files, which counts in a run's start-up
    Walls walls;         // all that `obstacles` describes
} Scenario;

// A path, or else the name of an example.
bool scenario_find(const char *name, Path *path, Error *error);

// A file that ships with qfleet, such as "maps/sdcs.yaml".
bool scenario_find_shipped(const char *name, Path *path);
bool scenario_find_python(const char *name, Path *path, Error *error); // within the Python package

// Fills in the rest from `scenario->settings`. Free the scenario even on failure.
bool scenario_resolve(Scenario *scenario, Error *error);
void scenario_free(Scenario *scenario);

// A digest of all that decides the results. Sweep tables store it.
uint64_t scenario_identity(const Scenario *scenario);

// What ends a message about a worker that hangs: a question that names the controller files, or "".
Text scenario_hang_hint(const Scenario *scenario);

PRINTF_LIKE(2) void scenario_note(Scenario *scenario, const char *format, ...);
void scenario_notes_log(Scenario *scenario); // those that it has not yet

// The files that a scenario reads, in scenario_files.c.

// Enters the contents of the file that `key` names under `inputs`.
void scenario_digest(Scenario *scenario, Key key, const Table *table);
uint64_t scenario_digest_add(uint64_t digest, double number);

// Fails, pointing at `origin`, unless there is such a file.
bool scenario_require_file(Scenario *scenario, Origin origin, const char *path, Error *error);

// Reads and digests the CSV file that the key `file` names, in the columns that the key `places`
// may choose. Free `table->rows` even on failure.
bool scenario_read_table(Scenario *scenario, Key file, Key places, TableForm form, Table *table,
                         Error *error);

// Reads and digests the map that `key` names. Free it even on failure.
bool scenario_read_map(Scenario *scenario, Key key, RoadMap *map, Error *error);

// The first of some keys that the user has given, or KEY_COUNT.
Key scenario_first_given(const Settings *settings, Key first, Key last);
// Refuses them, as they do not go with `other`; or else drops their defaults.
bool scenario_exclude_keys(Settings *settings, Key first, Key last, const char *other,
                           const char *advice, Error *error);

enum { CITY_LEAST_RATE_HZ = 5 }; // of its ticks

// In place of all the rest of scenario_resolve.
bool scenario_has_city(const Settings *settings);
bool scenario_resolve_city(Scenario *scenario, Error *error);
bool scenario_resolve_equipped(Scenario *scenario, FollowerModel *follower, Error *error);
void scenario_join_controller_files(Scenario *scenario);

// The parts of scenario_resolve, in its order. Each has a file of its own. A network stands in
// place of the route, the leader and the fleet.
bool scenario_begin(Scenario *scenario, Error *error);
bool scenario_has_network(const Settings *settings);
bool scenario_resolve_network(Scenario *scenario, Error *error);
bool scenario_resolve_route(Scenario *scenario, Error *error);
bool scenario_resolve_leader(Scenario *scenario, Error *error);
bool scenario_resolve_fleet(Scenario *scenario, Error *error);
bool scenario_resolve_obstacles(Scenario *scenario, Error *error);
bool scenario_resolve_radio(Scenario *scenario, Error *error);
bool scenario_resolve_schedules(Scenario *scenario, Error *error);

// The parts of a network. scenario_resolve_cars is also the part of a fleet that needs no road.
bool scenario_resolve_traffic(Scenario *scenario, Error *error); // all that needs no road
bool scenario_resolve_groups(Scenario *scenario, Error *error);
bool scenario_resolve_cars(Scenario *scenario, Error *error);
bool scenario_resolve_trips(Scenario *scenario, const RoadMap *map, const RoadGraph *graph,
                            Error *error);

const Group *scenario_group_of(const Scenario *scenario, int32_t car); // NULL on a route
double scenario_top_speed(const Scenario *scenario);                   // of any car of any group

// The car that `settings` describe, which are its own, or for ANY_CAR the fleet's; and its parts.
bool scenario_resolve_car(Scenario *scenario, Settings *settings, int32_t position, CarModel *car,
                          Equipment *equipment, Error *error);
bool scenario_resolve_vehicle(Scenario *scenario, Settings *settings, VehicleModel *vehicle,
                              Equipment *equipment, Error *error);
void scenario_resolve_sensors(Scenario *scenario, const Settings *settings, Equipment *equipment);
bool scenario_resolve_lidar(Scenario *scenario, Settings *settings, Equipment *equipment,
                            Error *error);

// A car's `pose`; and once the road is known, where on that each such car is anchored.
bool scenario_read_pose(const YamlNode *node, Exception *car, Error *error);
bool scenario_resolve_poses(Scenario *scenario, Error *error);

// For random_chance.
uint32_t scenario_threshold(double probability);

// For qf_is_due. A sensor takes at most one sample in a control step.
uint32_t scenario_phase_per_step(const Scenario *scenario, double rate_hz);

// The `cars` section and the like keys of groups, once the rest of the fleet is known.
bool scenario_resolve_exceptions(Scenario *scenario, Error *error);

// Rounded, so that the figure in a report can be typed back in and give the same run.
double scenario_steady_gap_m(const CarModel *car, double speed);

// The first control step at or after a time, forgiving the rounding in decimal fractions.
int64_t scenario_step_at(const Scenario *scenario, double time_s);
