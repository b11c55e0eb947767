// The stages that decide each car's acceleration and steering.
#pragma once

#include "agents/control/leader.h"
#include "agents/control/steering.h"
#include "agents/stages/nearest.h"
#include "agents/stages/strays_sight.h"
#include "agents/traffic/outlook.h"

// What is the same for all of a tile's cars at one control step.
typedef struct {
    GLOBAL CarTile *cars;
    Belief belief;
    GLOBAL const InboxTile *links;
    int32_t link_count;
    Moment now;
    GLOBAL const int32_t *start_ticks;
    GLOBAL const QfCourseTile *course; // the rest is for a network
    GLOBAL const QfNeighbourTile *neighbours;
    GLOBAL const Vector *landmarks;
} Scene;

INLINE Scene scene_of(const Model *model, const Fleet *fleet, int32_t tile, Moment now) {
    const int32_t network_tile = qf_on_network(model) ? tile : 0;
    const Scene scene = {fleet->cars + tile,
                         belief_of(model, fleet, tile),
                         fleet->inboxes + fleet->plans[tile].first_inbox,
                         fleet->plans[tile].link_count,
                         now,
                         qf_episodes_of(model, fleet, tile)->start_tick,
                         fleet->courses + network_tile,
                         qf_neighbours_of(model, fleet, network_tile),
                         fleet->landmarks};
    return scene;
}

// What only a network has. On a route it is as on a road with no junction.
INLINE void qf_car_orient(const Model *model, Scene scene, int lane, Car *car) {
    const QfNextJunction none = {QF_NONE, QF_FAR_M, 0.0f, 0.0f, QF_NO_LIGHT, false};
    car->junction = none;
    car->ahead = car->id ? car->id - 1 : model->vehicles - 1;
    car->wanted_speed = car->x = car->y = car->heading = 0.0f;
    if (!qf_on_network(model))
        return;
    const QfCourse course = qf_course_load(scene.course, lane);
    const int32_t waypoint = scene.belief.place->waypoint[lane];
    car->index = course.place;
    car->ahead = course.ahead;
    car->wanted_speed = course.wanted_speed;
    car->x = model->network.origin.x + (scene.landmarks[waypoint].x + scene.belief.place->x[lane]);
    car->y = model->network.origin.y + (scene.landmarks[waypoint].y + scene.belief.place->y[lane]);
    car->heading = angle_to_radians(scene.belief.heading[lane]);
    car->junction.number = course.junction;
    car->junction.distance = course.junction_distance - car->inbox.travel;
    car->junction.length = course.junction_length;
    car->junction.turn = course.junction_turn;
    car->junction.light = course.light;
    car->junction.has_right_of_way = course.has_right_of_way != 0;
}

// Whatever of this a controller does not read, the compiler leaves out.
INLINE Car car_of(const Model *model, const FollowerModel *follower, Scene scene, int lane) {
    const Range range = range_load(scene.belief.range, lane);
    const Moment now = {scene.now.tick - scene.start_ticks[lane], scene.now.step};
    const Inbox inbox = {model,
                         scene.links,
                         lane,
                         now.tick,
                         now.step,
                         scene.belief.place->mark[lane],
                         scene.belief.place->along[lane],
                         scene.neighbours,
                         scene.belief.speed[lane] * ((float)scene.now.step * model->step_s),
                         0};
    Car car;
    car.index = car.id = (int32_t)scene.cars->identity.position[lane];
    car.time = (float)steps_until(model, now) * model->step_s;
    car.step = model->step_s;
    car.speed = scene.belief.speed[lane];
    car.accel = scene.cars->body.accel[lane];
    car.gap = range.gap + range.gap_rate * ((float)scene.now.step * model->step_s);
    car.gap_rate = range.gap_rate;
    car.last_command = scene.cars->command.accel[lane];
    car.length = model->length_m;
    car.headway = follower->headway_s;
    car.standstill = follower->standstill_m;
    car.headway_blend = follower->headway_blend;
    car.link_count = scene.link_count;
    car.fall_back = false;
    car.inbox = inbox;
    qf_car_orient(model, scene, lane, &car);
    car_listen(&car);
    return car;
}

// A car at rest asks for no braking, which its beacon would pass down the platoon.
INLINE float command_limit(const VehicleModel *vehicle, float speed, float wanted) {
    const float least = choose_float(mask_of(speed == 0.0f), 0.0f, -vehicle->max_brake);
    return settled(within(wanted, least, vehicle->max_accel));
}

