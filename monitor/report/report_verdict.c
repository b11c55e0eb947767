#include "monitor/report/report_verdict.h"

#include <math.h>
#include <string.h>

#include "monitor/metrics/results.h"
#include "monitor/report/report.h"

static Text clock_verdict(const json_t *report) {
    const double missed = metric_in(report, METRIC_TICK_MISSED);
    const double ticks = report_timed_ticks(report);
    if (isnan(metric_in(report, METRIC_THROUGHPUT)))
        return text_format("No tick was run after the checkpoint.");
    if (isnan(missed))
        return text_format("Fast clock: %.1f times real time.",
                           metric_in(report, METRIC_REALTIME_FACTOR));
    if (missed == 0)
        return text_format("Real time held.");
    return text_format("Real time NOT held: %s of %s ticks missed.", text_count(missed).text,
                       text_count(fmax(ticks, missed)).text);
}

Text report_stability(const json_t *report) {
    const json_t *stable = json_object_get(json_object_get(report, "run"), "string_stable");
    if (!json_is_boolean(stable))
        return (Text){""};
    return text_format("%s: gap errors pass from car to car at up to %.3f times their size.",
                       json_is_true(stable) ? "String stable" : "String UNSTABLE",
                       metric_in(report, METRIC_AMPLIFICATION));
}

static Text saving_describe(const json_t *run, bool is_counted) {
    const json_t *own = json_object_get(run, "checkpoints");
    const char *folder = json_get_text(own, "folder");
    const double saved = json_get_figure(own, "saved");
    if (!json_is_object(own))
        return (Text){""};
    if (!is_counted || !(saved + json_get_figure(own, "failed") > 0))
        return text_format("Checkpoints go to %s. ", folder);
    Text line = text_format("%s checkpoint%s saved in %s", text_count(saved).text,
                            text_plural(saved), folder);
    if (json_get_figure(own, "failed") > 0)
        text_append(&line, ", and %s FAILED", text_count(json_get_figure(own, "failed")).text);
    if (saved > 0)
        text_append(&line, "; the last, at tick %s, has %s, and the slowest took %s",
                    text_count(json_get_figure(own, "last_tick")).text,
                    text_bytes(json_get_figure(own, "bytes")).text,
                    text_seconds(json_get_figure(own, "longest_s")).text);
    text_append(&line, ". ");
    return line;
}

Text report_checkpoints(const json_t *report, bool is_counted) {
    const json_t *run = json_object_get(report, "run");
    const size_t recoveries = json_array_size(json_object_get(run, "recoveries"));
    Text line = saving_describe(run, is_counted);
    if (recoveries)
        text_append(&line, "Recovered from %zu fault%s. ", recoveries,
                    text_plural((double)recoveries));
    if (report_first_tick(report) > 0 && report_timed_ticks(report) > 0)
        text_append(&line, "Timings begin at tick %s. ",
                    text_count(report_first_tick(report)).text);
    const size_t length = strlen(line.text);
    return text_format("%.*s", (int)(length ? length - 1 : 0), line.text);
}

static Text collisions_verdict(const json_t *report) {
    const double collisions = metric_in(report, METRIC_COLLISIONS);
    const double worlds = json_get_figure(json_object_get(report, "run"), "worlds");
    const json_t *first = json_array_get(json_object_get(report, "contacts"), 0);
    if (!(collisions > 0))
        return text_format("%s", collisions == 0 ? "No collisions. " : "");
    Text verdict =
        text_format("%s COLLISION%s", text_count(collisions).text, collisions == 1 ? "" : "S");
    if (worlds > 1)
        text_append(&verdict, " in %s of %s worlds",
                    text_count(round(metric_in(report, METRIC_COLLISION_SHARE) * worlds)).text,
                    text_count(worlds).text);
    if (first && text_equal(json_get_text(first, "kind"), "wall"))
        text_append(&verdict, ", first of car %.0f and a wall at %.10g s",
                    json_get_figure(first, "vehicle"), json_get_figure(first, "t_s"));
    else if (first)
        text_append(&verdict, ", first of cars %.0f and %.0f at %.10g s",
                    json_get_figure(first, "other"), json_get_figure(first, "vehicle"),
                    json_get_figure(first, "t_s"));
    text_append(&verdict, ". ");
    return verdict;
}

