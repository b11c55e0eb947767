// Routes, as files give them and as they are found for trips.
#include "files.h"

static void trips_take_the_routes_that_duarouter_gives(void **state) {
    static const char trips[] =
        "<vType id='truck' vClass='truck'/><vType id='slow' maxSpeed='12'/>"
        "<trip id='car' depart='0' from='west' to='out'/>"
        "<trip id='slow' type='slow' depart='1' from='west' to='out'/>"
        "<trip id='truck' type='truck' depart='2' from='west' to='out'/>"
        "<trip id='via' depart='3' from='west' to='out' via='north back'/>"
        "<trip id='stop' depart='4'><stop lane='east_0'/><stop edge='back'/></trip>"
        "<trip id='junctions' depart='5' fromJunction='W' toJunction='N'/>"
        "<trip id='one' depart='6' from='east' to='east'/>";
    static const char *const routes[] = {
        "west east ring out", // quicker only by the penalty for waiting to turn left
        "west north out",     "west east ring out", "west north out back north out",
        "east ring out back", "west east ring",     "east"};
    city_read("", trips);
    for (int32_t i = 0; i < (int32_t)COUNT_OF(routes); i++)
        assert_string_equal(route_text(i).text, routes[i]);
    sample_write("net.xml", "length=\"250\"", "length=\"260\"");
    city_read("", trips);
    assert_string_equal(route_text(0).text, "west north out");
    assert_string_equal(route_text(2).text, "west east ring out");
}

static void a_zone_is_left_and_entered_by_its_best_edges(void **state) {
    city_read("", "<taz id='a' edges='west back'/>"
                  "<taz id='b'><tazSink id='out'/><tazSink id='north'/><tazSource id='ring'/></taz>"
                  "<trip id='there' depart='0' fromTaz='a' toTaz='b'/>"
                  "<trip id='home' depart='1' fromTaz='b' toTaz='a'/>");
    assert_string_equal(route_text(0).text, "back north");
    assert_string_equal(route_text(1).text, "ring out back");
}

static void a_route_can_repeat(void **state) {
    city_read("",
              "<vehicle id='v' depart='0'><route edges='north out back' repeat='1'/></vehicle>");
    assert_string_equal(route_text(0).text, "north out back north out back");
}

static void a_vehicle_that_cannot_arrive_is_refused_or_left_out(void **state) {
    static const char *const cases[][2] = {
        {"<trip id='v' depart='0' from='out' to='west'/>",
         "no route leads from edge 'out' to edge 'west' for class passenger"},
        {"<trip id='v' depart='0' type='t' from='west' via='out' to='north'/>",
         "no route leads from edge 'out' to edge 'north' for class truck"},
        {"<vehicle id='v' depart='0' type='t'><route edges='west north out'/></vehicle>",
         "no connection leads from edge 'west' to 'north' for class truck"},
        {"<vehicle id='v' depart='0' type='t'><route edges='north'/></vehicle>",
         "no lane of its first edge, 'north', allows class truck"},
        {"<vehicle id='v' depart='0' route='gap'/>",
         "no connection leads from edge 'east' to 'out'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Text routes = text_format("<vType id='t' vClass='truck'/><route id='gap' edges='west "
                                        "east out'/><trip id='w' depart='1' from='out'/>\n%s",
                                        cases[i][0]);
        refusal_check(city_try("", routes.text),
                      text_format("routes.xml:3: vehicle 'v': %s", cases[i][1]).text);
        city_read("<ignore-route-errors value='true'/>", routes.text);
        assert_int_equal(demand.trip_count, 1);
        assert_int_equal(omitted("vehicles with route errors (left out)"), 1);
    }
}

enum { JUNCTIONS = 24, EDGES = 80, TRIPS = 300 };

typedef struct {
    double edge_s[EDGES];
    double least_s[EDGES][EDGES]; // from the end of one to the end of another
} Times;

