// Writes SUMO's files in a folder of the test's own, and reads them. Defaults, times of
// departure, requests and routes are expected to be as SUMO 1.15 and its duarouter gave them.
#pragma once

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/build.h"
#include "base/memory.h"
#include "base/scratch.h"
#include "base/text.h"
#include "check.h"
#include "sim/sumo/sumo.h"

static Scratch folder;
static SumoConfig config;
static SumoNetwork network;
static SumoDemand demand;
static Error error;
static uint64_t demand_seed;

static inline void file_write(const char *name, const char *text) {
    FILE *file = fopen(name, "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

// A copy of one of tests/data/sumo, with one piece of it changed.
static inline void sample_write(const char *name, const char *old, const char *new) {
    const Path path = path_format("%s/tests/data/sumo/%s", build_source_folder, name);
    char *text = memory_required(file_read_text(path.text, 1 << 16, &(size_t){0}, &error));
    char *at = memory_required(strstr(text, old));
    char *rest = text_join(new, "", at + strlen(old));
    *at = 0;
    char *whole = text_join(text, "", rest);
    file_write(name, whole);
    free(whole);
    free(rest);
    free(text);
}

static inline void city_free(void) {
    sumo_config_free(&config);
    sumo_network_free(&network);
    sumo_demand_free(&demand);
}

static inline bool path_read(const char *path) {
    city_free();
    return sumo_config_read(path, &config, &error) &&
           sumo_read(&config, demand_seed, &network, &demand, &error);
}

// Reads net.xml and routes.xml, which is first written unless `routes` is NULL.
static inline bool city_try(const char *options, const char *routes) {
    file_write("city.sumocfg", text_format("<configuration><net-file value='net.xml'/><route-files "
                                           "value='routes.xml'/>%s</configuration>",
                                           options)
                                   .text);
    if (routes) {
        char *text = text_join("<routes>\n", routes, "</routes>");
        file_write("routes.xml", text);
        free(text);
    }
    return path_read("city.sumocfg");
}

static inline void city_read(const char *options, const char *routes) {
    if (!city_try(options, routes))
        fail_msg("%s", error.message);
}

static inline void refusal_check(bool is_read, const char *start) {
    if (is_read || error.status != STATUS_BAD_INPUT || !text_starts_with(error.message, start))
        fail_msg("expected \"%s\", but got \"%s\"", start, is_read ? "no refusal" : error.message);
}

static inline int omitted(const char *phrase) {
    return (int)json_number_value(json_object_get(config.omissions, phrase));
}

static inline Text route_text(int32_t index) {
    assert_in_range(index, 0, demand.trip_count - 1);
    const SumoTrip *trip = &demand.trips[index];
    const SumoEdge *edge = &network.edges[trip->first_edge];
    Text text = text_format("%s", edge->id);
    for (int32_t i = 0; i < trip->step_count; i++) {
        const int32_t turn = edge->first_turn + demand.steps[trip->first_step + i];
        edge = &network.edges[network.turns[turn].to_edge];
        text_append(&text, " %s", edge->id);
    }
    return text;
}

static inline int folder_enter(void **state) {
    if (!scratch_make(&folder, &error) || chdir(folder.path.text) != 0)
        return -1;
    demand_seed = 1;
    sample_write("net.xml", "", "");
    return 0;
}

static inline int folder_leave(void **state) {
    city_free();
    scratch_remove(&folder);
    return chdir("/");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, folder_enter, folder_leave)
