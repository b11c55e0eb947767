// Comparisons as text, Markdown, CSV and JSON.

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv_row.h"
#include "base/memory.h"
#include "monitor/compare/comparison.h"
#include "monitor/compare/explanation.h"
#include "monitor/metrics/columns.h"
#include "monitor/metrics/own_metrics.h"

typedef struct {
    FILE *stream;
    bool markdown;
} Printer;

static void markdown_put(FILE *stream, const char *text) {
    const Text safe = text_printable(text);
    for (const char *at = safe.text; *at; at++) {
        // Within a word an underscore means nothing.
        const bool inner = *at == '_' && at > safe.text && isalnum((unsigned char)at[-1]) &&
                           isalnum((unsigned char)at[1]);
        fprintf(stream, "%s%c", strchr("\\`*_[]<>|#&~$@", *at) && !inner ? "\\" : "", *at);
    }
}

static void heading_print(Printer printer, const char *title) {
    fprintf(printer.stream, printer.markdown ? "\n### %s\n\n" : "\n%s\n", title);
}

static void item_print(Printer printer, Text text) {
    if (!printer.markdown) {
        paragraph_print(printer.stream, 2, text.text);
        return;
    }
    fputs("- ", printer.stream);
    markdown_put(printer.stream, text.text);
    fputc('\n', printer.stream);
}

static void table_print(Printer printer, const TextColumn *columns, size_t count,
                        const json_t *rows) {
    if (!printer.markdown) {
        columns_print(printer.stream, columns, count, rows);
        return;
    }
    enum { HEADINGS, RULE, FIRST_ROW };
    for (size_t line = 0; line < FIRST_ROW + json_array_size(rows); line++) {
        for (const TextColumn *column = columns; column < columns + count; column++) {
            fputs("| ", printer.stream);
            markdown_put(printer.stream,
                         line == HEADINGS ? column->heading
                         : line == RULE
                             ? (column->is_text ? "---" : "--:")
                             : json_get_text(json_array_get(rows, line - FIRST_ROW), column->key));
            fputc(' ', printer.stream);
        }
        fputs("|\n", printer.stream);
    }
}

static Text value_describe(const json_t *value) {
    enum { LONGEST = 70 };
    char *whole = json_to_text(value);
    const Text text = json_is_null(value) ? text_format("none")
                                          : text_format("%.*s%s", text_fit(whole, LONGEST), whole,
                                                        text_width(whole) > LONGEST ? "..." : "");
    free(whole);
    return text;
}

static Text side_name(const json_t *comparison, const char *which) {
    const json_t *side = json_object_get(comparison, which);
    const double runs = json_get_figure(side, "runs");
    return text_format("%s (%.0f run%s)", json_get_text(side, "path"), runs, text_plural(runs));
}

static void unlikeness_print(Printer printer, const json_t *comparison) {
    static const char *const lists[] = {"config_differences", "machine_differences", "notes"};
    size_t printed = 0;
    for (size_t k = 0; k < COUNT_OF(lists); k++) {
        const json_t *list = json_object_get(comparison, lists[k]);
        for (size_t i = 0; i < json_array_size(list); i++, printed++) {
            const json_t *item = json_array_get(list, i);
            item_print(printer,
                       json_is_string(item)
                           ? text_format("%s", json_string_value(item))
                           : text_format("%s: %s -> %s", json_get_text(item, "key"),
                                         value_describe(json_object_get(item, "base")).text,
                                         value_describe(json_object_get(item, "new")).text));
        }
    }
    if (!printed)
        item_print(printer, text_format("Nothing: one scenario, host, device and build."));
}

static Text fingerprints_describe(const json_t *comparison) {
    const json_t *same = json_object_get(comparison, "same_results");
    const Text was =
        value_describe(json_object_get(json_object_get(comparison, "base"), "fingerprint"));
    const Text is =
        value_describe(json_object_get(json_object_get(comparison, "new"), "fingerprint"));
    if (json_is_true(same))
        return text_format("The cars did the same: both have the fingerprint %s.", was.text);
    if (json_is_null(same))
        return text_format("Whether the cars did the same is unknown: a side has no fingerprint.");
    return text_format("The cars did NOT do the same, %s: fingerprint %s -> %s.",
                       json_is_true(json_object_get(comparison, "same_scenario"))
                           ? "under one scenario"
                           : "as the scenarios differ",
                       was.text, is.text);
}

