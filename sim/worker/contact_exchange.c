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

bool contact_exchange_open(ContactExchange *contact_exchange, const Job *job, int32_t worker,
                           Mailbox *mailbox, ContactScan *scan, Error *error) {
    int32_t sharers = 0;
    const int32_t first = plan_world_workers(&job->plan, worker, &sharers);
    *contact_exchange =
        (ContactExchange){mailbox, scan, batch_ticks_for(job, sharers), .sends = worker != first};
    if (contact_exchange->sends)
        return outlet_open(&contact_exchange->outlet, mailbox, CHANNEL_CONTACTS, first, error);
    for (int32_t peer = worker + 1; peer < worker + sharers; peer++) {
        const size_t most =
            (size_t)plan_block(&job->plan, peer).count * contact_exchange->batch_ticks;
        if (!inlet_open(&APPEND(contact_exchange->inlets, contact_exchange->inlet_count), mailbox,
                        CHANNEL_CONTACTS, peer, most * sizeof(Movement), error))
            return false;
    }
    return true;
}

void contact_exchange_close(ContactExchange *contact_exchange) {
    for (size_t i = 0; i < contact_exchange->inlet_count; i++)
        inlet_close(&contact_exchange->inlets[i]);
    free(contact_exchange->inlets);
    free(contact_exchange->waiting.items);
}

bool contact_exchange_handle(ContactExchange *contact_exchange, const Message *message,
                             Error *error) {
    if (contact_exchange->sends && message->from == contact_exchange->outlet.peer)
        return outlet_handle(&contact_exchange->outlet, message, error);
    const size_t index = (size_t)(message->from - contact_exchange->mailbox->node - 1);
    return index >= contact_exchange->inlet_count ||
           inlet_handle(&contact_exchange->inlets[index], message, error);
}

bool contact_exchange_is_greeted(const ContactExchange *contact_exchange) {
    bool greeted = !contact_exchange->sends || contact_exchange->outlet.greeted;
    for (size_t i = 0; i < contact_exchange->inlet_count; i++)
        greeted &= contact_exchange->inlets[i].greeted;
    return greeted;
}

bool contact_exchange_is_due(const ContactExchange *contact_exchange) {
    const int32_t scanned = contact_exchange->scan->shard->ticks_done - 1;
    return scanned > 0 && scanned % contact_exchange->batch_ticks == 0;
}

uint64_t contact_exchange_ready_ns(const ContactExchange *contact_exchange) {
    uint64_t latest_ns = outlet_ready_ns(&contact_exchange->outlet);
    for (size_t i = 0; contact_exchange->is_waiting && i < contact_exchange->inlet_count; i++)
        latest_ns = MAX(latest_ns, inlet_ready_ns(&contact_exchange->inlets[i]));
    return latest_ns;
}

static int movement_compare(const void *first, const void *second) {
    const Movement *a = first;
    const Movement *b = second;
    return a->tick != b->tick ? a->tick - b->tick : a->car - b->car;
}

static bool waiting_judge(ContactExchange *contact_exchange, Error *error) {
    Movements *all = &contact_exchange->waiting;
    for (Inlet *inlet = contact_exchange->inlets;
         inlet < contact_exchange->inlets + contact_exchange->inlet_count; inlet++) {
        const size_t count = inlet_batch_size(inlet) / sizeof(Movement);
        memcpy(movements_extend(all, count), inlet_batch(inlet), count * sizeof(Movement));
        if (!inlet_release(inlet, contact_exchange->mailbox, error))
            return false;
    }
    if (contact_exchange->batch_ticks > 1)
        qsort(all->items, all->count, sizeof(Movement), movement_compare);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && all->items[end].tick == all->items[first].tick)
            end++;
        contacts_find(&contact_exchange->scan->contacts, all->items + first,
                      (int32_t)(end - first));
    }
    all->count = 0;
    return true;
}

bool contact_exchange_end_batch(ContactExchange *contact_exchange, uint64_t *batches,
                                Error *error) {
    const Movements own = contact_exchange->scan->movements;
    contact_exchange->scan->movements.count = 0;
    if (contact_exchange->sends) {
        ++*batches;
        return outlet_send(&contact_exchange->outlet, contact_exchange->mailbox, own.items,
                           own.count * sizeof(Movement), error);
    }
    if (!contact_exchange->inlet_count)
        return true;
    if (contact_exchange->is_waiting && !waiting_judge(contact_exchange, error))
        return false;
    contact_exchange->scan->movements = contact_exchange->waiting;
    contact_exchange->waiting = own;
    contact_exchange->is_waiting = true;
    return true;
}
