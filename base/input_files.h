// The files that are read while a scenario is loaded. A checkpoint needs to know which those are,
// and a run that resumes from one reads its copies in their place.
#pragma once

#include <stddef.h>

typedef struct {
    char *path;
    char *copy; // or NULL
} InputFile;

typedef struct {
    InputFile *files;
    size_t count;
} InputFiles;

void input_files_add(InputFiles *inputs, const char *path, const char *copy);
// That file is then read itself, if it is still there.
void input_files_forget_copy(InputFiles *inputs, const char *path);
void input_files_free(InputFiles *inputs);

// For this thread, until it is called with NULL.
void input_files_follow(InputFiles *inputs);

// Where to find that file. Whatever opens an input calls the second, which also lists it.
const char *input_find(const char *path);
const char *input_use(const char *path);
