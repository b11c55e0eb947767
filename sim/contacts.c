#include "sim/contacts.h"

#include <stdlib.h>

#include "base/memory.h"

Contacts contacts_make(const Job *job, Block block) {
    const int32_t vehicles = job->model.vehicles;
    return (Contacts){.job = job,
                      .first_world = block.first / vehicles,
                      .collided =
                          memory_allocate((size_t)(block.count / vehicles) + 1, sizeof(bool)),
                      .found = memory_allocate(1, sizeof(FleetTotals))};
}

static void working_space_free(Contacts *contacts) {
    grid_free(&contacts->grid);
    free(contacts->candidates);
}

void contacts_free(Contacts *contacts) {
    working_space_free(contacts);
    free(contacts->collided);
    free(contacts->found);
}

void contacts_add(Contacts *contacts, int32_t tick, int32_t car, int32_t other, bool at_crossing) {
    const Model *model = &contacts->job->model;
    const Contact contact = {(uint64_t)steps_until(model, (Moment){tick, 0}),
                             (uint64_t)(car / model->vehicles), (uint64_t)(car % model->vehicles),
                             (uint64_t)(other % model->vehicles), at_crossing};
    contacts->collided[contact.world - (uint64_t)contacts->first_world] = true;
    contacts->found->all.collisions++;
    if (contact.vehicle < LISTED_POSITIONS)
        contacts->found->positions[contact.vehicle].collisions++;
    fleet_totals_list_contact(contacts->found, contact);
}

void contacts_find(Contacts *contacts, const Movement *movements, int32_t count) {
    if (count < 2)
        return;
    if ((size_t)count > contacts->capacity) {
        working_space_free(contacts);
        contacts->capacity = (size_t)count + (size_t)count / 2;
        contacts->candidates = memory_allocate(contacts->capacity, sizeof *contacts->candidates);
        contacts->grid = grid_make(contacts->job->zones.count ? (int32_t)contacts->capacity : 0);
    }
    contacts_find_ahead(contacts, movements, count);
    if (contacts->job->zones.count)
        contacts_find_crossing(contacts, movements, count);
}
