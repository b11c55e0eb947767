#include "sim/worker/beacon_exchange.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/search.h"

// The part of the ascending `cars` that lies in `block`.
static Block cars_within(const int32_t *cars, int32_t count, Block block) {
    const int32_t first = search_rank(cars, count, sizeof *cars, block.first);
    return (Block){first,
                   search_rank(cars, count, sizeof *cars, block.first + block.count) - first};
}

static size_t batch_bytes(const BeaconExchange *exchange, int32_t cars) {
    return (size_t)cars * (exchange->sends_presences ? sizeof(QfPresence)
                                                     : sizeof(Signal) + exchange->outline_bytes);
}

static QfPresence *presences_at(const BeaconExchange *exchange, int32_t tick) {
    return qf_presences_at(&exchange->shard->data.model, &exchange->shard->data.fleet, 0, tick);
}

static bool import_add(BeaconExchange *exchange, const ShardPlan *shard_plan, int32_t peer,
                       Block theirs, Error *error) {
    const Block ghosts = cars_within(shard_plan->imports, shard_plan->shape.ghosts, theirs);
    if (!ghosts.count)
        return true;
    Import *import = &APPEND(exchange->imports, exchange->import_count);
    import->slots = (Block){shard_first_ghost_slot(shard_plan->shape) + ghosts.first, ghosts.count};
    import->first_position = theirs.first % shard_plan->shape.layout.group_tiles;
    return inlet_open(&import->link, exchange->mailbox, CHANNEL_MAIN, peer,
                      batch_bytes(exchange, ghosts.count), error);
}

static bool export_add(BeaconExchange *exchange, const Plan *plan, Block ours, int32_t peer,
                       Error *error) {
    int32_t count = 0;
    int32_t *cars = plan_imports(plan, peer, &count);
    const Block wanted = cars_within(cars, count, ours);
    if (!wanted.count) {
        free(cars);
        return true;
    }
    for (int32_t i = 0; i < wanted.count; i++)
        cars[i] = cars[wanted.first + i] - ours.first;
    Export *export = &APPEND(exchange->exports, exchange->export_count);
    *export = (Export){.slots = cars, .count = wanted.count};
    return outlet_open(&export->link, exchange->mailbox, CHANNEL_MAIN, peer, error);
}

// A copy from the device costs more to start than to lengthen, so near neighbours share one.
static void spans_find(BeaconExchange *exchange, int32_t cars) {
    enum { BRIDGED_SLOTS = 1024 };
    bool *exported = memory_allocate((size_t)cars, sizeof *exported);
    int32_t largest = 0;
    for (size_t i = 0; i < exchange->export_count; i++) {
        const Export *export = &exchange->exports[i];
        largest = MAX(largest, export->count);
        for (int32_t k = 0; k < export->count; k++)
            exported[export->slots[k]] = true;
    }
    Block *span = NULL;
    for (int32_t slot = 0; slot < cars; slot++) {
        if (!exported[slot])
            continue;
        if (!span || slot > span->first + span->count + BRIDGED_SLOTS) {
            span = &APPEND(exchange->spans, exchange->span_count);
            span->first = slot;
        }
        span->count = slot + 1 - span->first;
    }
    free(exported);
    exchange->batch = memory_allocate(1, batch_bytes(exchange, largest));
}

static bool regions_link(BeaconExchange *exchange, const Job *job, CityFleet *fleet, Error *error) {
    exchange->regions = region_exchange_make(job, exchange->mailbox->node, fleet);
    for (size_t i = 0; i < exchange->regions.peer_count; i++) {
        const int32_t peer = exchange->regions.peers[i].worker;
        Export *export = &APPEND(exchange->exports, exchange->export_count);
        Import *import = &APPEND(exchange->imports, exchange->import_count);
        *export = (Export){0};
        *import = (Import){0};
        if (!inlet_open(&import->link, exchange->mailbox, CHANNEL_MAIN, peer,
                        region_exchange_most_bytes(job), error) ||
            !outlet_open(&export->link, exchange->mailbox, CHANNEL_MAIN, peer, error))
            return false;
        import->link.may_be_smaller = true;
    }
    return true;
}

