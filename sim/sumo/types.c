#include "sim/sumo/types.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sumo/classes.h"
#include "sim/sumo/net_file.h"
#include "sim/sumo/omissions.h"

static const char known_attributes[] =
    "id refId vClass length width minGap accel decel emergencyDecel maxSpeed desiredMaxSpeed tau "
    "delta speedFactor speedDev probability carFollowModel color guiShape imgFile osgFile height "
    "mass emissionClass personCapacity containerCapacity boardingDuration loadingDuration";

static bool following_read(SumoType *type, const Element *element) {
    const Range rates = {0.01, 100};
    if (!element_number(element, "accel", rates, &type->accel) ||
        !element_number(element, "decel", rates, &type->decel))
        return false;
    type->emergency_decel = fmax(type->emergency_decel, type->decel);
    return element_number(element, "emergencyDecel", rates, &type->emergency_decel) &&
           element_number(element, "tau", (Range){0.001, 100}, &type->tau_s) &&
           element_number(element, "delta", (Range){0.1, 100}, &type->delta);
}

// A top speed above any lane's is no limit, and SUMO's own tools write such.
static bool top_speed_read(SumoType *type, const Element *element) {
    double top = NAN, desired = NAN;
    if (!element_number(element, "maxSpeed", (Range){0.01, 1e6}, &top) ||
        !element_number(element, "desiredMaxSpeed", (Range){0.01, 1e6}, &desired))
        return false;
    if (isnan(top) && !words_have("bicycle pedestrian", class_name(type->classes)))
        top = type->max_speed;
    type->max_speed =
        fmin(isnan(fmin(top, desired)) ? type->max_speed : fmin(top, desired), FASTEST_SPEED);
    return true;
}

static bool speed_factor_read(CutNormal *factor, const Element *element) {
    const char *text = element_text(element, "speedFactor");
    if (text && strchr(text, '(')) {
        double numbers[4] = {0, 0, -INFINITY, INFINITY};
        if (call_read(text, "norm", numbers, 2) < 2 && call_read(text, "normc", numbers, 4) < 2)
            return REFUSE(element,
                          "speedFactor is '%s', but must be a number, norm(mean,dev) or "
                          "normc(mean,dev,min,max)",
                          xml_excerpt(text).text);
        *factor = (CutNormal){numbers[0], numbers[1], fmax(numbers[2], SPEED_FACTORS.least),
                              fmin(numbers[3], SPEED_FACTORS.most)};
    } else if (!element_number(element, "speedFactor", SPEED_FACTORS, &factor->mean)) {
        return false;
    }
    if (!element_number(element, "speedDev", (Range){0, 10}, &factor->deviation))
        return false;
    const Range range =
        factor->deviation == 0 ? SPEED_FACTORS : (Range){factor->least, factor->most};
    return (factor->mean >= range.least && factor->mean <= range.most && factor->deviation >= 0) ||
           REFUSE(element,
                  "speedFactor needs a mean from %g to %g, and a deviation of at least 0; "
                  "normc(mean,dev,min,max) sets other limits",
                  range.least, range.most);
}

static VehicleType type_of_class(SumoClasses bit) {
    const ClassDefaults usual = class_defaults(bit);
    return (VehicleType){.type = {.classes = bit,
                                  .length_m = usual.length_m,
                                  .width_m = usual.width_m,
                                  .min_gap_m = usual.min_gap_m,
                                  .accel = usual.accel,
                                  .decel = usual.decel,
                                  .emergency_decel = usual.emergency_decel,
                                  .max_speed = usual.max_speed,
                                  .tau_s = 1,
                                  .delta = 4},
                         .speed_factor = {1, usual.speed_deviation, 0.2, 2},
                         .weight = 1,
                         .model = "Krauss"};
}

