#include "sim/solo.h"

#include <sys/param.h>

#include "sim/contact_scan.h"
#include "sim/line_up.h"
#include "sim/tally.h"

bool solo_run(const Job *job, Shard *shard, ShardOptions options, FleetTotals *totals,
              Error *error) {
    Job alone = *job;
    alone.plan.workers = 1;
    const LineUp line_up = line_up_plan(&alone, 0);
    ContactScan scan = contact_scan_make(&alone, line_up.block, shard);
    bool ok = line_up_build(&alone, &line_up, &shard->data, error) &&
              (shard->backend ? shard_load(shard, error) : shard_open(shard, options, error));
    const int32_t leap = !ok || job->zones.count ? 1 : shard_leap_ticks(shard);
    for (int32_t tick = 0, count = 0; ok && tick < job->ticks; tick += count) {
        count = MIN(leap, job->ticks - tick);
        ok = contact_scan_leap(&scan, tick, count, error);
    }
    ok = ok && contact_scan_finish(&scan, error) &&
         tally_shard(&alone, line_up.block, shard, &scan.contacts, totals, error);
    contact_scan_free(&scan);
    shard_unload(shard);
    return ok;
}

bool solo_fingerprint(const Job *job, ShardOptions options, uint64_t *fingerprint, Error *error) {
    Shard shard = {0};
    FleetTotals totals = {0};
    const bool ok = solo_run(job, &shard, options, &totals, error);
    *fingerprint = totals.fingerprint;
    shard_close(&shard);
    return ok;
}
