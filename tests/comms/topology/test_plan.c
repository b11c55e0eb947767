#include <stdlib.h>

#include "check.h"
#include "comms/topology/plan.h"

// The definitions from the platooning papers, written out apart from the code under test.
static bool hears(TopologyKind kind, int receiver, int sender) {
    const bool follower = receiver > 0;
    const int ahead = receiver - sender;
    const bool leader = follower && sender == 0;
    const bool neighbour = abs(ahead) == 1;
    const bool answers[] = {
        [TOPOLOGY_pf] = ahead == 1,
        [TOPOLOGY_plf] = ahead == 1 || leader,
        [TOPOLOGY_bd] = follower && neighbour,
        [TOPOLOGY_bdl] = (follower && neighbour) || leader,
        [TOPOLOGY_tpf] = ahead == 1 || ahead == 2,
        [TOPOLOGY_tplf] = ahead == 1 || ahead == 2 || leader,
        [TOPOLOGY_chain] = neighbour,
        [TOPOLOGY_star] = leader || (!follower && sender > 0),
        [TOPOLOGY_full] = ahead != 0,
        [TOPOLOGY_range] = ahead != 0,
        [TOPOLOGY_none] = false,
    };
    return answers[kind];
}

static void ten_followers_have_the_published_number_of_links(void **state) {
    static const int links[] = {10, 19, 19, 28, 19, 27, 20, 20, 110, 110, 0};
    for (TopologyKind kind = 0; kind < TOPOLOGY_EDGES; kind++)
        assert_int_equal(topology_link_count(&(Topology){kind, .vehicles = 11}), links[kind]);
}

static void the_count_of_links_is_that_of_all_senders(void **state) {
    for (TopologyKind kind = 0; kind < TOPOLOGY_EDGES; kind++) {
        for (int32_t trial = 0; trial < 16; trial++) {
            const Topology topology = {kind, .vehicles = 1 + trial / 2, .ring = trial % 2};
            int64_t links = 0;
            for (int32_t car = 0; car < topology.vehicles; car++)
                links += topology_sender_count(&topology, car);
            assert_int_equal(topology_link_count(&topology), links);
        }
    }
}

static void senders_check(const Topology *topology, TopologyKind like, int receiver) {
    int times[8] = {0};
    for (int link = 0; link < topology_sender_count(topology, receiver); link++)
        times[topology_sender(topology, receiver, link)]++;
    for (int sender = 0; sender < topology->vehicles; sender++)
        assert_int_equal(times[sender], hears(like, receiver, sender));
    if (receiver > 0 && hears(like, receiver, receiver - 1))
        assert_int_equal(topology_sender(topology, receiver, 0), receiver - 1);
    if (receiver > 1 && hears(like, receiver, 0))
        assert_int_equal(topology_sender(topology, receiver, hears(like, receiver, receiver - 1)),
                         0);
}

static void each_car_hears_its_senders_once_and_its_predecessor_and_leader_first(void **state) {
    for (TopologyKind kind = 0; kind < TOPOLOGY_EDGES; kind++) {
        for (int vehicles = 1; vehicles <= 8; vehicles++) {
            Edge edges[64];
            Topology listed = {TOPOLOGY_EDGES, vehicles, .edges = edges};
            for (int pair = 0; pair < vehicles * vehicles; pair++)
                if (hears(kind, pair % vehicles, pair / vehicles))
                    edges[listed.edge_count++] =
                        (Edge){.from = pair / vehicles, .to = pair % vehicles};
            qsort(edges, (size_t)listed.edge_count, sizeof *edges, edge_compare);
            for (int receiver = 0; receiver < vehicles; receiver++) {
                senders_check(&(Topology){kind, .vehicles = vehicles}, kind, receiver);
                senders_check(&listed, kind, receiver);
            }
        }
    }
}

