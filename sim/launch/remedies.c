#include "sim/launch/remedies.h"

#include <math.h>
#include <sys/param.h>

#include "monitor/platform/host.h"

Remedies remedies_open(const Scenario *scenario, const HostResources *host_resources) {
    const Job *job = &scenario->job;
    const Settings *settings = &scenario->settings;
    const int32_t workers = job->plan.workers;
    const int32_t worlds = job->plan.worlds;
    const int32_t vehicles = job->plan.topology.vehicles;
    const bool opencl = job->run.engine.backend == BACKEND_OPENCL;
    const bool gpu = opencl && !host_resources[0].probe.device.is_cpu;
    const bool on_network = qf_on_network(&job->model);
    const bool in_city = qf_in_city(&job->model);
    int32_t room = 0; // for workers that have cores, or a GPU, to themselves
    for (int32_t rank = 0; rank < job->run.hosts; rank++)
        room +=
            gpu ? host_resources[rank].engine.devices.count
                : host_resources[rank].cores /
                      (opencl || !job->zones.count ? host_resources[rank].engine.cpu_threads : 1);
    // Cars that fit in one tile are stepped together, so to divide them gains nothing.
    const bool has_room = workers < MIN(MIN(room, MAX_WORKERS), tiles_for(worlds * vehicles));
    const double least_rate = in_city ? CITY_LEAST_RATE_HZ : key_specs[KEY_V2V_RATE].bounds.least;
    const bool is_open[REMEDY_COUNT] = {
        [REMEDY_MORE_WORKERS] = has_room && (gpu || !in_city), // where threads have every core
        [REMEDY_FEWER_WORKERS] = workers > (in_city ? job->run.hosts : 1),
        [REMEDY_WORKER_A_HOST] = in_city && workers > job->run.hosts,
        [REMEDY_EVEN_WORKERS] = worlds > 1 && worlds % workers != 0,
        [REMEDY_NATIVE] =
            opencl && !job->controller_files && isnan(settings_number(settings, KEY_DEVICE)),
        [REMEDY_GPU] = !gpu,
        [REMEDY_CPU_LIMIT] = !isnan(host_cgroup_limits().cores),
        // A controller may need two links for each car. On a network, workers send each other every
        // car whatever the radio.
        [REMEDY_SPARSER_TOPOLOGY] =
            !on_network && (double)topology_link_count(&job->plan.topology) > 2.0 * vehicles,
        // To give any key of v2v would turn on a radio that a network has not got.
        [REMEDY_LOWER_V2V_RATE] = (!on_network || in_city || job->model.network.link_count) &&
                                  settings_number(settings, KEY_V2V_RATE) / 2 >= least_rate,
        [REMEDY_LOWER_CONTROL_RATE] =
            job->model.steps_per_tick > 1 &&
            settings_number(settings, KEY_CONTROL_RATE) - settings_number(settings, KEY_V2V_RATE) >=
                key_specs[KEY_CONTROL_RATE].bounds.least,
        [REMEDY_MORE_WORLDS] = !job_has_programs(job) && !in_city,
        [REMEDY_FEWER_WORLDS] = worlds > 1,
        [REMEDY_FEWER_VEHICLES] = vehicles > 1 && !on_network,
        [REMEDY_LESS_TRAFFIC] = vehicles > 1 && on_network && !in_city,
        [REMEDY_FEWER_EQUIPPED] = job->model.city.equipment_words > 0,
        [REMEDY_FAST] = job->run.realtime,
        [REMEDY_PROFILE_KERNELS] = !job->run.profile_kernels,
        [REMEDY_PROFILE_MEMORY] = !job->run.profile_memory,
        [REMEDY_PROFILE_LINES] = !job->run.profile_memory,
        [REMEDY_PROFILE_FUNCTIONS] = !job->run.profile_functions,
        [REMEDY_CONTROLLER_FILE] = true,
        [REMEDY_LOWER_SCRIPT_RATE] = true,
    };
    Remedies open = 0;
    for (Remedy remedy = 0; remedy < REMEDY_COUNT; remedy++)
        open |= (Remedies)is_open[remedy] << remedy;
    return open;
}
