#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

// Fifteen digits give back what a person typed: 0.7, not 0.69999999999999996.
#define DUMP_FLAGS (JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY)

json_t *json_figure(double value) {
    if (!isfinite(value))
        return json_null();
    const bool whole = value == floor(value) && fabs(value) <= 0x1p53;
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

json_t *json_text(const char *text) {
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (!string) {
        char *ascii = memory_required(strdup(text));
        for (char *at = ascii; *at; at++)
            if (*at & 0x80)
                *at = '?';
        string = json_string(ascii);
        free(ascii);
    }
    return string;
}

void json_set_figure(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, json_figure(value));
}

void json_add_figure(json_t *object, const char *key, double value) {
    json_set_figure(object, key, json_number_value(json_object_get(object, key)) + value);
}

void json_set_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, json_text(text));
}

double json_get_figure(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *json_get_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int json_compare_figures(const json_t *a, const json_t *b, const char *key) {
    const double first = fmin(json_get_figure(a, key), INFINITY);
    const double second = fmin(json_get_figure(b, key), INFINITY);
    return (first > second) - (first < second);
}

typedef struct {
    const json_t *list;
    JsonOrder *order;
    const void *context;
} Sorting;

static int index_compare(const void *a, const void *b, void *context) {
    const Sorting *sorting = context;
    const size_t i = *(const size_t *)a;
    const size_t j = *(const size_t *)b;
    const int order = sorting->order(json_array_get(sorting->list, i),
                                     json_array_get(sorting->list, j), sorting->context);
    return order ? order : (i > j) - (i < j);
}

void json_sort(json_t *list, JsonOrder *order, const void *context) {
    const size_t count = json_array_size(list);
    json_t *before = json_copy(list);
    size_t *indices = memory_allocate(count, sizeof *indices);
    for (size_t i = 0; i < count; i++)
        indices[i] = i;
    qsort_r(indices, count, sizeof *indices, index_compare, &(Sorting){before, order, context});
    for (size_t i = 0; i < count; i++)
        json_array_set(list, i, json_array_get(before, indices[i]));
    free(indices);
    json_decref(before);
}

void json_print(const json_t *value, FILE *stream) {
    json_dumpf(value, stream, DUMP_FLAGS | JSON_INDENT(1));
    fputc('\n', stream);
}

void json_print_line(const json_t *value, FILE *stream) {
    json_dumpf(value, stream, DUMP_FLAGS);
    fputc('\n', stream);
    fflush(stream);
}

char *json_to_text(const json_t *value) {
    if (json_is_string(value))
        return memory_required(strdup(json_string_value(value)));
    return memory_required(json_dumps(value ? value : json_null(), DUMP_FLAGS));
}

bool json_save(const json_t *value, const char *path, Error *error) {
    return json_save_as(value, json_print, path, error);
}

bool json_save_as(const json_t *value, JsonPrinter *print, const char *path, Error *error) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&text, &size));
    print(value, stream);
    fclose(stream);
    const bool ok = file_replace(path, text, size, error);
    free(text);
    return ok;
}
