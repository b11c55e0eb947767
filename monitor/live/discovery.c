#include "monitor/live/discovery.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "comms/process/child.h"
#include "monitor/collect/observation.h"
#include "monitor/live/live_line.h"
#include "monitor/platform/process.h"
#include "monitor/service/collector.h"

enum { MAX_WORDS = 64 };

typedef struct {
    char bytes[2 * PATH_MAX];
    const char *words[MAX_WORDS + 1]; // the unused are ""
} CommandLine;

static void command_line_read(int pid, CommandLine *line) {
    memset(line->bytes, 0, sizeof line->bytes);
    file_read_small(text_format("/proc/%d/cmdline", pid).text, line->bytes, sizeof line->bytes - 1);
    const char *word = line->bytes;
    for (int i = 0; i <= MAX_WORDS; i++) {
        line->words[i] = i < MAX_WORDS ? word : "";
        word += strlen(word) + (*word != '\0');
    }
}

// The pid of the launcher that started this process as `name`, or 0.
static int launcher_of(const CommandLine *line, const char *name) {
    return text_equal(line->words[0], name) && line->words[3][0]
               ? (int)strtol(line->words[2], NULL, 10)
               : 0;
}

static int fleet_compare(const json_t *a, const json_t *b, const void *unused) {
    return json_compare_figures(json_object_get(a, "run"), json_object_get(b, "run"), "pid");
}

json_t *discovery_fleets(void) {
    json_t *fleets = json_array();
    size_t count = 0;
    Process *processes = process_list(&count);
    for (const Process *process = processes; process < processes + count; process++) {
        if (!text_equal(process->name, MONITOR_NAME))
            continue;
        CommandLine line;
        command_line_read(process->pid, &line);
        const int launcher = launcher_of(&line, MONITOR_NAME);
        json_t *sample =
            launcher ? json_load_file(path_join(line.words[1], LIVE_FILE).text, 0, NULL) : NULL;
        if (sample)
            json_array_append_new(fleets, sample);
    }
    free(processes);
    json_sort(fleets, fleet_compare, NULL);
    return fleets;
}

// Programs that run a script, with the letters of their options that give code instead, that name a
// module, and that take some other value.
typedef struct {
    const char *names, *code, *module, *value;
} Interpreter;

static const Interpreter interpreters[] = {
    {" python pypy ipython ", "c", "m", "WX"},
    {" sh bash dash zsh ksh fish ", "cs", "", "oO"},
    {" perl ruby node nodejs lua julia Rscript octave ", "eE", "", "I"},
    {" java ", "", "", ""},
};

// The script, package folder or module that an interpreter runs, or "".
static const char *script_among(const Interpreter *interpreter, const char *const *words) {
    const Text special =
        text_format("%s%s%s", interpreter->code, interpreter->module, interpreter->value);
    for (int i = 1; i < MAX_WORDS; i++) {
        const char *word = words[i];
        if (word[0] != '-' || !word[1])
            return word;
        const char *option = word[1] == '-' ? NULL : strpbrk(word, special.text); // in a group too
        if (option && strchr(interpreter->code, *option))
            return "";
        if (option && strchr(interpreter->module, *option))
            return option[1] ? option + 1 : words[i + 1];
        i += option && !option[1];
    }
    return "";
}

static Path script_of(const CommandLine *line) {
    const char *program = basename(line->words[0]);
    int letters = 0; // "python3.11" is "python"
    while (isalpha((unsigned char)program[letters]))
        letters++;
    const char *script = "";
    for (size_t kind = 0; kind < COUNT_OF(interpreters); kind++)
        if (strstr(interpreters[kind].names, text_format(" %.*s ", letters, program).text))
            script = script_among(&interpreters[kind], line->words);
    return path_format("%.*s", (int)strlen(script) - text_ends_with(script, "/"), script);
}

// The name by which a process that is not ours counts as a QCar program, or "".
static Text qcar_name(const Process *process, const CommandLine *line) {
    // A daemon may overwrite its arguments with a title, such as "sshd: qcar@pts/0".
    const bool is_title = strchr(line->words[0], ' ') && !strchr("/.", line->words[0][0]);
    const Path script = script_of(line);
    const char *names[] = {basename(script.text), is_title ? "" : basename(line->words[0]),
                           process->name};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasestr(names[i], "qcar"))
            return text_format("%s", names[i]);
    return (Text){""};
}

// Where a process belongs. All zero is nowhere.
typedef struct {
    int run;
    const char *role;
    Text name;
    const json_t *program; // its row in the run's live sample, if it has joined as one
} Place;

