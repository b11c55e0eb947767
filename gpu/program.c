#include "gpu/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

extern const unsigned char kernel_source[];

// Drivers put "error: " before the place or after it. PoCL adds where a macro was spelt.
static Text first_error(const char *log) {
    const char *word = strstr(log, "error: ");
    const char *newline = word ? memrchr(log, '\n', (size_t)(word - log)) : NULL;
    const char *start = newline ? newline + 1 : log;
    start += start == word ? strlen("error: ") : 0;
    Text line = text_format("%.*s", (int)strcspn(start, "\n"), start);
    char *aside = strstr(line.text, " <Spelling=");
    const char *after = aside ? strchr(aside, '>') : NULL;
    if (after)
        memmove(aside, after + 1, strlen(after));
    return line;
}

bool program_build(cl_context context, const Device *device, ProgramOptions options,
                   cl_program *program, Error *error) {
    const char *parts[] = {(const char *)kernel_source, options.controller_files};
    cl_int code = CL_SUCCESS;
    *program =
        clCreateProgramWithSource(context, options.controller_files ? 2 : 1, parts, NULL, &code);
    if (code != CL_SUCCESS)
        return FAIL(error, STATUS_FAILED, "OpenCL could not load the kernel (error %d)", code);
    // -w would also silence the warnings that are made errors in controller files.
    const Text flags = text_format(
        "-cl-std=CL1.2 -DBUILT_FEATURES=%uu %s%s%s", options.features,
        options.controller_files ? "-DHAS_CONTROLLER_FILES -cl-single-precision-constant" : "-w",
        options.vectorise_lanes ? " -DVECTORISE_LANES" : "",
        device->rounds_correctly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
    if (clBuildProgram(*program, 1, &device->id, flags.text, NULL, NULL) == CL_SUCCESS)
        return true;
    size_t size = 0;
    clGetProgramBuildInfo(*program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = memory_allocate(size + 1, 1);
    clGetProgramBuildInfo(*program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    if (options.controller_files)
        error_fill(error, STATUS_BAD_INPUT, "%s", first_error(log).text);
    else
        error_fill(error, STATUS_UNAVAILABLE, "the kernel does not build for %s: %s", device->name,
                   log);
    free(log);
    return false;
}
