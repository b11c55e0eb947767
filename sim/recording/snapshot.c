#include "sim/recording/snapshot.h"

#include <string.h>

#include "sim/recording/city_snapshot.h"

bool snapshot_is_due(const Job *job, int64_t step) {
    if (step % job->model.steps_per_tick == 0)
        return true;
    if (!job->run.recorded_beams)
        return false;
    for (int32_t i = 0; i < job->exception_count; i++)
        if (qf_scan_is_due(&job->exceptions[i].equipment.lidar, step))
            return true;
    return qf_scan_is_due(&job->equipment.lidar, step);
}

size_t snapshot_car_bytes(const Job *job) {
    return car_view_size(job->run.recorded_links) + (size_t)job->run.recorded_beams * sizeof(float);
}

size_t snapshot_most_bytes(const Job *job, int32_t worker) {
    if (!job->run.recording)
        return 0;
    return qf_in_city(&job->model) ? (size_t)job->model.city.slots * city_snapshot_car_bytes(job)
                                   : (size_t)plan_block_in_first_world(&job->plan, worker).count *
                                         snapshot_car_bytes(job);
}

const float *snapshot_scan(const Job *job, const CarView *car) {
    return (const float *)&car_view_inbox(car)[job->run.recorded_links];
}

bool snapshot_take(const Job *job, Shard *shard, Moment now, int32_t cars, char *snapshot,
                   Error *error) {
    const float *scans = shard->data.fleet.scans; // a row for each car, in order
    const size_t beams = (size_t)job->run.recorded_beams;
    if (!shard_perceive(shard, now, error) || !car_view_pull(shard, cars, error) ||
        !shard_pull(shard, BUFFER_scans, scans, cars * beams * sizeof *scans, error))
        return false;
    for (int32_t car = 0; car < cars; car++) {
        CarView *view = (CarView *)(snapshot + car * snapshot_car_bytes(job));
        car_view_take(&shard->data, car, job->run.recorded_links, view);
        if (beams)
            memcpy((char *)view + car_view_size(job->run.recorded_links), scans + car * beams,
                   beams * sizeof *scans);
    }
    return true;
}
