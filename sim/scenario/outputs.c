#include "sim/scenario/outputs.h"

#include "base/output.h"

bool output_spares_inputs(const char *path, const Scenario *scenario, Error *error) {
    if (!path)
        return true;
    bool is_input = file_is_same(path, scenario->settings.path);
    for (size_t i = 0; i < json_array_size(scenario->files); i++)
        is_input |= file_is_same(path, json_string_value(json_array_get(scenario->files, i)));
    return !is_input ||
           FAIL(error, STATUS_BAD_INPUT, "%s is an input of this run; choose another name", path);
}

bool output_suits(const char *path, const Scenario *scenario, Error *error) {
    return !path || (output_spares_inputs(path, scenario, error) && output_check(path, error));
}
