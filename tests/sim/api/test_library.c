// The library through its public header alone.

#include <fenv.h>
#include <pthread.h>
#include <qfleet/qfleet.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static qfleet_error error;

#define SUCCEED(call)                                                                              \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", error.message);                                                         \
    } while (0)

#define REFUSED(call, words)                                                                       \
    do {                                                                                           \
        assert_false(call);                                                                        \
        if (error.status != QFLEET_BAD_INPUT || !strstr(error.message, words))                     \
            fail_msg("%d: %s", error.status, error.message);                                       \
    } while (0)

// Every feature that keeps state or reads the clock, and cars that collide in some worlds.
#define EVERYTHING                                                                                 \
    "leader={profile: [[0, 1.2], [1, 1.2], [1.5, 0], [3, 0], [5, 1]]}",                            \
        "fleet={vehicles: 4, initial_speed: 1.2}", "followers={headway: 0.1, standstill: 0.1}",    \
        "control_rate=40", "cars={2: {controller: consensus, model: lag}}",                        \
        "sensors={fix_noise: 0.05, range_noise: 0.01, fix_dropout: 0.2}",                          \
        "v2v={loss: 0.4, delay: 0.02, jitter: 0.1, burst: {enter: 0.1, leave: 0.2}}",              \
        "v2v.outages=[{start: 2, end: 3}]",                                                        \
        "v2v.falsify=[{field: speed, kind: ramp, value: 0.1, start: 1}]"

#define MODEL(...) model_with((const char *const[]){__VA_ARGS__, NULL})

static qfleet_model *model_with(const char *const *settings) {
    qfleet_model *model = NULL;
    SUCCEED(qfleet_model_load(NULL, settings, &model, &error));
    return model;
}

static const qfleet_options native = {0};
static const qfleet_options threaded = {.threads = 3};
static const qfleet_options opencl = {.backend = QFLEET_BACKEND_OPENCL};

static qfleet_simulation *stepped(const qfleet_model *model, qfleet_options options,
                                  int32_t ticks) {
    qfleet_simulation *simulation = NULL;
    SUCCEED(qfleet_simulation_create(model, &options, &simulation, &error));
    SUCCEED(qfleet_step(simulation, ticks, &error));
    return simulation;
}

static uint64_t fingerprint_of(qfleet_simulation *simulation) {
    uint64_t fingerprint = 0;
    SUCCEED(qfleet_fingerprint(simulation, &fingerprint, &error));
    return fingerprint;
}

static double metric_of(qfleet_simulation *simulation, const char *name) {
    double value = 0;
    SUCCEED(qfleet_metric(simulation, name, &value, &error));
    return value;
}

static const double *state_of(qfleet_simulation *simulation, const char *name) {
    const double *values = NULL;
    SUCCEED(qfleet_state(simulation, name, &values, &error));
    return values;
}

// Frees the second.
static void assert_same_results(qfleet_simulation *expected, qfleet_simulation *actual) {
    assert_int_equal(fingerprint_of(actual), fingerprint_of(expected));
    for (size_t i = 0; qfleet_metric_name(i); i++) {
        const double values[] = {metric_of(expected, qfleet_metric_name(i)),
                                 metric_of(actual, qfleet_metric_name(i))};
        if (values[0] != values[1] && !(isnan(values[0]) && isnan(values[1])))
            fail_msg("%s is %.17g, not %.17g", qfleet_metric_name(i), values[1], values[0]);
    }
    qfleet_simulation_free(actual);
}

static const char *const routes[] = {"route.straight=50", "route.nodes=[10, 4, 20, 13, 10]"};

static void the_results_depend_on_no_option_and_on_no_size_of_step(void **state) {
    uint64_t seed = 1;
    for (int route = 0; route < 2; route++) {
        qfleet_model *model = MODEL(EVERYTHING, routes[route], "worlds=270");
        qfleet_simulation *whole = stepped(model, native, 100);
        assert_true(metric_of(whole, "fleet.collisions") > 0);
        assert_same_results(whole, stepped(model, threaded, 100));
        assert_same_results(whole, stepped(model, opencl, 100));
        qfleet_simulation *looked_at = stepped(model, native, 0);
        for (int32_t left = 100, ticks = 0; left > 0; left -= ticks) {
            ticks = random_below(&seed, left < 6 ? left + 1 : 6);
            SUCCEED(qfleet_step(looked_at, ticks, &error));
            fingerprint_of(looked_at);
            state_of(looked_at, "gap");
        }
        assert_same_results(whole, looked_at);
        qfleet_simulation_free(whole);
        qfleet_model_free(model);
    }
}

