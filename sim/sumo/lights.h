// The programs of traffic lights, from a network and from additional files.
#pragma once

#include "sim/sumo/ids.h"
#include "sim/sumo/sumo.h"

typedef struct {
    int32_t program_name; // which of the `program_ids` runs
    int32_t link_count;   // one more than the highest index of its connections
    bool is_actuated, has_jumps;
} Light;

// A light's number is that of its program in the network.
typedef struct {
    const SumoConfig *config;
    SumoNetwork *network;
    Ids ids, program_ids;
    Light *lights;
    // The <tlLogic> that is open.
    int32_t open;
    Light light;
    SumoProgram program;
    bool is_repeated, is_off;
} Lights;

// An additional file can give a light another program, but cannot add a light.
bool lights_start_program(Lights *lights, const Element *element, bool may_add);
bool lights_read_child(Lights *lights, Element *element);
bool lights_end_program(Lights *lights, const Element *element);

// For a connection to the light of that id.
bool lights_connect(Lights *lights, const Element *element, const char *id, int32_t index,
                    int32_t *program);

// Once all files are read. Takes away the lights that are off.
void lights_finish(Lights *lights);
void lights_free(Lights *lights);

void program_free(SumoProgram *program);
