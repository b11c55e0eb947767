// Python's stacks as the report's `functions` and `flame_graphs`.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "monitor/collect/programs.h"
#include "monitor/profile/profiles.h"
#include "monitor/profile/python_profile.h"
#include "monitor/profile/python_sampler.h"
#include "monitor/report/report.h"

enum { MOST_LINES = 5, MOST_SOURCE_BYTES = 1 << 22 };

static const char *const time_keys[] = {"self_s", "waiting_s", "blocking_s", "total_s"};

static const char *bare_name(const char *qualified) {
    const char *dot = strrchr(qualified, '.');
    return dot ? dot + 1 : qualified;
}

static json_t *function_of(json_t *functions, PythonFrame frame) {
    json_t *row = json_ensure_object(functions, text_format("%s %s", frame.name, frame.file).text);
    if (json_object_size(row))
        return row;
    json_set_text(row, "name", bare_name(frame.name));
    json_set_text(row, "qualified_name", frame.name);
    json_set_text(row, "file", frame.file);
    json_set_figure(row, "line", frame.line);
    for (size_t i = 0; i < COUNT_OF(time_keys); i++)
        json_set_figure(row, time_keys[i], 0);
    return row;
}

static void times_add(json_t *row, const PythonStack *stack) {
    json_add_figure(row, "self_s", stack->cpu_s);
    json_add_figure(row, "waiting_s", stack->waiting_s);
    json_add_figure(row, "blocking_s", stack->blocking_s);
}

// The function of a library that the user's line called, such as "svd (linalg.py)", or "".
static Text callee_name(const PythonStack *stack) {
    for (int i = stack->own + 1; stack->own >= 0 && i < stack->depth; i++) {
        const PythonFrame frame = stack->frames[i];
        if (python_frame_is_import(frame))
            return text_format("import");
        if (frame.file[0] != '<')
            return text_format("%s (%s)", bare_name(frame.name), basename(frame.file));
    }
    return (Text){""};
}

// To the row that a stack is charged to and its callers, each once however often it is on the
// stack.
static void totals_add(json_t *functions, const PythonStack *stack, json_t *row) {
    json_t *rows = json_pack("{sO}", text_format("%p", (void *)row).text, row);
    for (const PythonFrame *frame = stack->frames; frame < stack->frames + stack->own; frame++) {
        json_t *caller = python_frame_is_library(*frame) || python_frame_is_comprehension(*frame)
                             ? row
                             : function_of(functions, *frame);
        json_object_set(rows, text_format("%p", (void *)caller).text, caller);
    }
    for (void *at = json_object_iter(rows); at; at = json_object_iter_next(rows, at))
        json_add_figure(json_object_iter_value(at), "total_s", stack->cpu_s + stack->waiting_s);
    json_decref(rows);
}

static void stack_charge(json_t *functions, const PythonStack *stack) {
    const PythonFrame place = python_stack_place(stack);
    json_t *row = function_of(functions, place);
    json_t *line =
        json_ensure_object(json_ensure_object(row, "lines"), text_format("%d", place.line).text);
    const Text callee = callee_name(stack);
    json_t *call = json_ensure_object(json_ensure_object(line, "calls"), callee.text);
    json_t *process = json_ensure_object(json_ensure_object(row, "pid"),
                                         text_format("%p", (void *)stack->process).text);
    json_set_figure(line, "line", place.line);
    json_set_text(call, "name", callee.text[0] ? callee.text : NULL);
    json_object_set(process, "pid", json_object_get(stack->process, "pid"));
    json_t *const charged[] = {row, line, call, process};
    for (size_t i = 0; i < COUNT_OF(charged); i++)
        times_add(charged[i], stack);
    totals_add(functions, stack, row);
}

// The values of an object, costliest first.
static json_t *entries_rank(json_t *object) {
    json_t *rows = json_values(object);
    functions_sort(rows);
    return rows;
}

// Replaces the object under `key` by the `field` of its costliest entry.
static void costliest_keep(json_t *row, const char *key, const char *field) {
    json_t *ranked = entries_rank(json_object_get(row, key));
    json_t *value = json_object_get(json_array_get(ranked, 0), field);
    json_object_set(row, key, value ? value : json_null());
    json_decref(ranked);
}

static void times_round(json_t *row) {
    for (size_t i = 0; i < COUNT_OF(time_keys); i++)
        if (json_object_get(row, time_keys[i]))
            json_set_figure(row, time_keys[i],
                            round(1e4 * json_get_figure(row, time_keys[i])) / 1e4);
}

// Of each of the row's `lines`, as the file is now.
static void texts_read(const json_t *row) {
    enum { LONGEST = 100 };
    const json_t *lines = json_object_get(row, "lines");
    const char *path = json_get_text(row, "file");
    char *source = json_array_size(lines) && file_is_regular(path)
                       ? file_read_text(path, MOST_SOURCE_BYTES, &(size_t){0}, &(Error){0})
                       : NULL;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *at = source;
        for (int line = (int)json_get_figure(json_array_get(lines, i), "line"); at && line > 1;
             line--)
            at = (at = strchr(at, '\n')) ? at + 1 : NULL;
        at = at ? at + strspn(at, " \t") : NULL;
        Text text = text_format("%.*s", at ? (int)strcspn(at, "\r\n") : 0, at ? at : "");
        text.text[text_fit(text.text, LONGEST)] = '\0';
        json_set_text(json_array_get(lines, i), "text", at ? text_printable(text.text).text : NULL);
    }
    free(source);
}

