#include "sim/launch/coordinator.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "comms/transport/network.h"
#include "sim/hosts/placement.h"
#include "sim/hosts/rank_table.h"

typedef enum { RANK_ABSENT, RANK_LINKED, RANK_PROBING, RANK_PROBED, RANK_GONE } RankState;

struct Cluster {
    const Meeting *meeting;
    Station *station;
    Mailbox *mailbox;
    CurveKey key;
    json_t *roster;
    Site sites[MAX_HOSTS];
    RankState states[MAX_HOSTS];
    int ports[MAX_WORKERS];
    int32_t port_count;
    Error failure; // of a rank, before the run
};

Cluster *cluster_make(const Meeting *meeting, Station *station) {
    Cluster *cluster = memory_allocate(1, sizeof *cluster);
    cluster->meeting = meeting;
    cluster->station = station;
    cluster->mailbox = &station->mailbox;
    return cluster;
}

Site *cluster_sites(Cluster *cluster) {
    return cluster->sites;
}

const json_t *cluster_roster(const Cluster *cluster) {
    return cluster->roster;
}

Error cluster_failure_of(const Cluster *cluster, const Message *message) {
    Error error;
    error_fill(&error, message->value ? (Status)message->value : STATUS_FAILED, "%.*s",
               (int)message->size, (const char *)message->payload);
    const int32_t rank = cluster ? node_rank(cluster->mailbox->spread, message->from) : 0;
    if (message->size && message->from >= NODE_RECORDER)
        error_locate(&error, node_name(message->from).text);
    if (message->size && rank)
        error_locate(&error, cluster->sites[rank].name.text);
    return error;
}

static void addresses_send(Cluster *cluster) {
    const Spread spread = cluster->mailbox->spread;
    WorkerAddress *addresses = memory_allocate((size_t)spread.workers, sizeof *addresses);
    for (int32_t rank = 0; rank < spread.hosts; rank++) {
        for (int32_t other = 0; other < spread.workers; other++)
            addresses[other] = roster_worker_address(
                cluster->roster, rank, node_rank(spread, other), cluster->ports[other]);
        for (int32_t worker = spread_first_worker(spread, rank);
             worker < spread_first_worker(spread, rank + 1); worker++)
            mailbox_send(cluster->mailbox, worker, MESSAGE_ADDRESSES, 0, addresses,
                         (size_t)spread.workers * sizeof *addresses);
    }
    free(addresses);
}

void cluster_hear(Cluster *cluster, const Message *message) {
    if (!cluster || message->type != MESSAGE_LISTENING || message->from < 0)
        return;
    cluster->ports[message->from] = (int)message->value;
    if (++cluster->port_count == cluster->mailbox->spread.workers)
        addresses_send(cluster);
}

// Before and after the run itself, when only launchers speak.
static void on_message(void *owner, const Message *message) {
    Cluster *cluster = owner;
    if (message->from >= NODE_RECORDER)
        return;
    const int32_t rank = node_rank(cluster->mailbox->spread, message->from);
    if (message->type == MESSAGE_LISTENING) {
        network_introduce(cluster->mailbox->network, message->from,
                          roster_address(cluster->roster, 0, rank).text, (int)message->value);
        cluster->states[rank] = RANK_LINKED;
    } else if (message->type == MESSAGE_PROBED && message->size == sizeof(Probe)) {
        memcpy(&cluster->sites[rank].probe, message->payload, sizeof(Probe));
        cluster->states[rank] = RANK_PROBED;
    } else if (message->type == MESSAGE_DONE) {
        cluster->states[rank] = RANK_GONE;
    } else if (message->type == MESSAGE_STOP_WANTED) {
        cluster->station->signals.received = (int)message->value;
    } else if (message->type == MESSAGE_FAILED && !cluster->failure.status) {
        cluster->failure = cluster_failure_of(cluster, message);
    }
}

bool cluster_check(const Cluster *cluster, Error *error) {
    const LinkFailure *failure = cluster ? network_failure(cluster->mailbox->network) : NULL;
    if (!failure)
        return true;
    *error = failure->error;
    const int32_t rank = node_rank(cluster->mailbox->spread, failure->node);
    return error_locate(error,
                        text_format("lost %s", roster_host_name(cluster->roster, rank)).text);
}

static bool cluster_turn(Cluster *cluster, Error *error) {
    mailbox_wait(cluster->mailbox, CLOCK_NEVER);
    if (cluster->station->signals.received)
        return FAIL(error, status_of_signal(cluster->station->signals.received), "%s", "");
    if (cluster->failure.status)
        *error = cluster->failure;
    return !cluster->failure.status && cluster_check(cluster, error);
}

// The first but rank 0 that is in that state, or 0.
static int32_t rank_in(const Cluster *cluster, RankState state) {
    for (int32_t rank = 1; rank < cluster->meeting->size; rank++)
        if (cluster->states[rank] == state)
            return rank;
    return 0;
}

static bool ranks_meet(Cluster *cluster, const Job *job, Error *error) {
    const Meeting *meeting = cluster->meeting;
    int port = 0;
    if (!curve_key_make(&cluster->key, error))
        return false;
    if (!network_open(cluster->mailbox, meeting->bound.text, &cluster->key, &port, error))
        return error_locate(
            error, text_format("rank 0 must run on the host of %s", meeting->place.text).text);
    network_set_patience(cluster->mailbox->network, job_host_patience_s(job));
    json_t *welcome = json_pack("{ss si sf}", "secret", cluster->key.secret, "port", port,
                                "patience_s", job_host_patience_s(job));
    cluster->roster = meeting_hold(meeting, welcome, cluster->station->signals.descriptor, error);
    json_decref(welcome);
    if (!cluster->roster)
        return false;
    json_array_insert_new(cluster->roster, 0,
                          roster_greeting(meeting, cluster->mailbox->folder.text));
    for (int32_t rank = 0; rank < meeting->size; rank++)
        cluster->sites[rank] = roster_site(cluster->roster, rank);
    return true;
}

