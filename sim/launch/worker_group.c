#include "sim/launch/worker_group.h"

#include <stdlib.h>

#include "base/memory.h"

bool crew_start(Crew *crew, const Job *job, Mailbox *mailbox, Error *error) {
    const int32_t count = spread_worker_count(job_spread(job), job->rank);
    *crew = (Crew){job,
                   mailbox,
                   memory_allocate((size_t)count, sizeof(Hand)),
                   spread_first_worker(job_spread(job), job->rank),
                   count,
                   text_format("%s", job->controller_files_size
                                         ? ". Does a controller file loop for ever?"
                                         : "")};
    for (int32_t i = 0; i < count; i++) {
        crew->hands[i].heard_ns = mailbox->clock.awake_ns;
        if (!child_start(&crew->hands[i].child, &mailbox->loop, WORKER_NAME, mailbox->folder.text,
                         crew->first + i, error))
            return false;
    }
    return true;
}

static Hand *hand_of(const Crew *crew, int32_t node) {
    return node >= crew->first && node < crew->first + crew->count
               ? &crew->hands[node - crew->first]
               : NULL;
}

void crew_hear(Crew *crew, const Message *message) {
    Hand *hand = hand_of(crew, message->from);
    if (!hand || message->type != MESSAGE_ALIVE)
        return;
    hand->heard_ns = crew->mailbox->clock.awake_ns;
    hand->started = message->value;
}

static bool hand_check(const Crew *crew, Hand *hand, Error *error) {
    const int32_t worker = crew->first + (int32_t)(hand - crew->hands);
    const int pid = hand->child.process.pid;
    if (child_was_stopped(&hand->child))
        return FAIL(error, status_of_signal(hand->child.exit_signal), "%s", "");
    if (!hand->child.running)
        return FAIL(error, STATUS_FAILED, "worker %d (pid %d) %s", worker, pid,
                    child_describe_exit(&hand->child).text);
    const double silent_s = clock_seconds_between(hand->heard_ns, crew->mailbox->clock.awake_ns);
    const double patience_s =
        job_worker_patience_s(crew->job) + (hand->started ? 0 : job_start_patience_s(crew->job));
    if (patience_s == 0 || silent_s <= patience_s)
        return true;
    child_kill(&hand->child);
    return FAIL(
        error, STATUS_FAILED,
        "worker %d (pid %d) hung, and was killed after %.0f s; run.timeout sets the limit%s",
        worker, pid, silent_s, crew->hang_hint.text);
}

bool crew_check(Crew *crew, Error *error) {
    for (int32_t i = 0; i < crew->count; i++)
        if (!hand_check(crew, &crew->hands[i], error))
            return false;
    return true;
}

int crew_pid(const Crew *crew, int32_t worker) {
    return hand_of(crew, worker) ? hand_of(crew, worker)->child.process.pid : 0;
}

void crew_end(Crew *crew) {
    const uint64_t deadline_ns = clock_now_ns() + NS_PER_S;
    for (int32_t i = 0; i < crew->count; i++)
        if (crew->hands[i].child.running)
            mailbox_send(crew->mailbox, crew->first + i, MESSAGE_EXIT, 0, NULL, 0);
    for (int32_t i = 0; i < crew->count; i++) {
        Child *child = &crew->hands[i].child;
        while (child->running && clock_now_ns() < deadline_ns)
            mailbox_wait(crew->mailbox, deadline_ns);
        child_kill(child);
        while (child->running)
            mailbox_wait(crew->mailbox, CLOCK_NEVER);
    }
    free(crew->hands);
    *crew = (Crew){0};
}
