// Vehicle types, vehicles and flows.
#include "files.h"

#define ROUTE "<route id='r' edges='west east'/>"

static Text departures(void) {
    Text text = {""};
    for (int32_t i = 0; i < demand.trip_count; i++) {
        char *name = sumo_trip_name(&demand, i);
        text_append(&text, "%s%s@%g", i ? " " : "", name, demand.trips[i].depart_s);
        free(name);
    }
    return text;
}

static void a_type_has_the_defaults_of_its_class(void **state) {
    city_read("", ROUTE "<vType id='unused'/><vType id='bus' vClass='bus' decel='8'/>"
                        "<vType id='long' refId='bus' length='18' carFollowModel='IDM' delta='2'/>"
                        "<vehicle id='a' depart='0' route='r'/>"
                        "<vehicle id='b' depart='0' route='r' type='long'/>"
                        "<vehicle id='c' depart='0' route='r' type='DEFAULT_BIKETYPE'/>");
    assert_int_equal(demand.type_count, 3);
    const double expected[][9] = {{5, 1.8, 2.5, 2.6, 4.5, 9, 55.556, 1, 4},
                                  {18, 2.5, 2.5, 1.2, 8, 8, 27.778, 1, 2},
                                  {1.6, 0.65, 0.5, 1.2, 3, 7, 5.556, 1, 4}};
    for (int i = 0; i < 3; i++) {
        const SumoType *type = &demand.types[demand.trips[i].type];
        const double found[] = {type->length_m,  type->width_m, type->min_gap_m,
                                type->accel,     type->decel,   type->emergency_decel,
                                type->max_speed, type->tau_s,   type->delta};
        for (int k = 0; k < 9; k++)
            assert_near(found[k], expected[i][k], 0.001);
    }
    assert_near(demand.trips[1].speed_factor, 1, 0);
    assert_int_equal(omitted("Krauss vehicle types (driven by IDM)"), 2);
}

static const char even_flows[] =
    ROUTE "<flow id='h' route='r' begin='60' end='80' vehsPerHour='700'/>"
          "<flow id='n' route='r' begin='40' end='50' number='3'/>"
          "<flow id='p' route='r' begin='50' period='7' number='3'/>"
          "<flow id='z' route='r' begin='90' end='90' number='2'/>"
          "<interval begin='100' end='120'><flow id='i' route='r' number='2'/></interval>"
          "<flow id='e' route='r' begin='130' number='2'/>"
          "<vehicle id='v' route='r' depart='0:00:50'/>";

static void even_flows_depart_when_they_do_in_sumo(void **state) {
    city_read("<end value='600'/>", even_flows);
    assert_string_equal(departures().text,
                        "n.0@40 n.1@43.333 n.2@46.666 p.0@50 v@50 p.1@57 h.0@60 p.2@64 h.1@65.143 "
                        "h.2@70.286 h.3@75.429 z.0@90 z.1@90 i.0@100 i.1@110 e.0@130 e.1@365");
    city_read("<begin value='45'/><end value='60'/>", even_flows);
    assert_string_equal(departures().text, "n.0@46.666 p.0@50 v@50 p.1@57");
    assert_int_equal(omitted("vehicles that depart before the begin (left out)"), 2);
    city_read("<end value='600'/><scale value='0.5'/>", even_flows);
    assert_string_equal(
        departures().text,
        "n.0@40 n.1@46.666 p.0@50 v@50 h.0@60 p.1@64 h.1@70.286 z.0@90 i.0@100 e.0@130");
    city_read("<scale value='2'/>", ROUTE "<vehicle id='v' route='r' depart='1'/>");
    assert_string_equal(departures().text, "v@1 v.1@1");
    city_read("", ROUTE "<flow id='f' route='r' period='60'/>");
    assert_int_equal(demand.trip_count, 24 * 60);
}

