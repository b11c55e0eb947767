// From the ids in SUMO's files to numbers: a hash table that takes some 25 bytes an id, and its
// text.
#pragma once

#include "sim/sumo/attributes.h"

enum { LONGEST_ID = 500 };

typedef struct {
    int32_t name, value; // a name of 0 marks an empty slot
} IdSlot;

typedef struct {
    char *names; // each ends in a zero byte
    size_t name_bytes, name_capacity;
    IdSlot *slots;
    size_t count, slot_count;
    int32_t newest; // where in `names` the last to be added is
} Ids;

int32_t *ids_find(const Ids *ids, const char *id); // NULL if it is not there

// These refuse an id that is already there, or one that is not. `kind` is as "edge".
bool ids_add(Ids *ids, const Element *element, const char *kind, const char *id, int32_t value);
bool ids_get(const Ids *ids, const Element *element, const char *kind, const char *id,
             int32_t *value);

// Leaves only `names`.
void ids_free_slots(Ids *ids);
void ids_free(Ids *ids);
