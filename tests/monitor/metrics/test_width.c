// Text is aligned by the columns that it takes, in the C locale too.

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "monitor/metrics/columns.h"

#define DECOMPOSED "e\u0301te\u0301"

static void table_print(const json_t *rows, FILE *stream) {
    static const TextColumn columns[] = {{"a", "a", UNIT_ID, true}, {"b", "b", UNIT_ID, true}};
    columns_print(stream, columns, 2, rows);
}

static void accents_combining_marks_and_wide_letters_keep_columns_in_line(void **state) {
    json_t *rows = json_pack("[{ss ss} {ss ss} {ss ss}]", "a", "été", "b", "1", "a", DECOMPOSED,
                             "b", "2", "a", "車列", "b", "3");
    char *text = json_print_to_text(rows, table_print);
    assert_string_equal(text, "  a     b\n  été   1\n  " DECOMPOSED "   2\n  車列  3\n");
    free(text);
    json_decref(rows);
}

static void a_line_holds_what_fits_and_splits_no_letter(void **state) {
    assert_int_equal(line_length("été été été", 7), strlen("été été"));
    assert_int_equal(line_length("車列 車列", 8), strlen("車列"));
    assert_int_equal(text_fit("車列", 3), strlen("車"));
    assert_int_equal(text_fit(DECOMPOSED, 1), strlen("e\u0301"));
    assert_int_equal(text_width("a\xE9z"), 3); // Latin-1
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accents_combining_marks_and_wide_letters_keep_columns_in_line),
        cmocka_unit_test(a_line_holds_what_fits_and_splits_no_letter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
