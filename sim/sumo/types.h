// Vehicle types: <vType> and <vTypeDistribution>.
#pragma once

#include "sim/sumo/catalogue.h"
#include "sim/sumo/draws.h"
#include "sim/sumo/sumo.h"

typedef struct {
    SumoType type; // with no class if it is not of the road
    CutNormal speed_factor;
    double weight; // in a distribution that gives it none
    char *model;   // of car following
    int32_t index; // in the demand; SUMO_NONE until a trip has it
} VehicleType;

typedef struct {
    json_t *omissions;
    Catalogue catalogue;
    VehicleType *types;
    int32_t count;
} Types;

#define SPEED_FACTORS ((Range){0.01, 20})

bool type_start(Types *types, const Element *element);
bool type_read_child(Types *types, Element *element);
bool type_distribution_start(Types *types, const Element *element);

// Defines one of SUMO's default types when it is first named, unless a file has done so.
bool types_find(Types *types, const Element *element, const char *id, Choice *choice);

// Its number in the demand, to which it is added if need be.
int32_t type_use(Types *types, int32_t type, SumoDemand *demand);
void types_free(Types *types);
