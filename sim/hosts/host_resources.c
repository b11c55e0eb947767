#include "sim/hosts/host_resources.h"

#include "monitor/platform/host.h"

json_t *host_resources_describe(void) {
    json_t *description = json_pack("{so}", "host", host_describe());
    json_set_figure(description, "memory_bytes", host_usable_memory_bytes());
    json_set_figure(description, "address_space_bytes", host_address_space_bytes());
    json_set_figure(description, "open_files", host_raise_open_files());
    return description;
}

HostResources host_resources_from(const json_t *description) {
    const json_t *host = json_object_get(description, "host");
    return (HostResources){.processor = text_format("%s", json_get_text(host, "processor")),
                           .cores = (int)json_integer_value(json_object_get(host, "cores")),
                           .memory_bytes = json_get_figure(description, "memory_bytes"),
                           .address_space_bytes =
                               json_get_figure(description, "address_space_bytes"),
                           .open_files = json_get_figure(description, "open_files")};
}

HostResources host_resources_here(void) {
    json_t *description = host_resources_describe();
    const HostResources resources = host_resources_from(description);
    json_decref(description);
    return resources;
}

// Ranks whose ranges lie within this one's take their ports from it too.
bool host_resources_check_ports(const HostResources *hosts, Spread spread, int32_t rank,
                                Error *error) {
    const PortRange ports = hosts[rank].ports;
    int32_t launchers = 0;
    int32_t workers = 0;
    for (int32_t other = 0; ports.first && other < spread.hosts; other++) {
        if (hosts[other].listener != hosts[rank].listener ||
            hosts[other].ports.first < ports.first || hosts[other].ports.last > ports.last)
            continue;
        launchers++;
        workers += spread_worker_count(spread, other);
    }
    const int32_t count = port_range_count(ports);
    return launchers + workers <= count ||
           FAIL(error, STATUS_USAGE,
                "--ports %d-%d has %d port%s%s, but this host needs %d, for %d launcher%s and %d "
                "worker%s; widen it, or use fewer --workers",
                ports.first, ports.last, count, text_plural(count),
                count > ports.last - ports.first ? "" : " besides that of --cluster",
                launchers + workers, launchers, text_plural(launchers), workers,
                text_plural(workers));
}
