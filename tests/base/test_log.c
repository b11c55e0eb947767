#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "check.h"

// If logging blocked on the full pipe, this would hang.
static void a_stalled_reader_costs_counted_lines_and_no_wait(void **state) {
    enum { LINES = 5000 };
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    fcntl(ends[1], F_SETPIPE_SZ, 4096);
    const int saved = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    log_start();
    for (int line = 0; line < LINES; line++)
        log_line("line %d \033[2J", line);
    fcntl(ends[1], F_SETPIPE_SZ, 1 << 18); // now there is room for the rest
    log_stop();
    dup2(saved, STDERR_FILENO);
    close(ends[1]);

    FILE *output = fdopen(ends[0], "r");
    long written = 0;
    long dropped = 0;
    for (char text[128]; fgets(text, sizeof text, output);) {
        assert_null(strchr(text, '\033'));
        written += text[0] == 'l';
        dropped += text[0] == '(' ? strtol(text + 1, NULL, 10) : 0;
    }
    fclose(output);
    assert_true(dropped > 0);
    assert_int_equal(written + dropped, LINES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_reader_costs_counted_lines_and_no_wait)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
