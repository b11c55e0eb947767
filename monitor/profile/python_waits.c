// Which waits held a program up.
//
// Most waiting is harmless: a thread that is joined, or a pool with nothing to do, waits for as
// long as another works. A program is surely held up only while none of its processes runs. That
// idle time is handed to its waits, likeliest cause first.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "monitor/profile/python_stacks.h"

// How likely each kind of wait is to be the cause of idleness, and not its echo.
#define OUTRIGHT 1.0    // a sleep, a lock, a file or a socket
#define FOR_SIGNAL 0.5  // an event, a condition or a semaphore
#define FOR_OTHERS 0.15 // a queue, an event loop, the end of a thread or process, or the simulation

typedef struct {
    PythonFrame place;
    double waiting_s, samples;
    double weight;  // the greatest of its stacks'
    double least_s; // of its blocking, however little the program is idle
    double score, blocking_s;
} Wait;

typedef struct {
    PythonStack **stacks;
    size_t count;
    bool drives_cars;
    double span_s, work_s;
    json_t *threads; // the work of each, in seconds
} Program;

static bool waits_for_step(const Program *program, const PythonStack *stack) {
    for (int i = stack->own + 1; program->drives_cars && i < stack->depth; i++)
        if (python_frame_is_qfleet(stack->frames[i]))
            return true;
    return false;
}

static double kind_weigh(const PythonStack *stack) {
    static const char *const modules[] = {"subprocess.py", "queue.py", "selectors.py", NULL};
    double weight = OUTRIGHT;
    for (const PythonFrame *frame = stack->frames + stack->own + 1;
         frame < stack->frames + stack->depth; frame++) {
        const char *file = basename(frame->file);
        if (strstr(frame->file, "/multiprocessing/") || strstr(frame->file, "/concurrent/") ||
            text_index(modules, file) >= 0 || text_ends_with(frame->name, "join") ||
            python_frame_is_qfleet(*frame))
            return FOR_OTHERS;
        if (text_equal(file, "threading.py"))
            weight = FOR_SIGNAL;
    }
    return weight;
}

// Threads are told apart by their process and, main ones aside, the first function of the user's
// that they ran.
static Text thread_key(const PythonStack *stack) {
    int first = 0;
    while (first < stack->own && python_frame_is_library(stack->frames[first]))
        first++;
    return text_format("%p %.200s", (const void *)stack->process,
                       python_stack_is_main(stack) ? "" : stack->frames[first].name);
}

static bool is_importing(const PythonStack *stack) {
    for (int i = 0; i < stack->depth; i++)
        if (python_frame_is_import(stack->frames[i]))
            return true;
    return false;
}

static Wait *wait_find(Wait *waits, size_t count, PythonFrame place) {
    for (Wait *wait = waits; wait < waits + count; wait++)
        if (wait->place.line == place.line && text_equal(wait->place.file, place.file))
            return wait;
    return NULL;
}

static bool may_block(const Program *program, const PythonStack *stack) {
    return stack->waiting_s > 0 && stack->own >= 0 && !waits_for_step(program, stack);
}

// One for each line. A thread that does the program's work is likelier to hold it up than one that
// only ever waits, such as a heartbeat.
static Wait *waits_list(const Program *program, size_t *count) {
    Wait *waits = NULL;
    for (size_t i = 0; i < program->count; i++) {
        const PythonStack *stack = program->stacks[i];
        if (!may_block(program, stack))
            continue;
        Wait *wait = wait_find(waits, *count, python_stack_place(stack));
        if (!wait)
            *(wait = &APPEND(waits, *count)) = (Wait){.place = python_stack_place(stack)};
        const double work =
            fmax(json_get_figure(program->threads, thread_key(stack).text) / program->work_s, 0);
        wait->waiting_s += stack->waiting_s;
        wait->samples += stack->samples[THREADS_ALL];
        wait->weight = fmax(wait->weight, kind_weigh(stack) * (1 + work));
        // Of four processes that share the work, each one's sleep costs a quarter of its length,
        // though another always runs. A line that also computes is more likely waiting for the GIL.
        if (python_stack_is_main(stack) && kind_weigh(stack) == OUTRIGHT &&
            stack->ready_s < stack->waiting_s / 4)
            wait->least_s += work * stack->waiting_s;
    }
    return waits;
}

