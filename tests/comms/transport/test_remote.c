#include "base/clock.h"
#include "check.h"
#include "comms/topology/nodes.h"
#include "comms/transport/remote.h"

// Two clocks an hour apart, the second fast by 50 parts in a million, and a path of 200 us each way
// on which most messages also queue.
static uint64_t far_clock_ns(uint64_t near_ns) {
    return near_ns + 3600 * NS_PER_S + near_ns / 20000;
}

static void a_far_clock_is_followed_through_queues_and_drift(void **state) {
    Remote near = {0};
    Remote far = {0};
    uint64_t random = 1;
    for (uint64_t now_ns = NS_PER_S; now_ns < 600 * NS_PER_S; now_ns += 50 * NS_PER_MS) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        const uint64_t way_ns = 200000 + (random >> 62 ? (random >> 32) % (20 * NS_PER_MS) : 0);
        assert_true(
            remote_receive(&far, remote_stamp(&near, 0, now_ns), far_clock_ns(now_ns + 200000)));
        assert_true(
            remote_receive(&near, remote_stamp(&far, 1, far_clock_ns(now_ns)), now_ns + way_ns));
        const double error_s =
            clock_seconds_between(now_ns, remote_time_here(&near, far_clock_ns(now_ns)));
        if (now_ns > 2 * NS_PER_S) // the drift over the 8 s that are remembered is 400 us
            assert_true(fabs(error_s) < 400e-6);
    }
}

static void a_lost_message_shows_in_the_next(void **state) {
    Remote near = {0};
    Remote far = {0};
    assert_true(remote_receive(&far, remote_stamp(&near, 0, 1), 2));
    assert_true(isnan(remote_round_trip_ns(&far)));
    remote_stamp(&near, 0, 3);
    assert_false(remote_receive(&far, remote_stamp(&near, 0, 4), 5));
}

static void shares_are_even_and_every_node_reaches_every_other(void **state) {
    for (int32_t hosts = 1; hosts <= 7; hosts++) {
        for (int32_t workers = 1; workers <= 20; workers++) {
            const Spread spread = {workers, hosts};
            for (int32_t worker = 0; worker < workers; worker++) {
                const int32_t rank = node_rank(spread, worker);
                assert_in_range(worker, spread_first_worker(spread, rank),
                                spread_first_worker(spread, rank + 1) - 1);
                assert_in_range(spread_worker_count(spread, rank), workers / hosts,
                                (workers + hosts - 1) / hosts);
                for (int32_t to = NODE_RECORDER; to < workers; to++) {
                    int hops = 0;
                    for (int32_t at = worker; at != to; at = node_next_hop(spread, at, to))
                        assert_true(++hops <= (to < 0 ? 3 : 1));
                }
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_far_clock_is_followed_through_queues_and_drift),
        cmocka_unit_test(a_lost_message_shows_in_the_next),
        cmocka_unit_test(shares_are_even_and_every_node_reaches_every_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
