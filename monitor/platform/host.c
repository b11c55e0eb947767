#include "monitor/platform/host.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <uv.h>

#include "base/build.h"
#include "base/text.h"

double host_address_space_bytes(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    return (double)limit.rlim_cur;
}

double host_raise_open_files(void) {
    enum { PLENTY = 1 << 16 };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, PLENTY));
    setrlimit(RLIMIT_NOFILE, &limit);
    return (double)limit.rlim_cur;
}

json_t *host_describe(void) {
    struct utsname system = {0};
    uname(&system);
    uv_cpu_info_t *processors = NULL;
    int count = 0;
    uv_cpu_info(&processors, &count);
    json_t *host = json_object();
    json_set_text(host, "name", system.nodename);
    json_set_text(host, "processor", count ? processors[0].model : NULL);
    json_set_figure(host, "cores", host_usable_cores());
    json_set_figure(host, "memory", (double)uv_get_total_memory());
    json_set_text(host, "kernel",
                  text_format("%s %s %s", system.sysname, system.release, system.machine).text);
    json_set_text(host, "build_type", build_type);
    uv_free_cpu_info(processors, count);
    return host;
}
