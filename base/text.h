// Small pieces of text: formatted, parsed, and made safe to show.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "base/error.h"

// Returned by value, so `text_bytes(n).text` can be an argument. Longer text is cut short.
typedef struct {
    char text[512];
} Text;

PRINTF_LIKE(1) Text text_format(const char *format, ...);
PRINTF_LIKE(2) void text_append(Text *text, const char *format, ...);

// Of any length, for the caller to free.
char *text_join(const char *a, const char *between, const char *b);

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);

// For a NULL-terminated list: a word's place in it or -1, and "a, b, c".
int text_index(const char *const *words, const char *word);
int text_index_any_case(const char *const *words, const char *word);
Text text_list(const char *const *words);

// The whole text as a decimal number; "nan" and "inf" count, so that callers can name them.
bool text_to_number(const char *text, double *number);

// "s" unless there is exactly one.
const char *text_plural(double count);

Text text_bytes(double bytes);                            // "81.2 MiB"
Text text_seconds(double seconds);                        // "412 us", "1.25 ms", "30.0 s"
Text text_count(double count);                            // "12,000"
Text text_hex(uint64_t number);                           // 16 digits
Text text_time(time_t time, const char *strftime_format); // local time

Text text_utc_now(void); // ISO 8601

// Replaces control characters, which could drive a terminal, by '?'.
void text_make_printable(char *text);
Text text_printable(const char *text);

// Text is UTF-8, whatever the locale. This takes one letter from its start, and returns its bytes;
// what cannot be shown is '?'.
size_t text_letter(const char *text, wchar_t *letter, int *width);

// In a terminal's columns; and how many bytes fit in `width` of them without splitting a letter.
int text_width(const char *text);
int text_fit(const char *text, int width);

// 64-bit FNV-1a: it tells texts apart, and is no defence against forgery.
uint64_t text_digest(const char *text);

// Edits between two words, where swapping neighbours is one edit and letter case is none.
size_t text_distance(const char *a, const char *b);

// The number after `label` in text such as /proc/meminfo, or NaN.
double proc_figure(const char *text, const char *label);
