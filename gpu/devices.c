#include "gpu/devices.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

void devices_configure(int cpu_threads) {
    // PoCL starts a thread per core in every process. Its versions differ in the variable's name.
    const Text threads = text_format("%d", cpu_threads);
    setenv("POCL_MAX_PTHREAD_COUNT", threads.text, 0);
    setenv("POCL_CPU_MAX_CU_COUNT", threads.text, 0);
    // It pins thread i to core i, which stops two from sharing one, and is safe only if all are
    // ours.
    if (cpu_threads > 1 && cpu_threads == sysconf(_SC_NPROCESSORS_ONLN))
        setenv("POCL_AFFINITY", "1", 0);
    // Its handler would hide an integer division by zero in our own code.
    setenv("POCL_SIGFPE_HANDLER", "0", 0);
}

static Device device_describe(cl_platform_id platform, cl_device_id id) {
    Device device = {.id = id};
    cl_device_type type = 0;
    cl_device_fp_config arithmetic = 0;
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof device.platform, device.platform, NULL);
#define QUERY(name, variable) clGetDeviceInfo(id, name, sizeof(variable), &(variable), NULL)
    QUERY(CL_DEVICE_NAME, device.name);
    QUERY(CL_DRIVER_VERSION, device.driver);
    QUERY(CL_DEVICE_TYPE, type);
    QUERY(CL_DEVICE_SINGLE_FP_CONFIG, arithmetic);
    QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, device.compute_units);
    QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, device.memory_bytes);
    QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, device.max_buffer_bytes);
    device.is_cpu = (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU);
    device.rounds_correctly = arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    return device;
}

int devices_list(Device devices[MAX_DEVICES], Error *error) {
    cl_platform_id platforms[MAX_DEVICES];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_DEVICES, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;
    int count = 0;
    for (cl_uint p = 0; p < platform_count && p < MAX_DEVICES; p++) {
        cl_device_id ids[MAX_DEVICES];
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &found) !=
            CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < found && count < MAX_DEVICES; d++)
            devices[count++] = device_describe(platforms[p], ids[d]);
    }
    if (!count && platform_count)
        error_fill(error, STATUS_UNAVAILABLE,
                   "no OpenCL device, though a driver is installed: PoCL needs a cache folder that "
                   "it can write (HOME or POCL_CACHE_DIR); otherwise install pocl-opencl-icd");
    else if (!count && getenv("OCL_ICD_VENDORS"))
        error_fill(error, STATUS_UNAVAILABLE,
                   "no OpenCL device: OCL_ICD_VENDORS names no driver that loads; correct or unset "
                   "it. For the CPU's driver, install pocl-opencl-icd");
    else if (!count)
        error_fill(error, STATUS_UNAVAILABLE,
                   "no OpenCL device: install pocl-opencl-icd for the CPU, or your GPU's OpenCL "
                   "driver (in an NVIDIA container, set OCL_ICD_VENDORS=libnvidia-opencl.so.1)");
    return count;
}

int devices_choose(int index, Device *device, Error *error) {
    Device devices[MAX_DEVICES];
    const int count = devices_list(devices, error);
    if (!count)
        return -1;
    if (index >= count || index < -count) {
        error_fill(error, STATUS_UNAVAILABLE,
                   "there is no OpenCL device %d; 'qfleet doctor' lists the %d here, from 0", index,
                   count);
        return -1;
    }
    for (int turn = 0; index < 0; turn++) // one round for the GPUs, and one for the rest
        if (devices[turn % count].is_cpu == (turn >= count) && ++index == 0)
            index = turn % count;
    *device = devices[index];
    return index;
}

DeviceSet devices_like(int index) {
    Device devices[MAX_DEVICES];
    const int count = devices_list(devices, &(Error){0});
    DeviceSet alike = {{index}, 1};
    for (int other = index + 1; other < count && !devices[index].is_cpu; other++)
        if (text_equal(devices[other].name, devices[index].name) &&
            text_equal(devices[other].platform, devices[index].platform))
            alike.of[alike.count++] = other;
    return alike;
}
