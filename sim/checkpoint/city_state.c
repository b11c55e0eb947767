// The cars of a city. Lanes are saved by their order in the network's file, connectors by that of
// the lanes that they leave, and a route's step counts from its start. Lists are not saved, since
// they follow from the cars.

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/checkpoint/city_columns.h"
#include "sim/checkpoint/saved_state.h"

enum { PART_SLOTS = 2048 };

// Between the job's numbers and those that are saved.
typedef struct {
    int32_t count;
    int32_t *saved, *own;
} Numbering;

struct CityState {
    CityFleet *fleet;
    Numbering rails[2]; // of lanes, and of connectors
};

static int lane_compare(const void *first, const void *second, void *lanes) {
    const QfCityLane *a = (const QfCityLane *)lanes + *(const int32_t *)first;
    const QfCityLane *b = (const QfCityLane *)lanes + *(const int32_t *)second;
    return a->edge != b->edge ? a->edge - b->edge : a->number - b->number;
}

static Numbering numbering_make(int32_t count) {
    return (Numbering){count, memory_allocate((size_t)count, sizeof(int32_t)),
                       memory_allocate((size_t)count, sizeof(int32_t))};
}

CityState *city_state_open(CityFleet *fleet) {
    QfCityLane *all = fleet->job->city.lanes;
    const Numbering lanes = numbering_make(fleet->job->model.city.lane_count);
    const Numbering connectors = numbering_make(fleet->job->model.city.connector_count);
    for (int32_t lane = 0; lane < lanes.count; lane++)
        lanes.own[lane] = lane;
    qsort_r(lanes.own, (size_t)lanes.count, sizeof(int32_t), lane_compare, all);
    for (int32_t saved = 0, next = 0; saved < lanes.count; saved++) {
        const QfCityLane *lane = &all[lanes.own[saved]];
        lanes.saved[lanes.own[saved]] = saved;
        for (int32_t way = lane->first_next; way < lane->first_next + lane->next_count; way++) {
            connectors.own[next] = way;
            connectors.saved[way] = next++;
        }
    }
    CityState *state = memory_allocate(1, sizeof *state);
    *state = (CityState){fleet, {lanes, connectors}};
    return state;
}

void city_state_close(CityState *state) {
    for (size_t i = 0; state && i < COUNT_OF(state->rails); i++) {
        free(state->rails[i].saved);
        free(state->rails[i].own);
    }
    free(state);
}

// `equipment` is NULL for a car that has none.
typedef struct {
    QfCityCar *car;
    QfCityJourney *journey;
    QfEquipment *equipment;
    int32_t row, equipped_row;
} SavedCar;

static void equipment_move(StateTransfer *transfer, const Model *model, const SavedCar *cars,
                           int32_t count, int32_t equipped) {
    const int32_t neighbours = QF_FIRST_LINK + model->network.link_count;
    const struct {
        const StateTable *table;
        int32_t rows;
        size_t offset, size;
    } parts[] = {{&equipment_table, 1, 0, sizeof(QfEquipment)},
                 {&neighbour_table, neighbours, sizeof(QfEquipment), sizeof(QfNeighbour)},
                 {&flight_table, model->network.link_count * model->city.flight_ticks,
                  sizeof(QfEquipment) + (size_t)neighbours * sizeof(QfNeighbour),
                  sizeof(QfFlight)}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (const SavedCar *own = cars; own < cars + count; own++)
            for (int32_t row = 0; own->equipment && row < parts[i].rows; row++)
                state_row_add(transfer,
                              (char *)own->equipment + parts[i].offset + row * parts[i].size, 0,
                              own->equipped_row * parts[i].rows + row);
        state_table_move(transfer, parts[i].table, equipped * parts[i].rows);
    }
}

