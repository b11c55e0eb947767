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
