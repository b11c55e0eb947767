#include "sim/launch/remote_launcher.h"

#include <string.h>

#include "base/log.h"
#include "comms/transport/network.h"
#include "monitor/collect/remote_sampler.h"
#include "sim/hosts/rank_table.h"
#include "sim/launch/run_context.h"
#include "sim/launch/worker_group.h"
#include "sim/settings/keys.h"

typedef struct {
    const Meeting *meeting;
    Station station;
    Job job;
    Probing probing;
    bool is_probing, has_share, dismissed, has_complained;
    int device; // to probe, once `wants_probe`
    bool wants_probe;
    Crew crew;
    Outpost outpost;
    uint64_t stopped_ns; // when a signal first asked for a stop
    Error ending;
} Deputy;

// Rank 0 decides what follows.
static void complain(Deputy *deputy, const Error *error) {
    if (!deputy->has_complained)
        mailbox_send(&deputy->station.mailbox, NODE_LAUNCHER, MESSAGE_FAILED, error->status,
                     error->message, strlen(error->message));
    deputy->has_complained = true;
}

static void job_take(Deputy *deputy, const Message *message) {
    FILE *stream = memory_required(fmemopen((void *)message->payload, message->size, "rb"));
    if (!job_read(&deputy->job, stream))
        complain(deputy, &(Error){STATUS_FAILED, "cannot read the scenario that rank 0 sent"});
    fclose(stream);
    deputy->job.rank = deputy->meeting->rank;
}

static void on_message(void *owner, const Message *message) {
    Deputy *deputy = owner;
    crew_hear(&deputy->crew, message);
    if (message->type == MESSAGE_JOB) {
        job_take(deputy, message);
    } else if (message->type == MESSAGE_PROBE) {
        deputy->wants_probe = true;
        deputy->device = (int)message->value;
    } else if (message->type == MESSAGE_SHARE && message->size == sizeof(Engine)) {
        memcpy(&deputy->job.engine, message->payload, sizeof(Engine));
        deputy->job.plan.workers = (int32_t)message->value;
        deputy->station.mailbox.spread = job_spread(&deputy->job);
        deputy->has_share = true;
    } else if (message->type == MESSAGE_START) {
        // Every socket is connected by now, and there is no monitor here to clear up after a kill.
        scratch_remove(&deputy->station.folder);
    } else if (message->type == MESSAGE_FINISH) {
        outpost_finish(&deputy->outpost);
    } else if (message->type == MESSAGE_EXIT) {
        error_fill(&deputy->ending, (Status)message->value, "%.*s", (int)message->size,
                   (const char *)message->payload);
        deputy->dismissed = true;
    }
}

static bool rank_join(Deputy *deputy, Error *error) {
    const Meeting *meeting = deputy->meeting;
    Mailbox *mailbox = &deputy->station.mailbox;
    json_t *greeting = roster_greeting(meeting, mailbox->folder.text);
    json_t *welcome = meeting_attend(meeting, greeting, deputy->station.signals.descriptor, error);
    CurveKey key;
    int port = 0;
    const bool ok = welcome &&
                    (curve_key_from_secret(&key, json_get_text(welcome, "secret")) ||
                     FAIL(error, STATUS_FAILED, "rank 0 sent no key for the run")) &&
                    network_open(mailbox, meeting->bound.text, &key, &port, error);
    if (ok) {
        network_introduce(mailbox->network, NODE_LAUNCHER, meeting->first.text,
                          (int)json_get_figure(welcome, "port"));
        network_set_patience(mailbox->network, json_get_figure(welcome, "patience_s"));
        mailbox_send(mailbox, NODE_LAUNCHER, MESSAGE_LISTENING, (uint64_t)port, NULL, 0);
    }
    json_decref(greeting);
    json_decref(welcome);
    return ok;
}

static void device_try(Deputy *deputy) {
    Mailbox *mailbox = &deputy->station.mailbox;
    if (deputy->wants_probe) {
        probe_start(&deputy->probing, &mailbox->loop, deputy->device, &deputy->job);
        deputy->wants_probe = false;
        deputy->is_probing = true;
    }
    if (deputy->is_probing && !probe_goes_on(&deputy->probing)) {
        deputy->is_probing = false;
        mailbox_send(mailbox, NODE_LAUNCHER, MESSAGE_PROBED, 0, &deputy->probing.probe,
                     sizeof(Probe));
    }
}

static bool share_start(Deputy *deputy, Error *error) {
    Mailbox *mailbox = &deputy->station.mailbox;
    if (!job_save(&deputy->job, path_join(mailbox->folder.text, JOB_FILE).text, error) ||
        !crew_start(&deputy->crew, &deputy->job, mailbox, error))
        return false;
    outpost_begin(&deputy->outpost, mailbox, deputy->job.monitoring);
    for (int32_t i = 0; i < deputy->crew.count; i++)
        observation_add(&deputy->outpost.observation, ROLE_WORKER,
                        crew_pid(&deputy->crew, deputy->crew.first + i));
    return true;
}

// A signal asks rank 0 to stop the run. A second one ends this rank without waiting for that.
static bool signals_answer(Deputy *deputy) {
    const int received = deputy->station.signals.received;
    deputy->station.signals.received = 0;
    if (!received)
        return true;
    mailbox_send(&deputy->station.mailbox, NODE_LAUNCHER, MESSAGE_STOP_WANTED, (uint64_t)received,
                 NULL, 0);
    deputy->stopped_ns = deputy->stopped_ns ? deputy->stopped_ns : clock_now_ns();
    return clock_now_ns() - deputy->stopped_ns < REPEATED_SIGNAL_NS ||
           FAIL(&deputy->ending, status_of_signal(received), "%s", "");
}

static void orders_follow(Deputy *deputy) {
    Mailbox *mailbox = &deputy->station.mailbox;
    Error error;
    while (!deputy->dismissed && signals_answer(deputy)) {
        if (network_failure(mailbox->network)) {
            deputy->ending = network_failure(mailbox->network)->error;
            complain(deputy, &deputy->ending); // the other direction may still work
            return;
        }
        device_try(deputy);
        if ((deputy->has_share && !share_start(deputy, &error)) ||
            !crew_check(&deputy->crew, &error))
            complain(deputy, &error);
        deputy->has_share = false;
        outpost_tend(&deputy->outpost);
        mailbox_wait(mailbox, CLOCK_NEVER);
    }
}

Error deputy_run(const Meeting *meeting) {
    static Deputy deputy;
    Mailbox *mailbox = &deputy.station.mailbox;
    deputy.meeting = meeting;
    station_enter(meeting->is_launched);
    log_start();
    if (station_open(&deputy.station, meeting->rank, (Spread){MAX_WORKERS, meeting->size},
                     &deputy.ending) &&
        rank_join(&deputy, &deputy.ending)) {
        station_serve(&deputy.station, on_message, &deputy);
        orders_follow(&deputy);
        station_serve(&deputy.station, NULL, NULL);
        if (deputy.dismissed)
            mailbox_send(mailbox, NODE_LAUNCHER, MESSAGE_DONE, 0, NULL, 0);
        for (child_kill(&deputy.probing.child); deputy.probing.child.running;)
            mailbox_wait(mailbox, CLOCK_NEVER);
        crew_end(&deputy.crew);
    }
    station_close(&deputy.station);
    observation_free(&deputy.outpost.observation);
    job_free(&deputy.job);
    log_stop();
    if (deputy.ending.message[0])
        error_locate(&deputy.ending, node_name(node_of_launcher(meeting->rank)).text);
    return deputy.ending;
}
