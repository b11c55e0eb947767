// Naming, saving and loading reports.

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "monitor/report/report.h"

bool report_reserve(const char *folder, Path *stem, Error *error) {
    const Text name = text_time(time(NULL), REPORT_PREFIX "%Y%m%d_%H%M%S");
    for (int attempt = 1;; attempt++) {
        *stem = path_join(folder,
                          attempt == 1 ? name.text : text_format("%s_%d", name.text, attempt).text);
        if (file_exists(path_format("%s.txt", stem->text).text))
            continue;
        const int file = open(path_format("%s.json", stem->text).text,
                              O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0)
            return close(file) == 0;
        if (errno != EEXIST)
            return FAIL(error, STATUS_BAD_INPUT, "cannot write in the folder '%s': %s", folder,
                        strerror(errno));
    }
}

Path report_sibling(const char *stem, const char *prefix, const char *ending) {
    const char *timestamp = basename(stem) + strlen(REPORT_PREFIX);
    return path_join(path_folder(stem).text, text_format("%s%s%s", prefix, timestamp, ending).text);
}

bool report_save(const json_t *report, const char *stem, Error *error) {
    const Path path = path_format("%s.json", stem);
    if (json_save(report, path.text, error))
        return json_save_as(report, report_print, path_format("%s.txt", stem).text, error);
    struct stat status;
    if (stat(path.text, &status) == 0 && status.st_size == 0) // it only held the name
        unlink(path.text);
    return false;
}

json_t *report_load(const char *path, Error *error) {
    json_t *report = json_load_format(path, "report", REPORT_FORMAT, error);
    if (!report || (json_is_object(json_object_get(report, "run")) &&
                    json_is_object(json_object_get(report, "metrics"))))
        return report;
    json_decref(report);
    error_fill(error, STATUS_BAD_INPUT, "%s: not a qfleet report, which has 'run' and 'metrics'",
               path);
    return NULL;
}
