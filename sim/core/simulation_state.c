#include "sim/core/simulation_state.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/build.h"
#include "base/memory.h"
#include "base/text.h"

static bool buffers_pull(Shard *shard, Error *error) {
    bool ok = true;
    for (Buffer buffer = 0; ok && buffer < BUFFER_COUNT; buffer++)
        ok = shard_pull_all(shard, buffer, error);
    return ok;
}

// Once all the worlds are at their tick 0, the shard's clock can start again too. They can then
// leap, as worlds at different ticks cannot.
static bool is_all_reset(const Simulation *simulation) {
    const Shard *shard = &simulation->shard;
    for (int32_t car = 0; car < simulation->block.count; car += simulation->job->model.vehicles)
        if (shard_start_tick(&shard->data, layout_slot(shard->data.shape.layout, car)) !=
            shard->ticks_done)
            return false;
    return true;
}

static void clock_restart(Simulation *simulation) {
    ShardData *data = &simulation->shard.data;
    const int32_t stepped = layout_grouped_cars(data->shape.layout) / data->model.vehicles;
    for (int32_t spare = simulation->job->plan.worlds; spare < stepped; spare++)
        shard_builder_rebuild_world(simulation->job, data, spare, (uint32_t)spare);
    memset(data->fleet.start_ticks, 0, data->bytes[BUFFER_start_ticks]);
    memset(data->fleet.unit_ticks, 0, data->bytes[BUFFER_unit_ticks]);
    simulation->shard.ticks_done = simulation->scan.finished_tick = 0;
}

bool simulation_reset(Simulation *simulation, const int32_t *worlds, const uint32_t *numbers,
                      size_t count, Error *error) {
    Shard *shard = &simulation->shard;
    ShardData *data = &shard->data;
    const int32_t vehicles = data->model.vehicles;
    if (!buffers_pull(shard, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const int32_t world = worlds ? worlds[i] : (int32_t)i;
        shard_builder_rebuild_world(simulation->job, data, world,
                                    numbers ? numbers[i]
                                            : simulation->job->first_world + (uint32_t)world);
        contacts_forget(&simulation->scan.contacts, world);
        for (int32_t car = world * vehicles; car < (world + 1) * vehicles; car++)
            data->fleet.start_ticks[layout_slot(data->shape.layout, car)] = shard->ticks_done;
    }
    if (is_all_reset(simulation))
        clock_restart(simulation);
    return shard_restore(shard, shard->ticks_done, error);
}

// The saved bytes are this, each car's count of contacts, and then the shard's buffers.
typedef struct {
    char magic[8];
    uint64_t checksum; // of all that follows it
    uint64_t build, scenario;
    int32_t ticks_done, finished_tick;
    ContactList contacts;
} Header;

static const char magic[sizeof((Header){0}.magic)] = "qfleet\n";

static size_t counts_bytes(const Simulation *simulation) {
    return (size_t)simulation->block.count * sizeof *simulation->scan.contacts.counts;
}

static size_t saved_bytes(const Simulation *simulation) {
    size_t size = sizeof(Header) + counts_bytes(simulation);
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        size += simulation->shard.data.bytes[buffer];
    return size;
}

static uint64_t checksum_of(const char *bytes, size_t size) {
    return XXH3_64bits(bytes + offsetof(Header, build), size - offsetof(Header, build));
}

bool simulation_save(Simulation *simulation, uint64_t scenario, void **bytes, size_t *size,
                     Error *error) {
    const ShardData *data = &simulation->shard.data;
    const Contacts *contacts = &simulation->scan.contacts;
    if (!buffers_pull(&simulation->shard, error))
        return false;
    *size = saved_bytes(simulation);
    Header *header = *bytes = memory_allocate(1, *size);
    *header = (Header){.build = text_digest(build_digest),
                       .scenario = scenario,
                       .ticks_done = simulation->shard.ticks_done,
                       .finished_tick = simulation->scan.finished_tick,
                       .contacts = contacts->earliest};
    memcpy(header->magic, magic, sizeof magic);
    char *end = (char *)(header + 1);
    if (contacts->counts)
        memcpy(end, contacts->counts, counts_bytes(simulation));
    end += counts_bytes(simulation);
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        end = mempcpy(end, shard_data_buffer(data, buffer), data->bytes[buffer]);
    header->checksum = checksum_of(*bytes, *size);
    return true;
}

bool simulation_check_saved(const Simulation *simulation, uint64_t scenario, const void *bytes,
                            size_t size, Error *error) {
    Header header;
    if (!bytes || size < sizeof header || memcmp(bytes, magic, sizeof magic) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "these bytes are not a saved simulation");
    memcpy(&header, bytes, sizeof header);
    if (header.checksum != checksum_of(bytes, size))
        return FAIL(error, STATUS_BAD_INPUT, "the saved simulation is damaged or cut short");
    if (header.build != text_digest(build_digest))
        return FAIL(error, STATUS_BAD_INPUT, "the simulation was saved by another build of qfleet");
    return (header.scenario == scenario && size == saved_bytes(simulation)) ||
           FAIL(error, STATUS_BAD_INPUT, "the saved simulation is of another scenario");
}

bool simulation_restore(Simulation *simulation, const void *bytes, Error *error) {
    const ShardData *data = &simulation->shard.data;
    ContactScan *scan = &simulation->scan;
    Header header;
    memcpy(&header, bytes, sizeof header);
    const char *next = (const char *)bytes + sizeof header;
    if (!scan->contacts.counts)
        scan->contacts.counts = memory_allocate(1, counts_bytes(simulation));
    memcpy(scan->contacts.counts, next, counts_bytes(simulation));
    next += counts_bytes(simulation);
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; next += data->bytes[buffer++])
        memcpy(shard_data_buffer(data, buffer), next, data->bytes[buffer]);
    scan->contacts.earliest = header.contacts;
    scan->finished_tick = header.finished_tick;
    scan->close_count = *data->fleet.close_count;
    return shard_restore(&simulation->shard, header.ticks_done, error);
}
