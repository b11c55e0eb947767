#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/order.h"
#include "base/output.h"
#include "base/text.h"

// Fifteen digits give back what a person typed: 0.7, not 0.69999999999999996.
#define DUMP_FLAGS (JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY)
// Rounded to those digits, a greater double would overflow, and the whole file could not be read.
#define GREATEST_FIGURE 1.79769313486231e308

json_t *json_figure(double value) {
    if (!isfinite(value))
        return json_null();
    const bool whole = value == floor(value) && fabs(value) <= 0x1p53;
    return whole ? json_integer((json_int_t)value)
                 : json_real(copysign(fmin(fabs(value), GREATEST_FIGURE), value));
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

void json_append_text(json_t *list, const char *text) {
    json_array_append_new(list, json_text(text));
}

void json_set_at_path(json_t *object, const char *path, json_t *value) {
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        object = json_ensure_object(object, text_format("%.*s", (int)(dot - path), path).text);
    json_object_set_new(object, path, value);
}

json_t *json_ensure_object(json_t *object, const char *key) {
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new_nocheck(object, key, json_object());
    return json_object_get(object, key);
}

json_t *json_ensure_list(json_t *object, const char *key) {
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new_nocheck(object, key, json_array());
    return json_object_get(object, key);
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
    return order_ascending(fmin(json_get_figure(a, key), INFINITY),
                           fmin(json_get_figure(b, key), INFINITY));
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
    return order ? order : order_ascending((double)i, (double)j);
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

bool json_list_has(const json_t *list, const json_t *value) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), value))
            return true;
    return false;
}

void json_list_truncate(json_t *list, size_t most) {
    while (json_array_size(list) > most)
        json_array_remove(list, json_array_size(list) - 1);
}

json_t *json_values(json_t *object) {
    json_t *list = json_array();
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        json_array_append(list, json_object_iter_value(at));
    return list;
}

static int string_order(const json_t *a, const json_t *b, const void *unused) {
    return strcmp(json_string_value(a), json_string_value(b));
}

json_t *json_sorted_keys(const json_t *a, const json_t *b) {
    json_t *both = json_object();
    json_object_update(both, (json_t *)a);
    json_object_update(both, (json_t *)b);
    json_t *keys = json_array();
    for (void *at = json_object_iter(both); at; at = json_object_iter_next(both, at))
        json_array_append_new(keys, json_string(json_object_iter_key(at)));
    json_decref(both);
    json_sort(keys, string_order, NULL);
    return keys;
}

json_t *json_load_format(const char *path, const char *what, int format, Error *error) {
    enum { MAX_BYTES = 64 << 20 };
    size_t size = 0;
    char *text = file_read_text(path, MAX_BYTES, &size, error);
    if (!text)
        return NULL;
    json_error_t problem;
    json_t *document = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
    free(text);
    const double found = json_get_figure(document, "format");
    if (!document && (json_error_code(&problem) == json_error_premature_end_of_input ||
                      (size_t)problem.position >= size))
        error_fill(error, STATUS_BAD_INPUT, "%s:%d: the %s is truncated", path, problem.line, what);
    else if (!document)
        error_fill(error, STATUS_BAD_INPUT, "%s:%d: not a %s in UTF-8 JSON: %s", path, problem.line,
                   what, problem.text);
    else if (found > format)
        error_fill(error, STATUS_BAD_INPUT,
                   "%s: %s format %g is newer than this qfleet reads (%d); upgrade qfleet", path,
                   what, found, format);
    else if (!(found >= 1))
        error_fill(error, STATUS_BAD_INPUT, "%s: not a qfleet %s, since it has no 'format'", path,
                   what);
    else
        return document;
    json_decref(document);
    return NULL;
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
    return memory_required(json_dumps(value ? value : json_null(), DUMP_FLAGS | JSON_SORT_KEYS));
}

bool json_save(const json_t *value, const char *path, Error *error) {
    return json_save_as(value, json_print, path, error);
}

char *json_print_to_text(const json_t *value, JsonPrinter *print) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&text, &size));
    print(value, stream);
    return memory_required(fclose(stream) == 0 ? text : NULL);
}

bool json_save_as(const json_t *value, JsonPrinter *print, const char *path, Error *error) {
    char *text = json_print_to_text(value, print);
    const bool ok = output_save(path, text, strlen(text), error);
    free(text);
    return ok;
}