// One by one, so that for a time every world has a clock of its own.
static void worlds_that_are_reset_end_as_new_ones_would(void **state) {
    enum { WORLDS = 50, VEHICLES = 4, TICKS = 120 };
    const qfleet_options options[] = {native, threaded, opencl};
    for (int form = 0; form < 3; form++) {
        qfleet_model *model = MODEL(EVERYTHING, routes[form % 2], "worlds=50");
        qfleet_simulation *simulation = stepped(model, options[form], 37);
        for (int32_t world = 0; world < WORLDS; world++) {
            SUCCEED(qfleet_step(simulation, 1, &error));
            SUCCEED(qfleet_reset(simulation, &world, NULL, 1, &error));
        }
        SUCCEED(qfleet_step(simulation, TICKS, &error));
        const double *s = state_of(simulation, "est_s");
        qfleet_simulation *fresh = stepped(model, native, TICKS);
        for (size_t world = WORLDS; world-- > 0;) {
            assert_int_equal(qfleet_world_tick(simulation, (int32_t)world),
                             qfleet_world_tick(fresh, 0));
            assert_memory_equal(s + world * VEHICLES, state_of(fresh, "est_s") + world * VEHICLES,
                                VEHICLES * sizeof *s);
            SUCCEED(qfleet_step(fresh, 1, &error));
        }
        SUCCEED(qfleet_reset(simulation, NULL, NULL, WORLDS, &error));
        SUCCEED(qfleet_step(simulation, qfleet_world_tick(fresh, 0), &error));
        assert_same_results(fresh, simulation);
        qfleet_simulation_free(fresh);
        qfleet_model_free(model);
    }
}

// Sums over worlds can be taken apart: world 0 is a model of one world, and so is world 1 by its
// number.
static void a_reset_forgets_one_worlds_results_and_may_give_it_another_number(void **state) {
    static const char *const sums[] = {"fleet.collisions", "v2v.expected", "v2v.dropped"};
    qfleet_model *one = MODEL(EVERYTHING, routes[0]);
    qfleet_model *two = MODEL(EVERYTHING, routes[0], "worlds=2");
    qfleet_simulation *both = stepped(two, native, 90);
    SUCCEED(qfleet_reset(both, &(int32_t){1}, &(uint32_t){0}, 1, &error));
    SUCCEED(qfleet_step(both, 70, &error));
    qfleet_simulation *older = stepped(one, native, 160);
    qfleet_simulation *younger = stepped(one, native, 70);
    assert_int_equal(fingerprint_of(both), fingerprint_of(older) + fingerprint_of(younger));
    for (size_t i = 0; i < 3; i++) {
        assert_true(metric_of(younger, sums[i]) > 0);
        assert_near(metric_of(both, sums[i]),
                    metric_of(older, sums[i]) + metric_of(younger, sums[i]), 0);
    }
    const qfleet_contact *contacts = NULL;
    size_t count = 0;
    SUCCEED(qfleet_contacts(both, &contacts, &count, &error));
    assert_near((double)count, metric_of(both, "fleet.collisions"), 0);
    const uint32_t *counts = NULL;
    SUCCEED(qfleet_collisions(both, &counts, &error));
    assert_near(counts[4] + counts[5] + counts[6] + counts[7],
                metric_of(younger, "fleet.collisions"), 0);
    qfleet_simulation_free(both);
    qfleet_simulation_free(older);
    qfleet_simulation_free(younger);
    qfleet_model_free(one);
    qfleet_model_free(two);
}

