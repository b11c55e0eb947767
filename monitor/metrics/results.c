#include "monitor/metrics/results.h"

#include <math.h>

// Below this RMS gap error there is no disturbance to pass on, only rounding.
#define LEAST_DISTURBANCE_M 1e-4

static double gap_error_m(const CarTotals *cars) {
    return totals_rms(cars->squared_error, cars->error_samples);
}

static double peak_error_m(const CarTotals *cars) {
    return cars->error_samples ? cars->peak_error_m : NAN;
}

// A city's cars do not steer.
static double cross_track_m(const FleetTotals *totals, const CarTotals *cars) {
    return totals->has_lanes ? NAN : cars->max_cross_track_m;
}

// Absent if no gap ever closed.
static double time_to_collision_s(const CarTotals *cars) {
    if (cars->cars && cars->min_gap_m <= 0)
        return 0;
    return cars->max_closing_per_s > 0 ? 1 / cars->max_closing_per_s : NAN;
}

// Absent behind a car in which the disturbance has all but died, unless it comes back greater than
// ever: what is left there is each car's own noise. In traffic the car ahead is not one car.
static double amplification_at(const FleetTotals *totals, int position) {
    if (totals->has_traffic)
        return NAN;
    double greatest_m = 0;
    for (int other = 0; other < position; other++)
        greatest_m = fmax(greatest_m, gap_error_m(&totals->positions[other]));
    const double own_m = gap_error_m(&totals->positions[position]);
    const double ahead_m = position ? gap_error_m(&totals->positions[position - 1]) : NAN;
    const bool is_passed_on = ahead_m >= greatest_m / 10 || own_m > greatest_m;
    return ahead_m >= LEAST_DISTURBANCE_M && is_passed_on ? own_m / ahead_m : NAN;
}

static double greatest_amplification(const FleetTotals *totals) {
    double greatest = NAN;
    for (int position = 0; position < LISTED_POSITIONS; position++)
        greatest = fmax(greatest, amplification_at(totals, position));
    return greatest;
}

// To the nanosecond, so that 35 steps of 0.01 s are 0.35 s.
double results_seconds(const FleetTotals *totals, double steps) {
    return round(steps * totals->step_s * 1e9) / 1e9;
}

static void radio_measure(const FleetTotals *totals, double *values) {
    const uint64_t decided = totals->delivered + totals->dropped;
    values[METRIC_V2V_EXPECTED] = (double)totals->expected;
    values[METRIC_V2V_DELIVERED] = (double)totals->delivered;
    values[METRIC_V2V_DROPPED] = (double)totals->dropped;
    values[METRIC_V2V_IN_FLIGHT] = (double)(totals->expected - decided);
    values[METRIC_V2V_LOSS] = (double)totals->dropped / (double)decided;
    values[METRIC_V2V_RANDOM_DROPS] = (double)(totals->dropped - totals->burst_drops -
                                               totals->range_drops - totals->outage_drops);
    values[METRIC_V2V_BURST_DROPS] = (double)totals->burst_drops;
    values[METRIC_V2V_RANGE_DROPS] = (double)totals->range_drops;
    values[METRIC_V2V_OUTAGE_DROPS] = (double)totals->outage_drops;
    values[METRIC_V2V_OVERTAKEN] = (double)totals->overtaken;
    values[METRIC_V2V_FALSIFIED] = (double)totals->falsified;
    values[METRIC_V2V_MEAN_AGE] =
        results_seconds(totals, (double)totals->age_steps / (double)totals->link_steps);
    values[METRIC_V2V_PEAK_AGE] =
        totals->link_steps ? results_seconds(totals, totals->peak_age_steps) : NAN;
    values[METRIC_V2V_STALE] = results_seconds(totals, (double)totals->stale_steps);
}

static void traffic_measure(const FleetTotals *totals, double *values) {
    const double if_any = totals->has_traffic ? 0 : NAN;
    values[METRIC_DEPARTED] = (double)totals->departed + if_any;
    values[METRIC_HELD_BACK] = (double)totals->held_back + if_any;
    values[METRIC_ARRIVED] = (double)totals->arrived + if_any;
    values[METRIC_MEAN_SPEED] = totals_from_fixed_point(totals->distance) /
                                results_seconds(totals, (double)totals->road_steps);
    values[METRIC_MEAN_TRIP] =
        results_seconds(totals, (double)totals->trip_steps / (double)totals->arrived);
    values[METRIC_MAX_WAIT] = results_seconds(totals, (double)totals->longest_wait_steps) + if_any;
    values[METRIC_RED_LIGHTS_RUN] = (double)totals->red_lights_run + if_any;
    values[METRIC_GRIDLOCKS] = (double)totals->gridlocks + if_any;
    values[METRIC_LANE_CHANGES] = (double)totals->lane_changes + if_any;
    values[METRIC_WRONG_LANE_TURNS] = totals->has_lanes ? (double)totals->wrong_lane_turns : NAN;
}

