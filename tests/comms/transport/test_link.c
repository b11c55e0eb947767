// Both ends of a link in one process, over real ipc sockets.

#include <string.h>

#include "base/clock.h"
#include "base/scratch.h"
#include "check.h"
#include "comms/transport/link.h"

static struct {
    Scratch folder;
    Mailbox sender, receiver;
    Outlet outlet;
    Inlet inlet;
    bool failed;
    Error error;
} pair;

static void on_sender_message(void *owner, const Message *message) {
    pair.failed |= !outlet_handle(&pair.outlet, message, &pair.error);
}

static void on_receiver_message(void *owner, const Message *message) {
    pair.failed |= !inlet_handle(&pair.inlet, message, &pair.error);
}

static int pair_open(void **state) {
    Error *error = &pair.error;
    memset(&pair, 0, sizeof pair);
    // The sender greets before the receiver exists, as at the start of a run.
    return !(
        scratch_make(&pair.folder, error) &&
        mailbox_open(&pair.sender, pair.folder.path.text, 0, 2, on_sender_message, NULL, error) &&
        outlet_open(&pair.outlet, &pair.sender, CHANNEL_MAIN, 1, error) &&
        mailbox_open(&pair.receiver, pair.folder.path.text, 1, 2, on_receiver_message, NULL,
                     error) &&
        inlet_open(&pair.inlet, &pair.receiver, CHANNEL_MAIN, 0, sizeof(int), error));
}

static int pair_close(void **state) {
    inlet_close(&pair.inlet);
    mailbox_close(&pair.sender);
    mailbox_close(&pair.receiver);
    scratch_remove(&pair.folder);
    return 0;
}

static void batches_arrive_in_order_and_never_past_the_window(void **state) {
    for (int next = 0, expected = 0; expected < 1000;) {
        for (; outlet_ready_ns(&pair.outlet) != CLOCK_NEVER; next++)
            assert_true(outlet_send(&pair.outlet, &pair.sender, &next, sizeof next, &pair.error));
        assert_int_equal(next - expected, CREDIT_WINDOW);
        while (inlet_ready_ns(&pair.inlet) == CLOCK_NEVER)
            mailbox_wait(&pair.receiver, CLOCK_NEVER);
        assert_int_equal(*(const int *)inlet_batch(&pair.inlet), expected++);
        assert_true(inlet_release(&pair.inlet, &pair.receiver, &pair.error));
        while (outlet_ready_ns(&pair.outlet) == CLOCK_NEVER)
            mailbox_wait(&pair.sender, CLOCK_NEVER);
    }
    assert_true(pair.outlet.greeted && pair.inlet.greeted && !pair.failed);
}

static void a_gap_in_sequence_numbers_is_a_failure(void **state) {
    pair.outlet.sent = 1;
    assert_true(outlet_send(&pair.outlet, &pair.sender, &(int){0}, sizeof(int), &pair.error));
    while (!pair.failed)
        mailbox_wait(&pair.receiver, CLOCK_NEVER);
    assert_string_equal(pair.error.message,
                        "a batch from worker 0 was lost: number 1 came in place of 0");
}

static void a_short_or_unknown_frame_is_refused(void **state) {
    unsigned char frame[WIRE_HEADER_BYTES];
    Message message;
    message_encode((Message){MESSAGE_CREDIT, NODE_RECORDER, 7, .sent_ns = 9}, frame);
    assert_true(message_decode(frame, sizeof frame, &message));
    assert_true(message.from == NODE_RECORDER && message.value == 7 && message.sent_ns == 9);
    assert_false(message_decode(frame, sizeof frame - 1, &message));
    frame[0] = MESSAGE_TYPE_COUNT;
    assert_false(message_decode(frame, sizeof frame, &message));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(batches_arrive_in_order_and_never_past_the_window,
                                        pair_open, pair_close),
        cmocka_unit_test_setup_teardown(a_gap_in_sequence_numbers_is_a_failure, pair_open,
                                        pair_close),
        cmocka_unit_test(a_short_or_unknown_frame_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
