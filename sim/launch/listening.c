#include "sim/launch/listening.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool list_read(const Job *job, const char *list, bool *is_named, Error *error) {
    do {
        const int length = (int)strcspn(list, ",");
        const Text word = text_format("%.*s", length, list);
        double car = NAN;
        if (!text_to_number(word.text, &car) || car != floor(car) || car < 0 ||
            car >= job->model.vehicles)
            return FAIL(error, STATUS_BAD_INPUT,
                        "--listen: there is no car '%s'; give 'all', or numbers from 0 to %d with "
                        "commas between them",
                        word.text, job->model.vehicles - 1);
        if (job_car_is_external(job, (int32_t)car))
            return FAIL(error, STATUS_BAD_INPUT,
                        "--listen: car %.0f is external, so the program that drives it also "
                        "listens for it; leave it out of one of the two",
                        car);
        is_named[(int32_t)car] = true;
        list += length;
    } while (*list++);
    return true;
}

static bool cars_read(Job *job, const char *cars, Error *error) {
    const bool takes_all = text_equal(cars, "all");
    bool *is_named = memory_allocate((size_t)job->model.vehicles, sizeof *is_named);
    const bool ok = takes_all || list_read(job, cars, is_named, error);
    for (int32_t car = 0; ok && car < job->model.vehicles; car++)
        if (takes_all ? !job_car_is_external(job, car) : is_named[car])
            APPEND(job->listened, job->listened_count) = car;
    free(is_named);
    return ok;
}

// A car's bumpers feel the other cars by the means that a lidar sees them. With no beams that
// feature changes no result, whereas the one for external cars has the kernel read orders.
static void other_cars_expose(Job *job) {
    job->plan.cars_see_all = true;
    if (!qf_on_network(&job->model) && !job->has_external_cars)
        job->model.features |= QF_FEATURE_LIDAR | FEATURE_OUTLINES;
}

bool listening_choose(Scenario *scenario, const char *cars, Error *error) {
    Job *job = &scenario->job;
    if (job->plan.worlds > 1)
        return REFUSE(error, BLAME(&scenario->settings, KEY_WORLDS),
                      "a program that listens needs worlds: 1");
    if (!cars_read(job, cars, error))
        return false;
    if (job->listened_count + job->plan.external_count > MAX_EXTERNAL_CARS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--listen: programs can have at most %d cars in all, and that makes %d",
                    MAX_EXTERNAL_CARS, job->listened_count + job->plan.external_count);
    if (job->listened_count)
        other_cars_expose(job);
    if (job->plan.topology.kind == TOPOLOGY_none &&
        !settings_given(&scenario->settings, KEY_TOPOLOGY))
        scenario_note(scenario, "no controller needs the radio, so it is off and a listener hears "
                                "nobody; v2v.topology turns it on");
    return true;
}
