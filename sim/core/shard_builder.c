#include "sim/core/shard_builder.h"

#include <math.h>
#include <sys/param.h>

#include "base/search.h"
#include "gpu/schedule_index.h"
#include "sim/core/traffic_builder.h"

static int32_t position_of(const Job *job, int32_t car) {
    return car % job->plan.topology.vehicles;
}

// With those of spare worlds, which are stepped like any other and never tallied.
static int32_t cars_stepped(const ShardPlan *shard_plan) {
    return MAX(shard_plan->block.count, layout_grouped_cars(shard_plan->shape.layout));
}

// A spare lane after them has a copy of the last car.
static int32_t car_in(const ShardPlan *shard_plan, int32_t slot) {
    return shard_plan->block.first +
           layout_car(shard_plan->shape.layout, MIN(slot, cars_stepped(shard_plan) - 1));
}

static int32_t tile_link_count(const Job *job, const ShardPlan *shard_plan, int32_t tile) {
    int32_t most = 0;
    for (int32_t slot = tile * TILE_LANES; slot < (tile + 1) * TILE_LANES; slot++)
        most = MAX(most, topology_sender_count(&job->plan.topology,
                                               position_of(job, car_in(shard_plan, slot))));
    return most;
}

// On a closed route the leader sees the last car, and strays and scans may see any. The rings that
// a leap needs are large, and are not worth having for one of a few ticks.
static bool leaps_from_front(const Job *job, Block block) {
    enum { LONG_PLATOON = 1024 };
    return job->model.vehicles >= LONG_PLATOON && block.count >= job->model.vehicles &&
           (int64_t)block.count * job->model.steps_per_tick <=
               MOST_LEAP_CAR_STEPS / (PLATOON_LEAP_TICKS / 2) &&
           !job->run.realtime && !job->run.tracing && !job->run.recording &&
           job->run.engine.backend != BACKEND_OPENCL && !qf_on_network(&job->model) &&
           !job->plan.closed && !job->zones.count && !shard_has_world_slots(&job->model) &&
           topology_hears_only_ahead(&job->plan.topology);
}

ShardPlan shard_builder_plan(const Job *job, int32_t worker) {
    if (qf_in_city(&job->model))
        return (ShardPlan){.worker = worker};
    const Block block = plan_block(&job->plan, worker);
    ShardPlan shard_plan = {.worker = worker,
                            .block = block,
                            .shape = {.cars = block.count,
                                      .replayed = job_replayed_cars_of(job, worker),
                                      .layout = layout_for(block.count, job->model.vehicles)}};
    shard_plan.shape.leaps_from_front = leaps_from_front(job, block);
    if (shard_plan.shape.leaps_from_front)
        shard_plan.shape.layout.group_count = 0;
    shard_plan.imports = plan_imports(&job->plan, worker, &shard_plan.shape.ghosts);
    for (int32_t tile = 0; tile < shard_tiles(shard_plan.shape); tile++) {
        const int32_t links = tile_link_count(job, &shard_plan, tile);
        shard_plan.shape.inbox_tiles += MAX(links, 1);
    }
    return shard_plan;
}

static int32_t slot_of(const ShardPlan *shard_plan, int32_t car) {
    if (car >= shard_plan->block.first && car < shard_plan->block.first + cars_stepped(shard_plan))
        return layout_slot(shard_plan->shape.layout, car - shard_plan->block.first);
    return shard_first_ghost_slot(shard_plan->shape) +
           search_rank(shard_plan->imports, shard_plan->shape.ghosts, sizeof car, car);
}

static Place place_at(const Job *job, int32_t index, uint32_t mark, float along) {
    const Waypoint waypoint = job->route.waypoints[index];
    const Vector tangent = direction_of(waypoint.heading);
    const Place at_waypoint = {index,
                               mark,
                               waypoint.x,
                               waypoint.y,
                               tangent.x,
                               tangent.y,
                               0.0f + along * tangent.x,
                               .y = 0.0f + along * tangent.y}; // never -0
    return qf_on_network(&job->model)
               ? place_project(place_anchor(job->route.waypoints, at_waypoint))
               : place_locate(&job->model.route, job->route.waypoints, at_waypoint);
}

static const Exception *posed_car(const Job *job, int32_t position) {
    const Exception *car = job_exception(job, position);
    return car && car->has_pose ? car : NULL;
}

