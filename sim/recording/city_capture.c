#include "sim/recording/city_capture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agents/city/driver.h"
#include "base/memory.h"

// Speeds are summed as whole numbers, so that the order of the cars does not matter.
typedef struct {
    uint32_t cars, speeds;
} RoadSum;

struct CityCapture {
    const CityFleet *fleet;
    int32_t road_count;      // of the region
    int32_t *roads_of_lanes; // of the region; `road_count` for a lane that is not shown
    float *limits;
    RoadSum *sums; // and one more
    int32_t least_thinning;
    CityFrame *frame;
};

// Time is thinned first, for the cars to fit even if jams double them. Then cars are, and then time
// again, for the roads to fit.
ReplayShape city_capture_shape(const Job *job) {
    enum { MOST_BYTES = 8000000, FEW_STRETCHES = 100, FEW_CARS = 1000 };
    const CityRoads roads = city_roads_make(job);
    const int32_t trips = roads.has_lanes ? job->model.vehicles : 0;
    const int64_t wanted = MIN(trips, 2 * (int64_t)job->city.expected_cars + 100);
    const int32_t road_bytes = city_frame_bytes(roads.count, 0);
    free(roads.roads);
    for (int32_t looks = 1;; looks *= 2) { // for each frame, by the end of the run
        const int32_t stretches = 2 * ((job->ticks - 1) / CITY_LEAP_TICKS / looks / 2 + 1);
        const int32_t room =
            (MOST_BYTES / (stretches + 1) - road_bytes) / (int32_t)sizeof(CityFrameCar);
        if (stretches >= REPLAY_FRAMES ||
            room <= (stretches > FEW_STRETCHES ? wanted : MIN(wanted, FEW_CARS)))
            continue;
        const int32_t cars = MIN(room, trips);
        const int32_t usual_bytes = city_frame_bytes(roads.count, (int32_t)MIN(cars, wanted));
        return (ReplayShape){cars, (city_frame_bytes(roads.count, cars) + 7) / 8 * 8, stretches + 1,
                             .is_of_city = true, .resident_bytes = usual_bytes / job->plan.workers};
    }
}

CityCapture *city_capture_make(const CityFleet *fleet, int32_t worker, ReplayShape shape) {
    const Job *job = fleet->job;
    const Region region = fleet->region;
    const CityRoads roads = city_roads_make(job);
    const int32_t first = city_roads_first_of(&roads, job, worker);
    const int32_t count = city_roads_first_of(&roads, job, worker + 1) - first;
    CityCapture *capture = memory_allocate(1, sizeof *capture);
    *capture = (CityCapture){fleet,
                             count,
                             memory_allocate((size_t)(region.end - region.first), sizeof(int32_t)),
                             memory_allocate((size_t)count, sizeof(float)),
                             memory_allocate((size_t)count + 1, sizeof(RoadSum)),
                             .frame = memory_allocate(1, (size_t)shape.frame_bytes)};
    for (int32_t lane = 0; lane < region.end - region.first; lane++)
        capture->roads_of_lanes[lane] = count;
    for (int32_t index = 0; index < count; index++) {
        const CityRoad road = roads.roads[first + index];
        capture->limits[index] = road.limit;
        for (int32_t number = 0; number < job->city.lanes[road.first_lane].lane_count; number++)
            capture->roads_of_lanes[road.first_lane + number - region.first] = index;
    }
    // Or each of many workers would fill its frames with cars for the monitor to drop.
    while (shape.cars && job->city.expected_cars >> capture->least_thinning > 2 * shape.cars)
        capture->least_thinning++;
    free(roads.roads);
    return capture;
}

void city_capture_free(CityCapture *capture) {
    if (!capture)
        return;
    free(capture->roads_of_lanes);
    free(capture->limits);
    free(capture->sums);
    free(capture->frame);
    free(capture);
}

