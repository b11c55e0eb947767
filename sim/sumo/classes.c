#include "sim/sumo/classes.h"

#include "base/memory.h"

#define CAR 5, 1.8, 2.5, 2.6, 4.5, 9, 200 / 3.6

// A class's bit is its place here. The figures are SUMO 1.15's, and for a bicycle or a pedestrian
// the top speed is the one that it desires. The last two classes are of later releases.
static const struct {
    const char *name;
    ClassDefaults defaults;
} road_classes[] = {
    {"ignoring", {CAR, 0}}, // may use any lane
    {"passenger", {CAR, 0.1}},
    {"private", {CAR, 0.1}},
    {"hov", {CAR, 0.1}},
    {"vip", {CAR, 0.1}},
    {"evehicle", {CAR, 0.1}},
    {"custom1", {CAR, 0.1}},
    {"custom2", {CAR, 0.1}},
    {"taxi", {CAR, 0.05}},
    {"authority", {CAR, 0}},
    {"army", {CAR, 0}},
    {"emergency", {6.5, 2.16, 2.5, 2.6, 4.5, 9, 200 / 3.6, 0}},
    {"delivery", {6.5, 2.16, 2.5, 2.6, 4.5, 9, 200 / 3.6, 0.05}},
    {"bus", {12, 2.5, 2.5, 1.2, 4, 7, 100 / 3.6, 0}},
    {"coach", {14, 2.6, 2.5, 2, 4, 7, 100 / 3.6, 0.05}},
    {"truck", {7.1, 2.4, 2.5, 1.3, 4, 7, 130 / 3.6, 0.05}},
    {"trailer", {16.5, 2.55, 2.5, 1.1, 4, 7, 130 / 3.6, 0.05}},
    {"motorcycle", {2.2, 0.9, 2.5, 6, 10, 10, 200 / 3.6, 0.1}},
    {"moped", {2.1, 0.78, 2.5, 1.1, 7, 10, 60 / 3.6, 0.1}},
    {"bicycle", {1.6, 0.65, 0.5, 1.2, 3, 7, 20 / 3.6, 0.1}},
    {"pedestrian", {0.215, 0.478, 0.25, 1.5, 2, 5, 5 / 3.6, 0.1}},
    {"scooter", {1.2, 0.5, 0.5, 1.2, 3, 7, 20 / 3.6, 0.1}},
    {"wheelchair", {1.2, 0.72, 0.5, 1.5, 2, 5, 5 / 3.6, 0.1}},
};
enum { IGNORING = 1 };

static const char other_classes[] =
    "tram rail_urban rail rail_electric rail_fast ship subway "
    "cable_car aircraft drone container lightrail cityrail rail_slow";

bool class_read(const Element *element, const char *name, SumoClasses *bit) {
    static const char *const former[] = {"public_emergency", "public_authority", "public_army",
                                         "public_transport", "transport",        NULL};
    static const char *const present[] = {"emergency", "authority", "army", "bus", "truck"};
    const int renamed = text_index(former, name);
    for (size_t i = 0; i < COUNT_OF(road_classes); i++)
        if (text_equal(road_classes[i].name, renamed < 0 ? name : present[renamed])) {
            *bit = 1U << i;
            return true;
        }
    *bit = 0;
    return words_have(other_classes, name) ||
           REFUSE(element, "unknown vehicle class '%s'; SUMO's include passenger, bus and truck",
                  xml_excerpt(name).text);
}

const char *class_name(SumoClasses bit) {
    return road_classes[__builtin_ctz(bit)].name;
}

ClassDefaults class_defaults(SumoClasses bit) {
    return road_classes[bit ? __builtin_ctz(bit) : 0].defaults;
}

bool classes_read(const Element *element, SumoClasses *classes) {
    const char *allowed = element_text(element, "allow");
    const bool is_allowing = allowed && *allowed;
    const char *list = is_allowing ? allowed : element_text(element, "disallow");
    SumoClasses named = 0;
    for (Text word; list && word_next(&list, &word);) {
        SumoClasses bits = ALL_CLASSES;
        if (!text_equal(word.text, "all") && !class_read(element, word.text, &bits))
            return false;
        named |= bits;
    }
    *classes = (is_allowing ? named : ~named) | IGNORING;
    return true;
}
