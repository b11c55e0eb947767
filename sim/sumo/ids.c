#include "sim/sumo/ids.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static IdSlot *slot_for(const Ids *ids, const char *id) {
    const uint64_t digest = text_digest(id);
    for (size_t i = digest ^ digest >> 32;; i++) {
        IdSlot *slot = &ids->slots[i & (ids->slot_count - 1)];
        if (!slot->name || strcmp(ids->names + slot->name, id) == 0)
            return slot;
    }
}

int32_t *ids_find(const Ids *ids, const char *id) {
    IdSlot *slot = ids->slots ? slot_for(ids, id) : NULL;
    return slot && slot->name ? &slot->value : NULL;
}

static void slots_grow(Ids *ids) {
    IdSlot *old = ids->slots;
    const size_t old_count = ids->slot_count;
    ids->slot_count = old_count ? 2 * old_count : 16;
    ids->slots = memory_allocate(ids->slot_count, sizeof *ids->slots);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].name)
            *slot_for(ids, ids->names + old[i].name) = old[i];
    free(old);
}

bool ids_add(Ids *ids, const Element *element, const char *kind, const char *id, int32_t value) {
    const size_t size = strlen(id) + 1;
    if (size > LONGEST_ID + 1)
        return REFUSE(element, "the id of %s '%s' is over %d bytes long", kind,
                      xml_excerpt(id).text, LONGEST_ID);
    if (ids->name_bytes > 1 << 29)
        return REFUSE(element, "the %s ids come to over 512 MiB", kind);
    if (2 * ids->count >= ids->slot_count)
        slots_grow(ids);
    IdSlot *slot = slot_for(ids, id);
    if (slot->name)
        return REFUSE(element, "there is already a%s %s '%s'; give each its own id",
                      strchr("aeiou", kind[0]) ? "n" : "", kind, xml_excerpt(id).text);
    const size_t start = ids->name_bytes ? ids->name_bytes : 1;
    ids->name_bytes = start + size;
    if (ids->name_bytes > ids->name_capacity) {
        ids->name_capacity = 2 * ids->name_bytes;
        ids->names = memory_required(realloc(ids->names, ids->name_capacity));
    }
    memcpy(ids->names + start, id, size);
    ids->newest = (int32_t)start;
    *slot = (IdSlot){ids->newest, value};
    ids->count++;
    return true;
}

bool ids_get(const Ids *ids, const Element *element, const char *kind, const char *id,
             int32_t *value) {
    const int32_t *found = ids_find(ids, id);
    if (!found)
        return REFUSE(element, "unknown %s '%s'; it must be defined before it is used", kind,
                      xml_excerpt(id).text);
    *value = *found;
    return true;
}

void ids_free_slots(Ids *ids) {
    free(ids->slots);
    ids->slots = NULL;
    ids->count = ids->slot_count = 0;
}

void ids_free(Ids *ids) {
    free(ids->slots);
    free(ids->names);
    *ids = (Ids){0};
}
