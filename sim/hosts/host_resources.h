// A host as placement sees it: what it has, and what it is given to do.
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "sim/hosts/probe.h"

typedef struct {
    Text name; // in messages; "" where it is the only host
    Text processor;
    int cores;
    double memory_bytes, address_space_bytes, open_files; // that a run may use
    bool is_for_sweep; // whose fleets are not shared among workers
    Probe probe;       // read only if one was wanted

    Engine engine; // these two are from placement
    Text device_name;
} HostResources;

// This host, for host_resources_from: `host` as in the report, and what a run may use here.
json_t *host_resources_describe(void);
HostResources host_resources_from(const json_t *description);
HostResources host_resources_here(void);
