#include "comms/topology/topology.h"

#include "check.h"

static bool is_listed(const Topology *topology, int32_t sender, int32_t receiver) {
    for (int32_t car = 0; car < topology->vehicles; car++)
        for (int32_t link = 0; link < topology_sender_count(topology, car); link++)
            if ((receiver < 0 || car == receiver) &&
                (sender < 0 || topology_sender(topology, car, link) == sender))
                return true;
    return false;
}

static void links_check(const Topology *topology) {
    for (int32_t sender = -1; sender < topology->vehicles; sender++)
        for (int32_t receiver = -1; receiver < topology->vehicles; receiver++)
            assert_int_equal(topology_has_link(topology, sender, receiver),
                             is_listed(topology, sender, receiver));
}

static void a_link_exists_just_if_its_receiver_lists_its_sender(void **state) {
    for (TopologyKind kind = 0; kind < TOPOLOGY_EDGES; kind++)
        for (int32_t vehicles = 1; vehicles < 8; vehicles++)
            for (int ring = 0; ring < 2; ring++)
                links_check(&(Topology){kind, vehicles, .ring = ring});
    links_check(
        &(Topology){TOPOLOGY_EDGES, 5, false, (Edge[]){{0, 3}, {2, 1}, {2, 4}}, .edge_count = 3});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_exists_just_if_its_receiver_lists_its_sender)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
