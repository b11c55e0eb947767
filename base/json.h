// Shorthand over jansson. Throughout qfleet a figure that was not measured is NaN in C and null
// in JSON.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"

// Null for NaN and infinities, an integer for a whole number.
json_t *json_figure(double value);

// Null for NULL. Text that is not UTF-8, as a path may be, keeps its ASCII.
json_t *json_text(const char *text);

void json_set_figure(json_t *object, const char *key, double value);
void json_add_figure(json_t *object, const char *key, double value); // an absent key counts as 0
void json_set_text(json_t *object, const char *key, const char *text);
void json_append_text(json_t *list, const char *text);

// Takes `value`, and makes the objects on the way to a dotted path such as "fleet.motor.lag".
void json_set_at_path(json_t *object, const char *path, json_t *value);

// What is under the key, which is first made empty unless it is of that type. The key need not be
// UTF-8.
json_t *json_ensure_object(json_t *object, const char *key);
json_t *json_ensure_list(json_t *object, const char *key);

// NaN and "" when the key is absent or holds something else; `object` may be NULL.
double json_get_figure(const json_t *object, const char *key);
const char *json_get_text(const json_t *object, const char *key);

// Ascending, with those that lack the figure last.
int json_compare_figures(const json_t *a, const json_t *b, const char *key);

bool json_list_has(const json_t *list, const json_t *value);
void json_list_truncate(json_t *list, size_t most);

json_t *json_values(json_t *object); // a new list of them

// A list of the keys of either object; the second may be NULL.
json_t *json_sorted_keys(const json_t *a, const json_t *b);

// Stable.
typedef int JsonOrder(const json_t *a, const json_t *b, const void *context);
void json_sort(json_t *list, JsonOrder *order, const void *context);

void json_print(const json_t *value, FILE *stream);      // indented
void json_print_line(const json_t *value, FILE *stream); // on one line, flushed

// A file of ours, called `what` in messages. Refuses one that is truncated, has no `format`, or has
// a newer one than `format`.
json_t *json_load_format(const char *path, const char *what, int format, Error *error);

// On one line and with sorted keys, for the caller to free. Strings stand without quotes.
char *json_to_text(const json_t *value);

// With output_save.
bool json_save(const json_t *value, const char *path, Error *error);

// Likewise, but what `print` makes of the value.
typedef void JsonPrinter(const json_t *value, FILE *stream);
char *json_print_to_text(const json_t *value, JsonPrinter *print); // for the caller to free
bool json_save_as(const json_t *value, JsonPrinter *print, const char *path, Error *error);
