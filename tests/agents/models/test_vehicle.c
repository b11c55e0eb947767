#include "agents/models/vehicle.h"
#include "scenarios.h"
#include "sim/settings/vehicle_models.h"

static Model model_with(const char *setting, const char *another) {
    Scenario scenario = SCENARIO(setting, another);
    const Model model = scenario.job.model;
    scenario_free(&scenario);
    return model;
}

static float speed_after(const char *setting, float throttle, double seconds) {
    const Model model = model_with(setting, "control_rate=100");
    float speed = 0;
    for (long step = 0; step < lround(seconds * 100); step++)
        speed += motor_speed_change(&model.car.vehicle, speed, throttle);
    return speed;
}

// The speeds were measured on one QCar 2, and in QLabs: github.com/kslhuy/QCar2_Cran.
static void steady_speeds_match_the_measured_ones(void **state) {
    assert_near(speed_after("fleet.model=qcar2", 0.10f, 10), 0.296, 0.03);
    assert_near(speed_after("fleet.model=qcar2", 0.14f, 10), 0.565, 0.03);
    assert_near(speed_after("fleet.model=qcar2", 0.18f, 10), 0.821, 0.03);
    assert_near(speed_after("fleet.model=qcar2", 0.22f, 10), 1.127, 0.03);
    assert_near(speed_after("fleet.model=qcar2-qlabs", 0.10f, 10), 0.623, 0.03);
    assert_near(speed_after("fleet.model=qcar2-qlabs", 0.14f, 10), 0.894, 0.03);
    assert_near(speed_after("fleet.model=qcar2", 0.05f, 10), 0, 0); // within the dead band
}

static void the_motor_rises_with_its_time_constant(void **state) {
    assert_near(speed_after("fleet.model=qcar1", 0.1f, 1.72), 1.4 * (1 - exp(-1)), 1e-5);
    assert_near(speed_after("fleet.model=qcar2", 0.153f, 0.45), 0.662 * (1 - exp(-1)), 1e-5);
}

static void the_drive_lag_is_exact_at_any_rate_with_or_without_a_motor(void **state) {
    static const char *const models[] = {"fleet.model=lag", "fleet.model=qcar2"};
    static const char *const rates[] = {"control_rate=20", "control_rate=1000"};
    for (int i = 0; i < 4; i++) {
        const Model model = model_with(models[i / 2], rates[i % 2]);
        Body body = {0};
        for (long step = 0; step < lroundf(0.3f * model.steps_per_s); step++)
            body = body_drive(&model, &model.car.vehicle, body, 1);
        assert_near(body.accel, 1 - exp(-3), 1e-4);
        assert_near(body.speed, 0.3 - 0.1 * (1 - exp(-3)), 1e-5);
    }
}

static void a_car_brakes_to_rest_and_does_not_reverse(void **state) {
    const Model model = model_with("fleet.model=qcar2", "control_rate=100");
    Body body = {.speed = 0.4f};
    for (int step = 0; step < 200; step++) {
        body = body_drive(&model, &model.car.vehicle, body, -1.5f);
        assert_true(body.speed >= 0 && body.travel >= 0);
    }
    assert_near(body.speed, 0, 0);
    assert_near(body.accel, 0, 0);
}

// A first-order lag gives a (t - tau (1 - exp(-t / tau))), whichever way the car rolls.
static void a_reversing_car_accelerates_through_its_lag(void **state) {
    static const char *const models[] = {"fleet.model=qcar2", "fleet.model=lag"};
    for (int i = 0; i < 2; i++) {
        const Model model = model_with(models[i], "control_rate=100");
        Body body = {.speed = -0.5f};
        for (int step = 1; step <= 30; step++) {
            body = body_reverse(&model, &model.car.vehicle, body, 1);
            assert_near(body.speed, -0.5 + 0.01 * step + 0.1 * expm1(-0.1 * step), 1e-5);
        }
    }
}

static void steady_steering_traces_the_bicycles_circle(void **state) {
    const double steering = 0.4;
    const double slip = atan(tan(steering) / 2);
    const double radius = 0.256 / (2 * sin(slip));
    Body body = {.steering = (float)steering, .travel = 0.05f};
    double x = 0;
    double y = 0;
    for (int step = 1; step <= 200; step++) {
        const Motion motion =
            body_move(vehicle_spec_chassis(&vehicle_model_specs[0], 20), body, (float)steering);
        body = motion.body;
        x += motion.shift.x;
        y += motion.shift.y;
        const double course = slip + step * 0.05 / radius;
        assert_near(x, radius * (sin(course) - sin(slip)), 1e-5);
        assert_near(y, radius * (cos(slip) - cos(course)), 1e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_speeds_match_the_measured_ones),
        cmocka_unit_test(the_motor_rises_with_its_time_constant),
        cmocka_unit_test(the_drive_lag_is_exact_at_any_rate_with_or_without_a_motor),
        cmocka_unit_test(a_car_brakes_to_rest_and_does_not_reverse),
        cmocka_unit_test(a_reversing_car_accelerates_through_its_lag),
        cmocka_unit_test(steady_steering_traces_the_bicycles_circle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