// Lengths run from 1 m to 60 km, and half of the networks have only two lengths, and so many ties.
static void random_network_write(uint64_t *seed, Times *times) {
    FILE *file = memory_required(fopen("net.xml", "we"));
    const bool has_ties = random_below(seed, 2);
    int from[EDGES], to[EDGES];
    fputs("<net>", file);
    for (int i = 0; i < EDGES; i++) {
        from[i] = random_below(seed, JUNCTIONS);
        to[i] = random_below(seed, JUNCTIONS);
        times->edge_s[i] =
            has_ties ? 1 + random_below(seed, 2) : floor(pow(60000, pow(random_unit(seed), 3)));
        fprintf(file,
                "<edge id='%d' from='%d' to='%d'><lane id='%d' speed='1' length='%g' "
                "shape='%d,%d 0,0'/></edge>",
                i, from[i], to[i], i, times->edge_s[i], from[i], to[i]);
    }
    for (int i = 0; i < JUNCTIONS; i++)
        fprintf(file, "<junction id='%d'/>", i);
    for (int a = 0; a < EDGES; a++)
        for (int b = 0; b < EDGES; b++) {
            const bool is_joined = to[a] == from[b] && random_below(seed, 4);
            times->least_s[a][b] = a == b ? 0 : is_joined ? times->edge_s[b] : INFINITY;
            if (is_joined)
                fprintf(file, "<connection from='%d' to='%d' fromLane='0' toLane='0' state='M'/>",
                        a, b);
        }
    fputs("</net>", file);
    assert_int_equal(fclose(file), 0);
    for (int via = 0; via < EDGES; via++) // Floyd and Warshall
        for (int a = 0; a < EDGES; a++)
            for (int b = 0; b < EDGES; b++)
                times->least_s[a][b] =
                    fmin(times->least_s[a][b], times->least_s[a][via] + times->least_s[via][b]);
}

static void random_trips_check(uint64_t *seed, const Times *times) {
    FILE *file = memory_required(fopen("routes.xml", "we"));
    double expected_s[TRIPS];
    int ends[TRIPS], possible = 0;
    fputs("<routes>", file);
    for (int i = 0; i < TRIPS; i++) {
        const int from = random_below(seed, EDGES);
        const int via = i % 3 ? from : random_below(seed, EDGES);
        ends[i] = random_below(seed, EDGES);
        expected_s[i] = times->least_s[from][via] + times->least_s[via][ends[i]];
        possible += isfinite(expected_s[i]) != 0;
        fprintf(file, "<trip id='%d' depart='%d' from='%d' via='%d' to='%d'/>", i, i, from, via,
                ends[i]);
    }
    fputs("</routes>", file);
    assert_int_equal(fclose(file), 0);
    city_read("<ignore-route-errors value='1'/>", NULL);
    assert_int_equal(demand.trip_count, possible);
    for (const SumoTrip *trip = demand.trips; trip < demand.trips + possible; trip++) {
        int32_t edge = trip->first_edge;
        double time_s = 0;
        for (int32_t k = 0; k < trip->step_count; k++) {
            const int32_t turn =
                network.edges[edge].first_turn + demand.steps[trip->first_step + k];
            edge = network.turns[turn].to_edge;
            time_s += times->edge_s[edge];
        }
        assert_int_equal(edge, ends[(int)trip->depart_s]);
        assert_near(time_s, expected_s[(int)trip->depart_s], 0);
    }
}

static void every_route_is_the_quickest_and_the_same_whatever_else_is_sought(void **state) {
    static Times times;
    for (uint64_t round = 0, seed = 1; round < 20; round++) {
        random_network_write(&seed, &times);
        random_trips_check(&seed, &times);
        Text earlier[30];
        for (int32_t i = 0; i < 30; i++)
            earlier[i] = route_text(i);
        city_read("<ignore-route-errors value='1'/><end value='30'/>", NULL);
        for (int32_t i = 0; i < demand.trip_count; i++)
            assert_string_equal(route_text(i).text, earlier[i].text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(trips_take_the_routes_that_duarouter_gives),
        IN_FOLDER(a_zone_is_left_and_entered_by_its_best_edges),
        IN_FOLDER(a_route_can_repeat),
        IN_FOLDER(a_vehicle_that_cannot_arrive_is_refused_or_left_out),
        IN_FOLDER(every_route_is_the_quickest_and_the_same_whatever_else_is_sought),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