static Text change_describe(const char *name, const json_t *row, const char *key) {
    const double change = json_get_figure(row, key);
    if (isnan(change))
        return text_format("-");
    if (json_is_true(json_object_get(row, "absolute")))
        return text_format("%s%s", change > 0 ? "+" : "",
                           unit_format(metric_find(name).unit, change).text);
    return change == 0 ? text_format("0%%") : text_format("%+.1f%%", 100 * change);
}

static json_t *metric_cells(const char *name, const json_t *row) {
    const Unit unit = metric_find(name).unit;
    const double p = json_get_figure(row, "p_adjusted");
    const bool has_interval = !isnan(p) && !isnan(json_get_figure(row, "low"));
    json_t *cells = json_object();
    json_set_text(cells, "metric", name);
    json_set_text(cells, "base", unit_format(unit, json_get_figure(row, "base")).text);
    json_set_text(cells, "new", unit_format(unit, json_get_figure(row, "new")).text);
    json_set_text(cells, "change", change_describe(name, row, "change").text);
    json_set_text(cells, "interval",
                  !has_interval ? ""
                                : text_format("%s to %s", change_describe(name, row, "low").text,
                                              change_describe(name, row, "high").text)
                                      .text);
    json_set_text(cells, "p", isnan(p) ? "" : p < 0.001 ? "<0.001" : text_format("%.3f", p).text);
    json_set_text(cells, "verdict", json_get_text(row, "verdict"));
    return cells;
}

// Those that do not decide come second, with their verdicts in brackets.
static void metrics_print(Printer printer, const json_t *comparison, const char *title,
                          bool results) {
    static const TextColumn columns[] = {{"metric", "metric", UNIT_ID, true},
                                         {"base", "base", UNIT_ID, false},
                                         {"new", "new", UNIT_ID, false},
                                         {"change", "change", UNIT_ID, false},
                                         {"95% interval", "interval", UNIT_ID, false},
                                         {"p", "p", UNIT_ID, false},
                                         {"verdict", "verdict", UNIT_ID, true}};
    json_t *rows = json_array();
    for (int deciding = 1; deciding >= 0; deciding--) {
        const char *name = NULL;
        const json_t *row = NULL;
        json_object_foreach (json_object_get(comparison, "metrics"), name, row) {
            const MetricSpec spec = metric_find(name);
            if ((spec.kind == KIND_RESULT) != results ||
                json_is_true(json_object_get(row, "decides")) != deciding)
                continue;
            json_t *cells = metric_cells(name, row);
            if (!deciding)
                json_set_text(cells, "verdict",
                              text_format("(%s)", json_get_text(row, "verdict")).text);
            json_array_append_new(rows, cells);
        }
    }
    if (json_array_size(rows)) {
        heading_print(printer, title);
        table_print(printer, columns, COUNT_OF(columns), rows);
    }
    json_decref(rows);
}

static void explanation_print(Printer printer, const json_t *comparison) {
    enum { MOST_PRINTED = 10 };
    static const TextColumn columns[] = {{"change", "change", UNIT_ID, false},
                                         {"kind", "kind", UNIT_ID, true},
                                         {"name", "name", UNIT_ID, true}};
    const json_t *explained = json_object_get(comparison, "explained");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(explained) && i < MOST_PRINTED; i++) {
        const json_t *row = json_array_get(explained, i);
        json_array_append_new(rows, json_pack("{ss ss so}", "change", explanation_change(row).text,
                                              "kind", json_get_text(row, "kind"), "name",
                                              json_text(explanation_place(row).text)));
    }
    if (json_array_size(rows)) {
        heading_print(printer, "What explains the difference (in a mean run)");
        table_print(printer, columns, COUNT_OF(columns), rows);
    }
    json_decref(rows);
}

