// Configurations, networks and lights, and the XML that they are written in.
#include <sys/stat.h>
#include <zlib.h>

#include "files.h"

static const SumoConnection *connection(const char *from, const char *to) {
    for (int32_t i = 0; i < network.edge_count; i++)
        for (int32_t k = 0; k < network.edges[i].turn_count; k++) {
            const SumoTurn *turn = &network.turns[network.edges[i].first_turn + k];
            if (text_equal(network.edges[i].id, from) &&
                text_equal(network.edges[turn->to_edge].id, to))
                return &network.connections[turn->first_connection];
        }
    return memory_required(NULL);
}

static void only_normal_edges_are_kept_with_their_lanes(void **state) {
    assert_true(path_read("net.xml"));
    assert_int_equal(network.edge_count, 6);
    assert_int_equal(network.lane_count, 8);
    assert_int_equal(network.junction_count, 4);
    assert_int_equal(network.connection_count, 7);
    assert_int_equal(network.edges[0].lane_count, 3);
    assert_near(network.lanes[0].width_m, 2, 0);
    assert_near(network.lanes[2].width_m, 3.2, 0);
    assert_near(network.lanes[2].length_m, 100, 0); // its shape is 95 m long
    assert_near(network.points[network.lanes[2].shape.first + 1].y, -2, 0);
    assert_int_equal(omitted("pedestrian crossings"), 1);
}

static void a_connection_has_all_its_internal_lanes(void **state) {
    city_read("", "");
    const SumoConnection *left = connection("west", "north");
    assert_int_equal(left->from_lane, 2);
    assert_near(left->length_m, 11.5, 0);
    assert_near(left->wait_m, 4, 0);
    assert_near(left->speed, 7, 0);
    assert_int_equal(left->shape.count, 4);
    assert_near(network.points[left->shape.first + 2].x, 1, 0);
    assert_true(isnan(connection("west", "east")->wait_m));
    const SumoConnection *bare = connection("north", "out");
    assert_true(isnan(bare->length_m));
    assert_near(network.points[bare->shape.first].y, 100, 0);
    assert_near(network.points[bare->shape.first + 1].y, 104, 0);
    assert_near(left->visibility_m, 4.5, 0);
    assert_near(bare->visibility_m, 100, 0); // a zipper's
    assert_near(connection("back", "north")->visibility_m, 20, 0);
}

static void requests_follow_incoming_lanes_and_pass_over_walking_areas(void **state) {
    city_read("", "");
    assert_int_equal(connection("back", "north")->request, 0);
    assert_int_equal(connection("west", "east")->request, 1);
    assert_int_equal(connection("west", "north")->request, 2);
    assert_int_equal(connection("west", "north")->index, 0);
    assert_int_equal(connection("north", "out")->request, 1);
    assert_int_equal(connection("east", "ring")->request, SUMO_NONE);
    const SumoJunction *junction = &network.junctions[network.edges[0].to];
    assert_int_equal(junction->request_count, 4);
    const bool responses[] = {0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0};
    assert_memory_equal(junction->responses, responses, sizeof responses);
}

static void the_last_program_of_a_light_runs(void **state) {
    city_read("", "");
    assert_near(network.programs[0].offset_s, 7, 0);
    assert_near(network.programs[0].phases[1].duration_s, 3, 0);
    assert_string_equal(network.programs[0].phases[1].states, "yyyr");
    city_read("", "<tlLogic id='T' programID='0' offset='-2'/>");
    assert_near(network.programs[0].offset_s, -2, 0);
    assert_int_equal(network.programs[0].phase_count, 2);
    city_read("", "<tlLogic id='T' programID='a' type='actuated'>"
                  "<phase duration='5' state='rusG' next='0'/></tlLogic>"
                  "<tlLogic id='T' programID='0' offset='9'/>");
    assert_int_equal(network.program_count, 1);
    assert_near(network.programs[0].offset_s, 0, 0);
    assert_string_equal(network.programs[0].phases[0].states, "rusG");
    assert_int_equal(omitted("actuated lights (run as fixed)"), 1);
    assert_int_equal(omitted("lights with 'next' phases (run in order)"), 1);
}

