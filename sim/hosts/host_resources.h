// A host as placement sees it: what it has, and what it is given to do.
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "comms/transport/address.h"
#include "sim/hosts/probe.h"

typedef struct {
    Text name; // in messages; "" where it is the only host
    Text processor;
    int cores;
    PortRange ports;
    double memory_bytes, address_space_bytes, open_files; // that a run may use
    uint64_t listener;  // equal for ranks that listen at one address, and so compete for ports
    bool is_for_sweep;  // whose fleets are not shared among workers
    Probe probe;        // read only if one was wanted
    double steps_per_s; // in its trial of speed; 0 without one

    Engine engine; // these three are from placement
    Text device_name;
    double share; // of the cars, or of a city's load, from 0 to 1
} HostResources;

// This host, for host_resources_from: `host` as in the report, and what a run may use here.
json_t *host_resources_describe(void);
HostResources host_resources_from(const json_t *description);
HostResources host_resources_here(void);

// Fails, saying how many it needs, if that rank's range has too few. `hosts` is by rank.
bool host_resources_check_ports(const HostResources *hosts, Spread spread, int32_t rank,
                                Error *error);

static inline bool host_resources_use_gpu(const HostResources *host) {
    return host->engine.backend == BACKEND_OPENCL && !host->probe.device.is_cpu;
}
