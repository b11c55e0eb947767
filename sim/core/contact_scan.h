// Takes from a shard the movements in which a contact may have begun. In a world that the shard has
// whole, it also finds those contacts.
//
// The kernel knows that a car was close over a tick only once it has sensed at the next. So the
// scan is a tick behind, and the last tick needs one of its own. On a network it gets none, since
// no worker knows where the others' cars came to in it.
#pragma once

#include "gpu/shard.h"
#include "sim/core/contacts.h"

typedef struct {
    const Job *job;
    Block block;
    Shard *shard;
    uint32_t close_count;  // as last seen
    int32_t finished_tick; // up to which contact_scan_finish has looked
    Movements movements;   // in a part of a world, they gather here for the caller to take
    Contacts contacts;
} ContactScan;

ContactScan contact_scan_make(const Job *job, Block block, Shard *shard);
void contact_scan_free(ContactScan *scan);

// After each single tick has been stepped.
bool contact_scan_tick(ContactScan *scan, Error *error);

// Or in its place, once that tick has been perceived, and before it is stepped.
bool contact_scan_perceived(ContactScan *scan, Error *error);

// In place of shard_leap over several ticks, with the scans that it needs. Not with zones.
bool contact_scan_leap(ContactScan *scan, int32_t tick, int32_t count, Error *error);

// Catches up with the shard, which may then go on.
bool contact_scan_finish(ContactScan *scan, Error *error);