INLINE QfLatestScan qf_latest_scan(const Model *model, const Fleet *fleet, Tile tile, int lane,
                                   Inbox now) {
    QfLatestScan scan = {0, 0.0f, 0.0f, 0.0f, fleet->scans};
    if (!model_uses(model, QF_FEATURE_LIDAR))
        return scan;
    GLOBAL const QfLidar *lidar = fleet->lidars + (int64_t)tile.index * TILE_LANES + lane;
    scan.beams = lidar->model.beams;
    scan.age = qf_age_steps(model, now.tick, now.step - lidar->step, lidar->tick) * model->step_s;
    scan.first_angle = lidar->model.first_angle;
    scan.angle_step = lidar->model.angle_step;
    scan.distances += (int64_t)lidar->row * model->surroundings.most_beams;
    return scan;
}

// A controller file has scans. It also has memory, which changes only if the mask `is_used` is set.
INLINE float car_command(const Fleet *fleet, Tile tile, int lane, Controller controller,
                         const FollowerModel *follower, Car *car, uint32_t is_used) {
    if (controller < CONTROLLER_FIRST_FILE)
        return follower_command(controller, car, follower->gains);
    car->lidar = qf_latest_scan(car->inbox.model, fleet, tile, lane, car->inbox);
    GLOBAL MemoryTile *kept = fleet->memories + tile.index;
    UNROLLED for (int i = 0; i < MEMORY_FLOATS; i++) {
        car->memory[i] = kept->floats[i][lane];
    }
    const float command = follower_command(controller, car, follower->gains);
    UNROLLED for (int i = 0; i < MEMORY_FLOATS; i++) {
        kept->floats[i][lane] = choose_float(is_used, car->memory[i], kept->floats[i][lane]);
    }
    return command + (command - command); // infinity becomes NaN, which no limit hides
}

// On a network most controllers, and the fallback, leave a car to cruise until it is near the one
// ahead. They are made for small errors, and would take ten seconds or more over each metre.
INLINE float qf_command_or_cruise(Controller controller, const FollowerModel *follower, Car *car,
                                  float command) {
    const float headway = choose_float(mask_of(car->fall_back), follower->fallback_s, car->headway);
    const bool is_far = car->gap > car->standstill + headway * car->speed + 0.25f * car->length;
    const bool closes_by_itself = controller == CONTROLLER_PLOEG || controller == CONTROLLER_IDM ||
                                  controller >= CONTROLLER_EXTERNAL;
    const bool cruises = is_far & (car->fall_back | !closes_by_itself);
    car->fall_back &= !is_far;
    return choose_float(mask_of(cruises), QF_FAR_M, command);
}

// For the cars that have this controller. Returns whether any car needs cars_fall_back.
INLINE bool cars_control(const Model *model, const Fleet *fleet, Tile tile, Scene scene,
                         Controller controller, bool mixed) {
    GLOBAL CarTile *cars = scene.cars;
    QfFlags is_wary;
    FOR_EACH_LANE (lane, tile) {
        CarModel own = car_model(model, fleet, tile, lane, mixed);
        Car car = car_of(model, &own.follower, scene, lane);
        const float speed = car.speed;
        if (qf_on_network(model) && controller == CONTROLLER_IDM)
            own.follower.gains[QF_IDM_V0] =
                at_most(own.follower.gains[QF_IDM_V0], at_least(car.wanted_speed, 1e-3f));
        const uint32_t is_ours =
            mixed ? mask_of(own.follower.controller == (int32_t)controller) : ~0u;
        const uint32_t is_used =
            is_ours & (qf_on_network(model) ? scene.course->on_road[lane]
                                            : mask_of((car.index | model->leader.follows) != 0));
        float wanted = car_command(fleet, tile, lane, controller, &own.follower, &car, is_used);
        if (qf_on_network(model))
            wanted = qf_command_or_cruise(controller, &own.follower, &car, wanted);
        const float command = command_limit(&own.vehicle, speed, wanted);
        const uint32_t stale =
            choose_uint32_t(is_ours, (uint32_t)car.fall_back & is_used, cars->wariness.stale[lane]);
        cars->command.accel[lane] = choose_float(is_ours, command, cars->command.accel[lane]);
        cars->wariness.stale[lane] = stale;
        QF_FLAG(is_wary, tile, lane) = stale | float_to_bits(cars->wariness.caution[lane]);
    }
    return qf_any_flag(&is_wary, tile);
}

