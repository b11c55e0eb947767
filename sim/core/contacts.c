#include "sim/core/contacts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

Contacts contacts_make(const Job *job, Block block) {
    const int32_t vehicles = job->model.vehicles;
    return (Contacts){job, .cars = {block.first / vehicles * vehicles, MAX(block.count, vehicles)}};
}

static void working_space_free(Contacts *contacts) {
    grid_free(&contacts->grid);
    free(contacts->candidates);
}

void contacts_free(Contacts *contacts) {
    working_space_free(contacts);
    free(contacts->counts);
}

void contacts_add(Contacts *contacts, int32_t tick, int32_t car, int32_t other, bool at_crossing) {
    const Model *model = &contacts->job->model;
    const Contact contact = {(uint64_t)steps_until(model, (Moment){tick, 0}),
                             (uint64_t)(car / model->vehicles), (uint64_t)(car % model->vehicles),
                             (uint64_t)(other % model->vehicles),
                             at_crossing ? CONTACT_CROSSING : CONTACT_AHEAD};
    if (!contacts->counts)
        contacts->counts =
            memory_allocate(2 * (size_t)contacts->cars.count, sizeof *contacts->counts);
    contacts->counts[car - contacts->cars.first]++;
    contacts->counts[contacts->cars.count + (other - contacts->cars.first)]++;
    contact_list_add(&contacts->earliest, contact);
}

void contacts_forget(Contacts *contacts, int32_t world) {
    const int32_t vehicles = contacts->job->model.vehicles;
    if (!contacts->counts)
        return;
    uint32_t *own = contacts->counts + (world * vehicles - contacts->cars.first);
    memset(own, 0, (size_t)vehicles * sizeof *own);
    memset(own + contacts->cars.count, 0, (size_t)vehicles * sizeof *own);
    ContactList *list = &contacts->earliest;
    uint64_t kept = 0;
    for (uint64_t i = 0; i < list->count; i++)
        if (list->items[i].world != (uint64_t)world)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

// NULL without walls, or for a car that another worker has.
static const QfWallContacts *wall_contacts_of(const ShardData *data, Block block, int32_t car) {
    const bool is_known = model_uses(&data->model, QF_FEATURE_WALLS) && car >= block.first &&
                          car < block.first + block.count;
    return is_known ? &data->fleet.wall_contacts[layout_slot(data->shape.layout, car - block.first)]
                    : NULL;
}

uint32_t contacts_count(const Contacts *contacts, const ShardData *data, Block block, int32_t car) {
    const QfWallContacts *walls = wall_contacts_of(data, block, car);
    return (contacts->counts ? contacts->counts[car - contacts->cars.first] : 0) +
           (walls ? walls->count : 0);
}

static void wall_contacts_list(const Model *model, const QfWallContacts *walls, int32_t car,
                               ContactList *list) {
    for (uint32_t i = 0; walls && i < MIN(walls->count, QF_KEPT_WALL_CONTACTS); i++)
        contact_list_add(list, (Contact){(uint64_t)steps_until(model, (Moment){walls->ticks[i], 0}),
                                         (uint64_t)(car / model->vehicles),
                                         (uint64_t)(car % model->vehicles), .kind = CONTACT_WALL});
}

void contacts_tally(const Contacts *contacts, const ShardData *data, Block block,
                    FleetTotals *totals) {
    const int32_t vehicles = data->model.vehicles;
    const Block cars = contacts->cars;
    totals->contacts = contacts->earliest;
    if (!contacts->counts && !model_uses(&data->model, QF_FEATURE_WALLS))
        return;
    for (int32_t first = cars.first; first < cars.first + cars.count; first += vehicles) {
        const uint64_t before = totals->all.collisions;
        for (int32_t car = first; car < first + vehicles; car++) {
            const uint32_t count = contacts_count(contacts, data, block, car);
            totals->all.collisions += count;
            if (car - first < LISTED_POSITIONS)
                totals->positions[car - first].collisions += count;
            wall_contacts_list(&data->model, wall_contacts_of(data, block, car), car,
                               &totals->contacts);
        }
        const uint64_t has_collided = totals->all.collisions > before;
        if (has_collided)
            world_list_add(&totals->collided_list, (uint64_t)(first / vehicles));
        if (block.count >= vehicles)
            totals->collided_worlds += has_collided;
        else
            totals->collided_shared_worlds[first / vehicles / 64] |= has_collided
                                                                     << first / vehicles % 64;
    }
}

void contacts_find(Contacts *contacts, const Movement *movements, int32_t count) {
    if (count < 2)
        return;
    const Job *job = contacts->job;
    if ((size_t)count > contacts->capacity) {
        working_space_free(contacts);
        contacts->capacity = (size_t)count + (size_t)count / 2;
        contacts->candidates = memory_allocate(contacts->capacity, sizeof *contacts->candidates);
        contacts->grid =
            grid_make(job->zones.count || job->has_external_cars ? (int32_t)contacts->capacity : 0);
    }
    contacts_find_ahead(contacts, movements, count);
    if (job->zones.count || movements_have_swerved(&job->model, movements, count))
        contacts_find_crossing(contacts, movements, count);
}

void contacts_find_in_traffic(Contacts *contacts, int32_t first_car, int32_t tick,
                              const QfPresence *before, const QfPresence *now) {
    const Model *model = &contacts->job->model;
    const float reach_m = 2 * model->length_m;
    for (int32_t car = 1; car < model->vehicles; car++) {
        for (int32_t other = 0; other < car; other++) {
            if (!qf_contact_begins(model, before, now, car, other))
                continue;
            const bool is_behind = qf_distance_ahead(&before[car], &before[other]) < reach_m;
            const bool is_ahead = qf_distance_ahead(&before[other], &before[car]) < reach_m;
            contacts_add(contacts, tick, first_car + (is_ahead ? other : car),
                         first_car + (is_ahead ? car : other), !is_behind && !is_ahead);
        }
    }
}
