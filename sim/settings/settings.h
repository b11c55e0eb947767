// The value of every key and where it came from. Sources are added in rising order of precedence:
// defaults, the file, each --set, each flag.
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "sim/settings/keys.h"

typedef struct {
    json_t *value;        // NULL if the key has none, or does not apply
    const YamlNode *node; // as written
    YamlNode *tree; // the same, if it is these settings' own copy, to which more can be grafted
    Origin origin;
    int rank; // of its source; 0 unless the user gave it
} Setting;

typedef struct {
    Setting of[KEY_COUNT];
    const char *path;
    // A list of the documents, each the only item of its own list so that it never moves.
    YamlNode sources;
    int rank;
} Settings;

// `path` may be NULL, for the defaults alone, or name one of SUMO's files, for `network.file`. Free
// the settings even on failure.
bool settings_read(Settings *settings, const char *path, Error *error);
void settings_free(Settings *settings);

// A copy that can be changed on its own. `settings` must outlive it.
Settings settings_fork(const Settings *settings);

// Gives a dotted path a value, as from a new source. The node must outlive the settings.
bool settings_assign(Settings *settings, const char *path, Origin origin, const YamlNode *node,
                     Error *error);

typedef struct {
    char *source, *assignment;
} Override;

// `assignment` is KEY=VALUE, and `source` names it in messages; both must outlive the settings.
bool settings_override(Settings *settings, const char *source, const char *assignment,
                       Error *error);

// For a key that the user left open, takes a value worked out from others.
void settings_derive(Settings *settings, Key key, json_t *value, const char *reason);
// In place of what was written, with what that left out filled in.
void settings_complete(Settings *settings, Key key, json_t *value);
void settings_drop(Settings *settings, Key key);

bool settings_given(const Settings *settings, Key key);
double settings_number(const Settings *settings, Key key); // NaN if it is a word, or has no value
bool settings_is_true(const Settings *settings, Key key);
const char *settings_text(const Settings *settings, Key key);
int settings_word(const Settings *settings, Key key); // its index in the key's words

// A path in the file is relative to that file; one on the command line, to the working folder.
Path settings_path(const Settings *settings, Key key);
Path settings_path_of(const Settings *settings, const YamlNode *node);

// Where to point when some keys disagree: at the one given last, or else first in the list.
Origin settings_blame(const Settings *settings, const Key *keys, size_t count);
#define BLAME(settings, ...)                                                                       \
    settings_blame(settings, (const Key[]){__VA_ARGS__},                                           \
                   sizeof((const Key[]){__VA_ARGS__}) / sizeof(Key))

// Every effective value, nested as in a scenario file.
json_t *settings_to_json(const Settings *settings);