static void cars_move(StateTransfer *transfer, const Model *model, const SavedCar *cars,
                      int32_t count, int32_t rows, int32_t equipped) {
    for (const SavedCar *own = cars; own < cars + count; own++)
        state_row_add(transfer, own->car, 0, own->row);
    state_table_move(transfer, &car_table, rows);
    for (const SavedCar *own = cars; own < cars + count; own++)
        state_row_add(transfer, own->journey, 0, own->row);
    state_table_move(transfer, &journey_table, rows);
    equipment_move(transfer, model, cars, count, equipped);
}

static void totals_move(StateTransfer *transfer, FleetTotals *totals) {
    ContactList *contacts = &totals->contacts;
    if (transfer->is_restoring)
        contacts->count = MIN(state_transfer_rows(transfer, &contact_table), LISTED_CONTACTS);
    state_array_move(transfer, &total_table, totals, 0, 1);
    state_array_move(transfer, &contact_table, contacts->items, sizeof(Contact),
                     (int32_t)contacts->count);
    for (int32_t row = 0; row <= LISTED_POSITIONS; row++)
        state_row_add(transfer, row ? &totals->positions[row - 1] : &totals->all, 0, row);
    state_table_move(transfer, &car_total_table, 1 + LISTED_POSITIONS);
}

// The first part has what is not of any one car.
int32_t city_state_part_count(const CityState *state) {
    return 1 + howmany(state->fleet->used, PART_SLOTS);
}

static void region_save(CityFleet *fleet, StateTransfer *transfer) {
    for (int32_t i = 0; i < fleet->full_count; i++)
        state_row_add(transfer, &fleet->queues[fleet->full_queues[i]].held_trip, 0, i);
    state_table_move(transfer, &held_table, fleet->full_count);
    state_array_move(transfer, &activity_table, fleet, 0, 1);
    totals_move(transfer, fleet->arrived);
}

static void slots_save(const CityState *state, int32_t first, StateTransfer *transfer) {
    const ShardData *data = &state->fleet->shard->data;
    QfCityCar *cars = memory_allocate(PART_SLOTS, sizeof *cars);
    QfCityJourney *journeys = memory_allocate(PART_SLOTS, sizeof *journeys);
    SavedCar *saved = memory_allocate(PART_SLOTS, sizeof *saved);
    int32_t count = 0;
    int32_t equipped = 0;
    for (int32_t slot = first; slot < MIN(first + PART_SLOTS, state->fleet->used); slot++) {
        if (!data->fleet.city_cars[slot].flags)
            continue;
        QfCityCar *car = memcpy(&cars[count], &data->fleet.city_cars[slot], sizeof *car);
        QfCityLegs *way = &journeys[count].way;
        const bool is_equipped = car->flags & QF_CAR_IS_EQUIPPED;
        journeys[count] = data->fleet.city_journeys[slot];
        car->flags &= ~(uint32_t)(QF_CAR_IS_NEW | QF_CAR_HAS_LOOKED);
        car->lane = state->rails[0].saved[car->lane];
        way->step -= state->fleet->job->city.trips[car->id].first_step;
        for (int32_t leg = 0; leg < QF_CITY_LEGS; leg++)
            way->legs[leg] = leg < way->count ? state->rails[leg % 2].saved[way->legs[leg]] : 0;
        saved[count] = (SavedCar){car, &journeys[count],
                                  is_equipped ? (QfEquipment *)city_equipment(data, slot) : NULL,
                                  count, equipped};
        count++;
        equipped += is_equipped;
    }
    cars_move(transfer, &data->model, saved, count, count, equipped);
    free(saved);
    free(journeys);
    free(cars);
}

void city_state_save(const CityState *state, int32_t part, Bytes *to) {
    StateTransfer transfer = {0};
    if (part)
        slots_save(state, (part - 1) * PART_SLOTS, &transfer);
    else
        region_save(state->fleet, &transfer);
    state_transfer_save(&transfer, json_pack("{ss}", "kind", "city"), to);
}