static void verdict_print(Printer printer, const json_t *comparison) {
    item_print(printer, verdict_describe(comparison));
    if (json_get_text(comparison, "advice")[0])
        item_print(printer, text_format("%s", json_get_text(comparison, "advice")));
}

// Which have no cars.
static bool is_of_commands(const json_t *comparison) {
    const json_t *metrics = json_object_get(comparison, "metrics");
    return json_is_null(json_object_get(comparison, "same_results")) &&
           json_is_true(json_object_get(json_object_get(metrics, metric_specs[METRIC_WALL].name),
                                        "decides")) &&
           !json_object_get(metrics, metric_specs[METRIC_THROUGHPUT].name);
}

static Text pairing_describe(const json_t *comparison) {
    const bool at_once =
        json_is_true(json_object_get(json_object_get(comparison, "pairs"), "at_once"));
    return text_format("The runs were paired, %s; changes are those within pairs.%s",
                       at_once ? "both at once" : "one after the other",
                       at_once && !is_of_commands(comparison)
                           ? " Times of ticks, launches and messages include the other's turns."
                           : "");
}

static void pair_print(Printer printer, const json_t *comparison) {
    item_print(printer, text_format("base: %s", side_name(comparison, "base").text));
    item_print(printer, text_format("new:  %s", side_name(comparison, "new").text));
    if (json_is_object(json_object_get(comparison, "pairs")))
        item_print(printer, pairing_describe(comparison));
    heading_print(printer, "What differs");
    unlikeness_print(printer, comparison);
    if (!is_of_commands(comparison)) {
        heading_print(printer, "Fingerprints");
        item_print(printer, fingerprints_describe(comparison));
    }
    metrics_print(printer, comparison, "Control results", true);
    metrics_print(printer, comparison, "Machine cost (medians; verdicts in brackets only inform)",
                  false);
    explanation_print(printer, comparison);
    heading_print(printer, "Verdict");
    verdict_print(printer, comparison);
}

static bool decides_in_any(const json_t *comparisons, const char *name) {
    bool decides = false;
    for (size_t i = 0; i < json_array_size(comparisons); i++) {
        const json_t *metrics = json_object_get(json_array_get(comparisons, i), "metrics");
        decides |= json_is_true(json_object_get(json_object_get(metrics, name), "decides"));
    }
    return decides;
}

// A row for each side. The first column is its name, and the others are metrics.
static void sides_print(Printer printer, const json_t *comparisons, const char *title,
                        const TextColumn *columns, size_t count) {
    json_t *rows = json_array();
    for (size_t side = 0; side <= json_array_size(comparisons); side++) {
        const json_t *comparison = json_array_get(comparisons, side ? side - 1 : 0);
        const char *which = side ? "new" : "base";
        json_t *cells = json_object();
        json_set_text(cells, "side", json_get_text(json_object_get(comparison, which), "path"));
        for (const TextColumn *column = columns + 1; column < columns + count; column++) {
            const json_t *row =
                json_object_get(json_object_get(comparison, "metrics"), column->key);
            const char *verdict = json_get_text(row, "verdict");
            Text cell = unit_format(column->unit, json_get_figure(row, which));
            if (side && row && json_get_figure(row, "change") != 0)
                text_append(&cell, " (%s %s)", change_describe(column->key, row, "change").text,
                            verdict);
            json_set_text(cells, column->key, cell.text);
        }
        json_array_append_new(rows, cells);
    }
    heading_print(printer, title);
    table_print(printer, columns, count, rows);
    json_decref(rows);
}

static void trend_table_print(Printer printer, const json_t *comparisons, const char *title,
                              bool results) {
    TextColumn columns[METRIC_COUNT + 1] = {{"side", "side", UNIT_ID, true}};
    size_t count = 1;
    for (const MetricSpec *spec = metric_specs; spec < metric_specs + METRIC_COUNT; spec++)
        if ((spec->decides || decides_in_any(comparisons, spec->name)) &&
            (spec->kind == KIND_RESULT) == results)
            columns[count++] = (TextColumn){spec->name, spec->name, spec->unit, true};
    sides_print(printer, comparisons, title, columns, count);
}

