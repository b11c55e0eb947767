#include "check.h"
#include "monitor/metrics/totals.h"

static void totals_pass(FleetTotals *from, FleetTotals *to) {
    static unsigned char bytes[sizeof *from];
    Wire writer = wire_writer(bytes, sizeof bytes);
    fleet_totals_wire(&writer, from);
    Wire reader = wire_reader(bytes, writer.at);
    fleet_totals_wire(&reader, to);
    assert_false(writer.failed || reader.failed);
}

static void a_region_whose_cars_have_all_left_keeps_none_of_their_figures(void **state) {
    static FleetTotals sent;
    static FleetTotals heard;
    sent.all = sent.positions[3] = (CarTotals){.cars = 1, .fallback_steps = 7};
    totals_pass(&sent, &heard);
    assert_int_equal(heard.all.fallback_steps + heard.positions[3].fallback_steps, 14);
    sent = (FleetTotals){0};
    totals_pass(&sent, &heard);
    assert_int_equal(heard.all.fallback_steps + heard.positions[3].fallback_steps, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_region_whose_cars_have_all_left_keeps_none_of_their_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
