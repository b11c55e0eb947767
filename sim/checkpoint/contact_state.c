// The contacts between cars that the host has found. The first worker of a world keeps them.

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/checkpoint/saved_state.h"

#define CONTACT(member) STRUCT_COLUMN(Contact, member)
const StateTable contact_table = STATE_TABLE(
    "contacts", CONTACT(step) CONTACT(world) CONTACT(vehicle) CONTACT(other) CONTACT(kind));

static const StateTable count_tables[] = {STATE_TABLE("contacts_laid_to_car", {"count", 0, 1}),
                                          STATE_TABLE("contacts_laid_to_other", {"count", 0, 1})};

static bool block_has(Block block, int64_t car) {
    return car >= block.first && car < block.first + block.count;
}

static int64_t contact_car(const Contacts *contacts, Contact contact) {
    return (int64_t)(contact.world * (uint64_t)contacts->job->model.vehicles + contact.vehicle);
}

static void counts_move(StateTransfer *transfer, const Contacts *contacts, Block saved) {
    const Block own = contacts->cars;
    for (int side = 0; side < 2; side++) {
        for (int32_t car = MAX(saved.first, own.first);
             block_has(saved, car) && block_has(own, car); car++)
            state_row_add(transfer, &contacts->counts[side * own.count + (car - own.first)], 0,
                          car - saved.first);
        state_table_move(transfer, &count_tables[side], saved.count);
    }
}

void contact_state_save(const Contacts *contacts, SectionSink *sink, void *context) {
    enum { MOST_CARS = 1 << 20 };
    const int32_t end = contacts->cars.first + contacts->cars.count;
    for (int32_t first = contacts->cars.first; contacts->counts && first < end;
         first += MOST_CARS) {
        const Block cars = {first, MIN(end - first, MOST_CARS)};
        StateTransfer transfer = {0};
        ContactList list = {0};
        Bytes section = {0};
        counts_move(&transfer, contacts, cars);
        for (uint64_t i = 0; i < contacts->earliest.count; i++)
            if (block_has(cars, contact_car(contacts, contacts->earliest.items[i])))
                contact_list_add(&list, contacts->earliest.items[i]);
        state_array_move(&transfer, &contact_table, list.items, sizeof(Contact),
                         (int32_t)list.count);
        state_transfer_save(
            &transfer,
            json_pack("{ss si si}", "kind", "contacts", "first", cars.first, "count", cars.count),
            &section);
        sink(context, &section);
        free(section.bytes);
    }
}

bool contact_state_restore(Simulation *simulation, const Section *section, Error *error) {
    Contacts *contacts = &simulation->scan.contacts;
    if (simulation->block.first != contacts->cars.first)
        return true;
    if (!contacts->counts)
        contacts->counts = memory_allocate(2 * (size_t)contacts->cars.count, sizeof(uint32_t));
    StateTransfer transfer = state_transfer_open(section);
    Contact items[LISTED_CONTACTS] = {0};
    const int32_t count = MIN(state_transfer_rows(&transfer, &contact_table), LISTED_CONTACTS);
    counts_move(&transfer, contacts, section_cars(section));
    state_array_move(&transfer, &contact_table, items, sizeof(Contact), count);
    for (int32_t i = 0; i < count; i++)
        if (block_has(contacts->cars, contact_car(contacts, items[i])))
            contact_list_add(&contacts->earliest, items[i]);
    return state_transfer_close(&transfer, error);
}
