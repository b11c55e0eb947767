#include "sim/station.h"

#include <sys/prctl.h>

#include "monitor/host.h"

void station_enter(void) {
    prctl(PR_SET_NAME, LAUNCHER_NAME);
    stop_signals_block();
    host_raise_open_files();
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
