#include "sim/input/timestamp.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"

#define NS_PER_S INT64_C(1000000000)
#define LATEST_S 9e9 // that 64 bits of nanoseconds hold

// Passes over the decimal mark and its digits, if they are there, and gives their share of `whole`.
static int64_t fraction_take(const char **at, int64_t whole) {
    int64_t part = 0;
    if (**at == '.' || **at == ',')
        for (++*at; isdigit((unsigned char)**at); ++*at)
            part += (**at - '0') * (whole /= 10);
    return part;
}

// Passes over the first of the formats that fits, if any does.
static bool fields_take(const char **at, const char *const *formats, struct tm *fields) {
    for (; *formats; formats++) {
        struct tm read = *fields;
        const char *end = strptime(*at, *formats, &read);
        if (end) {
            *fields = read;
            *at = end;
            return true;
        }
    }
    return false;
}

StampKind timestamp_from_iso(const char *cell, int64_t *ns) {
    static const char *const dated[] = {"%Y-%m-%dT%T", "%Y-%m-%d %T", "%Y/%m/%d %T",
                                        "%Y%m%dT%H%M%S", NULL};
    static const char *const undated[] = {"%T", NULL};
    static const char *const zones[] = {" %z", " UTC", NULL};
    struct tm fields = {.tm_year = 70, .tm_mday = 2};
    const bool has_date = fields_take(&cell, dated, &fields);
    if (!has_date && !fields_take(&cell, undated, &fields))
        return STAMP_NONE;
    const int64_t part_ns = fraction_take(&cell, NS_PER_S);
    struct tm zone = {0};
    const bool has_zone = fields_take(&cell, zones, &zone);
    struct tm day = {.tm_year = fields.tm_year, .tm_mon = fields.tm_mon, .tm_mday = fields.tm_mday};
    timegm(&day); // which moves 30 February into March
    const bool is_day = day.tm_mon == fields.tm_mon;
    const int64_t seconds = timegm(&fields) - zone.tm_gmtoff;
    if (*cell || !is_day || seconds < 0 || (double)seconds > LATEST_S)
        return STAMP_NONE;
    if (ns)
        *ns = seconds * NS_PER_S + part_ns;
    return !has_date ? STAMP_TIME_OF_DAY : has_zone ? STAMP_ZONED : STAMP_LOCAL;
}

bool timestamp_is_unix(double seconds) {
    return seconds >= 9e8 && seconds <= 4.1e9;
}

const Measure *timestamp_unix_unit(double number) {
    static const char *const symbols[] = {"s", "ms", "µs", "ns"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (timestamp_is_unix(measure_convert(measure_named(symbols[i]), number)))
            return measure_named(symbols[i]);
    return NULL;
}

bool timestamp_from_number(const char *cell, double number, const Measure *unit, int64_t *ns) {
    const double seconds = measure_convert(unit, number);
    if (seconds < 0 || seconds > LATEST_S)
        return false;
    const int64_t unit_ns = llround(measure_convert(unit, (double)NS_PER_S));
    if (strpbrk(cell, "eE")) { // printed from a double, so it has no more digits than one
        *ns = (int64_t)number * unit_ns + llround((number - floor(number)) * (double)unit_ns);
        return true;
    }
    char *mark = NULL;
    *ns = strtoll(cell, &mark, 10) * unit_ns;
    *ns += fraction_take(&(const char *){mark}, unit_ns);
    return true;
}
