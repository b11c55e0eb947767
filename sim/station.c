#include "sim/station.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "monitor/host.h"

// Not PR_SET_PDEATHSIG, which fires when the parent's spawning thread ends.
static void *parent_follow(void *argument) {
    const struct timespec pause = clock_to_timespec(200 * NS_PER_MS);
    while (getppid() == *(const int *)argument)
        nanosleep(&pause, NULL);
    kill(getpid(), SIGTERM);
    return NULL;
}

void station_enter(bool follows_parent) {
    static int parent;
    pthread_t thread;
    parent = getppid();
    prctl(PR_SET_NAME, LAUNCHER_NAME);
    stop_signals_block();
    host_raise_open_files();
    if (follows_parent && pthread_create(&thread, NULL, parent_follow, &parent) == 0)
        pthread_detach(thread);
}

static void on_unwanted(void *owner, const Message *message) {
}

void station_serve(Station *station, MessageHandler *handler, void *owner) {
    station->mailbox.handler = handler ? handler : on_unwanted;
    station->mailbox.owner = owner;
}

bool station_open(Station *station, int32_t rank, Spread spread, Error *error) {
    if (!scratch_make(&station->folder, error) ||
        !mailbox_open(&station->mailbox, station->folder.path.text, node_of_launcher(rank),
                      spread.workers, on_unwanted, NULL, error))
        return false;
    station->mailbox.spread = spread;
    stop_signals_watch(&station->signals, &station->mailbox.loop);
    return true;
}

void station_close(Station *station) {
    scratch_remove(&station->folder); // first, since another launcher may soon kill this one
    mailbox_close(&station->mailbox);
}