static void a_restored_simulation_goes_on_as_the_saved_one_does(void **state) {
    const qfleet_options options[] = {native, opencl, threaded};
    for (int form = 0; form < 3; form++) {
        qfleet_model *model = MODEL(EVERYTHING, routes[form % 2], "worlds=150");
        qfleet_simulation *first = stepped(model, options[form], 20);
        SUCCEED(qfleet_reset(first, (int32_t[]){3, 140}, NULL, (size_t)form, &error));
        SUCCEED(qfleet_step(first, 17, &error));
        void *bytes = NULL;
        size_t size = 0;
        SUCCEED(qfleet_save(first, &bytes, &size, &error));
        qfleet_simulation *second = stepped(model, options[(form + 1) % 3], 99);
        SUCCEED(qfleet_restore(second, bytes, size, &error));
        SUCCEED(qfleet_step(first, 60, &error));
        SUCCEED(qfleet_step(second, 60, &error));
        assert_same_results(first, second);
        qfleet_bytes_free(bytes);
        qfleet_simulation_free(first);
        qfleet_model_free(model);
    }
}

static void traffic_is_reset_and_restored_and_shows_only_the_cars_on_the_road(void **state) {
    qfleet_model *model =
        MODEL("traffic=[{roam: true, vehicles: 6}, {nodes: [20, 22], vehicles: 2, depart: 1}]",
              "v2v={range: 2, neighbours: 2, loss: 0.3, jitter: 0.1}", "sensors.fix_noise=0.02",
              "network.rule=none", "worlds=50");
    qfleet_simulation *first = stepped(model, native, 19);
    assert_true(isnan(state_of(first, "x")[7]) && !isnan(state_of(first, "x")[5]));
    SUCCEED(qfleet_step(first, 40, &error));
    const double ahead = state_of(first, "ahead")[7];
    const double apart_m = state_of(first, "s")[6] - state_of(first, "s")[7];
    assert_near(ahead, 6, 0);
    assert_near(state_of(first, "gap")[7], apart_m - 0.425, 1e-5);
    SUCCEED(qfleet_reset(first, &(int32_t){3}, NULL, 1, &error));
    SUCCEED(qfleet_step(first, 300, &error));
    qfleet_simulation *fresh = stepped(model, threaded, 300);
    assert_memory_equal(state_of(first, "x") + 24, state_of(fresh, "x") + 24, 6 * sizeof(double));
    assert_true(metric_of(fresh, "fleet.collisions") > 0);

    void *bytes = NULL;
    size_t size = 0;
    SUCCEED(qfleet_save(first, &bytes, &size, &error));
    SUCCEED(qfleet_restore(fresh, bytes, size, &error));
    SUCCEED(qfleet_step(first, 60, &error));
    SUCCEED(qfleet_step(fresh, 60, &error));
    assert_same_results(first, fresh);
    SUCCEED(qfleet_reset(first, NULL, NULL, 50, &error));
    SUCCEED(qfleet_step(first, 200, &error));
    assert_same_results(first, stepped(model, native, 200));
    qfleet_bytes_free(bytes);
    qfleet_simulation_free(first);
    qfleet_model_free(model);
}

// This is for the sanitizers; tests/python/test_simulation.py tries many more cases.
static void
a_world_reset_with_a_seed_and_settings_observes_what_a_model_of_those_does(void **state) {
#define SEEING EVERYTHING, "sensors.lidar={beams: 9, noise: 0.01}", "first_world=5"
    enum { WORLDS = 34, LINKS = 2, BEAMS = 9 };
    qfleet_model *model = MODEL(SEEING, "worlds=34");
    qfleet_model *other = MODEL(SEEING, "first_world=8", "seed=9", "followers.headway=0.3");
    qfleet_simulation *simulation = stepped(model, threaded, 7);
    const char *settings[] = {"followers.headway=0.3", "followers.headway=-1"};
    qfleet_episodes episodes = {2, (int32_t[]){3, 33}, NULL, (uint64_t[]){9, 9}, settings, 1};
    state_of(simulation, "x");
    REFUSED(qfleet_reset_as(simulation, &episodes, &error), "world 33");
    assert_int_equal(qfleet_world_tick(simulation, 3), 7);
    settings[1] = "leader.speed=1";
    SUCCEED(qfleet_reset_as(simulation, &episodes, &error));
    for (int tick = 0; tick < 30; tick++)
        SUCCEED(qfleet_step(simulation, 1, &error));
    qfleet_simulation *fresh = stepped(other, native, 30);
    const int32_t car = 2;
    for (size_t i = 0; qfleet_observation_name(i); i++) {
        const char *name = qfleet_observation_name(i);
        double values[2][WORLDS * LINKS];
        int32_t width = 0;
        SUCCEED(qfleet_observation_width(simulation, name, &car, 1, &width, &error));
        SUCCEED(qfleet_observe(simulation, name, &car, 1, values[0], &error));
        SUCCEED(qfleet_observe(fresh, name, &car, 1, values[1], &error));
        assert_memory_equal(values[0] + 3 * width, values[1], (size_t)width * sizeof(double));
    }
    float scans[2][WORLDS * BEAMS];
    SUCCEED(qfleet_scan(simulation, &car, 1, BEAMS, scans[0], &error));
    SUCCEED(qfleet_scan(fresh, &car, 1, BEAMS, scans[1], &error));
    assert_memory_equal(scans[0] + 3 * BEAMS, scans[1], BEAMS * sizeof(float));
    qfleet_simulation_free(simulation);
    qfleet_simulation_free(fresh);
    qfleet_model_free(model);
    qfleet_model_free(other);
}

