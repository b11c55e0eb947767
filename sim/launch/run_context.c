#include "sim/launch/run_context.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "monitor/platform/host.h"
#include "monitor/platform/process.h"

typedef struct {
    int pid;
    unsigned grace_s;
} Owner;

// A wrapper script may stand between us and the owner.
static bool owner_lives(int pid) {
    Process process;
    return getppid() == pid || (process_read(pid, &process) && process.state != 'Z');
}

// Not PR_SET_PDEATHSIG, which fires when the parent's spawning thread ends.
static void *owner_follow(void *argument) {
    const Owner *owner = argument;
    const struct timespec pause = clock_to_timespec(200 * NS_PER_MS);
    while (owner_lives(owner->pid))
        nanosleep(&pause, NULL);
    nanosleep(&(struct timespec){.tv_sec = owner->grace_s}, NULL);
    kill(getpid(), SIGTERM);
    return NULL;
}

void run_context_enter(bool follows_parent) {
    static Owner owner;
    pthread_t thread;
    // Set by the Python package. A program that was driving cars is given time to be named as the
    // cause of the run's end.
    const char *program = getenv("QFLEET_OWNER_PID");
    owner = program ? (Owner){(int)strtol(program, NULL, 10), 1}
                    : (Owner){follows_parent ? getppid() : 0, 0};
    prctl(PR_SET_NAME, LAUNCHER_NAME);
    stop_signals_block();
    host_raise_open_files();
    if (owner.pid > 0 && pthread_create(&thread, NULL, owner_follow, &owner) == 0)
        pthread_detach(thread);
}

static void on_unwanted(void *owner, const Message *message) {
}

void run_context_serve(RunContext *context, MessageHandler *handler, void *owner) {
    context->mailbox.handler = handler ? handler : on_unwanted;
    context->mailbox.owner = owner;
}

bool run_context_open(RunContext *context, int32_t rank, Spread spread, Error *error) {
    if (!scratch_make(&context->folder, error) ||
        !mailbox_open(&context->mailbox, context->folder.path.text, node_of_launcher(rank),
                      spread.workers, on_unwanted, NULL, error))
        return false;
    context->mailbox.spread = spread;
    stop_signals_watch(&context->signals, &context->mailbox.loop);
    return true;
}

void run_context_close(RunContext *context) {
    scratch_remove(&context->folder); // first, since another launcher may soon kill this one
    mailbox_close(&context->mailbox);
    if (context->signals.descriptor > 0)
        close(context->signals.descriptor);
    *context = (RunContext){0};
}