// On a route the car is a stray, whose place is made anew in its first step.
static Place posed_place(const Job *job, const Exception *car) {
    const Waypoint waypoint = job->route.waypoints[car->anchor];
    const Point origin = job->route.points[car->anchor];
    const bool on_network = qf_on_network(&job->model);
    Place place = place_project(
        (Place){car->anchor, on_network ? 0 : (uint32_t)car->anchor, waypoint.x, waypoint.y,
                .x = (float)(car->pose.x - origin.x), .y = (float)(car->pose.y - origin.y),
                .path_heading = waypoint.heading});
    if (on_network)
        place.along = place.cross_track = 0;
    return place;
}

// On a route the last car stands at s = 0.
static Place starting_place(const Job *job, int32_t position) {
    if (posed_car(job, position))
        return posed_place(job, posed_car(job, position));
    if (qf_on_network(&job->model)) {
        const QfTrip *trip = &job->network.trips[position];
        return place_at(job, traffic_builder_first_waypoint(job, position), trip->mark,
                        trip->along);
    }
    const double distance_m = job_starting_distance_m(job, position);
    const int32_t index = (int32_t)fmin(round(distance_m / job->route.spacing_m),
                                        job->model.route.waypoint_count - 1);
    return place_at(job, index, (uint32_t)index,
                    (float)(distance_m - index * job->route.spacing_m));
}

static qf_Stray stray_of(const Job *job, const ShardPlan *shard_plan, int32_t leader) {
    if (shard_plan->block.count < job->model.vehicles)
        return (qf_Stray){.stride = 1};
    return (qf_Stray){
        .first_slot = slot_of(shard_plan, leader),
        .stride = layout_stride(shard_plan->shape.layout, leader - shard_plan->block.first)};
}

// In a part of a world, the entries of cars that it does not import are never read.
static void world_slots_fill(const Job *job, const ShardPlan *shard_plan, Fleet fleet) {
    const int32_t leader = shard_plan->block.first - position_of(job, shard_plan->block.first);
    const bool is_whole = shard_plan->block.count >= job->model.vehicles;
    for (int32_t position = 0; position < job->model.vehicles; position++)
        fleet.world_slots[position] = is_whole ? position : slot_of(shard_plan, leader + position);
    for (int32_t i = 0; i <= job->plan.external_count; i++)
        fleet.externals[i] = i < job->plan.external_count ? job->plan.externals[i] : -1;
}

static void leader_plan_fill(const Job *job, QfLeaderPlan *plan) {
    *plan = (QfLeaderPlan){.leader = job->model.leader};
    for (int32_t i = 0; i < MIN(plan->leader.knot_count, QF_OWN_KNOTS); i++)
        plan->knots[i] = job->knots[i];
}

