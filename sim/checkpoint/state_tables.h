// State as tables with named columns, so that a checkpoint knows nothing of tiles, slots or
// structs. One description of a table serves both to save it and to restore it.
#pragma once

#include <stdint.h>

#include "sim/checkpoint/section.h"

// A value is one or more words of 32 bits.
typedef struct {
    const char *name;
    size_t offset, words;
} StateColumn;

enum { WORD_BYTES = 4 };
#define STRUCT_COLUMN(Type, member)                                                                \
    {#member, offsetof(Type, member), sizeof((Type *)0)->member / WORD_BYTES},
#define TILE_COLUMN(Type, member)                                                                  \
    {#member, offsetof(Type, member), sizeof((Type *)0)->member[0] / WORD_BYTES},

typedef struct {
    const char *name;
    const StateColumn *columns;
    size_t column_count;
} StateTable;

#define STATE_TABLE(name, ...)                                                                     \
    {                                                                                              \
        name, (const StateColumn[]){__VA_ARGS__},                                                  \
            sizeof((const StateColumn[]){__VA_ARGS__}) / sizeof(StateColumn)                       \
    }

// Where a row of a table lies in memory: in a lane of a tile, or in a struct as lane 0.
typedef struct {
    void *start;
    int32_t lane, number;
} StateRow;

// The tables of one section, on their way into it or out of it. All zero to begin saving.
typedef struct {
    bool is_restoring;
    json_t *tables;
    Bytes data;
    StateRow *rows; // of the next table
    size_t row_count, row_capacity;
    Error failure; // the first
} StateTransfer;

// To be saved, a table needs each of its rows once. A row may be restored to any number of places.
void state_row_add(StateTransfer *transfer, void *start, int32_t lane, int32_t number);

// Moves the rows that have been added, of a table that has `rows` in all. One that the section
// lacks is left as it is.
void state_table_move(StateTransfer *transfer, const StateTable *table, int32_t rows);

// Both at once, for a whole array of structs.
void state_array_move(StateTransfer *transfer, const StateTable *table, void *array, size_t size,
                      int32_t count);

// Takes `head`, and frees the transfer.
void state_transfer_save(StateTransfer *transfer, json_t *head, Bytes *to);

StateTransfer state_transfer_open(const Section *section);
int32_t state_transfer_rows(const StateTransfer *transfer, const StateTable *table);
bool state_transfer_close(StateTransfer *transfer, Error *error);
