// The library's results.

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "monitor/metrics/results.h"
#include "sim/api/handles.h"
#include "sim/core/perception.h"

static bool totals_refresh(qfleet_simulation *simulation, Error *error) {
    simulation->has_totals =
        simulation->has_totals || perception_results(&simulation->core, &simulation->totals, error);
    return simulation->has_totals;
}

static bool fingerprint_read(qfleet_simulation *simulation, uint64_t *fingerprint, Error *error) {
    if (!totals_refresh(simulation, error))
        return false;
    *fingerprint = simulation->totals.fingerprint;
    return true;
}

bool qfleet_fingerprint(qfleet_simulation *simulation, uint64_t *fingerprint, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           fingerprint_read(simulation, fingerprint, &call.error));
}

const char *qfleet_metric_name(size_t index) {
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_specs[metric].kind == KIND_RESULT && index-- == 0)
            return metric_specs[metric].name;
    return NULL;
}

static bool metric_read(qfleet_simulation *simulation, const char *name, double *value,
                        Error *error) {
    Metric metric = 0;
    while (metric < METRIC_COUNT && !text_equal(metric_specs[metric].name, name))
        metric++;
    if (metric == METRIC_COUNT || metric_specs[metric].kind != KIND_RESULT)
        return FAIL(error, STATUS_BAD_INPUT,
                    "there is no exact metric '%.80s'; qfleet_metric_name lists them", name);
    if (!totals_refresh(simulation, error))
        return false;
    double values[METRIC_COUNT];
    results_measure(&simulation->totals, values);
    *value = isfinite(values[metric]) ? values[metric] : NAN;
    return true;
}

bool qfleet_metric(qfleet_simulation *simulation, const char *name, double *value,
                   qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           metric_read(simulation, name ? name : "", value, &call.error));
}

static bool contacts_read(qfleet_simulation *simulation, const qfleet_contact **contacts,
                          size_t *count, Error *error) {
    if (!totals_refresh(simulation, error))
        return false;
    const ContactList *list = &simulation->totals.contacts;
    for (size_t i = 0; i < list->count; i++) {
        const Contact found = list->items[i];
        simulation->contacts[i] = (qfleet_contact){
            results_seconds(&simulation->totals, (double)found.step), (int32_t)found.world,
            (int32_t)found.vehicle, found.kind == CONTACT_WALL ? -1 : (int32_t)found.other,
            found.kind == CONTACT_CROSSING};
    }
    *contacts = simulation->contacts;
    *count = list->count;
    return true;
}

bool qfleet_contacts(qfleet_simulation *simulation, const qfleet_contact **contacts, size_t *count,
                     qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           contacts_read(simulation, contacts, count, &call.error));
}

static bool collisions_count(qfleet_simulation *simulation, bool counts_both, uint32_t *counts,
                             Error *error) {
    Simulation *core = &simulation->core;
    const Contacts *contacts = &core->scan.contacts;
    if (!handle_perceive(simulation, error) || !contact_scan_finish(&core->scan, error) ||
        !shard_pull_all(&core->shard, BUFFER_wall_contacts, error))
        return false;
    for (int32_t car = 0; car < contacts->cars.count; car++)
        counts[car] =
            contacts_count(contacts, &core->shard.data, core->block, car) +
            (counts_both && contacts->counts ? contacts->counts[contacts->cars.count + car] : 0);
    return true;
}

bool qfleet_touches(qfleet_simulation *simulation, uint32_t *counts, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           collisions_count(simulation, true, counts, &call.error));
}

static bool collisions_read(qfleet_simulation *simulation, const uint32_t **counts, Error *error) {
    if (!simulation->collisions)
        simulation->collisions =
            memory_allocate((size_t)simulation->core.block.count, sizeof(uint32_t));
    *counts = simulation->collisions;
    return collisions_count(simulation, false, simulation->collisions, error);
}

bool qfleet_collisions(qfleet_simulation *simulation, const uint32_t **counts,
                       qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error, collisions_read(simulation, counts, &call.error));
}
