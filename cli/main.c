#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/build.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/command.h"
#include "comms/process/child.h"
#include "monitor/profile/python_sampler.h"
#include "monitor/service/collector.h"
#include "sim/hosts/probe.h"
#include "sim/sweep/sweeper.h"
#include "sim/worker/worker.h"

typedef struct {
    const char *name;
    CommandMain *run;
    const char *summary;
} Entry;

static const Entry commands[] = {
    {"run", command_run, "Launch a fleet from a scenario, and write its report"},
    {"resume", command_resume, "Go on with a run from its checkpoint, or fork a what-if"},
    {"script", command_script, "Drive cars with scripts written for Quanser's QCar, unchanged"},
    {"check", command_check, "Validate a scenario, and show every effective value"},
    {"sweep", command_sweep, "Run a scenario over a grid of values, into one CSV table"},
    {"calibrate", command_calibrate, "Fit a car's parameters to a log of its driving"},
    {"monitor", command_monitor, "Watch running fleets, find QCar processes, or follow a command"},
    {"bench", command_bench, "Time a scenario, against a baseline, a binary or a revision"},
    {"compare", command_compare, "Say whether runs got faster, and whether the cars did the same"},
    {"report", command_report, "Print a saved report, or add a metric of your own to it"},
    {"examples", command_examples, "List the example scenarios, or copy one"},
    {"schema", command_schema, "Print the JSON Schema of a scenario, for editors"},
    {"keygen", command_keygen, "Make the key that the hosts of a cluster share"},
    {"doctor", command_doctor, "Show OpenCL devices, backend agreement and limits"},
};

// A launcher starts this same binary under these names.
static const Entry roles[] = {
    {WORKER_NAME, worker_main, NULL},           {MONITOR_NAME, collector_main, NULL},
    {SWEEPER_NAME, sweeper_main, NULL},         {PROBE_NAME, probe_main, NULL},
    {PROFILER_NAME, python_sampler_main, NULL},
};

static void usage_print(FILE *stream) {
    fputs("Usage: qfleet COMMAND [OPTION...]\n"
          "Simulates fleets of Quanser QCars, and reports what the cars and the machine did.\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\nTry 'qfleet run studio', or 'qfleet COMMAND --help'.\n", stream);
}

static int command_dispatch(int argc, char **argv) {
    if (text_equal(argv[0], "--help") || text_equal(argv[0], "-h") || text_equal(argv[0], "help")) {
        usage_print(stdout);
        return STATUS_OK;
    }
    if (text_equal(argv[0], "--version")) {
        printf("qfleet %s, %s build %s\n", build_version, build_type, build_commit);
        return STATUS_OK;
    }
    const Entry *nearest = commands;
    for (const Entry *entry = commands; entry < commands + COUNT_OF(commands); entry++)
        if (text_distance(argv[0], entry->name) < text_distance(argv[0], nearest->name))
            nearest = entry;
    if (!text_equal(argv[0], nearest->name)) {
        log_line("qfleet: unknown command '%s'; the nearest is '%s'. See 'qfleet --help'.", argv[0],
                 nearest->name);
        return STATUS_USAGE;
    }
    static Text name; // for argp's messages
    name = text_format("qfleet %s", nearest->name);
    argv[0] = name.text;
    return nearest->run(argc, argv);
}

// A closed standard stream would be taken over by the next file that is opened. Writing to this
// stand-in fails, as it should.
static void streams_hold(void) {
    int descriptor = 0;
    while ((descriptor = open("/dev/null", O_RDONLY)) >= 0 && descriptor <= STDERR_FILENO)
        continue;
    if (descriptor >= 0)
        close(descriptor);
}

// Otherwise jansson would silently leave things out.
static void *json_allocate(size_t size) {
    return memory_required(malloc(size));
}

static void exit_without_memory(void) {
    fputs("qfleet: out of memory\n", stderr);
    _exit(STATUS_FAILED);
}

int main(int argc, char **argv) {
    memory_exhausted = exit_without_memory;
    streams_hold();
    json_set_alloc_funcs(json_allocate, free);
    for (size_t i = 0; argc > 0 && i < COUNT_OF(roles); i++)
        if (text_equal(argv[0], roles[i].name))
            return roles[i].run(argc, argv);
    if (argc < 2) {
        usage_print(stderr);
        return STATUS_USAGE;
    }
    const int status = command_dispatch(argc - 1, argv + 1);
    if ((fflush(stdout) == 0 && !ferror(stdout)) || status != STATUS_OK)
        return status;
    log_line("qfleet: cannot write to standard output");
    return STATUS_FAILED;
}
