#include "sim/scenario/variant.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NOTES = 10 };

static bool key_may_vary(Key key) {
    static const char *const sections[] = {"fleet.",   "leader.",  "followers.", "cars",
                                           "sensors.", "v2v.loss", NULL};
    if (key == KEY_VEHICLES || key == KEY_LENGTH || key == KEY_WIDTH || key == KEY_FOLLOWS ||
        key == KEY_FALLBACK_TIME)
        return false;
    for (const char *const *section = sections; *section; section++)
        if (text_starts_with(key_specs[key].path, *section))
            return true;
    return false;
}

static bool assignment_apply(Settings *settings, const Settings *given, const char *assignment,
                             Error *error) {
    if (!settings_override(settings, assignment, assignment, error))
        return false;
    if (settings->of[KEY_SEED].node != given->of[KEY_SEED].node)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%.200s: a reset takes its seed apart from its settings", assignment);
    for (Key key = 0; key < KEY_COUNT; key++)
        if (settings->of[key].node != given->of[key].node && !key_may_vary(key))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%.200s: all worlds share %s, so a reset cannot change it", assignment,
                        key_specs[key].path);
    return !scenario_has_network(given) ||
           (!strstr(assignment, "initial_") && !strstr(assignment, "pose")) ||
           FAIL(error, STATUS_BAD_INPUT,
                "%.200s: on a network all worlds start alike, so a reset cannot change that",
                assignment);
}

// On a network, which has its cars' starts in its trips.
static bool poses_keep(Job *job, const Job *base) {
    for (Exception *car = job->exceptions; car < job->exceptions + job->exception_count; car++) {
        const Exception *usual = job_exception(base, car->position);
        car->anchor = usual ? usual->anchor : 0;
    }
    return true;
}

static bool cars_resolve(Scenario *variant, const Job *base, Error *error) {
    Job *job = &variant->job;
    if (!scenario_begin(variant, error))
        return false;
    if (qf_on_network(&base->model))
        return scenario_resolve_traffic(variant, error) && poses_keep(job, base);
    job->route = base->route;
    job->model.route = base->model.route;
    job->plan.closed = base->plan.closed;
    const bool ok =
        scenario_resolve_leader(variant, error) && scenario_resolve_fleet(variant, error);
    job->route = (Route){0};
    return ok;
}

// These two name something in which a variant differs and worlds cannot, or give NULL.
static const char *car_conflict(const Job *job, const Job *base, int32_t position) {
    const CarModel *models[] = {job_car_model(job, position), job_car_model(base, position)};
    const Equipment *own = job_equipment(job, position);
    const Equipment *usual = job_equipment(base, position);
    if (models[0]->follower.controller != models[1]->follower.controller ||
        job->leader_is_external != base->leader_is_external)
        return "each car's controller";
    const Exception *cars[] = {job_exception(job, position), job_exception(base, position)};
    if (qf_on_network(&base->model) &&
        (cars[0] && cars[0]->has_pose) != (cars[1] && cars[1]->has_pose))
        return "the poses of a network's cars";
    if (models[0]->vehicle.has_motor != models[1]->vehicle.has_motor)
        return "whether a car has a motor";
    if (own->lidar.beams != usual->lidar.beams || own->lidar_fov != usual->lidar_fov ||
        own->lidar.first_fan != usual->lidar.first_fan)
        return "a lidar's beams and fov";
    return NULL;
}

static const char *conflict(const Scenario *variant, const Job *base) {
    const Job *job = &variant->job;
    const Model *model = &job->model;
    const uint32_t changed = model->features ^ base->model.features;
    const int32_t knots = model->leader.knot_count;
    if (changed & FEATURE_NOISE)
        return "whether there is any noise on the sensors";
    if (changed & QF_FEATURE_TYRES)
        return "whether tyres slip or a servo has a rate";
    if (model->length_m != base->model.length_m || model->width_m != base->model.width_m)
        return "the size of a car";
    if (model->pending_fixes > base->model.pending_fixes)
        return "the longest sensors.fix_delay";
    if (job->controller_files_size != base->controller_files_size ||
        (job->controller_files && !text_equal(job->controller_files, base->controller_files)))
        return "the controller files";
    if (qf_on_network(model) && !base->model.network.link_count &&
        settings_number(&variant->settings, KEY_LOSS) > 0)
        return "the lack of a radio";
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is asked
    if (knots > QF_OWN_KNOTS &&
        (knots != base->model.leader.knot_count ||
         memcmp(job->knots, base->knots, (size_t)knots * sizeof(Knot)) != 0))
        return "a leader's profile of more than 16 pieces";
    const char *found = car_conflict(job, base, ANY_CAR);
    for (int32_t i = 0; !found && i < job->exception_count; i++)
        found = car_conflict(job, base, job->exceptions[i].position);
    for (int32_t i = 0; !found && i < base->exception_count; i++)
        found = car_conflict(job, base, base->exceptions[i].position);
    return found;
}

static void job_take(Job *job, Scenario *variant) {
    Job *own = &variant->job;
    job->model.car = own->model.car;
    job->model.leader = own->model.leader;
    job->model.radio.loss_threshold =
        scenario_threshold(settings_number(&variant->settings, KEY_LOSS));
    job->model.features ^= (job->model.features ^ own->model.features) & QF_FEATURE_MIXED_PARTS;
    job->equipment = own->equipment;
    job->initial_speed = own->initial_speed;
    job->initial_pitch_m = own->initial_pitch_m;
    job->exception_count = own->exception_count;
    job->exceptions = own->exceptions;
    job->knots = own->knots;
    own->exceptions = NULL;
    own->knots = NULL;
}

bool variant_make(const Scenario *base, const Settings *given, const char *const *assignments,
                  size_t count, Job *job, json_t *notes, Error *error) {
    Scenario variant = {.settings = settings_fork(given)};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = assignment_apply(&variant.settings, given, assignments[i], error);
    ok = ok && cars_resolve(&variant, &base->job, error);
    const char *shared = ok ? conflict(&variant, &base->job) : NULL;
    if (shared)
        ok = FAIL(error, STATUS_BAD_INPUT, "all worlds share %s, so a reset cannot change that",
                  shared);
    *job = base->job;
    job_take(job, &variant);
    for (size_t i = 0; i < json_array_size(variant.notes); i++) {
        json_t *note = json_array_get(variant.notes, i);
        if (json_array_size(notes) < MOST_NOTES && !json_list_has(base->notes, note) &&
            !json_list_has(notes, note))
            json_array_append(notes, note);
    }
    scenario_free(&variant);
    return ok;
}

void variant_free(Job *job) {
    free(job->exceptions);
    free(job->knots);
}
