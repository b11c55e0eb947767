#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input_files.h"
#include "base/memory.h"
#include "base/text.h"

Path path_format(const char *format, ...) {
    Path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

Path path_printable(const char *path) {
    Path copy = path_format("%s", path);
    text_make_printable(copy.text);
    return copy;
}

Path path_folder(const char *path) {
    Path copy = path_format("%s", path);
    return path_format("%s", dirname(copy.text));
}

Path path_join(const char *folder, const char *path) {
    if (path[0] == '/' || text_equal(folder, "."))
        return path_format("%s", path);
    return path_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", path);
}

// The links under /proc and /dev/fd stand for open files, and not for names.
Path path_follow_links(const char *path) {
    enum { MOST_LINKS = 40 };
    Path target = path_format("%s", path);
    for (int i = 0; i < MOST_LINKS && !text_starts_with(target.text, "/proc/") &&
                    !text_starts_with(target.text, "/dev/fd/");
         i++) {
        Path next = {""};
        if (readlink(target.text, next.text, sizeof next.text - 1) < 0)
            break;
        target = path_join(path_folder(target.text).text, next.text);
    }
    return target;
}

bool file_exists(const char *path) {
    return access(input_find(path), F_OK) == 0;
}

bool file_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_is_same(const char *path, const char *other) {
    struct stat a;
    struct stat b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool path_is_same(const char *path, const char *other) {
    Path a = path_follow_links(path);
    Path b = path_follow_links(other);
    return text_equal(a.text, b.text) || file_is_same(a.text, b.text) ||
           (text_equal(basename(a.text), basename(b.text)) &&
            file_is_same(path_folder(a.text).text, path_folder(b.text).text));
}

char *file_read_text(const char *path, size_t limit, size_t *size, Error *error) {
    FILE *file = fopen(input_use(path), "rbe");
    if (!file) {
        error_fill(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    struct stat status = {0}; // a pipe does not tell its size, nor does a file of /proc
    fstat(fileno(file), &status);
    const size_t stated = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    char *bytes = memory_allocate(1, 1);
    *size = stated > limit ? stated : 0;
    while (*size <= limit && !feof(file) && !ferror(file)) {
        const size_t room = MIN(MAX(stated, 2 * *size), limit) + 1;
        bytes = memory_required(realloc(bytes, room + 1));
        *size += fread(bytes + *size, 1, room - *size, file);
    }
    const int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (!failure && *size <= limit) {
        bytes[*size] = '\0';
        const size_t mark = text_starts_with(bytes, "\xEF\xBB\xBF") ? 3 : 0;
        *size -= mark;
        memmove(bytes, bytes + mark, *size + 1);
        return memory_required(realloc(bytes, *size + 1));
    }
    free(bytes);
    if (failure)
        error_fill(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(failure));
    else
        error_fill(error, STATUS_BAD_INPUT, "%s is larger than the limit of %s", path,
                   text_bytes((double)limit).text);
    return NULL;
}

bool file_read_small(const char *path, char *text, size_t capacity) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = descriptor < 0 ? -1 : read(descriptor, text, capacity - 1);
    if (descriptor >= 0)
        close(descriptor);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

bool file_write_all(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool file_create(const char *path, mode_t mode, const void *bytes, size_t size, Error *error) {
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    const bool written = descriptor >= 0 && file_write_all(descriptor, bytes, size);
    if (descriptor >= 0 && close(descriptor) == 0 && written)
        return true;
    error_fill(error, STATUS_BAD_INPUT, "cannot write %s: %s", path,
               errno == EEXIST ? "it exists, and is never replaced" : strerror(errno));
    if (descriptor >= 0)
        unlink(path);
    return false;
}

bool folder_prepare(const char *path, Error *error) {
    Path trial = path_format("%s/.qfleet-XXXXXX", path);
    int failure = path[0] ? 0 : ENOENT;
    for (char *slash = strchr(trial.text + 1, '/'); slash && !failure;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(trial.text, 0777) != 0 && errno != EEXIST)
            failure = errno;
        *slash = '/';
    }
    const int descriptor = failure ? -1 : mkstemp(trial.text);
    if (descriptor < 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot write in the folder '%s': %s", path,
                    strerror(failure ? failure : errno));
    close(descriptor);
    unlink(trial.text);
    return true;
}

static int entry_remove(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    remove(path);
    return 0;
}

void folder_remove(const char *path) {
    nftw(path, entry_remove, 16, FTW_DEPTH | FTW_PHYS);
}
