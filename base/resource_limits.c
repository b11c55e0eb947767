#include "base/resource_limits.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "base/file.h"
#include "base/text.h"

// Word `index` of a file; NaN if there is none, or it says "max", -1 or nearly 2^63 for no limit.
static double limit_read(const char *folder, const char *name, int index) {
    char text[128];
    file_read_small(path_join(folder, name).text, text, sizeof text);
    const double limit = index ? proc_figure(text, " ") : strtod(text, NULL);
    return limit > 0 && limit < 0x1p62 ? limit : NAN;
}

// The tightest limit on a group or its parents, in the files of either version of cgroups.
static void limits_tighten(CgroupLimits *limits, Path group, size_t mount_length) {
    for (char *end = strchr(group.text, '\0'); end && end >= group.text + mount_length;
         end = strrchr(group.text, '/')) {
        *end = '\0';
        const char *at = group.text;
        limits->cores =
            fmin(limits->cores, limit_read(at, "cpu.max", 0) / limit_read(at, "cpu.max", 1));
        limits->cores = fmin(limits->cores, limit_read(at, "cpu.cfs_quota_us", 0) /
                                                limit_read(at, "cpu.cfs_period_us", 0));
        limits->memory_bytes = fmin(limits->memory_bytes, limit_read(at, "memory.max", 0));
        limits->memory_bytes =
            fmin(limits->memory_bytes, limit_read(at, "memory.limit_in_bytes", 0));
    }
}

CgroupLimits cgroup_limits_read(const char *membership, const char *root) {
    CgroupLimits limits = {NAN, NAN};
    Path lines = path_format("%s", membership);
    char *rest = lines.text;
    for (char *line; (line = strsep(&rest, "\n"));) { // number:controllers:path
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        const Path mount = path_format("%s/%s", root, controllers);
        limits_tighten(&limits, path_format("%s%s", mount.text, line), strlen(mount.text));
    }
    return limits;
}

CgroupLimits host_cgroup_limits(void) {
    char membership[4096];
    file_read_small("/proc/self/cgroup", membership, sizeof membership);
    return cgroup_limits_read(membership, "/sys/fs/cgroup");
}

int host_usable_cores(void) {
    cpu_set_t allowed;
    const int cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : get_nprocs();
    return (int)fmin(cores, ceil(host_cgroup_limits().cores));
}

double host_usable_memory_bytes(void) {
    char text[4096];
    file_read_small("/proc/meminfo", text, sizeof text);
    return fmin(1024 * proc_figure(text, "MemAvailable:"), host_cgroup_limits().memory_bytes);
}
