#include "comms/transport/remote.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

#define PERIOD_NS (4 * NS_PER_S)
enum { LEAST_PERIOD_MESSAGES = 16 };

static int64_t least_lag_ns(const Remote *remote) {
    return remote->received ? MIN(remote->least_lag_ns[0], remote->least_lag_ns[1]) : NO_LAG;
}

MessageTrailer remote_stamp(Remote *remote, int32_t own_node, uint64_t now_ns) {
    return (MessageTrailer){own_node, remote->sent++, now_ns, least_lag_ns(remote)};
}

bool remote_receive(Remote *remote, MessageTrailer trailer, uint64_t now_ns) {
    if (trailer.number != remote->received)
        return false;
    if (!remote->received || (now_ns - remote->period_began_ns >= PERIOD_NS &&
                              remote->period_messages >= LEAST_PERIOD_MESSAGES)) {
        remote->least_lag_ns[1] = remote->received ? remote->least_lag_ns[0] : NO_LAG;
        remote->least_lag_ns[0] = NO_LAG;
        remote->period_began_ns = now_ns;
        remote->period_messages = 0;
    }
    remote->received++;
    remote->period_messages++;
    remote->least_lag_ns[0] = MIN(remote->least_lag_ns[0], (int64_t)(now_ns - trailer.sent_ns));
    remote->their_least_lag_ns = trailer.least_lag_ns;
    return true;
}

double remote_round_trip_ns(const Remote *remote) {
    if (!remote->received || remote->their_least_lag_ns == NO_LAG)
        return NAN;
    const uint64_t sum_ns = (uint64_t)least_lag_ns(remote) + (uint64_t)remote->their_least_lag_ns;
    return fmax((double)(int64_t)sum_ns, 0); // drift can take it below zero
}

uint64_t remote_time_here(const Remote *remote, uint64_t their_ns) {
    const double under_way_ns = fmax(remote_round_trip_ns(remote) / 2, 0);
    return their_ns + (uint64_t)least_lag_ns(remote) - (uint64_t)under_way_ns;
}
