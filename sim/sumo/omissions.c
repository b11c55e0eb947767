#include "sim/sumo/omissions.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { MOST_NAMED_PHRASES = 48 };

void omissions_add(json_t *omissions, const char *phrase, double count) {
    if (count > 0)
        json_add_figure(omissions, phrase, count);
}

void omissions_add_named(json_t *omissions, const char *format, const char *name) {
    const Text phrase = text_format(format, xml_excerpt(name).text);
    const bool fits =
        json_object_size(omissions) < MOST_NAMED_PHRASES || json_object_get(omissions, phrase.text);
    omissions_add(omissions, fits ? phrase.text : "other elements, attributes and options", 1);
}

void omissions_add_element(json_t *omissions, Element *element) {
    static const struct {
        const char *names, *phrase;
    } kinds[] = {
        {"person", "persons"},
        {"personFlow", "flows of persons"},
        {"container", "containers"},
        {"containerFlow", "flows of containers"},
        {"e1Detector inductionLoop instantInductionLoop e2Detector laneAreaDetector e3Detector "
         "entryExitDetector routeProbe vTypeProbe",
         "detectors"},
        {"edgeData laneData timedEvent", "requests for output"},
        {"rerouter", "rerouters"},
        {"calibrator", "calibrators"},
        {"variableSpeedSign", "variable speed signs"},
        {"poly", "polygons"},
        {"poi", "points of interest"},
        {"busStop trainStop containerStop parkingArea chargingStation", "stopping places"},
        {"stop", "stops"},
        {"neigh", "lanes that overtake on the opposite side"},
        {"WAUT wautJunction", "switches between light programs"},
    };
    element->is_skipped = true;
    if (element_is(element, "param")) { // most are the user's own notes
        const char *key = element_text(element, "key");
        if (key && (strstr(key, "device") || strstr(key, "Model.")))
            omissions_add_named(omissions, "%s parameters", key);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (words_have(kinds[i].names, element->name)) {
            omissions_add(omissions, kinds[i].phrase, 1);
            return;
        }
    omissions_add_named(omissions, "<%s> elements", element->name);
}

void omissions_add_attributes(json_t *omissions, const Element *element, const char *owners,
                              const char *known) {
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (!words_have(known, *pair) &&
            !(text_equal(*pair, "sigma") && strtod(pair[1], NULL) == 0))
            omissions_add_named(omissions, text_format("%s with %%s", owners).text, *pair);
}