// Most cars lie wholly on a lane, and then the journey, which is far off in memory, is not read.
static CityFrameCar car_describe(const Job *job, const QfCityCar *car, const QfCityLegs *way) {
    const City *city = &job->city;
    float at_m = car->at_m - 0.5f * car->length_m;
    int32_t index = car->lane;
    float rail_m = city->lanes[index].rail.length_m;
    if (at_m < 0 || (car->flags & QF_CAR_CROSSES)) {
        for (int32_t leg = way->front;; leg--) {
            index = way->legs[leg];
            rail_m = (leg & 1 ? city->connectors[index].rail : city->lanes[index].rail).length_m;
            index += leg & 1 ? job->model.city.lane_count : 0;
            at_m += leg < way->front ? rail_m : 0;
            if (at_m >= 0 || !leg)
                break;
        }
    }
    const float share = at_m > 0 ? MIN(at_m / rail_m, 1) : 0;
    return (CityFrameCar){(uint32_t)car->id,
                          (uint32_t)index % (1U << CITY_RAIL_BITS),
                          (car->flags & QF_CAR_IS_EQUIPPED) != 0,
                          (uint32_t)MIN(car->length_m * 10 + 0.5f, CITY_MOST_LENGTH_DM) &
                              CITY_MOST_LENGTH_DM,
                          (uint16_t)(share * UINT16_MAX),
                          (uint8_t)MIN(car->speed * 3.6f + 0.5f, UINT8_MAX),
                          (uint8_t)MIN(city->types[car->type].width_m * 10 + 0.5f, UINT8_MAX)};
}

static void roads_fill(CityCapture *capture) {
    for (int32_t road = 0; road < capture->road_count; road++) {
        const RoadSum sum = capture->sums[road];
        capture->frame->roads[road] = 0;
        if (!sum.cars)
            continue;
        const float percent = 100.0f / CITY_SPEED_STEPS * (float)sum.speeds /
                              ((float)sum.cars * capture->limits[road]);
        capture->frame->roads[road] =
            (uint16_t)(MIN(sum.cars, CITY_MOST_ROAD_CARS) * (CITY_MOST_PERCENT + 1) +
                       (uint32_t)MIN(percent + 0.5f, CITY_MOST_PERCENT));
    }
    memset(capture->sums, 0, ((size_t)capture->road_count + 1) * sizeof(RoadSum));
}

// A car whose front is in a junction is on no road.
static void frame_fill(CityCapture *capture, int32_t most_cars) {
    const CityFleet *fleet = capture->fleet;
    const Fleet *arrays = &fleet->shard->data.fleet;
    CityFrame *frame = capture->frame;
    *frame = (CityFrame){.tick = fleet->shard->ticks_done,
                         .road_count = capture->road_count,
                         .thinning = capture->least_thinning};
    for (int32_t slot = 0; slot < fleet->used; slot++) {
        const QfCityCar *car = &arrays->city_cars[slot];
        if (!city_car_is_own(car) || !region_has(fleet->region, car->lane))
            continue;
        const uint32_t speed = (uint32_t)(int32_t)(car->speed * CITY_SPEED_STEPS);
        const bool is_on_road = !(car->flags & QF_CAR_CROSSES);
        RoadSum *sum = &capture->sums[capture->roads_of_lanes[car->lane - fleet->region.first]];
        sum->cars += is_on_road;
        sum->speeds += is_on_road * speed;
        frame->driving++;
        frame->standing += car->speed < QF_STANDING_SPEED;
        frame->speeds += speed;
        if (most_cars && city_frame_keeps(frame, (uint32_t)car->id))
            city_frame_add_car(
                frame, car_describe(fleet->job, car, &arrays->city_journeys[slot].way), most_cars);
    }
    roads_fill(capture);
    frame->bytes = city_frame_bytes(frame->road_count, frame->car_count);
}

// The buffer's ticks are the host's looks at the cars. A frame that the next would replace is
// worth making only at the run's end, or for a live page.
void city_capture_look(CityCapture *capture, ReplayBuffer *buffer) {
    const CityFleet *fleet = capture->fleet;
    const int32_t tick = fleet->shard->ticks_done;
    const int32_t look = (tick - fleet->job->run.first_tick) / CITY_LEAP_TICKS;
    const bool is_last = fleet->has_ended || fleet->job->ticks - tick <= CITY_LEAP_TICKS;
    if (tick % CITY_LEAP_TICKS ||
        !(is_last || fleet->job->run.realtime || replay_buffer_keeps(buffer, look)))
        return;
    frame_fill(capture, buffer->shape.cars);
    replay_buffer_add(buffer, look, capture->frame);
}
