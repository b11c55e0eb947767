// The OpenCL backend: agents/ and kernel.cl, embedded as text and built for the device at start-up.

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "gpu/program.h"
#include "gpu/shard.h"

enum {
    ARGUMENT_MODEL,
    ARGUMENT_LAUNCH,
    ARGUMENT_FIRST_TICKET,
    ARGUMENT_PARTS,
    ARGUMENT_TICKETS,
    ARGUMENT_FIRST_BUFFER
};

_Static_assert(_Alignof(Launch) == 4, "an argument must not end in padding; see Model");

typedef struct {
    Device device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem buffers[BUFFER_COUNT];
    cl_mem tickets; // a count of those taken, which is never reset
    cl_uint first_ticket, parts;
    bool item_per_car, in_place;
    size_t largest_group;           // for which the device has registers, with this kernel
    size_t global_size, local_size; // fixed, since each new local size compiles anew
} OpenCl;

static bool succeeded(cl_int code, const char *action, Error *error) {
    return code == CL_SUCCESS ||
           FAIL(error, STATUS_FAILED, "OpenCL could not %s (error %d)", action, code);
}

static bool kernel_create(OpenCl *cl, const ShardOptions *options, Error *error) {
    const ProgramOptions wanted = {options->features, options->controller_files, !cl->item_per_car};
    if (!program_build(cl->context, &cl->device, wanted, &cl->program, error))
        return false;
    cl_int code = CL_SUCCESS;
    cl->kernel = clCreateKernel(cl->program, "fleet_step", &code);
    if (code == CL_SUCCESS)
        code = clGetKernelWorkGroupInfo(cl->kernel, cl->device.id, CL_KERNEL_WORK_GROUP_SIZE,
                                        sizeof cl->largest_group, &cl->largest_group, NULL);
    if (code == CL_SUCCESS)
        cl->tickets = clCreateBuffer(cl->context, CL_MEM_COPY_HOST_PTR, sizeof cl->first_ticket,
                                     &cl->first_ticket, &code);
    if (code == CL_SUCCESS)
        code = clSetKernelArg(cl->kernel, ARGUMENT_TICKETS, sizeof(cl_mem), &cl->tickets);
    return succeeded(code, "create the kernel", error);
}

// OpenCL lets a device keep a copy of memory that it was asked to use. A CPU device that keeps none
// needs no transfers, each of which would cost as much as a launch.
static bool works_in_place(const OpenCl *cl) {
    static _Alignas(4096) volatile cl_int page[1024];
    const cl_int mark = page[0] + 1;
    cl_mem buffer =
        clCreateBuffer(cl->context, CL_MEM_USE_HOST_PTR, sizeof page, (void *)page, NULL);
    if (!buffer)
        return false;
    clEnqueueWriteBuffer(cl->queue, buffer, CL_TRUE, 0, sizeof mark, &mark, 0, NULL, NULL);
    const bool is_shared = page[0] == mark;
    clReleaseMemObject(buffer);
    return is_shared;
}

static bool buffers_create(OpenCl *cl, const ShardData *data, Error *error) {
    const cl_mem_flags flags = cl->in_place ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    cl_int code = clSetKernelArg(cl->kernel, ARGUMENT_PARTS, sizeof cl->parts, &cl->parts);
    for (Buffer buffer = 0; buffer < BUFFER_COUNT && code == CL_SUCCESS; buffer++) {
        if (data->bytes[buffer]) // OpenCL has no empty buffers, and takes NULL for one
            cl->buffers[buffer] = clCreateBuffer(cl->context, flags, data->bytes[buffer],
                                                 shard_data_buffer(data, buffer), &code);
        if (code == CL_SUCCESS)
            code = clSetKernelArg(cl->kernel, ARGUMENT_FIRST_BUFFER + buffer, sizeof(cl_mem),
                                  &cl->buffers[buffer]);
    }
    return succeeded(code, "create the fleet's buffers", error);
}

