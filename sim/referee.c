#include "sim/referee.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

bool referee_open(Referee *referee, const Job *job, int32_t worker, Mailbox *mailbox, Shard *shard,
                  Error *error) {
    const Block block = plan_block(&job->plan, worker);
    *referee = (Referee){.job = job, .mailbox = mailbox, .shard = shard, .block = block};
    if (!job->zones.count)
        return true;
    int32_t sharers = 0;
    const int32_t judge = plan_world_workers(&job->plan, worker, &sharers);
    referee->sends = worker != judge;
    referee->visitors = memory_allocate(
        (size_t)MAX(block.count, referee->sends ? 0 : job->model.vehicles), sizeof(Visitor));
    if (referee->sends)
        return outlet_open(&referee->outlet, mailbox, CHANNEL_ZONES, judge, error);
    referee->contacts = contacts_make(job, block);
    for (int32_t peer = worker + 1; peer < worker + sharers; peer++)
        if (!inlet_open(&APPEND(referee->inlets, referee->inlet_count), mailbox, CHANNEL_ZONES,
                        peer, (size_t)plan_block(&job->plan, peer).count * sizeof(Visitor), error))
            return false;
    return true;
}

void referee_close(Referee *referee) {
    for (size_t i = 0; i < referee->inlet_count; i++)
        inlet_close(&referee->inlets[i]);
    contacts_free(&referee->contacts);
    free(referee->inlets);
    free(referee->visitors);
}

bool referee_handle(Referee *referee, const Message *message, Error *error) {
    if (referee->sends && message->from == referee->outlet.peer)
        return outlet_handle(&referee->outlet, message, error);
    const size_t index = (size_t)(message->from - referee->mailbox->node - 1);
    return index >= referee->inlet_count || inlet_handle(&referee->inlets[index], message, error);
}

bool referee_is_greeted(const Referee *referee) {
    bool greeted = !referee->sends || referee->outlet.greeted;
    for (size_t i = 0; i < referee->inlet_count; i++)
        greeted &= referee->inlets[i].greeted;
    return greeted;
}

uint64_t referee_send_ready_ns(const Referee *referee) {
    return outlet_ready_ns(&referee->outlet);
}

uint64_t referee_receive_ready_ns(const Referee *referee) {
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < referee->inlet_count; i++)
        latest_ns = MAX(latest_ns, inlet_ready_ns(&referee->inlets[i]));
    return latest_ns;
}

// A car whose state is not finite is left out; that fails the run by itself.
static void visitors_gather(Referee *referee, int32_t tick) {
    const ShardData *data = &referee->shard->data;
    const Outline *outlines = outlines_at(&data->model, data->fleet, tick);
    int32_t count = 0;
    for (int32_t car = 0; car < referee->block.count;) {
        const int32_t end = MIN(car + data->model.vehicles, referee->block.count);
        const int32_t stride = layout_stride(data->shape.layout, car);
        for (int32_t slot = layout_slot(data->shape.layout, car); car < end;
             car++, slot += stride) {
            const Outline outline = outlines[slot];
            referee->visitors[count] = (Visitor){referee->block.first + car, outline};
            const bool is_finite = magnitude(outline.x + outline.y) < 1e8f;
            count += is_finite && zones_hold(&referee->job->zones, outline.waypoint);
        }
    }
    referee->visitor_count = count;
}

bool referee_send(Referee *referee, int32_t tick, uint64_t *batches, Error *error) {
    if (!referee->sends)
        return true;
    visitors_gather(referee, tick);
    ++*batches;
    return outlet_send(&referee->outlet, referee->mailbox, referee->visitors,
                       (size_t)referee->visitor_count * sizeof(Visitor), error);
}

bool referee_judge(Referee *referee, int32_t tick, Error *error) {
    if (!referee->visitors || referee->sends)
        return true;
    visitors_gather(referee, tick);
    for (Inlet *inlet = referee->inlets; inlet < referee->inlets + referee->inlet_count; inlet++) {
        memcpy(referee->visitors + referee->visitor_count, inlet_batch(inlet),
               inlet_batch_size(inlet));
        referee->visitor_count += (int32_t)(inlet_batch_size(inlet) / sizeof(Visitor));
        if (!inlet_release(inlet, referee->mailbox, error))
            return false;
    }
    contacts_judge(&referee->contacts, tick, referee->visitors, referee->visitor_count);
    return true;
}

bool referee_download(Referee *referee, int32_t tick, Error *error) {
    return !referee->visitors ||
           shard_pull(referee->shard, BUFFER_outlines,
                      outlines_at(&referee->job->model, referee->shard->data.fleet, tick),
                      (size_t)shard_first_ghost_slot(referee->shard->data.shape) * sizeof(Outline),
                      error);
}
