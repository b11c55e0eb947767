// The cars of a route or a map. A section has a run of cars, numbered across worlds, and its tables
// have their rows in that order. What follows from the job is not saved.

#include <stdlib.h>
#include <sys/param.h>

#include "agents/models/radio.h"
#include "base/memory.h"
#include "base/search.h"
#include "sim/checkpoint/fleet_columns.h"
#include "sim/checkpoint/saved_state.h"

// A slot of the shard, and the car of the section that is in it.
typedef struct {
    int32_t slot, car; // the latter counts from the section's first
    bool is_ghost;
} Occupant;

typedef struct {
    StateTransfer transfer;
    const Simulation *simulation;
    const ShardData *data;
    Block cars;
    int32_t *first_links; // of each of those, among all theirs; and then their count
    Occupant *occupants;
    size_t count;
} Part;

#define EACH_OWN(own, part)                                                                        \
    for (const Occupant *own = (part)->occupants;                                                  \
         (own) < (part)->occupants + (part)->count && !(own)->is_ghost; (own)++)

static Part part_begin(const Simulation *simulation, Block cars, StateTransfer transfer) {
    const Topology *topology = &simulation->job->plan.topology;
    const Part part = {transfer, simulation, &simulation->shard.data, cars,
                       .first_links = memory_allocate((size_t)cars.count + 1, sizeof(int32_t))};
    for (int32_t car = 0; car < cars.count; car++)
        part.first_links[car + 1] =
            part.first_links[car] +
            topology_sender_count(topology, (cars.first + car) % topology->vehicles);
    return part;
}

static void occupant_add(Part *part, int32_t slot, int32_t car, bool is_ghost) {
    if (car >= part->cars.first && car < part->cars.first + part->cars.count)
        APPEND(part->occupants, part->count) = (Occupant){slot, car - part->cars.first, is_ghost};
}

static void own_cars_add(Part *part) {
    const Block block = part->simulation->block;
    const int32_t end = MIN(block.first + block.count, part->cars.first + part->cars.count);
    for (int32_t car = MAX(block.first, part->cars.first); car < end; car++)
        occupant_add(part, layout_slot(part->data->shape.layout, car - block.first), car, false);
}

// On a route these are stepped too, and would hold up a leap if they were left at the start. A
// spare world takes the state of the last, and a spare lane that of the last car.
static void spare_cars_add(Part *part) {
    const ShardShape shape = part->data->shape;
    const int32_t end = part->simulation->block.first + shape.cars;
    const int32_t vehicles = part->data->model.vehicles;
    for (int32_t spare = shape.cars;
         !qf_on_network(&part->data->model) && spare < shard_first_ghost_slot(shape); spare++)
        occupant_add(part, layout_slot(shape.layout, spare),
                     spare < layout_grouped_cars(shape.layout) ? end - vehicles + spare % vehicles
                                                               : end - 1,
                     false);
}

// `rows` for each car, which are tiles or structs of `row_bytes`.
static void buffer_move(Part *part, const StateTable *table, Buffer buffer, bool is_tiled,
                        int32_t rows, size_t row_bytes) {
    char *start = shard_data_buffer(part->data, buffer);
    if (!part->data->bytes[buffer])
        return;
    EACH_OWN(own, part) {
        const size_t index = (size_t)(is_tiled ? own->slot / TILE_LANES : own->slot);
        for (int32_t row = 0; row < rows; row++)
            state_row_add(&part->transfer, start + (index * rows + row) * row_bytes,
                          is_tiled ? own->slot % TILE_LANES : 0, own->car * rows + row);
    }
    state_table_move(&part->transfer, table, part->cars.count * rows);
}

static int32_t link_count(const Part *part, const Occupant *own) {
    return part->first_links[own->car + 1] - part->first_links[own->car];
}