// Returns the lanes that a launch occupies.
static size_t work_divide(OpenCl *cl, size_t tiles) {
    enum { GPU_GROUP = 128, PARTS_PER_THREAD = 16 };
    const size_t units = cl->device.compute_units;
    if (cl->item_per_car) {
        cl->local_size = MIN(cl->largest_group, GPU_GROUP);
        cl->global_size = roundup(tiles * TILE_LANES, cl->local_size);
        return MAX(cl->global_size, units * cl->local_size);
    }
    cl->local_size = 1;
    cl->global_size = MIN(tiles, units);
    cl->parts = (cl_uint)(cl->global_size > 1 ? units * PARTS_PER_THREAD : 1);
    return MAX(tiles, units) * TILE_LANES;
}

// Event times mean something only as differences.
static uint64_t event_span_ns(cl_event event, cl_profiling_info from, cl_profiling_info to) {
    cl_ulong began = 0;
    cl_ulong ended = 0;
    clGetEventProfilingInfo(event, from, sizeof began, &began, NULL);
    clGetEventProfilingInfo(event, to, sizeof ended, &ended, NULL);
    return ended > began ? ended - began : 0;
}

static bool opencl_launch(Shard *shard, Launch launch, int kernel, Error *error) {
    OpenCl *cl = shard->backend_state;
    cl_event event = NULL;
    if (launch.city_slots &&
        cl->item_per_car) // a size that seldom changes, should that compile anew
        shard->lanes_launched = work_divide(cl, roundup((size_t)tiles_for(launch.city_slots), 64));
    cl_int code = clSetKernelArg(cl->kernel, ARGUMENT_LAUNCH, sizeof launch, &launch);
    if (code == CL_SUCCESS) // a reset may have changed it
        code = clSetKernelArg(cl->kernel, ARGUMENT_MODEL, sizeof(Model), &shard->data.model);
    if (code == CL_SUCCESS)
        code = clSetKernelArg(cl->kernel, ARGUMENT_FIRST_TICKET, sizeof cl->first_ticket,
                              &cl->first_ticket);
    cl->first_ticket += cl->parts + (cl_uint)cl->global_size; // each work-item's last finds nothing
    if (code == CL_SUCCESS)
        code = clEnqueueNDRangeKernel(cl->queue, cl->kernel, 1, NULL, &cl->global_size,
                                      &cl->local_size, 0, NULL, &event);
    if (code == CL_SUCCESS)
        code = clWaitForEvents(1, &event);
    if (code == CL_SUCCESS && shard->options.kernel_times && launch.first_stages) {
        histogram_add(&shard->options.kernel_times[kernel],
                      event_span_ns(event, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END));
        histogram_add(
            shard->options.launch_latency,
            event_span_ns(event, CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START));
    }
    if (event)
        clReleaseEvent(event);
    return succeeded(code, "run the kernel", error);
}

static bool opencl_copy(Shard *shard, Buffer buffer, size_t offset, size_t size, bool to_host,
                        Error *error) {
    OpenCl *cl = shard->backend_state;
    if (cl->in_place)
        return true;
    cl_mem memory = cl->buffers[buffer];
    char *host = (char *)shard_data_buffer(&shard->data, buffer) + offset;
    const cl_int code =
        to_host
            ? clEnqueueReadBuffer(cl->queue, memory, CL_TRUE, offset, size, host, 0, NULL, NULL)
            : clEnqueueWriteBuffer(cl->queue, memory, CL_TRUE, offset, size, host, 0, NULL, NULL);
    return succeeded(code, "copy to or from the device", error);
}

static bool opencl_time_copies(Shard *shard, size_t size, int count, Histogram *times,
                               Error *error) {
    OpenCl *cl = shard->backend_state;
    cl_int code = CL_SUCCESS;
    cl_mem halves = clCreateBuffer(cl->context, CL_MEM_READ_WRITE, 2 * size, NULL, &code);
    if (code == CL_SUCCESS) // or reads would all come from one page of zeros
        code = clEnqueueFillBuffer(cl->queue, halves, &(cl_int){1}, sizeof(cl_int), 0, 2 * size, 0,
                                   NULL, NULL);
    for (int copy = 0; copy < count && code == CL_SUCCESS; copy++) {
        cl_event event = NULL;
        code = clEnqueueCopyBuffer(cl->queue, halves, halves, 0, size, size, 0, NULL, &event);
        if (code != CL_SUCCESS)
            break;
        code = clWaitForEvents(1, &event);
        histogram_add(times,
                      event_span_ns(event, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END));
        clReleaseEvent(event);
    }
    if (halves)
        clReleaseMemObject(halves);
    return succeeded(code, "time a copy", error);
}

