#include "sim/launch/coordinator.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "comms/transport/network.h"
#include "sim/hosts/rank_table.h"
#include "sim/hosts/shares.h"

typedef enum {
    RANK_ABSENT,
    RANK_LINKED,
    RANK_PROBING,
    RANK_PROBED,
    RANK_CALLED,
    RANK_GONE
} RankState;

struct Coordinator {
    const Rendezvous *rendezvous;
    RunContext *run_context;
    Mailbox *mailbox;
    AuthKey key;
    json_t *rank_table;
    HostResources host_resources[MAX_HOSTS];
    RankState states[MAX_HOSTS];
    Probe answers[MAX_HOSTS]; // to the latest probe
    int ports[MAX_WORKERS];
    int32_t port_count;
    Error failure; // of a rank, before the run
};

Coordinator *coordinator_make(const Rendezvous *rendezvous, RunContext *run_context) {
    Coordinator *coordinator = memory_allocate(1, sizeof *coordinator);
    coordinator->rendezvous = rendezvous;
    coordinator->run_context = run_context;
    coordinator->mailbox = &run_context->mailbox;
    return coordinator;
}

HostResources *coordinator_resources(Coordinator *coordinator) {
    return coordinator->host_resources;
}

const json_t *coordinator_rank_table(const Coordinator *coordinator) {
    return coordinator->rank_table;
}

Error coordinator_failure_of(const Coordinator *coordinator, const Message *message) {
    Error error = message_to_error(message);
    error.status = error.status ? error.status : STATUS_FAILED;
    const int32_t rank = coordinator ? node_rank(coordinator->mailbox->spread, message->from) : 0;
    if (message->size && message->from >= NODE_RECORDER)
        error_locate(&error, node_name(message->from).text);
    if (message->size && rank)
        error_locate(&error, coordinator->host_resources[rank].name.text);
    return error;
}

static void addresses_send(Coordinator *coordinator) {
    const Spread spread = coordinator->mailbox->spread;
    WorkerAddress *addresses = memory_allocate((size_t)spread.workers, sizeof *addresses);
    for (int32_t rank = 0; rank < spread.hosts; rank++) {
        for (int32_t other = 0; other < spread.workers; other++)
            addresses[other] = rank_table_worker_address(
                coordinator->rank_table, rank, node_rank(spread, other), coordinator->ports[other]);
        for (int32_t worker = spread_first_worker(spread, rank);
             worker < spread_first_worker(spread, rank + 1); worker++)
            mailbox_send(coordinator->mailbox, worker, MESSAGE_ADDRESSES, 0, addresses,
                         (size_t)spread.workers * sizeof *addresses);
    }
    free(addresses);
}

void coordinator_handle(Coordinator *coordinator, const Message *message) {
    if (!coordinator || message->type != MESSAGE_LISTENING || message->from < 0)
        return;
    coordinator->ports[message->from] = (int)message->value;
    if (++coordinator->port_count == coordinator->mailbox->spread.workers)
        addresses_send(coordinator);
}

// Before and after the run itself, when only launchers speak.
static void on_message(void *owner, const Message *message) {
    Coordinator *coordinator = owner;
    if (message->from >= NODE_RECORDER)
        return;
    const int32_t rank = node_rank(coordinator->mailbox->spread, message->from);
    if (message->type == MESSAGE_LISTENING) {
        network_add_peer(coordinator->mailbox->network, message->from,
                         rank_table_address(coordinator->rank_table, 0, rank).text,
                         (int)message->value);
        coordinator->states[rank] = RANK_LINKED;
    } else if (message->type == MESSAGE_PROBED && message->size == sizeof(Probe)) {
        memcpy(&coordinator->answers[rank], message->payload, sizeof(Probe));
        coordinator->states[rank] = RANK_PROBED;
    } else if (message->type == MESSAGE_ROLL_CALL) {
        coordinator->states[rank] = RANK_LINKED;
    } else if (message->type == MESSAGE_DONE) {
        coordinator->states[rank] = RANK_GONE;
    } else if (message->type == MESSAGE_STOP_WANTED) {
        coordinator->run_context->signals.received = (int)message->value;
    } else if (message->type == MESSAGE_FAILED) {
        if (!coordinator->failure.status)
            coordinator->failure = coordinator_failure_of(coordinator, message);
        if (coordinator->states[rank] == RANK_ABSENT) // it found no port, and has left
            coordinator->states[rank] = RANK_GONE;
    }
}