// The bounds are four standard errors of the distributions' own means.
static void random_flows_have_their_rates(void **state) {
    city_read("", ROUTE "<flow id='f' route='r' end='20000' probability='0.25'/>");
    assert_near(demand.trip_count, 5000, 4 * sqrt(20000 * 0.25 * 0.75));
    for (int32_t i = 1; i < demand.trip_count; i++)
        assert_true(demand.trips[i].depart_s >= demand.trips[i - 1].depart_s + 1);
    city_read("", ROUTE "<flow id='f' route='r' end='2500' period='exp(2)'/>");
    assert_near(demand.trip_count, 5000, 4 * sqrt(5000));
    double long_gaps = 0;
    for (int32_t i = 1; i < demand.trip_count; i++)
        long_gaps += demand.trips[i].depart_s - demand.trips[i - 1].depart_s > 0.5;
    assert_near(long_gaps / demand.trip_count, exp(-1), 0.03);
    city_read("", ROUTE "<flow id='f' route='r' begin='3' number='2' probability='1'/>");
    assert_string_equal(departures().text, "f.0@3 f.1@4");
}

static void distributions_are_drawn_by_weight_and_independently(void **state) {
    city_read("", ROUTE "<vType id='a' probability='3' speedFactor='normc(1.2,0.05,1.2,2)'/>"
                        "<vTypeDistribution id='DEFAULT_VEHTYPE' vTypes='a'><vType id='b'/>"
                        "<vType id='never' probability='0'/></vTypeDistribution>"
                        "<routeDistribution id='d'><route refId='r' probability='0.1'/>"
                        "<route edges='out' probability='0.4'/></routeDistribution>"
                        "<flow id='f' route='d' number='8000'/>");
    assert_int_equal(demand.type_count, 2);
    double counts[2][2] = {0}, sum = 0, squares = 0;
    for (int32_t i = 0; i < demand.trip_count; i++) {
        const SumoTrip *trip = &demand.trips[i];
        const bool is_a = text_equal(demand.types[trip->type].id, "a");
        counts[is_a][trip->step_count]++;
        sum += is_a ? trip->speed_factor : 0;
        squares += is_a ? 0 : pow(trip->speed_factor - 1, 2);
    }
    assert_near(counts[1][0] / 8000, 0.75 * 0.8, 0.022);
    assert_near(counts[0][1] / 8000, 0.25 * 0.2, 0.01);
    assert_near(sum / (counts[1][0] + counts[1][1]), 1.2 + 0.05 * sqrt(2 / M_PI), 0.002);
    assert_near(sqrt(squares / (counts[0][0] + counts[0][1])), 0.1, 0.007);
    assert_int_equal(demand.step_count, 1);
}

static Text trip_text(int32_t i) {
    const SumoTrip *trip = &demand.trips[i];
    return text_format("%a %s %s %a %a %a %d", trip->depart_s, demand.types[trip->type].id,
                       route_text(i).text, trip->speed_factor, trip->depart_m, trip->arrival_m,
                       trip->lane);
}

static void a_later_end_keeps_the_earlier_trips_and_another_seed_does_not(void **state) {
    sample_write("routes.xml", "", "");
    city_read("<end value='15'/>", NULL);
    Text earlier[40];
    const int32_t count = demand.trip_count;
    assert_in_range(count, 7, 40);
    for (int32_t i = 0; i < count; i++)
        earlier[i] = trip_text(i);
    city_read("<end value='100'/>", NULL);
    assert_true(demand.trip_count > count && demand.trips[count].depart_s >= 15);
    for (int32_t i = 0; i < count; i++)
        assert_string_equal(trip_text(i).text, earlier[i].text);
    demand_seed += 1ULL << 32;
    city_read("", NULL);
    assert_string_not_equal(trip_text(count - 1).text, earlier[count - 1].text);
}

static SumoTrip vehicle_with(const char *attributes) {
    city_read("", text_format(ROUTE "<vType id='t' speedFactor='1.5' speedDev='0'/>"
                                    "<vehicle id='v' depart='0' route='r' type='t' %s/>",
                              attributes)
                      .text);
    return demand.trips[0];
}

