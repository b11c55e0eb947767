// The stages that fill inboxes, and that give out the next tick's beacons.
#pragma once

#include "agents/stages/beacons.h"
#include "agents/stages/strays.h"

// One link of a tile's cars.
typedef struct {
    Tile tile;
    GLOBAL const IdentityTile *identity;
    GLOBAL const QfEpisodeTile *episodes;
    GLOBAL ScoreTile *scores;
    GLOBAL InboxTile *inbox;
    int32_t index; // among the shard's inboxes
} Links;

// As qf_own_tick. It is negative for a beacon from before the world was reset.
INLINE int32_t qf_link_tick(Links links, int lane, int32_t tick) {
    return tick - links.episodes->start_tick[lane];
}

INLINE const QfFetched *qf_links_fetch(const Model *model, const Fleet *fleet, Links links,
                                       int32_t sent, QfFetched *fetched) {
    if (!qf_on_network(model))
        return qf_beacons_fetch(fetched, fleet->beacons + ring_start(model, fleet, sent),
                                fleet->sender_tiles[links.index], links.inbox->slot, links.tile);
    for (int lane = links.tile.first_lane; lane < links.tile.end_lane; lane++) {
        const int32_t world = fleet->courses[links.tile.index].world[lane];
        const int32_t own = qf_link_tick(links, lane, sent);
        GLOBAL const QfPresence *all =
            qf_presences_at(model, fleet, world == QF_NONE ? 0 : world, own < 0 ? 0 : own);
        qf_fetched_store(fetched, links.tile, lane, all[links.inbox->sender[lane]].beacon);
    }
    return fetched;
}

INLINE uint32_t link_is_lost(Links links, int lane, int32_t sent) {
    return links.inbox->losses[lane] >> sent % TICKS_PER_LOSS_DRAW & 1;
}

// On a network a link may have had another sender at the last draw. Worlds that differ share their
// draws among other ticks, so each one's bit is moved to where link_is_lost looks.
INLINE void links_draw_losses(const Model *model, Links links, int32_t sent) {
    if (!model->worlds_differ &&
        (!model->radio.loss_threshold || (sent % TICKS_PER_LOSS_DRAW && !qf_on_network(model))))
        return;
    GLOBAL uint32_t *losses = links.inbox->losses;
    FOR_EACH_LANE (lane, links.tile) {
        losses[lane] =
            radio_losses(identity_load(links.identity, lane), links.inbox->sender[lane],
                         links.episodes->loss_threshold[lane], qf_link_tick(links, lane, sent));
    }
    if (!model->worlds_differ)
        return;
    FOR_EACH_LANE (lane, links.tile) {
        const uint32_t own = (uint32_t)qf_link_tick(links, lane, sent);
        losses[lane] = (losses[lane] >> own % TICKS_PER_LOSS_DRAW & 1)
                       << sent % TICKS_PER_LOSS_DRAW;
    }
}

// Whether a beacon was sent on it then.
INLINE uint32_t qf_link_is_used(Links links, int lane, int32_t sent) {
    return (links.inbox->slot[lane] != NO_SLOT) & (qf_link_tick(links, lane, sent) >= 0);
}

INLINE void link_take(Links links, int lane, uint32_t mask, Beacon beacon, int32_t sent) {
    GLOBAL InboxTile *inbox = links.inbox;
    beacon_store(&inbox->beacon, lane,
                 beacon_choose(mask, beacon, beacon_load(&inbox->beacon, lane)));
    inbox->tick[lane] = choose_int32_t(mask, sent, inbox->tick[lane]);
}

// In control steps, at the last before `end_step`.
INLINE float qf_link_age(const Model *model, int32_t ticks_behind, int32_t end_step) {
    return (float)ticks_behind * (float)model->steps_per_tick + (float)(end_step - 1);
}

