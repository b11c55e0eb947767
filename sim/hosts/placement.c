#include "sim/hosts/placement.h"

#include <math.h>
#include <sys/param.h>

#include "monitor/platform/host.h"
#include "sim/hosts/needs.h"
#include "sim/hosts/shares.h"

enum {
    MOST_OPENCL_WORKERS = 8, // each pays for a driver of its own
    SMALL_FLEET = 8,         // which gets a process for each car in real time, except on a GPU
    CARS_WORTH_A_WORKER = 2000,
    CARS_A_THREAD_LEAPS = 65536,
    COST_A_CORE_WORTH_A_GPU = 10000,
    CARS_WORTH_A_GPU = 100000, // beside another
};

// As many as were asked for, or 0 for "auto".
static int32_t workers_asked(const Scenario *scenario) {
    const double number = settings_number(&scenario->settings, KEY_WORKERS);
    if (!isnan(number))
        return (int32_t)number;
    return text_equal(settings_text(&scenario->settings, KEY_WORKERS), "auto")
               ? 0
               : job_car_count(&scenario->job);
}

bool placement_check(const Scenario *scenario, Error *error) {
    const Job *job = &scenario->job;
    const Origin origin = BLAME(&scenario->settings, KEY_WORKERS);
    const int32_t workers = workers_asked(scenario);
    if (job->has_external_cars && job->plan.worlds > 1)
        return REFUSE(error, BLAME(&scenario->settings, KEY_WORLDS),
                      "external cars need worlds: 1; for many worlds, use a controller file");
    if (job->run.is_managed && job->plan.worlds > 1)
        return REFUSE(error, BLAME(&scenario->settings, KEY_WORLDS),
                      "a program that manages the traffic needs worlds: 1");
    if (qf_in_city(&job->model) &&
        text_equal(settings_text(&scenario->settings, KEY_WORKERS), "per_vehicle"))
        return REFUSE(error, origin,
                      "a city is divided by region, not by car; give a number of workers");
    if (workers > job_car_count(job) && !qf_in_city(&job->model))
        return REFUSE(error, origin, "%d workers for %d car%s; each worker needs at least one",
                      workers, job_car_count(job), text_plural(job_car_count(job)));
    if (workers > MAX_WORKERS)
        return REFUSE(error, origin,
                      "a worker for each of %d cars is past the limit of %d; use --workers auto",
                      workers, MAX_WORKERS);
    if (settings_word(&scenario->settings, KEY_BACKEND) == BACKEND_NATIVE &&
        !isnan(settings_number(&scenario->settings, KEY_DEVICE)))
        return REFUSE(error, BLAME(&scenario->settings, KEY_DEVICE),
                      "run.device chooses an OpenCL device, but the backend is native");
    if (settings_word(&scenario->settings, KEY_BACKEND) == BACKEND_NATIVE && job->controller_files)
        return REFUSE(error, BLAME(&scenario->settings, KEY_BACKEND),
                      "a controller file is compiled by OpenCL, so the native backend cannot run "
                      "it; use --backend opencl");
    return needs_check_address_space(error) &&
           needs_check_descriptors(job, MAX(workers, 1), host_raise_open_files(), error) &&
           (job->run.hosts > 1 || needs_check_memory(scenario, (double)needs_least_bytes(job),
                                                     host_usable_memory_bytes(), error));
}

static bool opencl_is_required(const Scenario *scenario) {
    return settings_word(&scenario->settings, KEY_BACKEND) != BACKEND_NATIVE &&
           !job_may_go_native(&scenario->job);
}

// A tick on a GPU costs a launch and a wait, so it must be work for every core for a tenth of a
// millisecond or so.
static bool is_worth_a_gpu(const Job *job) {
    return job_may_go_native(job) && !qf_in_city(&job->model) &&
           job_car_count(job) / job->run.hosts * shard_tick_cost(&job->model) >=
               (int64_t)COST_A_CORE_WORTH_A_GPU * host_usable_cores();
}

