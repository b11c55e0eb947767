// The dashboard's table, on a screen that exists only in memory.

#include <curses.h>
#include <string.h>

#include "check.h"
#include "monitor/live/dashboard_draw.h"

enum { WIDTH = 80, HEIGHT = 24 };

static const char *line_with(const char *start) {
    static char line[WIDTH + 1];
    for (int y = 0; y < HEIGHT; y++)
        if (mvinnstr(y, 0, line, WIDTH) != ERR && strncmp(line, start, strlen(start)) == 0)
            return line;
    return "";
}

static void the_longest_label_and_the_last_column_both_fit_in_80_columns(void **state) {
    FILE *nowhere = fopen("/dev/null", "r+e");
    SCREEN *screen = newterm("vt100", nowhere, nowhere);
    assert_non_null(screen);
    resizeterm(HEIGHT, WIDTH);
    View view = {0};
    view_update(&view, json_pack("[{s[{ss ss si si si si si}]}]", "processes", "role", "worker",
                                 "state", "running", "index", 511, "rank", 127, "pid", 4194304,
                                 "cars", 1000, "ticks_missed", 987));
    view_draw(&view);
    assert_non_null(strstr(line_with("worker 511@127 4194304 1,000 "), " 987"));
    assert_non_null(strstr(line_with("process            pid  cars "), " missed"));
    view_free(&view);
    endwin();
    delscreen(screen);
    fclose(nowhere);
}

static void a_wide_name_takes_two_columns_a_letter_even_where_it_cannot_be_shown(void **state) {
    FILE *nowhere = fopen("/dev/null", "r+e");
    SCREEN *screen = newterm("vt100", nowhere, nowhere);
    resizeterm(HEIGHT, WIDTH);
    View view = {0};
    view_update(&view, json_pack("[{s{ss si}}]", "run", "name", "é車e\u0301", "pid", 7));
    view_draw(&view);
    assert_true(line_with("???e, run 7")[0]);
    view_free(&view);
    endwin();
    delscreen(screen);
    fclose(nowhere);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_label_and_the_last_column_both_fit_in_80_columns),
        cmocka_unit_test(a_wide_name_takes_two_columns_a_letter_even_where_it_cannot_be_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
