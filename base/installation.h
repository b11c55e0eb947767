// Where the files that come with qfleet are. Each function says whether the file exists.
#pragma once

#include "base/file.h"

// `name` as seen from the folder that this code was loaded from: the library's, or the program's.
bool installation_find(const char *name, Path *path);

// `name` in the checkout in which this was built. An installed copy never looks there: pip builds
// in a temporary folder, whose name anyone can take afterwards.
bool checkout_find(const char *name, Path *path);