bool placement_wants_probe(const Scenario *scenario, int *device) {
    *device = (int)fmax(settings_number(&scenario->settings, KEY_DEVICE), -1);
    return opencl_is_required(scenario) ||
           (is_worth_a_gpu(&scenario->job) &&
            workers_asked(scenario) <= MOST_OPENCL_WORKERS * scenario->job.run.hosts);
}

bool placement_probe(const Scenario *scenario, Probe *probe, Error *error) {
    int device = 0;
    return !placement_wants_probe(scenario, &device) ||
           stop_signal_check(probe_in_child(device, &scenario->job, probe), error);
}

static void native_choose(Scenario *scenario, HostResources *host, const char *reason) {
    host->engine = (Engine){.backend = BACKEND_NATIVE};
    host->device_name = host->processor;
    if (reason)
        scenario_note(scenario, "%s%susing the native backend: %s", host->name.text,
                      host->name.text[0] ? " is " : "", reason);
}

static bool backend_choose(Scenario *scenario, HostResources *host, Error *error) {
    const Probe *probe = &host->probe;
    if (!placement_wants_probe(scenario, &(int){0})) {
        native_choose(scenario, host, NULL);
        if (is_worth_a_gpu(&scenario->job))
            scenario_note(scenario,
                          "using the native backend, since more than %d workers share %s host",
                          MOST_OPENCL_WORKERS, scenario->job.run.hosts > 1 ? "a" : "this");
    } else if (probe->usable) {
        host->engine = (Engine){.backend = BACKEND_OPENCL, .devices = probe->devices};
        host->device_name = text_format("%s", probe->device.name);
        if (probe->device.is_cpu && !opencl_is_required(scenario)) // where OpenCL is slower
            native_choose(scenario, host, NULL);
        if (probe->passed_over.text[0])
            scenario_note(scenario, "%s%spassing over %s", host->name.text,
                          host->name.text[0] ? " is " : "", probe->passed_over.text);
    } else if (opencl_is_required(scenario)) {
        return FAIL(error, probe->why_not.status, "%s", probe->why_not.message);
    } else {
        native_choose(scenario, host, probe->why_not.message);
    }
    return true;
}

// For that many cars on one host.
static int32_t workers_suiting(const Job *job, const HostResources *host, int32_t cars) {
    const bool opencl = host->engine.backend == BACKEND_OPENCL;
    if (host_resources_use_gpu(host))
        return MAX(1, MIN(cars / CARS_WORTH_A_GPU, host->engine.devices.count));
    const int32_t most =
        MIN(host->cores, opencl ? MOST_OPENCL_WORKERS : MAX_WORKERS / job->run.hosts);
    const int32_t worlds = cars / job->model.vehicles;
    const int32_t groups = worlds / TILE_LANES; // which need no other worker
    if (job->zones.count)                       // which each worker judges on one thread
        return MAX(1, MIN(MAX(cars / CARS_WORTH_A_WORKER, groups), most));
    // Threads share the work better than processes, but to leap they need groups or many cars.
    if (opencl || job->run.realtime || groups >= 2 * host->cores ||
        cars / host->cores >= CARS_A_THREAD_LEAPS)
        return 1;
    return MAX(1, MIN(MIN(worlds, cars / CARS_WORTH_A_WORKER), most));
}

// Every host has as many workers, so the weakest decides. But where shares follow speeds, a native
// host with too many workers loses less than one that leaves cores idle, so the strongest of those
// speaks for them all.
static int32_t workers_each(const Job *job, const HostResources *hosts) {
    const int32_t cars = job_car_count(job);
    int32_t each = MAX_WORKERS / job->run.hosts;
    int32_t native = 0;
    for (const HostResources *host = hosts; host < hosts + job->run.hosts; host++) {
        const int32_t suiting = workers_suiting(job, host, cars / job->run.hosts);
        if (host->engine.backend == BACKEND_NATIVE && speed_trial_is_worthwhile(job))
            native = MAX(native, suiting);
        else if (cars > SMALL_FLEET || !job->run.realtime || host_resources_use_gpu(host))
            each = MIN(each, suiting);
    }
    return native ? MIN(each, native) : each;
}

