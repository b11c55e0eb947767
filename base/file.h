// Whole files and folders.
#pragma once

#include <limits.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct {
    char text[PATH_MAX];
} Path;

PRINTF_LIKE(1) Path path_format(const char *format, ...);
Path path_printable(const char *path); // as text_printable
Path path_folder(const char *path);

// `path` as seen from `folder`; an absolute path stands as it is.
Path path_join(const char *folder, const char *path);

// Where a chain of links ends, whether or not there is a file.
Path path_follow_links(const char *path);

bool file_exists(const char *path);
bool file_is_folder(const char *path);
bool file_is_regular(const char *path);
bool file_is_same(const char *path, const char *other);
bool path_is_same(const char *path, const char *other); // whether or not the file exists yet

// The contents, less a UTF-8 byte-order mark and with a NUL after them, for the caller to free.
// Refuses more than `limit` bytes.
char *file_read_text(const char *path, size_t limit, size_t *size, Error *error);

// For /proc and /sys: as much as fits, NUL-terminated. False if it is gone or closed to us.
bool file_read_small(const char *path, char *text, size_t capacity);

bool file_write_all(int descriptor, const void *bytes, size_t size);

// Never replaces a file, and leaves no part of one.
bool file_create(const char *path, mode_t mode, const void *bytes, size_t size, Error *error);

// Creates the folder with its parents, and proves that files can be made in it.
bool folder_prepare(const char *path, Error *error);

void folder_remove(const char *path);
