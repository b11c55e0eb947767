#include "sim/recording/trip_table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/csv_row.h"
#include "base/memory.h"

bool trip_table_check(const Scenario *scenario, Error *error) {
    return qf_in_city(&scenario->job.model) ||
           FAIL(error, STATUS_BAD_INPUT,
                "--trips lists the trips of a city, and this scenario has no network.file; "
                "--record FILE.csv shows when each of its cars is on the road");
}

TripTable trip_table_begin(const Scenario *scenario, Bytes *text) {
    bytes_print(text, "vehicle,depart,arrival,duration,depart_delay,distance,type,equipped,"
                      "lane_changes,longest_wait\n");
    return (TripTable){
        scenario, .ticks = memory_allocate((size_t)scenario->job.plan.workers, sizeof(int32_t))};
}

static void row_add(const Scenario *scenario, const CityArrival *arrival, Bytes *text) {
    const Job *job = &scenario->job;
    const SumoTrip *given = &scenario->demand.trips[arrival->id];
    const double depart_s = job->city.begin_s + arrival->entry_tick * job->tick_s;
    char *name = sumo_trip_name(&scenario->demand, arrival->id);
    char *vehicle = csv_cell_of(name);
    char *type = csv_cell_of(scenario->demand.types[given->type].id);
    bytes_print(text, "%s,%.12g,%.12g,%.12g,%.12g,%.3f,%s,%d,%d,%.12g\n", vehicle, depart_s,
                job->city.begin_s + arrival->tick * job->tick_s,
                (arrival->tick - arrival->entry_tick) * job->tick_s,
                depart_s > given->depart_s ? round(1e6 * (depart_s - given->depart_s)) / 1e6 : 0,
                arrival->distance_m, type, job->city.trips[arrival->id].is_equipped,
                arrival->lane_changes, arrival->longest_wait_ticks * job->tick_s);
    free(name);
    free(vehicle);
    free(type);
}

static int arrival_compare(const void *first, const void *second) {
    const CityArrival *a = first;
    const CityArrival *b = second;
    return a->tick != b->tick ? a->tick - b->tick : a->id - b->id;
}

void trip_table_add(TripTable *table, int32_t worker, const TripBatch *batch, size_t size,
                    Bytes *text) {
    for (size_t i = 0; i < (size - sizeof *batch) / sizeof(CityArrival); i++)
        APPEND(table->waiting, table->waiting_count) = batch->arrivals[i];
    table->ticks[worker] = batch->tick;
    if (!table->waiting_count)
        return;
    int32_t tick = batch->tick;
    for (int32_t other = 0; other < table->scenario->job.plan.workers; other++)
        tick = MIN(tick, table->ticks[other]);
    size_t kept = 0;
    CityArrival *ready = NULL;
    size_t ready_count = 0;
    for (size_t i = 0; i < table->waiting_count; i++)
        if (table->waiting[i].tick <= tick)
            APPEND(ready, ready_count) = table->waiting[i];
        else
            table->waiting[kept++] = table->waiting[i];
    table->waiting_count = kept;
    if (ready)
        qsort(ready, ready_count, sizeof *ready, arrival_compare);
    for (size_t i = 0; i < ready_count; i++)
        row_add(table->scenario, &ready[i], text);
    free(ready);
}

void trip_table_free(TripTable *table) {
    free(table->ticks);
    free(table->waiting);
}
