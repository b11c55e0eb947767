// What this binary was built from.
#pragma once

extern const char build_version[];
extern const char build_commit[]; // "" outside a git checkout; ends in "-dirty" after local edits
extern const char build_digest[]; // of the C sources
extern const char build_type[];   // CMake's, with "+sanitizers" where they are on
extern const char build_source_folder[];
