// A file of routes or an additional file: each may hold whatever the other does.
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "sim/sumo/demand.h"
#include "sim/sumo/file_kind.h"
#include "sim/sumo/omissions.h"

enum { DEEPEST_INCLUDE = 8, MOST_FILES = 10000 };

typedef struct {
    DemandReader *reader;
    int32_t file;
    Within within[XML_DEEPEST + 1]; // what an element of each depth is in
} DemandFile;

static bool include_read(DemandReader *reader, Element *element) {
    const char *name = NULL;
    if (!element_require(element, "href", &name))
        return false;
    if (reader->include_depth == DEEPEST_INCLUDE || reader->path_count >= MOST_FILES)
        return REFUSE(element,
                      "includes go over %d deep or past %d files; does one include itself?",
                      DEEPEST_INCLUDE, MOST_FILES);
    const Path path = path_join(path_folder(element->path).text, name);
    element->is_located = file_exists(path.text);
    reader->include_depth++;
    const bool is_read = demand_file_read(reader, path.text, element->error);
    reader->include_depth--;
    return is_read;
}

static bool route_child_start(DemandReader *reader, Element *element, Within parent,
                              Within *within) {
    Choice choice = 0;
    const bool needs_id = parent != WITHIN_VEHICLE && parent != WITHIN_ROUTE_DISTRIBUTION;
    *within = element_is(element, "route") ? WITHIN_ROUTE : WITHIN_ROUTE_DISTRIBUTION;
    if (!(*within == WITHIN_ROUTE ? route_start : route_distribution_start)(
            &reader->routes, element, needs_id, &choice))
        return false;
    if (parent == WITHIN_VEHICLE) {
        reader->open.has_route = true;
        reader->open.entry.route = choice;
    }
    return true;
}

// SUMO makes their programs itself, and a file can only add parameters.
static bool names_rail_junction(const NetFile *net, const Element *element) {
    const char *id = element_text(element, "id");
    const int32_t *junction = id ? ids_find(&net->junction_ids, id) : NULL;
    return junction && net->junctions[*junction].is_for_rail;
}

static bool top_element_start(DemandFile *file, Element *element, Within *within) {
    DemandReader *reader = file->reader;
    if (words_have("vehicle trip flow", element->name)) {
        *within = WITHIN_VEHICLE;
        return vehicle_start(reader, element, file->file);
    }
    if (words_have("route routeDistribution", element->name))
        return route_child_start(reader, element, WITHIN_FILE, within);
    if (element_is(element, "vType")) {
        *within = WITHIN_TYPE;
        return type_start(&reader->types, element);
    }
    if (element_is(element, "vTypeDistribution")) {
        *within = WITHIN_TYPE_DISTRIBUTION;
        return type_distribution_start(&reader->types, element);
    }
    if (element_is(element, "interval")) {
        *within = WITHIN_INTERVAL;
        return interval_read(element, &reader->interval);
    }
    if (element_is(element, "tlLogic") && !names_rail_junction(reader->net, element)) {
        *within = WITHIN_PROGRAM;
        return lights_start_program(&reader->net->lights, element, false);
    }
    if (element_is(element, "taz")) {
        *within = WITHIN_ZONE;
        return zone_start(&reader->places, element);
    }
    if (element_is(element, "include"))
        return include_read(reader, element);
    if (element_is_stopping_place(element))
        return stopping_place_read(&reader->places, element);
    if (element->depth == 0 || words_have("routes additional", element->name)) {
        *within = WITHIN_FILE;
        return file_kind_check(element, FILE_OTHER);
    }
    if (!element_is(element, "location"))
        omissions_add_element(reader->config->omissions, element);
    return true;
}

static bool on_start(void *context, Element *element) {
    DemandFile *file = context;
    DemandReader *reader = file->reader;
    const Within parent = file->within[element->depth];
    Within *within = &file->within[element->depth + 1];
    *within = WITHIN_OTHER;
    switch (parent) {
    case WITHIN_FILE:
    case WITHIN_INTERVAL:
        return top_element_start(file, element, within);
    case WITHIN_TYPE:
        return type_read_child(&reader->types, element);
    case WITHIN_PROGRAM:
        return lights_read_child(&reader->net->lights, element);
    case WITHIN_ZONE:
        return zone_read_child(&reader->places, element);
    case WITHIN_TYPE_DISTRIBUTION:
        if (!element_is(element, "vType"))
            break;
        *within = WITHIN_TYPE;
        return type_start(&reader->types, element);
    case WITHIN_ROUTE_DISTRIBUTION:
        if (element_is(element, "route"))
            return route_child_start(reader, element, parent, within);
        break;
    case WITHIN_VEHICLE:
        if (words_have("route routeDistribution", element->name))
            return route_child_start(reader, element, parent, within);
        if (element_is(element, "stop"))
            return vehicle_read_stop(reader, element);
        break;
    default:
        break;
    }
    omissions_add_element(reader->config->omissions, element);
    return true;
}

static bool on_end(void *context, Element *element) {
    DemandFile *file = context;
    DemandReader *reader = file->reader;
    switch (file->within[element->depth + 1]) {
    case WITHIN_VEHICLE:
        return vehicle_end(reader, element);
    case WITHIN_TYPE_DISTRIBUTION:
        return catalogue_close(&reader->types.catalogue, element);
    case WITHIN_ROUTE_DISTRIBUTION:
        return catalogue_close(&reader->routes.catalogue, element);
    case WITHIN_PROGRAM:
        return lights_end_program(&reader->net->lights, element);
    case WITHIN_INTERVAL:
        reader->interval = (Interval){NAN, NAN};
        return true;
    default:
        return true;
    }
}

bool demand_file_read(DemandReader *reader, const char *path, Error *error) {
    DemandFile file = {.reader = reader, .file = reader->path_count};
    APPEND(reader->paths, reader->path_count) = memory_required(strdup(path));
    return xml_read(path, on_start, on_end, &file, error);
}