static void departure_keywords_become_choices_and_numbers(void **state) {
    SumoTrip trip = vehicle_with("");
    assert_true(trip.lane == SUMO_LANE_FIRST && trip.position_choice == SUMO_AT_BASE);
    assert_true(trip.depart_m == 5.1f && trip.arrival_m == 95 && trip.depart_speed == 0);
    trip = vehicle_with("departLane='2' departPos='-20' arrivalPos='-10' departSpeed='desired'");
    assert_true(trip.lane == 2 && trip.position_choice == SUMO_AT_GIVEN && trip.depart_m == 80);
    assert_true(trip.arrival_m == 85 && trip.depart_speed == 15);
    assert_int_equal(trip.speed_choice, SUMO_SPEED_GIVEN);
    trip = vehicle_with("departLane='best' departPos='last' departSpeed='max' speedFactor='0.5'");
    assert_true(trip.lane == SUMO_LANE_BEST && trip.position_choice == SUMO_AT_LAST);
    assert_true(trip.depart_speed == 5 && trip.speed_choice == SUMO_SPEED_AT_MOST);
    trip = vehicle_with("departLane='free' departPos='900' departSpeed='speedLimit'");
    assert_true(trip.lane == SUMO_LANE_FREE && trip.depart_m == 100 && trip.depart_speed == 10);
    city_read("", ROUTE "<vehicle id='v' depart='0' route='r' departSpeed='28'/>");
    assert_near(demand.trips[0].speed_factor, 2.8, 1e-6);
    city_read("", ROUTE "<flow id='f' route='r' number='1000' departLane='random' "
                        "departPos='random' arrivalPos='random'/>");
    double lanes[3] = {0}, position_m = 0;
    for (int32_t i = 0; i < demand.trip_count; i++) {
        lanes[demand.trips[i].lane]++;
        position_m += (demand.trips[i].depart_m + demand.trips[i].arrival_m) / 1000;
    }
    assert_near(lanes[0], 0, 0); // the footway
    assert_near(lanes[1], 500, 64);
    assert_near(position_m, 50 + 47.5, 5);
}

static void what_is_not_modelled_is_counted(void **state) {
    file_write("more.xml", "<add><poly id='p'/><e1Detector id='d'/><novelty><x/></novelty></add>");
    city_read("", ROUTE "<include href='more.xml'/><vType id='train' vClass='rail'/>"
                        "<vType id='long' length='31' sigma='0.3' jmIgnoreFoeProb='1' color='red'/>"
                        "<person id='p' depart='0'><stop edge='west'/></person>"
                        "<flow id='a' route='r' type='train' number='3'/>"
                        "<vehicle id='b' route='r' type='long' depart='0'/>"
                        "<vehicle id='c' route='r' depart='triggered'/>"
                        "<vehicle id='d' route='r' depart='0' arrivalLane='0'><stop lane='east_0'/>"
                        "<param key='has.rerouting.device' value='true'/></vehicle>");
    assert_string_equal(departures().text, "d@0");
    json_t *expected = json_pack(
        "{si si si si si si si si si si si si si si}", "pedestrian crossings", 1, "polygons", 1,
        "detectors", 1, "<novelty> elements", 1, "vehicle types with sigma", 1,
        "vehicle types with jmIgnoreFoeProb", 1, "persons", 1,
        "rail, water and air vehicles (left out)", 3, "vehicles over 30 m long (left out)", 1,
        "triggered vehicles (left out)", 1, "vehicles with arrivalLane", 1, "stops", 1,
        "has.rerouting.device parameters", 1, "Krauss vehicle types (driven by IDM)", 1);
    assert_true(json_equal(config.omissions, expected));
    json_decref(expected);
    char many[4096] = "";
    for (int i = 0; i < 200; i++)
        snprintf(many + strlen(many), 16, "<kind%d/>", i);
    city_read("", many);
    assert_int_equal(json_object_size(config.omissions), 49);
    assert_int_equal(omitted("other elements, attributes and options"), 200 - 47);
}

