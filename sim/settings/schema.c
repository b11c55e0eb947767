#include "sim/settings/schema.h"

#include <string.h>

#include "sim/settings/settings.h"

// The forms that a key's value may take.
static void forms_add(json_t *forms, const KeySpec *spec) {
    json_t *words = json_array();
    for (const char *const *word = spec->words; word && *word; word++)
        json_array_append_new(words, json_string(*word));
    if (spec->words)
        json_array_append_new(forms, json_pack("{sO}", "enum", words));
    json_decref(words);
    if (spec->type == VALUE_NUMBER)
        json_array_append_new(forms, json_pack("{ss so so}", "type",
                                               spec->bounds.whole ? "integer" : "number", "minimum",
                                               json_figure(spec->bounds.least), "maximum",
                                               json_figure(spec->bounds.most)));
    else if (spec->type == VALUE_TEXT)
        json_array_append_new(forms, json_pack("{s[ss]}", "type", "string", "number"));
    else if (spec->type == VALUE_STRUCTURE) // a profile may be the name of a file
        json_array_append_new(forms, json_pack("{s[ss]}", "type", "array", "string"));
    else if (spec->type != VALUE_WORD)
        json_array_append_new(
            forms, json_pack("{ss}", "type", spec->type == VALUE_MAP ? "object" : "boolean"));
}

static json_t *section_make(const char *prefix, const Settings *defaults);

// For a key, a section, or a path that is both. Null restores a default.
static json_t *path_make(const char *path, const Settings *defaults) {
    json_t *forms = json_array();
    json_t *schema = json_object();
    for (Key key = 0; key < KEY_COUNT; key++) {
        const KeySpec *spec = &key_specs[key];
        if (!text_equal(spec->path, path))
            continue;
        json_set_text(
            schema, "description",
            text_format(spec->unit[0] ? "%s (%s)" : "%s", spec->meaning, spec->unit).text);
        json_object_set(schema, "default", defaults->of[key].value);
        forms_add(forms, spec);
    }
    if (key_is_section(path))
        json_array_append_new(forms, section_make(text_format("%s.", path).text, defaults));
    json_array_append_new(forms, json_pack("{ss}", "type", "null"));
    json_object_set_new(schema, "anyOf", forms);
    return schema;
}

// A file may also give a key by a dotted path, which is allowed but not offered.
static json_t *section_make(const char *prefix, const Settings *defaults) {
    json_t *properties = json_object();
    json_t *dotted = json_object();
    for (const KeySpec *spec = key_specs; spec < key_specs + KEY_COUNT; spec++) {
        if (!text_starts_with(spec->path, prefix))
            continue;
        const char *rest = spec->path + strlen(prefix);
        const Text word = text_format("%.*s", (int)strcspn(rest, "."), rest);
        if (!json_object_get(properties, word.text))
            json_object_set_new(properties, word.text,
                                path_make(text_format("%s%s", prefix, word.text).text, defaults));
        if (strchr(rest, '.') || spec->type >= VALUE_STRUCTURE)
            json_object_set_new(dotted, text_format("^%s\\.", word.text).text, json_true());
    }
    return json_pack("{ss so so sb}", "type", "object", "properties", properties,
                     "patternProperties", dotted, "additionalProperties", false);
}

json_t *schema_make(void) {
    Settings defaults;
    settings_read(&defaults, NULL, &(Error){0});
    json_t *schema = json_pack("{ss ss}", "$schema", "http://json-schema.org/draft-07/schema#",
                               "title", "A qfleet scenario");
    json_object_update_new(schema, section_make("", &defaults));
    settings_free(&defaults);
    return schema;
}
