#include "cli/command.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/output.h"
#include "monitor/report/page.h"

int command_fail(const Error *error) {
    log_line("%s", error->message);
    return error->status;
}

double option_number(struct argp_state *state, const char *name, const char *text, Bounds bounds) {
    const YamlNode node = {YAML_SCALAR, (char *)text, .origin.source = state->name};
    double number = 0;
    Error error;
    if (!yaml_node_to_number(&node, name, bounds, &number, &error)) {
        error.status = STATUS_USAGE;
        exit(command_fail(&error));
    }
    return number;
}

const char *option_page_path(const char *path) {
    Error error;
    if (!(page_may_replace(path) ||
          FAIL(&error, STATUS_BAD_INPUT, "'%s' is not a page of qfleet's; give --html a new name",
               path)) ||
        !output_check(path, &error))
        exit(command_fail(&error));
    return path;
}
