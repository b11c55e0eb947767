#include "sim/worker/region_exchange.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// Each worker also has a link to one of half its number, so that news of the run's end reaches all
// within a few ticks, however the regions lie.
static bool are_related(int32_t a, int32_t b) {
    return a == (b - 1) / 2 || b == (a - 1) / 2;
}

RegionExchange region_exchange_make(const Job *job, int32_t worker, CityFleet *fleet) {
    const QfCityModel *sizes = &job->model.city;
    const int32_t workers = job->plan.workers;
    RegionExchange exchange = {.fleet = fleet};
    if (workers == 1)
        return exchange;
    bool *own = region_needs(&job->city, sizes, region_of(&job->city, sizes, &job->plan, worker));
    exchange.shared_lanes = memory_allocate((size_t)sizes->lane_count, sizeof(bool));
    for (int32_t other = 0; other < workers; other++) {
        if (other == worker)
            continue;
        const Region region = region_of(&job->city, sizes, &job->plan, other);
        bool *needs = region_needs(&job->city, sizes, region);
        bool is_peer = are_related(worker, other);
        for (int32_t lane = 0; lane < sizes->lane_count; lane++) {
            is_peer |= needs[lane] && own[lane];
            exchange.shared_lanes[lane] |= needs[lane];
        }
        if (is_peer)
            APPEND(exchange.peers, exchange.peer_count) = (RegionPeer){other, region, needs};
        else
            free(needs);
    }
    free(own);
    return exchange;
}

void region_exchange_free(RegionExchange *exchange) {
    for (size_t i = 0; i < exchange->peer_count; i++)
        free(exchange->peers[i].needs);
    free(exchange->peers);
    free(exchange->shared_lanes);
    free(exchange->batch);
}

// A car is followed by its journey and its equipment, where the receiver would read those.
typedef struct {
    size_t journey, equipment;
} RecordSizes;

static RecordSizes record_sizes(const Job *job, const QfCityCar *car, Region receiver) {
    const bool is_whole = region_has(receiver, car->lane);
    const bool is_read = (car->flags & (QF_CAR_HOLDS | QF_CAR_ASKS)) ||
                         (car->stood_ticks + 1) * job->tick_s >= QF_GRIDLOCK_S;
    const size_t equipment =
        is_whole ? (size_t)job->model.city.equipment_words * sizeof(uint64_t) : sizeof(QfEquipment);
    return (RecordSizes){is_whole || is_read ? sizeof(QfCityJourney) : 0,
                         car->flags & QF_CAR_IS_EQUIPPED ? equipment : 0};
}

static size_t record_most_bytes(const Job *job) {
    return sizeof(QfCityCar) + sizeof(QfCityJourney) +
           (size_t)job->model.city.equipment_words * sizeof(uint64_t);
}

size_t region_exchange_most_bytes(const Job *job) {
    return sizeof(CityActivity) + (size_t)job->model.city.slots * record_most_bytes(job);
}

size_t region_exchange_pack(RegionExchange *exchange, size_t peer) {
    const CityFleet *fleet = exchange->fleet;
    const ShardData *data = &fleet->shard->data;
    const RegionPeer *to = &exchange->peers[peer];
    const size_t most =
        sizeof(CityActivity) + (size_t)fleet->shared_count * record_most_bytes(fleet->job);
    if (most > exchange->capacity) {
        exchange->capacity = 2 * most;
        exchange->batch = memory_required(realloc(exchange->batch, exchange->capacity));
    }
    char *end = mempcpy(exchange->batch, &fleet->activity, sizeof(CityActivity));
    for (int32_t i = fleet->shared_count - 1; i >= 0; i--) {
        const int32_t slot = fleet->shared_slots[i];
        const QfCityCar *car = &data->fleet.city_cars[slot];
        if (!to->needs[car->lane])
            continue;
        const RecordSizes sizes = record_sizes(fleet->job, car, to->region);
        end = mempcpy(end, car, sizeof *car);
        end = mempcpy(end, &data->fleet.city_journeys[slot], sizes.journey);
        end = mempcpy(end, city_equipment(data, slot), sizes.equipment);
    }
    return (size_t)(end - exchange->batch);
}

void region_exchange_hand_over(RegionExchange *exchange) {
    const CityFleet *fleet = exchange->fleet;
    for (int32_t i = 0; i < fleet->shared_count; i++) {
        QfCityCar *car = &fleet->shard->data.fleet.city_cars[fleet->shared_slots[i]];
        car->flags |= region_has(fleet->region, car->lane) ? 0 : QF_CAR_IS_GHOST;
    }
}

static bool batch_refuse(Error *error) {
    return FAIL(error, STATUS_FAILED, "a batch of cars is cut short");
}

bool region_exchange_unpack(RegionExchange *exchange, const char *batch, size_t size,
                            Error *error) {
    CityFleet *fleet = exchange->fleet;
    const ShardData *data = &fleet->shard->data;
    const char *end = batch + size;
    CityActivity news;
    if (size < sizeof news)
        return batch_refuse(error);
    memcpy(&news, batch, sizeof news);
    fleet->activity.has_cars |= news.has_cars;
    fleet->activity.has_motion |= news.has_motion;
    for (batch += sizeof news; (size_t)(end - batch) >= sizeof(QfCityCar);) {
        const int32_t slot = city_fleet_take_slot(fleet, error);
        if (slot == QF_NONE)
            return false;
        QfCityCar *car = memcpy(&data->fleet.city_cars[slot], batch, sizeof *car);
        const RecordSizes sizes = record_sizes(fleet->job, car, fleet->region);
        batch += sizeof *car;
        if ((size_t)(end - batch) < sizes.journey + sizes.equipment)
            return batch_refuse(error);
        memcpy(&data->fleet.city_journeys[slot], batch, sizes.journey);
        memcpy(city_equipment(data, slot), batch + sizes.journey, sizes.equipment);
        batch += sizes.journey + sizes.equipment;
        car->flags |= QF_CAR_IS_NEW | (region_has(fleet->region, car->lane) ? 0 : QF_CAR_IS_GHOST);
        car->listed = QF_NONE;
        fleet->has_new = true;
    }
    return batch == end || batch_refuse(error);
}