static int32_t workers_choose(const Scenario *scenario, const HostResources *hosts) {
    const Job *job = &scenario->job;
    const int32_t cars = job_car_count(job);
    if (workers_asked(scenario))
        return workers_asked(scenario);
    if (job_has_programs(job)) // each worker more is a message more in every step
        return 1;
    if (qf_in_city(&job->model)) // threads share it better than regions, on either backend
        return job->run.hosts;
    return MIN(workers_each(job, hosts) * job->run.hosts, cars);
}

static bool workers_can_grow(const Job *job, const HostResources *host) {
    return !host->is_for_sweep && job->plan.workers < MIN(job_car_count(job), MAX_WORKERS);
}

// A host that is free to choose goes native where its device does not suit.
static bool device_check(Scenario *scenario, HostResources *host, int32_t workers, MemoryNeed need,
                         Error *error) {
    const Device *device = &host->probe.device;
    const int devices = MIN(host->engine.devices.count, workers);
    const Text in_all = needs_describe_excess(need.fleet_bytes / devices,
                                              (double)device->memory_bytes, "on the device");
    const Text excess = in_all.text[0] ? in_all
                                       : needs_describe_excess(need.largest_buffer_bytes,
                                                               (double)device->max_buffer_bytes,
                                                               "in one OpenCL buffer");
    if (opencl_is_required(scenario))
        return needs_check_excess(scenario, excess,
                                  workers_can_grow(&scenario->job, host) &&
                                      (!in_all.text[0] || workers < host->engine.devices.count),
                                  job_has_controller_files(&scenario->job) ? ""
                                  : isnan(settings_number(&scenario->settings, KEY_DEVICE))
                                      ? "--backend native, or "
                                      : "--backend native with no device named, or ",
                                  error);
    if (excess.text[0])
        native_choose(scenario, host, excess.text);
    else if (host_resources_use_gpu(host) && workers > devices)
        native_choose(scenario, host,
                      text_format("%d workers would each need a context of their own on a GPU; "
                                  "--workers auto uses one for each GPU",
                                  workers)
                          .text);
    return true;
}

// Places nothing if it changes the host's backend.
static bool share_place(Scenario *scenario, int32_t rank, HostResources *host, Placement *placement,
                        Error *error) {
    const Job *job = &scenario->job;
    const bool opencl = host->engine.backend == BACKEND_OPENCL;
    const int32_t workers = MAX(spread_worker_count(job_spread(job), rank), 1);
    // The native backend itself uses no more threads than a launch is worth.
    const int32_t worth = opencl || qf_in_city(&job->model)
                              ? job_car_count(job) / job->run.hosts / CARS_WORTH_A_WORKER
                              : INT32_MAX;
    host->engine.cpu_threads = MAX(1, MIN(host->cores, worth) / workers);
    if (!needs_check_memory(scenario, (double)needs_least_bytes(job) / job->run.hosts,
                            host->memory_bytes, error))
        return false; // quickly, where the closer look would be slow
    const MemoryNeed need = needs_predict(job, rank, opencl, placement->buffer_bytes);
    placement->memory_bytes += need.memory_bytes;
    if (opencl && !device_check(scenario, host, workers, need, error))
        return false;
    if (opencl && host->engine.backend == BACKEND_NATIVE)
        return true;
    return needs_check_memory(scenario, need.memory_bytes, host->memory_bytes, error) &&
           needs_check_excess(scenario,
                              needs_describe_excess(need.largest_shard_bytes,
                                                    host->address_space_bytes,
                                                    "in one process (ulimit -v)"),
                              workers_can_grow(job, host), "", error) &&
           needs_check_descriptors(job, job->plan.workers, host->open_files, error);
}

static bool error_name_host(const HostResources *host, Error *error) {
    return host->name.text[0] && error_locate(error, host->name.text);
}

