#include "monitor/live/sparkline.h"

#include <langinfo.h>
#include <math.h>

void history_carry(json_t *history, const json_t *earlier, const char *name, double value) {
    json_t *values = json_incref(json_object_get(earlier, name));
    values = values ? values : json_array();
    json_array_append_new(values, json_figure(value));
    if (json_array_size(values) > SPARKLINE_LONGEST)
        json_array_remove(values, 0);
    json_object_set_new(history, name, values);
}

Text sparkline_draw(const json_t *history, const char *name, int width, double least_top) {
    enum { LEVELS = 8 };
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[LEVELS] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    const char *const *levels = text_equal(nl_langinfo(CODESET), "UTF-8") ? blocks : plain;
    const json_t *values = json_object_get(history, name);
    const int count = (int)json_array_size(values);
    const int first = count > width ? count - width : 0;
    double top = fmax(least_top, 1e-9);
    for (int i = first; i < count; i++)
        top = fmax(top, json_number_value(json_array_get(values, (size_t)i)));
    Text line = {""};
    for (int i = first; i < count; i++) {
        const json_t *value = json_array_get(values, (size_t)i);
        const long level = lround(fmax(json_number_value(value), 0) / top * (LEVELS - 1));
        text_append(&line, "%s", json_is_number(value) ? levels[level] : " ");
    }
    return line;
}
