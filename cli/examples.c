// qfleet examples

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "monitor/metrics/columns.h"
#include "sim/scenario/scenario.h"

typedef struct {
    const char *name, *destination;
} Arguments;

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    if (option != ARGP_KEY_ARG || state->arg_num > 1)
        return ARGP_ERR_UNKNOWN;
    *(state->arg_num ? &arguments->destination : &arguments->name) = value;
    return 0;
}

// The first line of its opening comment.
static Text summary_of(const char *path) {
    Text opening;
    file_read_small(path, opening.text, sizeof opening.text);
    const char *words = opening.text + strspn(opening.text, "#/ ");
    return text_format("%.*s", (int)strcspn(words, "\n"), words);
}

// A scenario's own files are in a folder of its name, and are not listed.
static bool belongs_to_scenario(const char *path) {
    return file_exists(path_format("%s.yaml", path_folder(path).text).text);
}

static bool examples_list(Error *error) {
    static const TextColumn columns[] = {{"name", "name", UNIT_ID, true},
                                         {"shows", "shows", UNIT_ID, true}};
    Path folder;
    glob_t found = {0};
    if (!scenario_find_shipped("", &folder) || chdir(folder.text) != 0)
        return FAIL(error, STATUS_UNAVAILABLE, "the examples are not installed beside this qfleet");
    glob("{*.yaml,*/*.*}", GLOB_BRACE, NULL, &found);
    json_t *rows = json_array();
    for (char **path = found.gl_pathv; path && *path; path++) {
        if (belongs_to_scenario(*path))
            continue;
        const size_t length = strchr(*path, '/') ? strlen(*path) : strlen(*path) - strlen(".yaml");
        json_array_append_new(rows, json_pack("{ss% so}", "name", *path, length, "shows",
                                              json_text(summary_of(*path).text)));
    }
    columns_print(stdout, columns, 2, rows);
    printf("\n'qfleet run NAME' runs a scenario, and 'qfleet examples NAME' copies any of them.\n");
    json_decref(rows);
    globfree(&found);
    return true;
}

static bool file_copy(const char *source, const char *path, Error *error) {
    enum { MOST_BYTES = 1 << 20 };
    size_t size = 0;
    char *text = file_read_text(source, MOST_BYTES, &size, error);
    const bool ok = text && file_create(path, 0666, text, size, error);
    free(text);
    if (ok)
        printf("Wrote %s\n", path_printable(path).text);
    return ok;
}

// Beside the scenario's copy. One that is there already is kept, as an earlier copy's.
static bool folder_copy(const char *source, const char *copy, Error *error) {
    const Path folder = path_join(path_folder(copy).text, basename(source));
    glob_t found = {0};
    glob(path_join(source, "*").text, 0, NULL, &found);
    bool ok = !found.gl_pathc || folder_prepare(folder.text, error);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const Path path = path_join(folder.text, basename(found.gl_pathv[i]));
        ok = file_exists(path.text) || file_copy(found.gl_pathv[i], path.text, error);
    }
    globfree(&found);
    return ok;
}

// Those of each scenario's folder in which this one names a file.
static bool own_files_copy(const char *scenario, const char *copy, Error *error) {
    char text[8192];
    file_read_small(scenario, text, sizeof text);
    glob_t found = {0};
    glob(path_join(path_folder(scenario).text, "*.yaml").text, 0, NULL, &found);
    bool ok = true;
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        *strrchr(found.gl_pathv[i], '.') = '\0';
        if (strstr(text, text_format(": %s/", basename(found.gl_pathv[i])).text))
            ok = folder_copy(found.gl_pathv[i], copy, error);
    }
    globfree(&found);
    return ok;
}

static bool example_copy(const char *name, const char *destination, Error *error) {
    Path source;
    if (!(scenario_find_shipped(path_format("%s.yaml", name).text, &source) ||
          (scenario_find_shipped(name, &source) && file_is_regular(source.text))))
        return FAIL(error, STATUS_BAD_INPUT,
                    "there is no example '%s'; 'qfleet examples' lists them", name);
    const Path path = file_is_folder(destination) ? path_join(destination, basename(source.text))
                                                  : path_format("%s", destination);
    return file_copy(source.text, path.text, error) &&
           own_files_copy(source.text, path.text, error);
}

int command_examples(int argc, char **argv) {
    const struct argp parser = {
        NULL, option_parse, "[NAME [DESTINATION]]",
        .doc = "List the examples, or copy one to a file or a folder (default: this one).\v"
               "Example: qfleet examples studio mine.yaml"};
    Arguments arguments = {.destination = "."};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    Error error;
    const bool ok = arguments.name ? example_copy(arguments.name, arguments.destination, &error)
                                   : examples_list(&error);
    return ok ? STATUS_OK : command_fail(&error);
}
