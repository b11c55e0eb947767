#include "gpu/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

extern const char kernel_source[];

// From each `start` up to and with the next of the characters `ends`; or the start alone, for NULL.
static void parts_remove(char *text, const char *start, const char *ends) {
    for (char *part = strstr(text, start); part; part = strstr(part, start)) {
        const char *last = ends ? strpbrk(part, ends) : NULL;
        const char *rest = last ? last + 1 : part + strlen(start);
        memmove(part, rest, strlen(rest) + 1);
    }
}

// Drivers put "error: " before the place or after it. A linker's error has no place, and two lines.
static Text first_error(const char *log) {
    const char *word = strstr(log, "error: ");
    const char *newline = word ? memrchr(log, '\n', (size_t)(word - log)) : NULL;
    const char *start = newline ? newline + 1 : log;
    start += start == word ? strlen("error: ") : 0;
    Text line = word ? text_format("%.*s", (int)strcspn(start, "\n"), start)
                     : text_format("in a controller file: %s", log);
    parts_remove(line.text, "\n", NULL);
    parts_remove(line.text, FILE_SUFFIX, "0123456789");
    parts_remove(line.text, " <Spelling=", ">"); // these two are PoCL's
    parts_remove(line.text, "_cl_", NULL);
    return line;
}

bool program_build(cl_context context, const Device *device, ProgramOptions options,
                   cl_program *program, Error *error) {
    const char *parts[] = {kernel_source, options.controller_files};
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
