#include "sim/core/simulation_state.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/build.h"
#include "base/memory.h"
#include "base/text.h"
#include "sim/core/perception.h"

static bool buffers_pull(Shard *shard, Error *error) {
    bool ok = true;
    for (Buffer buffer = 0; ok && buffer < BUFFER_COUNT; buffer++)
        ok = shard_pull_all(shard, buffer, error);
    return ok;
}

static void clock_restart(Simulation *simulation) {
    const Job *job = simulation->job;
    ShardData *data = &simulation->shard.data;
    const int32_t stepped = layout_grouped_cars(data->shape.layout) / data->model.vehicles;
    data->model = job->model;
    shard_data_share_models(data, true);
    memset(data->fleet.stray_tiles, 0, data->bytes[BUFFER_stray_tiles]);
    for (int32_t spare = job->plan.worlds; spare < stepped; spare++)
        shard_builder_rebuild_world(world_start(job, spare), data, 0);
    memset(data->fleet.unit_ticks, 0, data->bytes[BUFFER_unit_ticks]);
    simulation->shard.ticks_done = simulation->scan.finished_tick = 0;
    simulation->shard.has_perceived = false;
}

static void world_restart(Simulation *simulation, WorldStart start) {
    Shard *shard = &simulation->shard;
    const WorldSlots slots = layout_world(shard->data.shape.layout, start.world);
    contacts_forget(&simulation->scan.contacts, start.world);
    shard_builder_rebuild_world(start, &shard->data, shard->ticks_done);
    for (int32_t car = 0; shard->has_perceived && car < shard->data.model.vehicles; car++)
        perception_catch_up(simulation, slots.first + car * slots.stride);
}

bool simulation_reset(Simulation *simulation, const WorldStart *starts, size_t count,
                      Error *error) {
    Shard *shard = &simulation->shard;
    Model *model = &shard->data.model;
    const bool is_all = count == (size_t)simulation->job->plan.worlds;
    if (!buffers_pull(shard, error))
        return false;
    if (is_all)
        clock_restart(simulation);
    bool has_variant = false;
    for (size_t i = 0; i < count; i++)
        has_variant |= starts[i].job != simulation->job;
    model->worlds_differ |= has_variant || (count && !is_all);
    if (has_variant) {
        model->features |= FEATURE_MIXED;
        shard_data_share_models(&shard->data, false);
    }
    for (size_t i = 0; i < count; i++)
        world_restart(simulation, starts[i]);
    return shard_push_state(shard, error);
}

// The saved bytes are this, each car's count of contacts, the shard's buffers, and if it has
// perceived, what that keeps.
typedef struct {
    char magic[8];
    uint64_t checksum; // of all that follows it
    uint64_t build, scenario;
    int32_t ticks_done, finished_tick;
    uint32_t close_count, features;
    int32_t worlds_differ, has_perceived;
    ContactList contacts;
} Header;

static const char magic[sizeof((Header){0}.magic)] = "qfleet\n";

static size_t counts_bytes(const Simulation *simulation) {
    return 2 * (size_t)simulation->block.count * sizeof *simulation->scan.contacts.counts;
}

static size_t saved_bytes(const Simulation *simulation, bool has_perceived) {
    size_t size = sizeof(Header) + counts_bytes(simulation) +
                  (has_perceived ? perception_kept_bytes(&simulation->shard.data) : 0);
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
    *size = saved_bytes(simulation, simulation->shard.has_perceived);
    Header *header = *bytes = memory_allocate(1, *size);
    *header = (Header){.build = text_digest(build_digest),
                       .scenario = scenario,
                       .ticks_done = simulation->shard.ticks_done,
                       .finished_tick = simulation->scan.finished_tick,
                       .close_count = simulation->scan.close_count,
                       .features = data->model.features,
                       .worlds_differ = data->model.worlds_differ,
                       .has_perceived = simulation->shard.has_perceived,
                       .contacts = contacts->earliest};
    memcpy(header->magic, magic, sizeof magic);
    char *end = (char *)(header + 1);
    if (contacts->counts)
        memcpy(end, contacts->counts, counts_bytes(simulation));
    end += counts_bytes(simulation);
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        end = mempcpy(end, shard_data_buffer(data, buffer), data->bytes[buffer]);
    if (header->has_perceived)
        memcpy(end, simulation->unperceived, perception_kept_bytes(data));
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
    return (header.scenario == scenario && size == saved_bytes(simulation, header.has_perceived)) ||
           FAIL(error, STATUS_BAD_INPUT, "the saved simulation is of another scenario");
}

bool simulation_restore(Simulation *simulation, const void *bytes, Error *error) {
    ShardData *data = &simulation->shard.data;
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
    scan->close_count = header.close_count;
    data->model.features = header.features;
    data->model.worlds_differ = header.worlds_differ;
    simulation->shard.ticks_done = header.ticks_done;
    simulation->shard.has_perceived = header.has_perceived;
    if (header.has_perceived) {
        if (!simulation->unperceived)
            simulation->unperceived = memory_allocate(1, perception_kept_bytes(data));
        memcpy(simulation->unperceived, next, perception_kept_bytes(data));
    }
    return shard_push_state(&simulation->shard, error);
}
