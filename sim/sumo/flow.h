// When the vehicles of a <flow> depart.
#pragma once

#include "sim/sumo/attributes.h"
#include "sim/sumo/draws.h"
#include "sim/sumo/sumo.h"

// Times are in milliseconds, as SUMO keeps them. The demand's scale is already in it.
typedef struct {
    enum { FLOW_EVEN, FLOW_POISSON, FLOW_BERNOULLI } kind;
    double begin_ms, end_ms; // the end is excluded, and no later than the run's
    double period_ms;        // between vehicles, or their mean, or between chances
    double probability;      // at each chance
    double most;             // vehicles
} Flow;

// The times of the <interval> that it is in; NaN where there is none.
typedef struct {
    double begin_s, end_s;
} Interval;

bool interval_read(const Element *element, Interval *interval);
bool flow_read(const Element *element, const SumoConfig *config, Interval interval, Flow *flow);

// How many vehicles it gives before that time; for a random flow, the mean of that.
double flow_count_before(const Flow *flow, double time_ms);

// The departure of the drawer's vehicle, given that of the one before it, if there is one.
double flow_departure_ms(const Flow *flow, Drawer drawer, double previous_ms);
