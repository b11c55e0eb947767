// SUMO's files: a file of routes, then a configuration, then a network. What is read must keep the
// promises of sim/sumo/sumo.h, and make a city that can be stepped.

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "city_run.h"
#include "fuzz.h"
#include "sim/sumo/demand.h"

void target_write_seeds(void) {
    static const char *const options[] = {
        "",
        "<begin value='0:0:2'/><e v='25'/><scale value='1.5'/><ignore-route-errors value='true'/>",
        "<step-length>0.1</step-length><seed v='3'/><tls.all-off v='on'/><fcd-output v='%20'/>",
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (i < 2)
            seed_add_file("tests/data/sumo/routes.xml");
        else
            seed_add_text("<add><trip id='a' depart='0' from='west' to='out'/></add>");
        seed_add_text(text_format(THEN "<configuration><n v='net.xml'/><r v='routes.xml'/>%s"
                                       "</configuration>" THEN,
                                  options[i])
                          .text);
        seed_add_file("tests/data/sumo/net.xml");
        seed_end();
    }
}

STAND_IN(gzopen);
gzFile fake_gzopen(const char *path, const char *mode) {
    size_t size = 0;
    char *bytes = file_read_text(path, SIZE_MAX, &size, &(Error){0});
    if (!bytes)
        return NULL;
    const int descriptor = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(file_write_all(descriptor, bytes, size) && lseek(descriptor, 0, SEEK_SET) == 0);
    free(bytes);
    return gzdopen(descriptor, mode);
}

// A few bytes can ask for millions of trips, which only takes long.
STAND_IN(trips_make);
bool fake_trips_make(DemandReader *reader, uint64_t seed, Error *error) {
    return reader->trip_count > 2000 ? trips_refuse_count(error)
                                     : real_trips_make(reader, seed, error);
}

static bool is_positive(double value) {
    return value > 0 && isfinite(value);
}

static void shape_check(const SumoNetwork *network, SumoShape shape) {
    REQUIRE(shape.count >= 2);
    for (int32_t i = shape.first; i < shape.first + shape.count; i++)
        REQUIRE(fabs(network->points[i].x) <= 1e8 && fabs(network->points[i].y) <= 1e8);
}

static void connection_check(const SumoNetwork *network, int32_t edge, int32_t to_edge,
                             const SumoConnection *link) {
    REQUIRE(network->lanes[link->from_lane].edge == edge);
    REQUIRE(network->lanes[link->to_lane].edge == to_edge);
    REQUIRE(isnan(link->length_m) || is_positive(link->length_m));
    REQUIRE(isnan(link->wait_m) || link->wait_m < link->length_m);
    REQUIRE(is_positive(link->speed) && link->visibility_m >= 0);
    REQUIRE(link->request < network->junctions[network->edges[edge].to].request_count);
    shape_check(network, link->shape);
    if (link->program == SUMO_NONE)
        return;
    const SumoProgram *program = &network->programs[link->program];
    REQUIRE(program->phase_count > 0 && isfinite(program->offset_s));
    for (int32_t i = 0; i < program->phase_count; i++)
        REQUIRE(is_positive(program->phases[i].duration_s) &&
                (size_t)link->index < strlen(program->phases[i].states));
}

static void network_check(const SumoNetwork *network) {
    for (const SumoLane *lane = network->lanes; lane < network->lanes + network->lane_count;
         lane++) {
        REQUIRE(is_positive(lane->length_m) && is_positive(lane->width_m) &&
                is_positive(lane->speed));
        shape_check(network, lane->shape);
    }
    for (int32_t edge = 0; edge < network->edge_count; edge++)
        for (int32_t step = 0; step < network->edges[edge].turn_count; step++) {
            const SumoTurn turn = network->turns[network->edges[edge].first_turn + step];
            for (int32_t i = 0; i < turn.connection_count; i++)
                connection_check(network, edge, turn.to_edge,
                                 &network->connections[turn.first_connection + i]);
        }
}

static void trip_check(const SumoNetwork *network, const SumoDemand *demand, const SumoTrip *trip) {
    const SumoType *type = &demand->types[trip->type];
    REQUIRE(is_positive(type->length_m) && type->length_m <= SUMO_LONGEST_VEHICLE_M);
    REQUIRE(is_positive(type->accel * type->decel * type->emergency_decel * type->max_speed));
    REQUIRE(is_positive(trip->speed_factor) && trip->depart_speed >= 0);
    const SumoEdge *edge = &network->edges[trip->first_edge];
    REQUIRE(trip->lane < edge->lane_count);
    const SumoLane *lane = &network->lanes[edge->first_lane + (trip->lane < 0 ? 0 : trip->lane)];
    REQUIRE(trip->lane < 0 || lane->classes & type->classes);
    REQUIRE(trip->depart_m >= 0 && trip->depart_m <= lane->length_m);
    for (int32_t i = 0; i < trip->step_count && i < 100; i++) {
        const int32_t step = demand->steps[trip->first_step + i];
        REQUIRE(step < edge->turn_count);
        const SumoTurn turn = network->turns[edge->first_turn + step];
        SumoClasses classes = 0;
        for (int32_t k = 0; k < turn.connection_count; k++)
            classes |= network->connections[turn.first_connection + k].classes;
        REQUIRE(classes & type->classes);
        edge = &network->edges[turn.to_edge];
    }
    REQUIRE(trip->arrival_m >= 0 && (trip->step_count > 100 ||
                                     trip->arrival_m <= network->lanes[edge->first_lane].length_m));
}

static void files_offer(Span input) {
    static const char *const stems[] = {"routes", "city", "net"};
    Span part;
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        const char *start = input.bytes;
        if (part_next(&input, &part))
            file_offer(stems[i], (Span){start, part.size});
    }
}

void target_run(Span input) {
    files_offer(input);
    SumoConfig config;
    SumoNetwork network = {0};
    SumoDemand demand = {0};
    Error error = {0};
    if (sumo_config_read("city.sumocfg", &config, &error) &&
        sumo_read(&config, 1, &network, &demand, &error)) {
        network_check(&network);
        for (int32_t i = 0; i < demand.trip_count; i++) {
            REQUIRE(demand.trips[i].depart_s >=
                    (i ? demand.trips[i - 1].depart_s : config.begin_s));
            REQUIRE(!(demand.trips[i].depart_s >= config.end_s));
            trip_check(&network, &demand, &demand.trips[i]);
            free(sumo_trip_name(&demand, i));
        }
        json_check(config.omissions);
        city_run("city.sumocfg");
    } else {
        refusal_check(&error);
    }
    sumo_config_free(&config);
    sumo_network_free(&network);
    sumo_demand_free(&demand);
}
