// Paths need not be UTF-8, so they are in a section's data, each ended by a NUL.

#include "sim/checkpoint/invocation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void invocation_add(Invocation *invocation, const char *assignment) {
    APPEND(invocation->assignments, invocation->assignment_count) =
        memory_required(strdup(assignment));
}

static void word_append(Bytes *to, const char *word) {
    bytes_append(to, word, strlen(word) + 1);
}

// "" after the last.
static const char *word_take(const Bytes *data, size_t *at) {
    const char *word = data->bytes + *at;
    *at += *at < data->size ? strlen(word) : 0;
    *at += *at < data->size;
    return word;
}

// As it is, with any byte-order mark.
static bool file_append(Bytes *to, const char *path) {
    char block[1 << 16];
    FILE *file = fopen(path, "rbe");
    for (size_t count; file && (count = fread(block, 1, sizeof block, file));)
        bytes_append(to, block, count);
    const bool ok = file && !ferror(file);
    if (file)
        fclose(file);
    return ok;
}

static bool input_save(const InputFile *input, Bytes *to, Error *error) {
    const char *path = input->copy ? input->copy : input->path;
    if (!file_is_regular(path))
        return FAIL(error, STATUS_BAD_INPUT,
                    "a checkpoint holds a copy of each input, so %s must be a plain file", path);
    Bytes data = {0};
    word_append(&data, input->path);
    const bool ok = file_append(&data, path) ||
                    FAIL(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    section_append(to, json_pack("{ss}", "kind", "input"), data.bytes, data.size);
    free(data.bytes);
    return ok;
}

bool invocation_save(const Invocation *invocation, json_t *head, Bytes *to, Error *error) {
    Bytes words = {0};
    word_append(&words, invocation->scenario.text);
    for (int i = 0; i < RECORDED_COUNT; i++)
        word_append(&words, invocation->recorded[i].text);
    for (size_t i = 0; i < invocation->assignment_count; i++)
        word_append(&words, invocation->assignments[i]);
    json_set_text(head, "kind", "run");
    section_append(to, head, words.bytes, words.size);
    free(words.bytes);
    for (size_t i = 0; i < invocation->inputs.count; i++)
        if (!input_save(&invocation->inputs.files[i], to, error))
            return false;
    return true;
}

static bool input_restore(Invocation *invocation, const Section *section, Error *error) {
    const Path copy = path_format("%s/%zu", invocation->copies.path.text, invocation->inputs.count);
    Bytes data;
    size_t at = 0;
    bool ok = section_expand(section, &data, error);
    const char *path = word_take(&data, &at);
    ok = ok && file_create(copy.text, 0600, data.bytes + at, data.size - at, error);
    input_files_add(&invocation->inputs, path, copy.text);
    free(data.bytes);
    return ok;
}

bool invocation_restore(Invocation *invocation, const Checkpoint *checkpoint, Error *error) {
    Bytes words;
    size_t at = 0;
    bool ok = section_expand(checkpoint->sections, &words, error) &&
              scratch_make(&invocation->copies, error);
    invocation->scenario = path_format("%s", word_take(&words, &at));
    for (int i = 0; i < RECORDED_COUNT; i++)
        invocation->recorded[i] = path_format("%s", word_take(&words, &at));
    while (at < words.size)
        invocation_add(invocation, word_take(&words, &at));
    free(words.bytes);
    for (size_t i = 1; ok && i < checkpoint->count && section_is(&checkpoint->sections[i], "input");
         i++)
        ok = input_restore(invocation, &checkpoint->sections[i], error);
    return ok;
}

bool invocation_input_has_changed(const InputFile *input) {
    Bytes own = {0};
    Bytes copy = {0};
    const bool differs =
        input->copy && file_is_regular(input->path) && file_append(&own, input->path) &&
        file_append(&copy, input->copy) &&
        (own.size != copy.size || (own.size && memcmp(own.bytes, copy.bytes, own.size) != 0));
    free(own.bytes);
    free(copy.bytes);
    return differs;
}

void invocation_free(Invocation *invocation) {
    for (size_t i = 0; i < invocation->assignment_count; i++)
        free(invocation->assignments[i]);
    free(invocation->assignments);
    input_files_free(&invocation->inputs);
    scratch_remove(&invocation->copies);
}
