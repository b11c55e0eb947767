// Which keys may change when a run is resumed: those that leave the cars' state what it is.
#pragma once

#include "sim/settings/settings.h"

// The values of all keys, for what_if_changes.
json_t *what_if_values(const Settings *settings);

// The keys that affect the results and were set after `before`, when the settings had that rank,
// with their new values. NULL if one cannot change. Even a key's old value counts, since to give it
// can displace another key.
json_t *what_if_changes(const json_t *before, int rank, const Settings *settings, Error *error);

// Whether the files of that key may have other contents than the checkpoint's run read.
bool what_if_allows(const char *path);