// It starts as a copy of `base`, or if there is none, with the defaults of its class.
static bool type_define(Types *types, const Element *element, const VehicleType *base) {
    const char *id = NULL;
    const char *class = element_text(element, "vClass");
    const char *model = element_text(element, "carFollowModel");
    SumoClasses bit = base ? base->type.classes : 0;
    if (!element_require(element, "id", &id) ||
        !ids_add(&types->catalogue.ids, element, "vehicle type", id, types->count) ||
        ((class || !base) && !class_read(element, class ? class : "passenger", &bit)))
        return false;
    VehicleType copy = base && base->type.classes ? *base : type_of_class(bit);
    copy.type.id = memory_required(strdup(id));
    copy.type.classes = bit;
    copy.model = memory_required(strdup(model ? model : copy.model));
    copy.index = SUMO_NONE;
    APPEND(types->types, types->count) = copy;
    VehicleType *type = &types->types[types->count - 1];
    return element_number(element, "probability", WEIGHTS, &type->weight) &&
           (!bit || (element_number(element, "length", (Range){0.01, 1e4}, &type->type.length_m) &&
                     element_number(element, "width", (Range){0.01, 100}, &type->type.width_m) &&
                     element_number(element, "minGap", (Range){0, 100}, &type->type.min_gap_m) &&
                     following_read(&type->type, element) && top_speed_read(&type->type, element) &&
                     speed_factor_read(&type->speed_factor, element)));
}

bool type_start(Types *types, const Element *element) {
    const char *other = element_text(element, "refId");
    Choice base = 0;
    if (other && !types_find(types, element, other, &base))
        return false;
    if (base < 0)
        return REFUSE(element, "refId must name a type, but '%s' is a distribution",
                      xml_excerpt(other).text);
    omissions_add_attributes(types->omissions, element, "vehicle types", known_attributes);
    return type_define(types, element, other ? &types->types[base] : NULL) &&
           catalogue_add_member(&types->catalogue, element, types->count - 1,
                                types->types[types->count - 1].weight);
}

// Older files give the model as a child, such as <carFollowing-IDM accel="1"/>.
bool type_read_child(Types *types, Element *element) {
    static const char prefix[] = "carFollowing-";
    if (!text_starts_with(element->name, prefix)) {
        omissions_add_element(types->omissions, element);
        return true;
    }
    element->is_skipped = true;
    VehicleType *type = &types->types[types->count - 1];
    free(type->model);
    type->model = memory_required(strdup(element->name + strlen(prefix)));
    omissions_add_attributes(types->omissions, element, "vehicle types",
                             "accel decel emergencyDecel tau delta");
    return following_read(&type->type, element);
}

bool type_distribution_start(Types *types, const Element *element) {
    Catalogue *catalogue = &types->catalogue;
    const char *id = NULL;
    if (!element_require(element, "id", &id) ||
        !ids_add(&catalogue->ids, element, "vehicle type", id, catalogue_open(catalogue)))
        return false;
    const char *list = element_text(element, "vTypes");
    const char *weights = element_text(element, "probabilities");
    for (Text word; list && word_next(&list, &word);) {
        Choice choice = 0;
        if (!types_find(types, element, word.text, &choice))
            return false;
        double weight = choice < 0 ? 1 : types->types[choice].weight;
        if (!weight_next(element, &weights, &weight) ||
            !catalogue_add_member(catalogue, element, choice, weight))
            return false;
    }
    return true;
}

bool types_find(Types *types, const Element *element, const char *id, Choice *choice) {
    static const char *const ids[] = {"DEFAULT_VEHTYPE", "DEFAULT_BIKETYPE", "DEFAULT_TAXITYPE",
                                      "DEFAULT_PEDTYPE", "DEFAULT_RAILTYPE", NULL};
    static const char *const classes[] = {"passenger", "bicycle", "taxi", "pedestrian", "rail"};
    const int usual = ids_find(&types->catalogue.ids, id) ? -1 : text_index(ids, id);
    if (usual >= 0) {
        Element definition = *element;
        definition.attributes = (const char *[]){"id", id, "vClass", classes[usual], NULL};
        if (!type_define(types, &definition, NULL))
            return false;
    }
    return ids_get(&types->catalogue.ids, element, "vehicle type", id, choice);
}

int32_t type_use(Types *types, int32_t type, SumoDemand *demand) {
    VehicleType *used = &types->types[type];
    if (used->index != SUMO_NONE)
        return used->index;
    if (!text_equal(used->model, "IDM"))
        omissions_add_named(types->omissions, "%s vehicle types (driven by IDM)", used->model);
    used->index = demand->type_count;
    APPEND(demand->types, demand->type_count) = used->type;
    demand->types[used->index].id = memory_required(strdup(used->type.id));
    return used->index;
}

void types_free(Types *types) {
    for (int32_t i = 0; i < types->count; i++) {
        free(types->types[i].type.id);
        free(types->types[i].model);
    }
    free(types->types);
    catalogue_free(&types->catalogue);
}
