// What a node knows of one on another host: that nothing between them was lost, and how their
// clocks differ.
//
// A message's lag is the receiver's clock at arrival less the sender's at sending: the time under
// way plus the clocks' offset. Each end tells the other the least lag that it has lately seen. The
// two sum to the shortest round trip, and half their difference is the offset, to within half that
// round trip.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_LAG INT64_MAX

// It follows each message between hosts.
typedef struct {
    int64_t hop; // the node that sent it over this link
    uint64_t number, sent_ns;
    int64_t least_lag_ns;
} MessageTrailer;

// All zero to begin with.
typedef struct {
    uint64_t sent, received;
    int64_t least_lag_ns[2]; // in this period and the last, so that drift is followed
    uint64_t period_began_ns, period_messages;
    int64_t their_least_lag_ns;
} Remote;

MessageTrailer remote_stamp(Remote *remote, int32_t own_node, uint64_t now_ns);

// False if an earlier message never came.
bool remote_receive(Remote *remote, MessageTrailer trailer, uint64_t now_ns);

// NaN until messages have gone both ways.
double remote_round_trip_ns(const Remote *remote);

// A time on its clock, on ours.
uint64_t remote_time_here(const Remote *remote, uint64_t their_ns);
