// Which findings a list keeps, and how they name a program.

#include "check.h"
#include "monitor/collect/findings.h"
#include "monitor/collect/programs.h"

static void a_slow_program_hides_no_other_fault_however_many_there_are(void **state) {
    enum { LEAKS = 30 };
    Findings findings = {0};
    findings_add(&findings, (Finding){BOTTLENECK_PROGRAM, 1, .lost_s = 1000});
    findings_add(&findings, (Finding){BOTTLENECK_STRAGGLER, 2, .lost_s = 2});
    findings_add(&findings, (Finding){BOTTLENECK_STRAGGLER, 3, .lost_s = 0.01}); // beside that
    findings_add(&findings, (Finding){BOTTLENECK_COMPUTE, 2, .lost_s = 2});      // always there
    for (int leak = 1; leak <= LEAKS; leak++)
        findings_add(&findings, (Finding){BOTTLENECK_MEMORY, leak, .severity = leak});
    json_t *list = findings_to_json(&findings, 0);
    assert_int_equal(json_array_size(list), 2 + LEAKS);
    assert_string_equal(json_get_text(json_array_get(list, 1), "kind"), "straggler");
    assert_int_equal(json_get_figure(json_array_get(list, 2), "pid"), LEAKS); // the largest
    json_decref(list);
    findings_clear(&findings);
}

static void a_program_is_named_by_its_cars(void **state) {
    static const char *const cases[][2] = {
        {"{\"car_numbers\": [2]}", "car 2's program"},
        {"{\"car_numbers\": [1, 2, 5]}", "the program of cars 1, 2 and 5"},
        {"{\"car_numbers\": [1, 2, 3, 4, 5, 6, 7]}",
         "the program of cars 1, 2, 3, 4, 5 and 2 more"},
        {"{\"car_numbers\": []}", "the program that directs the traffic"},
        {"{\"car_numbers\": [], \"script\": \"lab/a\\nb.py\"}", "the script a?b.py"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *row = json_loads(cases[i][0], 0, NULL);
        assert_string_equal(program_describe(row).text, cases[i][1]);
        json_decref(row);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_program_hides_no_other_fault_however_many_there_are),
        cmocka_unit_test(a_program_is_named_by_its_cars),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
