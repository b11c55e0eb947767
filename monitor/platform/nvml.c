#include "monitor/platform/nvml.h"

#include <dlfcn.h>
#include <math.h>

// As nvml.h declares them. Every call returns 0 on success.
typedef struct {
    unsigned gpu, memory;
} Utilization;

typedef struct {
    unsigned long long total, free, used;
} Memory;

#define NVML_CALLS(X)                                                                              \
    X(nvmlInit_v2, (void))                                                                         \
    X(nvmlShutdown, (void))                                                                        \
    X(nvmlDeviceGetCount_v2, (unsigned *))                                                         \
    X(nvmlDeviceGetHandleByIndex_v2, (unsigned, void **))                                          \
    X(nvmlDeviceGetName, (void *, char *, unsigned))                                               \
    X(nvmlDeviceGetUtilizationRates, (void *, Utilization *))                                      \
    X(nvmlDeviceGetMemoryInfo, (void *, Memory *))

#define CALL_MEMBER(name, parameters) int(*name) parameters;
typedef struct {
    NVML_CALLS(CALL_MEMBER)
} Nvml;

static json_t *gpu_describe(const Nvml *nvml, void *device) {
    char name[96];
    Utilization use = {0};
    Memory memory = {0};
    const bool has_use = nvml->nvmlDeviceGetUtilizationRates(device, &use) == 0;
    const bool has_memory = nvml->nvmlDeviceGetMemoryInfo(device, &memory) == 0;
    json_t *gpu = json_object();
    json_set_text(gpu, "name",
                  nvml->nvmlDeviceGetName(device, name, sizeof name) == 0 ? name : NULL);
    json_set_figure(gpu, "busy_percent", has_use ? (double)use.gpu : NAN);
    json_set_figure(gpu, "memory_used_bytes", has_memory ? (double)memory.used : NAN);
    json_set_figure(gpu, "memory_total_bytes", has_memory ? (double)memory.total : NAN);
    return gpu;
}

json_t *nvml_gpus(void) {
    json_t *gpus = json_array();
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library)
        return gpus;
    Nvml nvml;
    bool found = true;
#define CALL_FIND(name, parameters) found &= (*(void **)&nvml.name = dlsym(library, #name)) != NULL;
    NVML_CALLS(CALL_FIND)
    if (found && nvml.nvmlInit_v2() == 0) {
        unsigned count = 0;
        nvml.nvmlDeviceGetCount_v2(&count);
        for (unsigned index = 0; index < count; index++) {
            void *device = NULL;
            if (nvml.nvmlDeviceGetHandleByIndex_v2(index, &device) == 0)
                json_array_append_new(gpus, gpu_describe(&nvml, device));
        }
        nvml.nvmlShutdown();
    }
    dlclose(library);
    return gpus;
}
