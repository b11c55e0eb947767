#include "gpu/program.h"

#include <stdlib.h>
#include <string.h>

#include "agents/models/model.h"
#include "base/memory.h"
#include "gpu/build_log.h"

extern const char kernel_source[];

// A whole kernel serves every route, or every network. What few scenarios use is in a second one.
static uint32_t features_built(uint32_t needed) {
    const uint32_t rare =
        QF_FEATURE_TYRES | QF_FEATURE_FIX_DELAY | QF_FEATURE_WALLS | QF_FEATURE_LIDAR;
    const char *form = getenv("QFLEET_KERNEL");
    return !form || !text_equal(form, "whole") ? needed : needed & rare ? UINT32_MAX : ~rare;
}

static Text flags_for(const Device *device, ProgramOptions options) {
    // -w would also silence the warnings that are made errors in controller files.
    return text_format(
        "-cl-std=CL1.2 -DBUILT_FEATURES=%uu -DQF_FOR_NETWORKS=%d %s%s%s",
        features_built(options.features),
        ((options.features & QF_FEATURE_NETWORK) != 0) +
            ((options.features & QF_FEATURE_CITY) != 0),
        options.controller_files ? "-DHAS_CONTROLLER_FILES -cl-single-precision-constant" : "-w",
        options.vectorise_lanes ? " -DVECTORISE_LANES" : "",
        device->rounds_correctly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

// Returns NULL, or if it fails the log, for the caller to free.
static char *compile(cl_context context, const Device *device, ProgramOptions options,
                     cl_program *program) {
    char *source =
        text_join(kernel_source, "", options.controller_files ? options.controller_files : "");
    cl_int code = CL_SUCCESS;
    *program = clCreateProgramWithSource(context, 1, (const char *[]){source}, NULL, &code);
    if (code == CL_SUCCESS)
        code =
            clBuildProgram(*program, 1, &device->id, flags_for(device, options).text, NULL, NULL);
    char *translated = NULL;
    if (code != CL_SUCCESS) {
        size_t size = 0;
        clGetProgramBuildInfo(*program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        char *log = memory_allocate(size + 1, 1);
        clGetProgramBuildInfo(*program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        translated = build_log_translate(
            log[0] ? log : text_format("OpenCL error %d, with no log", code).text, source);
        free(log);
    }
    free(source);
    return translated;
}

bool program_build(cl_context context, const Device *device, ProgramOptions options,
                   cl_program *program, Error *error) {
    char *log = compile(context, device, options, program);
    if (!log)
        return true;
    cl_program bare = NULL;
    const ProgramOptions without_files = {options.features, NULL, options.vectorise_lanes};
    char *bare_log =
        options.controller_files ? compile(context, device, without_files, &bare) : log;
    build_log_print(bare_log ? bare_log : log);
    if (bare_log)
        error_fill(error, STATUS_UNAVAILABLE, "the kernel does not build: %s",
                   build_log_first_error(bare_log).text);
    else
        error_fill(error, STATUS_BAD_INPUT, "%s%s",
                   strstr(log, "error: ") ? "" : "in a controller file: ",
                   build_log_first_error(log).text);
    if (bare)
        clReleaseProgram(bare);
    if (bare_log != log)
        free(bare_log);
    free(log);
    return false;
}