static void lights_that_are_off_or_for_rail_rule_nothing(void **state) {
    city_read("<tls.all-off value='true'/>", "");
    assert_int_equal(connection("west", "north")->program, SUMO_NONE);
    assert_int_equal(connection("west", "north")->state, 'o');
    city_read("", "<tlLogic id='T' programID='off'/>");
    assert_int_equal(network.program_count, 0);
    assert_int_equal(connection("west", "north")->program, SUMO_NONE);
    sample_write("net.xml", "traffic_light", "rail_crossing");
    city_read("", "<tlLogic id='J' programID='0'><param key='time-gap' value='9'/></tlLogic>");
    assert_int_equal(connection("west", "north")->program, SUMO_NONE);
    assert_int_equal(connection("west", "north")->state, 'M');
    assert_int_equal(omitted("rail signals and crossings (left open)"), 1);
}

static void an_inconsistent_network_is_refused_with_its_line(void **state) {
    static const char *const cases[][3] = {
        {"id=\"back\"", "id=\"west\"", "15: there is already an edge 'west'"},
        {"id=\"back_0\"", "id=\"west_0\"", "15: there is already a lane 'west_0'"},
        {"junction id=\"E\"", "junction id=\"W\"", "31: there is already a junction 'W'"},
        {"from=\"W\"", "from=\"X\"", "10: unknown junction 'X'"},
        {"length=\"95\"", "length=\"0\"", "15: 'length' of <lane> is '0', but must be"},
        {"length=\"95\"", "length=\"1e6\"", "15: 'length' of <lane> is '1e6'"},
        {"speed=\"30\"", "speed=\"nan\"", "16: 'speed' of <lane> is 'nan'"},
        {"speed=\"30\"", "speed=\"13,9\"", "16: 'speed' of <lane> is '13,9'"},
        {"100,2 5,2", "100,2 1e9,2", "15: '1e9,2' in the shape"},
        {"100,2 5,2", "100,2", "15: a lane's shape needs at least two points"},
        {"\"truck\"", "\"lorry\"", "17: unknown vehicle class 'lorry'"},
        {"Yyyr", "Yyy", "22: the state has 3 signals, but the first phase's has 4"},
        {"Yyyr", "Yyyx", "22: the state 'Yyyx' has a letter"},
        {"\"30\" state", "\"0\" state", "21: 'duration' of <phase> is '0'"},
        {"response=\"1001\"", "response=\"101\"", "28: each response must have a digit"},
        {"back_0 west_0", "back_1 west_0", "25: unknown lane 'back_1'"},
        {"back_0 west_0", "west_0", "40: junction 'J' has no request for this connection"},
        {"linkIndex=\"2\"", "linkIndex=\"4\"", "40: linkIndex is 4, but the states of light 'T'"},
        {"tl=\"T\"", "tl=\"U\"", "37: unknown light 'U'"},
        {"fromLane=\"2\"", "fromLane=\"3\"", "37: 'fromLane' of <connection> is '3'"},
        {"to=\"ring\"", "to=\"&#10;&#155;x\"", "41: unknown edge '?"},
        {"to=\"ring\"", "to=\"out\"", "41: edge 'out' does not begin at the junction where"},
        {"via=\":J_4_0\"", "via=\":J_2_0\"", "37: an internal lane of this connection is used"},
        {"</net>", "", "52: the file ends before its elements do"},
        {"</tlLogic>", "</edge>", "23: not well-formed XML: mismatched tag"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sample_write("net.xml", cases[i][0], cases[i][1]);
        refusal_check(city_try("", ""), text_format("net.xml:%s", cases[i][2]).text);
    }
}

static void a_file_of_another_kind_is_refused_by_name(void **state) {
    static const char *const cases[][2] = {
        {"<osm version='0.6'/>", "this is an OpenStreetMap file; make a network of it with netc"},
        {"<edges/>", "this is a plain file of edges"},
        {"<routes/>", "a file that begins with <routes> is not a SUMO network"},
        {"<net/>", "the network has no edges"},
        {"<configuration/>", "no network is named"},
        {"", "the file is empty"},
        {"<!DOCTYPE net [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]><net>&b;</net>", "a DOCTYPE"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        file_write("other", cases[i][0]);
        refusal_check(path_read("other"), text_format("other:1: %s", cases[i][1]).text);
    }
    refusal_check(path_read("absent.xml"), "cannot read absent.xml: No such file");
    refusal_check(city_try("<a value='net.xml'/>", ""), "net.xml:2: a file that begins with <net>");
}

static void gzip_is_read_and_checked_to_its_last_byte(void **state) {
    size_t size = 0;
    char *text = file_read_text("net.xml", 1 << 16, &size, &error);
    gzFile file = gzopen("net.xml", "wb");
    gzputs(file, text);
    assert_int_equal(gzclose(file), Z_OK);
    free(text);
    city_read("", "");
    assert_int_equal(network.connection_count, 7);
    char *bytes = memory_required(file_read_text("net.xml", 1 << 16, &size, &error));
    bytes[size - 6] ^= 1; // in the checksum
    assert_true(file_create("bad.gz", 0600, bytes, size, &error));
    free(bytes);
    refusal_check(path_read("bad.gz"), "bad.gz:1: the gzip data are corrupt");
    assert_int_equal(truncate("net.xml", (off_t)size - 1), 0);
    refusal_check(city_try("", ""), "net.xml:52: the gzip data were cut short");
}

static void a_small_gzip_of_an_endless_tag_is_refused(void **state) {
    gzFile file = gzopen("long.gz", "wb1");
    gzputs(file, "<net id='");
    const Text filler = text_format("%500s", "");
    for (int i = 0; i < 80000; i++)
        gzputs(file, filler.text);
    assert_int_equal(gzclose(file), Z_OK);
    refusal_check(path_read("long.gz"), "long.gz:1: a tag or comment is over 16 MiB long");
}

static void a_configuration_is_read_in_each_of_its_spellings(void **state) {
    assert_int_equal(mkdir("sub", 0700), 0);
    file_write("sub/c", "<sumoConfiguration><input><n v='../net.xml'/>"
                        "<routes value='a b.xml , c%20d.xml'/><a>\n /e.xml\n</a></input>"
                        "<b value='1:00:00'/><end value='1:0:0:0.5'/><step-length value='0.1'/>"
                        "<srand value='7'/><scale value='2'/><ignore-route-errors value='True'/>"
                        "<verbose value='true'/><fcd-output value='f.xml'/></sumoConfiguration>");
    assert_true(sumo_config_read("sub/c", &config, &error));
    assert_string_equal(config.network, "sub/../net.xml");
    assert_int_equal(config.route_count, 2);
    assert_string_equal(config.routes[0], "sub/a b.xml");
    assert_string_equal(config.routes[1], "sub/c d.xml");
    assert_string_equal(config.additionals[0], "/e.xml");
    assert_true(config.begin_s == 3600 && config.end_s == 86400.5 && config.step_s == 0.1);
    assert_true(config.seed == 7 && config.scale == 2 && config.ignores_route_errors);
    assert_int_equal(json_object_size(config.omissions), 1);
    assert_int_equal(omitted("fcd-output options"), 1);
    city_read("<end value='-1'/>", "");
    assert_true(isnan(config.end_s) && isnan(config.step_s) && isnan(config.seed));
    refusal_check(city_try("<b v='9'/><e v='8'/>", ""), "city.sumocfg:1: the end, 8 s, is before");
    refusal_check(city_try("<b v='1:30'/>", ""), "city.sumocfg:1: 'v' of <b> is '1:30'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(only_normal_edges_are_kept_with_their_lanes),
        IN_FOLDER(a_connection_has_all_its_internal_lanes),
        IN_FOLDER(requests_follow_incoming_lanes_and_pass_over_walking_areas),
        IN_FOLDER(the_last_program_of_a_light_runs),
        IN_FOLDER(lights_that_are_off_or_for_rail_rule_nothing),
        IN_FOLDER(an_inconsistent_network_is_refused_with_its_line),
        IN_FOLDER(a_file_of_another_kind_is_refused_by_name),
        IN_FOLDER(gzip_is_read_and_checked_to_its_last_byte),
        IN_FOLDER(a_small_gzip_of_an_endless_tag_is_refused),
        IN_FOLDER(a_configuration_is_read_in_each_of_its_spellings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
