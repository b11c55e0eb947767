// Preloaded, it keeps built programs in the folder BUILD_CACHE, for a driver that keeps none. They
// are known by their text and options, so the device must not vary. A process uses one at a time.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

static unsigned char binary[1 << 27];
static cl_program loaded; // which stands in for the program that the process last asked to build

static unsigned long digest_of(const char *text) {
    unsigned long digest = 0;
    for (const char *c = text; *c; c++)
        digest = digest * 1099511628211 ^ (unsigned char)*c;
    return digest;
}

static void keep(cl_program program, const char *path) {
    size_t size = 0;
    char draft[4200];
    snprintf(draft, sizeof draft, "%s.%d", path, getpid());
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), &(void *){binary}, NULL);
    FILE *file = fopen(draft, "wb");
    fwrite(binary, 1, size, file);
    fclose(file);
    rename(draft, path);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *data) {
    char path[4096];
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof binary, binary, NULL);
    snprintf(path, sizeof path, "%s/%lx-%lx", getenv("BUILD_CACHE"), digest_of((char *)binary),
             digest_of(options));
    loaded = NULL;
    FILE *file = fopen(path, "rb");
    if (!file) {
        const cl_int code = REAL(clBuildProgram)(program, count, devices, options, notify, data);
        if (code == CL_SUCCESS)
            keep(program, path);
        return code;
    }
    const size_t size = fread(binary, 1, sizeof binary, file);
    fclose(file);
    cl_context context;
    clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
    loaded = clCreateProgramWithBinary(context, 1, devices, &size, &(const unsigned char *){binary},
                                       NULL, NULL);
    return REAL(clBuildProgram)(loaded, count, devices, options, notify, data);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code) {
    return REAL(clCreateKernel)(loaded ? loaded : program, name, code);
}
