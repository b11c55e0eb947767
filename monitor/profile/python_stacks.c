#include "monitor/profile/python_stacks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "monitor/profile/python_sampler.h"

#define MOST_CHANCE_ERROR 0.4 // a greater one has another cause
enum { MOST_RECORDING_BYTES = 1 << 28 };

bool python_frame_is_qfleet(PythonFrame frame) {
    return strstr(frame.file, "/python/qfleet/") || strstr(frame.file, "-packages/qfleet/");
}

// python/qfleet/profiling/qfleet_profiling.py has the same rule.
bool python_frame_is_library(PythonFrame frame) {
    return frame.file[0] == '<' || strstr(frame.file, "/lib/python") ||
           strstr(frame.file, "/lib64/python") || strstr(frame.file, "/site-packages/") ||
           strstr(frame.file, "/dist-packages/") || python_frame_is_qfleet(frame);
}

bool python_frame_is_import(PythonFrame frame) {
    return text_starts_with(frame.file, "<frozen importlib");
}

bool python_frame_is_comprehension(PythonFrame frame) {
    return text_ends_with(frame.name, "comp>") || text_ends_with(frame.name, "<genexpr>");
}

bool python_stack_is_main(const PythonStack *stack) {
    return !text_ends_with(stack->frames[0].name, "_bootstrap");
}

PythonFrame python_stack_place(const PythonStack *stack) {
    int at = stack->own < 0 ? stack->depth - 1 : stack->own;
    PythonFrame place = stack->frames[at];
    for (; python_frame_is_comprehension(place) && at >= 0; at--)
        if (text_equal(stack->frames[at].file, place.file))
            place.name = stack->frames[at].name;
    return place;
}

// "name (file:line)" without its last bracket. The line is absent where py-spy could not find it.
static PythonFrame frame_parse(char *text) {
    char *file = strstr(text, " (");
    if (!file)
        return (PythonFrame){text, "", 0};
    *file = '\0';
    char *colon = strrchr(file += 2, ':');
    char *end = NULL;
    const long line = colon ? strtol(colon + 1, &end, 10) : 0;
    if (colon && !*end)
        *colon = '\0';
    return (PythonFrame){text, file, colon && !*end ? (int)line : 0};
}

static PythonStack stack_parse(const json_t *process, const char *line) {
    PythonStack stack = {process, (int)json_get_figure(process, "program"),
                         .text = memory_required(strdup(line))};
    size_t depth = 0;
    for (char *rest = stack.text; *rest;) { // at ");", since a path may hold a ';'
        char *end = strstr(rest, ");");
        char *frame = rest;
        rest = end ? end + 2 : strchr(rest, '\0');
        *(end ? end : rest - 1) = '\0';
        APPEND(stack.frames, depth) = frame_parse(frame);
    }
    stack.depth = (int)depth;
    stack.own = -1;
    // A generator that was read as it yielded has no caller, but its name says whose it is.
    char *local = depth ? strstr(stack.frames[0].name, ".<locals>.<genexpr>") : NULL;
    if (local)
        *local = '\0';
    for (int i = 0; i < stack.depth; i++) {
        // Code that is given to `python -c` or piped in has no file, and is the user's all the
        // same.
        const bool is_typed = text_equal(stack.frames[i].file, stack.frames[0].file) &&
                              (text_equal(stack.frames[i].file, "<string>") ||
                               text_equal(stack.frames[i].file, "<stdin>"));
        if (is_typed || !python_frame_is_library(stack.frames[i]))
            stack.own = i;
    }
    return stack;
}

// `known` has the place in the list of each stack of this process.
static void recording_load(PythonStacks *all, const json_t *process, const char *path,
                           double samples_per_s, Threads threads, json_t *known) {
    size_t size = 0;
    char *recording = file_read_text(path, MOST_RECORDING_BYTES, &size, &(Error){0});
    // A name that changed while py-spy read it can hold any character, a NUL or a newline too.
    for (char *nul = recording; nul && (nul = memchr(nul, '\0', size - (size_t)(nul - recording)));)
        *nul = '?';
    char *rest = recording;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *count = strrchr(line, ' ');
        // The thread that follows allocations is ours, and a thread of C has no frames.
        if (!count || count == line || count[-1] != ')' || strstr(line, "/qfleet_profiling.py:"))
            continue;
        *count++ = '\0';
        const json_t *place = json_object_get(known, line);
        const size_t at = place ? (size_t)json_integer_value(place) : all->count;
        if (!place || !all->stacks) {
            json_object_set_new_nocheck(known, line, json_integer((json_int_t)at));
            APPEND(all->stacks, all->count) = stack_parse(process, line);
        }
        PythonStack *stack = &all->stacks[at];
        stack->samples[threads] += strtod(count, NULL);
        stack->sampled_s[threads] += strtod(count, NULL) / samples_per_s;
    }
    free(recording);
}

