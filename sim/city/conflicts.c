// Where the connectors of a junction conflict. SUMO's files say who gives way, but not where, so
// this moves a body along each connector and the ends of its lanes, and sees where two can touch.

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/city/city_builder.h"

#define LANE_END_M 10.0f
#define CLEARANCE_M 0.1f
#define SAMPLE_M 0.5f
#define SAMPLE_RAD 0.1f
#define NOWHERE_M 1e6f

typedef struct {
    float at_m; // of its centre, along the connector
    QfBodyPart part;
} Sample;

typedef struct {
    Sample *samples;
    int32_t count;
    int32_t first_inside, end_inside; // those on the connector itself
} Path;

static void samples_add(const CityBuilder *builder, Path *path, QfRail rail, float from_m,
                        float to_m, float offset_m) {
    enum { MOST_SAMPLES = 400 };
    const float least_m = (to_m - from_m) / MOST_SAMPLES;
    for (float at_m = from_m, step_m = 0;; at_m = fminf(at_m + step_m, to_m)) {
        const QfRailPoint pose = qf_rail_pose(builder->city->points, rail, at_m);
        APPEND(path->samples, path->count) = (Sample){at_m + offset_m,
                                                      {pose.centre, direction_of(pose.heading),
                                                       (builder->sizes->part_m + CLEARANCE_M) / 2,
                                                       (rail.width_m + CLEARANCE_M) / 2}};
        if (at_m >= to_m)
            return;
        const float turn = fabsf(angle_to_radians(
            qf_rail_pose(builder->city->points, rail, at_m + SAMPLE_M).heading - pose.heading));
        step_m = fmaxf(SAMPLE_M / ceilf(turn / SAMPLE_RAD + 0.01f), least_m);
    }
}

static Path path_make(const CityBuilder *builder, const QfConnector *connector) {
    const QfRail entry = builder->city->lanes[connector->entry].rail;
    const QfRail exit = builder->city->lanes[connector->exit].rail;
    Path path = {0};
    samples_add(builder, &path, entry, fmaxf(entry.length_m - LANE_END_M, 0), entry.length_m,
                -entry.length_m);
    path.first_inside = path.count;
    samples_add(builder, &path, connector->rail, 0, connector->rail.length_m, 0);
    path.end_inside = path.count;
    samples_add(builder, &path, exit, 0, fminf(LANE_END_M, exit.length_m),
                connector->rail.length_m);
    return path;
}

// Of one path: where its body may touch the other's, to the samples on either side.
typedef struct {
    float first_m, last_m;
    float least_lead_m; // of its centre over the other's
} Touches;

static void touch_add(Touches *touches, const Path *path, int32_t index, float other_m) {
    touches->first_m = fminf(touches->first_m, path->samples[index - (index > 0)].at_m);
    touches->last_m = fmaxf(touches->last_m, path->samples[index + (index < path->count - 1)].at_m);
    touches->least_lead_m = fminf(touches->least_lead_m, path->samples[index].at_m - other_m);
}

static void touches_find(const Path *a, const Path *b, bool only_inside, Touches touches[2]) {
    touches[0] = touches[1] = (Touches){NOWHERE_M, -NOWHERE_M, NOWHERE_M};
    for (int32_t i = only_inside ? a->first_inside : 0;
         i < (only_inside ? a->end_inside : a->count); i++) {
        const QfBodyPart own = a->samples[i].part;
        for (int32_t k = only_inside ? b->first_inside : 0;
             k < (only_inside ? b->end_inside : b->count); k++) {
            const QfBodyPart its = b->samples[k].part;
            const Vector offset = {its.centre.x - own.centre.x, its.centre.y - own.centre.y};
            const float long_m = own.half_length_m + its.half_length_m;
            const float wide_m = own.half_width_m + its.half_width_m;
            if (offset.x * offset.x + offset.y * offset.y > long_m * long_m + wide_m * wide_m ||
                !qf_parts_touch(own, its))
                continue;
            touch_add(&touches[0], a, i, b->samples[k].at_m);
            touch_add(&touches[1], b, k, a->samples[i].at_m);
        }
    }
}

// Whether they still touch where their lanes are no longer looked at.
static bool lanes_overlap(const QfConnector *connector, int conflict, Touches touches) {
    return (conflict != QF_FORKS && touches.first_m <= -LANE_END_M + 0.01f) ||
           (conflict == QF_CROSSES &&
            touches.last_m >= connector->rail.length_m + LANE_END_M - 0.01f);
}

// Returns whether their lanes overlap.
static bool pair_measure(const CityBuilder *builder, const QfConnector *const both[2],
                         const Path *paths, QfCityFoe *foes, int32_t count) {
    const int conflict = both[0]->entry == both[1]->entry ? QF_FORKS
                         : both[0]->exit == both[1]->exit ? QF_MERGES
                                                          : QF_CROSSES;
    const float half_m = builder->sizes->part_m / 2;
    Touches touches[2];
    touches_find(&paths[both[0]->number], &paths[both[1]->number], false, touches);
    const bool overlap = lanes_overlap(both[0], conflict, touches[0]) ||
                         lanes_overlap(both[1], conflict, touches[1]);
    if (overlap)
        touches_find(&paths[both[0]->number], &paths[both[1]->number], true, touches);
    for (int own = 0; own < 2 && touches->first_m < NOWHERE_M; own++)
        foes[both[own]->number * count + both[!own]->number] = (QfCityFoe){
            .enter_m = conflict == QF_FORKS ? -NOWHERE_M : touches[own].first_m + half_m,
            .clear_m = touches[!own].last_m - half_m,
            .shift_m = touches[own].least_lead_m + 2 * half_m - SAMPLE_M,
            .conflict = (unsigned short)conflict};
    return overlap;
}

