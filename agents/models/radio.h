// What becomes of one beacon on one link.
#pragma once

#include "agents/models/random.h"
#include "agents/models/state.h"

enum { TICKS_PER_LOSS_DRAW = 4 };

// A bit for each of the ticks that share a draw with `sent`: whether it is lost at random.
INLINE uint32_t radio_losses(Identity receiver, uint32_t sender, uint32_t threshold, int32_t sent) {
    const Draw draw = random_draw(receiver, STREAM_LOSS, sender, receiver.position,
                                  (int32_t)((uint32_t)sent / TICKS_PER_LOSS_DRAW));
    return (uint32_t)random_chance(draw.a, threshold) |
           (uint32_t)random_chance(draw.b, threshold) << 1 |
           (uint32_t)random_chance(draw.c, threshold) << 2 |
           (uint32_t)random_chance(draw.d, threshold) << 3;
}

// Gilbert and Elliott's two states, as a mask. A link starts in each with its long-run share.
INLINE uint32_t radio_in_burst(const RadioModel *radio, uint32_t was, int32_t sent, uint32_t word) {
    const uint32_t stays = mask_of(!random_chance(word, radio->burst_leave_threshold));
    const uint32_t threshold = sent ? radio->burst_enter_threshold : radio->burst_start_threshold;
    return choose_uint32_t(was, stays, mask_of(random_chance(word, threshold)));
}

// The control steps by which jitter, uniform from 0 to its most, holds a beacon back.
INLINE int32_t radio_jitter_steps(const RadioModel *radio, uint32_t word) {
    const float late = random_uniform(word) * radio->jitter_steps - radio->slack_steps;
    const int32_t whole = (int32_t)late;
    const int32_t rounded_up = whole + ((float)whole < late);
    return rounded_up < radio->most_jitter_steps ? rounded_up : radio->most_jitter_steps;
}

INLINE bool schedule_covers(Schedule schedule, uint32_t sender, uint32_t receiver, int32_t sent) {
    return ((schedule.from == ANY_CAR) | (schedule.from == (int32_t)sender)) &
           ((schedule.to == ANY_CAR) | (schedule.to == (int32_t)receiver)) &
           (sent >= schedule.first_tick) & (sent < schedule.end_tick);
}

// `a` if the mask is all ones, `b` if it is zero.
INLINE Beacon beacon_choose(uint32_t mask, Beacon a, Beacon b) {
    Beacon chosen;
#define BEACON_CHOOSE(type, field) chosen.field = choose_##type(mask, a.field, b.field);
    BEACON_FIELDS(BEACON_CHOOSE)
    return chosen;
}

// `held` is the receiver's latest from this sender, and `normal` a draw for noise.
INLINE Beacon beacon_falsify(const Model *model, Lie lie, Beacon beacon, Beacon held, int32_t sent,
                             float normal) {
    const int32_t ticks = sent - lie.when.first_tick;
    const float since_s = (float)ticks * (float)model->steps_per_tick * model->step_s;
    const float sine = direction_of((uint32_t)ticks * lie.phase_per_tick).y;
    const float shape = lie.kind == LIE_RAMP    ? since_s
                        : lie.kind == LIE_SINE  ? sine
                        : lie.kind == LIE_NOISE ? normal
                                                : 1.0f;
    const float added = lie.kind == LIE_SCALE ? 0.0f : lie.value * shape;
    const float scale = lie.kind == LIE_SCALE ? lie.value : 1.0f;
    const float s = (float)(int32_t)beacon.mark * model->route.spacing_m + beacon.along;
    const Beacon changed = {beacon.mark, beacon.along + (scale - 1.0f) * s + added,
                            beacon.speed * scale + added, beacon.accel * scale + added,
                            beacon.command * scale + added};
    const Beacon told = beacon_choose(mask_of(lie.kind == LIE_FREEZE), held, changed);
    beacon.mark = lie.field == LIE_POSITION ? told.mark : beacon.mark;
    beacon.along = lie.field == LIE_POSITION ? told.along : beacon.along;
    beacon.speed = lie.field == LIE_SPEED ? told.speed : beacon.speed;
    beacon.accel = lie.field == LIE_ACCEL ? told.accel : beacon.accel;
    beacon.command = lie.field == LIE_COMMAND ? told.command : beacon.command;
    return beacon;
}
