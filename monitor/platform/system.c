#include "monitor/platform/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "monitor/metrics/metrics.h"
#include "monitor/platform/host.h"
#include "monitor/platform/nvml.h"

typedef struct {
    double all, idle;
} CpuTimes;

static CpuTimes cpu_times_read(void) {
    enum { IDLE = 3, IO_WAIT = 4, FIELDS = 8 }; // those after are counted twice
    char text[256];
    CpuTimes times = {0};
    char *at = file_read_small("/proc/stat", text, sizeof text) ? text + strlen("cpu") : text;
    for (int field = 0; field < FIELDS; field++) {
        const double time = strtod(at, &at);
        times.all += time;
        times.idle += field == IDLE || field == IO_WAIT ? time : 0;
    }
    return times;
}

double system_cpu_percent(void) {
    const CpuTimes before = cpu_times_read();
    const struct timespec pause = clock_to_timespec(200 * NS_PER_MS);
    nanosleep(&pause, NULL);
    const CpuTimes after = cpu_times_read();
    return 100 * (1 - (after.idle - before.idle) / (after.all - before.all));
}

json_t *system_snapshot(void) {
    json_t *snapshot = json_object();
    json_set_figure(snapshot, "cpu_percent", system_cpu_percent());
    json_set_figure(snapshot, "cores", host_usable_cores());
    double load[3] = {NAN, NAN, NAN};
    getloadavg(load, 3);
    json_set_figure(snapshot, "load_1", load[0]);
    json_set_figure(snapshot, "load_5", load[1]);
    json_set_figure(snapshot, "load_15", load[2]);
    char memory[4096];
    file_read_small("/proc/meminfo", memory, sizeof memory);
    json_set_figure(snapshot, "memory_total_bytes", 1024 * proc_figure(memory, "MemTotal:"));
    json_set_figure(snapshot, "memory_available_bytes",
                    1024 * proc_figure(memory, "MemAvailable:"));
    struct statvfs disk = {0};
    const double block_bytes = statvfs(".", &disk) == 0 ? (double)disk.f_frsize : NAN;
    json_set_figure(snapshot, "disk_total_bytes", (double)disk.f_blocks * block_bytes);
    json_set_figure(snapshot, "disk_available_bytes", (double)disk.f_bavail * block_bytes);
    const CgroupLimits limits = host_cgroup_limits();
    json_set_figure(snapshot, "cgroup_cores", limits.cores);
    json_set_figure(snapshot, "cgroup_memory_bytes", limits.memory_bytes);
    json_object_set_new(snapshot, "gpus", nvml_gpus());
    return snapshot;
}

static Text bytes_at(const json_t *object, const char *key) {
    return text_bytes(json_get_figure(object, key));
}

void system_print(const json_t *snapshot, FILE *stream) {
    const double cores = json_get_figure(snapshot, "cgroup_cores");
    const double memory_bytes = json_get_figure(snapshot, "cgroup_memory_bytes");
    fprintf(stream, "System\n  CPU     %s busy; %.0f cores usable; load %.2f, %.2f, %.2f\n",
            unit_format(UNIT_PERCENT, json_get_figure(snapshot, "cpu_percent")).text,
            json_get_figure(snapshot, "cores"), json_get_figure(snapshot, "load_1"),
            json_get_figure(snapshot, "load_5"), json_get_figure(snapshot, "load_15"));
    fprintf(stream, "  memory  %s available of %s\n",
            bytes_at(snapshot, "memory_available_bytes").text,
            bytes_at(snapshot, "memory_total_bytes").text);
    fprintf(stream, "  disk    %s available of %s, in this folder\n",
            bytes_at(snapshot, "disk_available_bytes").text,
            bytes_at(snapshot, "disk_total_bytes").text);
    fprintf(stream, "  cgroup  CPU limit: %s; memory limit: %s\n",
            isnan(cores) ? "none" : text_format("%.2f cores", cores).text,
            isnan(memory_bytes) ? "none" : text_bytes(memory_bytes).text);
    const json_t *gpus = json_object_get(snapshot, "gpus");
    if (!json_array_size(gpus))
        fprintf(stream, "  GPU     none that NVIDIA's management library reports\n");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        fprintf(stream, "  GPU %-3zu %s: %s busy; %s used of %s\n", i, json_get_text(gpu, "name"),
                unit_format(UNIT_PERCENT, json_get_figure(gpu, "busy_percent")).text,
                bytes_at(gpu, "memory_used_bytes").text, bytes_at(gpu, "memory_total_bytes").text);
    }
}
