#include "sim/checkpoint/starting_point.h"

#include <stdlib.h>

#include "base/memory.h"
#include "sim/checkpoint/saved_state.h"

static CheckpointName *candidates_list(const char *source, size_t *count) {
    if (file_is_folder(source))
        return checkpoints_list(source, count);
    CheckpointName *only = memory_allocate(1, sizeof *only);
    only->path = path_format("%s", source);
    *count = 1;
    return only;
}

static bool none_refuse(const char *source, const Text *faults, Error *error) {
    if (!file_is_folder(source))
        return FAIL(error, STATUS_BAD_INPUT, "%s", faults->text);
    return FAIL(error, STATUS_BAD_INPUT, "%s holds no checkpoint%s%s", source,
                faults->text[0] ? " that can be used: " : "", faults->text);
}

// Of two runs in one folder, either might be the one that is meant.
static bool others_check(const Checkpoint *newest, const CheckpointName *names, size_t count,
                         Error *error) {
    const char *run_id = json_get_text(checkpoint_run(newest), "id");
    for (size_t i = 0; count > 1 && i < count; i++) {
        Checkpoint other = {0};
        const bool is_rival = !text_equal(names[i].run_id, run_id) &&
                              checkpoint_read(names[i].path.text, &other, error);
        checkpoint_free(&other);
        if (is_rival)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s and %s are of different runs; move one run's files away",
                        newest->path.text, names[i].path.text);
    }
    return true;
}

bool checkpoint_read_newest(const char *source, Checkpoint *checkpoint, Error *error) {
    size_t count = 0;
    CheckpointName *names = candidates_list(source, &count);
    Text faults = {""};
    bool is_found = false;
    *checkpoint = (Checkpoint){0};
    for (size_t i = 0; i < count && !is_found; i++) {
        checkpoint_free(checkpoint);
        is_found = checkpoint_read(names[i].path.text, checkpoint, error);
        text_append(&faults, "%s%s", i ? "; " : "", is_found ? "" : error->message);
    }
    const bool ok = is_found ? others_check(checkpoint, names, count, error)
                             : none_refuse(source, &faults, error);
    free(names);
    return ok;
}

// A file under a new name gets a copy of the old one's part, if that is still to be had.
static bool kept_part_find(Checkpointing *checkpointing, int file, Error *error) {
    const Checkpoint *checkpoint = &checkpointing->start.checkpoint;
    const json_t *part = json_object_get(checkpoint_end(checkpoint), recorded_options[file] + 2);
    const Path *own = &checkpointing->recorded[file];
    const Path *first = &checkpointing->first_recorded[file];
    KeptPart *kept = &checkpointing->start.kept[file];
    *kept = (KeptPart){0};
    if (!own->text[0] || !part)
        return true;
    const Path *source = file_begins_with(own->text, part)     ? own
                         : file_begins_with(first->text, part) ? first
                                                               : NULL;
    if (source)
        *kept = (KeptPart){*source, json_integer_value(json_object_get(part, "bytes"))};
    const bool is_new = !checkpointing->origin.text[0] && !path_is_same(own->text, first->text);
    return source || (is_new && first->text[0]) ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s %s at %s; give %s the path of the file as it was, or a new name to record from "
                "there on",
                own->text,
                file_exists(own->text) ? "no longer begins as it did"
                                       : "is not here, but was being written",
                checkpoint->path.text, recorded_options[file]);
}

static bool cars_are_whole(const Checkpoint *checkpoint, const Job *job) {
    const int32_t all = job_car_count(job);
    int64_t saved = 0;
    for (const Section *section = checkpoint->sections;
         section < checkpoint->sections + checkpoint->count; section++) {
        if (!section_is(section, "cars"))
            continue;
        const Block cars = section_cars(section);
        if (cars.first < 0 || cars.count < 0 || cars.count > all - cars.first ||
            !json_object_get(json_object_get(section->head, "tables"), "cars"))
            return false;
        saved += cars.count;
    }
    return saved == all;
}

static bool candidate_try(Checkpointing *checkpointing, const char *path, int32_t last_tick,
                          const Job *job, Error *error) {
    Checkpoint *checkpoint = &checkpointing->start.checkpoint;
    if (!checkpoint_read(path, checkpoint, error))
        return false;
    if (!text_equal(json_get_text(checkpoint_run(checkpoint), "id"), checkpointing->run_id.text))
        return FAIL(error, STATUS_BAD_INPUT, "%s is of another run", path);
    if (!qf_in_city(&job->model) && !cars_are_whole(checkpoint, job))
        return FAIL(error, STATUS_BAD_INPUT, "%s does not hold its scenario's cars", path);
    if (checkpoint->tick > last_tick)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is at %.10g s, which leaves no time to run; a longer --duration would",
                    path, checkpoint->tick * job->tick_s);
    return kept_part_find(checkpointing, RECORDED_CARS, error) &&
           kept_part_find(checkpointing, RECORDED_TRIPS, error);
}

bool starting_point_choose(Checkpointing *checkpointing, const char *source, int32_t last_tick,
                           Scenario *scenario, Error *error) {
    size_t count = 0;
    CheckpointName *names = candidates_list(source, &count);
    Text faults = {""};
    bool is_found = false;
    for (size_t i = 0; i < count && !is_found; i++) {
        checkpoint_free(&checkpointing->start.checkpoint);
        is_found =
            candidate_try(checkpointing, names[i].path.text, last_tick, &scenario->job, error);
        if (is_found)
            break;
        text_append(&faults, "%s%s", faults.text[0] ? "; " : "", error->message);
        scenario_note(scenario, "a checkpoint was passed over: %s", error->message);
    }
    free(names);
    if (is_found)
        return true;
    checkpoint_free(&checkpointing->start.checkpoint);
    checkpointing->start = (StartingPoint){0};
    return none_refuse(source, &faults, error);
}
