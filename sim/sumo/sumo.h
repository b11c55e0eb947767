// What SUMO's files say, as plain arrays that refer to each other by index. SI units.
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "sim/road/route.h"

enum { SUMO_NONE = -1 };
enum { SUMO_MOST_LANES = 32, SUMO_MOST_TURNS = 255, SUMO_MOST_TRIPS = 20000000 };
#define SUMO_LONGEST_VEHICLE_M 30

// A bit for each of SUMO's vehicle classes.
typedef uint32_t SumoClasses;

// A line through at least two of the network's `points`, which may coincide.
typedef struct {
    int32_t first, count;
} SumoShape;

typedef struct {
    int32_t edge;
    double length_m, width_m, speed; // all above 0
    SumoClasses classes;
    SumoShape shape;
} SumoLane;

// Only normal edges. Lane 0 is the one beside the kerb.
typedef struct {
    char *id;
    int32_t from, to; // junctions
    int32_t first_lane, lane_count;
    int32_t first_turn, turn_count;
    bool is_in_roundabout;
} SumoEdge;

// The connections from one edge to another: at least one.
typedef struct {
    int32_t to_edge;
    int32_t first_connection, connection_count;
} SumoTurn;

// With all its internal lanes, end to end.
typedef struct {
    int32_t from_lane, to_lane; // among all the network's
    SumoClasses classes;        // that may use it, and both of those lanes
    double length_m;            // NaN if it has no internal lanes; its shape is then straight
    double speed;
    double wait_m;       // along it, where cars wait inside the junction; NaN if they do not
    double visibility_m; // from which a car that must give way sees the others
    SumoShape shape;
    char state;             // when no light rules it: one of M m = s w Z O o
    int32_t program, index; // of its light, and into that one's states; or SUMO_NONE
    int32_t request;        // its row in the `responses` of its junction, or SUMO_NONE
} SumoConnection;

typedef struct {
    int32_t request_count;
    bool *responses; // [a * request_count + b] is whether a gives way to b
} SumoJunction;

typedef struct {
    double duration_s;
    char *states; // each one of G g y r u s o O
} SumoPhase;

// The one that runs, for each light. Its first phase begins at time `offset_s`.
typedef struct {
    double offset_s;
    int32_t phase_count; // at least one
    SumoPhase *phases;
} SumoProgram;

typedef struct {
    Point *points;
    SumoLane *lanes;
    SumoEdge *edges;
    SumoTurn *turns;
    SumoConnection *connections;
    SumoJunction *junctions;
    SumoProgram *programs;
    int32_t point_count, lane_count, edge_count, turn_count, connection_count, junction_count,
        program_count;
} SumoNetwork;

typedef struct {
    char *id;
    SumoClasses classes; // its one class
    double length_m, width_m, min_gap_m;
    double accel, decel, emergency_decel, max_speed; // all above 0
    double tau_s, delta;
} SumoType;

// What a trip may say in place of a lane, a position or a speed. A random lane is drawn as the file
// is read, and so is the first try at a random position.
typedef enum { SUMO_LANE_FIRST = -1, SUMO_LANE_FREE = -2, SUMO_LANE_BEST = -3 } SumoLaneChoice;
typedef enum {
    SUMO_AT_GIVEN,
    SUMO_AT_BASE,
    SUMO_AT_LAST,
    SUMO_AT_FREE,
    SUMO_AT_RANDOM
} SumoPositionChoice;
typedef enum {
    SUMO_SPEED_GIVEN,  // exactly this, once that is safe
    SUMO_SPEED_AT_MOST // as much of this as is safe; for `max`, the speed that it wants there
} SumoSpeedChoice;

typedef struct {
    double depart_s;
    int32_t type;
    int32_t first_edge;
    // Its route: for each edge but the last, the turn to take, counted from the edge's first. Each
    // of those turns has a connection for its class.
    int32_t first_step, step_count;
    int32_t name, number; // see sumo_trip_name
    float speed_factor;   // on each speed limit; above 0
    float depart_m;       // of its front bumper, within its first edge
    float arrival_m;      // likewise within its last
    float depart_speed;
    int8_t lane; // one that it may use, counted from the edge's first; or a SumoLaneChoice
    uint8_t position_choice, speed_choice;
} SumoTrip;

typedef struct {
    SumoType *types; // only those that a trip has
    SumoTrip *trips; // by departure, and then as in the files
    uint8_t *steps;  // trips that name one route share its steps
    char *names;     // each ends in a zero byte
    int32_t type_count, trip_count, step_count, name_bytes;
} SumoDemand;

// The vehicle's id in the files. Of one from a flow, that is the flow's, a dot and its `number`.
// For the caller to free.
char *sumo_trip_name(const SumoDemand *demand, int32_t trip);

// What is to be read, and how. Paths are for the caller's working folder.
typedef struct {
    char *network;
    char **additionals, **routes;
    int32_t additional_count, route_count;
    double begin_s, end_s, step_s; // 0, NaN and NaN unless given
    double seed;                   // NaN unless given
    double scale;                  // of the demand; 1 unless given
    bool ignores_route_errors, lights_are_off;
    // All that has been read and is not modelled: from a phrase in the plural, such as "persons",
    // to a count.
    json_t *omissions;
} SumoConfig;

// `path` is a configuration, or else a network, of which only the beginning is read. Free the
// config even on failure.
bool sumo_config_read(const char *path, SumoConfig *config, Error *error);
void sumo_config_free(SumoConfig *config);

// Reads every file of the config. The trips are those that depart from `begin_s` up to `end_s`, and
// `seed` decides all that is random in them. Free both even on failure.
bool sumo_read(SumoConfig *config, uint64_t seed, SumoNetwork *network, SumoDemand *demand,
               Error *error);
void sumo_network_free(SumoNetwork *network);
void sumo_demand_free(SumoDemand *demand);