static bool gives_way(const CityBuilder *builder, const SumoJunction *junction, int32_t own,
                      int32_t other) {
    const int32_t row = builder->network->connections[builder->sources[own].connection].request;
    const int32_t column =
        builder->network->connections[builder->sources[other].connection].request;
    return row != SUMO_NONE && column != SUMO_NONE &&
           junction->responses[row * junction->request_count + column];
}

static void table_add(CityBuilder *builder, int32_t first, int32_t count,
                      const SumoJunction *junction) {
    City *city = builder->city;
    const QfConnector *connectors = city->connectors + first;
    Path *paths = memory_allocate((size_t)count, sizeof *paths);
    for (int32_t i = 0; i < count; i++)
        paths[i] = path_make(builder, &connectors[i]);
    for (int32_t i = 0; i < count * count; i++)
        APPEND(city->foes, builder->sizes->foe_count) = (QfCityFoe){0};
    QfCityFoe *foes = city->foes + builder->sizes->foe_count - (ptrdiff_t)count * count;
    bool overlaps = false;
    for (int32_t a = 0; a < count; a++)
        for (int32_t b = 0; b <= a; b++)
            overlaps |=
                pair_measure(builder, (const QfConnector *const[]){&connectors[a], &connectors[b]},
                             paths, foes, count);
    for (int32_t a = 0; a < count; a++) {
        for (int32_t b = 0; b < count; b++) {
            QfCityFoe *foe = &foes[a * count + b];
            foe->gives_way = foe->conflict != QF_FORKS &&
                             !(connectors[b].flags & QF_IS_MAKESHIFT) &&
                             (connectors[a].flags & QF_IS_MAKESHIFT
                                  ? foe->conflict != QF_NO_CONFLICT
                                  : gives_way(builder, junction, first + a, first + b));
        }
        free(paths[a].samples);
    }
    builder->remarks.overlaps += overlaps;
    free(paths);
}

static bool are_opposite(const City *city, const QfConnector *a, const QfConnector *b) {
    return fabsf(angle_to_radians(city->points[a->rail.first_point].heading -
                                  city->points[b->rail.first_point].heading)) > 0.75f * PI_F;
}

// A car waits short of all that it may touch: at its line, and inside the junction, of those that
// come towards it.
static void waits_settle(City *city, QfConnector *connectors, int32_t count, QfConnector *own) {
    QfCityLane *entry = &city->lanes[own->entry];
    QfCityLane *exit = &city->lanes[own->exit];
    bool is_through = own->rule == QF_GO && own->light == QF_NONE;
    for (QfConnector *other = connectors; other < connectors + count; other++) {
        const QfCityFoe foe = city->foes[own->first_foe + other->number];
        const QfCityFoe reverse = city->foes[other->first_foe + own->number];
        if (foe.gives_way && !(own->flags & QF_IS_MAKESHIFT))
            other->flags |= QF_IS_AWAITED;
        if (foe.conflict == QF_NO_CONFLICT)
            continue;
        if (own->exit != other->exit)
            exit->clear_m = fmaxf(exit->clear_m, reverse.clear_m - own->rail.length_m);
        if (foe.conflict == QF_FORKS)
            continue;
        is_through &= reverse.gives_way;
        entry->stop_m = fminf(entry->stop_m, entry->rail.length_m + foe.enter_m);
        if (own->wait_m < QF_FAR_M && !(other->flags & QF_IS_MAKESHIFT) &&
            are_opposite(city, own, other))
            own->wait_m = fminf(own->wait_m, foe.enter_m);
    }
    own->wait_m = own->wait_m < 0.5f ? QF_FAR_M : own->wait_m;
    own->flags |= is_through ? QF_IS_THROUGH : 0;
}

// Junctions that are alike, as most of a grid's are, share one table.
void junction_conflicts_find(CityBuilder *builder, int32_t first, const SumoJunction *junction) {
    QfConnector *connectors = builder->city->connectors + first;
    const int32_t count = builder->sizes->connector_count - first;
    uint64_t digest = 1;
    for (int32_t i = 0; i < count; i++)
        digest = digest_with(
            digest ^ builder->sources[first + i].digest,
            builder->network->connections[builder->sources[first + i].connection].request);
    for (int32_t i = 0; i < junction->request_count * junction->request_count; i++)
        digest = junction->responses[i] ? digest_with(digest, i) : digest;
    int32_t table = table_find(builder, digest, builder->sizes->foe_count);
    if (table == QF_NONE) {
        table = builder->sizes->foe_count;
        table_add(builder, first, count, junction);
    }
    for (int32_t i = 0; i < count; i++)
        connectors[i].first_foe = table + i * count;
    for (int32_t i = 0; i < count; i++)
        waits_settle(builder->city, connectors, count, &connectors[i]);
}
