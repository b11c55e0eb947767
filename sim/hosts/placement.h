// Settles the `run` section for the hosts of a run: backend, device and workers, and whether it all
// fits.
#pragma once

#include "sim/hosts/host_resources.h"
#include "sim/scenario/scenario.h"

// What can be refused without asking for a device. Call it first.
bool placement_check(const Scenario *scenario, Error *error);

// Whether the scenario may use OpenCL, and if so which device to probe.
bool placement_wants_probe(const Scenario *scenario, int *device);
// Probes that device, if there is one, in a child. Fails only on a stop signal.
bool placement_probe(const Scenario *scenario, Probe *probe, Error *error);

typedef struct {
    size_t buffer_bytes[BUFFER_COUNT]; // over all workers
    double memory_bytes;               // predicted, of all processes
    Text device_name;                  // of rank 0
} Placement;

// Sets the job's workers, and the engine of each of its hosts. The job gets the first's.
// Shares follow any speeds that the hosts have measured.
bool placement_spread(Scenario *scenario, HostResources *hosts, Placement *placement, Error *error);

// Divides a placed job anew by the hosts' speeds. Shares stay equal if others would not fit.
void placement_weigh(Scenario *scenario, HostResources *hosts, Placement *placement);

// Places a point of a sweep, on this host. `probe` is read only if one was wanted.
bool placement_choose(Scenario *scenario, const Probe *probe, Placement *placement, Error *error);

// For a sweep, whose workers each take whole points: as many as were `asked` for, or for 0 as suit
// this machine. `largest` is the largest point, already placed as a run of one worker.
bool placement_choose_sweepers(Scenario *largest, const Probe *probe, const Placement *placement,
                               int32_t asked, int32_t points, Error *error);
