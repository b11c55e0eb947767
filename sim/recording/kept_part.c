#include "sim/recording/kept_part.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool file_has_layout(const char *path, const Bytes *layout) {
    enum { MOST_EARLIER_BYTES = 256 };
    char *start = memory_allocate(layout->size + MOST_EARLIER_BYTES, 1);
    FILE *file = fopen(path, "rbe");
    const size_t size = file ? fread(start, 1, layout->size + MOST_EARLIER_BYTES, file) : 0;
    const bool has_it = memmem(start, size, layout->bytes, layout->size);
    if (file)
        fclose(file);
    free(start);
    return has_it;
}

bool kept_part_settle(KeptPart *kept, const Bytes *layout, const Output *output, Scenario *scenario,
                      Error *error) {
    const char *path = output->path.text;
    if (!kept->bytes || file_has_layout(kept->source.text, layout))
        return true;
    if (file_is_same(kept->source.text, path))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s has other columns than this run records; under another name, the run "
                    "records from the checkpoint on",
                    path);
    scenario_note(scenario, "%s begins at %.10g s, since %s has other columns or another format",
                  path, scenario->job.run.first_tick * scenario->job.tick_s, kept->source.text);
    kept->bytes = 0;
    return true;
}
