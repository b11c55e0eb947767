#include "base/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define PREFIX "qfleet-"
// Made once the folder is locked. A folder of the user's own, whatever its name, has none.
#define MARK ".qfleet-scratch"

static int folder_lock(const char *path, int operation) {
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || flock(folder, operation) == 0)
        return folder;
    close(folder);
    return -1;
}

static void stale_clear(const char *parent) {
    DIR *entries = opendir(parent);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (!text_starts_with(entry->d_name, PREFIX))
            continue;
        Scratch other = {.path = path_join(parent, entry->d_name)};
        struct stat status;
        if (lstat(other.path.text, &status) == 0 && status.st_uid == geteuid() &&
            file_exists(path_join(other.path.text, MARK).text) &&
            (other.lock = folder_lock(other.path.text, LOCK_EX | LOCK_NB)) >= 0)
            scratch_remove(&other);
    }
    if (entries)
        closedir(entries);
}

bool scratch_make(Scratch *scratch, Error *error) {
    enum { LONGEST_PARENT = 70 }; // a socket's whole path holds 107 bytes
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strlen(parent) > LONGEST_PARENT)
        parent = "/tmp";
    stale_clear(parent);
    Path path = path_join(parent, PREFIX "XXXXXX");
    *scratch = (Scratch){0};
    if (!mkdtemp(path.text))
        return FAIL(error, STATUS_UNAVAILABLE,
                    "cannot make a folder in %s: %s; set TMPDIR to another", parent,
                    strerror(errno));
    *scratch = scratch_join(path.text);
    if (scratch->lock >= 0)
        mknod(path_join(path.text, MARK).text, S_IFREG | 0600, 0);
    return true;
}

Scratch scratch_join(const char *path) {
    return (Scratch){path_format("%s", path), folder_lock(path, LOCK_SH)};
}

void scratch_remove(Scratch *scratch) {
    if (!scratch->path.text[0])
        return;
    folder_remove(scratch->path.text);
    if (scratch->lock >= 0)
        close(scratch->lock);
    *scratch = (Scratch){0};
}
