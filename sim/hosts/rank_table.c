#include "sim/hosts/rank_table.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"

static void identity_append(Text *text, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    text_append(text, " %lx:%lx", (unsigned long)status.st_dev, (unsigned long)status.st_ino);
}

// Each of `machine`, `cores`, `listener` and `sockets` is equal for two ranks just if they share
// that.
json_t *rank_table_greeting(const Rendezvous *rendezvous, const char *folder) {
    Text machine;
    file_read_small("/proc/sys/kernel/random/boot_id", machine.text, sizeof machine.text);
    Text cores = machine;
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t i = 0; i < sizeof allowed; i++)
        text_append(&cores, "%02x", ((const unsigned char *)&allowed)[i]);
    Text listener = machine;
    identity_append(&listener, "/proc/self/ns/net");
    text_append(&listener, " %s", rendezvous->bound.text);
    Text sockets = machine; // with the clock, since ipc messages bear its time
    identity_append(&sockets, "/proc/self/ns/net");
    identity_append(&sockets, "/proc/self/ns/time");
    identity_append(&sockets, path_folder(folder).text);
    json_t *greeting = host_resources_describe();
    json_set_text(greeting, "machine", machine.text);
    json_set_text(greeting, "cores", cores.text);
    json_set_text(greeting, "listener", listener.text);
    json_set_text(greeting, "sockets", sockets.text);
    json_object_set_new(greeting, "folder", json_string(folder)); // absent unless it is UTF-8
    json_set_text(greeting, "first", rendezvous->first.text);
    json_set_text(greeting, "bound", rendezvous->bound.text);
    json_set_text(greeting, "address",
                  rendezvous->rank ? rendezvous->own.text : rendezvous->first.text);
    if (rendezvous->ports.first)
        json_object_set_new(greeting, "ports",
                            json_pack("[iii]", rendezvous->ports.first, rendezvous->ports.last,
                                      rendezvous->ports.reserved));
    return greeting;
}

PortRange rank_table_ports(const json_t *greeting, const json_t *first_greeting) {
    json_t *own = json_object_get(greeting, "ports");
    PortRange ports = {0};
    json_unpack(own ? own : json_object_get(first_greeting, "ports"), "[iii]", &ports.first,
                &ports.last, &ports.reserved);
    return ports;
}

static PortRange ports_of(const json_t *rank_table, int32_t rank) {
    return rank_table_ports(json_array_get(rank_table, (size_t)rank),
                            json_array_get(rank_table, 0));
}

static const char *fact_of(const json_t *rank_table, int32_t rank, const char *key) {
    return json_get_text(json_array_get(rank_table, (size_t)rank), key);
}

static bool ranks_share(const json_t *rank_table, int32_t rank, int32_t other, const char *key) {
    return text_equal(fact_of(rank_table, rank, key), fact_of(rank_table, other, key));
}

const char *rank_table_host_name(const json_t *rank_table, int32_t rank) {
    return json_get_text(json_object_get(json_array_get(rank_table, (size_t)rank), "host"), "name");
}

int32_t rank_table_machine_of(const json_t *rank_table, int32_t rank) {
    int32_t first = 0;
    while (!ranks_share(rank_table, rank, first, "machine"))
        first++;
    return first;
}

static int sharers_count(const json_t *rank_table, int32_t rank, const char *key) {
    int count = 1;
    for (int32_t other = 0; other < (int32_t)json_array_size(rank_table); other++)
        count += other != rank && ranks_share(rank_table, rank, other, key);
    return count;
}

HostResources rank_table_resources(const json_t *rank_table, int32_t rank) {
    HostResources resources = host_resources_from(json_array_get(rank_table, (size_t)rank));
    resources.name = text_format("rank %d on %s", rank, rank_table_host_name(rank_table, rank));
    resources.cores = MAX(resources.cores / sharers_count(rank_table, rank, "cores"), 1);
    resources.memory_bytes /= sharers_count(rank_table, rank, "machine");
    resources.ports = ports_of(rank_table, rank);
    resources.listener = text_digest(fact_of(rank_table, rank, "listener"));
    return resources;
}

static Address address_of(const char *text) {
    Address address = {""};
    snprintf(address.text, sizeof address.text, "%s", text);
    return address;
}

// A rank that reaches rank 0 by loopback is wherever rank 0 is.
Address rank_table_address(const json_t *rank_table, int32_t from, int32_t to) {
    const char *own = fact_of(rank_table, to, "address");
    return address_of(address_is_loopback(own) ? fact_of(rank_table, from, "first") : own);
}

ListenOrder rank_table_listen_order(const json_t *rank_table, int32_t rank, const AuthKey *key) {
    return (ListenOrder){address_of(fact_of(rank_table, rank, "bound")), ports_of(rank_table, rank),
                         *key};
}

WorkerAddress rank_table_worker_address(const json_t *rank_table, int32_t from, int32_t to,
                                        int port) {
    WorkerAddress address = {"", rank_table_address(rank_table, from, to), port};
    if (ranks_share(rank_table, from, to, "sockets"))
        snprintf(address.folder, sizeof address.folder, "%s", fact_of(rank_table, to, "folder"));
    return address;
}