static bool device_open(Shard *shard, Error *error) {
    OpenCl *cl = shard->backend_state;
    if (devices_choose(shard->options.device, &cl->device, error) < 0)
        return false;
    // Mesa runs a CPU as it does a GPU, and silently cuts a work-item's loops short when they run
    // long, as those over a whole fleet do.
    cl->item_per_car = shard->options.item_per_car || !cl->device.is_cpu ||
                       text_equal(cl->device.platform, "rusticl");
    cl_int code = CL_SUCCESS;
    cl->context = clCreateContext(NULL, 1, &cl->device.id, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        cl->queue = clCreateCommandQueue(
            cl->context, cl->device.id, shard->options.kernel_times ? CL_QUEUE_PROFILING_ENABLE : 0,
            &code);
    cl->in_place = code == CL_SUCCESS && !cl->item_per_car && works_in_place(cl);
    return succeeded(code, "open the device", error) && kernel_create(cl, &shard->options, error);
}

static bool fleet_load(Shard *shard, Error *error) {
    OpenCl *cl = shard->backend_state;
    const Model *model = &shard->data.model;
    shard->lanes_launched = work_divide(
        cl, qf_in_city(model) ? MIN((size_t)tiles_for(model->city.slots), cl->device.compute_units)
                              : (size_t)shard_tiles(shard->data.shape));
    // Only whole groups can be shared among threads, and on a GPU not even those.
    shard->can_leap = !shard->data.shape.leaps_from_front && !cl->item_per_car &&
                      (cl->global_size == 1 || shard->data.shape.layout.group_count >=
                                                   2 * (int32_t)cl->device.compute_units);
    // Drivers finish compiling at the first launch, so make an empty one now.
    return buffers_create(cl, &shard->data, error) &&
           opencl_launch(shard, (Launch){0}, KERNEL_WHOLE_STEP, error);
}

// The LLVM inside a driver takes over most signal handlers. Those are the whole process's, as is
// the page of works_in_place, so threads take turns.
static bool keeping_handlers(bool (*compile)(Shard *, Error *), Shard *shard, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct sigaction handlers[SIGSYS + 1];
    pthread_mutex_lock(&lock);
    for (int number = 1; number <= SIGSYS; number++)
        sigaction(number, NULL, &handlers[number]);
    const bool ok = compile(shard, error);
    for (int number = 1; number <= SIGSYS; number++)
        sigaction(number, &handlers[number], NULL);
    pthread_mutex_unlock(&lock);
    return ok;
}

static bool opencl_open(Shard *shard, Error *error) {
    shard->backend_state = memory_allocate(1, sizeof(OpenCl));
    return keeping_handlers(device_open, shard, error);
}

static bool opencl_load(Shard *shard, Error *error) {
    return keeping_handlers(fleet_load, shard, error);
}

static void opencl_unload(Shard *shard) {
    OpenCl *cl = shard->backend_state;
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        if (cl->buffers[buffer])
            clReleaseMemObject(cl->buffers[buffer]);
        cl->buffers[buffer] = NULL;
    }
}

static void opencl_close(Shard *shard) {
    OpenCl *cl = shard->backend_state;
    if (cl->tickets)
        clReleaseMemObject(cl->tickets);
    if (cl->kernel)
        clReleaseKernel(cl->kernel);
    if (cl->program)
        clReleaseProgram(cl->program);
    if (cl->queue)
        clReleaseCommandQueue(cl->queue);
    if (cl->context)
        clReleaseContext(cl->context);
    free(cl);
}

const ShardBackend opencl_backend = {opencl_open, opencl_load,        opencl_unload, opencl_launch,
                                     opencl_copy, opencl_time_copies, opencl_close};