// There can be many, so they go a few to a table.
static void own_trends_print(Printer printer, const json_t *comparisons) {
    enum { MOST_COLUMNS = 5 };
    json_t *all = json_object();
    for (size_t i = 0; i < json_array_size(comparisons); i++)
        json_object_update(all, json_object_get(json_array_get(comparisons, i), "metrics"));
    TextColumn columns[MOST_COLUMNS] = {{"side", "side", UNIT_ID, true}};
    size_t count = 1;
    for (void *at = json_object_iter(all); at;) {
        const char *name = json_object_iter_key(at);
        at = json_object_iter_next(all, at);
        if (text_starts_with(name, OWN_METRIC_PREFIX))
            columns[count++] = (TextColumn){name, name, UNIT_NUMBER, true};
        if (count == MOST_COLUMNS || (!at && count > 1)) {
            sides_print(printer, comparisons, "Your own metrics, each against the first", columns,
                        count);
            count = 1;
        }
    }
    json_decref(all);
}

static void trend_print(Printer printer, const json_t *comparisons) {
    item_print(printer,
               text_format("base: %s", side_name(json_array_get(comparisons, 0), "base").text));
    for (size_t i = 0; i < json_array_size(comparisons); i++) {
        const json_t *comparison = json_array_get(comparisons, i);
        heading_print(printer, text_format("What differs in side %zu", i + 2).text);
        item_print(printer, side_name(comparison, "new"));
        unlikeness_print(printer, comparison);
        if (!is_of_commands(comparison))
            item_print(printer, fingerprints_describe(comparison));
        explanation_print(printer, comparison);
    }
    if (!is_of_commands(json_array_get(comparisons, 0)))
        trend_table_print(printer, comparisons, "Control results, each against the first", true);
    own_trends_print(printer, comparisons);
    trend_table_print(printer, comparisons, "Machine cost, each against the first", false);
    for (size_t i = 0; i < json_array_size(comparisons); i++) {
        heading_print(printer, text_format("Verdict on side %zu", i + 2).text);
        verdict_print(printer, json_array_get(comparisons, i));
    }
}

static void csv_print(const json_t *comparisons, FILE *stream) {
    static const char *const keys[] = {"metric", "base",    "new",       "change",     "absolute",
                                       "low",    "high",    "p",         "p_adjusted", "verdict",
                                       "exact",  "decides", "base_path", "new_path",   NULL};
    csv_row_print(stream, keys, NULL);
    for (size_t i = 0; i < json_array_size(comparisons); i++) {
        const json_t *comparison = json_array_get(comparisons, i);
        const char *name = NULL;
        json_t *row = NULL;
        json_object_foreach (json_object_get(comparison, "metrics"), name, row) {
            json_t *cells = json_copy(row);
            json_set_text(cells, "metric", name);
            json_set_text(cells, "base_path",
                          json_get_text(json_object_get(comparison, "base"), "path"));
            json_set_text(cells, "new_path",
                          json_get_text(json_object_get(comparison, "new"), "path"));
            csv_row_print(stream, keys, cells);
            json_decref(cells);
        }
    }
}

void comparisons_print(const json_t *comparisons, Style style, FILE *stream) {
    const json_t *only = json_array_size(comparisons) == 1 ? json_array_get(comparisons, 0) : NULL;
    const Printer printer = {stream, style == STYLE_MARKDOWN};
    if (style == STYLE_CSV) {
        csv_print(comparisons, stream);
    } else if (style == STYLE_JSON) {
        json_t *trend =
            json_pack("{ss sO}", "verdict", verdict_name(comparisons_verdict(comparisons)),
                      "comparisons", comparisons);
        json_print(only ? only : trend, stream);
        json_decref(trend);
    } else {
        fputs(printer.markdown ? "## Comparison\n\n" : "Comparison\n", stream);
        (only ? pair_print : trend_print)(printer, only ? only : comparisons);
    }
}
