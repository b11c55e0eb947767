#include "scenarios.h"
#include "sim/hosts/placement.h"
#include "sim/hosts/shares.h"

static Weights weights_for(int32_t workers, double first, double second, double third) {
    static HostResources hosts[3];
    hosts[0].steps_per_s = first;
    hosts[1].steps_per_s = second;
    hosts[2].steps_per_s = third;
    return shares_weigh((Spread){workers, 3}, hosts);
}

static void workers_within_noise_of_each_other_are_equal(void **state) {
    assert_int_equal(weights_for(3, 100, 119, 108).hosts, 0);
    assert_int_equal(weights_for(4, 200, 100, 100).hosts, 0); // the first has two
    assert_int_equal(weights_for(3, 100, 121, 108).hosts, 3);
}

static void hosts_that_are_alike_stay_so_beside_a_faster_one(void **state) {
    const Weights weights = weights_for(3, 95, 500, 105);
    assert_int_equal(weights.of_worker[0], weights.of_worker[2]);
    assert_int_equal(weights.of_worker[1], 5 * weights.of_worker[0]);
}

static void only_a_host_with_workers_needs_a_speed(void **state) {
    assert_int_equal(weights_for(3, 100, 300, 0).hosts, 0);
    const Weights weights = weights_for(2, 100, 300, 0);
    assert_int_equal(weights.of_worker[1], 3 * weights.of_worker[0]);
}

static void the_slowest_host_keeps_a_weight(void **state) {
    assert_int_equal(weights_for(3, 1, 1e12, 1e12).of_worker[0], 1);
}

// A host of 8 cores and one of 2, with the speeds that those would give.
static Placement place(Scenario *scenario, HostResources hosts[2], int32_t count,
                       double first_memory_bytes) {
    for (int rank = 0; rank < 2; rank++)
        hosts[rank] = (HostResources){.cores = rank ? 2 : 8,
                                      .memory_bytes = rank ? 1e12 : first_memory_bytes,
                                      .address_space_bytes = 1e12,
                                      .open_files = 1e6,
                                      .steps_per_s = rank ? 2e7 : 8e7};
    Placement placement;
    scenario->job.run.hosts = count;
    assert_true(placement_spread(scenario, hosts, &placement, &(Error){0}));
    return placement;
}

static void shares_follow_speeds_as_far_as_memory_allows_and_are_placed_afresh(void **state) {
    static HostResources hosts[2];
    Scenario scenario = SCENARIO("worlds=20000", "run.backend=native");

    const double needed_bytes = place(&scenario, hosts, 2, 1e12).memory_bytes;
    assert_int_equal(scenario.job.plan.workers, 16);
    assert_float_equal(hosts[1].share, 0.2, 1e-3);
    assert_int_equal(json_array_size(scenario.notes), 0);

    place(&scenario, hosts, 1, 1e12);
    assert_int_equal(scenario.job.plan.weights.hosts, 0);

    place(&scenario, hosts, 2, 0.51 * needed_bytes);
    assert_float_equal(hosts[1].share, 0.5, 1e-6);
    assert_int_equal(json_array_size(scenario.notes), 1);
    scenario_free(&scenario);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_within_noise_of_each_other_are_equal),
        cmocka_unit_test(hosts_that_are_alike_stay_so_beside_a_faster_one),
        cmocka_unit_test(only_a_host_with_workers_needs_a_speed),
        cmocka_unit_test(the_slowest_host_keeps_a_weight),
        cmocka_unit_test(shares_follow_speeds_as_far_as_memory_allows_and_are_placed_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