static void imports_check(const Plan *plan, int worker) {
    const int vehicles = plan->topology.vehicles;
    const Block block = plan_block(plan, worker);
    int32_t count = 0;
    int32_t *imports = plan_imports(plan, worker, &count);
    int found = 0;
    for (int other = 0; other < plan->worlds * vehicles; other++) {
        bool needed = false;
        for (int car = block.first; car < block.first + block.count; car++) {
            const int behind = other % vehicles + 1;
            const bool seen = car % vehicles == (plan->closed ? behind % vehicles : behind);
            needed |= car / vehicles == other / vehicles &&
                      (seen || hears(plan->topology.kind, car % vehicles, other % vehicles));
        }
        if (needed && (other < block.first || other >= block.first + block.count)) {
            assert_true(found < count);
            assert_int_equal(imports[found++], other);
        }
    }
    assert_int_equal(count, found);
    free(imports);
}

static void sharers_check(const Plan *plan, int worker) {
    const int vehicles = plan->topology.vehicles;
    int32_t count = 0;
    const int32_t first = plan_world_workers(plan, worker, &count);
    for (int other = 0; other < plan->workers; other++)
        assert_int_equal(other >= first && other < first + count,
                         plan_block(plan, other).first / vehicles ==
                             plan_block(plan, worker).first / vehicles);
}

static void any_plan_covers_every_car_and_imports_just_what_is_needed(void **state) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 2000; trial++) {
        Plan plan = {.topology.kind = (TopologyKind)random_below(&seed, TOPOLOGY_EDGES)};
        const int vehicles = plan.topology.vehicles = 1 + random_below(&seed, 12);
        plan.worlds = 1 + random_below(&seed, 5);
        plan.workers = 1 + random_below(&seed, plan.worlds * vehicles);
        plan.closed = trial % 2;
        plan.weights.hosts = trial % 3 ? 2 + random_below(&seed, 4) : 0;
        for (int rank = 0; rank < plan.weights.hosts; rank++)
            plan.weights.of_worker[rank] = (uint16_t)(1 << random_below(&seed, 16));
        int next = 0;
        for (int worker = 0; worker < plan.workers; worker++) {
            const Block block = plan_block(&plan, worker);
            assert_int_equal(block.first, next);
            assert_true(block.count > 0);
            next += block.count;
            if (plan.workers <= plan.worlds)
                assert_int_equal(next % vehicles, 0);
            else
                assert_int_equal(block.first / vehicles, (next - 1) / vehicles);
            imports_check(&plan, worker);
            sharers_check(&plan, worker);
        }
        assert_int_equal(next, plan.worlds * vehicles);
    }
}

static void a_host_three_times_as_fast_gets_three_times_the_cars(void **state) {
    Plan plan = {.topology.vehicles = 10, .worlds = 16, .workers = 8, .weights = {2, {3, 1}}};
    for (int worker = 0; worker < plan.workers; worker++)
        assert_int_equal(plan_block(&plan, worker).count, worker < 4 ? 30 : 10);
    plan.worlds = 1;
    plan.topology.vehicles = 160;
    for (int worker = 0; worker < plan.workers; worker++)
        assert_int_equal(plan_block(&plan, worker).count, worker < 4 ? 30 : 10);
    // Four of the fast workers have the first world, and the other eight workers the second.
    plan = (Plan){.topology.vehicles = 120, .worlds = 2, .workers = 12, .weights = {2, {3, 1}}};
    for (int worker = 0; worker < plan.workers; worker++)
        assert_int_equal(plan_block(&plan, worker).count, worker < 6 ? 30 : 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_count_of_links_is_that_of_all_senders),
        cmocka_unit_test(ten_followers_have_the_published_number_of_links),
        cmocka_unit_test(each_car_hears_its_senders_once_and_its_predecessor_and_leader_first),
        cmocka_unit_test(any_plan_covers_every_car_and_imports_just_what_is_needed),
        cmocka_unit_test(a_host_three_times_as_fast_gets_three_times_the_cars),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