static json_t *tally_of(json_t *tallies, const PythonStack *stack) {
    const PythonFrame last = stack->frames[stack->depth - 1];
    return json_ensure_object(tallies,
                              text_format("%d %s %s", last.line, last.name, last.file).text);
}

// The two samplers look at random times, so on a line that never waits their counts differ by
// chance. A line has waited only if the difference is beyond that: three standard deviations, or
// six samples to none. Any other line gets the mean of both.
static void waiting_separate(PythonStacks *all) {
    json_t *tallies = json_object();
    PythonStack *const end = all->stacks + all->count;
    for (const PythonStack *stack = all->stacks; stack < end; stack++) {
        json_add_figure(tally_of(tallies, stack), "all", stack->samples[THREADS_ALL]);
        json_add_figure(tally_of(tallies, stack), "running", stack->samples[THREADS_RUNNING]);
    }
    for (PythonStack *stack = all->stacks; stack < end; stack++) {
        const double seen = json_get_figure(tally_of(tallies, stack), "all");
        const double running = json_get_figure(tally_of(tallies, stack), "running");
        const bool waits = seen - running > 3 * sqrt(seen + running) || (running == 0 && seen >= 6);
        const double seen_s = stack->sampled_s[THREADS_ALL];
        const double running_s = stack->sampled_s[THREADS_RUNNING];
        stack->ready_s = waits ? running_s : (seen_s + running_s) / 2;
        stack->waiting_s = waits ? seen_s * (1 - running / seen) : 0;
    }
    json_decref(tallies);
}

// py-spy counts a thread that waits for a core as running. So that a busy machine makes no function
// look slow, each process's stacks share no more CPU time than Linux says that it used. Likewise
// the number of samples is left to chance, and the main thread's show by how much it is off.
static void times_calibrate(PythonStacks *all) {
    PythonStack *const end = all->stacks + all->count;
    for (PythonStack *first = all->stacks, *next = first; first < end; first = next) {
        double ready_s = 0;
        double main_s = 0;
        for (; next < end && next->process == first->process; next++) {
            ready_s += next->ready_s;
            if (python_stack_is_main(next))
                main_s += next->sampled_s[THREADS_ALL];
        }
        const double stretch = json_get_figure(first->process, "span_s") / main_s;
        const double share = fmin(json_get_figure(first->process, "cpu_s") / ready_s, 1);
        for (PythonStack *stack = first; stack < next; stack++) {
            stack->cpu_s = stack->ready_s * share;
            stack->waiting_s *= fabs(stretch - 1) < MOST_CHANCE_ERROR ? stretch : 1;
        }
    }
}

static void process_load(PythonStacks *all, const json_t *process, const char *folder) {
    const json_t *recordings = json_object_get(process, "recordings");
    json_t *known = json_object();
    for (size_t i = 0; i < json_array_size(recordings); i++) {
        const json_t *recording = json_array_get(recordings, i);
        const size_t number = (size_t)json_get_figure(recording, "number");
        // With one half of a recording alone, a process would seem never or always to wait.
        bool is_whole = true;
        for (Threads threads = 0; threads < THREADS_COUNT; threads++)
            is_whole &= file_exists(py_spy_output(folder, number, threads).text);
        for (Threads threads = 0; is_whole && threads < THREADS_COUNT; threads++)
            recording_load(all, process, py_spy_output(folder, number, threads).text,
                           json_get_figure(recording, "samples_per_s"), threads, known);
    }
    json_decref(known);
}

PythonStacks python_stacks_load(const char *folder) {
    PythonStacks all = {.samples =
                            json_load_file(path_join(folder, PYTHON_SAMPLES_FILE).text, 0, NULL)};
    const json_t *processes = json_object_get(all.samples, "processes");
    for (size_t i = 0; i < json_array_size(processes); i++)
        process_load(&all, json_array_get(processes, i), folder);
    waiting_separate(&all);
    times_calibrate(&all);
    return all;
}

void python_stacks_free(PythonStacks *stacks) {
    for (size_t i = 0; i < stacks->count; i++) {
        free(stacks->stacks[i].frames);
        free(stacks->stacks[i].text);
    }
    free(stacks->stacks);
    json_decref(stacks->samples);
}
