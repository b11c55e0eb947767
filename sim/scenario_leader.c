// The `leader` section.

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/scenario.h"

static const Bounds point_bounds[2] = {{0, 1e8, false}, {0, 100, false}};

// The points of the profile, and the file or argument that their line numbers refer to.
typedef struct {
    Table points;
    Path source;
} Profile;

static bool is_file_name(const Node *profile) {
    return profile && profile->kind == YAML_SCALAR && !node_is_empty(profile);
}

static bool profile_read(Scenario *scenario, Profile *profile, Error *error) {
    static const Column columns[2] = {
        {"time (in seconds)", " t time ", " s sec secs second seconds ", " ms us ns min minutes ",
         .key = "leader.profile_columns"},
        {"speed (in m/s)", " v speed velocity ", " m s mps ref leader target ",
         " km kmh kph mph cm mm rpm ", .key = "leader.profile_columns"}};
    const Node *node = scenario->settings.of[KEY_PROFILE].node;
    if (is_file_name(node)) {
        profile->source = settings_path(&scenario->settings, KEY_PROFILE);
        return scenario_read_table(scenario, KEY_PROFILE, KEY_PROFILE_COLUMNS, columns,
                                   &profile->points, error);
    }
    if (node->kind != YAML_LIST || !node->count)
        return REFUSE(error, node->origin,
                      "leader.profile must be a list of [time, speed] or a CSV file, not %s",
                      node_describe(node).text);
    profile->source = path_format("%s", node->origin.source);
    for (const Node *item = node->items; item < node->items + node->count; item++) {
        Row row = {.line = item->origin.line};
        if (!node_to_numbers(item, "[time, speed]", 2, point_bounds, row.values, error))
            return false;
        APPEND(profile->points.rows, profile->points.count) = row;
    }
    return true;
}

static bool profile_check(const Profile *profile, Error *error) {
    const Row *rows = profile->points.rows;
    for (size_t i = 0; i < profile->points.count; i++) {
        const Origin origin = {profile->source.text, rows[i].line, 0};
        for (int column = 0; column < 2; column++)
            if (rows[i].values[column] < 0 || rows[i].values[column] > point_bounds[column].most)
                return REFUSE(error, origin, "%s must be from 0 to %g, not %g",
                              column ? "speed" : "time", point_bounds[column].most,
                              rows[i].values[column]);
        if (i > 0 && rows[i].values[0] < rows[i - 1].values[0])
            return REFUSE(error, origin, "the profile's times must not fall, but %g follows %g",
                          rows[i].values[0], rows[i - 1].values[0]);
        if (i > 1 && rows[i].values[0] == rows[i - 2].values[0])
            return REFUSE(error, origin, "a third speed for time %g; a profile is of one car",
                          rows[i].values[0]);
    }
    return true;
}

// The speed holds before the first point and after the last.
static void knots_build(Scenario *scenario, const Table *points) {
    Job *job = &scenario->job;
    int32_t *count = &job->model.leader.knot_count;
    const double control_rate = settings_number(&scenario->settings, KEY_CONTROL_RATE);
    APPEND(job->knots, *count) = (Knot){.speed = (float)points->rows[0].values[1]};
    for (size_t i = 0; i < points->count; i++) {
        const double *from = points->rows[i].values;
        const double *to = points->rows[i + 1 < points->count ? i + 1 : i].values;
        const double slope = to[0] - from[0] > 1e-9 ? (to[1] - from[1]) / (to[0] - from[0]) : 0;
        const int64_t step = scenario_step_at(scenario, from[0]);
        const double speed = from[1] + slope * ((double)step / control_rate - from[0]);
        APPEND(job->knots, *count) = (Knot){step, (float)speed, .slope = (float)slope};
        scenario->cruising_speed = fmax(scenario->cruising_speed, from[1]);
    }
}

static bool sine_resolve(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    if (!settings_given(settings, KEY_SINE_AMPLITUDE) && !settings_given(settings, KEY_SINE_PERIOD))
        return true;
    settings_derive(settings, KEY_SINE_AMPLITUDE, json_real(0.1), "default");
    settings_derive(settings, KEY_SINE_PERIOD, json_integer(10), "default");
    const double period_s = settings_number(settings, KEY_SINE_PERIOD);
    const double period_steps = period_s * settings_number(settings, KEY_CONTROL_RATE);
    if (period_steps <= 2)
        return REFUSE(error, BLAME(settings, KEY_SINE_PERIOD),
                      "leader.sine.period must be longer than two control steps");
    LeaderModel *leader = &scenario->job.model.leader;
    leader->sine_amplitude = (float)settings_number(settings, KEY_SINE_AMPLITUDE);
    leader->sine_radians_per_s = (float)(2 * M_PI / period_s);
    leader->sine_phase_per_step = (uint64_t)(0x1p64 / period_steps);
    scenario->cruising_speed += leader->sine_amplitude;
    return true;
}

static bool ring_resolve(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    if (!job->plan.closed || settings_number(settings, KEY_VEHICLES) == 1)
        return REFUSE(error, BLAME(settings, KEY_FOLLOWS),
                      "leader.follows needs a closed route and a second car");
    for (Key key = KEY_LEADER_SPEED; key <= KEY_PROFILE_COLUMNS; key++) {
        if (settings_given(settings, key))
            scenario_note(scenario, "%s: %s is not used, since the leader follows",
                          origin_describe(BLAME(settings, key)).text, key_specs[key].path);
        settings_drop(settings, key);
    }
    job->model.leader.follows = job->plan.topology.ring = true;
    APPEND(job->knots, job->model.leader.knot_count) = (Knot){0};
    return true;
}

bool scenario_resolve_leader(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    if (settings_is_true(settings, KEY_FOLLOWS))
        return ring_resolve(scenario, error);
    const int profile_rank = settings->of[KEY_PROFILE].rank;
    const int speed_rank = settings->of[KEY_LEADER_SPEED].rank;
    const bool has_profile = profile_rank && profile_rank >= speed_rank;
    if (has_profile && profile_rank == speed_rank)
        scenario_note(scenario, "%s: leader.speed is not used, since there is a leader.profile",
                      origin_describe(BLAME(settings, KEY_LEADER_SPEED)).text);
    settings_drop(settings, has_profile ? KEY_LEADER_SPEED : KEY_PROFILE);
    if (!is_file_name(settings->of[KEY_PROFILE].node)) {
        if (settings->of[KEY_PROFILE_COLUMNS].rank >= MAX(MAX(profile_rank, speed_rank), 1))
            return REFUSE(error, BLAME(settings, KEY_PROFILE_COLUMNS),
                          "leader.profile_columns needs a leader.profile that is a CSV file");
        settings_drop(settings, KEY_PROFILE_COLUMNS);
    }

    Profile profile = {0};
    if (!has_profile)
        APPEND(profile.points.rows, profile.points.count) =
            (Row){.values = {0, settings_number(settings, KEY_LEADER_SPEED)}};
    const bool ok =
        (!has_profile || profile_read(scenario, &profile, error)) && profile_check(&profile, error);
    if (ok && profile.points.rows)
        knots_build(scenario, &profile.points);
    free(profile.points.rows);
    return ok && sine_resolve(scenario, error);
}
