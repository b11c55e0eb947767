#include "gpu/shard_data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"

#define BUFFER_NAME(type, name) #name,
const char *const buffer_names[BUFFER_COUNT] = {FLEET_BUFFERS(BUFFER_NAME)};

// The rings keep every tick of a long platoon's leap, for the cars that are still to take it.
static int32_t ring_ticks(const Model *model, ShardShape shape) {
    return model->radio.history_ticks + (shape.leaps_from_front ? PLATOON_LEAP_TICKS - 1 : 0);
}

static void network_count(const Model *model, ShardShape shape, size_t counts[BUFFER_COUNT]) {
    const QfNetworkModel *network = &model->network;
    const size_t tiles = (size_t)shard_tiles(shape);
    counts[BUFFER_roads] = counts[BUFFER_light_orders] = (size_t)network->road_count;
    counts[BUFFER_foes] = (size_t)network->foe_count;
    counts[BUFFER_junctions] = (size_t)network->junction_count + (size_t)network->fork_count;
    counts[BUFFER_ways] = (size_t)network->way_count;
    counts[BUFFER_trips] = (size_t)model->vehicles;
    counts[BUFFER_journeys] = tiles * TILE_LANES;
    counts[BUFFER_courses] = tiles;
    counts[BUFFER_neighbours] = tiles * (size_t)(QF_FIRST_LINK + network->link_count);
    counts[BUFFER_presences] = (size_t)shard_worlds(model, shape) * (size_t)model->vehicles *
                               (size_t)model->radio.history_ticks;
    counts[BUFFER_absent_count] = 1;
    counts[BUFFER_traffic_samples] = (size_t)shape.replayed * QF_REPLAY_TICKS;
}

static void surroundings_count(const Model *model, ShardShape shape, size_t counts[BUFFER_COUNT]) {
    const QfSurroundingsModel *surroundings = &model->surroundings;
    const size_t slots = (size_t)shard_first_ghost_slot(shape);
    counts[BUFFER_wall_chains] = (size_t)surroundings->chain_count;
    counts[BUFFER_wall_nodes] = (size_t)surroundings->node_count;
    counts[BUFFER_wall_contacts] = model_uses(model, QF_FEATURE_WALLS) ? slots : 0;
    counts[BUFFER_lidars] = model_uses(model, QF_FEATURE_LIDAR) ? slots : 0;
    counts[BUFFER_beam_directions] = (size_t)surroundings->fan_count;
    counts[BUFFER_scans] = (size_t)shape.cars * (size_t)surroundings->most_beams;
}

// A city has none of the others.
static void city_count(const Model *model, size_t counts[BUFFER_COUNT]) {
    const QfCityModel *city = &model->city;
    const size_t slots = (size_t)city->slots;
    memset(counts, 0, BUFFER_COUNT * sizeof *counts);
    counts[BUFFER_outages] = (size_t)model->radio.outage_count;
    counts[BUFFER_lies] = (size_t)model->radio.lie_count;
    counts[BUFFER_lanes] = counts[BUFFER_lane_lists] = counts[BUFFER_changed_lanes] =
        (size_t)city->lane_count + 1;
    counts[BUFFER_connectors] = (size_t)city->connector_count;
    counts[BUFFER_conflicts] = (size_t)city->foe_count;
    counts[BUFFER_light_runs] = (size_t)city->light_count;
    counts[BUFFER_rail_points] = (size_t)city->point_count;
    counts[BUFFER_vehicle_types] = (size_t)city->type_count;
    counts[BUFFER_route_steps] = (size_t)city->step_count;
    counts[BUFFER_lane_places] = (size_t)city->place_count;
    counts[BUFFER_first_visits] = 2 * (size_t)city->junction_count;
    counts[BUFFER_entered] = (size_t)city->queue_count;
    counts[BUFFER_visits] = slots * QF_CITY_CONNECTORS;
    counts[BUFFER_city_cars] = counts[BUFFER_city_journeys] = slots;
    counts[BUFFER_equipment] = slots * (size_t)city->equipment_words;
}

