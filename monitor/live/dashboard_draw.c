#include "monitor/live/dashboard_draw.h"

#include <curses.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/memory.h"
#include "monitor/live/live_line.h"
#include "monitor/live/sparkline.h"
#include "monitor/metrics/columns.h"

#define ALERT (A_BOLD | COLOR_PAIR(ALERT_COLOURS))

// Enough for usual figures, so that columns stay put, and for "worker 511@127" within 80.
static const int least_widths[LIVE_COLUMN_COUNT] = {10, 7, 5, 0, 6, 8, 3, 5, 7, 7, 7};
enum { USUAL_TABLE_HEIGHT = 6, LEAST_TABLE_HEIGHT = 2 };

static double fleet_cpu_percent(const json_t *fleet) {
    return metric_in(fleet, METRIC_CPU_PERCENT);
}

static double fleet_queue_depth(const json_t *fleet) {
    const json_t *processes = json_object_get(fleet, "processes");
    double depth = NAN;
    for (size_t i = 0; i < json_array_size(processes); i++)
        depth = fmax(depth, json_get_figure(json_array_get(processes, i), "queue_depth"));
    return depth;
}

static const struct {
    const char *label;
    double (*value)(const json_t *fleet);
    Unit unit;
    double least_top;
} gauges[] = {{"CPU", fleet_cpu_percent, UNIT_PERCENT, 10},
              {"memory", live_memory_bytes, UNIT_BYTES, 0},
              {"queue", fleet_queue_depth, UNIT_COUNT, 8}};

enum { GAUGE_COUNT = COUNT_OF(gauges) };

static Text gauge_name(const json_t *fleet, int gauge) {
    return text_format("%.0f %s", live_pid(fleet), gauges[gauge].label);
}

static Text process_key(const json_t *process) {
    return text_format("%.0f@%.0f", json_get_figure(process, "pid"),
                       json_get_figure(process, "rank"));
}

void view_update(View *view, json_t *fleets) {
    json_t *history = json_object();
    for (size_t f = 0; f < json_array_size(fleets); f++) {
        const json_t *fleet = json_array_get(fleets, f);
        const json_t *processes = json_object_get(fleet, "processes");
        for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
            history_carry(history, view->history, gauge_name(fleet, gauge).text,
                          gauges[gauge].value(fleet));
        for (size_t p = 0; p < json_array_size(processes); p++) {
            const json_t *process = json_array_get(processes, p);
            history_carry(history, view->history, process_key(process).text,
                          json_get_figure(process, "cpu_percent"));
        }
    }
    view_free(view);
    view->fleets = fleets;
    view->history = history;
}

void view_free(View *view) {
    json_decref(view->fleets);
    json_decref(view->history);
}

// Cut at the right edge, where curses would wrap. What the terminal's locale lacks shows as '?'.
static void put(int y, int x, attr_t attributes, const char *text) {
    const Text safe = text_printable(text);
    attrset(attributes);
    for (const char *at = safe.text; *at;) {
        wchar_t letter = 0;
        int width = 0;
        at += text_letter(at, &letter, &width);
        if (x + width > COLS)
            break;
        if (wcwidth(letter) == width)
            mvaddnwstr(y, x, &letter, 1);
        else if (width)
            mvaddnstr(y, x, "??", width);
        x += width;
    }
}

static void bar_put(int y, const char *left, const char *right) {
    attrset(A_NORMAL);
    mvhline(y, 0, ' ' | A_REVERSE, COLS);
    put(y, 0, A_REVERSE, left);
    if (text_width(left) + text_width(right) + 1 < COLS)
        put(y, COLS - text_width(right) - 1, A_REVERSE, right);
}

// At most `lines` of it, and returns the next free line.
static int wrapped_put(int y, int lines, attr_t attributes, const char *text) {
    for (; *text && lines > 0; lines--) {
        const size_t length = line_length(text, (size_t)MAX(COLS - 2, 1));
        put(y++, 2, attributes, text_format("%.*s", (int)length, text).text);
        text += length + (text[length] == ' ');
    }
    return y;
}

static int wrapped_height(const char *text) {
    int lines = 0;
    for (; *text; lines++) {
        const size_t length = line_length(text, (size_t)MAX(COLS - 2, 1));
        text += length + (text[length] == ' ');
    }
    return lines;
}

static Text fleet_title(const json_t *fleet) {
    const char *name = json_get_text(json_object_get(fleet, "run"), "name");
    return text_format("%.*s, run %.0f", text_fit(name, 40), name, live_pid(fleet));
}

static void gauges_draw(const View *view, const json_t *fleet, int y) {
    const int share = (COLS - 2) / GAUGE_COUNT;
    const int width = MIN(MAX(share - 18, 0), SPARKLINE_LONGEST);
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        put(y, 2 + gauge * share, A_NORMAL,
            text_format("%s %s %s", gauges[gauge].label,
                        unit_format(gauges[gauge].unit, gauges[gauge].value(fleet)).text,
                        sparkline_draw(view->history, gauge_name(fleet, gauge).text, width,
                                       gauges[gauge].least_top)
                            .text)
                .text);
}

