// The dashboard's table, on a screen that exists only in memory.

#include <curses.h>
#include <string.h>

#include "base/text.h"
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

static bool screen_has(const char *words) {
    char line[WIDTH + 1];
    for (int y = 0; y < LINES; y++)
        if (mvinnstr(y, 0, line, COLS) != ERR && strstr(line, words))
            return true;
    return false;
}

static void every_kind_of_finding_shows_at_every_height(void **state) {
    static const char *const kinds[] = {"slow_program", "straggler", "stall", "memory_growth"};
    const Text evidence = text_format("%060d %060d %060d", 1, 2, 3); // three lines
    json_t *findings = json_array();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        json_array_append_new(findings,
                              json_pack("{ss si ss ss}", "kind", kinds[i], "pid", 4194304,
                                        "evidence", evidence.text, "advice", "Try this."));
    FILE *nowhere = fopen("/dev/null", "r+e");
    SCREEN *screen = newterm("vt100", nowhere, nowhere);
    View view = {0};
    view_update(&view, json_pack("[{s{si} so s[{ss}]}]", "run", "pid", 7, "bottlenecks", findings,
                                 "processes", "role", "launcher"));
    for (int height = 3; height <= 40; height++) {
        resizeterm(height, WIDTH);
        view_draw(&view);
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
            assert_true(screen_has(kinds[i]));
        assert_true(screen_has("q quit") && (height < 6 || screen_has("launcher")));
    }
    assert_true(screen_has("Try this."));
    view_free(&view);
    endwin();
    delscreen(screen);
    fclose(nowhere);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_label_and_the_last_column_both_fit_in_80_columns),
        cmocka_unit_test(a_wide_name_takes_two_columns_a_letter_even_where_it_cannot_be_shown),
        cmocka_unit_test(every_kind_of_finding_shows_at_every_height),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
