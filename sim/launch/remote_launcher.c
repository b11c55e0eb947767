#include "sim/launch/remote_launcher.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "comms/transport/network.h"
#include "monitor/collect/remote_sampler.h"
#include "sim/hosts/rank_table.h"
#include "sim/launch/run_context.h"
#include "sim/launch/worker_group.h"
#include "sim/settings/keys.h"

typedef struct {
    const Rendezvous *rendezvous;
    RunContext run_context;
    Job job;
    Probing probing;
    bool is_probing, has_share, dismissed, has_sent_failure;
    int device;       // to probe, once `wants_probe`
    SpeedTrial trial; // in its place, if it has fleets
    bool wants_probe;
    WorkerGroup group;
    RemoteSampler sampler;
    uint64_t regrouping; // the value of MESSAGE_REGROUP, or 0
    uint64_t stopped_ns; // when a signal first asked for a stop
    Error ending;
} RemoteLauncher;

// Rank 0 decides what follows.
static void failure_send(RemoteLauncher *remote, const Error *error) {
    Mailbox *mailbox = &remote->run_context.mailbox;
    if (remote->has_sent_failure)
        return;
    mailbox_send(mailbox, NODE_LAUNCHER, MESSAGE_FAULT_TICK, (uint64_t)remote->group.fault_tick,
                 NULL, 0);
    mailbox_send_error(mailbox, NODE_LAUNCHER, MESSAGE_FAILED, error);
    remote->has_sent_failure = true;
}

static void job_take(RemoteLauncher *remote, const Message *message) {
    FILE *stream = memory_required(fmemopen((void *)message->payload, message->size, "rb"));
    if (!job_read(&remote->job, stream))
        failure_send(remote, &(Error){STATUS_FAILED, "cannot read the scenario that rank 0 sent"});
    fclose(stream);
    remote->job.run.rank = remote->rendezvous->rank;
}

static void on_message(void *owner, const Message *message) {
    RemoteLauncher *remote = owner;
    worker_group_handle(&remote->group, message);
    if (message->type == MESSAGE_JOB) {
        job_take(remote, message);
    } else if (message->type == MESSAGE_PROBE) {
        remote->wants_probe = true;
        remote->device = (int)message->value;
        remote->trial = (SpeedTrial){0};
        if (message->size == sizeof(SpeedTrial))
            memcpy(&remote->trial, message->payload, sizeof(SpeedTrial));
    } else if (message->type == MESSAGE_SHARE && message->size == sizeof(Share)) {
        Share share;
        memcpy(&share, message->payload, sizeof share);
        remote->job.run.engine = share.engine;
        remote->job.plan.weights = share.weights;
        remote->job.plan.workers = (int32_t)message->value;
        remote->run_context.mailbox.spread = job_spread(&remote->job);
        remote->has_share = true;
    } else if (message->type == MESSAGE_START) {
        // Every socket is connected by now, and there is no monitor here to clear up after a kill.
        scratch_remove(&remote->run_context.folder);
    } else if (message->type == MESSAGE_FINISH) {
        remote_sampler_finish(&remote->sampler);
    } else if (message->type == MESSAGE_ROLL_CALL) {
        worker_group_kill(&remote->group);
        mailbox_send(&remote->run_context.mailbox, NODE_LAUNCHER, MESSAGE_ROLL_CALL, 0, NULL, 0);
    } else if (message->type == MESSAGE_REGROUP) {
        remote->regrouping = message->value;
        remote->dismissed = true;
    } else if (message->type == MESSAGE_EXIT) {
        remote->ending = message_to_error(message);
        remote->dismissed = true;
    }
}

static bool rank_join(RemoteLauncher *remote, Error *error) {
    const Rendezvous *rendezvous = remote->rendezvous;
    Mailbox *mailbox = &remote->run_context.mailbox;
    json_t *greeting = rank_table_greeting(rendezvous, mailbox->folder.text);
    json_t *welcome =
        rendezvous_join(rendezvous, greeting, remote->run_context.signals.descriptor, error);
    AuthKey key;
    int port = 0;
    const PortRange ports = rank_table_ports(greeting, json_object_get(welcome, "greeting"));
    const bool ok = welcome &&
                    (auth_key_from_secret(&key, json_get_text(welcome, "secret")) ||
                     FAIL(error, STATUS_FAILED, "rank 0 sent no key for the run")) &&
                    network_open(mailbox, rendezvous->bound.text, ports, &key, &port, error);
    if (mailbox->network) {
        network_add_peer(mailbox->network, NODE_LAUNCHER, rendezvous->first.text,
                         (int)json_get_figure(welcome, "port"));
        network_set_timeout(mailbox->network, json_get_figure(welcome, "timeout_s"));
        if (ok)
            mailbox_send(mailbox, NODE_LAUNCHER, MESSAGE_LISTENING, (uint64_t)port, NULL, 0);
        else
            failure_send(remote, error);
    }
    json_decref(greeting);
    json_decref(welcome);
    return ok;
}

