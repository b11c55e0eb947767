#include "sim/checkpoint/saved_state.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/thread_pool.h"

enum { PARTS_AT_ONCE = 32 };

typedef struct {
    const Simulation *simulation;
    const CityState *city;
    int32_t first_part;
    Bytes sections[PARTS_AT_ONCE];
} Saving;

static void part_save(void *context, int index) {
    Saving *saving = context;
    Bytes *section = &saving->sections[index];
    section->size = 0;
    if (saving->city)
        city_state_save(saving->city, saving->first_part + index, section);
    else
        fleet_state_save(saving->simulation, saving->first_part + index, section);
}

bool saved_state_write(Simulation *simulation, int threads, SectionSink *sink, void *context,
                       Error *error) {
    const bool is_city = simulation->city.job;
    for (Buffer buffer = BUFFER_cars; !is_city && buffer < BUFFER_COUNT; buffer++)
        if (!shard_pull_all(&simulation->shard, buffer, error))
            return false;
    CityState *city = is_city ? city_state_open(&simulation->city) : NULL;
    Saving saving = {simulation, .city = city};
    const int32_t parts = city ? city_state_part_count(city) : fleet_state_part_count(simulation);
    ThreadPool *pool = thread_pool_start(MAX(MIN(threads, parts), 1), error);
    for (; pool && saving.first_part < parts; saving.first_part += PARTS_AT_ONCE) {
        const int count = MIN(parts - saving.first_part, PARTS_AT_ONCE);
        thread_pool_run(pool, part_save, &saving, count);
        for (int i = 0; i < count; i++)
            sink(context, &saving.sections[i]);
    }
    contact_state_save(&simulation->scan.contacts, sink, context);
    for (int i = 0; i < PARTS_AT_ONCE; i++)
        free(saving.sections[i].bytes);
    city_state_close(city);
    const bool ok = pool;
    thread_pool_stop(pool);
    return ok;
}

// A worker may need any car of its worlds. A city's regions sort its cars out for themselves.
bool saved_state_is_needed(const Section *section, const Job *job, int32_t worker) {
    if (qf_in_city(&job->model))
        return section_is(section, "city");
    const Block saved = section_cars(section);
    const Block worlds = contacts_make(job, plan_block(&job->plan, worker)).cars;
    return saved.first < worlds.first + worlds.count && worlds.first < saved.first + saved.count;
}

bool saved_state_read(Simulation *simulation, const ShardPlan *shard_plan, const Bytes *sections,
                      int32_t tick, Error *error) {
    CityState *city = simulation->city.job ? city_state_open(&simulation->city) : NULL;
    const char *end = sections->bytes + sections->size;
    bool ok = true;
    simulation->shard.ticks_done = tick;
    if (city)
        city_fleet_clear(&simulation->city);
    for (Section section = {.end = sections->bytes};
         ok && section_parse(section.end, end, &section); json_decref(section.head))
        ok = city ? city_state_restore(city, &section, error)
             : section_is(&section, "cars")
                 ? fleet_state_restore(simulation, shard_plan, &section, error)
                 : contact_state_restore(simulation, &section, error);
    city_state_close(city);
    return ok && (simulation->city.job ? city_fleet_resume(&simulation->city, error)
                                       : shard_push_state(&simulation->shard, error));
}
