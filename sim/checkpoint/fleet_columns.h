// The tables of the cars on a route or a map. The names of tables and columns are the format: a
// field that is renamed, or a new one, needs a new format that reads this one.
#pragma once

#include "gpu/shard_data.h"
#include "sim/checkpoint/state_tables.h"

// clang-format off
#define CAR_PLACE(type, field) TILE_COLUMN(CarTile, place.field)
#define CAR_BODY(type, field) TILE_COLUMN(CarTile, body.field)
#define CAR_RANGE(type, field) TILE_COLUMN(CarTile, range.field)
#define CAR_COMMAND(type, field) TILE_COLUMN(CarTile, command.field)
#define CAR_WARINESS(type, field) TILE_COLUMN(CarTile, wariness.field)
static const StateTable car_table = STATE_TABLE("cars",
    PLACE_FIELDS(CAR_PLACE) BODY_FIELDS(CAR_BODY) RANGE_FIELDS(CAR_RANGE)
    COMMAND_FIELDS(CAR_COMMAND) WARINESS_FIELDS(CAR_WARINESS));

#define SCORE(member) TILE_COLUMN(ScoreTile, member)
#define SCORE_STATE(type, field) SCORE(state.field)
#define SCORE_GAP(type, field) SCORE(gap.field)
static const StateTable score_table = STATE_TABLE("scores",
    STATE_SCORE_FIELDS(SCORE_STATE) GAP_SCORE_FIELDS(SCORE_GAP)
    SCORE(squared_error.total) SCORE(squared_error.excess) SCORE(ticks_behind)
    SCORE(peak_age_steps) SCORE(stale_steps) SCORE(fallback_steps));

#define ESTIMATE(member) TILE_COLUMN(EstimateTile, member)
#define ESTIMATE_PLACE(type, field) ESTIMATE(place.field)
#define ESTIMATE_FILTER(type, field) ESTIMATE(filter.field)
#define ESTIMATE_RANGE(type, field) ESTIMATE(range.field)
#define ESTIMATE_FIX(type, field) ESTIMATE(fix.field)
static const StateTable estimate_table = STATE_TABLE("estimates",
    PLACE_FIELDS(ESTIMATE_PLACE) FILTER_FIELDS(ESTIMATE_FILTER) RANGE_FIELDS(ESTIMATE_RANGE)
    FIX_FIELDS(ESTIMATE_FIX) ESTIMATE(squared_error.total) ESTIMATE(squared_error.excess)
    ESTIMATE(squared_fix_error.total) ESTIMATE(squared_fix_error.excess) ESTIMATE(fixes));

#define FIX(member) STRUCT_COLUMN(QfPendingFix, member)
static const StateTable pending_fix_table = STATE_TABLE("pending_fixes",
    FIX(origin_x) FIX(origin_y) FIX(x) FIX(y) FIX(heading));

#define SLIP(type, field) TILE_COLUMN(QfSlipTile, field)
static const StateTable slip_table = STATE_TABLE("slips", QF_SLIP_FIELDS(SLIP));

static const StateTable memory_table = STATE_TABLE("memories", {"value", 0, 1});

#define WALLS(member) STRUCT_COLUMN(QfWallContacts, member)
static const StateTable wall_table = STATE_TABLE("wall_contacts",
    WALLS(is_touching) WALLS(count) WALLS(ticks));

static const StateTable lidar_table = STATE_TABLE("lidars",
    STRUCT_COLUMN(QfLidar, tick) STRUCT_COLUMN(QfLidar, step));
static const StateTable scan_table = STATE_TABLE("scans", {"distance", 0, 1});

#define INBOX(member) TILE_COLUMN(InboxTile, member)
#define INBOX_BEACON(type, field) INBOX(beacon.field)
static const StateTable inbox_table = STATE_TABLE("inboxes",
    INBOX(tick) INBOX(delivered) INBOX(dropped) BEACON_FIELDS(INBOX_BEACON));

