#include "sim/calibration/tile_motion.h"

#include <string.h>

#include "agents/control/steering.h"

#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define WIDE_WHERE_POSSIBLE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_WHERE_POSSIBLE
#endif

void step_form_make(StepForm *form, const VehicleSpec specs[TILE_LANES], double step_s) {
    const double rate_hz = 1 / step_s;
    const int32_t substeps = vehicle_substeps(rate_hz);
    form->model = (Model){.step_s = (float)step_s,
                          .steps_per_s = (float)rate_hz,
                          .substeps = substeps,
                          .substep_s = (float)(step_s / substeps)};
    for (int lane = 0; lane < TILE_LANES; lane++) {
        const double unlimited_speed = 1e6;
        vehicle_model_store(&form->vehicle, lane,
                            vehicle_spec_drive(&specs[lane], unlimited_speed, 0, rate_hz));
        qf_chassis_store(&form->chassis, lane, vehicle_spec_chassis(&specs[lane], rate_hz));
        qf_tyres_store(&form->tyres, lane, vehicle_spec_tyres(&specs[lane], rate_hz));
    }
}

// At this moment, and not over a step: the turn of a short roll with the servo at rest.
INLINE void yaw_rates_find(TileMotion *restrict motion, const StepForm *restrict form) {
    const float roll_s = 0.01f;
    for (int lane = 0; lane < TILE_LANES; lane++) {
        const Body body = {.travel = motion->body.speed[lane] * roll_s,
                           .steering = motion->body.steering[lane]};
        const Motion rolled = body_move(qf_chassis_load(&form->chassis, lane), body, body.steering);
        motion->earlier_yaw_rate[lane] = motion->yaw_rate[lane];
        motion->yaw_rate[lane] =
            choose_float(mask_of(form->tyres.slips[lane] > 0), motion->slip.yaw_rate[lane],
                         angle_to_radians(rolled.body.heading) * (1 / roll_s));
    }
}

WIDE_WHERE_POSSIBLE static void tile_slip(TileMotion *restrict motion,
                                          const StepForm *restrict form,
                                          const float *restrict commands) {
    for (int32_t substep = 0; substep < form->model.substeps; substep++) {
        for (int lane = 0; lane < TILE_LANES; lane++) {
            const QfSlipping next =
                qf_body_slip(&form->model, qf_chassis_load(&form->chassis, lane),
                             qf_tyres_load(&form->tyres, lane), body_load(&motion->body, lane),
                             qf_slip_load(&motion->slip, lane), commands[lane], substep);
            body_store(&motion->body, lane, next.body);
            qf_slip_store(&motion->slip, lane, next.slip);
        }
    }
}

void tile_begin(TileMotion *motion, const StepForm *form, const float speeds[TILE_LANES],
                const float steerings[TILE_LANES], bool in_substeps) {
    enum { SETTLING_STEPS = 30 };
    *motion = (TileMotion){0};
    for (int lane = 0; lane < TILE_LANES; lane++) {
        motion->body.speed[lane] = motion->slip.first_speed[lane] = speeds[lane];
        motion->body.steering[lane] = steerings[lane];
    }
    for (int step = 0; in_substeps && step < SETTLING_STEPS; step++)
        tile_slip(motion, form, steerings);
    yaw_rates_find(motion, form);
    for (int lane = 0; lane < TILE_LANES; lane++) {
        motion->earlier_yaw_rate[lane] = motion->yaw_rate[lane];
    }
}

WIDE_WHERE_POSSIBLE void commands_add(Commands *restrict commands, const StepForm *restrict form,
                                      const float throttle_limits[restrict TILE_LANES],
                                      const float delays[restrict TILE_LANES], float delay,
                                      float share, float throttle, float steering) {
    for (int lane = 0; lane < TILE_LANES; lane++) {
        const float own = choose_float(mask_of(delays[lane] == delay), share, 0.0f);
        commands->throttle[lane] +=
            own * within(throttle, -throttle_limits[lane], throttle_limits[lane]);
        commands->steering[lane] +=
            own * steering_limit(qf_chassis_load(&form->chassis, lane), steering);
    }
}

WIDE_WHERE_POSSIBLE void tile_throttle(TileMotion *restrict motion, const StepForm *restrict form,
                                       const float throttles[restrict TILE_LANES],
                                       bool in_substeps) {
    for (int lane = 0; lane < TILE_LANES; lane++) {
        const VehicleModel vehicle = vehicle_model_load(&form->vehicle, lane);
        const Body body = body_load(&motion->body, lane);
        qf_slip_store(&motion->slip, lane,
                      qf_slip_begin(qf_slip_load(&motion->slip, lane), body.speed));
        body_store(&motion->body, lane,
                   body_throttle(&form->model, &vehicle, body, throttles[lane]));
    }
    if (!in_substeps)
        return;
    for (int lane = 0; lane < TILE_LANES; lane++) {
        body_store(&motion->body, lane,
                   qf_body_grip(&form->model, qf_tyres_load(&form->tyres, lane),
                                body_load(&motion->body, lane), motion->slip.first_speed[lane]));
    }
}

WIDE_WHERE_POSSIBLE void tile_steer(TileMotion *restrict motion, const StepForm *restrict form,
                                    const float commands[restrict TILE_LANES], bool in_substeps) {
    memcpy(motion->earlier_heading, motion->body.heading, sizeof motion->earlier_heading);
    if (in_substeps) {
        tile_slip(motion, form, commands);
    } else {
        for (int lane = 0; lane < TILE_LANES; lane++) {
            const Motion next = body_move(qf_chassis_load(&form->chassis, lane),
                                          body_load(&motion->body, lane), commands[lane]);
            body_store(&motion->body, lane, next.body);
            motion->slip.shift_x[lane] = next.shift.x;
            motion->slip.shift_y[lane] = next.shift.y;
        }
    }
    for (int lane = 0; lane < TILE_LANES; lane++) {
        motion->x[lane] += motion->slip.shift_x[lane];
        motion->y[lane] += motion->slip.shift_y[lane];
    }
    yaw_rates_find(motion, form);
}

WIDE_WHERE_POSSIBLE void tile_pose_recall(const TileMotion *restrict motion, float steps_ago,
                                          const float delays[restrict TILE_LANES], float delay,
                                          float *restrict xs, float *restrict ys,
                                          Angle *restrict headings) {
    for (int lane = 0; lane < TILE_LANES; lane++) {
        const uint32_t is_due = mask_of(delays[lane] == delay);
        const Angle heading = motion->body.heading[lane];
        const float turn = angle_to_radians(heading - motion->earlier_heading[lane]);
        xs[lane] = choose_float(
            is_due, (float)(motion->x[lane] - steps_ago * motion->slip.shift_x[lane]), xs[lane]);
        ys[lane] = choose_float(
            is_due, (float)(motion->y[lane] - steps_ago * motion->slip.shift_y[lane]), ys[lane]);
        headings[lane] =
            choose_uint32_t(is_due, heading - angle_from_radians(steps_ago * turn), headings[lane]);
    }
}
