#include "sim/worker/contact_exchange.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

// Few messages, but none large, and a live report that is never far behind.
static int32_t batch_ticks_for(const Job *job, int32_t sharers) {
    enum { MOST_MOVEMENTS = 1024 };
    const double longest_s = 0.5;
    const int32_t cars = job->model.vehicles / sharers;
    return MAX(1, MIN((int32_t)(longest_s / job->tick_s), MOST_MOVEMENTS / cars));
}

bool referee_open(Referee *referee, const Job *job, int32_t worker, Mailbox *mailbox,
                  ContactScan *scan, Error *error) {
    int32_t sharers = 0;
    const int32_t first = plan_world_workers(&job->plan, worker, &sharers);
    *referee = (Referee){mailbox, scan, batch_ticks_for(job, sharers), .sends = worker != first};
    if (referee->sends)
        return outlet_open(&referee->outlet, mailbox, CHANNEL_CONTACTS, first, error);
    for (int32_t peer = worker + 1; peer < worker + sharers; peer++) {
        const size_t most = (size_t)plan_block(&job->plan, peer).count * referee->batch_ticks;
        if (!inlet_open(&APPEND(referee->inlets, referee->inlet_count), mailbox, CHANNEL_CONTACTS,
                        peer, most * sizeof(Movement), error))
            return false;
    }
    return true;
}

void referee_close(Referee *referee) {
    for (size_t i = 0; i < referee->inlet_count; i++)
        inlet_close(&referee->inlets[i]);
    free(referee->inlets);
    free(referee->waiting.items);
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

bool referee_is_due(const Referee *referee) {
    const int32_t scanned = referee->scan->shard->ticks_done - 1;
    return scanned > 0 && scanned % referee->batch_ticks == 0;
}

uint64_t referee_ready_ns(const Referee *referee) {
    uint64_t latest_ns = outlet_ready_ns(&referee->outlet);
    for (size_t i = 0; referee->is_waiting && i < referee->inlet_count; i++)
        latest_ns = MAX(latest_ns, inlet_ready_ns(&referee->inlets[i]));
    return latest_ns;
}

static int movement_compare(const void *first, const void *second) {
    const Movement *a = first;
    const Movement *b = second;
    return a->tick != b->tick ? a->tick - b->tick : a->car - b->car;
}

static bool waiting_judge(Referee *referee, Error *error) {
    Movements *all = &referee->waiting;
    for (Inlet *inlet = referee->inlets; inlet < referee->inlets + referee->inlet_count; inlet++) {
        const size_t count = inlet_batch_size(inlet) / sizeof(Movement);
        memcpy(movements_extend(all, count), inlet_batch(inlet), count * sizeof(Movement));
        if (!inlet_release(inlet, referee->mailbox, error))
            return false;
    }
    if (referee->batch_ticks > 1)
        qsort(all->items, all->count, sizeof(Movement), movement_compare);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && all->items[end].tick == all->items[first].tick)
            end++;
        contacts_find(&referee->scan->contacts, all->items + first, (int32_t)(end - first));
    }
    all->count = 0;
    return true;
}

bool referee_end_batch(Referee *referee, uint64_t *batches, Error *error) {
    const Movements own = referee->scan->movements;
    referee->scan->movements.count = 0;
    if (referee->sends) {
        ++*batches;
        return outlet_send(&referee->outlet, referee->mailbox, own.items,
                           own.count * sizeof(Movement), error);
    }
    if (!referee->inlet_count)
        return true;
    if (referee->is_waiting && !waiting_judge(referee, error))
        return false;
    referee->scan->movements = referee->waiting;
    referee->waiting = own;
    referee->is_waiting = true;
    return true;
}