static bool links_await(Cluster *cluster, Error *error) {
    const uint64_t began_ns = cluster->mailbox->clock.awake_ns;
    for (int32_t rank; (rank = rank_in(cluster, RANK_ABSENT));) {
        if (clock_seconds_between(began_ns, cluster->mailbox->clock.awake_ns) >
            cluster->meeting->wait_s)
            return FAIL(error, STATUS_UNAVAILABLE,
                        "%s joined, but opened no link within %g s; has it died, or does a "
                        "firewall close rank "
                        "0's other ports?",
                        cluster->sites[rank].name.text, cluster->meeting->wait_s);
        if (!cluster_turn(cluster, error))
            return false;
    }
    return true;
}

static bool job_send(Cluster *cluster, const Job *job, Error *error) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&bytes, &size));
    bool ok = job_write(job, stream);
    ok = fclose(stream) == 0 && ok;
    for (int32_t rank = 1; ok && rank < cluster->meeting->size; rank++)
        ok = mailbox_send(cluster->mailbox, node_of_launcher(rank), MESSAGE_JOB, 0, bytes, size);
    if (!ok)
        error_fill(error, STATUS_FAILED, "cannot send the scenario (%s) to the other ranks: %s",
                   text_bytes((double)size).text, strerror(errno));
    free(bytes);
    return ok;
}

// Processes that compile one kernel at once can corrupt PoCL's cache, which ranks may share. So
// rank 0 goes first, then one rank of each other machine, and then the rest.
static bool devices_probe(Cluster *cluster, const Job *job, int device, Error *error) {
    Probing probing;
    bool ok = true;
    probe_start(&probing, &cluster->mailbox->loop, device, job);
    while (probe_goes_on(&probing))
        if (!(ok = cluster_turn(cluster, error)))
            probe_cancel(&probing);
    cluster->sites[0].probe = probing.probe;
    for (int wave = 0; ok && wave < 2; wave++) {
        for (int32_t rank = 1; rank < cluster->meeting->size; rank++) {
            if ((roster_machine_of(cluster->roster, rank) != rank) != wave)
                continue;
            cluster->states[rank] = RANK_PROBING;
            mailbox_send(cluster->mailbox, node_of_launcher(rank), MESSAGE_PROBE, (uint64_t)device,
                         NULL, 0);
        }
        while (ok && rank_in(cluster, RANK_PROBING))
            ok = cluster_turn(cluster, error);
    }
    return ok;
}

bool cluster_survey(Cluster *cluster, const Scenario *scenario, Error *error) {
    int device = 0;
    station_serve(cluster->station, on_message, cluster);
    return ranks_meet(cluster, &scenario->job, error) && links_await(cluster, error) &&
           job_send(cluster, &scenario->job, error) &&
           (!placement_wants_probe(scenario, &device) ||
            devices_probe(cluster, &scenario->job, device, error));
}

void cluster_assign(Cluster *cluster, const Job *job) {
    const Spread spread = cluster->mailbox->spread = job_spread(job);
    for (int32_t rank = 1; rank < spread.hosts; rank++)
        mailbox_send(cluster->mailbox, node_of_launcher(rank), MESSAGE_SHARE,
                     (uint64_t)spread.workers, &cluster->sites[rank].engine, sizeof(Engine));
    for (int32_t worker = 0; worker < spread.workers; worker++) {
        const ListenOrder order =
            roster_listen_order(cluster->roster, node_rank(spread, worker), &cluster->key);
        mailbox_send(cluster->mailbox, worker, MESSAGE_LISTEN, 0, &order, sizeof order);
    }
}

void cluster_tell(Cluster *cluster, MessageType type, uint64_t value) {
    for (int32_t rank = 1; cluster && rank < cluster->meeting->size; rank++)
        mailbox_send(cluster->mailbox, node_of_launcher(rank), type, value, NULL, 0);
}

// Whether a rank that can still hear has yet to say that it is leaving.
static bool ranks_linger(const Cluster *cluster) {
    for (int32_t rank = 1; rank < cluster->meeting->size; rank++)
        if (cluster->states[rank] != RANK_GONE && cluster->states[rank] != RANK_ABSENT &&
            !network_has_lost(cluster->mailbox->network, node_of_launcher(rank)))
            return true;
    return false;
}

void cluster_dismiss(Cluster *cluster, const Error *ending) {
    if (!cluster)
        return;
    Mailbox *mailbox = cluster->mailbox;
    StopSignals *signals = &cluster->station->signals;
    station_serve(cluster->station, on_message, cluster);
    for (int32_t rank = 1; rank < cluster->meeting->size; rank++)
        if (cluster->states[rank] != RANK_ABSENT)
            mailbox_send(mailbox, node_of_launcher(rank), MESSAGE_EXIT, ending->status,
                         ending->message, strlen(ending->message));
    // A rank that missed the word of a good end would call the run a failure.
    const uint64_t deadline_ns = ending->status ? clock_now_ns() + NS_PER_S : CLOCK_NEVER;
    for (signals->received = 0;
         ranks_linger(cluster) && clock_now_ns() < deadline_ns && !signals->received;)
        mailbox_wait(mailbox, deadline_ns);
    station_serve(cluster->station, NULL, NULL);
    json_decref(cluster->roster);
    free(cluster);
}
