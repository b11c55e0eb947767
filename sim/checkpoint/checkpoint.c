#include "sim/checkpoint/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

CheckpointName checkpoint_name(const char *folder, const char *run_id, int32_t tick) {
    CheckpointName name = {path_format("%s/checkpoint-%010d-%s.qfc", folder, tick, run_id),
                           .tick = tick};
    snprintf(name.run_id, sizeof name.run_id, "%s", run_id);
    return name;
}

static bool name_parse(const char *path, CheckpointName *name) {
    char digits[11];
    int end = 0;
    const char *file = basename(path);
    *name = (CheckpointName){.path = path_format("%s", path)};
    if (sscanf(file, "checkpoint-%10[0-9]-%8[0-9a-f].qfc%n", digits, name->run_id, &end) != 2)
        return false;
    name->tick = (int32_t)strtol(digits, NULL, 10);
    return end && !file[end];
}

static int name_compare(const void *first, const void *second) {
    return strcmp(((const CheckpointName *)second)->path.text,
                  ((const CheckpointName *)first)->path.text);
}

CheckpointName *checkpoints_list(const char *folder, size_t *count) {
    CheckpointName *names = NULL;
    DIR *entries = opendir(folder);
    if (!entries && errno == ENOMEM)
        memory_required(NULL);
    *count = 0;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        CheckpointName name;
        if (name_parse(path_join(folder, entry->d_name).text, &name))
            APPEND(names, *count) = name;
    }
    if (entries)
        closedir(entries);
    if (names)
        qsort(names, *count, sizeof *names, name_compare);
    return names;
}

// What is wrong with it, or "".
static Text contents_check(Checkpoint *checkpoint, size_t size) {
    char *bytes = checkpoint->bytes;
    char *first = bytes;
    if (strncmp(bytes, CHECKPOINT_MAGIC, strlen(CHECKPOINT_MAGIC)) != 0)
        return text_format(strncmp(bytes, CHECKPOINT_MAGIC, size)
                               ? "is not a checkpoint of qfleet's"
                               : "is cut short");
    const long format = strtol(bytes + strlen(CHECKPOINT_MAGIC), &first, 10);
    if (format > CHECKPOINT_FORMAT)
        return text_format("has format %ld, and is from a newer qfleet; this one reads format %d",
                           format, CHECKPOINT_FORMAT);
    const char *end = bytes + size - CHECKSUM_DIGITS - 1;
    if (end <= first || end[CHECKSUM_DIGITS] != '\n' ||
        memcmp(end, text_hex(XXH3_64bits(bytes, (size_t)(end - bytes))).text, CHECKSUM_DIGITS) != 0)
        return text_format("is damaged or cut short");
    Section section = {.end = first + 1};
    while (section_parse(section.end, end, &section))
        APPEND(checkpoint->sections, checkpoint->count) = section;
    checkpoint->tick = (int32_t)json_integer_value(json_object_get(section.head, "tick"));
    if (section.end != end || !checkpoint->count || !section_is(checkpoint->sections, "run") ||
        !section_is(&section, "end") || checkpoint->tick < 0)
        return text_format("is damaged");
    CheckpointName name;
    if (name_parse(checkpoint->path.text, &name) &&
        (name.tick != checkpoint->tick ||
         !text_equal(name.run_id, json_get_text(checkpoint_run(checkpoint), "id"))))
        return text_format("is of another run or tick than its name says");
    return (Text){""};
}

bool checkpoint_read(const char *path, Checkpoint *checkpoint, Error *error) {
    size_t size = 0;
    *checkpoint = (Checkpoint){.path = path_format("%s", path)};
    if (file_exists(path) && !file_is_regular(path))
        return FAIL(error, STATUS_BAD_INPUT, "%s is not a plain file", path);
    checkpoint->bytes = file_read_text(path, SIZE_MAX / 4, &size, error);
    if (!checkpoint->bytes)
        return false;
    const Text fault = contents_check(checkpoint, size);
    return !fault.text[0] || FAIL(error, STATUS_BAD_INPUT, "%s %s", path, fault.text);
}

void checkpoint_free(Checkpoint *checkpoint) {
    for (size_t i = 0; i < checkpoint->count; i++)
        json_decref(checkpoint->sections[i].head);
    free(checkpoint->sections);
    free(checkpoint->bytes);
    *checkpoint = (Checkpoint){0};
}