static void bytes_that_are_refused_change_nothing(void **state) {
    qfleet_model *model = MODEL("seed=1");
    qfleet_model *other = MODEL("seed=2");
    qfleet_simulation *simulation = stepped(model, native, 10);
    qfleet_simulation *stranger = stepped(other, native, 0);
    char *bytes = NULL;
    size_t size = 0;
    SUCCEED(qfleet_save(simulation, (void **)&bytes, &size, &error));
    SUCCEED(qfleet_step(simulation, 10, &error));
    REFUSED(qfleet_restore(stranger, bytes, size, &error), "another scenario");
    REFUSED(qfleet_restore(simulation, "nonsense", 8, &error), "not a saved simulation");
    REFUSED(qfleet_restore(simulation, bytes, size - 1, &error), "cut short");
    uint64_t seed = 1;
    for (int trial = 0; trial < 50; trial++) {
        const int at = 8 + random_below(&seed, (int)size - 8);
        bytes[at] ^= 1;
        REFUSED(qfleet_restore(simulation, bytes, size, &error), "damaged");
        bytes[at] ^= 1;
    }
    assert_same_results(simulation, stepped(model, native, 20));
    qfleet_bytes_free(bytes);
    qfleet_simulation_free(simulation);
    qfleet_simulation_free(stranger);
    qfleet_model_free(model);
    qfleet_model_free(other);
}

static void each_world_obeys_its_own_orders(void **state) {
    qfleet_model *model =
        MODEL("worlds=40", "route.straight=99", "fleet={vehicles: 2, model: lag, lag: 0}",
              "cars.1.controller=external");
    for (int form = 0; form < 2; form++) {
        qfleet_simulation *simulation = stepped(model, form ? opencl : native, 20);
        double values[40];
        for (int world = 0; world < 40; world++)
            values[world] = 0.01 * world;
        SUCCEED(qfleet_order(simulation, 1, QFLEET_ORDER_ACCEL, values, &error));
        SUCCEED(qfleet_order(simulation, 1, QFLEET_ORDER_STEERING, values, &error));
        SUCCEED(qfleet_step(simulation, 40, &error));
        for (int world = 0; world < 40; world++) {
            assert_near(state_of(simulation, "speed")[2 * world + 1], 2 * values[world], 1e-5);
            assert_near(state_of(simulation, "steering")[2 * world + 1], values[world], 1e-5);
        }
        SUCCEED(qfleet_order(simulation, 1, QFLEET_ORDER_ROUTE, NULL, &error));
        SUCCEED(qfleet_step(simulation, 200, &error));
        assert_near(state_of(simulation, "cross_track")[2 * 20 + 1], 0, 0.01);
        REFUSED(qfleet_order(simulation, 0, QFLEET_ORDER_ACCEL, values, &error),
                "cars.0.controller");
        REFUSED(qfleet_order(simulation, 1, QFLEET_ORDER_THROTTLE, values, &error), "no motor");
        values[39] = NAN;
        REFUSED(qfleet_order(simulation, 1, QFLEET_ORDER_ACCEL, values, &error), "world 39");
        qfleet_simulation_free(simulation);
    }
    qfleet_model_free(model);
}

