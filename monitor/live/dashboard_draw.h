// What the dashboard shows, and its painting on the curses screen at any size.
#pragma once

#include <stdint.h>

#include "base/json.h"

enum { ALERT_COLOURS = 1 };

typedef struct {
    json_t *fleets, *history;
    uint64_t end_ns;
    int sort_column; // in live_columns
    bool reversed;
    int scroll, table_height;
} View;

// Takes over a new list of live samples.
void view_update(View *view, json_t *fleets);
void view_draw(View *view);
void view_free(View *view);