bool coordinator_check(const Coordinator *coordinator, Error *error) {
    const LinkFailure *failure =
        coordinator ? network_failure(coordinator->mailbox->network) : NULL;
    if (!failure)
        return true;
    *error = failure->error;
    const int32_t rank = node_rank(coordinator->mailbox->spread, failure->node);
    return error_locate(
        error, text_format("lost %s", rank_table_host_name(coordinator->rank_table, rank)).text);
}

// The first but rank 0 that is in that state, or 0.
static int32_t rank_in(const Coordinator *coordinator, RankState state) {
    for (int32_t rank = 1; rank < coordinator->rendezvous->size; rank++)
        if (coordinator->states[rank] == state)
            return rank;
    return 0;
}

// A rank's failure waits until all the others have a link, by which to be told of it.
static bool coordinator_poll(Coordinator *coordinator, Error *error) {
    mailbox_wait(coordinator->mailbox, CLOCK_NEVER);
    if (!stop_signal_check(coordinator->run_context->signals.received, error))
        return false;
    if (!coordinator->failure.status || rank_in(coordinator, RANK_ABSENT))
        return coordinator_check(coordinator, error);
    *error = coordinator->failure;
    return false;
}

static bool ranks_gather(Coordinator *coordinator, const Job *job, Error *error) {
    const Rendezvous *rendezvous = coordinator->rendezvous;
    int port = 0;
    if (!auth_key_make(&coordinator->key, error))
        return false;
    if (!network_open(coordinator->mailbox, rendezvous->bound.text, rendezvous->ports,
                      &coordinator->key, &port, error))
        return errno == EADDRNOTAVAIL &&
               error_locate(
                   error,
                   text_format("rank 0 must run on the host of %s", rendezvous->place.text).text);
    network_set_timeout(coordinator->mailbox->network, job_host_timeout_s(job));
    json_t *greeting = rank_table_greeting(rendezvous, coordinator->mailbox->folder.text);
    json_t *welcome = json_pack("{ss si sf so}", "secret", coordinator->key.secret, "port", port,
                                "timeout_s", job_host_timeout_s(job), "greeting", greeting);
    coordinator->rank_table =
        rendezvous_accept(rendezvous, welcome, coordinator->run_context->signals.descriptor, error);
    json_array_insert(coordinator->rank_table, 0, greeting);
    json_decref(welcome);
    if (!coordinator->rank_table)
        return false;
    for (int32_t rank = 0; rank < rendezvous->size; rank++)
        coordinator->host_resources[rank] = rank_table_resources(coordinator->rank_table, rank);
    return true;
}

static bool links_await(Coordinator *coordinator, Error *error) {
    const uint64_t began_ns = coordinator->mailbox->clock.awake_ns;
    for (int32_t rank; (rank = rank_in(coordinator, RANK_ABSENT));) {
        if (clock_seconds_between(began_ns, coordinator->mailbox->clock.awake_ns) >
            coordinator->rendezvous->wait_s)
            return FAIL(error, STATUS_UNAVAILABLE,
                        "%s joined, but opened no link within %g s; has it died, or does a "
                        "firewall close rank 0's other ports?",
                        coordinator->host_resources[rank].name.text,
                        coordinator->rendezvous->wait_s);
        if (!coordinator_poll(coordinator, error))
            return false;
    }
    return true;
}

static bool job_send(Coordinator *coordinator, const Job *job, Error *error) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&bytes, &size));
    bool ok = job_write(job, stream);
    ok = fclose(stream) == 0 && ok;
    for (int32_t rank = 1; ok && rank < coordinator->rendezvous->size; rank++)
        ok =
            mailbox_send(coordinator->mailbox, node_of_launcher(rank), MESSAGE_JOB, 0, bytes, size);
    if (!ok)
        error_fill(error, STATUS_FAILED, "cannot send the scenario (%s) to the other ranks: %s",
                   text_bytes((double)size).text, strerror(errno));
    free(bytes);
    return ok;
}