static int wait_compare(const void *a, const void *b) {
    return order_descending(((const Wait *)a)->score, ((const Wait *)b)->score);
}

static void idleness_share(const Program *program, double idle_s) {
    size_t count = 0;
    Wait *waits = waits_list(program, &count);
    if (!waits)
        return;
    // A wait that is much longer than the idleness went on while the work did.
    for (Wait *wait = waits; wait < waits + count; wait++)
        wait->score = wait->weight * fmin(idle_s / fmin(wait->waiting_s, program->span_s), 1);
    qsort(waits, count, sizeof *waits, wait_compare);
    for (Wait *wait = waits; wait < waits + count; wait++) {
        wait->blocking_s = fmax(fmin(wait->waiting_s, idle_s), wait->least_s);
        // What is left must be more than this wait may have been underestimated by.
        idle_s = fmax(idle_s - wait->waiting_s * (1 + 2 / sqrt(wait->samples)), 0);
    }
    for (size_t i = 0; i < program->count; i++) {
        PythonStack *stack = program->stacks[i];
        const Wait *wait = wait_find(waits, count, python_stack_place(stack));
        if (wait && may_block(program, stack))
            stack->blocking_s = stack->waiting_s * wait->blocking_s / wait->waiting_s;
    }
    free(waits);
}

// `reply_s` is how long the program took over its orders, or NaN if it drives no cars.
static void program_weigh(Program *program, const json_t *times, double reply_s) {
    double ready_s = 0;
    double samples = 0;
    double between_steps_s = 0;
    for (size_t i = 0; i < program->count; i++) {
        const PythonStack *stack = program->stacks[i];
        const double work_s = is_importing(stack) ? 0 : stack->cpu_s;
        ready_s += stack->ready_s;
        samples += stack->samples[THREADS_RUNNING];
        between_steps_s += waits_for_step(program, stack) ? stack->waiting_s : 0;
        program->work_s += work_s;
        json_add_figure(program->threads, thread_key(stack).text, work_s);
    }
    // Linux's figure is exact, but to it a program is busy while the threads of a library such as
    // OpenBLAS spin. The samples are not misled by those, and are allowed their error.
    const double error_s = 2 * ready_s / sqrt(fmax(samples, 1));
    const double idle_s =
        fmax(json_get_figure(times, "idle_s"), program->span_s - ready_s - error_s);
    const double idle_in_steps_s =
        fmax(idle_s - between_steps_s, reply_s - program->span_s + idle_s);
    idleness_share(program, fmax(fmin(idle_in_steps_s, idle_s), 0));
}

void python_waits_weigh(PythonStacks *stacks, const json_t *programs) {
    const char *key = NULL;
    const json_t *times = NULL;
    json_object_foreach (json_object_get(stacks->samples, "programs"), key, times) {
        const int pid = (int)strtol(key, NULL, 10);
        double reply_s = NAN;
        for (size_t i = 0; i < json_array_size(programs); i++)
            if (json_get_figure(json_array_get(programs, i), "pid") == pid)
                reply_s = fmax(reply_s, json_get_figure(json_array_get(programs, i), "reply_s"));
        Program program = {
            .drives_cars = !isnan(reply_s),
            .span_s = json_get_figure(times, "span_s"),
            .threads = json_object(),
            .stacks = (PythonStack **)memory_allocate(stacks->count, sizeof(PythonStack *))};
        for (size_t i = 0; i < stacks->count; i++)
            if (stacks->stacks[i].program == pid)
                program.stacks[program.count++] = &stacks->stacks[i];
        program_weigh(&program, times, reply_s);
        json_decref(program.threads);
        free(program.stacks);
    }
}
