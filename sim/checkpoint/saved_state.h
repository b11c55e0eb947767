// A worker's cars between two ticks, as sections that any other division of the run can take.
#pragma once

#include "sim/checkpoint/state_tables.h"
#include "sim/core/simulation.h"

typedef void SectionSink(void *context, const Bytes *section);

// Every contact that has been scanned must have been counted. `threads` may share the work.
bool saved_state_write(Simulation *simulation, int threads, SectionSink *sink, void *context,
                       Error *error);

bool saved_state_is_needed(const Section *section, const Job *job, int32_t worker);

// Into a simulation that has just been loaded, from all the sections that its worker needs.
bool saved_state_read(Simulation *simulation, const ShardPlan *shard_plan, const Bytes *sections,
                      int32_t tick, Error *error);

// Their parts: for routes and maps, and for cities. A section holds one part of the cars.
int32_t fleet_state_part_count(const Simulation *simulation);
void fleet_state_save(const Simulation *simulation, int32_t number, Bytes *to);
bool fleet_state_restore(Simulation *simulation, const ShardPlan *shard_plan,
                         const Section *section, Error *error);
void contact_state_save(const Contacts *contacts, SectionSink *sink, void *context);
bool contact_state_restore(Simulation *simulation, const Section *section, Error *error);

typedef struct CityState CityState;
CityState *city_state_open(CityFleet *fleet);
int32_t city_state_part_count(const CityState *state);
void city_state_save(const CityState *state, int32_t part, Bytes *to);
bool city_state_restore(CityState *state, const Section *section, Error *error);
void city_state_close(CityState *state);

// Tables that both kinds have.
extern const StateTable contact_table;

// The cars that a section is of, numbered across worlds.
static inline Block section_cars(const Section *section) {
    return (Block){(int32_t)json_integer_value(json_object_get(section->head, "first")),
                   (int32_t)json_integer_value(json_object_get(section->head, "count"))};
}
