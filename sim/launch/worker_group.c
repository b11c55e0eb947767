#include "sim/launch/worker_group.h"

#include <stdlib.h>

#include "base/memory.h"
#include "sim/worker/tick_table.h"

bool worker_group_start(WorkerGroup *group, const Job *job, Mailbox *mailbox, Error *error) {
    const int32_t count = spread_worker_count(job_spread(job), job->run.rank);
    *group = (WorkerGroup){
        job,
        mailbox,
        memory_allocate((size_t)count, sizeof(GroupMember)),
        spread_first_worker(job_spread(job), job->run.rank),
        count,
        .hang_hint = text_format(
            "%s", job->controller_files_size ? ". Does a controller file loop for ever?" : "")};
    if (job->run.checkpoint_ticks &&
        !(group->ticks = tick_table_make(mailbox->folder.text, job, error)))
        return false;
    for (int32_t i = 0; i < count; i++) {
        group->members[i].heard_ns = mailbox->clock.awake_ns;
        if (!child_start(&group->members[i].child, &mailbox->loop, WORKER_NAME,
                         mailbox->folder.text, group->first + i, error))
            return false;
    }
    return true;
}

static GroupMember *group_member_of(const WorkerGroup *group, int32_t node) {
    return node >= group->first && node < group->first + group->count
               ? &group->members[node - group->first]
               : NULL;
}

void worker_group_handle(WorkerGroup *group, const Message *message) {
    GroupMember *member = group_member_of(group, message->from);
    if (!member || message->type != MESSAGE_ALIVE)
        return;
    member->heard_ns = group->mailbox->clock.awake_ns;
    member->started = message->value;
}

static bool group_member_check(const WorkerGroup *group, GroupMember *member, Error *error) {
    const int32_t worker = group->first + (int32_t)(member - group->members);
    if (!child_check_running(&member->child, worker, error))
        return false;
    const double silent_s = clock_seconds_between(member->heard_ns, group->mailbox->clock.awake_ns);
    const double timeout_s =
        job_worker_timeout_s(group->job) + (member->started ? 0 : job_start_timeout_s(group->job));
    if (timeout_s == 0 || silent_s <= timeout_s)
        return true;
    child_kill(&member->child);
    return FAIL(
        error, STATUS_FAILED,
        "worker %d (pid %d) hung, and was killed after %.0f s; run.timeout sets the limit%s",
        worker, member->child.process.pid, silent_s, group->hang_hint.text);
}

bool worker_group_check(WorkerGroup *group, Error *error) {
    for (int32_t i = 0; i < group->count; i++) {
        if (group_member_check(group, &group->members[i], error))
            continue;
        group->fault_tick = group->ticks ? group->ticks[group->first + i] : 0;
        return false;
    }
    return true;
}

void worker_group_kill(WorkerGroup *group) {
    for (int32_t i = 0; i < group->count; i++)
        child_kill(&group->members[i].child);
}

int worker_group_pid(const WorkerGroup *group, int32_t worker) {
    return group_member_of(group, worker) ? group_member_of(group, worker)->child.process.pid : 0;
}

void worker_group_end(WorkerGroup *group) {
    const uint64_t deadline_ns = clock_now_ns() + NS_PER_S;
    for (int32_t i = 0; i < group->count; i++)
        if (group->members[i].child.running)
            mailbox_send(group->mailbox, group->first + i, MESSAGE_EXIT, 0, NULL, 0);
    for (int32_t i = 0; i < group->count; i++) {
        Child *child = &group->members[i].child;
        while (child->running && clock_now_ns() < deadline_ns)
            mailbox_wait(group->mailbox, deadline_ns);
        mailbox_kill_child(group->mailbox, child);
    }
    tick_table_close(group->ticks);
    free(group->members);
    *group = (WorkerGroup){0};
}
