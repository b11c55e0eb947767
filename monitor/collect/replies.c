#include "monitor/collect/replies.h"

#include <math.h>

void replies_follow(Replies *replies, const Member *member, size_t taken) {
    if (member->role != ROLE_PROGRAM) { // a conductor passes for one until it lists its scripts
        replies->held_s = 0;
        return;
    }
    const size_t newest = taken % WINDOW_SAMPLES;
    const size_t oldest = (taken + 1) % WINDOW_SAMPLES;
    replies->reply_s[newest] = member->reply_s;
    replies->holding_s[newest] = member->holding_s;
    replies->steps[newest] = member->steps;
    const double reply_s = member->reply_s - replies->reply_s[oldest];
    const double steps = member->steps - replies->steps[oldest];
    replies->held_s = reply_s + member->holding_s - replies->holding_s[oldest];
    replies->step_s = steps > 0 ? reply_s / steps : NAN;
}

Text replies_describe(const Replies *replies, const Member *program) {
    // A mean of the quick steps before it would not explain the wait.
    const bool is_stuck = program->holding_s > fmax(2 * replies->step_s, replies->held_s / 2);
    if (isnan(replies->step_s) || is_stuck)
        return text_format("has held one step for %s", text_seconds(program->holding_s).text);
    return text_format("held each step for %s", text_seconds(replies->step_s).text);
}
