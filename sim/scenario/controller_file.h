// A user's controller in C: its gains, and its text as the kernel takes it.
#pragma once

#include "sim/settings/gains.h"

typedef struct {
    char *path, *source;
    GainSpec gains[MAX_GAINS + 1];
    json_t *names; // that it defines: a function's count of arguments, or false for a macro
} ControllerFile;

// `file` starts as zeros. Free it even on failure.
bool controller_file_read(const char *path, ControllerFile *file, Error *error);
void controller_file_free(ControllerFile *file);

// The text that ends the kernel, for the caller to free; NULL for no files.
char *controller_files_join(const ControllerFile *files, int count);
