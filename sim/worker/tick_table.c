#include "sim/worker/tick_table.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "sim/settings/keys.h"

#define TICKS_FILE "ticks"
enum { TABLE_BYTES = MAX_WORKERS * sizeof(int32_t) };

int32_t *tick_table_make(const char *folder, const Job *job, Error *error) {
    int32_t ticks[MAX_WORKERS];
    for (int32_t worker = 0; worker < MAX_WORKERS; worker++)
        ticks[worker] = job->run.first_tick;
    return file_create(path_join(folder, TICKS_FILE).text, 0600, ticks, TABLE_BYTES, error)
               ? tick_table_open(folder, error)
               : NULL;
}

int32_t *tick_table_open(const char *folder, Error *error) {
    const Path path = path_join(folder, TICKS_FILE);
    const int file = open(path.text, O_RDWR | O_CLOEXEC);
    void *ticks = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (ticks == MAP_FAILED)
        error_fill(error, STATUS_FAILED, "cannot map %s: %s", path.text, strerror(errno));
    if (file >= 0)
        close(file);
    return ticks == MAP_FAILED ? NULL : ticks;
}

void tick_table_close(int32_t *ticks) {
    if (ticks)
        munmap(ticks, TABLE_BYTES);
}
