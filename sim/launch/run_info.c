#include "sim/launch/run_info.h"

#include "monitor/report/report.h"
#include "monitor/service/server.h"
#include "sim/recording/replay_capture.h"

json_t *run_info_report(const Scenario *scenario) {
    const Job *job = &scenario->job;
    json_t *report = report_begin(settings_text(&scenario->settings, KEY_NAME));
    json_t *run = json_object_get(report, "run");
    json_set_figure(run, "vehicles", job->plan.topology.vehicles);
    if (qf_in_city(&job->model))
        json_set_figure(run, "trips", job->model.vehicles);
    json_set_figure(run, "worlds", job->plan.worlds);
    json_set_figure(run, "first_world", job->first_world);
    json_set_figure(run, "ticks", 0);
    json_set_figure(run, "route_length_m", job->route.length_m);
    json_object_set_new(run, "config", settings_to_json(&scenario->settings));
    json_object_set(run, "inputs", scenario->inputs);
    json_object_set(run, "notes", scenario->notes);
    return report;
}

void run_info_add_port(json_t *report, int port) {
    json_t *run = json_object_get(report, "run");
    json_set_figure(run, "serve_port", port);
    json_set_text(run, "serve_url", server_url(port).text);
}

static json_t *buffers_to_json(const Job *job, const Placement *placement) {
    const double cars = job_car_count(job);
    json_t *list = json_array();
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        const double bytes = (double)placement->buffer_bytes[buffer];
        json_array_append_new(list, json_pack("{ss so so}", "name", buffer_names[buffer], "bytes",
                                              json_figure(bytes), "bytes_per_car",
                                              json_figure(bytes / cars)));
    }
    return list;
}

static json_t *hosts_to_json(const Job *job, const HostResources *host_resources,
                             const json_t *rank_table, const json_t *report) {
    json_t *hosts = json_array();
    for (int32_t rank = 0; rank < job->run.hosts; rank++) {
        const json_t *greeting = json_array_get(rank_table, (size_t)rank);
        json_t *host = json_pack("{si}", "rank", rank);
        json_object_update(host, json_object_get(rank_table ? greeting : report, "host"));
        json_set_text(host, "address", json_string_value(json_object_get(greeting, "address")));
        json_set_text(host, "backend", backend_names[host_resources[rank].engine.backend]);
        json_set_text(host, "device", host_resources[rank].device_name.text);
        json_set_figure(host, "workers", spread_worker_count(job_spread(job), rank));
        const double speed = host_resources[rank].steps_per_s;
        json_set_figure(host, "trial_steps_per_s", speed > 0 ? round(speed) : NAN);
        json_set_figure(host, "share_percent", 100 * host_resources[rank].share);
        json_array_append_new(hosts, host);
    }
    return hosts;
}

static json_t *workers_to_json(const Job *job, const HostResources *host_resources) {
    json_t *workers = json_array();
    for (int32_t worker = 0; worker < job->plan.workers; worker++) {
        const int32_t rank = node_rank(job_spread(job), worker);
        json_array_append_new(
            workers, json_pack("{si so si so}", "rank", rank, "replay",
                               replay_shape_to_json(replay_capture_shape(job, worker)), "device",
                               engine_device(&host_resources[rank].engine, worker), "cars",
                               qf_in_city(&job->model)
                                   ? json_null()
                                   : json_integer(plan_block(&job->plan, worker).count)));
    }
    return workers;
}

json_t *run_info_monitor_setup(const Job *job, const Placement *placement,
                               const HostResources *host_resources, const json_t *rank_table,
                               json_t *report, uint64_t began_ns) {
    json_t *run = json_object_get(report, "run");
    json_set_text(run, "backend", backend_names[job->run.engine.backend]);
    json_set_text(run, "device", placement->device_name.text);
    json_set_figure(run, "workers", job->plan.workers);
    json_object_set_new(run, "profiled", json_boolean(job_is_profiled(job)));
    json_set_figure(run, "listened_cars", job->listened_count ? (double)job->listened_count : NAN);
    json_object_set_new(run, "recorded", json_boolean(job->run.recording));
    json_set_figure(run, "predicted_memory_bytes", placement->memory_bytes);
    json_object_set_new(report, "buffers", buffers_to_json(job, placement));
    json_object_set_new(report, "hosts", hosts_to_json(job, host_resources, rank_table, report));
    json_t *kernels = json_array();
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++)
        json_array_append_new(kernels, json_string(kernel_names[kernel]));
    return json_pack("{sO si si sI sf sb sf so sb so so?}", "report", report, "first_tick",
                     job->run.first_tick, "planned_ticks", job->ticks, "began_ns",
                     (json_int_t)began_ns, "other_cpu_s", process_children_cpu_s(), "realtime",
                     job->run.realtime, "tick_s", job->tick_s, "kernel_names", kernels,
                     "monitoring", job->run.monitoring, "workers",
                     workers_to_json(job, host_resources), "scene",
                     job->run.monitoring ? replay_capture_describe_scene(job) : NULL);
}
