// qfleet doctor

#include <math.h>
#include <sys/resource.h>

#include "base/build.h"
#include "base/scratch.h"
#include "cli/command.h"
#include "monitor/metrics/columns.h"
#include "monitor/platform/host.h"
#include "sim/hosts/needs.h"
#include "sim/hosts/placement.h"

// Returns whether it gives the native answer.
static bool device_print(int index, const Device *device) {
    printf("  %d  %s\n     %s, driver %s\n     %s, %u compute units, %s\n", index, device->name,
           device->platform, device->driver, device->is_cpu ? "CPU" : "GPU or accelerator",
           device->compute_units, text_bytes((double)device->memory_bytes).text);
    fflush(stdout); // a first build takes some seconds
    Probe trial;
    probe_in_child(index, &(Job){.run.timeout_s = 10}, &trial);
    paragraph_print(stdout, 5,
                    trial.usable ? "agrees with the native backend, bit for bit"
                                 : trial.why_not.message);
    return trial.usable;
}

// Returns whether every driver and device that there is works.
static bool devices_print(void) {
    printf("OpenCL devices\n");
    Probe best;
    probe_in_child(-1, NULL, &best);
    if (!best.usable) {
        paragraph_print(
            stdout, 2,
            text_format("%s. Runs will use the native backend.", best.why_not.message).text);
        return best.is_listed && !best.passed_over.text[0];
    }
    bool all_work = !best.passed_over.text[0];
    if (!all_work)
        paragraph_print(stdout, 2, text_format("passing over %s", best.passed_over.text).text);
    for (int index = 0; index < best.device_count; index++) {
        Probe listing = best;
        if (index != best.index)
            probe_in_child(index, NULL, &listing);
        all_work &= device_print(index, &listing.device);
    }
    return all_work;
}

// Returns whether a run could start.
static bool limits_print(void) {
    const CgroupLimits cgroup = host_cgroup_limits();
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    printf("\nLimits\n  cores       %d%s\n", host_usable_cores(),
           isnan(cgroup.cores) ? ""
                               : text_format(" (a control group allows %.2g)", cgroup.cores).text);
    printf("  memory      %s available%s\n", text_bytes(host_usable_memory_bytes()).text,
           isnan(cgroup.memory_bytes)
               ? ""
               : text_format(" (a control group allows %s)", text_bytes(cgroup.memory_bytes).text)
                     .text);
    printf("  open files  %s, enough for %d workers\n", text_count((double)files.rlim_max).text,
           needs_most_workers((double)files.rlim_max));
    Scratch folder;
    Error error;
    const bool has_folder = scratch_make(&folder, &error);
    printf("  sockets     %s\n", has_folder
                                     ? text_format("in %s", path_folder(folder.path.text).text).text
                                     : error.message);
    scratch_remove(&folder);
    printf("  build       %s%s\n", build_type,
           text_equal(build_type, "Release") ? "" : ", which is slow; time only a Release build");
    return has_folder;
}

int command_doctor(int argc, char **argv) {
    const struct argp parser = {
        .doc =
            "List the OpenCL devices, check that each gives the native backend's answer, and show "
            "the limits that a run could meet. Exits 1 if it finds a fault.\vExample: qfleet "
            "doctor"};
    argp_parse(&parser, argc, argv, 0, NULL, NULL);
    const bool devices_agree = devices_print();
    return limits_print() && devices_agree ? STATUS_OK : STATUS_FAILED;
}