static Text finding_text(const json_t *finding) {
    return text_format("%s: %s", json_get_text(finding, "kind"),
                       json_get_text(finding, "evidence"));
}

// A line for each finding, or to say that there is none.
static int findings_least_height(const json_t *fleet) {
    return MAX((int)json_array_size(json_object_get(fleet, "bottlenecks")), 1);
}

// With all their evidence, and no advice.
static int findings_height(const json_t *fleet) {
    const json_t *findings = json_object_get(fleet, "bottlenecks");
    int lines = 0;
    for (size_t i = 0; i < json_array_size(findings); i++)
        lines += wrapped_height(finding_text(json_array_get(findings, i)).text);
    return MAX(lines, 1);
}

// Each gets a line before any gets a second, and advice comes after all the evidence. If even that
// is too much, the last line names the rest. Returns the next free line.
static int findings_draw(const json_t *fleet, int y, int end) {
    const json_t *findings = json_object_get(fleet, "bottlenecks");
    const int count = (int)json_array_size(findings);
    int for_advice = end - y - findings_height(fleet);
    if (!count)
        return wrapped_put(y, end - y, A_NORMAL, "No bottleneck.");
    for (int i = 0; i < count && y < end; i++) {
        const json_t *finding = json_array_get(findings, (size_t)i);
        const int later = count - 1 - i;
        if (later && y == end - 1) {
            put(y++, 2, ALERT, live_findings(fleet, (size_t)i, COLS - 2).text);
            break;
        }
        y = wrapped_put(y, MAX(end - y - later, 1), ALERT, finding_text(finding).text);
        const char *advice = json_get_text(finding, "advice");
        const int height = wrapped_height(advice);
        if (height <= for_advice) {
            y = wrapped_put(y, height, A_NORMAL, advice);
            for_advice -= height;
        }
    }
    return y;
}

static Text fleet_headline(const json_t *fleet) {
    const double missed = metric_in(fleet, METRIC_TICK_MISSED);
    const Text pace = isnan(missed) ? unit_format(UNIT_RATE, metric_in(fleet, METRIC_THROUGHPUT))
                                    : text_format("%s missed", text_count(missed).text);
    return text_format("%s: %s, %s, %s, %s collisions", fleet_title(fleet).text,
                       live_progress(fleet).text,
                       json_get_text(json_object_get(fleet, "run"), "backend"), pace.text,
                       text_count(metric_in(fleet, METRIC_COLLISIONS)).text);
}

// Within `lines`, of which the findings have first claim. Returns the next free line.
static int summary_draw(const View *view, const json_t *fleet, int y, int lines) {
    const int end = y + lines;
    const int findings_y = end - findings_least_height(fleet); // at the latest
    const Text run = text_format("run %.0f: ", live_pid(fleet));
    const Text findings = live_findings(fleet, 0, COLS - text_width(run.text));
    if (lines == 1 && findings.text[0]) {
        put(y, 0, ALERT, text_format("%s%s", run.text, findings.text).text);
        return end;
    }
    put(y++, 0, A_BOLD, fleet_headline(fleet).text);
    if (y < findings_y)
        gauges_draw(view, fleet, y++);
    y = wrapped_put(y, MIN(findings_y - y, 2),
                    metric_in(fleet, METRIC_GRIDLOCKS) > 0 ? ALERT : A_NORMAL,
                    live_traffic(fleet).text);
    y = wrapped_put(y, MIN(findings_y - y, 2), A_NORMAL, live_hosts(fleet).text);
    y = wrapped_put(y, MIN(findings_y - y, 2), A_NORMAL, live_timers(fleet).text);
    Text footer = live_ticks(fleet);
    const Text address = live_address(fleet);
    text_append(&footer, "%s%s", footer.text[0] && address.text[0] ? "; " : "", address.text);
    const int for_footer =
        MAX(MIN(wrapped_height(footer.text), end - y - findings_height(fleet)), 0);
    y = findings_draw(fleet, y, end - for_footer);
    return wrapped_put(y, for_footer, A_NORMAL, footer.text);
}

// The table gives up rows before a finding goes without its line. Returns the next free line.
static int summaries_draw(const View *view) {
    enum { OTHER_LINES = 4 }; // the two bars, and the table's headings with a gap above them
    const int fleets = (int)json_array_size(view->fleets);
    int needed = 0;
    for (size_t f = 0; f < (size_t)fleets; f++)
        needed += 1 + findings_least_height(json_array_get(view->fleets, f));
    const int usual = LINES - OTHER_LINES - MAX(USUAL_TABLE_HEIGHT, LINES / 3);
    const int most = MAX(LINES - OTHER_LINES - LEAST_TABLE_HEIGHT, 1);
    const int room = MAX(usual, MIN(needed, most));
    int y = 1;
    for (int f = 0; f < fleets && y <= room; f++) {
        const json_t *fleet = json_array_get(view->fleets, (size_t)f);
        const int lines = needed <= room
                              ? 1 + findings_least_height(fleet) + (room - needed) / fleets
                              : MAX(room / fleets, 1);
        y = summary_draw(view, fleet, y, lines);
    }
    return y;
}

