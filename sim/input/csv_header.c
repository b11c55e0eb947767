#include "sim/input/csv_header.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "sim/input/heading_words.h"

// The cell that names the quantity best, which has a rank of 0 if none does.
static Heading heading_find(const Cells *cells, Quantity quantity, size_t *index, bool *is_tied) {
    Heading best = {0};
    *is_tied = false;
    for (size_t i = 0; i < cells->count; i++) {
        const Heading heading = heading_read(cells->texts[i], quantity);
        if (!heading.rank || (best.rank && heading.rank > best.rank))
            continue;
        *is_tied = heading.rank == best.rank;
        best = heading;
        *index = i;
    }
    return best;
}

static Naming pair_naming(const Cells *cells, const Quantity pair[2]) {
    Naming naming = {.pair = pair, .is_by_units = true};
    for (int column = 0; column < 2; column++) {
        bool is_tied = false;
        const Heading best = heading_find(cells, pair[column], &naming.indices[column], &is_tied);
        if (!best.rank)
            return (Naming){0};
        naming.is_repeated |= is_tied;
        naming.is_by_units &= best.is_only_a_unit;
    }
    return naming.indices[0] != naming.indices[1] ? naming : (Naming){0};
}

Naming header_naming(const Cells *cells, const TableForm *form) {
    Naming naming = {0};
    for (size_t i = 0; i < form->pair_count && !naming.pair; i++)
        naming = pair_naming(cells, form->pairs[i]);
    return naming;
}

Text form_other_way(const TableForm *form) {
    return form->key ? text_format(", or choose other columns with %s", form->key) : (Text){""};
}

Text form_header_advice(const TableForm *form) {
    const Quantity *pair = form->pairs[0];
    if (form->key)
        return text_format("add a header that names one column %s and one %s, or give their "
                           "places, as in %s: [1, 2]",
                           quantity_name(pair[0]), quantity_name(pair[1]), form->key);
    Text advice = text_format("the header must name one column each %s", quantity_name(pair[0]));
    for (size_t i = 0; i < form->needed_extras; i++)
        text_append(&advice, ", %s", quantity_name(form->extras[i]));
    text_append(&advice, " and %s", quantity_name(pair[1]));
    return advice;
}

bool header_find_extras(const Cells *cells, const TableForm *form, Origin origin, Layout *layout,
                        Error *error) {
    for (size_t i = 0; i < form->extra_count; i++) {
        Column column = {.quantity = form->extras[i]};
        const char *name = quantity_name(column.quantity);
        bool is_tied = false;
        const bool is_found = heading_find(cells, column.quantity, &column.index, &is_tied).rank;
        if (is_tied)
            return REFUSE(error, origin, "two columns may be the %s; name just one of them '%s'",
                          name, name);
        if (is_found)
            layout->columns[2 + layout->extra_count++] = column;
        else if (i < form->needed_extras)
            return REFUSE(error, origin, "there is no column of %s; %s", name,
                          form_header_advice(form).text);
    }
    return true;
}

// Latitude and longitude are known by their names, in whichever order the user chose them.
static void pair_recognise(const Cells *cells, const Quantity pair[2], Column columns[2]) {
    for (int swap = 0; swap < 2; swap++) {
        const size_t indices[2] = {columns[swap].index, columns[!swap].index};
        if (!heading_read(cells_text(cells, indices[0]), pair[0]).rank ||
            !heading_read(cells_text(cells, indices[1]), pair[1]).rank)
            continue;
        for (int i = 0; i < 2; i++)
            columns[i] = (Column){.quantity = pair[i], .index = indices[i]};
        return;
    }
}

// ROS splits a stamp in two: "stamp.sec" and "stamp.nanosec", or "stamp.secs" and "stamp.nsecs".
static size_t nanoseconds_place(const Cells *cells, const char *heading) {
    Text stamp = words_of(heading);
    if (!words_take_last(&stamp, "sec|secs"))
        return 0;
    for (size_t i = 0; i < cells->count; i++) {
        Text words = words_of(cells->texts[i]);
        if (words_take_last(&words, "nanosec|nsec|nsecs") && text_equal(words.text, stamp.text))
            return i + 1;
    }
    return 0;
}

static bool has_cell(const Cells *cells, const char *words) {
    for (size_t i = 0; i < cells->count; i++)
        if (text_starts_with(words_of(cells->texts[i]).text, words))
            return true;
    return false;
}

