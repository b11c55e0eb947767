// Rings of cars that wait for each other, which may lie across several workers. Each car that has
// long stood passes on the highest id that it has heard of, and the car that hears its own is in
// one.
#pragma once

#include "agents/city/driver.h"

// An id can go round a ring after its car has left the queue, so all start again now and then.
enum { QF_CHAIN_TICKS = 2048 };

INLINE bool qf_is_stuck(const Model *model, GLOBAL const QfCityCar *car) {
    return (float)car->stood_ticks * qf_tick_s(model) >= QF_GRIDLOCK_S;
}

// For a car that is stuck. One that has only just become so has no chain yet.
INLINE void qf_chain_follow(const QfCityDriver *driver, int32_t awaited) {
    const Model *model = driver->model;
    GLOBAL QfCityJourney *journey = driver->journey;
    const QfWaitChain own = {driver->car->id, 1};
    const int32_t stood_ticks =
        awaited == QF_NONE ? 0 : driver->fleet->city_cars[awaited].stood_ticks - 1;
    journey->next_chain = own;
    if ((float)stood_ticks * qf_tick_s(model) < QF_GRIDLOCK_S) {
        journey->gridlocked_cars = 0;
        return;
    }
    const QfWaitChain heard = driver->fleet->city_journeys[awaited].chain;
    if (heard.id == own.id) {
        journey->gridlocked_cars = heard.cars;
    } else if (heard.id > own.id && driver->tick % QF_CHAIN_TICKS) {
        journey->next_chain.id = heard.id;
        journey->next_chain.cars = heard.cars + 1;
        journey->gridlocked_cars = 0;
    }
}
