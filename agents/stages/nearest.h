// The waypoints that are nearest to a span's cars, as a column for each field.
#pragma once

#include "agents/stages/fleet.h"

typedef struct {
    Coordinate x[QF_SPAN_LANES], y[QF_SPAN_LANES];
    Angle heading[QF_SPAN_LANES];
    float curvature[QF_SPAN_LANES];
} QF_VECTOR_ALIGNED QfNearest;

INLINE void qf_nearest_fetch(QfNearest *nearest, GLOBAL const Waypoint *waypoints,
                             const int32_t *indices) {
#ifdef QF_X86_VECTORS
    qf_x86_gather((float *)nearest, (const float *)waypoints, indices);
#else
    QF_AS_VECTOR for (int lane = 0; lane < QF_SPAN_LANES; lane++) {
        nearest->x[lane] = waypoints[indices[lane]].x;
        nearest->y[lane] = waypoints[indices[lane]].y;
        nearest->heading[lane] = waypoints[indices[lane]].heading;
        nearest->curvature[lane] = waypoints[indices[lane]].curvature;
    }
#endif
}

INLINE void qf_span_fetch_nearest(const Fleet *fleet, QfSpan span, int32_t indices[][QF_SPAN_LANES],
                                  QfNearest *nearest) {
    for (int32_t i = 0; i < span.end - span.first.index; i++)
        qf_nearest_fetch(nearest + i, fleet->waypoints, indices[i]);
}

// The rest of place_locate, for a place that has advanced.
INLINE Place qf_place_settle(Place place, const QfNearest *nearest, QfSpan span, Tile tile,
                             int lane) {
    const QfNearest *own = nearest + (tile.index - span.first.index);
    const int at = lane - tile.first_lane;
    const Waypoint waypoint = {own->x[at], own->y[at], own->heading[at], own->curvature[at]};
    return place_project(qf_place_anchor_to(&waypoint, place));
}

// place_project allows for a road's curvature in a way that holds only near the road. A placed
// car has no road to be along or beside.
INLINE void qf_strays_straighten(const Model *model, const Fleet *fleet, Tile tile,
                                 GLOBAL PlaceTile *places) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        if (qf_journey_of(fleet, tile, lane)->state != QF_STRAYING)
            continue;
        const Place place = place_load(places, lane);
        const bool has_way = !qf_is_placed(model, fleet, tile, lane);
        places->along[lane] = has_way ? qf_place_lead(place) : 0.0f;
        places->cross_track[lane] =
            has_way ? place.y * place.tangent_x - place.x * place.tangent_y : 0.0f;
        places->path_heading[lane] = fleet->waypoints[place.waypoint].heading;
    }
}

INLINE GLOBAL PlaceTile *qf_place_tile(const Fleet *fleet, Tile tile, bool are_estimates) {
    return are_estimates ? &fleet->estimates[tile.index].place : &fleet->cars[tile.index].place;
}

INLINE void places_locate(const Model *model, const Fleet *fleet, QfSpan span, bool are_estimates) {
    QF_SPAN_ARRAY(int32_t, waypoints);
    QfNearest nearest[QF_SPAN_TILES];
    QF_FOR_EACH_CAR (tile, lane, span) {
        GLOBAL PlaceTile *places = qf_place_tile(fleet, tile, are_estimates);
        const Place place =
            qf_car_place_advance(model, fleet, tile, lane, place_load(places, lane));
        places->mark[lane] = place.mark;
        places->waypoint[lane] = QF_ENTRY(waypoints, span, tile, lane) = place.waypoint;
    }
    qf_span_fetch_nearest(fleet, span, waypoints, nearest);
    QF_FOR_EACH_CAR (tile, lane, span) {
        GLOBAL PlaceTile *places = qf_place_tile(fleet, tile, are_estimates);
        place_store(places, lane,
                    qf_place_settle(place_load(places, lane), nearest, span, tile, lane));
    }
    if (qf_on_network(model) &&
        (model_uses(model, FEATURE_EXTERNAL) || model->network.has_placed_cars))
        QF_FOR_EACH_TILE (tile, span)
            qf_strays_straighten(model, fleet, tile, qf_place_tile(fleet, tile, are_estimates));
}
