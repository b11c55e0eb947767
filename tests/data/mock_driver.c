// Preloaded, it makes PoCL's devices stand for others. The environment says how:
//   MOCK_GPUS      the indices of the devices that claim to be GPUs, such as 01
//   MOCK_PLATFORM  their platform's name
//   MOCK_BYTES     how much memory they claim
//   MOCK_FAULT     what device 0 does when asked to build: crash, hang or refuse
//   MOCK_COMPILER  a command that builds in PoCL's place, from options and standard input
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

static char build_log[1 << 16];

static const char *variable(const char *name) {
    return getenv(name) ? getenv(name) : "";
}

static int index_of(cl_device_id device) {
    cl_platform_id platform;
    cl_device_id first;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, NULL);
    return device != first;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t size, void *out, size_t *got) {
    const cl_int code = REAL(clGetDeviceInfo)(id, name, size, out, got);
    if (out && name == CL_DEVICE_TYPE && strchr(variable("MOCK_GPUS"), '0' + index_of(id)))
        *(cl_device_type *)out = CL_DEVICE_TYPE_GPU;
    if (out && name == CL_DEVICE_GLOBAL_MEM_SIZE && getenv("MOCK_BYTES"))
        *(cl_ulong *)out = (cl_ulong)atol(getenv("MOCK_BYTES"));
    return code;
}

cl_int clGetPlatformInfo(cl_platform_id id, cl_platform_info name, size_t size, void *out,
                         size_t *got) {
    const cl_int code = REAL(clGetPlatformInfo)(id, name, size, out, got);
    if (out && name == CL_PLATFORM_NAME && getenv("MOCK_PLATFORM"))
        snprintf(out, size, "%s", getenv("MOCK_PLATFORM"));
    return code;
}

static cl_int build_elsewhere(cl_program program, const char *options) {
    static char source[1 << 22];
    char *command = NULL;
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
    asprintf(&command, "LD_PRELOAD= %s %s >build.log 2>&1", getenv("MOCK_COMPILER"), options);
    FILE *compiler = popen(command, "w");
    fputs(source, compiler);
    const int status = pclose(compiler);
    build_log[fread(build_log, 1, sizeof build_log - 1, fopen("build.log", "r"))] = '\0';
    return status ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *data) {
    const char *fault = index_of(devices[0]) ? "" : variable("MOCK_FAULT");
    if (getenv("MOCK_COMPILER"))
        return build_elsewhere(program, options);
    if (!strcmp(fault, "crash"))
        abort();
    while (!strcmp(fault, "hang"))
        pause();
    if (!strcmp(fault, "refuse")) {
        for (int line = 1; line <= 100; line++)
            sprintf(strchr(build_log, '\0'), "step.h:%d:1: error:\tnot on this device\n", line);
        return CL_BUILD_PROGRAM_FAILURE;
    }
    return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
                             size_t size, void *out, size_t *got) {
    if (!build_log[0])
        return REAL(clGetProgramBuildInfo)(program, device, name, size, out, got);
    if (got)
        *got = strlen(build_log) + 1;
    snprintf(out, size, "%s", build_log);
    return CL_SUCCESS;
}