Text gridlock_cars(const json_t *gridlock) {
    enum { MOST_NAMED = 8 };
    const json_t *cars = json_object_get(gridlock, "vehicles");
    Text names = {""};
    for (size_t i = 0; i < json_array_size(cars) && i < MOST_NAMED; i++)
        text_append(&names, "%s%.0f", i ? ", " : "", json_number_value(json_array_get(cars, i)));
    const double unnamed =
        json_get_figure(gridlock, "vehicle_count") - (double)json_array_size(cars);
    if (json_array_size(cars) > MOST_NAMED)
        text_append(&names, " and more");
    else if (unnamed > 0) // a city knows only one of the ring
        text_append(&names, " and %s more", text_count(unnamed).text);
    return names;
}

Text gridlock_place(const json_t *gridlock) {
    return text_format("(%.2f, %.2f)", json_get_figure(gridlock, "x"),
                       json_get_figure(gridlock, "y"));
}

static Text traffic_verdict(const json_t *report) {
    const double gridlocks = metric_in(report, METRIC_GRIDLOCKS);
    const double red_lights = metric_in(report, METRIC_RED_LIGHTS_RUN);
    const json_t *first = json_array_get(json_object_get(report, "gridlocks"), 0);
    Text verdict = {""};
    if (gridlocks > 0)
        text_append(&verdict, "%s GRIDLOCK%s, %sof car%s %s around %s%s from %.10g s. ",
                    text_count(gridlocks).text, gridlocks == 1 ? "" : "S",
                    gridlocks == 1 ? "" : "first ",
                    text_plural(json_get_figure(first, "vehicle_count")), gridlock_cars(first).text,
                    gridlock_place(first).text,
                    report_is_of_city(report)
                        ? ""
                        : text_format(" in world %.0f", json_get_figure(first, "world")).text,
                    json_get_figure(first, "t_s"));
    if (red_lights > 0)
        text_append(&verdict, "%s RED LIGHT%s RUN. ", text_count(red_lights).text,
                    red_lights == 1 ? "" : "S");
    if (metric_in(report, METRIC_HELD_BACK) > 0)
        text_append(&verdict, "%s due to depart found no room. ",
                    text_format("%s car%s", text_count(metric_in(report, METRIC_HELD_BACK)).text,
                                text_plural(metric_in(report, METRIC_HELD_BACK)))
                        .text);
    if (gridlocks == 0)
        text_append(&verdict, "Longest wait %.1f s. ", metric_in(report, METRIC_MAX_WAIT));
    return verdict;
}

Text report_verdict(const json_t *report, bool notes_unscored) {
    const double gap_m = metric_in(report, METRIC_MIN_GAP);
    Text verdict = {""};
    if (!json_is_object(json_object_get(json_object_get(report, "run"), "config")))
        return text_format("%s of CPU in %s; peak memory %s.",
                           text_seconds(metric_in(report, METRIC_CPU_SECONDS)).text,
                           text_seconds(metric_in(report, METRIC_WALL)).text,
                           text_bytes(metric_in(report, METRIC_PEAK_MEMORY)).text);
    if (isnan(metric_in(report, METRIC_THROUGHPUT)) && isnan(metric_in(report, METRIC_COLLISIONS)))
        return text_format("No tick was reported.");
    const json_t *run = json_object_get(report, "run");
    const double scored = json_get_figure(run, "scored_ticks");
    const double off_route_m = metric_in(report, METRIC_MAX_CROSS_TRACK);
    if (notes_unscored && scored < json_get_figure(run, "ticks"))
        text_append(&verdict, "Results cover only the first %s of the %s ticks run. ",
                    text_count(scored).text, text_count(json_get_figure(run, "ticks")).text);
    text_append(&verdict, "%s%s", collisions_verdict(report).text, traffic_verdict(report).text);
    if (!isnan(gap_m))
        text_append(&verdict, "Least gap %.3f m. ", gap_m);
    if (off_route_m > OFF_ROUTE_M)
        text_append(&verdict, "Cars ran up to %.2f m OFF THE ROUTE. ", off_route_m);
    text_append(&verdict, "%s", clock_verdict(report).text);
    return verdict;
}