static bool number_check(StateTransfer *transfer, int32_t number, int32_t count) {
    return !transfer->failure.status &&
           ((number >= 0 && number < count) ||
            FAIL(&transfer->failure, STATUS_BAD_INPUT, "the checkpoint is of another city"));
}

// Every region learns what any had heard. The first takes over the totals.
static void region_restore(CityFleet *fleet, StateTransfer *transfer) {
    const int32_t count = state_transfer_rows(transfer, &held_table);
    int32_t *held = memory_allocate((size_t)count, sizeof *held);
    FleetTotals *totals = memory_allocate(1, sizeof *totals);
    CityFleet saved = {0};
    state_array_move(transfer, &held_table, held, sizeof *held, count);
    for (int32_t i = 0; i < count && number_check(transfer, held[i], fleet->next_trip); i++)
        city_trip_hold(fleet, held[i]);
    state_array_move(transfer, &activity_table, &saved, 0, 1);
    fleet->activity.has_cars |= saved.activity.has_cars;
    fleet->activity.has_motion |= saved.activity.has_motion;
    fleet->motion_tick = saved.motion_tick;
    totals_move(transfer, totals);
    if (totals->all.collisions) {
        totals->collided_shared_worlds[0] = 1;
        world_list_add(&totals->collided_list, 0);
    }
    if (fleet->is_first)
        fleet_totals_merge(fleet->arrived, totals);
    free(totals);
    free(held);
}

static void numbers_restore(const CityState *state, const SavedCar *own, StateTransfer *transfer) {
    QfCityLegs *way = &own->journey->way;
    own->car->lane = state->rails[0].own[own->car->lane];
    own->car->counted_tick = state->fleet->shard->ticks_done;
    way->step += state->fleet->job->city.trips[own->car->id].first_step;
    for (int32_t leg = 0; leg < MIN(way->count, QF_CITY_LEGS); leg++)
        if (number_check(transfer, way->legs[leg], state->rails[leg % 2].count))
            way->legs[leg] = state->rails[leg % 2].own[way->legs[leg]];
}

// Each car of its region is first set up as its trip begins.
static void slots_restore(const CityState *state, StateTransfer *transfer) {
    CityFleet *fleet = state->fleet;
    const ShardData *data = &fleet->shard->data;
    const int32_t rows = state_transfer_rows(transfer, &car_table);
    QfCityCar *cars = memory_allocate((size_t)rows, sizeof *cars);
    SavedCar *saved = memory_allocate((size_t)rows, sizeof *saved);
    int32_t count = 0;
    int32_t equipped = 0;
    state_array_move(transfer, &car_table, cars, sizeof *cars, rows);
    for (int32_t row = 0; row < rows && number_check(transfer, cars[row].id, fleet->next_trip) &&
                          number_check(transfer, cars[row].lane, state->rails[0].count);
         row++) {
        const bool is_equipped = fleet->job->city.trips[cars[row].id].is_equipped;
        const int32_t slot = region_has(fleet->region, state->rails[0].own[cars[row].lane])
                                 ? city_trip_place(fleet, cars[row].id, &transfer->failure)
                                 : QF_NONE;
        if (slot != QF_NONE)
            saved[count++] = (SavedCar){
                &data->fleet.city_cars[slot], &data->fleet.city_journeys[slot],
                is_equipped ? (QfEquipment *)city_equipment(data, slot) : NULL, row, equipped};
        equipped += is_equipped;
    }
    cars_move(transfer, &data->model, saved, count, rows, equipped);
    for (int32_t i = 0; i < count && !transfer->failure.status; i++)
        numbers_restore(state, &saved[i], transfer);
    free(saved);
    free(cars);
}

bool city_state_restore(CityState *state, const Section *section, Error *error) {
    StateTransfer transfer = state_transfer_open(section);
    if (state_transfer_rows(&transfer, &activity_table))
        region_restore(state->fleet, &transfer);
    else
        slots_restore(state, &transfer);
    return state_transfer_close(&transfer, error);
}
