#include "base/input_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

static _Thread_local InputFiles *followed;

void input_files_add(InputFiles *inputs, const char *path, const char *copy) {
    APPEND(inputs->files, inputs->count) =
        (InputFile){memory_required(strdup(path)), copy ? memory_required(strdup(copy)) : NULL};
}

void input_files_forget_copy(InputFiles *inputs, const char *path) {
    for (InputFile *input = inputs->files; input < inputs->files + inputs->count; input++) {
        if (file_is_same(input->path, path)) {
            free(input->copy);
            input->copy = NULL;
        }
    }
}

void input_files_free(InputFiles *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        free(inputs->files[i].path);
        free(inputs->files[i].copy);
    }
    free(inputs->files);
}

void input_files_follow(InputFiles *inputs) {
    followed = inputs;
}

static const InputFile *input_of(const char *path) {
    for (size_t i = 0; followed && i < followed->count; i++)
        if (text_equal(followed->files[i].path, path))
            return &followed->files[i];
    return NULL;
}

const char *input_find(const char *path) {
    const InputFile *input = input_of(path);
    return input && input->copy ? input->copy : path;
}

const char *input_use(const char *path) {
    if (followed && !input_of(path))
        input_files_add(followed, path, NULL);
    return input_find(path);
}
