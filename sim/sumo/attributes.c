#include "sim/sumo/attributes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool element_is(const Element *element, const char *name) {
    return strcmp(element->name, name) == 0;
}

const char *element_text(const Element *element, const char *name) {
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (pair[0][0] == name[0] && strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

bool element_require(const Element *element, const char *name, const char **text) {
    *text = element_text(element, name);
    return (*text && **text) ||
           REFUSE(element, "<%s> has no '%s'", xml_excerpt(element->name).text, name);
}

// Takes a number, and the spaces round it, off the text.
static bool number_next(const char **text, double *number) {
    const char *start = *text;
    char *end = NULL;
    *number = strtod(start, &end);
    *text = end + strspn(end, SPACES);
    const size_t size = (size_t)(end - start);
    return size && isfinite(*number) && !memchr(start, 'x', size) && !memchr(start, 'X', size);
}

static bool refuse_value(const Element *element, const char *name, const char *kind, Range range) {
    return REFUSE(element, "'%s' of <%s> is '%s', but must be %s from %.12g to %.12g", name,
                  xml_excerpt(element->name).text, xml_excerpt(element_text(element, name)).text,
                  kind, range.least, range.most);
}

static bool number_read(const char *text, Range range, double *value) {
    return number_next(&text, value) && !*text && *value >= range.least && *value <= range.most;
}

bool element_number(const Element *element, const char *name, Range range, double *value) {
    const char *text = element_text(element, name);
    return !text || number_read(text, range, value) ||
           refuse_value(element, name, "a number", range);
}

bool element_integer(const Element *element, const char *name, Range range, int32_t *value) {
    const char *text = element_text(element, name);
    double number = *value;
    if (text && (!number_read(text, range, &number) || number != floor(number)))
        return refuse_value(element, name, "a whole number", range);
    *value = (int32_t)number;
    return true;
}

static bool time_read(const char *text, double *time_s) {
    static const double units_s[] = {86400, 3600, 60, 1};
    double parts[4];
    int count = 0;
    do {
        if (count == 4 || !number_next(&text, &parts[count++]))
            return false;
    } while (*text == ':' && *++text);
    *time_s = 0;
    for (int i = 0; i < count; i++)
        *time_s += parts[i] * units_s[4 - count + i];
    *time_s = round(*time_s * 1000) / 1000;
    return !*text && text[-1] != ':' && count != 2;
}

bool element_time(const Element *element, const char *name, Range range, double *value_s) {
    const char *text = element_text(element, name);
    return !text ||
           (time_read(text, value_s) && *value_s >= range.least && *value_s <= range.most) ||
           refuse_value(element, name, "h:m:s or seconds,", range);
}

bool element_flag(const Element *element, const char *name, bool *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0",
                                        "1",     "-",    "x",  "f",   "t",   NULL};
    const char *text = element_text(element, name);
    const int index = text ? text_index_any_case(words, text) : *value;
    *value = index % 2 == 1;
    return index >= 0 || REFUSE(element, "'%s' of <%s> is '%s', but must be true or false", name,
                                xml_excerpt(element->name).text, xml_excerpt(text).text);
}

int call_read(const char *text, const char *function, double *numbers, int most) {
    if (!text_starts_with(text, function))
        return 0;
    text += strlen(function);
    int count = 0;
    while (*text == (count ? ',' : '(')) {
        text++;
        if (count == most || !number_next(&text, &numbers[count++]))
            return 0;
    }
    return text_equal(text, ")") ? count : 0;
}

bool word_next(const char **list, Text *word) {
    const char *start = *list + strspn(*list, SPACES);
    const size_t size = strcspn(start, SPACES);
    const size_t kept = size < sizeof word->text ? size : sizeof word->text - 1;
    memcpy(word->text, start, kept);
    word->text[kept] = 0;
    *list = start + size;
    return size > 0;
}

bool words_have(const char *list, const char *word) {
    const size_t size = strlen(word);
    for (const char *at = list; size && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[size] || at[size] == ' '))
            return true;
    return false;
}
