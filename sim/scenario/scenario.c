#include "sim/scenario/scenario.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "monitor/metrics/facts.h"

void scenario_note(Scenario *scenario, const char *format, ...) {
    Text note;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    json_t *line = json_text(note.text);
    if (!json_list_has(scenario->notes, line)) // as many cars may give the same
        json_array_append(scenario->notes, line);
    json_decref(line);
}

void scenario_notes_log(Scenario *scenario) {
    while (scenario->logged_notes < json_array_size(scenario->notes))
        log_line("note: %s",
                 json_string_value(json_array_get(scenario->notes, scenario->logged_notes++)));
}

int64_t scenario_step_at(const Scenario *scenario, double time_s) {
    return (int64_t)ceil(time_s * settings_number(&scenario->settings, KEY_CONTROL_RATE) - 1e-6);
}

static bool timing_resolve(Scenario *scenario, Error *error) {
    const Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    const double control_rate = settings_number(settings, KEY_CONTROL_RATE);
    const double tick_rate = settings_number(settings, KEY_V2V_RATE);
    const double steps = round(control_rate / tick_rate);
    if (steps < 1 || fabs(steps * tick_rate / control_rate - 1) > 1e-9)
        return REFUSE(
            error, BLAME(settings, KEY_CONTROL_RATE, KEY_V2V_RATE),
            "control_rate (%g Hz) must be a whole multiple of v2v.rate (%g Hz), such as %g",
            control_rate, tick_rate, fmax(steps, 1) * tick_rate);
    const double duration_s = settings_number(settings, KEY_DURATION);
    const double ticks = fmax(ceil(duration_s * tick_rate - 1e-6), 1);
    if (ticks > MAX_TICKS)
        return REFUSE(error, BLAME(settings, KEY_DURATION, KEY_V2V_RATE),
                      "duration is %.0f ticks; the limit is %d", ticks, MAX_TICKS);
    if (duration_s > 0 && ticks - duration_s * tick_rate > 1e-6)
        scenario_note(scenario, "duration is rounded up to whole ticks: %g s", ticks / tick_rate);
    job->ticks = duration_s > 0 ? (int32_t)ticks : MAX_TICKS;
    job->tick_s = 1 / tick_rate;
    job->step_s = 1 / control_rate;
    job->run.timeout_s = settings_number(settings, KEY_RUN_TIMEOUT);
    job->run.realtime = text_equal(settings_text(settings, KEY_CLOCK), "realtime");
    job->model.steps_per_tick = (int32_t)steps;
    job->model.step_s = (float)(1 / control_rate);
    job->model.steps_per_s = (float)control_rate;
    return true;
}

bool scenario_begin(Scenario *scenario, Error *error) {
    const uint64_t seed = (uint64_t)settings_number(&scenario->settings, KEY_SEED);
    scenario->job.model.seed_low = (uint32_t)seed;
    scenario->job.model.seed_high = (uint32_t)(seed >> 32);
    scenario->job.run.hosts = 1;
    scenario->job.run.is_backend_free =
        settings_word(&scenario->settings, KEY_BACKEND) == BACKEND_AUTO &&
        isnan(settings_number(&scenario->settings, KEY_DEVICE));
    scenario->notes = json_array();
    scenario->inputs = json_object();
    scenario->readings = json_object();
    scenario->files = scenario->files ? scenario->files : json_array();
    return timing_resolve(scenario, error);
}

static bool zones_resolve(Job *job) {
    if (job->model.vehicles > 1)
        job->zones = zones_find(&job->route, &job->model);
    job->model.features |= job->zones.count ? FEATURE_OUTLINES : 0;
    return true;
}

bool scenario_resolve(Scenario *scenario, Error *error) {
    if (scenario_has_city(&scenario->settings)) {
        const uint64_t began_ns = clock_now_ns();
        const bool ok = scenario_resolve_city(scenario, error);
        scenario->reading_ns = clock_now_ns() - began_ns;
        return ok;
    }
    return scenario_begin(scenario, error) &&
           (scenario_has_network(&scenario->settings)
                ? scenario_resolve_network(scenario, error)
                : scenario_resolve_route(scenario, error) &&
                      scenario_resolve_leader(scenario, error) &&
                      scenario_resolve_fleet(scenario, error) && zones_resolve(&scenario->job)) &&
           scenario_resolve_obstacles(scenario, error) && scenario_resolve_radio(scenario, error) &&
           scenario_resolve_schedules(scenario, error);
}

uint64_t scenario_identity(const Scenario *scenario) {
    json_t *report = json_pack("{s{so sO}}", "run", "config", settings_to_json(&scenario->settings),
                               "inputs", scenario->inputs);
    json_t *facts = scenario_facts(report);
    json_set_text(facts, "version", "0.1.0"); // of the digest: any other would disown saved tables
    char *text = json_to_text(facts);
    const uint64_t digest = text_digest(text);
    free(text);
    json_decref(facts);
    json_decref(report);
    return digest;
}

Text scenario_hang_hint(const Scenario *scenario) {
    Text hint = {""};
    for (int i = 0; i < scenario->controller_file_count; i++)
        text_append(&hint, "%s%s", i ? " or " : ". Does ", scenario->controller_files[i].path);
    text_append(&hint, "%s", hint.text[0] ? " loop for ever?" : "");
    return hint;
}

void scenario_free(Scenario *scenario) {
    settings_free(&scenario->settings);
    job_free(&scenario->job);
    json_decref(scenario->notes);
    json_decref(scenario->inputs);
    json_decref(scenario->readings);
    json_decref(scenario->files);
    json_decref(scenario->edge_ids);
    free(scenario->groups);
    sumo_demand_free(&scenario->demand);
    walls_free(&scenario->walls);
    for (int i = 0; i < scenario->controller_file_count; i++)
        controller_file_free(&scenario->controller_files[i]);
}
