// What is made of py-spy's recordings, whose counts are chosen here so that the answer is known.

#include <math.h>
#include <string.h>

#include "base/output.h"
#include "base/scratch.h"
#include "check.h"
#include "monitor/profile/python_profile.h"
#include "monitor/profile/python_sampler.h"

#define THREAD "Thread._bootstrap (/usr/lib/python3.11/threading.py:995);"

typedef struct {
    const char *all, *running; // at 50 a second; '@' stands for a NUL
    double cpu_s;
} Recorded;

static void recording_write(const char *folder, size_t number, Threads threads, const char *lines) {
    Text bytes = text_format("%s", lines);
    for (const char *at = lines; (at = strchr(at, '@')); at++)
        bytes.text[at - lines] = '\0';
    assert_true(output_save(py_spy_output(folder, number, threads).text, bytes.text, strlen(lines),
                            &(Error){0}));
}

// The functions of a program that lasts ten seconds.
static json_t *functions_of(const Recorded *processes, size_t count, double idle_s) {
    Scratch scratch;
    assert_true(scratch_make(&scratch, &(Error){0}));
    json_t *rows = json_array();
    json_t *samples = json_pack("{so s{s{si sf}}}", "processes", rows, "programs", "7", "span_s",
                                10, "idle_s", idle_s);
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(rows,
                              json_pack("{si si si sf s[{si si}]}", "pid", 8 + (int)i, "program", 7,
                                        "span_s", 10, "cpu_s", processes[i].cpu_s, "recordings",
                                        "number", (int)i, "samples_per_s", 50));
        recording_write(scratch.path.text, i, THREADS_ALL, processes[i].all);
        recording_write(scratch.path.text, i, THREADS_RUNNING, processes[i].running);
    }
    assert_true(
        json_save(samples, path_join(scratch.path.text, PYTHON_SAMPLES_FILE).text, &(Error){0}));
    PythonStacks stacks = python_stacks_load(scratch.path.text);
    python_waits_weigh(&stacks, NULL);
    json_t *functions = python_functions_list(&stacks, 0);
    python_stacks_free(&stacks);
    json_decref(samples);
    scratch_remove(&scratch);
    return functions;
}

static void row_check(const json_t *functions, size_t rank, const char *name, double self_s,
                      double waiting_s, double blocking_s) {
    const json_t *row = json_array_get(functions, rank);
    assert_string_equal(json_get_text(row, "name"), name);
    assert_near(json_get_figure(row, "self_s"), self_s, 1e-3);
    assert_near(json_get_figure(row, "waiting_s"), waiting_s, 1e-3);
    assert_near(json_get_figure(row, "blocking_s"), blocking_s, 1e-3);
}

static void a_heartbeat_waits_longest_and_the_sleep_of_the_worker_blocks(void **state) {
    const Recorded process = {"work (/a.py:3) 200\nrest (/a.py:5) 300\n" THREAD
                              "beat (/a.py:9) 500\n",
                              "work (/a.py:3) 200\n", 4};
    json_t *functions = functions_of(&process, 1, 6);
    row_check(functions, 0, "rest", 0, 6, 6);
    row_check(functions, 1, "work", 4, 0, 0);
    row_check(functions, 2, "beat", 0, 10, 0);
    json_decref(functions);
}

static void chance_and_a_busy_machine_make_neither_waiting_nor_cpu_time(void **state) {
    const Recorded process = {"work (/a.py:3) 530\n", "work (/a.py:3) 470\n", 5};
    json_t *functions = functions_of(&process, 1, 0);
    row_check(functions, 0, "work", 5, 0, 0);
    json_decref(functions);
}

static void the_sleeps_of_a_pool_block_though_one_of_it_always_runs(void **state) {
    const Recorded worker = {"work (/a.py:3) 250\nrest (/a.py:5) 250\n", "work (/a.py:3) 250\n", 5};
    json_t *functions = functions_of((Recorded[]){worker, worker}, 2, 0);
    row_check(functions, 1, "rest", 0, 10, 5);
    json_decref(functions);
}

static void a_library_and_a_comprehension_count_towards_the_function_that_has_them(void **state) {
    const char *lines = "C.f (/x;y (1)/a.py:3);C.f.<locals>.<listcomp> (/x;y (1)/a.py:4);"
                        "svd (/v/site-packages/numpy/linalg.py:9) 500\n";
    json_t *functions = functions_of(&(Recorded){lines, lines, 10}, 1, 0);
    row_check(functions, 0, "f", 10, 0, 0);
    const json_t *line = json_array_get(json_object_get(json_array_get(functions, 0), "lines"), 0);
    assert_string_equal(json_get_text(json_array_get(functions, 0), "file"), "/x;y (1)/a.py");
    assert_string_equal(json_get_text(line, "calls"), "svd (linalg.py)");
    assert_int_equal(json_get_figure(line, "line"), 4);
    json_decref(functions);
}

static void a_name_that_was_torn_while_it_was_read_costs_only_its_own_sample(void **state) {
    const Recorded process = {"@@ 99999\n@ (/a.py) 1\n 7\nrest (/a.py:5) 499\n", "", 0};
    json_t *functions = functions_of(&process, 1, 10);
    row_check(functions, 0, "rest", 0, 9.98, 9.98);
    json_decref(functions);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_heartbeat_waits_longest_and_the_sleep_of_the_worker_blocks),
        cmocka_unit_test(chance_and_a_busy_machine_make_neither_waiting_nor_cpu_time),
        cmocka_unit_test(the_sleeps_of_a_pool_block_though_one_of_it_always_runs),
        cmocka_unit_test(a_library_and_a_comprehension_count_towards_the_function_that_has_them),
        cmocka_unit_test(a_name_that_was_torn_while_it_was_read_costs_only_its_own_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
