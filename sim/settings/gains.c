#include "sim/settings/gains.h"

#include "agents/control/followers.h"

// A struct of gains starts with a spare word.
#define GAINS_MUST_FIT(ID, name, Gains, ...)                                                       \
    _Static_assert(sizeof(Gains) <= (1 + MAX_GAINS) * sizeof(float), #name " has too many gains");
CONTROLLERS(GAINS_MUST_FIT)

bool gains_fit(const Settings *settings, Key key, const char *owner, const GainSpec *specs,
               Error *error) {
    const YamlNode *map = settings->of[key].node;
    const char *names[MAX_GAINS + 1] = {0};
    for (size_t i = 0; specs[i].name; i++)
        names[i] = specs[i].name;
    return !map || yaml_node_expect_keys(
                       map, text_format("%s of %s", key_specs[key].path, owner).text, names, error);
}

bool gains_resolve(Settings *settings, Key key, const char *owner, const GainSpec *specs,
                   float *values, Error *error) {
    const YamlNode *map = settings->of[key].node;
    if (!gains_fit(settings, key, owner, specs, error))
        return false;
    json_t *all = json_object();
    settings_complete(settings, key, all);
    for (size_t i = 0; specs[i].name; i++) {
        const YamlNode *given = yaml_node_given(map, specs[i].name);
        const Text path = text_format("%s.%s", key_specs[key].path, specs[i].name);
        double value = specs[i].usual;
        if (given &&
            !yaml_node_to_number(given, path.text, (Bounds){specs[i].least, GREATEST_GAIN, false},
                                 &value, error))
            return false;
        values[i] = (float)value;
        json_set_figure(all, specs[i].name, value);
    }
    return true;
}