INLINE float qf_drive_lag_s(const Model *model, const VehicleModel *vehicle) {
    return model->step_s * (1.0f - vehicle->drive.mean_blend) / vehicle->drive.blend;
}

// On a network: whatever its controller asks, a car keeps to a speed from
// which it can stop within its room. It reckons from where the drive's lag will have taken it, and
// its gain makes the last of the approach critically damped.
INLINE float qf_most_command(const Model *model, const VehicleModel *vehicle, float room,
                             float obstacle_speed, float speed, float drive, int32_t step) {
    const float lag_s = qf_drive_lag_s(model, vehicle);
    const float left = room - (speed - obstacle_speed) * ((float)step * model->step_s + lag_s);
    const float safe = qf_safe_speed(model, vehicle->max_brake, left, obstacle_speed);
    const float eased = 4.0f / qf_easing_s(model) * (safe - (speed + drive * lag_s));
    return choose_float(mask_of(safe < qf_standing_speed(model)),
                        at_most(eased, -0.125f * vehicle->max_brake), eased);
}

INLINE void qf_cars_restrain(const Model *model, const Fleet *fleet, Tile tile, Scene scene,
                             bool mixed) {
    GLOBAL CarTile *cars = scene.cars;
    FOR_EACH_LANE (lane, tile) {
        const CarModel own = car_model(model, fleet, tile, lane, mixed);
        const QfCourse course = qf_course_load(scene.course, lane);
        const float speed = cars->body.speed[lane];
        const float stop = qf_most_command(model, &own.vehicle, course.room, course.obstacle_speed,
                                           speed, cars->body.drive[lane], scene.now.step);
        const Reference cruise = {course.speed_limit, 0.0f, 0.0f};
        const float most = at_most(stop, reference_command(cruise, scene.belief.speed[lane]));
        const float command =
            command_limit(&own.vehicle, speed, at_most(cars->command.accel[lane], most));
        cars->command.accel[lane] = choose_float(course.on_road, command, 0.0f);
    }
}

// Each leader's Reference and `stop_brake`. They are indexed from the caller's first lane.
typedef struct {
    float speed[TILE_LANES], accel[TILE_LANES], catch_up[TILE_LANES], stop_brake[TILE_LANES];
} QfLeaderAims;

INLINE void qf_leader_aim(QfLeaderAims *aims, int index, Reference reference, float stop_brake) {
    aims->speed[index] = reference.speed;
    aims->accel[index] = reference.accel;
    aims->catch_up[index] = reference.catch_up;
    aims->stop_brake[index] = stop_brake;
}

// Unless worlds differ, the search for the knot runs once a tile and not once a car.
INLINE void qf_leaders_aim(const Model *model, const Fleet *fleet, Tile tile, Moment now,
                           QfLeaderAims *aims) {
    if (!model->worlds_differ) {
        const Reference reference =
            leader_reference(model, &model->leader, fleet->knots, steps_until(model, now));
        QF_AS_VECTOR for (int index = 0; index < tile.end_lane - tile.first_lane; index++) {
            qf_leader_aim(aims, index, reference, model->leader.stop_brake);
        }
        return;
    }
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        GLOBAL const QfLeaderPlan *plan =
            fleet->leader_plans + fleet->episodes[tile.index].leader_plan[lane];
        const LeaderModel leader = plan->leader;
        const Reference reference = leader_reference(
            model, &leader, leader.knot_count > QF_OWN_KNOTS ? fleet->knots : plan->knots,
            steps_until(model, qf_own_moment(model, fleet, tile, lane, now)));
        qf_leader_aim(aims, lane - tile.first_lane, reference, leader.stop_brake);
    }
}

