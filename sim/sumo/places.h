// Where a trip can begin, pass or end: an edge, a junction, a traffic zone or a stopping place.
#pragma once

#include "sim/sumo/net_file.h"

// An edge's number; or, below 0, the complement of a zone's.
typedef int32_t Place;

typedef struct {
    int32_t *edges;
    int32_t count;
} EdgeList;

// A <taz>, or the edges that leave and enter a junction.
typedef struct {
    EdgeList sources, sinks;
} Zone;

typedef struct {
    const NetFile *net;
    Ids zone_ids, stop_ids;
    Zone *zones;
    int32_t zone_count;
    int32_t first_junction; // among the zones; SUMO_NONE until a trip names a junction
} Places;

bool zone_start(Places *places, const Element *element);
bool zone_read_child(Places *places, Element *element);

bool element_is_stopping_place(const Element *element);
bool stopping_place_read(Places *places, Element *element);

// The edge of a <stop>.
bool places_read_stop(const Places *places, const Element *element, Place *place);

// `end` is "from" or "to". Leaves the place as it is if the element names none.
bool places_read_end(Places *places, const Element *element, const char *end, Place *place);
bool places_find_junction(Places *places, const Element *element, const char *id, Place *place);

// The list may point at `place`.
EdgeList place_edges(const Places *places, Place *place, bool is_source);
void places_free(Places *places);
