#include "sim/checkpoint/recorded_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"
#include "base/text.h"

const char *const recorded_options[RECORDED_COUNT] = {"--record", "--trips"};

json_t *file_digest_extend(FileDigest *digest, const char *path, off_t size) {
    char block[1 << 16];
    if (!digest->state) {
        digest->state = memory_required(XXH3_createState());
        XXH3_64bits_reset(digest->state);
    }
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    for (ssize_t count = 1; file >= 0 && count > 0 && digest->size < size;) {
        errno = ENODATA;
        count = pread(file, block, MIN(sizeof block, (size_t)(size - digest->size)), digest->size);
        XXH3_64bits_update(digest->state, block, (size_t)MAX(count, 0));
        digest->size += MAX(count, 0);
    }
    const bool ok = file >= 0 && digest->size == size && fdatasync(file) == 0;
    if (file >= 0)
        close(file);
    return ok ? json_pack("{sI ss}", "bytes", (json_int_t)size, "digest",
                          text_hex(XXH3_64bits_digest(digest->state)).text)
              : NULL;
}

void file_digest_free(FileDigest *digest) {
    XXH3_freeState(digest->state);
    *digest = (FileDigest){0};
}

bool file_begins_with(const char *path, const json_t *part) {
    FileDigest digest = {0};
    json_t *found =
        file_digest_extend(&digest, path, json_integer_value(json_object_get(part, "bytes")));
    const bool is_equal =
        json_equal(json_object_get(found, "digest"), json_object_get(part, "digest"));
    json_decref(found);
    file_digest_free(&digest);
    return is_equal;
}