static void an_inconsistent_demand_is_refused_with_its_line(void **state) {
    static const char *const cases[][2] = {
        {"<vehicle id='v' depart='0' route='x'/>", "unknown route 'x'"},
        {"<vehicle id='v' depart='0' route='r' type='x'/>", "unknown vehicle type 'x'"},
        {"<vehicle id='v' depart='0'/>", "the vehicle has no route"},
        {"<vehicle id='v' route='r'/>", "<vehicle> has no 'depart'"},
        {"<vehicle id='v' depart='inf' route='r'/>", "'depart' of <vehicle> is 'inf'"},
        {"<vehicle id='v' depart='0' route='r' departPos='x'/>", "'departPos' of <vehicle> is 'x'"},
        {"<vehicle id='v' depart='0' route='r' departLane='0'/>",
         "vehicle 'v': edge 'west' has no departLane 0 for class passenger"},
        {"<vehicle id='v' depart='0' route='r' departSpeed='60'/>", "vehicle 'v': its departSpeed"},
        {"<trip id='v' depart='0' from='out'/><trip id='v' depart='1' from='out'/>",
         "there is already a vehicle 'v'"},
        {"<flow id='f' route='r' number='2'/><trip id='f.1' depart='1' from='out'/>",
         "a flow also gives a vehicle 'f.1'"},
        {"<route id='r' edges='out'/>", "there is already a route 'r'"},
        {"<route id='s' edges='west %s'/>", "unknown edge '%s'"},
        {"<route id='s' edges='west :J_1'/>", "':J_1' is inside a junction"},
        {"<route id='s' edges='north out back' repeat='999999'/>", "a route can have at most"},
        {"<trip id='v' depart='0' fromXY='1,2' to='out'/>", "fromXY is not read"},
        {"<trip id='v' depart='0' fromJunction='X' to='out'/>", "unknown junction 'X'"},
        {"<vType id='t' accel='0'/>", "'accel' of <vType> is '0'"},
        {"<vType id='t' speedFactor='3'/>", "speedFactor needs a mean from 0.2 to 2"},
        {"<vTypeDistribution id='t'/>", "the distribution has no member"},
        {"<vTypeDistribution id='t' vTypes='t'/>", "a distribution cannot hold itself"},
        {"<flow id='f' route='r'/>", "a flow needs a period"},
        {"<flow id='f' route='r' period='1' probability='1'/>", "a flow takes only one of"},
        {"<flow id='f' route='r' period='1' begin='2' end='1'/>", "the flow ends at 1 s"},
        {"<flow id='f' route='r' number='15000000'/><flow id='g' route='r' period='exp(100)'/>",
         "the demand comes to over 20,000,000 vehicles"},
        {"<tlLogic id='X' programID='a'/>", "unknown light 'X'"},
        {"<tlLogic id='T' programID='a'><phase duration='1' state='GG'/></tlLogic>",
         "the state has 2 signals, but the light has a link of index 2"},
        {"<include href='routes.xml'/>", "there is already a route 'r'"},
        {"<include href='absent.xml'/>", "cannot read"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const bool is_read = city_try("", text_format(ROUTE "%s", cases[i][0]).text);
        refusal_check(is_read, text_format("routes.xml:2: %s", cases[i][1]).text);
    }
    refusal_check(city_try("", "<include href='routes.xml'/>"), "routes.xml:2: includes go over");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_type_has_the_defaults_of_its_class),
        IN_FOLDER(even_flows_depart_when_they_do_in_sumo),
        IN_FOLDER(random_flows_have_their_rates),
        IN_FOLDER(distributions_are_drawn_by_weight_and_independently),
        IN_FOLDER(a_later_end_keeps_the_earlier_trips_and_another_seed_does_not),
        IN_FOLDER(departure_keywords_become_choices_and_numbers),
        IN_FOLDER(what_is_not_modelled_is_counted),
        IN_FOLDER(an_inconsistent_demand_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
