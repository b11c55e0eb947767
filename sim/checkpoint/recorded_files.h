// The files of --record and --trips. A checkpoint says how much of each had been written, with a
// digest of that, and a run that goes on from it keeps just so much.
#pragma once

#include "base/file.h"
#include "base/json.h"

enum { RECORDED_CARS, RECORDED_TRIPS, RECORDED_COUNT };
extern const char *const recorded_options[RECORDED_COUNT]; // "--record", "--trips"

// Of the start of a file that grows. All zero to begin with.
typedef struct {
    void *state;
    off_t size;
} FileDigest;

// {bytes, digest} of the first `size` bytes, which are then on the disk. NULL, with errno set, if
// they cannot be read.
json_t *file_digest_extend(FileDigest *digest, const char *path, off_t size);
void file_digest_free(FileDigest *digest);

// Whether the file begins with what `part`, from file_digest_extend, describes.
bool file_begins_with(const char *path, const json_t *part);
