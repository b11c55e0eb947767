#include "sim/sumo/places.h"

#include <stdlib.h>

#include "base/memory.h"
#include "sim/sumo/omissions.h"

static const char *const stopping_places[] = {"busStop",     "trainStop",       "containerStop",
                                              "parkingArea", "chargingStation", NULL};

static void list_add(EdgeList *list, int32_t edge) {
    APPEND(list->edges, list->count) = edge;
}

bool zone_start(Places *places, const Element *element) {
    const char *id = NULL;
    if (!element_require(element, "id", &id) ||
        !ids_add(&places->zone_ids, element, "taz", id, ~places->zone_count))
        return false;
    APPEND(places->zones, places->zone_count) = (Zone){0};
    Zone *zone = &places->zones[places->zone_count - 1];
    const char *list = element_text(element, "edges");
    for (Text word; list && word_next(&list, &word);) {
        int32_t edge = 0;
        if (!net_file_edge(places->net, element, word.text, &edge))
            return false;
        list_add(&zone->sources, edge);
        list_add(&zone->sinks, edge);
    }
    return true;
}

bool zone_read_child(Places *places, Element *element) {
    if (!words_have("tazSource tazSink", element->name)) {
        omissions_add_element(places->net->config->omissions, element);
        return true;
    }
    element->is_skipped = true;
    Zone *zone = &places->zones[places->zone_count - 1];
    const char *id = NULL;
    int32_t edge = 0;
    if (!element_require(element, "id", &id) || !net_file_edge(places->net, element, id, &edge))
        return false;
    list_add(element_is(element, "tazSource") ? &zone->sources : &zone->sinks, edge);
    return true;
}

bool element_is_stopping_place(const Element *element) {
    return text_index(stopping_places, element->name) >= 0;
}

// Each kind has ids of its own, but a train stop is a bus stop.
static Text stop_key(const char *kind, const char *id) {
    return text_format("%s %s", text_equal(kind, "trainStop") ? "busStop" : kind, id);
}

bool stopping_place_read(Places *places, Element *element) {
    const char *id = NULL, *lane = NULL;
    int32_t edge = 0;
    omissions_add_element(places->net->config->omissions, element);
    return element_require(element, "id", &id) && element_require(element, "lane", &lane) &&
           net_file_lane_edge(places->net, element, lane, &edge) &&
           ids_add(&places->stop_ids, element, "stopping place", stop_key(element->name, id).text,
                   edge);
}

bool places_read_stop(const Places *places, const Element *element, Place *place) {
    const char *id = NULL;
    for (const char *const *kind = stopping_places; *kind; kind++)
        if ((id = element_text(element, *kind)))
            return ids_get(&places->stop_ids, element, "stopping place", stop_key(*kind, id).text,
                           place);
    if ((id = element_text(element, "edge")))
        return net_file_edge(places->net, element, id, place);
    return element_require(element, "lane", &id) &&
           net_file_lane_edge(places->net, element, id, place);
}

bool places_find_junction(Places *places, const Element *element, const char *id, Place *place) {
    const SumoNetwork *network = places->net->network;
    int32_t junction = 0;
    if (!ids_get(&places->net->junction_ids, element, "junction", id, &junction))
        return false;
    if (places->first_junction == SUMO_NONE) {
        places->first_junction = places->zone_count;
        for (int32_t i = 0; i < network->junction_count; i++)
            APPEND(places->zones, places->zone_count) = (Zone){0};
        Zone *zones = places->zones + places->first_junction;
        for (int32_t i = 0; i < network->edge_count; i++) {
            list_add(&zones[network->edges[i].from].sources, i);
            list_add(&zones[network->edges[i].to].sinks, i);
        }
    }
    *place = ~(places->first_junction + junction);
    return true;
}

bool places_read_end(Places *places, const Element *element, const char *end, Place *place) {
    static const char *const keys[2][4] = {{"fromJunction", "fromTaz", "fromXY", "fromLonLat"},
                                           {"toJunction", "toTaz", "toXY", "toLonLat"}};
    const char *const *key = keys[text_equal(end, "to")];
    const char *id = NULL;
    if ((id = element_text(element, end)))
        return net_file_edge(places->net, element, id, place);
    if ((id = element_text(element, key[0])))
        return places_find_junction(places, element, id, place);
    if ((id = element_text(element, key[1])))
        return ids_find(&places->zone_ids, id) || !ids_find(&places->net->junction_ids, id)
                   ? ids_get(&places->zone_ids, element, "taz", id, place)
                   : places_find_junction(places, element, id, place);
    for (int i = 2; i < 4; i++)
        if (element_text(element, key[i]))
            return REFUSE(element, "%s is not read; turn such trips into routes with duarouter",
                          key[i]);
    return true;
}

EdgeList place_edges(const Places *places, Place *place, bool is_source) {
    if (*place >= 0)
        return (EdgeList){place, 1};
    return is_source ? places->zones[~*place].sources : places->zones[~*place].sinks;
}

void places_free(Places *places) {
    for (int32_t i = 0; i < places->zone_count; i++) {
        free(places->zones[i].sources.edges);
        free(places->zones[i].sinks.edges);
    }
    free(places->zones);
    ids_free(&places->zone_ids);
    ids_free(&places->stop_ids);
}