static void device_try(RemoteLauncher *remote) {
    Mailbox *mailbox = &remote->run_context.mailbox;
    if (remote->wants_probe) {
        if (remote->trial.fleets)
            probe_start_trial(&remote->probing, &mailbox->loop, remote->trial, &remote->job);
        else
            probe_start(&remote->probing, &mailbox->loop, remote->device, &remote->job);
        remote->wants_probe = false;
        remote->is_probing = true;
    }
    if (remote->is_probing && !probe_is_running(&remote->probing)) {
        remote->is_probing = false;
        mailbox_send(mailbox, NODE_LAUNCHER, MESSAGE_PROBED, 0, &remote->probing.probe,
                     sizeof(Probe));
    }
}

static bool share_start(RemoteLauncher *remote, Error *error) {
    Mailbox *mailbox = &remote->run_context.mailbox;
    if (!job_save(&remote->job, path_join(mailbox->folder.text, JOB_FILE).text, error) ||
        !worker_group_start(&remote->group, &remote->job, mailbox, error))
        return false;
    remote_sampler_begin(&remote->sampler, mailbox, remote->job.run.monitoring);
    for (int32_t i = 0; i < remote->group.count; i++)
        observation_add(&remote->sampler.observation, ROLE_WORKER,
                        worker_group_pid(&remote->group, remote->group.first + i));
    return true;
}

// A signal asks rank 0 to stop the run. A second one ends this rank without waiting for that.
static bool signals_answer(RemoteLauncher *remote) {
    const int received = remote->run_context.signals.received;
    remote->run_context.signals.received = 0;
    if (!received)
        return true;
    mailbox_send(&remote->run_context.mailbox, NODE_LAUNCHER, MESSAGE_STOP_WANTED,
                 (uint64_t)received, NULL, 0);
    remote->stopped_ns = remote->stopped_ns ? remote->stopped_ns : clock_now_ns();
    return clock_now_ns() - remote->stopped_ns < REPEATED_SIGNAL_NS ||
           stop_signal_check(received, &remote->ending);
}

static void orders_follow(RemoteLauncher *remote) {
    Mailbox *mailbox = &remote->run_context.mailbox;
    Error error;
    while (!remote->dismissed && signals_answer(remote)) {
        if (network_failure(mailbox->network)) {
            remote->ending = network_failure(mailbox->network)->error;
            failure_send(remote, &remote->ending); // the other direction may still work
            return;
        }
        device_try(remote);
        if ((remote->has_share && !share_start(remote, &error)) ||
            !worker_group_check(&remote->group, &error))
            failure_send(remote, &error);
        remote->has_share = false;
        remote_sampler_poll(&remote->sampler);
        mailbox_wait(mailbox, CLOCK_NEVER);
    }
}

// Until the run ends, or goes back to a checkpoint.
static void rank_serve(RemoteLauncher *remote) {
    const Rendezvous *rendezvous = remote->rendezvous;
    Mailbox *mailbox = &remote->run_context.mailbox;
    if (run_context_open(&remote->run_context, rendezvous->rank,
                         (Spread){MAX_WORKERS, rendezvous->size}, &remote->ending) &&
        rank_join(remote, &remote->ending)) {
        run_context_serve(&remote->run_context, on_message, remote);
        orders_follow(remote);
        run_context_serve(&remote->run_context, NULL, NULL);
        if (remote->dismissed)
            mailbox_send(mailbox, NODE_LAUNCHER, MESSAGE_DONE, 0, NULL, 0);
        mailbox_kill_child(mailbox, &remote->probing.child);
        worker_group_end(&remote->group);
    }
    run_context_close(&remote->run_context);
    observation_free(&remote->sampler.observation);
    job_free(&remote->job);
}

Error remote_launcher_run(const Rendezvous *given) {
    static RemoteLauncher remote;
    Rendezvous rendezvous = *given;
    run_context_enter(given->is_launched);
    log_start();
    do {
        remote = (RemoteLauncher){.rendezvous = &rendezvous};
        rank_serve(&remote);
        rendezvous.rank = (int32_t)(remote.regrouping >> 32);
        rendezvous.size = (int32_t)(uint32_t)remote.regrouping;
        rendezvous.wait_s = fmin(given->wait_s, REGROUP_WAIT_S);
    } while (remote.regrouping);
    log_stop();
    remote.rendezvous = NULL;
    if (remote.ending.message[0])
        error_locate(&remote.ending, node_name(node_of_launcher(given->rank)).text);
    return remote.ending;
}
