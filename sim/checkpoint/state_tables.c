// The data has each table in turn, each of its columns in turn, and for each word of that, the word
// of every row. Like words then lie together, and compress well.

#include "sim/checkpoint/state_tables.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void state_row_add(StateTransfer *transfer, void *start, int32_t lane, int32_t number) {
    if (transfer->row_count == transfer->row_capacity) {
        transfer->row_capacity = 2 * transfer->row_capacity + 64;
        transfer->rows =
            memory_required(realloc(transfer->rows, transfer->row_capacity * sizeof(StateRow)));
    }
    transfer->rows[transfer->row_count++] = (StateRow){start, lane, number};
}

static char *word_at(StateRow row, StateColumn column, size_t word) {
    return (char *)row.start + column.offset + (row.lane * column.words + word) * sizeof(uint32_t);
}

static void table_save(StateTransfer *transfer, const StateTable *table, int32_t rows) {
    json_t *columns = json_object();
    uint32_t *words = memory_allocate((size_t)rows, sizeof *words);
    const StateRow *end = transfer->rows + transfer->row_count;
    for (size_t i = 0; i < table->column_count; i++) {
        const StateColumn column = table->columns[i];
        json_set_figure(columns, column.name, (double)column.words);
        for (size_t word = 0; word < column.words; word++) {
            for (const StateRow *row = transfer->rows; row < end; row++) {
                uint32_t value = 0;
                memcpy(&value, word_at(*row, column, word), sizeof value);
                words[row->number] = htole32(value);
            }
            bytes_append(&transfer->data, words, (size_t)rows * sizeof *words);
        }
    }
    free(words);
    transfer->tables = transfer->tables ? transfer->tables : json_object();
    json_object_set_new(transfer->tables, table->name,
                        json_pack("{si so}", "rows", rows, "columns", columns));
}

static size_t count_of(const json_t *value) {
    return (uint32_t)json_integer_value(value);
}

// NULL unless the section has the whole column, with as many words.
static const uint32_t *column_find(const StateTransfer *transfer, const char *table,
                                   StateColumn column) {
    size_t start = 0;
    const char *name = NULL;
    const char *label = NULL;
    json_t *saved = NULL;
    json_t *words = NULL;
    json_object_foreach (transfer->tables, name, saved) {
        json_object_foreach (json_object_get(saved, "columns"), label, words) {
            const size_t size = count_of(json_object_get(saved, "rows")) * count_of(words);
            if (size > transfer->data.size / sizeof(uint32_t) - start)
                return NULL;
            if (text_equal(name, table) && text_equal(label, column.name))
                return count_of(words) == column.words
                           ? (const uint32_t *)transfer->data.bytes + start
                           : NULL;
            start += size;
        }
    }
    return NULL;
}

static bool table_restore(StateTransfer *transfer, const StateTable *table, int32_t rows) {
    const StateRow *end = transfer->rows + transfer->row_count;
    if (state_transfer_rows(transfer, table) != rows)
        return FAIL(&transfer->failure, STATUS_BAD_INPUT,
                    "the checkpoint has %d rows of %s, where this scenario has %d; a what-if "
                    "cannot give the cars other links",
                    state_transfer_rows(transfer, table), table->name, rows);
    for (size_t i = 0; i < table->column_count; i++) {
        const StateColumn column = table->columns[i];
        const uint32_t *words = column_find(transfer, table->name, column);
        if (!words)
            return FAIL(&transfer->failure, STATUS_BAD_INPUT, "the checkpoint lacks %s of %s",
                        column.name, table->name);
        for (size_t word = 0; word < column.words; word++, words += rows) {
            for (const StateRow *row = transfer->rows; row < end; row++) {
                const uint32_t value = le32toh(words[row->number]);
                memcpy(word_at(*row, column, word), &value, sizeof value);
            }
        }
    }
    return true;
}

void state_table_move(StateTransfer *transfer, const StateTable *table, int32_t rows) {
    if (!transfer->is_restoring && rows)
        table_save(transfer, table, rows);
    else if (transfer->is_restoring && !transfer->failure.status &&
             json_object_get(transfer->tables, table->name))
        table_restore(transfer, table, rows);
    transfer->row_count = 0;
}

void state_array_move(StateTransfer *transfer, const StateTable *table, void *array, size_t size,
                      int32_t count) {
    for (int32_t i = 0; i < count; i++)
        state_row_add(transfer, (char *)array + (size_t)i * size, 0, i);
    state_table_move(transfer, table, count);
}

static void transfer_free(StateTransfer *transfer) {
    json_decref(transfer->tables);
    free(transfer->data.bytes);
    free(transfer->rows);
}

void state_transfer_save(StateTransfer *transfer, json_t *head, Bytes *to) {
    json_object_set(head, "tables", transfer->tables);
    section_append(to, head, transfer->data.bytes, transfer->data.size);
    transfer_free(transfer);
}

StateTransfer state_transfer_open(const Section *section) {
    StateTransfer transfer = {true,
                              .tables = json_incref(json_object_get(section->head, "tables"))};
    section_expand(section, &transfer.data, &transfer.failure);
    return transfer;
}

int32_t state_transfer_rows(const StateTransfer *transfer, const StateTable *table) {
    const size_t rows =
        count_of(json_object_get(json_object_get(transfer->tables, table->name), "rows"));
    return rows <= transfer->data.size / sizeof(uint32_t) ? (int32_t)rows : 0;
}

bool state_transfer_close(StateTransfer *transfer, Error *error) {
    transfer_free(transfer);
    if (transfer->failure.status)
        *error = transfer->failure;
    return !transfer->failure.status;
}
