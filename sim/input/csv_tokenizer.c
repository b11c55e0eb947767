#include "sim/input/csv_tokenizer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/input_files.h"
#include "base/memory.h"

enum { MAX_BYTES = 256 << 20 };

static const char byte_order_mark[] = "\xEF\xBB\xBF";

// Ends what is cut short, so that it cannot pass for a number.
static const char cut_mark[] = "...";

// A spreadsheet's error, such as #DIV/0!, starts like a comment but stands for a number.
static bool starts_comment(const char *line) {
    if (line[0] != '#')
        return false;
    const size_t code = strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return !text_starts_with(line, "#N/A") &&
           !(code && line[1 + code] && strchr("!?", line[1 + code]));
}

Text line_quote(Line line) {
    return text_format("'%.80s'", line.text);
}

static bool tokenizer_refuse(const CsvTokenizer *tokenizer, Error *error) {
    return FAIL(error, STATUS_BAD_INPUT, "cannot read %s: %s", tokenizer->path, strerror(errno));
}

bool csv_tokenizer_open(CsvTokenizer *tokenizer, const char *path, Error *error) {
    *tokenizer =
        (CsvTokenizer){.path = path, .buffer = memory_required(malloc(MAX_LINE_BYTES + 1))};
    tokenizer->file = fopen(input_use(path), "rbe");
    return tokenizer->file || tokenizer_refuse(tokenizer, error);
}

void csv_tokenizer_close(CsvTokenizer *tokenizer) {
    if (tokenizer->file)
        fclose(tokenizer->file);
    free(tokenizer->buffer);
}

// Up to LF, CR or both, into the buffer.
static bool line_fetch(CsvTokenizer *tokenizer, size_t *length, Error *error) {
    FILE *file = tokenizer->file;
    char *buffer = tokenizer->buffer;
    const size_t room = MAX_BYTES - tokenizer->bytes;
    size_t size = 0;
    int byte = getc_unlocked(file);
    for (; byte != EOF && byte != '\n' && byte != '\r' && size <= room; size++) {
        buffer[MIN(size, MAX_LINE_BYTES)] = (char)byte;
        byte = getc_unlocked(file);
    }
    *length = MIN(size, MAX_LINE_BYTES);
    buffer[*length] = '\0';
    tokenizer->bytes += size + (byte != EOF);
    const int next = byte == '\r' ? getc_unlocked(file) : '\n';
    if (next != '\n')
        ungetc(next, file);
    if (ferror_unlocked(file))
        return tokenizer_refuse(tokenizer, error);
    if (tokenizer->bytes > MAX_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "%s is larger than the limit of %s", tokenizer->path,
                    text_bytes(MAX_BYTES).text);
    return strlen(buffer) == *length ||
           FAIL(error, STATUS_BAD_INPUT, "%s: not UTF-8 text; save it as CSV in UTF-8",
                tokenizer->path);
}

bool csv_tokenizer_advance(CsvTokenizer *tokenizer, Error *error) {
    Line *line = &tokenizer->line;
    while (!feof_unlocked(tokenizer->file)) {
        size_t length = 0;
        if (!line_fetch(tokenizer, &length, error))
            return false;
        char *text = tokenizer->buffer;
        if (++line->number == 1 && text_starts_with(text, byte_order_mark))
            text += strlen(byte_order_mark);
        text += strspn(text, " ");
        line->is_comment = starts_comment(text);
        line->text = text + line->is_comment;
        line->length = length - (size_t)(line->text - tokenizer->buffer);
        if (strspn(line->text, CSV_DELIMITERS "\"") < line->length) {
            line->is_cut = length == MAX_LINE_BYTES;
            return true;
        }
    }
    line->text = NULL;
    return true;
}

void cells_open(Cells *cells) {
    csv_init(&cells->parser, CSV_APPEND_NULL);
}

void cells_close(Cells *cells) {
    csv_free(&cells->parser);
}

static void on_cell(void *text, size_t size, void *context) {
    Cells *cells = context;
    if ((!size && cells->delimiter == ' ') || cells->seen == MAX_CELLS)
        return;
    if (cells->delimiter == ' ' && cells->seen && strchr("[(", *(const char *)text) &&
        !strchr("[(", cells->texts[cells->seen - 1][0])) { // "x [m]" is one cell, "[m] [m]" two
        char *name = cells->texts[cells->seen - 1];
        strncat(name, text, CELL_BYTES - 1 - strlen(name));
        return;
    }
    const size_t kept = MIN(size, CELL_BYTES - sizeof cut_mark);
    char *end = mempcpy(cells->texts[cells->seen++], size ? text : "", kept);
    memcpy(end, cut_mark, sizeof cut_mark);
    if (kept == size)
        *end = '\0';
    cells->count = size ? cells->seen : cells->count;
}

void cells_split(Cells *cells, Line line, char delimiter) {
    cells->delimiter = delimiter;
    cells->count = cells->seen = 0;
    csv_set_delim(&cells->parser, (unsigned char)delimiter);
    csv_parse(&cells->parser, line.text, line.length, on_cell, NULL, cells);
    if (line.is_cut)
        csv_parse(&cells->parser, cut_mark, strlen(cut_mark), on_cell, NULL, cells);
    csv_fini(&cells->parser, on_cell, NULL, cells);
}

const char *cells_text(const Cells *cells, size_t index) {
    return index < cells->count ? cells->texts[index] : "";
}

bool cells_count_up(const Cells *cells, size_t first) {
    for (size_t i = first; i < cells->count; i++)
        if (!text_equal(cells->texts[i], text_format("%zu", i - first).text))
            return false;
    return cells->count >= first + 2;
}

bool cell_to_number(const char *cell, double *number) {
    char copy[CELL_BYTES];
    const char *comma = strchr(cell, ',');
    if (comma) {
        snprintf(copy, sizeof copy, "%s", cell);
        copy[comma - cell] = '.';
    }
    return text_to_number(comma ? copy : cell, number ? number : &(double){0});
}