INLINE void cars_lead(const Model *model, const Fleet *fleet, Tile tile, Scene scene,
                      const QfLeaderAims *aims, bool mixed) {
    GLOBAL CarTile *cars = scene.cars;
    FOR_EACH_LANE (lane, tile) {
        const int index = lane - tile.first_lane;
        const Reference reference = {aims->speed[index], aims->accel[index], aims->catch_up[index]};
        const CarModel own = car_model(model, fleet, tile, lane, mixed);
        const float speed = scene.belief.speed[lane];
        const float lag_s = qf_drive_lag_s(model, &own.vehicle);
        const float wanted = leader_command(model, reference, aims->stop_brake[index],
                                            place_load(scene.belief.place, lane), speed,
                                            cars->body.drive[lane] * lag_s);
        cars->command.accel[lane] =
            choose_float(mask_of(cars->identity.position[lane] == 0),
                         command_limit(&own.vehicle, speed, wanted), cars->command.accel[lane]);
    }
}

INLINE void cars_fall_back(const Model *model, const Fleet *fleet, Tile tile, Scene scene,
                           bool mixed) {
    GLOBAL CarTile *cars = scene.cars;
    FOR_EACH_LANE (lane, tile) {
        const CarModel own = car_model(model, fleet, tile, lane, mixed);
        const Car car = car_of(model, &own.follower, scene, lane);
        Wariness wariness = wariness_load(&cars->wariness, lane);
        const float change =
            choose_float(-wariness.stale, model->caution_per_step, -model->caution_per_step);
        wariness.caution = within(wariness.caution + change, 0.0f, 1.0f);
        const float wanted = fallback_command(&own.follower, car, wariness, car.last_command);
        cars->command.accel[lane] =
            choose_float(mask_of(wariness.caution > 0.0f),
                         command_limit(&own.vehicle, car.speed, wanted), car.last_command);
        wariness_store(&cars->wariness, lane, wariness);
        fleet->scores[tile.index].fallback_steps[lane] += wariness.stale;
    }
}

