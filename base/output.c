#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum { OPEN_FLAGS = O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };
enum { POLL_MS = 50, READER_POLLS = 10 * 1000 / POLL_MS };

static bool refuse(const char *path, const char *cause, Error *error) {
    return FAIL(error, STATUS_BAD_INPUT, "cannot write %s: %s", path, cause);
}

// The system would let root write a read-only file.
static bool status_check(const char *path, const struct stat *status, Error *error) {
    if (S_ISDIR(status->st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s is a folder; name a file", path);
    if (S_ISSOCK(status->st_mode))
        return refuse(path, "it is a socket; name a file or a pipe", error);
    return (status->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) ||
           refuse(path, "it is read-only; choose another name, or change its mode", error);
}

bool output_check(const char *path, Error *error) {
    struct stat status;
    if (!path[0] || (text_ends_with(path, "/") && !file_exists(path)))
        return FAIL(error, STATUS_BAD_INPUT, "cannot write '%s': name a file", path);
    if (file_is_same(path, "/dev/stdout") && !file_is_same(path, "/dev/null"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is standard output, where the results go; name a file or a pipe", path);
    if (stat(path, &status) != 0)
        return errno == ENOENT
                   ? folder_prepare(path_folder(path_follow_links(path).text).text, error)
                   : refuse(path, strerror(errno), error);
    if (S_ISFIFO(status.st_mode)) // to open and close it would send its reader away
        return access(path, W_OK) == 0 || refuse(path, strerror(errno), error);
    Output output;
    const bool ok = output_open(&output, path, 0, error) &&
                    (write(output.descriptor, "", 0) == 0 || refuse(path, strerror(errno), error));
    output_close(&output);
    return ok;
}

// Commands block these signals, to take them between steps.
static bool stop_is_pending(void) {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGHUP) || sigismember(&pending, SIGQUIT);
}

static bool pipe_open(Output *output, unsigned flags, Error *error) {
    const char *path = output->path.text;
    signal(SIGPIPE, SIG_IGN);
    for (int polls = 0; (output->descriptor = open(path, OPEN_FLAGS)) < 0; polls++) {
        if (errno != ENXIO)
            return refuse(path, strerror(errno), error);
        if ((flags & OUTPUT_NEED_READER) || stop_is_pending() ||
            (polls == READER_POLLS && !(flags & OUTPUT_AWAIT_READER)))
            return refuse(path, "start the pipe's reader first", error);
        if (polls == READER_POLLS / 10)
            log_line("waiting for a reader of the pipe %s", path);
        poll(NULL, 0, POLL_MS);
    }
    return true;
}

static bool is_still_at_path(const Output *output) {
    struct stat held;
    struct stat named;
    return fstat(output->descriptor, &held) == 0 && stat(output->path.text, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

bool output_open(Output *output, const char *path, unsigned flags, Error *error) {
    for (;;) {
        *output = (Output){path_format("%s", path), .descriptor = -1};
        struct stat status = {.st_mode = S_IFREG | S_IWUSR};
        const bool is_new = stat(path, &status) != 0;
        if (!status_check(path, &status, error))
            return false;
        if (S_ISFIFO(status.st_mode))
            return pipe_open(output, flags, error);
        output->descriptor = open(path, OPEN_FLAGS | O_CREAT, 0666);
        if (output->descriptor < 0)
            return refuse(path, strerror(errno), error);
        output->is_file = S_ISREG(status.st_mode);
        output->is_locked = output->is_file && (flags & (OUTPUT_LOCK | OUTPUT_AWAIT_LOCK));
        // A file system that has no locks is still written to.
        if (output->is_locked &&
            flock(output->descriptor, LOCK_EX | (flags & OUTPUT_LOCK ? LOCK_NB : 0)) != 0 &&
            errno == EWOULDBLOCK)
            return refuse(path, "another run or sweep is writing it; give each a file of its own",
                          error);
        output->is_new = is_new;
        if (!output->is_locked || is_still_at_path(output))
            return true;
        close(output->descriptor); // the lock's last holder has replaced the file
    }
}

void output_close(Output *output) {
    if (!output->path.text[0] || output->descriptor < 0)
        return;
    if (output->is_new && lseek(output->descriptor, 0, SEEK_END) == 0 && is_still_at_path(output))
        unlink(path_follow_links(output->path.text).text);
    close(output->descriptor);
    *output = (Output){0};
}

// False if the wait is given up.
static bool room_await(const Output *output) {
    enum { BRIEF_POLLS = 1000 / POLL_MS };
    for (int polls = 0; poll(&(struct pollfd){output->descriptor, POLLOUT, 0}, 1, POLL_MS) == 0;) {
        const OutputWait wait = output->wait;
        if ((wait != OUTPUT_FOR_EVER && stop_is_pending()) ||
            (wait == OUTPUT_BRIEFLY && ++polls == BRIEF_POLLS))
            return false;
    }
    return true;
}

bool output_append(Output *output, const void *bytes, size_t size, Error *error) {
    const int descriptor = output->descriptor;
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno != EAGAIN && errno != EINTR) {
            refuse(output->path.text, strerror(errno), error);
            if (output->is_file)
                (void)!ftruncate(descriptor, lseek(descriptor, 0, SEEK_END) - (off_t)done);
            return false;
        } else if (!room_await(output)) {
            return refuse(output->path.text, "stopped while waiting for its reader", error);
        }
    }
    return true;
}

bool output_reserve(Output *output, size_t size, Error *error) {
    if (!output->is_file)
        return true;
    const off_t end = lseek(output->descriptor, 0, SEEK_END);
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)end + size > limit.rlim_cur)
        return refuse(output->path.text, strerror(EFBIG), error);
    return fallocate(output->descriptor, FALLOC_FL_KEEP_SIZE, end, (off_t)size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) ||
           refuse(output->path.text, strerror(errno), error);
}

bool output_overwrite(Output *output, const void *bytes, size_t size, Error *error) {
    if (output->is_file && ftruncate(output->descriptor, 0) != 0)
        return refuse(output->path.text, strerror(errno), error);
    return output_append(output, bytes, size, error);
}

bool output_keep_start(Output *output, const char *source, off_t size, Error *error) {
    const bool is_same = file_is_same(source, output->path.text);
    if (ftruncate(output->descriptor, is_same ? size : 0) != 0)
        return refuse(output->path.text, strerror(errno), error);
    char block[1 << 16];
    FILE *file = is_same ? NULL : fopen(source, "rbe");
    bool ok = true;
    for (size_t left = is_same ? 0 : (size_t)size, count = 0; ok && left; left -= count) {
        count = file ? fread(block, 1, left < sizeof block ? left : sizeof block, file) : 0;
        ok = count ? output_append(output, block, count, error)
                   : FAIL(error, STATUS_BAD_INPUT, "cannot read all of %s", source);
    }
    if (file)
        fclose(file);
    return ok;
}

// Renames a finished draft over the file, for which `old` is NULL if there is none. Returns 0, or
// an errno.
static int draft_replace(Output *output, const struct stat *old, const void *bytes, size_t size) {
    const Path target = path_follow_links(output->path.text);
    const Path path = path_format("%s/.qfleet-%d-%" PRIx64, path_folder(target.text).text, getpid(),
                                  clock_now_ns());
    const int draft = open(path.text, OPEN_FLAGS | O_CREAT | O_EXCL, old ? 0600 : 0666);
    if (draft < 0)
        return errno;
    if (output->is_locked)
        flock(draft, LOCK_EX);
    // A network file system may tell of a full disk only when a descriptor is closed.
    if ((!old || (fchown(draft, old->st_uid, old->st_gid) == 0 &&
                  fchmod(draft, old->st_mode & ALLPERMS) == 0)) &&
        file_write_all(draft, bytes, size) && close(dup(draft)) == 0 &&
        rename(path.text, target.text) == 0) {
        if (old)
            close(output->descriptor);
        output->descriptor = draft;
        return 0;
    }
    const int failure = errno;
    unlink(path.text);
    close(draft);
    return failure;
}

bool output_replace(Output *output, const void *bytes, size_t size, Error *error) {
    struct stat old;
    if (output->is_file && fstat(output->descriptor, &old) == 0 && old.st_nlink == 1) {
        const int failure = draft_replace(output, &old, bytes, size);
        if (!failure)
            return true;
        // After these, to write into the file would only lose what it has.
        if (failure == ENOSPC || failure == EDQUOT || failure == EFBIG || failure == EIO)
            return refuse(output->path.text, strerror(failure), error);
    }
    return output_overwrite(output, bytes, size, error);
}

bool output_save(const char *path, const void *bytes, size_t size, Error *error) {
    Output output = {path_format("%s", path), .descriptor = -1};
    bool ok = false;
    if (file_exists(path) || errno != ENOENT) {
        ok = output_open(&output, path, OUTPUT_LOCK, error) &&
             output_replace(&output, bytes, size, error);
    } else { // a reader must not find it empty
        const int failure = draft_replace(&output, NULL, bytes, size);
        ok = !failure || refuse(path, strerror(failure), error);
    }
    output_close(&output);
    return ok;
}