bool beacon_exchange_open(BeaconExchange *exchange, const Job *job, const ShardPlan *shard_plan,
                          Mailbox *mailbox, Simulation *simulation, Error *error) {
    const Plan *plan = &job->plan;
    const Block ours = shard_plan->block;
    *exchange = (BeaconExchange){
        .mailbox = mailbox,
        .shard = &simulation->shard,
        .first_position = ours.first % job->model.vehicles,
        .sends_presences = qf_on_network(&job->model),
        .outline_bytes =
            model_uses(&job->model, FEATURE_RANGE | QF_FEATURE_STRAYS | QF_FEATURE_LIDAR) *
            sizeof(Outline)};
    if (qf_in_city(&job->model))
        return regions_link(exchange, job, &simulation->city, error);
    int32_t sharers = 0;
    const int32_t first = plan_world_workers(plan, mailbox->node, &sharers);
    for (int32_t peer = first; peer < first + sharers; peer++) {
        const Block theirs = plan_block(plan, peer);
        if (peer != mailbox->node && (!import_add(exchange, shard_plan, peer, theirs, error) ||
                                      !export_add(exchange, plan, ours, peer, error)))
            return false;
    }
    spans_find(exchange, ours.count);
    return true;
}

void beacon_exchange_close(BeaconExchange *exchange) {
    for (size_t i = 0; i < exchange->export_count; i++)
        free(exchange->exports[i].slots);
    for (size_t i = 0; i < exchange->import_count; i++)
        inlet_close(&exchange->imports[i].link);
    free(exchange->exports);
    free(exchange->imports);
    free(exchange->spans);
    free(exchange->batch);
    region_exchange_free(&exchange->regions);
}

bool beacon_exchange_handle(BeaconExchange *exchange, const Message *message, Error *error) {
    bool ok = true;
    for (size_t i = 0; i < exchange->export_count; i++)
        if (exchange->exports[i].link.peer == message->from)
            ok = outlet_handle(&exchange->exports[i].link, message, error);
    for (size_t i = 0; i < exchange->import_count; i++)
        if (exchange->imports[i].link.peer == message->from)
            ok = ok && inlet_handle(&exchange->imports[i].link, message, error);
    return ok;
}

bool beacon_exchange_is_greeted(const BeaconExchange *exchange) {
    bool greeted = true;
    for (size_t i = 0; i < exchange->export_count; i++)
        greeted &= exchange->exports[i].link.greeted;
    for (size_t i = 0; i < exchange->import_count; i++)
        greeted &= exchange->imports[i].link.greeted;
    return greeted;
}

uint64_t beacon_exchange_send_ready_ns(const BeaconExchange *exchange) {
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < exchange->export_count; i++)
        latest_ns = MAX(latest_ns, outlet_ready_ns(&exchange->exports[i].link));
    return latest_ns;
}

uint64_t beacon_exchange_receive_ready_ns(const BeaconExchange *exchange) {
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < exchange->import_count; i++)
        latest_ns = MAX(latest_ns, inlet_ready_ns(&exchange->imports[i].link));
    return latest_ns;
}

void beacon_exchange_deepest_queue(const BeaconExchange *exchange, uint64_t *depth,
                                   uint64_t *peer) {
    for (size_t i = 0; i < exchange->export_count; i++) {
        const Outlet *link = &exchange->exports[i].link;
        if (link->sent - link->credited > *depth) {
            *depth = link->sent - link->credited;
            *peer = (uint64_t)link->peer;
        }
    }
}

static Signal signal_load(const ShardData *data, int32_t tick, int32_t slot) {
    const Beacon truth =
        beacon_load(shard_ring_tile(data, shard_truths(data), tick, slot), slot % TILE_LANES);
    return (Signal){
        beacon_load(shard_ring_tile(data, BUFFER_beacons, tick, slot), slot % TILE_LANES),
        truth.mark, truth.along, truth.speed};
}

static void signal_store(const ShardData *data, int32_t tick, int32_t slot, Signal signal) {
    beacon_store(shard_ring_tile(data, shard_truths(data), tick, slot), slot % TILE_LANES,
                 (Beacon){signal.true_mark, signal.true_along, .speed = signal.true_speed});
    beacon_store(shard_ring_tile(data, BUFFER_beacons, tick, slot), slot % TILE_LANES,
                 signal.beacon);
}

