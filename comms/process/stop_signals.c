#include "comms/process/stop_signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

sigset_t stop_signal_set(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGQUIT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // as under nohup
        sigaddset(&set, SIGHUP);
    return set;
}

Status status_of_signal(int signal_number) {
    return signal_number == SIGINT ? STATUS_INTERRUPTED : STATUS_TERMINATED;
}

bool stop_signal_check(int signal_number, Error *error) {
    return !signal_number || FAIL(error, status_of_signal(signal_number), "%s", "");
}

void stop_signals_block(void) {
    const sigset_t set = stop_signal_set();
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void on_stop_signal(uv_poll_t *poll, int status, int events) {
    StopSignals *signals = poll->data;
    struct signalfd_siginfo info;
    while (read(signals->descriptor, &info, sizeof info) == sizeof info)
        signals->received = (int)info.ssi_signo;
}

void stop_signals_watch(StopSignals *signals, uv_loop_t *loop) {
    const sigset_t set = stop_signal_set();
    signals->descriptor = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (uv_poll_init(loop, &signals->poll, signals->descriptor) == 0)
        uv_poll_start(&signals->poll, UV_READABLE, on_stop_signal);
    signals->poll.data = signals;
}
