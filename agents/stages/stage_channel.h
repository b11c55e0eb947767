// The radio with FEATURE_CHANNEL. Once its least delay is over, a beacon's fate is decided: it is
// dropped, or waits out its jitter. Of those that then arrive, the newest is taken, lies and all.
#pragma once

#include "agents/stages/schedules.h"
#include "agents/stages/stage_neighbours.h"

INLINE GLOBAL JitterTile *channel_jitter(const Model *model, const Fleet *fleet, Links links,
                                         int32_t sent) {
    const int32_t ring = model->radio.jitter_ticks;
    return fleet->jitters + (int64_t)links.index * ring + sent % ring;
}

INLINE void channel_find_outages(const Model *model, const Fleet *fleet, Links links,
                                 int32_t sent) {
    GLOBAL LinkTile *state = &fleet->channels[links.index].link;
    const int32_t end = model->radio.outage_count;
    const qf_Schedules due = qf_schedules_at(model, fleet, links.index, sent);
    for (int32_t i = 0; (i = qf_schedules_next(due, i, end)) < end; i++) {
        const Schedule outage = fleet->outages[i];
        FOR_EACH_LANE (lane, links.tile) {
            state->cut[lane] |= mask_of(schedule_covers(outage, links.inbox->sender[lane],
                                                        links.identity->position[lane],
                                                        qf_link_tick(links, lane, sent)));
        }
    }
}

INLINE void channel_find_reach(const Model *model, const Fleet *fleet, Links links, int32_t sent) {
    GLOBAL LinkTile *state = &fleet->channels[links.index].link;
    GLOBAL const Outline *then = outlines_at(model, fleet, sent);
    GLOBAL const Outline *own = then + (int64_t)links.tile.index * TILE_LANES;
    FOR_EACH_LANE (lane, links.tile) {
        const int32_t slot = slot_or_own(links.inbox->slot[lane], links.tile, lane);
        const int32_t there = then[slot].waypoint;
        const int32_t here = own[lane].waypoint;
        const float x =
            (fleet->landmarks[there].x - fleet->landmarks[here].x) + (then[slot].x - own[lane].x);
        const float y =
            (fleet->landmarks[there].y - fleet->landmarks[here].y) + (then[slot].y - own[lane].y);
        state->out_of_reach[lane] =
            mask_of(x * x + y * y > model->radio.range_m * model->radio.range_m);
    }
}

// A drop is laid to the first of these that applies: an outage, the range, a burst, chance.
INLINE void channel_decide(const Model *model, const Fleet *fleet, Links links, int32_t sent) {
    const RadioModel *radio = &model->radio;
    GLOBAL LinkTile *state = &fleet->channels[links.index].link;
    GLOBAL JitterTile *jitter = channel_jitter(model, fleet, links, sent);
    if (radio->outage_count)
        channel_find_outages(model, fleet, links, sent);
    if (model_uses(model, FEATURE_RANGE))
        channel_find_reach(model, fleet, links, sent);
    FOR_EACH_LANE (lane, links.tile) {
        const Identity who = identity_load(links.identity, lane);
        const int32_t own = qf_link_tick(links, lane, sent);
        const Draw draw =
            random_draw(who, STREAM_CHANNEL, links.inbox->sender[lane], who.position, own);
        const uint32_t linked = qf_link_is_used(links, lane, sent);
        Link link = link_load(state, lane);
        link.in_burst = radio_in_burst(radio, link.in_burst, own, draw.a) & mask_of(own >= 0);
        const uint32_t lost =
            choose_uint32_t(link.in_burst, random_chance(draw.b, radio->burst_loss_threshold),
                            link_is_lost(links, lane, sent));
        const uint32_t blocked = link.cut | link.out_of_reach;
        const uint32_t dropped = linked & (blocked | lost);
        link.outage_drops += dropped & link.cut;
        link.range_drops += dropped & ~link.cut & link.out_of_reach;
        link.burst_drops += dropped & ~blocked & link.in_burst;
        link.cut = 0;
        link_store(state, lane, link);
        links.inbox->dropped[lane] += dropped;
        jitter->steps[lane] =
            choose_int32_t(-(linked & ~dropped), radio_jitter_steps(radio, draw.c), NOTHING);
    }
}

// Of the beacons sent at `sent`, those that have now waited `waited` control steps too long.
INLINE bool channel_collect(const Model *model, const Fleet *fleet, Links links, int32_t sent,
                            int32_t waited) {
    GLOBAL ChannelTile *channel = fleet->channels + links.index;
    GLOBAL const JitterTile *jitter = channel_jitter(model, fleet, links, sent);
    QfFlags is_due;
    FOR_EACH_LANE (lane, links.tile) {
        QF_FLAG(is_due, links.tile, lane) = mask_of(jitter->steps[lane] == waited);
    }
    if (!qf_any_flag(&is_due, links.tile))
        return false;
    QfFetched room;
    const QfFetched *fetched = qf_links_fetch(model, fleet, links, sent, &room);
    FOR_EACH_LANE (lane, links.tile) {
        const uint32_t arrives = jitter->steps[lane] == waited;
        const int32_t own = qf_link_tick(links, lane, sent);
        const uint32_t newest = arrives & (own >= links.inbox->tick[lane]);
        const Beacon beacon = qf_fetched_load(fetched, links.tile, lane);
        beacon_store(&channel->arriving, lane,
                     beacon_choose(-newest, beacon, beacon_load(&channel->arriving, lane)));
        channel->arriving_tick[lane] = choose_int32_t(-newest, own, channel->arriving_tick[lane]);
        channel->overtaken[lane] += arrives & ~newest;
        links.inbox->delivered[lane] += arrives;
    }
    return true;
}

