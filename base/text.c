#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/memory.h"

Text text_format(const char *format, ...) {
    Text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    return text;
}

void text_append(Text *text, const char *format, ...) {
    const size_t used = strlen(text->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->text + used, sizeof text->text - used, format, arguments);
    va_end(arguments);
}

char *text_join(const char *a, const char *between, const char *b) {
    char *text = NULL;
    return memory_required(asprintf(&text, "%s%s%s", a, between, b) < 0 ? NULL : text);
}

bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool text_ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && text_equal(text + strlen(text) - strlen(end), end);
}

static int index_by(int (*compare)(const char *, const char *), const char *const *words,
                    const char *word) {
    for (int i = 0; words && words[i]; i++)
        if (compare(words[i], word) == 0)
            return i;
    return -1;
}

int text_index(const char *const *words, const char *word) {
    return index_by(strcmp, words, word);
}

int text_index_any_case(const char *const *words, const char *word) {
    return index_by(strcasecmp, words, word);
}

Text text_list(const char *const *words) {
    Text list = {""};
    for (size_t i = 0; words[i]; i++)
        text_append(&list, "%s%s", i ? ", " : "", words[i]);
    return list;
}

bool text_to_number(const char *text, double *number) {
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && !*end && !strpbrk(text, "xX");
}

const char *text_plural(double count) {
    return count == 1 ? "" : "s";
}

static Text three_figures(double value, const char *unit) {
    const double size = fabs(value);
    const int decimals = size >= 99.95 || size == 0 ? 0 : size >= 9.995 ? 1 : 2;
    return isnan(value) ? text_format("-") : text_format("%.*f %s", decimals, value, unit);
}

Text text_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    int unit = 0;
    for (; fabs(bytes) >= 1024 && unit < 5; unit++)
        bytes /= 1024;
    return unit || isnan(bytes) ? three_figures(bytes, units[unit]) : text_format("%.0f B", bytes);
}

Text text_seconds(double seconds) {
    if (fabs(seconds) >= 1 || seconds == 0)
        return three_figures(seconds, "s");
    return fabs(seconds) >= 1e-3 ? three_figures(seconds * 1e3, "ms")
                                 : three_figures(seconds * 1e6, "us");
}

Text text_count(double count) {
    if (isnan(count))
        return text_format("-");
    const Text digits = text_format("%.0f", fabs(count));
    Text grouped = text_format("%s", count <= -0.5 ? "-" : "");
    for (size_t left = strlen(digits.text), at = 0; left > 0; left--, at++)
        text_append(&grouped, "%s%c", at && left % 3 == 0 ? "," : "", digits.text[at]);
    return grouped;
}

Text text_hex(uint64_t number) {
    return text_format("%016" PRIx64, number);
}

Text text_time(time_t time, const char *strftime_format) {
    Text text = {""};
    struct tm local;
    strftime(text.text, sizeof text.text, strftime_format, localtime_r(&time, &local));
    return text;
}

Text text_utc_now(void) {
    Text text = {""};
    const time_t now = time(NULL);
    strftime(text.text, sizeof text.text, "%FT%TZ", gmtime_r(&now, &(struct tm){0}));
    return text;
}

void text_make_printable(char *text) {
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (*at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) // U+0080 to U+009F
            at[0] = at[1] = '?';
        else if (*at < ' ' || *at == 0x7F)
            *at = '?';
    }
}

Text text_printable(const char *text) {
    Text copy = text_format("%s", text);
    text_make_printable(copy.text);
    return copy;
}

static locale_t unicode;

static void unicode_load(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

size_t text_letter(const char *text, wchar_t *letter, int *width) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, unicode_load);
    locale_t before = uselocale(unicode);
    const int size = (int)mbrtowc(letter, text, strnlen(text, 4), &(mbstate_t){0});
    *letter = size > 0 && wcwidth(*letter) >= 0 ? *letter : L'?';
    *width = wcwidth(*letter);
    uselocale(before);
    return (size_t)MAX(size, 1);
}

int text_width(const char *text) {
    int total = 0;
    for (int width = 0; *text; total += width)
        text += text_letter(text, &(wchar_t){0}, &width);
    return total;
}

int text_fit(const char *text, int width) {
    size_t length = 0;
    for (int letter_width = 0; text[length];) {
        const size_t size = text_letter(text + length, &(wchar_t){0}, &letter_width);
        width -= letter_width;
        if (width < 0)
            break;
        length += size;
    }
    return (int)length;
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t text_distance(const char *a, const char *b) {
    enum { LONGEST = 63 };
    const size_t rows = strnlen(a, LONGEST);
    const size_t columns = strnlen(b, LONGEST);
    size_t edits[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = MIN(best, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[rows][columns];
}

uint64_t text_digest(const char *text) {
    uint64_t digest = 0xCBF29CE484222325;
    for (; *text; text++)
        digest = (digest ^ (unsigned char)*text) * 0x100000001B3;
    return digest;
}

double proc_figure(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? strtod(at + strlen(label), NULL) : NAN;
}
