// The files of a scenario: finding them and reading them.

#include <string.h>

#include "agents/models/score.h"
#include "base/installation.h"
#include "sim/input/csv_tokenizer.h"
#include "sim/scenario/scenario.h"

bool scenario_find_shipped(const char *name, Path *path) {
    return installation_find(path_format("../share/qfleet/%s", name).text, path) ||
           checkout_find(path_format("configs/%s", name).text, path);
}

bool scenario_find_python(const char *name, Path *path, Error *error) {
    const Path file = path_format("python/qfleet/%s", name);
    return scenario_find_shipped(file.text, path) || checkout_find(file.text, path) ||
           FAIL(error, STATUS_UNAVAILABLE, "python/qfleet/%s is not installed beside this qfleet",
                name);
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

uint64_t scenario_digest_add(uint64_t digest, double number) {
    const double plain = number + 0.0; // -0 becomes 0
    uint64_t bits = 0;
    memcpy(&bits, &plain, sizeof bits);
    return hash_mix(digest + bits + 1);
}

void scenario_digest(Scenario *scenario, Key key, const Table *table) {
    uint64_t digest = 0;
    for (size_t i = 0; i < 2 * table->count; i++)
        digest = scenario_digest_add(digest, table->rows[i / 2].values[i % 2]);
    json_set_text(scenario->inputs, key_specs[key].path, text_hex(digest).text);
}

bool scenario_require_file(Scenario *scenario, Origin origin, const char *path, Error *error) {
    json_array_append_new(scenario->files, json_string_nocheck(path));
    return file_exists(path) || REFUSE(error, origin, "there is no file %s", path);
}

bool scenario_read_table(Scenario *scenario, Key file, Key places, TableForm form, Table *table,
                         Error *error) {
    const Settings *settings = &scenario->settings;
    const YamlNode *given = settings->of[places].node;
    const Bounds place = {1, MAX_CELLS, true};
    double numbers[2] = {0};
    *table = (Table){0};
    if (given && !yaml_node_to_numbers(given, "[column number, column number]", 2,
                                       (Bounds[]){place, place}, numbers, error))
        return false;
    if (given && numbers[0] == numbers[1])
        return REFUSE(error, given->origin, "%s must be two different columns",
                      key_specs[places].path);
    for (int i = 0; i < 2; i++)
        form.chosen[i] = (size_t)numbers[i];
    const Path path = settings_path(settings, file);
    if (!scenario_require_file(scenario, BLAME(settings, file), path.text, error) ||
        !table_read(path.text, &form, table, scenario->notes, error))
        return false;
    json_t *readings = json_array();
    for (int i = 0; i < 2; i++)
        NOTE(readings, "%s", table->readings[i].text);
    json_object_set_new(scenario->readings, key_specs[file].path, readings);
    scenario_digest(scenario, file, table);
    return true;
}

static bool map_find(const Settings *settings, Key key, Path *path, Error *error) {
    const char *name = settings_text(settings, key);
    if (strpbrk(name, "./")) {
        *path = settings_path(settings, key);
        return true;
    }
    const Path file = path_format("maps/%s.yaml", name);
    *path = path_join(path_folder(settings->path).text, file.text);
    return file_exists(path->text) || scenario_find_shipped(file.text, path) ||
           REFUSE(error, BLAME(settings, key),
                  "unknown map '%s': there is no %s beside the scenario or in qfleet's configs",
                  name, file.text);
}

bool scenario_read_map(Scenario *scenario, Key key, RoadMap *map, Error *error) {
    const Settings *settings = &scenario->settings;
    Path path;
    if (!map_find(settings, key, &path, error) ||
        !scenario_require_file(scenario, BLAME(settings, key), path.text, error) ||
        !road_map_read(path.text, map, error))
        return false;
    scenario_digest(scenario, key, &map->numbers);
    return true;
}