static Place place_of_own(const Process *process, const CommandLine *line) {
    static const char *const children[] = {MONITOR_NAME, PROBE_NAME, PROFILER_NAME, SWEEPER_NAME,
                                           WORKER_NAME};
    int run = text_equal(process->name, LAUNCHER_NAME) ? process->pid : 0;
    for (size_t i = 0; !run && i < COUNT_OF(children); i++)
        run = text_equal(process->name, children[i]) ? launcher_of(line, children[i]) : 0;
    return run ? (Place){run, process->name + strlen("qcar-"),
                         .name = text_format("%s", process->name)}
               : (Place){0};
}

static const json_t *program_row_find(const json_t *fleet, int pid) {
    const json_t *rows = json_object_get(fleet, "processes");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *role = json_get_text(row, "role");
        if (json_get_figure(row, "pid") == pid &&
            !text_equal(json_get_text(row, "state"), "ended") &&
            (text_equal(role, role_names[ROLE_PROGRAM]) ||
             text_equal(role, role_names[ROLE_CONDUCTOR])))
            return row;
    }
    return NULL;
}

// One that has joined several runs stands under the first.
static Place place_of_program(const Process *process, const CommandLine *line,
                              const json_t *fleets) {
    for (size_t i = 0; i < json_array_size(fleets); i++) {
        const json_t *fleet = json_array_get(fleets, i);
        const json_t *row = program_row_find(fleet, process->pid);
        if (!row)
            continue;
        const Path file = json_get_text(row, "script")[0]
                              ? path_format("%s", json_get_text(row, "script"))
                              : script_of(line);
        return (Place){(int)live_pid(fleet), json_get_text(row, "role"),
                       text_format("%s", file.text[0] ? basename(file.text) : process->name), row};
    }
    return (Place){0};
}

static const json_t *run_find(const json_t *fleets, int pid) {
    for (size_t i = 0; i < json_array_size(fleets); i++)
        if (live_pid(json_array_get(fleets, i)) == pid)
            return json_object_get(json_array_get(fleets, i), "run");
    return NULL;
}

static json_t *process_describe(Process *process, const json_t *fleets) {
    CommandLine line;
    command_line_read(process->pid, &line);
    Place place = place_of_own(process, &line);
    if (!place.run)
        place = place_of_program(process, &line, fleets);
    if (!place.run)
        place = (Place){.role = "other", .name = qcar_name(process, &line)};
    if (!place.name.text[0])
        return NULL;
    Text command = {""};
    for (int i = 0; line.words[i][0]; i++)
        text_append(&command, "%s%s", i ? " " : "", line.words[i]);
    const json_t *run = run_find(fleets, place.run);
    json_t *cars = json_object_get(place.program, "car_numbers");
    process_read_details(process);
    json_t *row = json_object();
    json_set_figure(row, "pid", process->pid);
    json_set_text(row, "name", place.name.text);
    json_set_text(row, "role", place.role);
    json_set_figure(row, "index",
                    launcher_of(&line, WORKER_NAME) ? strtod(line.words[3], NULL) : NAN);
    json_set_figure(row, "run", place.run ? (double)place.run : NAN);
    json_set_text(row, "run_name", json_string_value(json_object_get(run, "name")));
    json_object_set(row, "car_numbers", cars ? cars : json_null());
    json_set_text(row, "serve_url",
                  place.run == process->pid ? json_string_value(json_object_get(run, "serve_url"))
                                            : NULL);
    json_set_text(row, "command", command.text);
    json_set_figure(row, "cpu_seconds", process->cpu_s);
    json_set_figure(row, "rss_bytes", process->rss_bytes);
    json_set_figure(row, "threads", process->threads);
    return row;
}

static int row_compare(const json_t *a, const json_t *b, const void *unused) {
    const int by_run = json_compare_figures(a, b, "run");
    const int by_role = strcmp(json_get_text(a, "role"), json_get_text(b, "role"));
    return by_run ? by_run : by_role ? by_role : json_compare_figures(a, b, "index");
}

json_t *discovery_qcar_processes(void) {
    json_t *fleets = discovery_fleets();
    json_t *rows = json_array();
    size_t count = 0;
    Process *processes = process_list(&count);
    for (Process *process = processes; process < processes + count; process++) {
        json_t *row = process->pid != getpid() && process->state != 'Z'
                          ? process_describe(process, fleets)
                          : NULL;
        if (row)
            json_array_append_new(rows, row);
    }
    free(processes);
    json_decref(fleets);
    json_sort(rows, row_compare, NULL);
    return rows;
}