// Scores the age of a held beacon from now until control step `end_step`, and returns a mask of
// whether it is stale by then. The part of the age that lies within a tick is the same on every
// link, and is left to the host.
INLINE uint32_t qf_link_score(const Model *model, Links links, int lane, Moment now,
                              int32_t end_step) {
    const uint32_t linked = mask_of(links.inbox->slot[lane] != NO_SLOT);
    const int32_t behind = qf_link_tick(links, lane, now.tick) - links.inbox->tick[lane];
    const float age = choose_float(linked, qf_link_age(model, behind, end_step), 0.0f);
    links.scores->ticks_behind[lane] +=
        (uint64_t)((uint32_t)behind & linked) * (uint32_t)(end_step - now.step);
    links.scores->peak_age_steps[lane] = at_least(age, links.scores->peak_age_steps[lane]);
    return mask_of(age > model->radio.timeout_steps);
}

// The plain radio: a beacon is lost at random, or else arrives now.
INLINE void qf_link_receive(Links links, int lane, int32_t sent, Beacon beacon) {
    const uint32_t linked = qf_link_is_used(links, lane, sent);
    const uint32_t lost = link_is_lost(links, lane, sent);
    link_take(links, lane, -(linked & ~lost), beacon, qf_link_tick(links, lane, sent));
    links.inbox->delivered[lane] += linked & ~lost;
    links.inbox->dropped[lane] += linked & lost;
}

// qf_link_score for every lane, after qf_link_receive if `receives` is set.
INLINE void qf_links_update(const Model *model, const Fleet *fleet, Links links, Moment now,
                            int32_t end_step, bool receives) {
    const int32_t sent = now.tick - model->radio.delay_ticks;
    const uint32_t steps = (uint32_t)(end_step - now.step);
    QfFlags is_stale;
    if (receives) {
        QfFetched room;
        const QfFetched *fetched = qf_links_fetch(model, fleet, links, sent, &room);
        FOR_EACH_LANE (lane, links.tile) {
            qf_link_receive(links, lane, sent, qf_fetched_load(fetched, links.tile, lane));
            QF_FLAG(is_stale, links.tile, lane) = qf_link_score(model, links, lane, now, end_step);
        }
    } else {
        FOR_EACH_LANE (lane, links.tile) {
            QF_FLAG(is_stale, links.tile, lane) = qf_link_score(model, links, lane, now, end_step);
        }
    }
    if (!qf_any_flag(&is_stale, links.tile))
        return;
    FOR_EACH_LANE (lane, links.tile) {
        const int32_t behind = qf_link_tick(links, lane, now.tick) - links.inbox->tick[lane];
        const float age = qf_link_age(model, behind, end_step);
        const int32_t stale = (int32_t)within(age - model->radio.timeout_steps, 0.0f, (float)steps);
        links.scores->stale_steps[lane] +=
            (uint32_t)stale & mask_of(links.inbox->slot[lane] != NO_SLOT);
    }
}

INLINE void stage_publish(const Model *model, const Fleet *fleet, Tile tile, int32_t tick) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    const Belief belief = belief_of(model, fleet, tile.index);
    const int64_t index = ring_start(model, fleet, tick) + tile.index;
    FOR_EACH_LANE (lane, tile) {
        beacon_store(fleet->beacons + index, lane, qf_beacon_of(cars, belief, lane));
    }
    if (model_uses(model, FEATURE_NOISE)) {
        FOR_EACH_LANE (lane, tile) {
            fleet->truths[index].mark[lane] = cars->place.mark[lane];
            fleet->truths[index].along[lane] = cars->place.along[lane];
            fleet->truths[index].speed[lane] = cars->body.speed[lane];
        }
    }
    if (!model_uses(model, FEATURE_OUTLINES))
        return;
    GLOBAL Outline *outlines = fleet->outlines + index * TILE_LANES;
    FOR_EACH_LANE (lane, tile) {
        const Outline outline = {cars->place.waypoint[lane], cars->place.x[lane],
                                 cars->place.y[lane], cars->body.heading[lane]};
        outlines[lane] = outline;
    }
    if (model_uses(model, QF_FEATURE_STRAYS))
        qf_strays_publish(fleet, tile, outlines);
}