// Noise is drawn for the sender, so every receiver hears the same.
INLINE void channel_falsify(const Model *model, const Fleet *fleet, Links links, int32_t which) {
    GLOBAL ChannelTile *channel = fleet->channels + links.index;
    const Lie lie = fleet->lies[which];
    FOR_EACH_LANE (lane, links.tile) {
        const uint32_t sender = links.inbox->sender[lane];
        const int32_t sent = channel->arriving_tick[lane];
        const uint32_t covered =
            schedule_covers(lie.when, sender, links.identity->position[lane], sent);
        const Draw draw = random_draw(identity_load(links.identity, lane), STREAM_LIE, sender,
                                      (uint32_t)which, sent);
        const Beacon honest = beacon_load(&channel->arriving, lane);
        const Beacon told =
            beacon_falsify(model, lie, honest, beacon_load(&links.inbox->beacon, lane), sent,
                           random_normals(draw.a, draw.b).x);
        beacon_store(&channel->arriving, lane, beacon_choose(-covered, told, honest));
        channel->lied[lane] |= covered;
    }
}

INLINE void channel_deliver(const Model *model, const Fleet *fleet, Links links, Moment now) {
    const RadioModel *radio = &model->radio;
    const int32_t newest = now.tick - radio->delay_ticks - (now.step < radio->arrival_step);
    const int32_t oldest = newest < radio->jitter_ticks ? 0 : newest - radio->jitter_ticks + 1;
    bool any = false;
    for (int32_t sent = oldest; sent <= newest; sent++) {
        const int32_t ticks = now.tick - radio->delay_ticks - sent;
        const int32_t waited = ticks * model->steps_per_tick + now.step - radio->arrival_step;
        any |= channel_collect(model, fleet, links, sent, waited);
    }
    if (!any)
        return;
    if (radio->lie_count) {
        const int32_t end = radio->outage_count + radio->lie_count;
        const qf_Schedules due = qf_schedules_at(model, fleet, links.index, newest);
        for (int32_t i = radio->outage_count; (i = qf_schedules_next(due, i, end)) < end; i++)
            channel_falsify(model, fleet, links, i - radio->outage_count);
    }
    GLOBAL ChannelTile *channel = fleet->channels + links.index;
    FOR_EACH_LANE (lane, links.tile) {
        const int32_t sent = channel->arriving_tick[lane];
        link_take(links, lane, mask_of(sent != NOTHING), beacon_load(&channel->arriving, lane),
                  sent);
        channel->falsified[lane] += channel->lied[lane];
        channel->arriving_tick[lane] = NOTHING;
        channel->lied[lane] = 0;
    }
}

// Inboxes can change at the arrival step, or with jitter at any.
INLINE bool receive_is_due(const Model *model, int32_t step) {
    return step == 0 || step == model->radio.arrival_step || model->radio.most_jitter_steps;
}

INLINE void stage_receive(const Model *model, const Fleet *fleet, Tile tile, Moment now) {
    const RadioModel *radio = &model->radio;
    const int32_t sent = now.tick - radio->delay_ticks;
    const bool delay_is_over = now.step == radio->arrival_step && sent >= 0;
    const int32_t next_due = radio->most_jitter_steps         ? now.step + 1
                             : now.step < radio->arrival_step ? radio->arrival_step
                                                              : model->steps_per_tick;
    const TilePlan plan = fleet->plans[tile.index];
    const bool has_neighbours = qf_on_network(model) && plan.link_count;
    if (has_neighbours && delay_is_over)
        qf_stage_link(model, fleet, tile, sent);
    for (int32_t index = plan.first_inbox; index < plan.first_inbox + plan.link_count; index++) {
        const Links links = {tile,
                             &fleet->cars[tile.index].identity,
                             qf_episodes_of(model, fleet, tile.index),
                             fleet->scores + tile.index,
                             fleet->inboxes + index,
                             index};
        if (delay_is_over)
            links_draw_losses(model, links, sent);
        if (model_uses(model, FEATURE_CHANNEL)) {
            if (delay_is_over)
                channel_decide(model, fleet, links, sent);
            channel_deliver(model, fleet, links, now);
        }
        qf_links_update(model, fleet, links, now, next_due,
                        delay_is_over && !model_uses(model, FEATURE_CHANNEL));
    }
    if (has_neighbours)
        qf_stage_listen(model, fleet, tile, now);
}