static bool shares_place(Scenario *scenario, HostResources *hosts, Placement *placement,
                         Error *error) {
    scenario->job.plan.workers = workers_choose(scenario, hosts);
    *placement = (Placement){.device_name = hosts[0].device_name};
    for (int32_t rank = 0; rank < scenario->job.run.hosts; rank++) {
        const Backend backend = hosts[rank].engine.backend;
        if (!share_place(scenario, rank, &hosts[rank], placement, error))
            return error_name_host(&hosts[rank], error);
        if (hosts[rank].engine.backend != backend) // which may suit other workers
            return shares_place(scenario, hosts, placement, error);
    }
    return true;
}

// Whether the hosts have room for the job's shares on the backends that they have.
static bool shares_fit(Scenario *scenario, const HostResources *hosts, Placement *placement) {
    const size_t note_count = json_array_size(scenario->notes);
    bool fits = true;
    for (int32_t rank = 0; fits && rank < scenario->job.run.hosts; rank++) {
        HostResources host = hosts[rank];
        fits = share_place(scenario, rank, &host, placement, &(Error){0}) &&
               host.engine.backend == hosts[rank].engine.backend;
        if (fits)
            continue;
        json_array_remove(scenario->notes, note_count); // of a change of backend, which is not made
        scenario_note(scenario,
                      "shares are equal, since %s has too little memory for the share that its "
                      "speed would give it",
                      host.name.text);
    }
    return fits;
}

void placement_weigh(Scenario *scenario, HostResources *hosts, Placement *placement) {
    Job *job = &scenario->job;
    Placement weighed = {.device_name = placement->device_name};
    job->plan.weights = shares_weigh(job_spread(job), hosts);
    if (job->plan.weights.hosts && shares_fit(scenario, hosts, &weighed))
        *placement = weighed;
    else
        job->plan.weights = (Weights){0};
    for (int32_t rank = 0; rank < job->run.hosts; rank++)
        hosts[rank].share = shares_of_rank(job, rank);
}

bool placement_spread(Scenario *scenario, HostResources *hosts, Placement *placement,
                      Error *error) {
    Job *job = &scenario->job;
    job->plan.weights = (Weights){0};
    for (int32_t rank = 0; rank < job->run.hosts; rank++)
        if (!backend_choose(scenario, &hosts[rank], error))
            return error_name_host(&hosts[rank], error);
    if (!shares_place(scenario, hosts, placement, error))
        return false;
    for (int32_t rank = 0; rank < job->run.hosts; rank++)
        if (!host_resources_check_ports(hosts, job_spread(job), rank, error))
            return error_name_host(&hosts[rank], error);
    if (job->plan.workers < job->run.hosts)
        scenario_note(
            scenario,
            "with %d worker%s, %d of the %d ranks %s nothing to do; --workers sets how many",
            job->plan.workers, text_plural(job->plan.workers), job->run.hosts - job->plan.workers,
            job->run.hosts, job->run.hosts - job->plan.workers == 1 ? "has" : "have");
    job->run.engine = hosts[0].engine;
    placement_weigh(scenario, hosts, placement);
    return true;
}

bool placement_choose(Scenario *scenario, const Probe *probe, Placement *placement, Error *error) {
    HostResources host = host_resources_here();
    host.probe = *probe;
    host.is_for_sweep = true;
    return placement_spread(scenario, &host, placement, error);
}

bool placement_choose_sweepers(Scenario *largest, const Probe *probe, const Placement *placement,
                               int32_t asked, int32_t points, Error *error) {
    Job *job = &largest->job;
    const HostResources host = host_resources_here();
    const double fitting = fmax(floor(host.memory_bytes / placement->memory_bytes), 1);
    const int32_t most = job->run.engine.backend == BACKEND_OPENCL && !probe->device.is_cpu
                             ? job->run.engine.devices.count
                             : (int32_t)fmin(host.cores, fitting);
    job->plan.workers = MIN(asked ? asked : most, points);
    job->run.engine.cpu_threads =
        MAX(1, MIN(host.cores / job->plan.workers, job_car_count(job) / CARS_WORTH_A_WORKER));
    return needs_check_memory(largest, job->plan.workers * placement->memory_bytes,
                              host.memory_bytes, error) &&
           needs_check_descriptors(job, job->plan.workers, host.open_files, error);
}