// `rows` tiles for each link.
static void links_move(Part *part, const StateTable *table, Buffer buffer, int32_t rows,
                       size_t tile_bytes) {
    char *start = shard_data_buffer(part->data, buffer);
    if (!part->data->bytes[buffer])
        return;
    EACH_OWN(own, part) {
        const size_t first = (size_t)part->data->fleet.plans[own->slot / TILE_LANES].first_inbox;
        for (int32_t row = 0; row < link_count(part, own) * rows; row++)
            state_row_add(&part->transfer, start + (first * rows + row) * tile_bytes,
                          own->slot % TILE_LANES, part->first_links[own->car] * rows + row);
    }
    state_table_move(&part->transfer, table, part->first_links[part->cars.count] * rows);
}

// A ring has the rows of the latest tick, and then those of each before it. Ghosts have theirs too.
static void ring_move(Part *part, const StateTable *table, Buffer ring) {
    const ShardData *data = part->data;
    const int32_t vehicles = data->model.vehicles;
    const int32_t first_world = part->simulation->block.first / vehicles;
    const int32_t now = part->simulation->shard.ticks_done;
    const int32_t ages = MIN(data->model.radio.history_ticks, now + 1);
    if (!data->bytes[ring])
        return;
    for (const Occupant *own = part->occupants; own < part->occupants + part->count; own++) {
        const int32_t car = part->cars.first + own->car;
        for (int32_t age = 0, row = own->car; age < ages; age++, row += part->cars.count) {
            if (ring == BUFFER_presences)
                state_row_add(&part->transfer,
                              qf_presences_at(&data->model, &data->fleet,
                                              car / vehicles - first_world, now - age) +
                                  car % vehicles,
                              0, row);
            else if (ring == BUFFER_outlines)
                state_row_add(&part->transfer,
                              outlines_at(&data->model, &data->fleet, now - age) + own->slot, 0,
                              row);
            else
                state_row_add(&part->transfer, shard_ring_tile(data, ring, now - age, own->slot),
                              own->slot % TILE_LANES, row);
        }
    }
    state_table_move(&part->transfer, table, part->cars.count * ages);
}

static void scans_move(Part *part) {
    const ShardData *data = part->data;
    const int32_t beams = data->model.surroundings.most_beams;
    EACH_OWN(own, part) {
        const int32_t row = layout_car(data->shape.layout, own->slot);
        for (int32_t beam = 0; beam < beams && row < data->shape.cars; beam++)
            state_row_add(&part->transfer, &data->fleet.scans[(size_t)row * beams + beam], 0,
                          own->car * beams + beam);
    }
    state_table_move(&part->transfer, &scan_table, part->cars.count * beams);
}

static void tables_move(Part *part) {
    const Model *model = &part->data->model;
    buffer_move(part, &car_table, BUFFER_cars, true, 1, sizeof(CarTile));
    ring_move(part, &beacon_table, BUFFER_beacons);
    links_move(part, &inbox_table, BUFFER_inboxes, 1, sizeof(InboxTile));
    buffer_move(part, &score_table, BUFFER_scores, true, 1, sizeof(ScoreTile));
    buffer_move(part, &estimate_table, BUFFER_estimates, true, 1, sizeof(EstimateTile));
    buffer_move(part, &pending_fix_table, BUFFER_pending_fixes, false, model->pending_fixes,
                sizeof(QfPendingFix));
    buffer_move(part, &slip_table, BUFFER_slips, true, 1, sizeof(QfSlipTile));
    buffer_move(part, &memory_table, BUFFER_memories, true, MEMORY_FLOATS,
                sizeof(MemoryTile) / MEMORY_FLOATS);
    buffer_move(part, &wall_table, BUFFER_wall_contacts, false, 1, sizeof(QfWallContacts));
    buffer_move(part, &lidar_table, BUFFER_lidars, false, 1, sizeof(QfLidar));
    scans_move(part);
    links_move(part, &channel_table, BUFFER_channels, 1, sizeof(ChannelTile));
    links_move(part, &jitter_table, BUFFER_jitters, model->radio.jitter_ticks, sizeof(JitterTile));
    ring_move(part, &truth_table, BUFFER_truths);
    ring_move(part, &outline_table, BUFFER_outlines);
    if (!qf_on_network(model))
        return;
    links_move(part, &sender_table, BUFFER_inboxes, 1, sizeof(InboxTile));
    buffer_move(part, &journey_table, BUFFER_journeys, false, 1, sizeof(QfJourney));
    buffer_move(part, &course_table, BUFFER_courses, true, 1, sizeof(QfCourseTile));
    buffer_move(part, &neighbour_table, BUFFER_neighbours, true,
                QF_FIRST_LINK + model->network.link_count, sizeof(QfNeighbourTile));
    ring_move(part, &presence_table, BUFFER_presences);
}