size_t shard_data_sizes(const Model *model, ShardShape shape, size_t bytes[BUFFER_COUNT]) {
    const size_t tiles = (size_t)shard_tiles(shape);
    const size_t channels = model_uses(model, FEATURE_CHANNEL) ? (size_t)shape.inbox_tiles : 0;
    const bool has_network = qf_on_network(model);
    const size_t history =
        has_network ? 0 : (size_t)shard_slot_tiles(shape) * (size_t)ring_ticks(model, shape);
    const size_t waypoints = (size_t)model->route.waypoint_count;
    const size_t schedule_words = (size_t)qf_schedule_words(&model->radio);
    size_t counts[BUFFER_COUNT] = {
        [BUFFER_waypoints] = waypoints,
        [BUFFER_landmarks] =
            model_uses(model, FEATURE_RANGE | QF_FEATURE_STRAYS | QF_FEATURE_NETWORK |
                                  QF_FEATURE_WALLS | QF_FEATURE_LIDAR)
                ? waypoints
                : 0,
        [BUFFER_knots] = (size_t)model->leader.knot_count,
        [BUFFER_models] = model_uses(model, FEATURE_MIXED) || shape.is_resettable ? tiles : 0,
        [BUFFER_car_parts] =
            model_uses(model, QF_FEATURE_MIXED_PARTS) || shape.is_resettable ? tiles : 1,
        [BUFFER_outages] = (size_t)model->radio.outage_count,
        [BUFFER_lies] = (size_t)model->radio.lie_count,
        [BUFFER_schedule_times] = (size_t)model->radio.schedule_rows * (schedule_words + 1),
        [BUFFER_schedule_links] = (size_t)shape.inbox_tiles * schedule_words,
        [BUFFER_cars] = tiles,
        [BUFFER_slips] = model_uses(model, QF_FEATURE_TYRES) ? tiles : 0,
        [BUFFER_pending_fixes] = tiles * TILE_LANES * (size_t)model->pending_fixes,
        [BUFFER_estimates] = model_uses(model, FEATURE_NOISE) ? tiles : 0,
        [BUFFER_memories] = model_uses(model, FEATURE_FILES) ? tiles : 0,
        [BUFFER_orders] = model_uses(model, FEATURE_EXTERNAL) ? tiles : 0,
        [BUFFER_strays] = shard_has_world_slots(model) ? tiles * TILE_LANES : 0,
        [BUFFER_stray_tiles] = shard_has_world_slots(model) ? tiles : 0,
        [BUFFER_externals] = shard_has_world_slots(model) ? (size_t)model->vehicles + 1 : 0,
        [BUFFER_world_slots] = shard_has_world_slots(model) ? (size_t)model->vehicles : 0,
        [BUFFER_scores] = tiles,
        [BUFFER_close_ticks] = tiles * TILE_LANES,
        [BUFFER_close_count] = 1,
        [BUFFER_unit_ticks] =
            (size_t)(shape.leaps_from_front ? shard_spans(shape) : shape.layout.group_count + 1),
        [BUFFER_episodes] = shape.is_resettable ? tiles : 1,
        [BUFFER_leader_plans] = shape.is_resettable ? (size_t)shard_worlds(model, shape) : 0,
        [BUFFER_replay_samples] = has_network ? 0 : (size_t)shape.replayed * QF_REPLAY_TICKS,
        [BUFFER_plans] = tiles,
        [BUFFER_sender_tiles] = (size_t)shape.inbox_tiles,
        [BUFFER_inboxes] = (size_t)shape.inbox_tiles,
        [BUFFER_channels] = channels,
        [BUFFER_jitters] = channels * (size_t)model->radio.jitter_ticks,
        [BUFFER_beacons] = history,
        [BUFFER_truths] = model_uses(model, FEATURE_NOISE) ? history : 0,
        [BUFFER_outlines] = model_uses(model, FEATURE_OUTLINES) ? history * TILE_LANES : 0,
    };
    if (has_network)
        network_count(model, shape, counts);
    surroundings_count(model, shape, counts);
    if (qf_in_city(model))
        city_count(model, counts);
    size_t total = 0;
#define BUFFER_SIZE(type, name)                                                                    \
    total += bytes[BUFFER_##name] = counts[BUFFER_##name] * sizeof(type);
    FLEET_BUFFERS(BUFFER_SIZE)
    return total;
}

// Page-aligned, so that a CPU device can work in place; touched, so that no tick takes the faults.
// A tick walks all of a large buffer, so that gets huge pages where the system has them.
// A city has slots for as many cars as its roads could hold, so those are left untouched.
static void *pages_allocate(size_t bytes, Buffer buffer) {
    enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };
    void *pages = NULL;
    if (posix_memalign(&pages, bytes >= HUGE_PAGE ? HUGE_PAGE : PAGE, bytes + !bytes) != 0)
        return NULL;
    if (buffer == BUFFER_visits) // of which each car uses only the first few
        return pages;
    madvise(pages, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return buffer > BUFFER_visits ? pages : memset(pages, 0, bytes);
}

bool shard_data_allocate(ShardData *data, const Model *model, ShardShape shape, Error *error) {
    *data = (ShardData){.model = *model, .shape = shape};
    const size_t total = shard_data_sizes(model, shape, data->bytes);
    bool ok = true;
#define BUFFER_ALLOCATE(type, name)                                                                \
    data->fleet.name = ok ? pages_allocate(data->bytes[BUFFER_##name], BUFFER_##name) : NULL;      \
    ok = data->fleet.name != NULL;
    FLEET_BUFFERS(BUFFER_ALLOCATE)
    if (!ok) {
        shard_data_free(data);
        return FAIL(error, STATUS_FAILED, "cannot allocate %s for %d cars",
                    text_bytes((double)total).text, shape.cars);
    }
    data->fleet.slot_tiles = shard_slot_tiles(shape);
    data->fleet.ring_ticks = ring_ticks(model, shape);
    for (int64_t link = 0; link < shape.inbox_tiles; link++) {
        for (int lane = 0; lane < TILE_LANES; lane++) {
            data->fleet.inboxes[link].slot[lane] = NO_SLOT;
            if (model_uses(model, FEATURE_CHANNEL))
                data->fleet.channels[link].arriving_tick[lane] = NOTHING;
        }
    }
    return true;
}

void shard_data_free(ShardData *data) {
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        free(shard_data_buffer(data, buffer));
    data->fleet = (Fleet){0};
}

void *shard_data_buffer(const ShardData *data, Buffer buffer) {
#define BUFFER_OFFSET(type, name) offsetof(Fleet, name),
    static const size_t offsets[] = {FLEET_BUFFERS(BUFFER_OFFSET)};
    void *address = NULL;
    memcpy(&address, (const char *)&data->fleet + offsets[buffer], sizeof address);
    return address;
}

void shard_data_fill(const ShardData *data, Buffer buffer, const void *table) {
    if (data->bytes[buffer])
        memcpy(shard_data_buffer(data, buffer), table, data->bytes[buffer]);
}

// For the part of a tile whose fields are all of 32 bits.
static void lane_clear(void *tile, size_t bytes, int lane) {
    for (size_t at = lane * sizeof(uint32_t); at < bytes; at += TILE_LANES * sizeof(uint32_t))
        memset((char *)tile + at, 0, sizeof(uint32_t));
}

static void links_clear(const Model *model, Fleet fleet, TilePlan plan, int lane) {
    for (int64_t link = plan.first_inbox; link < plan.first_inbox + plan.link_count; link++) {
        lane_clear(&fleet.inboxes[link], sizeof(InboxTile), lane);
        fleet.inboxes[link].slot[lane] = NO_SLOT;
        if (!model_uses(model, FEATURE_CHANNEL))
            continue;
        lane_clear(&fleet.channels[link], sizeof(ChannelTile), lane);
        fleet.channels[link].arriving_tick[lane] = NOTHING;
        for (int32_t tick = 0; tick < model->radio.jitter_ticks; tick++)
            fleet.jitters[link * model->radio.jitter_ticks + tick].steps[lane] = NOTHING;
    }
}

// The other rings are left, since nothing is read from a tick before it is written.
void shard_data_clear_car(ShardData *data, int32_t slot) {
    const Fleet fleet = data->fleet;
    const int32_t tile = slot / TILE_LANES;
    const int lane = slot % TILE_LANES;
    ScoreTile *scores = &fleet.scores[tile];
    lane_clear(&fleet.cars[tile], sizeof(CarTile), lane);
    lane_clear(scores, offsetof(ScoreTile, ticks_behind), lane);
    scores->ticks_behind[lane] = scores->stale_steps[lane] = scores->fallback_steps[lane] = 0;
    scores->peak_age_steps[lane] = 0;
    if (model_uses(&data->model, FEATURE_NOISE)) {
        lane_clear(&fleet.estimates[tile], offsetof(EstimateTile, fixes), lane);
        fleet.estimates[tile].fixes[lane] = 0;
    }
    if (model_uses(&data->model, QF_FEATURE_TYRES))
        lane_clear(&fleet.slips[tile], sizeof(QfSlipTile), lane);
    if (model_uses(&data->model, FEATURE_FILES))
        lane_clear(&fleet.memories[tile], sizeof(MemoryTile), lane);
    links_clear(&data->model, fleet, fleet.plans[tile], lane);
}

static bool has_tile(const ShardData *data, Buffer buffer, size_t tile_bytes, int32_t slot) {
    return (size_t)(slot / TILE_LANES) * tile_bytes < data->bytes[buffer];
}

void shard_data_place_car(ShardData *data, int32_t slot, QfEpisode episode, Identity identity,
                          Place place, Body body) {
    const int32_t index = slot / TILE_LANES;
    const int lane = slot % TILE_LANES;
    CarTile *cars = &data->fleet.cars[index];
    ScoreTile *scores = &data->fleet.scores[index];
    if (has_tile(data, BUFFER_episodes, sizeof(QfEpisodeTile), slot))
        qf_episode_store(&data->fleet.episodes[index], lane, episode);
    identity_store(&cars->identity, lane, identity);
    place_store(&cars->place, lane, place);
    body_store(&cars->body, lane, body);
    gap_score_store(&scores->gap, lane, (GapScore){.min_gap = INFINITY});
    state_score_store(&scores->state, lane, (StateScore){.broken_tick = NEVER});
    if (model_uses(&data->model, FEATURE_NOISE)) {
        EstimateTile *estimates = &data->fleet.estimates[index];
        place_store(&estimates->place, lane, place);
        filter_store(
            &estimates->filter, lane,
            (Filter){.heading = body.heading, .speed = body.speed, .gyro_heading = body.heading});
    }
    if (!qf_on_network(&data->model))
        stage_publish(&data->model, &data->fleet, (Tile){index, lane, lane + 1},
                      episode.start_tick);
}

static void model_store(ShardData *data, int32_t slot, const CarModel *model) {
    CarModelTile *tile = &data->fleet.models[slot / TILE_LANES];
    const int lane = slot % TILE_LANES;
    const FollowerModel value = model->follower;
    vehicle_model_store(&tile->vehicle, lane, model->vehicle);
    FOLLOWER_FIELDS(TILED_STORE)
    for (int gain = 0; gain < MAX_GAINS; gain++)
        tile->gains[gain][lane] = value.gains[gain];
}

static void parts_store(ShardData *data, int32_t slot, const QfParts *parts) {
    QfPartsTile *tile = &data->fleet.car_parts[slot / TILE_LANES];
    qf_chassis_store(&tile->chassis, slot % TILE_LANES, parts->chassis);
    qf_tyres_store(&tile->tyres, slot % TILE_LANES, parts->tyres);
    qf_sensors_store(&tile->sensors, slot % TILE_LANES, parts->sensors);
}

void shard_data_equip_car(ShardData *data, int32_t slot, const CarModel *model,
                          const QfParts *parts) {
    if (has_tile(data, BUFFER_models, sizeof(CarModelTile), slot))
        model_store(data, slot, model);
    if (has_tile(data, BUFFER_car_parts, sizeof(QfPartsTile), slot))
        parts_store(data, slot, parts);
}

void shard_data_link_car(ShardData *data, int32_t slot, int32_t link, uint32_t sender,
                         int32_t sender_slot, Beacon beacon) {
    InboxTile *inbox =
        &data->fleet.inboxes[data->fleet.plans[slot / TILE_LANES].first_inbox + link];
    const int lane = slot % TILE_LANES;
    inbox->sender[lane] = sender;
    inbox->slot[lane] = sender_slot;
    beacon_store(&inbox->beacon, lane, beacon);
}

// As a TilePlan's ahead_slots.
static int32_t slots_pattern(const int32_t slots[TILE_LANES], int32_t own_tile) {
    bool are_consecutive = slots[0] != NO_SLOT;
    bool are_one = true;
    for (int lane = 1; lane < TILE_LANES; lane++) {
        are_consecutive &= slots[lane] == slots[0] + lane;
        are_one &= slots[lane] == slots[0];
    }
    if (are_one)
        return slots[0] == NO_SLOT ? own_tile * TILE_LANES : QF_IN_ONE_SLOT;
    return are_consecutive ? slots[0] : SCATTERED;
}

void shard_data_share_models(ShardData *data, bool shares) {
    const Layout layout = data->shape.layout;
    const int32_t grouped = shares ? layout.group_count * layout.group_tiles : 0;
    for (int32_t tile = 0; tile < shard_tiles(data->shape); tile++)
        data->fleet.plans[tile].model_tile = tile < grouped ? tile % layout.group_tiles : tile;
}

void shard_data_align(ShardData *data) {
    const Fleet fleet = data->fleet;
    for (int32_t car = 0; car < data->shape.replayed; car++) {
        TilePlan *plan = &fleet.plans[layout_slot(data->shape.layout, car) / TILE_LANES];
        plan->first_replayed = car - plan->replayed_lanes++;
    }
    for (int32_t tile = 0; tile < shard_tiles(data->shape); tile++) {
        TilePlan *plan = &fleet.plans[tile];
        const IdentityTile *identity = &fleet.cars[tile].identity;
        plan->ahead_slots = slots_pattern(identity->ahead_slot, tile);
        for (int32_t index = plan->first_inbox; index < plan->first_inbox + plan->link_count;
             index++)
            fleet.sender_tiles[index] = slots_pattern(fleet.inboxes[index].slot, tile);
        for (int lane = 0; lane < TILE_LANES; lane++) {
            const bool leads = identity->position[lane] == 0 && !data->model.leader.follows;
            plan->has_leaders |= leads;
            plan->has_followers |= !leads;
        }
    }
}