static int waiting_compare(const json_t *a, const json_t *b, const void *unused) {
    return json_compare_figures(b, a, "waiting_s");
}

static void function_finish(json_t *row) {
    json_t *lines = entries_rank(json_object_get(row, "lines"));
    // Of a function that does little but wait in the background, the line of interest is the wait.
    if (json_get_figure(row, "waiting_s") >
        10 * (json_get_figure(row, "self_s") + json_get_figure(row, "blocking_s")))
        json_sort(lines, waiting_compare, NULL);
    json_list_truncate(lines, MOST_LINES);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        costliest_keep(json_array_get(lines, i), "calls", "name");
        times_round(json_array_get(lines, i));
    }
    if (json_array_size(lines))
        json_object_set(row, "line", json_object_get(json_array_get(lines, 0), "line"));
    json_object_set_new(row, "lines", lines);
    costliest_keep(row, "pid", "pid");
    times_round(row);
}

json_t *python_functions_list(const PythonStacks *stacks, int program) {
    json_t *functions = json_object();
    for (const PythonStack *stack = stacks->stacks; stack < stacks->stacks + stacks->count; stack++)
        if (!program || stack->program == program)
            stack_charge(functions, stack);
    for (void *at = json_object_iter(functions); at; at = json_object_iter_next(functions, at))
        function_finish(json_object_iter_value(at));
    json_t *rows = entries_rank(functions);
    json_decref(functions);
    return rows;
}

static void stack_fold(json_t *folded, const PythonStack *stack) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&text, &size));
    for (int i = 0, shown = 0; i < stack->depth; i++) {
        const PythonFrame frame = stack->frames[i];
        Text label = text_format("%.*s (%.*s)", text_fit(frame.name, 60), frame.name,
                                 text_fit(basename(frame.file), 60), basename(frame.file));
        text_make_printable(label.text);
        for (char *semicolon; (semicolon = strchr(label.text, ';'));)
            *semicolon = ',';
        if (!python_frame_is_import(frame) || i == stack->depth - 1)
            fprintf(stream, "%s%s", shown++ ? ";" : "", label.text);
    }
    fflush(stream);
    if (stack->cpu_s > 0)
        json_add_figure(folded, text, stack->cpu_s);
    fputs(";" WAITING_FRAME, stream);
    fclose(stream);
    if (stack->waiting_s > 0)
        json_add_figure(folded, text, stack->waiting_s);
    free(text);
}

// A script's process has the script's name in the report, but not on its command line.
static const char *process_name(const json_t *report, const json_t *process) {
    const json_t *row = report_process(report, (int)json_get_figure(process, "pid"));
    return json_get_text(text_ends_with(json_get_text(row, "name"), ".py") ? row : process, "name");
}

static void flame_graphs_fold(json_t *report, const PythonStacks *stacks) {
    const PythonStack *const end = stacks->stacks + stacks->count;
    for (const PythonStack *first = stacks->stacks, *next = first; first < end; first = next) {
        json_t *folded = json_object();
        for (; next < end && next->process == first->process; next++)
            stack_fold(folded, next);
        flame_graph_add(report, process_name(report, first->process),
                        json_get_figure(first->process, "pid"), folded);
    }
}

static bool has_stacks(const PythonStacks *stacks, const json_t *process) {
    for (size_t i = 0; i < stacks->count; i++)
        if (stacks->stacks[i].process == process)
            return true;
    return false;
}

static void gaps_note(json_t *report, const PythonStacks *stacks) {
    enum { MOST_NOTED = 3 };
    const json_t *processes = json_object_get(stacks->samples, "processes");
    const double unsampled = json_get_figure(stacks->samples, "unsampled");
    int failures = 0;
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        const bool is_unread =
            json_get_figure(process, "span_s") > 1 && !has_stacks(stacks, process);
        if ((is_unread || json_object_get(process, "failure")) && failures++ < MOST_NOTED)
            report_add_note(
                report,
                text_format("py-spy could not sample %s (pid %.0f): %s",
                            text_printable(process_name(report, process)).text,
                            json_get_figure(process, "pid"),
                            json_object_get(process, "failure")
                                ? json_get_text(process, "failure")
                                : "it read no stack, as happens if a file's name is not UTF-8")
                    .text);
    }
    if (unsampled > 0)
        report_add_note(report, text_format("%.0f Python processes were not sampled, being past "
                                            "the limit of %d at once",
                                            unsampled, MOST_SAMPLED)
                                    .text);
    if (!stacks->samples)
        report_add_note(report, "the profiler of Python ended before it had written its samples");
    else if (!stacks->count && !failures)
        report_add_note(report, "no Python process ran for long enough to be sampled, and the "
                                "functions of users' programs are profiled only in Python");
}

void python_functions_add(json_t *report, const char *folder) {
    json_t *programs = json_load_file(path_join(folder, PROGRAMS_FILE).text, 0, NULL);
    PythonStacks stacks = python_stacks_load(folder);
    python_waits_weigh(&stacks, programs);
    functions_add(report, python_functions_list(&stacks, 0));
    for (size_t i = 0; i < json_array_size(json_object_get(report, "functions")); i++)
        texts_read(json_array_get(json_object_get(report, "functions"), i));
    flame_graphs_fold(report, &stacks);
    python_finding_add(report, &stacks);
    gaps_note(report, &stacks);
    python_stacks_free(&stacks);
    json_decref(programs);
}
