// The tables of a city. The names of tables and columns are the format, as in fleet_columns.h.
#pragma once

#include "sim/checkpoint/state_tables.h"
#include "sim/core/city_fleet.h"

// clang-format off
#define CAR(member) STRUCT_COLUMN(QfCityCar, member)
static const StateTable car_table = STATE_TABLE("cars",
    CAR(flags) CAR(id) CAR(lane) CAR(at_m) CAR(speed) CAR(accel) CAR(wanted_speed) CAR(passed_m)
    CAR(side) CAR(stood_ticks) CAR(line_m) CAR(end_m) CAR(change_m) CAR(free_m) CAR(gap_m)
    CAR(leader_id) CAR(hash_a) CAR(hash_b) CAR(longest_wait_ticks) CAR(min_gap_m)
    CAR(max_closing));

#define JOURNEY(member) STRUCT_COLUMN(QfCityJourney, member)
static const StateTable journey_table = STATE_TABLE("journeys",
    JOURNEY(way.count) JOURNEY(way.front) JOURNEY(way.held) JOURNEY(way.waits_inside)
    JOURNEY(way.unconfirmed) JOURNEY(way.ticket) JOURNEY(way.step) JOURNEY(way.legs)
    JOURNEY(way.ticks) JOURNEY(departure.turn) JOURNEY(dead_end_m) JOURNEY(calm_tick)
    JOURNEY(entry_tick) JOURNEY(lane_changes) JOURNEY(wrong_lane_turns) JOURNEY(red_lights_run)
    JOURNEY(contacts) JOURNEY(touched) JOURNEY(first_touched) JOURNEY(contact_tick)
    JOURNEY(touched_at_junction) JOURNEY(chain) JOURNEY(next_chain) JOURNEY(gridlocked_cars));

#define EQUIPMENT(member) STRUCT_COLUMN(QfEquipment, member)
static const StateTable equipment_table = STATE_TABLE("equipment",
    QF_RADIO_COUNTS(EQUIPMENT) EQUIPMENT(fallback_steps) EQUIPMENT(command) EQUIPMENT(leader)
    EQUIPMENT(place) EQUIPMENT(pose.at_m) EQUIPMENT(pose.centre) EQUIPMENT(pose.heading)
    EQUIPMENT(drive) EQUIPMENT(wariness.stale) EQUIPMENT(wariness.caution) EQUIPMENT(ahead)
    EQUIPMENT(range.gap) EQUIPMENT(range.gap_rate) EQUIPMENT(bursts) EQUIPMENT(memory)
    EQUIPMENT(squared_error.total) EQUIPMENT(squared_error.excess) EQUIPMENT(platoon_ticks)
    EQUIPMENT(peak_error_m) EQUIPMENT(peak_age_steps));

#define NEIGHBOUR(type, field) STRUCT_COLUMN(QfNeighbour, field)
static const StateTable neighbour_table = STATE_TABLE("neighbours", QF_NEIGHBOUR_FIELDS(NEIGHBOUR));

#define FLIGHT(member) STRUCT_COLUMN(QfFlight, member)
#define FLIGHT_BEACON(type, field) FLIGHT(beacon.field)
static const StateTable flight_table = STATE_TABLE("flights",
    FLIGHT(steps) BEACON_FIELDS(FLIGHT_BEACON) FLIGHT(leader) FLIGHT(place) FLIGHT(centre)
    FLIGHT(heading));

// For each queue that has one, the first trip that is due and has no slot.
static const StateTable held_table = STATE_TABLE("held_trips", {"id", 0, 1});

#define REGION(member) STRUCT_COLUMN(CityFleet, member)
static const StateTable activity_table = STATE_TABLE("activity",
    REGION(activity.has_cars) REGION(activity.has_motion) REGION(motion_tick));

// Of the cars that have arrived: all, and then those that a report lists.
#define TOTAL(type, name, merge) STRUCT_COLUMN(FleetTotals, name)
static const StateTable total_table = STATE_TABLE("arrived", FLEET_TOTALS(TOTAL));
#define CAR_TOTAL(type, name, merge) STRUCT_COLUMN(CarTotals, name)
static const StateTable car_total_table = STATE_TABLE("arrived_cars",
    CAR_TOTAL(, cars, ) CAR_TOTAL(, collisions, ) CAR_TOTALS(CAR_TOTAL));
// clang-format on
