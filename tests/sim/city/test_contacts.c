// A city's rules keep cars apart, so these put two into each other by hand.

#include "base/build.h"
#include "scenarios.h"
#include "sim/core/simulation.h"

// Two cars from the south and one from the west, which gives way.
static Scenario crossroads(void) {
    const Path folder = path_format("%s/tests/data/cities", build_source_folder);
    return SCENARIO(path_format("network.file=%s/priority.net.xml.gz", folder.text).text,
                    path_format("network.demand=%s/crossing.rou.xml", folder.text).text);
}

static int32_t slot_of(const Simulation *simulation, int32_t id) {
    for (int32_t slot = 0; slot < simulation->city.used; slot++)
        if (city_car_is_own(&simulation->shard.data.fleet.city_cars[slot]) &&
            simulation->shard.data.fleet.city_cars[slot].id == id)
            return slot;
    return QF_NONE;
}

static QfCityCar *car_of(const Simulation *simulation, int32_t id) {
    return &simulation->shard.data.fleet.city_cars[slot_of(simulation, id)];
}

// With its front on the connector, and on its way at a crawl.
static void car_put_in_junction(Simulation *simulation, int32_t id, float at_m) {
    QfCityCar *car = car_of(simulation, id);
    QfCityLegs *way = &simulation->shard.data.fleet.city_journeys[slot_of(simulation, id)].way;
    assert_int_equal(way->count, 3);
    way->front = 1;
    way->held = 2;
    way->unconfirmed = QF_NONE;
    car->flags = QF_CAR_DRIVES | QF_CAR_CROSSES | QF_CAR_HOLDS;
    car->end_m = simulation->job->city.connectors[way->legs[1]].rail.length_m;
    car->at_m = at_m;
    car->speed = 1.0f;
}

static void put_behind(Simulation *simulation, float gap_m) {
    car_of(simulation, 2)->at_m = car_of(simulation, 0)->at_m - 5.0f - gap_m;
    car_of(simulation, 2)->speed = car_of(simulation, 0)->speed;
}

// Their ways cross 5.6 m along that of car 0, and 8.8 m along that of car 1.
static void put_across(Simulation *simulation, float gap_m) {
    car_put_in_junction(simulation, 0, 8.0f);
    car_put_in_junction(simulation, 1, 8.8f - 0.9f - gap_m);
}

static FleetTotals totals_after(void (*put)(Simulation *, float), float gap_m) {
    Scenario scenario = crossroads();
    const ShardPlan plan = shard_builder_plan(&scenario.job, 0);
    Simulation simulation = {0};
    FleetTotals totals = {0};
    Error error;
    assert_true(simulation_load(&simulation, &scenario.job, &plan,
                                (ShardOptions){.backend = BACKEND_NATIVE}, &error) &&
                simulation_step(&simulation, 128, &error));
    put(&simulation, gap_m);
    city_slots_sort(&simulation.city);
    assert_true(simulation_step(&simulation, 1, &error) &&
                simulation_step(&simulation, 600, &error) &&
                simulation_results(&simulation, &totals, &error));
    assert_int_equal(totals.arrived, 3);
    simulation_close(&simulation);
    scenario_free(&scenario);
    return totals;
}

static void a_car_in_the_back_of_another_is_one_contact(void **state) {
    assert_int_equal(totals_after(put_behind, 0.1f).all.collisions, 0);
    const FleetTotals totals = totals_after(put_behind, -0.1f);
    assert_int_equal(totals.all.collisions, 1);
    assert_int_equal(totals.contacts.items[0].kind, CONTACT_AHEAD);
}

static void a_car_in_the_side_of_another_is_one_contact(void **state) {
    assert_int_equal(totals_after(put_across, 0.1f).all.collisions, 0);
    const FleetTotals totals = totals_after(put_across, -0.1f);
    assert_int_equal(totals.all.collisions, 1);
    assert_int_equal(totals.contacts.items[0].kind, CONTACT_CROSSING);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_car_in_the_back_of_another_is_one_contact),
        cmocka_unit_test(a_car_in_the_side_of_another_is_one_contact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
