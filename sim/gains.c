#include "sim/gains.h"

#define GREATEST_GAIN 1e6

bool gains_resolve(Settings *settings, Key key, const char *owner, const GainSpec *specs,
                   float *values, Error *error) {
    const Node *map = settings->of[key].node;
    const char *names[MAX_GAINS + 1] = {0};
    for (size_t i = 0; specs[i].name; i++)
        names[i] = specs[i].name;
    if (map && !node_expect_keys(map, text_format("%s of %s", key_specs[key].path, owner).text,
                                 names, error))
        return false;
    json_t *all = json_object();
    settings_complete(settings, key, all);
    for (size_t i = 0; specs[i].name; i++) {
        const Node *given = node_given(map, names[i]);
        const Text path = text_format("%s.%s", key_specs[key].path, names[i]);
        double value = specs[i].usual;
        if (given && !node_to_number(given, path.text,
                                     (Bounds){specs[i].least, GREATEST_GAIN, false}, &value, error))
            return false;
        values[i] = (float)value;
        json_set_figure(all, names[i], value);
    }
    return true;
}
