#include "sim/sumo/flow.h"

#include <math.h>

#define DAY_S 86400

bool interval_read(const Element *element, Interval *interval) {
    const char *begin = element_text(element, "begin");
    const Range times = {0, LATEST_TIME_S};
    return ((begin && words_have("triggered containerTriggered split now begin", begin)) ||
            element_time(element, "begin", times, &interval->begin_s)) &&
           element_time(element, "end", times, &interval->end_s);
}

// Leaves the period NaN if the flow gives no rate.
static bool rate_read(const Element *element, Flow *flow) {
    static const char *const keys[] = {"period", "vehsPerHour", "perHour", "probability"};
    int count = 0;
    for (int i = 0; i < 4; i++)
        count += element_text(element, keys[i]) != NULL;
    if (count > 1)
        return REFUSE(element, "a flow takes only one of period, vehsPerHour and probability");
    const char *period = element_text(element, "period");
    double period_s = NAN, hourly = NAN, rate = NAN;
    if (period && text_starts_with(period, "exp(")) {
        if (!call_read(period, "exp", &rate, 1) || rate < 1e-9 || rate > 1e6)
            return REFUSE(element, "period is '%s', but the rate in exp() must be from 1e-9 to 1e6",
                          xml_excerpt(period).text);
        flow->kind = FLOW_POISSON;
        flow->period_ms = 1000 / rate;
        return true;
    }
    if (!element_time(element, "period", (Range){0.001, LATEST_TIME_S}, &period_s) ||
        !element_number(element, "vehsPerHour", (Range){0, 3.6e6}, &hourly) ||
        !element_number(element, "perHour", (Range){0, 3.6e6}, &hourly) ||
        !element_number(element, "probability", (Range){0, 1}, &flow->probability))
        return false;
    if (element_text(element, "probability")) {
        flow->kind = FLOW_BERNOULLI;
        period_s = 1;
    }
    if (hourly == 0 || flow->probability == 0)
        flow->most = 0;
    flow->period_ms = round(1000 * (isnan(hourly) ? period_s : fmin(3600 / hourly, LATEST_TIME_S)));
    return true;
}

bool flow_read(const Element *element, const SumoConfig *config, Interval interval, Flow *flow) {
    *flow = (Flow){.probability = 1, .most = INFINITY};
    int32_t number = SUMO_NONE;
    if (!interval_read(element, &interval) || !rate_read(element, flow) ||
        !element_integer(element, "number", (Range){0, INT32_MAX}, &number))
        return false;
    const bool has_rate = !isnan(flow->period_ms), has_number = number != SUMO_NONE;
    if (!has_rate && !has_number)
        return REFUSE(element, "a flow needs a period, vehsPerHour, probability or number");
    if (has_rate && has_number && element_text(element, "end"))
        return REFUSE(element, "a flow with a rate takes an end or a number, but not both");
    const double begin_s = isnan(interval.begin_s) ? config->begin_s : interval.begin_s;
    if (interval.end_s < begin_s && !isnan(interval.begin_s))
        return REFUSE(element, "the flow ends at %.12g s, before it begins", interval.end_s);
    const double usual_end_s = has_rate && has_number ? LATEST_TIME_S : begin_s + DAY_S;
    const double end_s = !isnan(interval.end_s)    ? interval.end_s
                         : isfinite(config->end_s) ? config->end_s
                                                   : usual_end_s;
    flow->begin_ms = round(1000 * begin_s);
    flow->end_ms = round(1000 * fmin(end_s, config->end_s));
    if (!has_rate) {
        flow->period_ms = floor(fmax(round(1000 * end_s) - flow->begin_ms, 0) / fmax(number, 1));
        if (end_s == begin_s) // then they all depart at once
            flow->end_ms = fmin(flow->begin_ms + 1, round(1000 * config->end_s));
    }
    if (has_number)
        flow->most = fmin(flow->most, ceil(number * config->scale - 1e-9));
    if (config->scale > 0)
        flow->period_ms /= config->scale;
    else
        flow->most = 0;
    return true;
}

double flow_count_before(const Flow *flow, double time_ms) {
    const double span_ms = fmin(time_ms, flow->end_ms) - flow->begin_ms;
    return span_ms <= 0 ? 0 : fmin(flow->most, ceil(span_ms / flow->period_ms) * flow->probability);
}

double flow_departure_ms(const Flow *flow, Drawer drawer, double previous_ms) {
    if (flow->kind == FLOW_EVEN)
        return flow->begin_ms + (drawer.number ? drawer.number * flow->period_ms : 0);
    const double after_ms = drawer.number ? previous_ms : flow->begin_ms;
    const double wait = -log(draw_uniform(drawer, DRAW_GAP));
    if (flow->kind == FLOW_POISSON)
        return after_ms + wait * flow->period_ms;
    const double missed_chances = floor(wait / -log1p(-flow->probability));
    return after_ms + (missed_chances + (drawer.number > 0)) * flow->period_ms;
}
