// How a worker comes to be linked with its peers, on this host and on others.

#include <stdlib.h>
#include <string.h>

#include "comms/transport/network.h"
#include "sim/worker/worker_state.h"

static bool port_open(Worker *worker, const Message *message) {
    ListenOrder order;
    int port = 0;
    memcpy(&order, message->payload, sizeof order);
    if (!network_open(&worker->mailbox, order.address.text, order.ports, &order.key, &port,
                      &worker->error))
        return false;
    mailbox_send(&worker->mailbox, NODE_LAUNCHER, MESSAGE_LISTENING, (uint64_t)port, NULL, 0);
    return true;
}

void worker_links_handle_order(Worker *worker, const Message *order) {
    if (order->type == MESSAGE_LISTEN && order->size == sizeof(ListenOrder))
        worker->failed |= !port_open(worker, order);
    else if (order->size == (size_t)worker->job.plan.workers * sizeof(WorkerAddress))
        worker->addresses = memcpy(memory_allocate(1, order->size), order->payload, order->size);
}

bool worker_links_handle(Worker *worker, const Message *message) {
    if (!worker->is_linked) { // then it can only be a greeting, which has no payload
        APPEND(worker->early, worker->early_count) = *message;
        return true;
    }
    return message->from == NODE_RECORDER
               ? outlet_handle(&worker->recorder, message, &worker->error) &&
                     (!worker->job.run.lists_trips ||
                      outlet_handle(&worker->trips, message, &worker->error))
               : beacon_exchange_handle(&worker->exchange, message, &worker->error) &&
                     contact_exchange_handle(&worker->contact_exchange, message, &worker->error);
}

static uint64_t addresses_ready_ns(const Worker *worker) {
    return worker->addresses ? 0 : CLOCK_NEVER;
}

static bool peers_locate(Worker *worker) {
    Mailbox *mailbox = &worker->mailbox;
    if (!worker_await(worker, addresses_ready_ns, &(uint64_t){0}))
        return false;
    int32_t sharers = 0;
    const int32_t first = plan_world_workers(&worker->job.plan, mailbox->node, &sharers);
    for (int32_t peer = first; peer < first + sharers; peer++) {
        const WorkerAddress *address = &worker->addresses[peer];
        if (node_rank(mailbox->spread, peer) == worker->job.run.rank)
            continue;
        if (address->folder[0])
            mailbox_redirect(mailbox, peer, address->folder);
        else
            network_add_peer(mailbox->network, peer, address->address.text, address->port);
    }
    return true;
}

static uint64_t greetings_ready_ns(const Worker *worker) {
    const Network *network = worker->mailbox.network;
    return (!worker->is_recorded || worker->recorder.greeted) &&
                   (!worker->job.run.lists_trips || worker->trips.greeted) &&
                   beacon_exchange_is_greeted(&worker->exchange) &&
                   contact_exchange_is_greeted(&worker->contact_exchange) &&
                   (!network || network_clocks_are_synced(network))
               ? 0
               : CLOCK_NEVER;
}

// Later than the launchers would, since they can say more.
void worker_links_watch(Worker *worker, bool watching) {
    const double timeout_s = job_host_timeout_s(&worker->job);
    if (worker->mailbox.network)
        network_set_timeout(
            worker->mailbox.network,
            watching && timeout_s > 0 ? timeout_s + job_worker_timeout_s(&worker->job) : 0);
}

bool worker_links_open(Worker *worker, const ShardPlan *shard_plan) {
    const Job *job = &worker->job;
    Mailbox *mailbox = &worker->mailbox;
    Error *error = &worker->error;
    bool ok = (job->run.hosts == 1 || peers_locate(worker)) &&
              beacon_exchange_open(&worker->exchange, job, shard_plan, mailbox, &worker->simulation,
                                   error) &&
              contact_exchange_open(&worker->contact_exchange, job, mailbox->node, mailbox,
                                    &worker->simulation.scan, error) &&
              (!worker->is_recorded ||
               outlet_open(&worker->recorder, mailbox, CHANNEL_MAIN, NODE_RECORDER, error)) &&
              (!job->run.lists_trips ||
               outlet_open(&worker->trips, mailbox, CHANNEL_TRIPS, NODE_RECORDER, error));
    worker->is_linked = ok;
    for (size_t i = 0; ok && i < worker->early_count; i++)
        ok = worker_links_handle(worker, &worker->early[i]);
    worker_links_watch(worker, true);
    ok = ok && worker_await(worker, greetings_ready_ns, &(uint64_t){0});
    worker_links_watch(worker, false); // peers fall silent while they build their kernels
    return ok;
}

void worker_links_close(Worker *worker) {
    beacon_exchange_close(&worker->exchange);
    contact_exchange_close(&worker->contact_exchange);
    free(worker->addresses);
    free(worker->early);
}
