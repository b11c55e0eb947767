#include "sim/scenario.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "agents/score.h"
#include "base/build.h"

enum { MAX_TICKS = INT32_MAX - 1 };

bool scenario_find_shipped(const char *name, Path *path) {
    char program[PATH_MAX];
    if (realpath("/proc/self/exe", program)) {
        *path = path_format("%s/../share/qfleet/%s", path_folder(program).text, name);
        if (file_exists(path->text))
            return true;
    }
    *path = path_format("%s/configs/%s", build_source_folder, name);
    return file_exists(path->text);
}

bool scenario_find(const char *name, Path *path, Error *error) {
    *path = path_format("%s", name);
    if (strchr(name, '/') || (file_exists(name) && !file_is_folder(name)))
        return true;
    const Path example = path_format("%s%s", name, text_ends_with(name, ".yaml") ? "" : ".yaml");
    return scenario_find_shipped(example.text, path) ||
           FAIL(error, STATUS_BAD_INPUT, "%s is neither a file nor an example such as 'studio'",
                name);
}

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

void scenario_digest(Scenario *scenario, Key key, const Table *table) {
    uint64_t digest = 0;
    for (size_t i = 0; i < 2 * table->count; i++) {
        const double number = table->rows[i / 2].values[i % 2] + 0.0; // -0 becomes 0
        uint64_t bits = 0;
        memcpy(&bits, &number, sizeof bits);
        digest = hash_mix(digest + bits + 1);
    }
    json_set_text(scenario->inputs, key_specs[key].path, text_format("%016" PRIx64, digest).text);
}

bool scenario_require_file(Scenario *scenario, Origin origin, const char *path, Error *error) {
    json_array_append_new(scenario->files, json_string_nocheck(path));
    return file_exists(path) || REFUSE(error, origin, "there is no file %s", path);
}

bool scenario_check_output(const Scenario *scenario, const char *path, Error *error) {
    if (!path)
        return true;
    bool is_input = file_is_same(path, scenario->settings.path);
    for (size_t i = 0; i < json_array_size(scenario->files); i++)
        is_input |= file_is_same(path, json_string_value(json_array_get(scenario->files, i)));
    if (is_input)
        return FAIL(error, STATUS_BAD_INPUT, "%s is an input of this run; choose another name",
                    path);
    if (file_is_same(path, "/dev/stdout") && !file_is_same(path, "/dev/null"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is standard output, where the results go; name a file or a pipe", path);
    if (file_is_folder(path))
        return FAIL(error, STATUS_BAD_INPUT, "%s is a folder; name a file", path);
    return file_exists(path) || folder_prepare(path_folder(path).text, error);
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
    job->timeout_s = settings_number(settings, KEY_RUN_TIMEOUT);
    job->realtime = text_equal(settings_text(settings, KEY_CLOCK), "realtime");
    job->model.steps_per_tick = (int32_t)steps;
    job->model.step_s = (float)(1 / control_rate);
    job->model.steps_per_s = (float)control_rate;
    return true;
}

bool scenario_resolve(Scenario *scenario, Error *error) {
    const uint64_t seed = (uint64_t)settings_number(&scenario->settings, KEY_SEED);
    scenario->job.model.seed_low = (uint32_t)seed;
    scenario->job.model.seed_high = (uint32_t)(seed >> 32);
    scenario->job.hosts = 1;
    scenario->notes = json_array();
    scenario->inputs = json_object();
    scenario->files = json_array();
    return timing_resolve(scenario, error) && scenario_resolve_route(scenario, error) &&
           scenario_resolve_leader(scenario, error) && scenario_resolve_fleet(scenario, error) &&
           scenario_resolve_sensors(scenario, error) && scenario_resolve_radio(scenario, error) &&
           scenario_resolve_schedules(scenario, error);
}

void scenario_free(Scenario *scenario) {
    settings_free(&scenario->settings);
    job_free(&scenario->job);
    json_decref(scenario->notes);
    json_decref(scenario->inputs);
    json_decref(scenario->files);
    for (int i = 0; i < scenario->controller_file_count; i++)
        controller_file_free(&scenario->controller_files[i]);
}