static void car_add(WorldStart start, const ShardPlan *shard_plan, ShardData *data, int32_t slot,
                    int32_t tick) {
    const Job *job = start.job;
    const Topology *topology = &job->plan.topology;
    const int32_t car = car_in(shard_plan, slot);
    const int32_t position = position_of(job, car);
    const int32_t leader = car - position;
    const int32_t ahead = topology->is_mobile ? -1 : plan_car_ahead(&job->plan, position);
    const Identity identity = {start.number, (uint32_t)position,
                               ahead < 0 ? NO_SLOT : slot_of(shard_plan, leader + ahead),
                               (uint32_t)start.seed, (uint32_t)(start.seed >> 32)};
    const Place place = starting_place(job, position);
    const Exception *posed = posed_car(job, position);
    const int32_t own = layout_car(shard_plan->shape.layout, slot);
    const bool is_spare = own >= shard_plan->block.count;
    const QfEpisode episode = {
        tick, is_spare ? 0 : own / topology->vehicles, job->model.radio.loss_threshold,
        model_uses(&job->model, QF_FEATURE_MIXED_PARTS), job->model.car.follower.standstill_m};
    if (shard_plan->shape.is_resettable && !is_spare && !position)
        leader_plan_fill(job, &data->fleet.leader_plans[episode.leader_plan]);
    if (shard_has_world_slots(&job->model))
        data->fleet.strays[slot] = stray_of(job, shard_plan, leader);
    if (posed && !qf_on_network(&job->model)) {
        qf_stray_leave(&data->fleet.strays[slot], place);
        data->fleet.stray_tiles[slot / TILE_LANES] = 1;
    }
    if (model_uses(&job->model, QF_FEATURE_WALLS))
        data->fleet.wall_contacts[slot] = (QfWallContacts){.is_spare = is_spare};
    if (model_uses(&job->model, QF_FEATURE_LIDAR) && !is_spare)
        data->fleet.lidars[slot] = (QfLidar){job_equipment(job, position)->lidar, .row = own};
    shard_data_place_car(
        data, slot, episode, identity, place,
        (Body){.heading = posed ? angle_of(posed->pose.heading) : place.path_heading,
               .speed = (float)job_initial_speed(job, position)});
    if (model_uses(&job->model, FEATURE_EXTERNAL))
        order_store(&data->fleet.orders[slot / TILE_LANES], slot % TILE_LANES,
                    (Order){.flags = job_car_is_external(job, position) ? ORDER_ACCEL : 0});
    shard_data_equip_car(data, slot, job_car_model(job, position),
                         &job_equipment(job, position)->parts);
    if (qf_on_network(&job->model)) {
        traffic_builder_add_car(job, data, slot, is_spare ? QF_NONE : own / topology->vehicles);
        return;
    }
    const int32_t links = topology_sender_count(topology, position);
    for (int32_t link = 0; link < links; link++) {
        const int32_t sender = topology_sender(topology, position, link);
        const Place there = starting_place(job, sender);
        shard_data_link_car(
            data, slot, link, (uint32_t)sender, slot_of(shard_plan, leader + sender),
            (Beacon){there.mark, there.along, .speed = (float)job_initial_speed(job, sender)});
    }
}

static void tables_fill(const Job *job, const ShardData *data) {
    const Fleet fleet = data->fleet;
    const Point *points = job->route.points;
    shard_data_fill(data, BUFFER_waypoints, job->route.waypoints);
    shard_data_fill(data, BUFFER_knots, job->knots);
    shard_data_fill(data, BUFFER_outages, job->outages);
    shard_data_fill(data, BUFFER_lies, job->lies);
    shard_data_fill(data, BUFFER_wall_nodes, job->walls.nodes);
    shard_data_fill(data, BUFFER_wall_chains, job->walls.chains);
    shard_data_fill(data, BUFFER_beam_directions, job->beam_directions);
    if (qf_on_network(&job->model))
        traffic_builder_fill_tables(job, data);
    for (size_t i = 0; i < data->bytes[BUFFER_landmarks] / sizeof(Vector); i++)
        fleet.landmarks[i] =
            (Vector){(float)(points[i].x - points[0].x), (float)(points[i].y - points[0].y)};
}

bool shard_builder_build(const Job *job, const ShardPlan *shard_plan, ShardData *data,
                         Error *error) {
    if (!shard_data_allocate(data, &job->model, shard_plan->shape, error))
        return false;
    tables_fill(job, data);
    if (shard_has_world_slots(&job->model))
        world_slots_fill(job, shard_plan, data->fleet);
    for (int32_t tile = 0, first = 0; tile < shard_tiles(shard_plan->shape); tile++) {
        const int32_t links = tile_link_count(job, shard_plan, tile);
        data->fleet.plans[tile] = (TilePlan){.first_inbox = first, .link_count = links};
        first += MAX(links, 1);
    }
    for (int32_t slot = 0; slot < shard_first_ghost_slot(shard_plan->shape); slot++)
        car_add(world_start(job, car_in(shard_plan, slot) / job->model.vehicles), shard_plan, data,
                slot, 0);
    shard_data_share_models(data, true);
    shard_data_align(data);
    schedule_index_fill(data);
    return true;
}

void shard_builder_rebuild_world(WorldStart start, ShardData *data, int32_t tick) {
    const int32_t vehicles = data->model.vehicles;
    ShardPlan whole = {.block = {0, data->shape.cars}, .shape = data->shape};
    whole.shape.ghosts = 0; // whole worlds import no car
    for (int32_t position = 0; position < vehicles; position++) {
        const int32_t slot = slot_of(&whole, start.world * vehicles + position);
        shard_data_clear_car(data, slot);
        car_add(start, &whole, data, slot, tick);
    }
}
