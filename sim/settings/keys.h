// The scenario's keys, declared once.
#pragma once

#include "sim/input/yaml_document.h"

enum { MAX_WORKERS = 512, MAX_CARS = 100000000 };

// X(identifier, dotted path, default as YAML or NULL, unit, meaning, the rest of a KeySpec)
#define SCENARIO_KEYS(X)                                                                           \
    X(NAME, "name", "fleet", "", "Shown in reports", .type = VALUE_TEXT)                           \
    X(DURATION, "duration", "30", "s", "Simulated time; 0 runs until stopped", NUMBER(0, 1e8))     \
    X(SEED, "seed", "1", "", "Of all that is random", INTEGER(0, 0x1p53 - 1))                      \
    X(WORLDS, "worlds", "1", "", "Independent copies of the fleet", INTEGER(1, MAX_CARS))          \
    X(FIRST_WORLD, "first_world", NULL, "", "The number from which the worlds are counted",        \
      INTEGER(0, 2e9))                                                                             \
    X(CONTROL_RATE, "control_rate", "100", "Hz", "A whole multiple of v2v.rate", NUMBER(1, 10000)) \
    X(ROUTE_MAP, "route.map", "sdcs", "", "A shipped map, or a map's file", .type = VALUE_TEXT)    \
    X(ROUTE_NODES, "route.nodes", "[10, 4, 20, 13, 10]", "", "The map's nodes to pass, in order",  \
      .type = VALUE_STRUCTURE)                                                                     \
    X(ROUTE_FILE, "route.file", NULL, "", "A CSV file of waypoints", .type = VALUE_TEXT)           \
    X(ROUTE_COLUMNS, "route.columns", NULL, "", "The places of x and y in that file, from 1",      \
      .type = VALUE_STRUCTURE)                                                                     \
    X(ROUTE_CLOSED, "route.closed", NULL, "", "Whether that file is a loop",                       \
      .type = VALUE_BOOLEAN)                                                                       \
    X(ROUTE_CIRCLE, "route.circle", NULL, "m", "The radius of a circular route", NUMBER(0.5, 1e6)) \
    X(ROUTE_STRAIGHT, "route.straight", NULL, "m", "The length of a straight route",               \
      NUMBER(0.5, 1e7))                                                                            \
    X(NETWORK_MAP, "network.map", NULL, "", "In place of a route: a map for traffic",              \
      .type = VALUE_TEXT)                                                                          \
    X(RULE, "network.rule", NULL, "", "Of its junctions", WORDS(network_rule_names))               \
    X(GREEN, "network.green", NULL, "s", "Of each phase of its lights", NUMBER(0.001, 1e4))        \
    X(AMBER, "network.amber", NULL, "s", "After each green", NUMBER(0, 1e4))                       \
    X(CLEARANCE, "network.clearance", NULL, "m", "Between cars that may pass each other",          \
      NUMBER(0, 10))                                                                               \
    X(JUNCTIONS, "network.junctions", NULL, "", "A list of {at, rule, green, amber, major}",       \
      .type = VALUE_STRUCTURE)                                                                     \
    X(NETWORK_FILE, "network.file", NULL, "",                                                      \
      "In place of a map: SUMO's network, or its configuration", .type = VALUE_TEXT)               \
    X(DEMAND, "network.demand", NULL, "", "A list of SUMO's route files", .type = VALUE_STRUCTURE) \
    X(EQUIPPED_SHARE, "network.equipped.share", NULL, "",                                          \
      "Of those vehicles, that have a controller and a radio", NUMBER(0, 1))                       \
    X(EQUIPPED_CONTROLLER, "network.equipped.controller", NULL, "", "That controller",             \
      WORDS(controller_names), .other = ", or {file: PATH}")                                       \
    X(EQUIPPED_FILE, "network.equipped.controller.file", NULL, "", "A controller in C",            \
      .type = VALUE_TEXT)                                                                          \
    X(TRAFFIC, "traffic", NULL, "",                                                                \
      "On a network, a list of {nodes, roam or pose, vehicles, speed, depart, every, at}",         \
      .type = VALUE_STRUCTURE)                                                                     \
    X(VEHICLES, "fleet.vehicles", "5", "", "Cars in each world", INTEGER(1, MAX_CARS))             \
    X(MODEL, "fleet.model", "qcar2", "", "The vehicle model", WORDS(vehicle_model_names))          \
    X(INITIAL_SPEED, "fleet.initial_speed", "0", "m/s", "Of every car", NUMBER(0, 100))            \
    X(INITIAL_GAP, "fleet.initial_gap", NULL, "m",                                                 \
      "Bumper to bumper; by default the controller's own", NUMBER(0, 1e4), .words = gap_words)     \
    X(LENGTH, "fleet.length", "0.425", "m", "Of a car", NUMBER(0.01, 100))                         \
    X(WIDTH, "fleet.width", "0.192", "m", "Of a car", NUMBER(0.01, 100))                           \
    X(LAG, "fleet.lag", "0.1", "s", "Of the drive", NUMBER(0, 100))                                \
    X(MAX_SPEED, "fleet.max_speed", NULL, "m/s", "In place of the model's", NUMBER(0.001, 1000))   \
    X(MAX_ACCEL, "fleet.max_accel", "1.5", "m/s2", "The most acceleration", NUMBER(0.001, 1000))   \
    X(MAX_BRAKE, "fleet.max_brake", "1.5", "m/s2", "The most deceleration", NUMBER(0.001, 1000))   \
    X(WHEELBASE, "fleet.wheelbase", NULL, "m", "In place of the model's", NUMBER(0.01, 50))        \
    X(STEERING_LIMIT, "fleet.steering_limit", NULL, "rad", "Of the servo, either way",             \
      NUMBER(0.001, 0.8))                                                                          \
    X(STEERING_BIAS, "fleet.steering_bias", NULL, "rad", "Of the wheels, from the servo's angle",  \
      NUMBER(-0.3, 0.3))                                                                           \
    X(STEERING_RATE, "fleet.steering_rate", NULL, "rad/s", "The servo's most; 0 for no limit",     \
      NUMBER(0, 1000))                                                                             \
    X(SERVO_LAG, "fleet.servo_lag", NULL, "s", "Of the steering", NUMBER(0, 10))                   \
    X(MOTOR_GAIN, "fleet.motor.gain", NULL, "m/s", "Steady speed for each unit of throttle",       \
      NUMBER(0.01, 1000))                                                                          \
    X(MOTOR_DEAD_BAND, "fleet.motor.dead_band", NULL, "", "The throttle that moves nothing",       \
      NUMBER(0, 0.29))                                                                             \
    X(MOTOR_LAG, "fleet.motor.lag", NULL, "s", "Of the speed, behind the throttle",                \
      NUMBER(0.001, 100))                                                                          \
    X(FRICTION, "fleet.tyres.friction", NULL, "", "The most force for each unit of load",          \
      NUMBER(0.01, 10))                                                                            \
    X(FRONT_STIFFNESS, "fleet.tyres.front_stiffness", NULL, "1/rad",                               \
      "The share of that for each radian of slip", NUMBER(0.1, 200))                               \
    X(REAR_STIFFNESS, "fleet.tyres.rear_stiffness", NULL, "1/rad", "Likewise", NUMBER(0.1, 200))   \
    X(MASS, "fleet.mass.total", NULL, "kg", "Of a car whose tyres slip", NUMBER(0.01, 1e5))        \
    X(INERTIA, "fleet.mass.inertia", NULL, "kg m2", "About the vertical", NUMBER(1e-5, 1e7))       \
    X(MASS_HEIGHT, "fleet.mass.height", NULL, "m", "Of its centre", NUMBER(0, 10))                 \
    X(FRONT_SHARE, "fleet.mass.front_share", NULL, "", "Of the weight, on the front axle at rest", \
      NUMBER(0.05, 0.95))                                                                          \
    X(LEADER_SPEED, "leader.speed", "0.4", "m/s", "That the leader aims for", NUMBER(0, 100))      \
    X(SINE_AMPLITUDE, "leader.sine.amplitude", NULL, "m/s", "Of a wave added to that speed",       \
      NUMBER(0, 100))                                                                              \
    X(SINE_PERIOD, "leader.sine.period", NULL, "s", "Of that wave", NUMBER(0.001, 1e6))            \
    X(PROFILE, "leader.profile", NULL, "", "A list of [time, speed], or a CSV file of them",       \
      .type = VALUE_STRUCTURE)                                                                     \
    X(PROFILE_COLUMNS, "leader.profile_columns", NULL, "",                                         \
      "The places of time and speed in that file, from 1", .type = VALUE_STRUCTURE)                \
    X(PROFILE_START, "leader.profile_start", NULL, "s",                                            \
      "The profile's time at which the run starts", NUMBER(-1e12, 1e12))                           \
    X(FOLLOWS, "leader.follows", "false", "", "Whether car 0 follows the last car round a loop",   \
      .type = VALUE_BOOLEAN)                                                                       \
    X(CONTROLLER, "followers.controller", "ploeg", "", "The followers' controller",                \
      WORDS(controller_names), .other = ", or {file: PATH}")                                       \
    X(CONTROLLER_FILE, "followers.controller.file", NULL, "", "A controller in C",                 \
      .type = VALUE_TEXT)                                                                          \
    X(HEADWAY, "followers.headway", "0.7", "s", "The time gap to keep", NUMBER(0, 100))            \
    X(STANDSTILL, "followers.standstill", "0.3", "m", "The bumper gap at rest", NUMBER(0, 1000))   \
    X(GAINS, "followers.gains", NULL, "", "The controller's, by name", .type = VALUE_MAP)          \
    X(FALLBACK_WIDENING, "followers.fallback.widening", "0.5", "s", "Headway added on stale data", \
      NUMBER(0, 100))                                                                              \
    X(FALLBACK_TIME, "followers.fallback.time", "5", "s", "Over which it is added",                \
      NUMBER(0, 1000))                                                                             \
    X(CARS, "cars", NULL, "", "What sets single cars apart, by position", .type = VALUE_MAP)       \
    X(STEERING, "steering.controller", "stanley", "", "The steering controller",                   \
      WORDS(steering_names))                                                                       \
    X(STEERING_GAINS, "steering.gains", NULL, "", "Its gains, by name", .type = VALUE_MAP)         \
    X(FIX_RATE, "sensors.fix_rate", "15", "Hz", "Of position fixes", NUMBER(0, 10000))             \
    X(FIX_NOISE, "sensors.fix_noise", "0", "m", "Their standard deviation", NUMBER(0, 100))        \
    X(HEADING_NOISE, "sensors.heading_noise", "0", "rad", "That of a fix's heading", NUMBER(0, 1)) \
    X(FIX_DROPOUT, "sensors.fix_dropout", "0", "", "The probability that a fix is lost",           \
      NUMBER(0, 1))                                                                                \
    X(FIX_DELAY, "sensors.fix_delay", NULL, "s", "From taking a fix to its arrival", NUMBER(0, 2)) \
    X(ENCODER_NOISE, "sensors.encoder_noise", "0", "m/s", "The standard deviation of speed",       \
      NUMBER(0, 10))                                                                               \
    X(GYRO_NOISE, "sensors.gyro_noise", "0", "rad/s", "That of the yaw rate", NUMBER(0, 1))        \
    X(GYRO_BIAS, "sensors.gyro_bias", NULL, "rad/s", "Added to the yaw rate", NUMBER(-1, 1))       \
    X(ACCELEROMETER_NOISE, "sensors.accelerometer_noise", NULL, "m/s2",                            \
      "The standard deviation on each axis", NUMBER(0, 100))                                       \
    X(RANGE_NOISE, "sensors.range_noise", "0", "m", "That of the gap", NUMBER(0, 100))             \
    X(RANGE_RATE_NOISE, "sensors.range_rate_noise", "0", "m/s", "That of the gap's rate",          \
      NUMBER(0, 10))                                                                               \
    X(LIDAR, "sensors.lidar", NULL, "",                                                            \
      "{model, beams, fov, range, min_range, rate, noise, relative_noise, offset}",                \
      .type = VALUE_MAP)                                                                           \
    X(OBSTACLE_MAP, "obstacles.map", NULL, "", "The YAML file of a ROS occupancy map",             \
      .type = VALUE_TEXT)                                                                          \
    X(WALLS, "obstacles.walls", NULL, "m", "A list of [x1, y1, x2, y2]", .type = VALUE_STRUCTURE)  \
    X(BOXES, "obstacles.boxes", NULL, "", "A list of [x, y, length, width, heading]",              \
      .type = VALUE_STRUCTURE)                                                                     \
    X(CIRCLES, "obstacles.circles", NULL, "m", "A list of [x, y, radius]",                         \
      .type = VALUE_STRUCTURE)                                                                     \
    X(V2V_RATE, "v2v.rate", "20", "Hz", "Of beacons, and so of ticks", NUMBER(0.1, 10000))         \
    X(TOPOLOGY, "v2v.topology", "plf", "", "Who hears whom", WORDS(topology_names),                \
      .other = ", or {edges: [[from, to], ...]}")                                                  \
    X(EDGES, "v2v.topology.edges", NULL, "", "A list of [from, to]", .type = VALUE_STRUCTURE)      \
    X(DELAY, "v2v.delay", "0", "s", "Of every beacon", NUMBER(0, 60))                              \
    X(JITTER, "v2v.jitter", "0", "s", "Up to this much more delay", NUMBER(0, 60))                 \
    X(LOSS, "v2v.loss", "0", "", "The probability for each beacon on each link", NUMBER(0, 1))     \
    X(BURST_ENTER, "v2v.burst.enter", NULL, "", "The probability in a tick that a burst begins",   \
      NUMBER(0, 1))                                                                                \
    X(BURST_LEAVE, "v2v.burst.leave", NULL, "", "The probability that it ends", NUMBER(0, 1))      \
    X(BURST_LOSS, "v2v.burst.loss", NULL, "", "The probability of loss within it", NUMBER(0, 1))   \
    X(RANGE, "v2v.range", NULL, "m", "Beyond which nothing is heard", NUMBER(0, 1e8))              \
    X(NEIGHBOURS, "v2v.neighbours", NULL, "", "The most cars that one hears on a network",         \
      INTEGER(1, 256))                                                                             \
    X(OUTAGES, "v2v.outages", NULL, "", "A list of {from, to, start, end}",                        \
      .type = VALUE_STRUCTURE)                                                                     \
    X(LIES, "v2v.falsify", NULL, "", "A list of {from, to, field, kind, value, start, end}",       \
      .type = VALUE_STRUCTURE)                                                                     \
    X(TIMEOUT, "v2v.timeout", "0.5", "s", "A beacon older than this is stale", NUMBER(0, 1e8))     \
    X(WORKERS, "run.workers", "auto", "", "Worker processes", INTEGER(1, MAX_WORKERS),             \
      .words = worker_words)                                                                       \
    X(BACKEND, "run.backend", "auto", "", "What steps the cars", WORDS(backend_names))             \
    X(DEVICE, "run.device", "auto", "", "An index from qfleet doctor", INTEGER(0, 1000),           \
      .words = device_words)                                                                       \
    X(RUN_TIMEOUT, "run.timeout", "30", "s", "For a worker or a host to answer; 0 for no limit",   \
      NUMBER(0, 1e8))                                                                              \
    X(PROGRAM_TIMEOUT, "run.program_timeout", "30", "s",                                           \
      "For a program to join or answer; 0 for no limit", NUMBER(0, 1e8))                           \
    X(CLOCK, "run.clock", "realtime", "", "Whether ticks wait for the wall clock",                 \
      WORDS(clock_names))

#define KEY_ENUMERATOR(ID, ...) KEY_##ID,
typedef enum { SCENARIO_KEYS(KEY_ENUMERATOR) KEY_COUNT } Key;

typedef enum {
    VALUE_TEXT,
    VALUE_NUMBER, // or one of `words`
    VALUE_WORD,
    VALUE_BOOLEAN,
    // These two are checked by the code that uses them, and a longer path reaches into them.
    VALUE_STRUCTURE, // a later one replaces an earlier
    VALUE_MAP,       // a later one adds to an earlier, as in a section
} ValueType;

typedef struct {
    const char *path, *usual, *unit, *meaning;
    ValueType type;
    Bounds bounds;
    const char *const *words; // NULL-terminated
    const char *other;        // what it may be besides, for messages
} KeySpec;

extern const KeySpec key_specs[KEY_COUNT];

// "" for none, or for a path that is no key.
const char *key_unit(const char *path);

// Whether `path` holds other keys, as "leader.sine" does.
bool key_is_section(const char *path);

// What to say of a path that is no key, with the nearest that is.
Text key_describe_unknown(const char *path);
