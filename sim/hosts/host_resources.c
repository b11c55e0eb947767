#include "sim/hosts/host_resources.h"

#include <sys/resource.h>

#include "monitor/platform/host.h"

json_t *site_describe(void) {
    struct rlimit space;
    json_t *description = json_pack("{so}", "host", host_describe());
    getrlimit(RLIMIT_AS, &space);
    json_set_figure(description, "memory_bytes", host_usable_memory_bytes());
    json_set_figure(description, "address_space_bytes", (double)space.rlim_cur);
    json_set_figure(description, "open_files", host_raise_open_files());
    return description;
}

Site site_from(const json_t *description) {
    const json_t *host = json_object_get(description, "host");
    return (Site){.processor = text_format("%s", json_get_text(host, "processor")),
                  .cores = (int)json_integer_value(json_object_get(host, "cores")),
                  .memory_bytes = json_get_figure(description, "memory_bytes"),
                  .address_space_bytes = json_get_figure(description, "address_space_bytes"),
                  .open_files = json_get_figure(description, "open_files")};
}

Site site_here(void) {
    json_t *description = site_describe();
    const Site site = site_from(description);
    json_decref(description);
    return site;
}