// Figures that grow with trouble sort largest first. Those not measured stay last either way.
static int process_compare(const json_t *a, const json_t *b, const void *context) {
    const View *view = context;
    const char *key = view->sort_column ? live_columns[view->sort_column].key : "index";
    const bool both = !isnan(json_get_figure(a, key) + json_get_figure(b, key));
    const bool descending = (view->sort_column > 1) != view->reversed;
    const int order = json_compare_figures(a, b, key);
    return (both ? descending : !view->sort_column) ? -order : order;
}

// A process, or for NULL the headings.
static void row_draw(const View *view, const int *widths, const json_t *process, int y) {
    const bool alarming = process && !text_equal(json_get_text(process, "state"), "running");
    int x = 0;
    for (int i = 0; i < LIVE_COLUMN_COUNT; x += widths[i] + (widths[i] > 0), i++) {
        if (!widths[i])
            continue;
        const TextColumn *column = &live_columns[i];
        Text cell = process ? column_cell(column, process) : text_format("%s", column->heading);
        if (alarming && column->unit == UNIT_PERCENT)
            cell = text_format(
                "%.4s", text_equal(json_get_text(process, "state"), "ended") ? "gone" : "stop");
        const int indent = column->is_text ? 0 : MAX(widths[i] - text_width(cell.text), 0);
        const attr_t heading = A_BOLD | (i == view->sort_column ? A_REVERSE : 0);
        put(y, x + indent, !process ? heading : alarming ? ALERT : A_NORMAL, cell.text);
    }
    const int width = MIN(COLS - x - 2, SPARKLINE_LONGEST);
    if (width >= (int)strlen("CPU history"))
        put(y, x + 1, process ? A_NORMAL : A_BOLD,
            process ? sparkline_draw(view->history, process_key(process).text, width, 10).text
                    : "CPU history");
}

// The rows of the table: each fleet's processes in order, under its title if there are several.
static json_t *rows_list(const View *view) {
    json_t *rows = json_array();
    for (size_t f = 0; f < json_array_size(view->fleets); f++) {
        const json_t *fleet = json_array_get(view->fleets, f);
        json_t *processes = json_copy(json_object_get(fleet, "processes"));
        json_sort(processes, process_compare, view);
        if (json_array_size(view->fleets) > 1)
            json_append_text(rows, text_format("-- %s", fleet_title(fleet).text).text);
        json_array_extend(rows, processes);
        json_decref(processes);
    }
    return rows;
}

static Text table_draw(View *view, int y) {
    json_t *rows = rows_list(view);
    const int count = (int)json_array_size(rows);
    int widths[LIVE_COLUMN_COUNT];
    int width = -1;
    for (int i = 0; i < LIVE_COLUMN_COUNT; width += widths[i++] + 1)
        widths[i] = (int)fmax(least_widths[i], column_width(&live_columns[i], rows));
    if (width > COLS)
        widths[LIVE_PEAK_COLUMN] = 0;
    row_draw(view, widths, NULL, y++);
    view->table_height = MAX(LINES - 1 - y, 0);
    view->scroll = MAX(MIN(view->scroll, count - view->table_height), 0);
    const int end = MIN(view->scroll + view->table_height, count);
    for (int i = view->scroll; i < end; i++, y++) {
        const json_t *row = json_array_get(rows, (size_t)i);
        if (json_is_string(row))
            put(y, 0, A_BOLD, json_string_value(row));
        else
            row_draw(view, widths, row, y);
    }
    json_decref(rows);
    return text_format("rows %d-%d of %d", MIN(view->scroll + 1, end), end, count);
}

void view_draw(View *view) {
    const int fleets = (int)json_array_size(view->fleets);
    Text position = {""};
    erase();
    if (fleets) {
        position = table_draw(view, summaries_draw(view) + 1);
    } else {
        wrapped_put(
            2, 3, A_NORMAL,
            "No fleet is running. One that starts will appear here; try 'qfleet run studio'.");
    }
    const double left_s = clock_seconds_between(clock_now_ns(), view->end_ns);
    bar_put(0, text_format("qfleet monitor: %d fleet%s", fleets, text_plural(fleets)).text,
            view->end_ns == CLOCK_NEVER ? ""
                                        : text_format("%.0f s left", fmax(ceil(left_s), 0)).text);
    bar_put(LINES - 1,
            text_format("q quit  < > sort (%s)  r reverse  Up Down scroll",
                        live_columns[view->sort_column].heading)
                .text,
            position.text);
    refresh();
}
