// Writing to a path that the user may have named. A link is followed, even to a file that does not
// exist yet. A pipe or a device is written into. A plain file keeps its mode, its owner and its
// other names, and a read-only one is refused. Every failure has STATUS_BAD_INPUT.
#pragma once

#include "base/file.h"

typedef enum {
    OUTPUT_LOCK = 1 << 0,        // refuse a plain file that another process has locked
    OUTPUT_AWAIT_LOCK = 1 << 1,  // or wait for it
    OUTPUT_NEED_READER = 1 << 2, // refuse a pipe without a reader at once, and not after 10 s
    OUTPUT_AWAIT_READER = 1 << 3 // or wait for any time
} OutputFlag;

// For how long a write waits at a full pipe.
typedef enum {
    OUTPUT_UNTIL_SIGNAL, // one that asks the command to stop
    OUTPUT_BRIEFLY,      // likewise, but only while its reader takes something each second
    OUTPUT_FOR_EVER      // or until another thread changes this
} OutputWait;

// All zero for none.
typedef struct {
    Path path;
    int descriptor; // it appends, and does not block
    bool is_file;   // a plain one
    bool is_locked, is_new;
    _Atomic OutputWait wait;
} Output;

// Refuses now what is sure to fail later, and makes the folder. No file is made or changed.
bool output_check(const char *path, Error *error);

// Leaves the contents as they are. Close the output whether or not this succeeds.
bool output_open(Output *output, const char *path, unsigned flags, Error *error);

// A file that output_open made is removed if it is still empty.
void output_close(Output *output);

// A plain file gets all of the bytes or none.
bool output_append(Output *output, const void *bytes, size_t size, Error *error);

// Makes sure that a plain file can grow by so much, if its file system can promise that.
bool output_reserve(Output *output, size_t size, Error *error);

// In place of the contents, and in the same file, which a reader may be following.
bool output_overwrite(Output *output, const void *bytes, size_t size, Error *error);

// In place of the contents, the first `size` bytes of the plain file `source`, which may be itself.
bool output_keep_start(Output *output, const char *source, off_t size, Error *error);

// The lock is kept. Readers of a plain file see the old contents or the new, unless only writing
// into it can keep its owner or its other names, or its folder is closed to us.
bool output_replace(Output *output, const void *bytes, size_t size, Error *error);

// Opens with OUTPUT_LOCK, replaces and closes.
bool output_save(const char *path, const void *bytes, size_t size, Error *error);