// For rank 0's own.
static bool probe_await(Coordinator *coordinator, Probing *probing, Error *error) {
    bool ok = true;
    while (probe_is_running(probing))
        if (!(ok = coordinator_poll(coordinator, error)))
            probe_cancel(probing);
    coordinator->answers[0] = probing->probe;
    return ok;
}

// Processes that compile one kernel at once can corrupt PoCL's cache, which ranks may share. So
// rank 0 goes first, then one rank of each other machine, and then the rest.
static bool devices_probe(Coordinator *coordinator, const Job *job, int device, Error *error) {
    Probing probing;
    probe_start(&probing, &coordinator->mailbox->loop, device, job);
    bool ok = probe_await(coordinator, &probing, error);
    for (int wave = 0; ok && wave < 2; wave++) {
        for (int32_t rank = 1; rank < coordinator->rendezvous->size; rank++) {
            if ((rank_table_machine_of(coordinator->rank_table, rank) != rank) != wave)
                continue;
            coordinator->states[rank] = RANK_PROBING;
            mailbox_send(coordinator->mailbox, node_of_launcher(rank), MESSAGE_PROBE,
                         (uint64_t)device, NULL, 0);
        }
        while (ok && rank_in(coordinator, RANK_PROBING))
            ok = coordinator_poll(coordinator, error);
    }
    for (int32_t rank = 0; rank < coordinator->rendezvous->size; rank++)
        coordinator->host_resources[rank].probe = coordinator->answers[rank];
    return ok;
}

bool coordinator_survey(Coordinator *coordinator, const Scenario *scenario, Error *error) {
    int device = 0;
    run_context_serve(coordinator->run_context, on_message, coordinator);
    return ranks_gather(coordinator, &scenario->job, error) && links_await(coordinator, error) &&
           job_send(coordinator, &scenario->job, error) &&
           (!placement_wants_probe(scenario, &device) ||
            devices_probe(coordinator, &scenario->job, device, error));
}

// All at once, since ranks that share a machine will also run at once.
bool coordinator_weigh(Coordinator *coordinator, Scenario *scenario, Placement *placement,
                       Error *error) {
    const Job *job = &scenario->job;
    HostResources *hosts = coordinator->host_resources;
    SpeedTrial own = {0};
    if (!shares_want_trial(job, hosts, 0, &own))
        return true;
    memset(coordinator->answers, 0, sizeof coordinator->answers);
    for (int32_t rank = 1; rank < job->run.hosts; rank++) {
        SpeedTrial trial = {0};
        if (!shares_want_trial(job, hosts, rank, &trial))
            continue;
        coordinator->states[rank] = RANK_PROBING;
        mailbox_send(coordinator->mailbox, node_of_launcher(rank), MESSAGE_PROBE, 0, &trial,
                     sizeof trial);
    }
    Probing probing;
    probe_start_trial(&probing, &coordinator->mailbox->loop, own, job);
    bool ok = probe_await(coordinator, &probing, error);
    while (ok && rank_in(coordinator, RANK_PROBING))
        ok = coordinator_poll(coordinator, error);
    for (int32_t rank = 0; ok && rank < job->run.hosts; rank++) {
        const Probe *answer = &coordinator->answers[rank];
        hosts[rank].steps_per_s = answer->usable ? answer->steps_per_s : 0;
        if (!answer->usable && answer->why_not.status)
            scenario_note(scenario, "shares are equal, since %s could not measure its speed: %s",
                          hosts[rank].name.text, answer->why_not.message);
    }
    placement_weigh(scenario, hosts, placement);
    return ok;
}

