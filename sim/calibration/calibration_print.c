// The result as text, with small plots.

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "sim/calibration/calibration.h"

enum { PLOT_WIDTH = 70, PLOT_HEIGHT = 9 };

// Each column has the mean of its stretch of time; NaN if it has no points.
static void columns_fill(const json_t *series, const char *name, double end_s,
                         double means[PLOT_WIDTH]) {
    double counts[PLOT_WIDTH] = {0};
    memset(means, 0, PLOT_WIDTH * sizeof *means);
    const json_t *times = json_object_get(series, "t");
    for (size_t i = 0; i < json_array_size(times); i++) {
        const json_t *value = json_array_get(json_object_get(series, name), i);
        const double share = json_number_value(json_array_get(times, i)) / end_s;
        const int column = (int)fmin(share * PLOT_WIDTH, PLOT_WIDTH - 1);
        means[column] += json_number_value(value);
        counts[column] += json_is_number(value);
    }
    for (int column = 0; column < PLOT_WIDTH; column++)
        means[column] /= counts[column];
}

static void plot_print(const Calibration *calibration, const char *channel, FILE *stream) {
    const json_t *series = json_object_get(calibration->series, channel);
    const json_t *times = json_object_get(series, "t");
    const double end_s = json_number_value(json_array_get(times, json_array_size(times) - 1));
    if (!(end_s > 0))
        return;
    double measured[PLOT_WIDTH], fitted[PLOT_WIDTH];
    columns_fill(series, "measured", end_s, measured);
    columns_fill(series, "fitted", end_s, fitted);
    double low = 0;
    double high = 0.01;
    for (int column = 0; column < PLOT_WIDTH; column++) {
        low = fmin(low, fmin(measured[column], fitted[column]));
        high = fmax(high, fmax(measured[column], fitted[column]));
    }
    const json_t *errors = json_object_get(calibration->result, "errors");
    fprintf(stream, "\n%s in %s:  o log   - model   * both\n", channel,
            json_get_text(json_object_get(errors, channel), "unit"));
    const double step = (high - low) / (PLOT_HEIGHT - 1);
    for (int level = PLOT_HEIGHT - 1; level >= 0; level--) {
        char line[PLOT_WIDTH + 1] = "";
        for (int column = 0; column < PLOT_WIDTH; column++) {
            // Two that are close share a mark, even if a line between rows parts them.
            const bool agree = fabs(measured[column] - fitted[column]) < step / 4;
            const bool has_log = round((measured[column] - low) / step) == level;
            const bool has_model = agree ? has_log : round((fitted[column] - low) / step) == level;
            line[column] = " o-*"[has_log + 2 * has_model];
        }
        for (int end = PLOT_WIDTH; end > 0 && line[end - 1] == ' ';)
            line[--end] = '\0';
        fprintf(stream, "%7s |%s\n", level % 4 ? "" : text_format("%.2f", low + level * step).text,
                line);
    }
    fprintf(stream, "%7s  0%*s\n", "", PLOT_WIDTH - 1, text_format("%.1f s", end_s).text);
}

static Text figure_text(const json_t *row, const char *name, const char *format) {
    const double figure = json_get_figure(row, name);
    return isnan(figure) ? text_format("-") : text_format(format, figure);
}

static void parameters_print(const json_t *result, FILE *stream) {
    const char *key = NULL;
    json_t *row = NULL;
    if (json_object_size(json_object_get(result, "parameters")))
        fprintf(stream, "\n%-28s %10s %12s  %-6s %8s\n", "parameter", "value", "95% within", "unit",
                "model's");
    json_object_foreach (json_object_get(result, "parameters"), key, row) {
        // The value has as many decimals as give its uncertainty two digits.
        const double uncertainty = json_get_figure(row, "uncertainty");
        const int decimals = (int)fmin(fmax(1 - floor(log10(uncertainty)), 0), 6);
        fprintf(stream, "%-28s %10.*f %12s  %-6s %8s%s%s\n", key, decimals,
                json_get_figure(row, "value"), text_format("+- %.*f", decimals, uncertainty).text,
                json_get_text(row, "unit"), figure_text(row, "usual", "%.4g").text,
                json_object_get(row, "condition") ? "  " : "", json_get_text(row, "condition"));
    }
    if (json_object_size(json_object_get(result, "undetermined")))
        fputs("\nThis log cannot determine:\n", stream);
    json_object_foreach (json_object_get(result, "undetermined"), key, row) {
        fprintf(stream, "  %s: %s; %s\n", key, json_get_text(row, "cause"),
                json_get_text(row, "remedy"));
    }
}

static void errors_print(const json_t *result, FILE *stream) {
    fprintf(stream, "\n%-18s %10s %10s %10s %9s %9s\n", "RMS error", "whole log", "held out",
            "noise", "readings", "outliers");
    const char *channel = NULL;
    json_t *row = NULL;
    json_object_foreach (json_object_get(result, "errors"), channel, row) {
        fprintf(stream, "%-18s %10s %10s %10s %9.0f %9.0f\n",
                text_format("%s, %s", channel, json_get_text(row, "unit")).text,
                figure_text(row, "rms", "%.4f").text, figure_text(row, "held_out_rms", "%.4f").text,
                figure_text(row, "noise", "%.4f").text, json_get_figure(row, "readings"),
                json_get_figure(row, "outliers"));
    }
    fprintf(stream, "Held out is the log after %.1f s, as a fit to the part before foretells it.\n",
            json_get_figure(result, "held_out_from_s"));
    if (!isnan(json_get_figure(result, "window_s")))
        fprintf(stream, "The model's path is laid over the fixes about %g s at a time.\n",
                json_get_figure(result, "window_s"));
}

static void list_print(const json_t *list, const char *lead, FILE *stream) {
    for (size_t i = 0; i < json_array_size(list); i++)
        fprintf(stream, "%s%s\n", lead,
                text_printable(json_string_value(json_array_get(list, i))).text);
}

void calibration_print(const Calibration *calibration, FILE *stream) {
    const json_t *result = calibration->result;
    const double pauses = json_get_figure(result, "pauses");
    fprintf(stream, "%s: %s rows over %.1f s%s, fitted as a %s\n",
            text_printable(json_get_text(result, "log")).text,
            text_count(json_get_figure(result, "rows")).text, json_get_figure(result, "driven_s"),
            pauses > 0 ? text_format(" and %.0f pause%s", pauses, text_plural(pauses)).text : "",
            json_get_text(result, "model"));
    list_print(json_object_get(result, "columns"), "  ", stream);
    plot_print(calibration, "speed", stream);
    static const char *const turns[] = {"yaw_rate", "heading", "x", NULL};
    const char *const *turn = turns;
    while (*turn && !json_object_get(calibration->series, *turn))
        turn++;
    if (*turn)
        plot_print(calibration, *turn, stream);
    errors_print(result, stream);
    parameters_print(result, stream);
    fprintf(stream, "\n%s\n", json_get_text(result, "verdict"));
    list_print(json_object_get(result, "notes"), "note: ", stream);
    fprintf(stream, "\n# Paste into a scenario:\n%s", json_get_text(result, "yaml"));
}