void header_describe(const Cells *cells, const TableForm *form, Origin origin, Layout *layout,
                     json_t *notes) {
    for (size_t i = 1; i < form->pair_count; i++)
        pair_recognise(cells, form->pairs[i], layout->columns);
    for (Column *column = layout->columns; column < layout_end(layout); column++) {
        snprintf(column->heading, CELL_BYTES, "%s", cells_text(cells, column->index));
        if (strlen(column->heading) > 1) // a column "H" is not in hours
            column->unit = heading_read(column->heading, column->quantity).unit;
    }
    Column *time = &layout->columns[0];
    if (time->quantity != QUANTITY_TIME)
        return;
    layout->nanoseconds_place = nanoseconds_place(cells, time->heading);
    // `rostopic echo -p` writes every time in nanoseconds, a simulation's too.
    if (!time->unit && has_cell(cells, " field ") &&
        (strcasecmp(time->heading, "%time") == 0 || strcasestr(time->heading, ".stamp")))
        time->unit = measure_named("ns");
    const Column *speed = &layout->columns[1];
    if (text_starts_with(words_of(speed->heading).text, " vx ") && has_cell(cells, " vy "))
        NOTE(notes, "%s: '%s' is read as the speed, which it is only if x points along the car",
             origin_describe(origin).text, speed->heading);
}

// A unit may be given by a sign or in another script, which is no word.
static bool has_sign(const char *text) {
    while (*text && isascii(*text) && *text != '%')
        text++;
    return *text;
}

// Whether it holds nothing, or what stands for no unit.
static bool is_blank(const char *cell, Quantity quantity) {
    Text words = words_of(cell);
    words_take_all(&words, "utc|iso|8601|iso8601|hh mm ss");
    return words_are_none(&words) &&
           (!has_sign(cell) || quantity_dimension(quantity) == DIMENSION_ANGLE);
}

static bool is_unit(const Cells *cells, const Column *column) {
    const char *cell = cells_text(cells, column->index);
    return heading_read(cell, column->quantity).is_only_a_unit || is_blank(cell, column->quantity);
}

bool header_is_of_units(const Cells *cells, const Layout *layout) {
    return is_unit(cells, &layout->columns[0]) && is_unit(cells, &layout->columns[1]);
}

bool header_add_units(const Cells *cells, const TableForm *form, Origin origin, Layout *layout,
                      Error *error) {
    for (Column *column = layout->columns; column < layout_end(layout); column++) {
        const char *cell = cells_text(cells, column->index);
        const char *name = quantity_name(column->quantity);
        const Measure *unit = heading_read(cell, column->quantity).unit;
        if (!is_unit(cells, column))
            return REFUSE(error, origin,
                          "expected numbers or a unit of %s, not '%s'; mend the line%s", name, cell,
                          form_other_way(form).text);
        if (unit && column->unit && unit != column->unit)
            return REFUSE(error, origin, "%s is in %s here, but in %s above; remove one of them",
                          name, unit->symbol, column->unit->symbol);
        column->unit = unit ? unit : column->unit;
    }
    return true;
}

void column_note_doubt(const Column *column, const char *text, Origin origin, json_t *notes) {
    NOTE(notes, "%s: '%.80s' may give another unit, but column %zu is read as %s in %s",
         origin_describe(origin).text, text, column->index + 1, quantity_name(column->quantity),
         measure_base(quantity_dimension(column->quantity))->symbol);
}

static bool may_hide_unit(const Column *column) {
    const Dimension dimension = quantity_dimension(column->quantity);
    const bool is_signed = has_sign(column->heading + (column->heading[0] == '%'));
    if (heading_read(column->heading, column->quantity).rank)
        return is_signed && dimension != DIMENSION_ANGLE;
    return is_signed || strpbrk(column->heading, "([") ||
           measure_is_hinted(column->heading, dimension);
}

bool header_check_units(const Layout *layout, Origin origin, json_t *notes, Error *error) {
    for (const Column *column = layout->columns; column < layout_end(layout); column++) {
        const Dimension dimension = quantity_dimension(column->quantity);
        const bool is_coordinate = dimension == DIMENSION_LENGTH || dimension == DIMENSION_ANGLE;
        if (column->unit)
            continue;
        for (const Column *other = layout->columns; other < layout_end(layout); other++)
            if (other->unit && other->unit->dimension == dimension &&
                other->unit != measure_base(dimension) && is_coordinate)
                return REFUSE(error, origin,
                              "one column is in %s, but %s has no unit; give both one",
                              other->unit->symbol, quantity_name(column->quantity));
        if (may_hide_unit(column))
            column_note_doubt(column, column->heading, origin, notes);
    }
    return true;
}
