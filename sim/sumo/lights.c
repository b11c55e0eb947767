#include "sim/sumo/lights.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sumo/omissions.h"

void program_free(SumoProgram *program) {
    for (int32_t i = 0; i < program->phase_count; i++)
        free(program->phases[i].states);
    free(program->phases);
    *program = (SumoProgram){0};
}

static bool light_find(Lights *lights, const Element *element, const char *id, bool may_add) {
    SumoNetwork *network = lights->network;
    if (may_add && !ids_find(&lights->ids, id)) {
        int32_t count = network->program_count;
        if (!ids_add(&lights->ids, element, "light", id, count))
            return false;
        APPEND(lights->lights, count) = (Light){0};
        APPEND(network->programs, network->program_count) = (SumoProgram){0};
    }
    return ids_get(&lights->ids, element, "light", id, &lights->open);
}

bool lights_start_program(Lights *lights, const Element *element, bool may_add) {
    const char *id = NULL;
    if (!element_require(element, "id", &id) || !light_find(lights, element, id, may_add))
        return false;
    const char *name = element_text(element, "programID");
    const char *type = element_text(element, "type");
    const char *offset = element_text(element, "offset");
    const Text key = text_format("%d %s", lights->open, name ? name : "");
    const int32_t *known = ids_find(&lights->program_ids, key.text);
    lights->is_repeated = known != NULL;
    lights->is_off = (name && text_equal(name, "off")) || (type && text_equal(type, "off"));
    lights->light = (Light){.program_name = known ? *known : (int32_t)lights->program_ids.count,
                            .link_count = lights->lights[lights->open].link_count,
                            .is_actuated = type && !text_equal(type, "static")};
    if (!known &&
        !ids_add(&lights->program_ids, element, "program", key.text, lights->light.program_name))
        return false;
    if (offset && text_equal(offset, "begin")) {
        lights->program.offset_s = lights->config->begin_s;
        return true;
    }
    return element_time(element, "offset", (Range){-LATEST_TIME_S, LATEST_TIME_S},
                        &lights->program.offset_s);
}

bool lights_read_child(Lights *lights, Element *element) {
    if (!element_is(element, "phase")) {
        omissions_add_element(lights->config->omissions, element);
        return true;
    }
    element->is_skipped = true;
    SumoProgram *program = &lights->program;
    SumoPhase phase = {0};
    const char *text = NULL;
    if (!element_require(element, "duration", &text) ||
        !element_time(element, "duration", (Range){0.001, LATEST_TIME_S}, &phase.duration_s) ||
        !element_require(element, "state", &text))
        return false;
    const size_t size = strlen(text);
    if (strspn(text, "GgYyrusoO") < size)
        return REFUSE(element, "the state '%s' has a letter other than G g y r u s o O",
                      xml_excerpt(text).text);
    if (size < (size_t)lights->light.link_count)
        return REFUSE(element, "the state has %zu signals, but the light has a link of index %d",
                      size, lights->light.link_count - 1);
    if (program->phase_count && size != strlen(program->phases[0].states))
        return REFUSE(element, "the state has %zu signals, but the first phase's has %zu", size,
                      strlen(program->phases[0].states));
    phase.states = memory_required(strdup(text));
    for (char *at = phase.states; (at = strchr(at, 'Y'));)
        *at = 'y';
    lights->light.has_jumps |= element_text(element, "next") != NULL;
    APPEND(program->phases, program->phase_count) = phase;
    return true;
}

bool lights_end_program(Lights *lights, const Element *element) {
    SumoProgram *running = &lights->network->programs[lights->open];
    Light *light = &lights->lights[lights->open];
    if (lights->is_off) {
        program_free(&lights->program);
    } else if (lights->is_repeated) {
        if (lights->program.phase_count)
            return REFUSE(element, "the light already has a program of this programID; give "
                                   "each its own");
        if (light->program_name == lights->light.program_name) // this only moves its offset
            running->offset_s = lights->program.offset_s;
        lights->program.offset_s = 0;
        return true;
    } else if (!lights->program.phase_count) {
        return REFUSE(element, "the program has no <phase>");
    }
    program_free(running);
    *running = lights->program;
    *light = lights->light;
    lights->program = (SumoProgram){0};
    return true;
}

bool lights_connect(Lights *lights, const Element *element, const char *id, int32_t index,
                    int32_t *program) {
    if (!ids_get(&lights->ids, element, "light", id, program))
        return false;
    const SumoProgram *running = &lights->network->programs[*program];
    if (running->phase_count && (size_t)index >= strlen(running->phases[0].states))
        return REFUSE(element, "linkIndex is %d, but the states of light '%s' have %zu signals",
                      index, xml_excerpt(id).text, strlen(running->phases[0].states));
    Light *light = &lights->lights[*program];
    if (index >= light->link_count)
        light->link_count = index + 1;
    return true;
}

void lights_finish(Lights *lights) {
    SumoNetwork *network = lights->network;
    json_t *omissions = lights->config->omissions;
    int32_t *numbers = memory_allocate(network->program_count, sizeof *numbers);
    int32_t count = 0;
    for (int32_t i = 0; i < network->program_count; i++) {
        numbers[i] = SUMO_NONE;
        if (lights->config->lights_are_off || !network->programs[i].phase_count) {
            program_free(&network->programs[i]);
            continue;
        }
        omissions_add(omissions, "actuated lights (run as fixed)", lights->lights[i].is_actuated);
        omissions_add(omissions, "lights with 'next' phases (run in order)",
                      lights->lights[i].has_jumps);
        numbers[i] = count;
        network->programs[count++] = network->programs[i];
    }
    network->program_count = count;
    for (int32_t i = 0; i < network->connection_count; i++) {
        SumoConnection *connection = &network->connections[i];
        if (connection->program != SUMO_NONE)
            connection->program = numbers[connection->program];
        if (connection->program == SUMO_NONE)
            connection->index = SUMO_NONE;
    }
    free(numbers);
}

void lights_free(Lights *lights) {
    ids_free(&lights->ids);
    ids_free(&lights->program_ids);
    program_free(&lights->program);
    free(lights->lights);
}
