// From a light's program to the runs of ticks in which one connector keeps its rule.

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "sim/city/city_builder.h"

enum { LONGEST_CYCLE_TICKS = 1000000000 };

int32_t rule_of_state(char state) {
    return strchr("GMOZ", state) ? QF_GO
           : state == 's'        ? QF_STOP
           : state == 'w'        ? QF_ALL_STOP
           : state == 'y'        ? QF_STOP_FOR_AMBER
           : strchr("ru", state) ? QF_STOP_FOR_RED
                                 : QF_GIVE_WAY;
}

int32_t light_runs_add(CityBuilder *builder, const SumoConnection *connection) {
    if (connection->program == SUMO_NONE)
        return QF_NONE;
    const SumoProgram *program = &builder->network->programs[connection->program];
    City *city = builder->city;
    int32_t *count = &builder->sizes->light_count;
    const int32_t first = *count;
    double cycle_s = 0;
    APPEND(city->light_runs, *count) = (QfLightRun){.rule = QF_NONE};
    for (const SumoPhase *phase = program->phases; phase < program->phases + program->phase_count;
         phase++) {
        const int32_t rule = rule_of_state(phase->states[connection->index]);
        cycle_s += phase->duration_s;
        if (rule != city->light_runs[*count - 1].rule)
            APPEND(city->light_runs, *count) = (QfLightRun){.rule = rule};
        city->light_runs[*count - 1].end_tick =
            (int32_t)fmax(fmin(round(cycle_s / builder->tick_s), LONGEST_CYCLE_TICKS), 1);
    }
    const double cycle = city->light_runs[*count - 1].end_tick;
    const double ahead = round((city->begin_s - program->offset_s) / builder->tick_s);
    city->light_runs[first] =
        (QfLightRun){(int32_t)cycle, (int32_t)(ahead - floor(ahead / cycle) * cycle)};
    uint64_t digest = 0;
    for (const QfLightRun *run = city->light_runs + first; run < city->light_runs + *count; run++)
        digest = digest_with(digest_with(digest, run->end_tick), run->rule);
    const int32_t like = table_find(builder, digest, first);
    if (like == QF_NONE)
        return first;
    *count = first;
    return like;
}
