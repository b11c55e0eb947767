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
    json_t *string = text ? json_string(text) : json_null();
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