void results_measure(const FleetTotals *totals, double *values) {
    const CarTotals *all = &totals->all;
    values[METRIC_COLLISIONS] = (double)all->collisions;
    values[METRIC_COLLISION_SHARE] =
        (double)totals_collided_worlds(totals) / (double)totals->worlds;
    values[METRIC_MIN_GAP] = all->min_gap_m;
    values[METRIC_MIN_TIME_TO_COLLISION] = time_to_collision_s(all);
    values[METRIC_RMS_GAP_ERROR] = gap_error_m(all);
    values[METRIC_PEAK_GAP_ERROR] = peak_error_m(all);
    values[METRIC_AMPLIFICATION] = greatest_amplification(totals);
    values[METRIC_MAX_CROSS_TRACK] = cross_track_m(totals, all);
    values[METRIC_RMS_ESTIMATE_ERROR] =
        totals_rms(all->squared_estimate_error, all->estimate_samples);
    values[METRIC_RMS_FIX_ERROR] = totals_rms(all->squared_fix_error, all->fixes);
    values[METRIC_FALLBACK] = results_seconds(totals, (double)all->fallback_steps);
    radio_measure(totals, values);
    traffic_measure(totals, values);
}

// Unless the leader's speed changes, errors come from each car's own bends and noise, and their
// ratios say nothing of the string. Nor is a platoon called stable once its cars have collided.
static json_t *stability_of(const FleetTotals *totals, const json_t *report, double amplification) {
    const json_t *leader =
        json_object_get(json_object_get(json_object_get(report, "run"), "config"), "leader");
    const bool is_tested = json_object_get(leader, "sine") || json_object_get(leader, "profile");
    const bool is_stable = amplification <= 1 && !totals->all.collisions;
    return is_tested && (is_stable || amplification > 1) ? json_boolean(is_stable) : json_null();
}

static json_t *position_to_json(const FleetTotals *totals, int position, const json_t *report) {
    const CarTotals *cars = &totals->positions[position];
    json_t *row = json_object();
    json_set_figure(row, "position", position);
    json_set_figure(row, "collisions", (double)cars->collisions);
    json_set_figure(row, "min_gap_m", cars->min_gap_m);
    json_set_figure(row, "min_time_to_collision_s", time_to_collision_s(cars));
    json_set_figure(row, "rms_gap_error_m", gap_error_m(cars));
    json_set_figure(row, "peak_gap_error_m", peak_error_m(cars));
    json_set_figure(row, "amplification", amplification_at(totals, position));
    json_object_set_new(row, "string_stable",
                        stability_of(totals, report, amplification_at(totals, position)));
    json_set_figure(row, "max_cross_track_m", cross_track_m(totals, cars));
    json_set_figure(row, "rms_estimate_error_m",
                    totals_rms(cars->squared_estimate_error, cars->estimate_samples));
    json_set_figure(row, "fallback_s", results_seconds(totals, (double)cars->fallback_steps));
    return row;
}

static json_t *gridlocks_to_json(const FleetTotals *totals) {
    const GridlockList *list = &totals->gridlock_list;
    json_t *rows = json_array();
    for (const Gridlock *own = list->items; own < list->items + list->count; own++) {
        json_t *row = json_object();
        json_t *cars = json_array();
        for (uint64_t i = 0; i < own->listed_count && i < LISTED_GRIDLOCKED_CARS; i++)
            json_array_append_new(cars, json_figure((double)own->cars[i]));
        json_set_figure(row, "t_s", results_seconds(totals, (double)own->step));
        json_set_figure(row, "world", (double)(totals->first_world + own->world));
        json_set_figure(row, "x", round(own->x * 1e3) / 1e3);
        json_set_figure(row, "y", round(own->y * 1e3) / 1e3);
        json_set_figure(row, "vehicle_count", (double)own->car_count);
        json_object_set_new(row, "vehicles", cars);
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *results_collided_worlds(const FleetTotals *totals) {
    json_t *numbers = json_array();
    for (uint64_t i = 0; i < totals->collided_list.count; i++)
        json_array_append_new(
            numbers, json_figure((double)(totals->first_world + totals->collided_list.items[i])));
    return numbers;
}

void results_report(const FleetTotals *totals, json_t *report) {
    static const char *const kinds[] = {"ahead", "crossing", "wall"};
    json_t *vehicles = json_array();
    for (int position = 0; position < LISTED_POSITIONS; position++)
        if (totals->positions[position].cars)
            json_array_append_new(vehicles, position_to_json(totals, position, report));
    json_t *contacts = json_array();
    for (const Contact *contact = totals->contacts.items;
         contact < totals->contacts.items + totals->contacts.count; contact++) {
        json_t *row = json_object();
        json_set_figure(row, "t_s", results_seconds(totals, (double)contact->step));
        json_set_figure(row, "world", (double)(totals->first_world + contact->world));
        json_set_figure(row, "vehicle", (double)contact->vehicle);
        json_set_figure(row, "other", contact->kind == CONTACT_WALL ? NAN : (double)contact->other);
        json_set_text(row, "kind", kinds[contact->kind]);
        json_array_append_new(contacts, row);
    }
    json_object_set_new(report, "vehicles", vehicles);
    json_object_set_new(report, "contacts", contacts);
    json_object_set_new(report, "collided_worlds", results_collided_worlds(totals));
    if (totals->has_traffic)
        json_object_set_new(report, "gridlocks", gridlocks_to_json(totals));
    json_object_set_new(json_object_get(report, "run"), "string_stable",
                        stability_of(totals, report, greatest_amplification(totals)));
}
