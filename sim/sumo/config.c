// A .sumocfg file.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "sim/sumo/file_kind.h"
#include "sim/sumo/omissions.h"
#include "sim/sumo/sumo.h"

// These concern only SUMO's window, its log, its checks of XML, or how it uses the processor.
static const char harmless_options[] =
    "verbose v print-options help version xml-validation X xml-validation.net "
    "xml-validation.routes no-warnings W suppress-warnings aggregate-warnings log l log-file "
    "message-log error-log log.timestamps log.processid language duration-log.disable "
    "no-duration-log duration-log.statistics t no-step-log step-log.period human-readable-time H "
    "precision precision.geo write-license gui-settings-file g quit-on-end Q game G game.mode "
    "start S delay d breakpoints B edgedata-files data-files demo D disable-textures T "
    "registry-viewport window-size window-pos tracker-interval osg-view gui-testing "
    "gui-testing-debug gui-testing.setting-output route-steps s threads";

static char *path_copy(const char *path) {
    return memory_required(strdup(path));
}

// SUMO saves a space in a path as %20.
static Path path_decode(const char *text, size_t size) {
    Path path = {0};
    for (size_t i = 0, length = 0; i < size && length < sizeof path.text - 1; i++, length++) {
        path.text[length] = text[i];
        if (text[i] == '%' && i + 2 < size && strspn(text + i + 1, "0123456789abcdefABCDEF") >= 2) {
            path.text[length] = (char)strtol((char[]){text[i + 1], text[i + 2], 0}, NULL, 16);
            i += 2;
        }
    }
    return path;
}

// Commas part the paths, which may have spaces within them.
static void paths_read(const Element *element, const char *list, char ***paths, int32_t *count) {
    const Path folder = path_folder(element->path);
    while (*(list += strspn(list, "," SPACES))) {
        size_t size = strcspn(list, ",");
        while (strchr(SPACES, list[size - 1]))
            size--;
        const Path name = path_decode(list, size);
        APPEND(*paths, *count) = path_copy(path_join(folder.text, name.text).text);
        list += size;
    }
}

static bool network_name(SumoConfig *config, const Element *element, const char *list) {
    char **paths = NULL;
    int32_t count = 0;
    paths_read(element, list, &paths, &count);
    const bool is_one = count == 1 && !config->network;
    if (is_one)
        config->network = paths[--count];
    while (count)
        free(paths[--count]);
    free(paths);
    return is_one || REFUSE(element, "name one network; netconvert -s A,B joins several");
}

static bool option_read(SumoConfig *config, const Element *element, const char *key) {
    const char *name = element->name;
    const char *value = element_text(element, key);
    if (words_have("net-file net n", name))
        return network_name(config, element, value);
    if (words_have("begin b", name))
        return element_time(element, key, (Range){0, LATEST_TIME_S}, &config->begin_s);
    if (words_have("end e", name))
        return element_time(element, key, (Range){-1, LATEST_TIME_S}, &config->end_s);
    if (element_is(element, "step-length"))
        return element_time(element, key, (Range){0.001, 3600}, &config->step_s);
    if (element_is(element, "scale"))
        return element_number(element, key, (Range){0, 1e6}, &config->scale);
    if (element_is(element, "ignore-route-errors"))
        return element_flag(element, key, &config->ignores_route_errors);
    if (element_is(element, "tls.all-off"))
        return element_flag(element, key, &config->lights_are_off);
    if (words_have("seed srand", name)) {
        int32_t seed = 0;
        const bool is_read = element_integer(element, key, (Range){INT32_MIN, INT32_MAX}, &seed);
        config->seed = (uint32_t)seed;
        return is_read;
    }
    if (words_have("route-files routes r", name))
        paths_read(element, value, &config->routes, &config->route_count);
    else if (words_have("additional-files additional a", name))
        paths_read(element, value, &config->additionals, &config->additional_count);
    else if (!words_have(harmless_options, name))
        omissions_add_named(config->omissions, "%s options", name);
    return true;
}

static bool on_start(void *context, Element *element) {
    SumoConfig *config = context;
    if (element->depth == 0) {
        if (file_kind(element) == FILE_CONFIGURATION)
            return true;
        config->network = path_copy(element->path);
        element->is_last = true;
        return file_kind_check(element, FILE_NETWORK);
    }
    const char *key = element_text(element, "value") ? "value" : "v";
    const char *value = element_text(element, key);
    return !value || !*value || option_read(config, element, key);
}

static bool on_end(void *context, Element *element) {
    SumoConfig *config = context;
    if (element->depth > 0) { // a value can also be the element's text
        Element option = *element;
        option.attributes = (const char *[]){"value", element->content, NULL};
        return !element->content[strspn(element->content, SPACES)] ||
               option_read(config, &option, "value");
    }
    if (config->end_s < 0) // SUMO's way to say that there is none
        config->end_s = NAN;
    if (config->end_s < config->begin_s)
        return REFUSE(element, "the end, %.12g s, is before the begin, %.12g s", config->end_s,
                      config->begin_s);
    return config->network ||
           REFUSE(element, "no network is named; add <net-file value=\"city.net.xml\"/>");
}

bool sumo_config_read(const char *path, SumoConfig *config, Error *error) {
    *config = (SumoConfig){
        .end_s = NAN, .step_s = NAN, .seed = NAN, .scale = 1, .omissions = json_object()};
    return xml_read(path, on_start, on_end, config, error);
}

void sumo_config_free(SumoConfig *config) {
    for (int32_t i = 0; i < config->additional_count; i++)
        free(config->additionals[i]);
    for (int32_t i = 0; i < config->route_count; i++)
        free(config->routes[i]);
    free(config->additionals);
    free(config->routes);
    free(config->network);
    json_decref(config->omissions);
    *config = (SumoConfig){0};
}