// Each controller gets its own copy of the loop, and the choice is made outside the lanes.
#define CONTROL_WITH(ID, name, Gains, hears, has_headway)                                          \
    if (model_uses(model, FEATURE_FIRST_CONTROLLER << (CONTROLLER_##ID)))                          \
        any_wary |= cars_control(model, fleet, tile, scene, CONTROLLER_##ID, mixed);

INLINE void cars_follow(const Model *model, const Fleet *fleet, Tile tile, Scene scene,
                        bool mixed) {
    bool any_wary = false;
    CONTROLLERS(CONTROL_WITH)
#ifdef HAS_CONTROLLER_FILES
    UNROLLED for (int file = 0; file < MAX_CONTROLLER_FILES; file++) {
        CONTROL_WITH(FIRST_FILE + file, , , , )
    }
#endif
    if (qf_may_have_strays(model, fleet, tile))
        any_wary |= qf_strays_make_wary(model, fleet, tile, mixed);
    if (any_wary)
        cars_fall_back(model, fleet, tile, scene, mixed);
}

INLINE void stage_control(const Model *model, const Fleet *fleet, Tile tile, Moment now) {
    const bool differ = model_uses(model, FEATURE_MIXED);
    const Scene scene = scene_of(model, fleet, tile.index, now);
    if (fleet->plans[tile.index].has_followers)
        EITHER_WAY(mixed, differ, cars_follow(model, fleet, tile, scene, mixed));
    if (qf_on_network(model)) {
        EITHER_WAY(mixed, differ, qf_cars_restrain(model, fleet, tile, scene, mixed));
    } else if (fleet->plans[tile.index].has_leaders) {
        QfLeaderAims aims;
        qf_leaders_aim(model, fleet, tile, now, &aims);
        EITHER_WAY(mixed, differ, cars_lead(model, fleet, tile, scene, &aims, mixed));
    }
}

INLINE void cars_steer_by_stanley(const Model *model, const Fleet *fleet, QfSpan span) {
    QF_SPAN_ARRAY(float, x);
    QF_SPAN_ARRAY(float, y);
    QF_SPAN_ARRAY(int32_t, waypoints);
    QfNearest nearest[QF_SPAN_TILES];
    QF_SPAN_ARRAY(float, cross_tracks);
    QF_SPAN_ARRAY(Angle, path_headings);
#define QF_AXLE(name) QF_ENTRY(name, span, tile, lane)
    QF_FOR_EACH_TILE (tile, span) {
        const Belief belief = belief_of(model, fleet, tile.index);
        FOR_EACH_LANE (lane, tile) {
            const Place axle = qf_car_place_advance(
                model, fleet, tile, lane,
                stanley_front_axle(qf_chassis_of(model, fleet, tile, lane),
                                   place_load(belief.place, lane), belief.heading[lane]));
            QF_AXLE(x) = axle.x;
            QF_AXLE(y) = axle.y;
            QF_AXLE(waypoints) = axle.waypoint;
        }
    }
    qf_span_fetch_nearest(fleet, span, waypoints, nearest);
    QF_FOR_EACH_TILE (tile, span) {
        const Belief belief = belief_of(model, fleet, tile.index);
        FOR_EACH_LANE (lane, tile) {
            Place axle = place_load(belief.place, lane);
            axle.x = QF_AXLE(x);
            axle.y = QF_AXLE(y);
            axle = qf_place_settle(axle, nearest, span, tile, lane);
            QF_AXLE(cross_tracks) = axle.cross_track;
            QF_AXLE(path_headings) = axle.path_heading;
        }
    }
    QF_FOR_EACH_TILE (tile, span) {
        const Belief belief = belief_of(model, fleet, tile.index);
        FOR_EACH_LANE (lane, tile) {
            Place axle = {0};
            axle.cross_track = QF_AXLE(cross_tracks);
            axle.path_heading = QF_AXLE(path_headings);
            fleet->cars[tile.index].command.steering[lane] = steering_limit(
                qf_chassis_of(model, fleet, tile, lane),
                stanley_command(model, axle, belief.heading[lane], belief.speed[lane]));
        }
    }
}

INLINE void cars_steer_by_pursuit(const Model *model, const Fleet *fleet, Tile tile,
                                  Belief belief) {
    FOR_EACH_LANE (lane, tile) {
        const QfChassis chassis = qf_chassis_of(model, fleet, tile, lane);
        const Place place = place_load(belief.place, lane);
        const Advance advance = qf_car_advance(model, fleet, tile, lane, place,
                                               qf_pursuit_reach(model, chassis, place));
        fleet->cars[tile.index].command.steering[lane] =
            steering_limit(chassis, pursuit_command(model, chassis, fleet->waypoints, place,
                                                    belief.heading[lane], advance));
    }
}

INLINE void qf_cars_hasten_servos(const Model *model, const Fleet *fleet, Tile tile) {
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    FOR_EACH_LANE (lane, tile) {
        cars->command.steering[lane] =
            qf_servo_command(qf_chassis_of(model, fleet, tile, lane), cars->body.steering[lane],
                             cars->command.steering[lane]);
    }
}

INLINE void qf_placed_cars_go_straight(const Model *model, const Fleet *fleet, Tile tile) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++)
        if (qf_is_placed(model, fleet, tile, lane))
            fleet->cars[tile.index].command.steering[lane] = 0.0f;
}

INLINE void cars_obey(const Model *model, const Fleet *fleet, Tile tile, bool mixed) {
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    FOR_EACH_LANE (lane, tile) {
        const Order order = qf_order_of(model, fleet, tile, lane);
        const CarModel own = car_model(model, fleet, tile, lane, mixed);
        cars->command.accel[lane] =
            choose_float(mask_of((order.flags & ORDER_ACCEL) != 0),
                         command_limit(&own.vehicle, cars->body.speed[lane], order.drive),
                         cars->command.accel[lane]);
        cars->command.steering[lane] =
            choose_float(mask_of((order.flags & ORDER_STEERING) != 0),
                         steering_limit(qf_chassis_of(model, fleet, tile, lane), order.steering),
                         cars->command.steering[lane]);
    }
}

// Orders come last, and replace both commands.
INLINE void stage_steer(const Model *model, const Fleet *fleet, QfSpan span) {
    if (!model_uses(model, FEATURE_PURSUIT))
        cars_steer_by_stanley(model, fleet, span);
    QF_FOR_EACH_TILE (tile, span) {
        if (model_uses(model, FEATURE_PURSUIT))
            cars_steer_by_pursuit(model, fleet, tile, belief_of(model, fleet, tile.index));
        if (qf_on_network(model))
            qf_cars_hasten_servos(model, fleet, tile);
        if (qf_on_network(model) && model->network.has_placed_cars)
            qf_placed_cars_go_straight(model, fleet, tile);
        if (model_uses(model, FEATURE_EXTERNAL))
            EITHER_WAY(mixed, model_uses(model, FEATURE_MIXED),
                       cars_obey(model, fleet, tile, mixed));
    }
}