// On a map, where `slot` is the sender's position too, or NO_SLOT.
static const StateTable sender_table = STATE_TABLE("senders", INBOX(sender) INBOX(slot));

#define CHANNEL(member) TILE_COLUMN(ChannelTile, member)
#define CHANNEL_LINK(type, field) CHANNEL(link.field)
static const StateTable channel_table = STATE_TABLE("channels",
    CHANNEL_FIELDS(CHANNEL_LINK) CHANNEL(overtaken) CHANNEL(falsified));
static const StateTable jitter_table = STATE_TABLE("jitters", TILE_COLUMN(JitterTile, steps));

#define BEACON(type, field) TILE_COLUMN(BeaconTile, field)
static const StateTable beacon_table = STATE_TABLE("beacons", BEACON_FIELDS(BEACON));
static const StateTable truth_table = STATE_TABLE("truths",
    BEACON(, mark) BEACON(, along) BEACON(, speed));

#define OUTLINE(member) STRUCT_COLUMN(Outline, member)
static const StateTable outline_table = STATE_TABLE("outlines",
    OUTLINE(waypoint) OUTLINE(x) OUTLINE(y) OUTLINE(heading));

#define CLAIM(COLUMN) \
    COLUMN(claim.legs) COLUMN(claim.ticks) COLUMN(claim.ticket) COLUMN(claim.has_room) \
    COLUMN(claim.is_ready)

#define JOURNEY(member) STRUCT_COLUMN(QfJourney, member)
static const StateTable journey_table = STATE_TABLE("journeys",
    JOURNEY(state) JOURNEY(leg) JOURNEY(legs) CLAIM(JOURNEY) JOURNEY(ahead) JOURNEY(awaited)
    JOURNEY(is_parted) JOURNEY(leader) JOURNEY(stood_ticks) JOURNEY(longest_wait_ticks)
    JOURNEY(road_ticks) JOURNEY(platoon_ticks) JOURNEY(red_lights_run) JOURNEY(distance.total)
    JOURNEY(distance.excess) JOURNEY(beacons_low) JOURNEY(beacons_high));

#define COURSE(member) TILE_COLUMN(QfCourseTile, member)
static const StateTable course_table = STATE_TABLE("courses",
    COURSE(on_road) COURSE(first_mark) COURSE(second_mark) COURSE(third_mark) COURSE(last_mark)
    COURSE(first_shift) COURSE(second_shift) COURSE(third_shift) COURSE(wanted_speed)
    COURSE(speed_limit) COURSE(room) COURSE(obstacle_speed) COURSE(place) COURSE(ahead)
    COURSE(junction) COURSE(junction_distance) COURSE(junction_length) COURSE(junction_turn)
    COURSE(light) COURSE(has_right_of_way));

#define NEIGHBOUR(type, field) TILE_COLUMN(QfNeighbourTile, field)
static const StateTable neighbour_table = STATE_TABLE("neighbours", QF_NEIGHBOUR_FIELDS(NEIGHBOUR));

#define PRESENCE(member) STRUCT_COLUMN(QfPresence, member)
#define PRESENCE_BEACON(type, field) PRESENCE(beacon.field)
static const StateTable presence_table = STATE_TABLE("presences",
    PRESENCE(claimed) PRESENCE(reach_m) PRESENCE(centre) PRESENCE(heading) PRESENCE(speed)
    PRESENCE(state) PRESENCE(legs) PRESENCE(starts_m) PRESENCE(bound_lanes) PRESENCE(roams)
    CLAIM(PRESENCE) PRESENCE(awaited) PRESENCE(stood_ticks) PRESENCE(mark) PRESENCE(along)
    BEACON_FIELDS(PRESENCE_BEACON) PRESENCE(told_centre) PRESENCE(told_heading) PRESENCE(leader)
    PRESENCE(place));
// clang-format on
