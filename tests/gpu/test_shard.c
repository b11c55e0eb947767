#include <stdlib.h>

#include "base/memory.h"
#include "scenarios.h"
#include "sim/core/shard_builder.h"
#include "sim/core/simulation.h"
#include "sim/core/tally.h"

static const ShardOptions native = {.backend = BACKEND_NATIVE};

static uint64_t fingerprint_of(const Job *job, ShardOptions options) {
    uint64_t fingerprint = 0;
    Error error;
    if (!simulation_fingerprint(job, options, &fingerprint, &error))
        fail_msg("%s", error.message);
    return fingerprint;
}

static void every_form_of_the_step_gives_the_same_bits(void **state) {
    static const char *const features[][3] = {
        {"followers.controller=ploeg"},
        {"cars={1: {controller: acc}, 2: {controller: idm}, 3: {controller: path}, "
         "4: {controller: linear}, 5: {controller: consensus, model: lag}}",
         "sensors={fix_noise: 0.05, gyro_noise: 0.01, encoder_noise: 0.01, range_noise: 0.01}",
         "v2v={jitter: 0.1, range: 2, burst: {enter: 0.1, leave: 0.2}, outages: [{start: 2, end: "
         "4}], "
         "falsify: [{field: speed, kind: noise, value: 0.1}]}"}};
    static const ShardOptions forms[] = {
        {BACKEND_OPENCL, .device = -1},
        {BACKEND_OPENCL, .device = -1, .item_per_car = true}, // as on a GPU
        {BACKEND_OPENCL, .device = -1, .stages_apart = true},
        {BACKEND_NATIVE, .stages_apart = true},
    };
    // Each needs two builds, and the next test has kernels as plain as the first.
    for (size_t i = getenv("QFLEET_TEST_ALL") ? 0 : 1; i < COUNT_OF(features); i++) {
        Scenario scenario = SCENARIO("duration=10", "worlds=9", "fleet.vehicles=7", "v2v.loss=0.3",
                                     "v2v.delay=0.12", "v2v.topology=tplf", features[i][0],
                                     features[i][1], features[i][2]);
        const uint64_t expected = fingerprint_of(&scenario.job, native);
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            assert_int_equal(fingerprint_of(&scenario.job, forms[form]), expected);
        scenario_free(&scenario);
    }
}

static Shard shard_for(const Job *job, int32_t worker) {
    const ShardPlan shard_plan = shard_builder_plan(job, worker);
    Shard shard = {0};
    Error error;
    assert_true(shard_builder_build(job, &shard_plan, &shard.data, &error) &&
                shard_open(&shard, native, &error));
    return shard;
}

// Of one worker's whole worlds, at five control steps a tick.
static uint64_t fingerprint_by_steps(const Job *job, int32_t worker) {
    Shard shard = shard_for(job, worker);
    FleetTotals totals;
    Error error;
    for (int32_t step = 0; step < job->ticks * 5; step++)
        assert_true(shard_advance(&shard, step / 5, step % 5, step % 5 + 1, &error));
    assert_true(tally_shard(job, plan_block(&job->plan, worker), &shard, &(Contacts){.job = job},
                            &totals, &error));
    shard_close(&shard);
    return totals.fingerprint;
}

// 75 worlds are two groups and some left over, 112 have a padded group, and 5 have none.
static void a_world_is_the_same_in_any_layout_and_any_size_of_launch(void **state) {
    static const char *const worlds[] = {"worlds=75", "worlds=112"};
    for (size_t i = 0; i < COUNT_OF(worlds); i++) {
        Scenario scenario = SCENARIO(worlds[i], "duration=4", "route.circle=3",
                                     "v2v={loss: 0.3, topology: bdl, delay: 0.1}");
        Job *job = &scenario.job;
        const uint64_t leaping = fingerprint_of(job, native);
        assert_int_equal(fingerprint_of(job, (ShardOptions){BACKEND_OPENCL, .device = -1}),
                         leaping);
        assert_int_equal(
            fingerprint_of(job, (ShardOptions){BACKEND_OPENCL, .device = -1, .item_per_car = true}),
            leaping);
        uint64_t sum = 0;
        job->plan.workers = job->plan.worlds / 5;
        for (int32_t worker = 0; worker < job->plan.workers; worker++)
            sum += fingerprint_by_steps(job, worker);
        assert_int_equal(sum, leaping);
        scenario_free(&scenario);
    }
}

static void a_state_that_is_not_finite_names_its_car_and_tick(void **state) {
    Scenario scenario = SCENARIO("worlds=3");
    const Job *job = &scenario.job;
    Shard shard = shard_for(job, 0);
    Error error;
    for (int32_t tick = 0; tick < 40; tick++) {
        if (tick == 17)
            shard.data.fleet.cars[0].body.speed[2 * 5 + 3] = NAN;
        assert_true(shard_advance(&shard, tick, 0, 5, &error));
    }
    assert_false(tally_shard(job, plan_block(&job->plan, 0), &shard, &(Contacts){.job = job},
                             &(FleetTotals){0}, &error));
    assert_string_equal(error.message, "the state of car 3 in world 2 is not finite from tick 17");
    shard_close(&shard);
    scenario_free(&scenario);
}

// 23 m/s for a day is 1,987 km, where a float32 position would be coarser than 10 cm.
static void gaps_stay_right_to_a_millimetre_after_a_day_on_a_2000_km_road(void **state) {
    Scenario scenario = SCENARIO("route.straight=2000000", "fleet.model=lag", "duration=86400",
                                 "control_rate=2", "v2v.rate=2", "leader.speed=23",
                                 "fleet.initial_speed=23", "followers.headway=1.5");
    Shard shard = shard_for(&scenario.job, 0);
    Error error;
    for (int32_t tick = 0; tick < scenario.job.ticks; tick++)
        assert_true(shard_advance(&shard, tick, 0, 1, &error));
    const CarTile *cars = shard.data.fleet.cars;
    double s[5];
    for (int car = 0; car < 5; car++)
        s[car] = cars->place.mark[car] * scenario.job.route.spacing_m + cars->place.along[car];
    assert_near(s[4], 23 * 86400.0, 0.5);
    for (int car = 1; car < 5; car++) {
        assert_near(s[car - 1] - s[car] - 0.425, 0.3 + 1.5 * 23, 1e-3);
        assert_near(cars->range.gap[car], 0.3 + 1.5 * 23, 1e-3);
    }
    shard_close(&shard);
    scenario_free(&scenario);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_the_step_gives_the_same_bits),
        cmocka_unit_test(a_world_is_the_same_in_any_layout_and_any_size_of_launch),
        cmocka_unit_test(a_state_that_is_not_finite_names_its_car_and_tick),
        cmocka_unit_test(gaps_stay_right_to_a_millimetre_after_a_day_on_a_2000_km_road),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
