// Naming, saving and loading reports.

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "monitor/report.h"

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
    return json_save(report, path_format("%s.json", stem).text, error) &&
           json_save_as(report, report_print, path_format("%s.txt", stem).text, error);
}

json_t *report_load(const char *path, Error *error) {
    enum { MAX_BYTES = 64 << 20 };
    size_t size = 0;
    char *text = file_read_text(path, MAX_BYTES, &size, error);
    if (!text)
        return NULL;
    json_error_t problem;
    json_t *report = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
    free(text);
    const double format = json_get_figure(report, "format");
    if (!report)
        error_fill(error, STATUS_BAD_INPUT, "%s:%d: %s: %s", path, problem.line,
                   json_error_code(&problem) == json_error_premature_end_of_input
                       ? "the report is truncated"
                       : "not a report in JSON",
                   problem.text);
    else if (format > REPORT_FORMAT)
        error_fill(error, STATUS_BAD_INPUT,
                   "%s: report format %g is newer than this qfleet reads (%d); upgrade qfleet",
                   path, format, REPORT_FORMAT);
    else if (format != REPORT_FORMAT || !json_is_object(json_object_get(report, "run")) ||
             !json_is_object(json_object_get(report, "metrics")))
        error_fill(error, STATUS_BAD_INPUT,
                   "%s: not a qfleet report, which has 'format', 'run' and 'metrics'", path);
    else
        return report;
    json_decref(report);
    return NULL;
}
