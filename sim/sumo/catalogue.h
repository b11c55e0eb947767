// Vehicle types or routes by id, with the distributions of them, which share their ids.
#pragma once

#include "sim/sumo/ids.h"

// An item's number; or, below 0, the complement of a distribution's.
typedef int32_t Choice;

typedef struct {
    Choice choice;
    double weight; // with that of all before it in its distribution
} Member;

typedef struct {
    int32_t first, count;
} Distribution;

typedef struct {
    Ids ids;
    Distribution *distributions;
    Member *members;
    int32_t distribution_count, member_count;
    bool is_open; // the last distribution, which takes members
} Catalogue;

Choice catalogue_open(Catalogue *catalogue);

// To the open distribution, if there is one. A member that is a distribution adds its own members.
bool catalogue_add_member(Catalogue *catalogue, const Element *element, Choice choice,
                          double weight);
bool catalogue_close(Catalogue *catalogue, const Element *element);

// Takes the next weight off a list, if there is any left.
bool weight_next(const Element *element, const char **list, double *weight);
#define WEIGHTS ((Range){0, 1e12})

int32_t catalogue_pick(const Catalogue *catalogue, Choice choice, double uniform);
void catalogue_free(Catalogue *catalogue);
