// Runs the studio example, and then its second half again from a copy that was saved half-way.
// Each prints the fingerprint of `qfleet run studio`.

#include <inttypes.h>
#include <qfleet/qfleet.h>
#include <stdio.h>

static qfleet_error error;

static bool finish(qfleet_simulation *simulation, int32_t ticks) {
    uint64_t fingerprint = 0;
    return qfleet_step(simulation, ticks - qfleet_world_tick(simulation, 0), &error) &&
           qfleet_fingerprint(simulation, &fingerprint, &error) &&
           printf("%016" PRIx64 "\n", fingerprint) > 0;
}

int main(void) {
    qfleet_model *model = NULL;
    qfleet_simulation *first = NULL, *second = NULL;
    void *saved = NULL;
    size_t size = 0;
    const bool ok =
        qfleet_model_load("studio", NULL, &model, &error) &&
        qfleet_simulation_create(model, NULL, &first, &error) &&
        qfleet_step(first, qfleet_model_ticks(model) / 2, &error) &&
        qfleet_save(first, &saved, &size, &error) && finish(first, qfleet_model_ticks(model)) &&
        qfleet_simulation_create(model, NULL, &second, &error) &&
        qfleet_restore(second, saved, size, &error) && finish(second, qfleet_model_ticks(model));
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    qfleet_bytes_free(saved);
    qfleet_simulation_free(first);
    qfleet_simulation_free(second);
    qfleet_model_free(model);
    return !ok;
}