static void mistakes_are_named_and_leave_the_simulation_whole(void **state) {
    qfleet_model *model = NULL;
    REFUSED(qfleet_model_load("nowhere", NULL, &model, &error), "nowhere");
    REFUSED(qfleet_model_load("studio", (const char *[]){"v2v.los=1", NULL}, &model, &error),
            "v2v.loss");
    assert_false(qfleet_model_load("nowhere", NULL, &model, NULL));
    assert_null(model);
    REFUSED(qfleet_model_load(NULL, (const char *[]){"worlds", NULL}, &model, &error), "KEY=VALUE");
    REFUSED(qfleet_simulation_create(NULL, NULL, &(qfleet_simulation *){0}, &error), "NULL");
    REFUSED(qfleet_step(NULL, 1, &error), "NULL");
    assert_int_equal(qfleet_model_ticks(NULL), 0);
    model = MODEL("leader.speed=9");
    assert_non_null(strstr(qfleet_model_note(model, 0), "max_speed"));
    qfleet_simulation *simulation = NULL;
    REFUSED(qfleet_simulation_create(model, &(qfleet_options){.threads = -1}, &simulation, &error),
            "threads");
    REFUSED(qfleet_simulation_create(model, &(qfleet_options){.device = 5}, &simulation, &error),
            "has_device");
    simulation = stepped(model, native, 5);
    REFUSED(qfleet_metric(simulation, qfleet_metric_name(999), &(double){0}, &error), "no exact");
    REFUSED(qfleet_restore(simulation, NULL, 99999, &error), "not a saved");
    REFUSED(qfleet_step(simulation, -1, &error), "ticks");
    REFUSED(qfleet_reset(simulation, (int32_t[]){0, 1}, NULL, 2, &error), "no world 1");
    REFUSED(qfleet_state(simulation, "sped", &(const double *){0}, &error), "speed");
    REFUSED(qfleet_metric(simulation, "cpu.seconds", &(double){0}, &error), "cpu.seconds");
    assert_same_results(simulation, stepped(model, native, 5));
    qfleet_simulation_free(simulation);
    qfleet_model_free(model);
}

static void *run_rounding_upwards(void *result) {
    fesetround(FE_UPWARD);
    qfleet_model *model = NULL;
    qfleet_simulation *simulation = NULL;
    if (!qfleet_model_load(NULL, (const char *[]){EVERYTHING, "worlds=270", NULL}, &model, NULL) ||
        !qfleet_simulation_create(model, &threaded, &simulation, NULL) ||
        !qfleet_step(simulation, 20, NULL) || !qfleet_fingerprint(simulation, result, NULL) ||
        fegetround() != FE_UPWARD)
        *(uint64_t *)result = 0;
    qfleet_simulation_free(simulation);
    qfleet_model_free(model);
    return NULL;
}

static void the_callers_threads_and_rounding_change_nothing_and_are_kept(void **state) {
    pthread_t threads[3];
    uint64_t results[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_rounding_upwards, &results[i]), 0);
    qfleet_model *model = MODEL(EVERYTHING, "worlds=270");
    qfleet_simulation *simulation = stepped(model, native, 20);
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(results[i], fingerprint_of(simulation));
    }
    qfleet_simulation_free(simulation);
    qfleet_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_results_depend_on_no_option_and_on_no_size_of_step),
        cmocka_unit_test(worlds_that_are_reset_end_as_new_ones_would),
        cmocka_unit_test(a_reset_forgets_one_worlds_results_and_may_give_it_another_number),
        cmocka_unit_test(a_restored_simulation_goes_on_as_the_saved_one_does),
        cmocka_unit_test(traffic_is_reset_and_restored_and_shows_only_the_cars_on_the_road),
        cmocka_unit_test(
            a_world_reset_with_a_seed_and_settings_observes_what_a_model_of_those_does),
        cmocka_unit_test(bytes_that_are_refused_change_nothing),
        cmocka_unit_test(each_world_obeys_its_own_orders),
        cmocka_unit_test(mistakes_are_named_and_leave_the_simulation_whole),
        cmocka_unit_test(the_callers_threads_and_rounding_change_nothing_and_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