void coordinator_assign(Coordinator *coordinator, const Job *job) {
    const Spread spread = coordinator->mailbox->spread = job_spread(job);
    for (int32_t rank = 1; rank < spread.hosts; rank++) {
        const Share share = {coordinator->host_resources[rank].engine, job->plan.weights};
        mailbox_send(coordinator->mailbox, node_of_launcher(rank), MESSAGE_SHARE,
                     (uint64_t)spread.workers, &share, sizeof share);
    }
    for (int32_t worker = 0; worker < spread.workers; worker++) {
        const ListenOrder order = rank_table_listen_order(
            coordinator->rank_table, node_rank(spread, worker), &coordinator->key);
        mailbox_send(coordinator->mailbox, worker, MESSAGE_LISTEN, 0, &order, sizeof order);
    }
}

void coordinator_broadcast(Coordinator *coordinator, MessageType type, uint64_t value) {
    for (int32_t rank = 1; coordinator && rank < coordinator->rendezvous->size; rank++)
        mailbox_send(coordinator->mailbox, node_of_launcher(rank), type, value, NULL, 0);
}

// Whether a rank that can still hear has yet to answer: to a roll call, or to say that it is
// leaving.
static bool ranks_linger(const Coordinator *coordinator, bool for_roll_call) {
    for (int32_t rank = 1; rank < coordinator->rendezvous->size; rank++) {
        const RankState state = coordinator->states[rank];
        if ((for_roll_call ? state == RANK_CALLED : state != RANK_GONE && state != RANK_ABSENT) &&
            !network_has_lost(coordinator->mailbox->network, node_of_launcher(rank)))
            return true;
    }
    return false;
}

static void answers_await(Coordinator *coordinator, bool for_roll_call, uint64_t deadline_ns) {
    while (ranks_linger(coordinator, for_roll_call) && clock_now_ns() < deadline_ns &&
           !coordinator->run_context->signals.received)
        mailbox_wait(coordinator->mailbox, deadline_ns);
}

static void coordinator_free(Coordinator *coordinator) {
    run_context_serve(coordinator->run_context, NULL, NULL);
    json_decref(coordinator->rank_table);
    free(coordinator);
}

int32_t coordinator_regroup(Coordinator *coordinator) {
    enum { ROLL_CALL_S = 2 };
    if (!coordinator)
        return 1;
    const int32_t before = coordinator->rendezvous->size;
    run_context_serve(coordinator->run_context, on_message, coordinator);
    for (int32_t rank = 1; rank < before; rank++)
        coordinator->states[rank] = RANK_CALLED;
    coordinator_broadcast(coordinator, MESSAGE_ROLL_CALL, 0);
    answers_await(coordinator, true, clock_now_ns() + ROLL_CALL_S * NS_PER_S);
    int32_t size = 1;
    for (int32_t rank = 1; rank < before; rank++)
        size += coordinator->states[rank] == RANK_LINKED;
    for (int32_t rank = 1, next = 1; rank < before; rank++) {
        if (coordinator->states[rank] == RANK_LINKED) {
            mailbox_send(coordinator->mailbox, node_of_launcher(rank), MESSAGE_REGROUP,
                         (uint64_t)next++ << 32 | (uint64_t)size, NULL, 0);
            continue;
        }
        mailbox_send_error(
            coordinator->mailbox, node_of_launcher(rank), MESSAGE_EXIT,
            &(Error){STATUS_FAILED, "did not answer in time, so the run goes on without it"});
        coordinator->states[rank] = RANK_GONE;
    }
    answers_await(coordinator, false, clock_now_ns() + NS_PER_S);
    coordinator_free(coordinator);
    return size;
}

void coordinator_finish(Coordinator *coordinator, const Error *ending) {
    if (!coordinator)
        return;
    run_context_serve(coordinator->run_context, on_message, coordinator);
    for (int32_t rank = 1; rank < coordinator->rendezvous->size; rank++)
        if (coordinator->states[rank] != RANK_ABSENT)
            mailbox_send_error(coordinator->mailbox, node_of_launcher(rank), MESSAGE_EXIT, ending);
    coordinator->run_context->signals.received = 0;
    // A rank that missed the word of a good end would call the run a failure.
    answers_await(coordinator, false, ending->status ? clock_now_ns() + NS_PER_S : CLOCK_NEVER);
    coordinator_free(coordinator);
}
