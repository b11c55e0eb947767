// Preloaded, it keeps built programs in the folder BUILD_CACHE, for a driver that keeps none. They
// are known by their text alone, so the device and the options must not vary.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

static char path[4096];
static unsigned char binary[1 << 27];

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *code) {
    unsigned long digest = 0;
    for (const char *c = texts[0]; *c; c++)
        digest = digest * 1099511628211 ^ (unsigned char)*c;
    snprintf(path, sizeof path, "%s/%lx", getenv("BUILD_CACHE"), digest);
    FILE *file = fopen(path, "rb");
    if (!file)
        return REAL(clCreateProgramWithSource)(context, count, texts, lengths, code);
    const size_t size = fread(binary, 1, sizeof binary, file);
    fclose(file);
    cl_device_id device;
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
    return clCreateProgramWithBinary(context, 1, &device, &size, &(const unsigned char *){binary},
                                     NULL, code);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *data) {
    const cl_int code = REAL(clBuildProgram)(program, count, devices, options, notify, data);
    if (code != CL_SUCCESS || access(path, F_OK) == 0)
        return code;
    size_t size = 0;
    char draft[sizeof path + 16];
    snprintf(draft, sizeof draft, "%s.%d", path, getpid());
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), &(void *){binary}, NULL);
    FILE *file = fopen(draft, "wb");
    fwrite(binary, 1, size, file);
    fclose(file);
    rename(draft, path);
    return code;
}