// Few enough for the cache.
static int32_t part_cars(const Simulation *simulation) {
    enum { MOST_CARS = 4096, MOST_BYTES = 4 << 20 };
    const size_t *bytes = simulation->shard.data.bytes;
    const size_t varying = bytes[BUFFER_inboxes] + bytes[BUFFER_jitters] + bytes[BUFFER_beacons] +
                           bytes[BUFFER_scans] + bytes[BUFFER_presences];
    return (int32_t)MIN(1 + MOST_BYTES / (1 + varying / (size_t)simulation->block.count),
                        MOST_CARS);
}

int32_t fleet_state_part_count(const Simulation *simulation) {
    return howmany(simulation->block.count, part_cars(simulation));
}

void fleet_state_save(const Simulation *simulation, int32_t number, Bytes *to) {
    const int32_t before = number * part_cars(simulation);
    const Block cars = {simulation->block.first + before,
                        MIN(simulation->block.count - before, part_cars(simulation))};
    Part part = part_begin(simulation, cars, (StateTransfer){0});
    own_cars_add(&part);
    tables_move(&part);
    state_transfer_save(
        &part.transfer,
        json_pack("{ss si si}", "kind", "cars", "first", cars.first, "count", cars.count), to);
    free(part.occupants);
    free(part.first_links);
}

// One draw decides a few ticks. It is made again, so that a what-if's loss holds from its first.
static void losses_draw(const Part *part) {
    const Fleet fleet = part->data->fleet;
    const RadioModel *radio = &part->data->model.radio;
    const int32_t sent = MAX(part->simulation->shard.ticks_done - radio->delay_ticks, 0);
    EACH_OWN(own, part) {
        const int lane = own->slot % TILE_LANES;
        const Identity who = identity_load(&fleet.cars[own->slot / TILE_LANES].identity, lane);
        InboxTile *inbox = fleet.inboxes + fleet.plans[own->slot / TILE_LANES].first_inbox;
        for (int32_t link = 0; link < link_count(part, own); link++, inbox++)
            inbox->losses[lane] =
                radio_losses(who, inbox->sender[lane], radio->loss_threshold, sent);
    }
}

bool fleet_state_restore(Simulation *simulation, const ShardPlan *shard_plan,
                         const Section *section, Error *error) {
    Part part = part_begin(simulation, section_cars(section), state_transfer_open(section));
    const ShardShape shape = shard_plan->shape;
    own_cars_add(&part);
    spare_cars_add(&part);
    for (int32_t ghost =
             search_rank(shard_plan->imports, shape.ghosts, sizeof(int32_t), part.cars.first);
         ghost < shape.ghosts && shard_plan->imports[ghost] < part.cars.first + part.cars.count;
         ghost++)
        occupant_add(&part, shard_first_ghost_slot(shape) + ghost, shard_plan->imports[ghost],
                     true);
    tables_move(&part);
    losses_draw(&part);
    free(part.occupants);
    free(part.first_links);
    return state_transfer_close(&part.transfer, error);
}
