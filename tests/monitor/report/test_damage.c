// Telemetry and reports that are not as they were written.

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "monitor/report/report.h"

static Telemetry sent, heard;
static unsigned char payload[sizeof sent];

static void on_message(void *owner, const Message *message) {
    *(Message *)owner = (Message){.payload = memcpy(payload, message->payload, message->size),
                                  .size = message->size};
}

// `sent` as the monitor receives it.
static Message telemetry_carry(void) {
    char folder[] = "/tmp/qfleet-test-XXXXXX";
    Mailbox mailbox;
    Error error;
    Message message = {0};
    assert_non_null(mkdtemp(folder));
    assert_true(mailbox_open(&mailbox, folder, NODE_MONITOR, 0, on_message, &message, &error));
    telemetry_publish(&sent, &mailbox);
    while (!message.size)
        mailbox_wait(&mailbox, CLOCK_NEVER);
    mailbox_close(&mailbox);
    folder_remove(folder);
    return message;
}

static void malformed_telemetry_leaves_the_last_good_figures(void **state) {
    sent.ticks = 1;
    histogram_add(&sent.tick, 10);
    Message message = telemetry_carry();
    assert_true(telemetry_decode(&heard, &message));

    sent.ticks = 2;
    histogram_add(&sent.tick, 20);
    message = telemetry_carry();
    message.size--;
    assert_false(telemetry_decode(&heard, &message));

    sent.tick.min = sent.tick.max + 1;
    message = telemetry_carry();
    assert_false(telemetry_decode(&heard, &message));

    assert_int_equal(heard.ticks, 1);
    assert_int_equal(heard.tick.count, 1);
    assert_near(histogram_quantile(&heard.tick, 1), 10, 0);
}

static void a_note_that_is_not_text_is_left_out(void **state) {
    json_t *report = json_pack("{s{s[n s]}}", "run", "notes", "kept");
    char *text = NULL;
    FILE *stream = open_memstream(&text, &(size_t){0});
    report_print(report, stream);
    fclose(stream);
    assert_non_null(strstr(text, "Note: kept."));
    assert_ptr_equal(strstr(text, "Note:"), strstr(text, "Note: kept."));
    free(text);
    json_decref(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_telemetry_leaves_the_last_good_figures),
        cmocka_unit_test(a_note_that_is_not_text_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