static const void *batch_pack(const BeaconExchange *exchange, const Export *export, int32_t tick) {
    const ShardData *data = &exchange->shard->data;
    if (exchange->sends_presences)
        return presences_at(exchange, tick) + exchange->first_position;
    Signal *signals = exchange->batch;
    Outline *outlines = (Outline *)(signals + export->count);
    for (int32_t k = 0; k < export->count; k++) {
        signals[k] = signal_load(data, tick, export->slots[k]);
        if (exchange->outline_bytes)
            outlines[k] = outlines_at(&data->model, &data->fleet, tick)[export->slots[k]];
    }
    return signals;
}

static void batch_unpack(const BeaconExchange *exchange, const Import *import, int32_t tick) {
    const ShardData *data = &exchange->shard->data;
    const Signal *signals = inlet_batch(&import->link);
    const size_t count = (size_t)import->slots.count;
    if (exchange->sends_presences) {
        memcpy(presences_at(exchange, tick) + import->first_position, inlet_batch(&import->link),
               count * sizeof(QfPresence));
        return;
    }
    for (int32_t k = 0; k < import->slots.count; k++)
        signal_store(data, tick, import->slots.first + k, signals[k]);
    if (exchange->outline_bytes)
        memcpy(outlines_at(&data->model, &data->fleet, tick) + import->slots.first, signals + count,
               count * sizeof(Outline));
}

bool beacon_exchange_send(BeaconExchange *exchange, int32_t tick, uint64_t *bytes, Error *error) {
    RegionExchange *regions = &exchange->regions;
    for (size_t i = 0; i < exchange->export_count; i++) {
        Export *export = &exchange->exports[i];
        const size_t size = regions->fleet ? region_exchange_pack(regions, i)
                                           : batch_bytes(exchange, export->count);
        if (!outlet_send(&export->link, exchange->mailbox,
                         regions->fleet ? regions->batch : batch_pack(exchange, export, tick), size,
                         error))
            return false;
        *bytes += WIRE_HEADER_BYTES + size;
    }
    if (regions->fleet)
        region_exchange_hand_over(regions);
    return true;
}

static bool slots_copy(const BeaconExchange *exchange, ShardCopy *copy, int32_t tick, Block slots,
                       Error *error) {
    Shard *shard = exchange->shard;
    const ShardData *data = &shard->data;
    if (exchange->sends_presences)
        return !slots.count || copy(shard, BUFFER_presences, presences_at(exchange, tick),
                                    batch_bytes(exchange, data->model.vehicles), error);
    const size_t bytes = (size_t)(tiles_for(slots.first + slots.count) - slots.first / TILE_LANES) *
                         sizeof(BeaconTile);
    return copy(shard, BUFFER_beacons, shard_ring_tile(data, BUFFER_beacons, tick, slots.first),
                bytes, error) &&
           (shard_truths(data) == BUFFER_beacons ||
            copy(shard, BUFFER_truths, shard_ring_tile(data, BUFFER_truths, tick, slots.first),
                 bytes, error)) &&
           (!exchange->outline_bytes ||
            copy(shard, BUFFER_outlines,
                 outlines_at(&data->model, &data->fleet, tick) + slots.first,
                 (size_t)slots.count * sizeof(Outline), error));
}

bool beacon_exchange_upload(BeaconExchange *exchange, int32_t tick, Error *error) {
    const ShardData *data = &exchange->shard->data;
    for (size_t i = 0; i < exchange->import_count; i++) {
        Import *import = &exchange->imports[i];
        if (!exchange->regions.fleet)
            batch_unpack(exchange, import, tick);
        else if (!region_exchange_unpack(&exchange->regions, inlet_batch(&import->link),
                                         inlet_batch_size(&import->link), error))
            return false;
        if (!inlet_release_for_later(&import->link, exchange->mailbox, error))
            return false;
    }
    return exchange->regions.fleet ||
           slots_copy(exchange, shard_push, tick,
                      (Block){shard_first_ghost_slot(data->shape), data->shape.ghosts}, error);
}

bool beacon_exchange_settle(BeaconExchange *exchange, Error *error) {
    for (size_t i = 0; i < exchange->import_count; i++)
        if (!inlet_settle(&exchange->imports[i].link, exchange->mailbox, error))
            return false;
    return true;
}

bool beacon_exchange_download(BeaconExchange *exchange, int32_t tick, Error *error) {
    for (size_t i = 0; i < exchange->span_count; i++)
        if (!slots_copy(exchange, shard_pull, tick, exchange->spans[i], error))
            return false;
    return true;
}
