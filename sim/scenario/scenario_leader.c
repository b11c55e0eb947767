// The `leader` section.

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/input/timestamp.h"
#include "sim/scenario/scenario.h"

#define LATEST_S 1e8
#define FASTEST_MPS 100.0
#define STANDING_MPS 0.1 // a log's speed may be less than this below 0

// The points of the profile, and the file or argument that their line numbers refer to.
typedef struct {
    Table points;
    Path source;
} Profile;

static bool is_file_name(const YamlNode *profile) {
    return profile && profile->kind == YAML_SCALAR && !yaml_node_is_empty(profile);
}

static void standing_clear(Scenario *scenario, Profile *profile) {
    const Table *points = &profile->points;
    double least = 0;
    for (Row *row = points->rows; row < points->rows + points->count; row++) {
        if (row->values[1] < 0 && row->values[1] > -STANDING_MPS) {
            least = fmin(least, row->values[1]);
            row->values[1] = 0;
        }
    }
    if (least < 0)
        scenario_note(scenario, "%s: speeds just below 0, down to %g m/s, are read as standing",
                      profile->source.text, least);
}

static bool profile_read(Scenario *scenario, Profile *profile, Error *error) {
    static const TableForm form = {.pairs = {{QUANTITY_TIME, QUANTITY_SPEED}},
                                   .pair_count = 1,
                                   .key = "leader.profile_columns"};
    static const Bounds point_bounds[2] = {{-1e12, 1e12, false}, {0, FASTEST_MPS, false}};
    const YamlNode *node = scenario->settings.of[KEY_PROFILE].node;
    if (is_file_name(node)) {
        profile->source = settings_path(&scenario->settings, KEY_PROFILE);
        if (!scenario_read_table(scenario, KEY_PROFILE, KEY_PROFILE_COLUMNS, form, &profile->points,
                                 error))
            return false;
        standing_clear(scenario, profile);
        return true;
    }
    if (node->kind != YAML_LIST || !node->count)
        return REFUSE(error, node->origin,
                      "leader.profile must be a list of [time, speed] or a CSV file, not %s",
                      yaml_node_describe(node).text);
    profile->source = path_format("%s", node->origin.source);
    for (const YamlNode *item = node->items; item < node->items + node->count; item++) {
        Row row = {.line = item->origin.line};
        if (!yaml_node_to_numbers(item, "[time, speed]", 2, point_bounds, row.values, error))
            return false;
        APPEND(profile->points.rows, profile->points.count) = row;
    }
    return true;
}

static bool profile_check(const Profile *profile, Error *error) {
    const Row *rows = profile->points.rows;
    for (size_t i = 0; i < profile->points.count; i++) {
        const Origin origin = {profile->source.text, rows[i].line, 0};
        const double time_s = rows[i].values[0];
        if (rows[i].values[1] < 0 || rows[i].values[1] > FASTEST_MPS)
            return REFUSE(error, origin, "speed must be from 0 to %g m/s, not %g; %s", FASTEST_MPS,
                          rows[i].values[1],
                          rows[i].values[1] < 0 ? "cars do not reverse"
                                                : "state any other unit in the header");
        if (i > 0 && time_s < rows[i - 1].values[0])
            return REFUSE(error, origin,
                          "the profile's times must not fall, but %.12g follows %.12g", time_s,
                          rows[i - 1].values[0]);
        if (i > 1 && time_s == rows[i - 2].values[0])
            return REFUSE(error, origin,
                          "a third speed for time %.12g; a profile is of one car, and its times "
                          "need enough digits to differ",
                          time_s);
    }
    return true;
}

// leader.profile_start on the profile's own scale. For a log's clock it may also be a Unix time.
static double profile_start_s(const Settings *settings, const Table *points) {
    if (!settings_given(settings, KEY_PROFILE_START))
        return 0;
    const double start_s = settings_number(settings, KEY_PROFILE_START);
    if (points->epoch_s > 0 && timestamp_is_unix(start_s))
        return round((start_s - points->epoch_s) * 1e6) / 1e6; // all that such doubles hold
    return start_s;
}

// Drops the points before time 0, for one at 0.
static void points_trim(Table *points) {
    size_t first = 0;
    while (first + 1 < points->count && points->rows[first + 1].values[0] < 0)
        first++;
    double *from = points->rows[first].values;
    if (from[0] < 0 && first + 1 < points->count) {
        const double *to = points->rows[first + 1].values;
        from[1] += (to[1] - from[1]) * -from[0] / (to[0] - from[0]);
    }
    from[0] = fmax(from[0], 0);
    points->count -= first;
    memmove(points->rows, points->rows + first, points->count * sizeof(Row));
}

// Puts the profile on the run's clock.
static bool profile_place(Scenario *scenario, Profile *profile, Error *error) {
    const Settings *settings = &scenario->settings;
    const bool has_start = settings_given(settings, KEY_PROFILE_START);
    Table *points = &profile->points;
    const double start_s = profile_start_s(settings, points);
    const double first_s = points->rows[0].values[0];
    const double last_s = points->rows[points->count - 1].values[0];
    for (Row *row = points->rows; row < points->rows + points->count; row++) {
        row->values[0] -= start_s;
        if (fabs(row->values[0]) > LATEST_S || (row->values[0] < 0 && !has_start))
            return REFUSE(
                error, (Origin){profile->source.text, row->line, 0},
                "time must be from 0 to %g s into the run, not %.12g; state its unit if "
                "that is not s, or give the time at which to start as leader.profile_start",
                LATEST_S, row->values[0]);
    }
    const double duration_s = settings_number(settings, KEY_DURATION);
    if (duration_s > 0 && first_s - start_s >= duration_s)
        scenario_note(scenario,
                      "the run ends before its profile begins at %.12g s, so the leader holds %g "
                      "m/s; to start there, set leader.profile_start to %.12g",
                      first_s, points->rows[0].values[1], first_s);
    if (has_start && last_s <= start_s)
        scenario_note(scenario,
                      "leader.profile_start is past the profile, which ends at %.12g s, so the "
                      "leader holds %g m/s",
                      last_s, points->rows[points->count - 1].values[1]);
    json_t *readings = json_object_get(scenario->readings, key_specs[KEY_PROFILE].path);
    if (readings)
        NOTE(readings, "its times go from %.12g to %.12g s, and the run starts at %.12g s", first_s,
             last_s, start_s);
    if (first_s < start_s)
        points_trim(points);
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
        APPEND(job->knots, *count) =
            (Knot){.step = step, .speed = (float)speed, .slope = (float)slope};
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
    for (Key key = KEY_LEADER_SPEED; key <= KEY_PROFILE_START; key++) {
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
    if (!has_profile) {
        if (settings->of[KEY_PROFILE_START].rank >= MAX(speed_rank, 1))
            return REFUSE(error, BLAME(settings, KEY_PROFILE_START),
                          "leader.profile_start needs a leader.profile");
        settings_drop(settings, KEY_PROFILE_START);
    }

    Profile profile = {0};
    if (!has_profile)
        APPEND(profile.points.rows, profile.points.count) =
            (Row){.values = {0, settings_number(settings, KEY_LEADER_SPEED)}};
    bool ok =
        !has_profile || (profile_read(scenario, &profile, error) && profile_check(&profile, error));
    if (ok && has_profile && profile.points.rows)
        ok = profile_place(scenario, &profile, error);
    if (ok && profile.points.rows)
        knots_build(scenario, &profile.points);
    free(profile.points.rows);
    return ok && sine_resolve(scenario, error);
}
