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

bool contact_exchange_open(ContactExchange *exchange, const Job *job, int32_t worker,
                           Mailbox *mailbox, ContactScan *scan, Error *error) {
    int32_t sharers = 0;
    int32_t first = plan_world_workers(&job->plan, worker, &sharers);
    if (qf_on_network(&job->model)) { // where every worker of a world finds its own
        first = worker;
        sharers = 1;
    }
    *exchange =
        (ContactExchange){mailbox, scan, batch_ticks_for(job, sharers), .sends = worker != first};
    if (exchange->sends)
        return outlet_open(&exchange->outlet, mailbox, CHANNEL_CONTACTS, first, error);
    for (int32_t peer = worker + 1; peer < worker + sharers; peer++) {
        const size_t most = (size_t)plan_block(&job->plan, peer).count * exchange->batch_ticks;
        if (!inlet_open(&APPEND(exchange->inlets, exchange->inlet_count), mailbox, CHANNEL_CONTACTS,
                        peer, most * sizeof(Movement), error))
            return false;
    }
    return true;
}

void contact_exchange_close(ContactExchange *exchange) {
    for (size_t i = 0; i < exchange->inlet_count; i++)
        inlet_close(&exchange->inlets[i]);
    free(exchange->inlets);
    free(exchange->waiting.items);
}

bool contact_exchange_handle(ContactExchange *exchange, const Message *message, Error *error) {
    if (exchange->sends && message->from == exchange->outlet.peer)
        return outlet_handle(&exchange->outlet, message, error);
    const size_t index = (size_t)(message->from - exchange->mailbox->node - 1);
    return index >= exchange->inlet_count || inlet_handle(&exchange->inlets[index], message, error);
}

bool contact_exchange_is_greeted(const ContactExchange *exchange) {
    bool greeted = !exchange->sends || exchange->outlet.greeted;
    for (size_t i = 0; i < exchange->inlet_count; i++)
        greeted &= exchange->inlets[i].greeted;
    return greeted;
}

bool contact_exchange_is_due(const ContactExchange *exchange) {
    const int32_t scanned = exchange->scan->shard ? exchange->scan->shard->ticks_done - 1 : 0;
    return scanned > 0 && scanned % exchange->batch_ticks == 0;
}

uint64_t contact_exchange_ready_ns(const ContactExchange *exchange) {
    uint64_t latest_ns = outlet_ready_ns(&exchange->outlet);
    for (size_t i = 0; exchange->is_waiting && i < exchange->inlet_count; i++)
        latest_ns = MAX(latest_ns, inlet_ready_ns(&exchange->inlets[i]));
    return latest_ns;
}

static int movement_compare(const void *first, const void *second) {
    const Movement *a = first;
    const Movement *b = second;
    return a->tick != b->tick ? a->tick - b->tick : a->car - b->car;
}

static bool waiting_judge(ContactExchange *exchange, Error *error) {
    Movements *all = &exchange->waiting;
    for (Inlet *inlet = exchange->inlets; inlet < exchange->inlets + exchange->inlet_count;
         inlet++) {
        const size_t count = inlet_batch_size(inlet) / sizeof(Movement);
        memcpy(movements_extend(all, count), inlet_batch(inlet), count * sizeof(Movement));
        if (!inlet_release(inlet, exchange->mailbox, error))
            return false;
    }
    if (exchange->batch_ticks > 1)
        qsort(all->items, all->count, sizeof(Movement), movement_compare);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && all->items[end].tick == all->items[first].tick)
            end++;
        contacts_find(&exchange->scan->contacts, all->items + first, (int32_t)(end - first));
    }
    all->count = 0;
    return true;
}

bool contact_exchange_end_batch(ContactExchange *exchange, uint64_t *batches, Error *error) {
    const Movements own = exchange->scan->movements;
    exchange->scan->movements.count = 0;
    if (exchange->sends) {
        ++*batches;
        return outlet_send(&exchange->outlet, exchange->mailbox, own.items,
                           own.count * sizeof(Movement), error);
    }
    if (!exchange->inlet_count)
        return true;
    if (exchange->is_waiting && !waiting_judge(exchange, error))
        return false;
    exchange->scan->movements = exchange->waiting;
    exchange->waiting = own;
    exchange->is_waiting = true;
    return true;
}

bool contact_exchange_catch_up(ContactExchange *exchange, Error *error) {
    const bool was_waiting = exchange->is_waiting;
    exchange->is_waiting = false;
    return !was_waiting || waiting_judge(exchange, error);
}
