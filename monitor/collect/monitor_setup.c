#include "monitor/collect/monitor_setup.h"

#include <unistd.h>

json_t *monitor_setup_await(const ChildArguments *monitor) {
    const Path path = path_join(monitor->folder, MONITOR_SETUP_FILE);
    const struct timespec pause = clock_to_timespec(2 * NS_PER_MS);
    for (;; nanosleep(&pause, NULL)) {
        json_t *setup = json_load_file(path.text, 0, NULL);
        if (!setup || json_object_get(setup, "pids") || getppid() != monitor->launcher_pid)
            return setup;
        json_decref(setup);
    }
}

static void members_add(Observation *observation, const json_t *setup, int launcher_pid) {
    const json_t *workers = json_object_get(setup, "workers");
    const json_t *pids = json_object_get(setup, "pids");
    const json_t *hosts = json_object_get(json_object_get(setup, "report"), "hosts");
    observation_add(observation, ROLE_LAUNCHER, launcher_pid);
    observation_add(observation, ROLE_MONITOR, getpid());
    for (size_t i = 0; i < json_array_size(workers); i++) {
        const json_t *worker = json_array_get(workers, i);
        Member *member = observation_add(observation, ROLE_WORKER,
                                         (int)json_integer_value(json_array_get(pids, i)));
        member->rank = (int)json_get_figure(worker, "rank");
        member->has_region = json_is_null(json_object_get(worker, "cars"));
        member->cars = (int)json_number_value(json_object_get(worker, "cars"));
        member->device = (int)json_get_figure(worker, "device");
    }
    for (size_t rank = 1; rank < json_array_size(hosts); rank++)
        observation_add(observation, ROLE_LAUNCHER, 0)->rank = (int)rank;
    for (size_t i = 0; json_array_size(hosts) > 1 && i < observation->member_count; i++)
        observation->members[i].host =
            json_get_text(json_array_get(hosts, (size_t)observation->members[i].rank), "name");
}

Observation monitor_setup_observe(const json_t *setup, int launcher_pid) {
    Observation observation =
        observation_begin((uint64_t)json_integer_value(json_object_get(setup, "began_ns")));
    observation.other_cpu_s = json_get_figure(setup, "other_cpu_s");
    observation.realtime = json_is_true(json_object_get(setup, "realtime"));
    observation.tick_s = json_get_figure(setup, "tick_s");
    observation.first_tick = json_number_value(json_object_get(setup, "first_tick"));
    observation.planned_ticks = json_get_figure(setup, "planned_ticks");
    members_add(&observation, setup, launcher_pid);
    return observation;
}

size_t member_of_node(Spread spread, int32_t node) {
    if (node >= NODE_LAUNCHER)
        return node < 0 ? MEMBER_LAUNCHER : MEMBER_FIRST_WORKER + (size_t)node;
    return MEMBER_FIRST_WORKER + (size_t)(spread.workers + node_rank(spread, node) - 1);
}
