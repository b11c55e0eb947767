#include "sim/input/heading_words.h"

#include <ctype.h>
#include <string.h>

// The bytes of a micro sign: Unicode's, a Greek mu in either case, or Windows-1252's.
static size_t micro_length(const char *at, char before) {
    if (text_starts_with(at, "\u00B5") || text_starts_with(at, "\u03BC") ||
        text_starts_with(at, "\u039C"))
        return 2;
    return *at == '\xB5' && isascii(before);
}

Text words_of(const char *text) {
    Text words = {" "};
    size_t length = 1;
    char before = ' ';
    for (const char *at = text; *at && length < sizeof words.text - 3; before = *at++) {
        const size_t micro = micro_length(at, before);
        const bool is_letter = micro || isalnum((unsigned char)*at);
        const bool is_hump = islower((unsigned char)before) && isupper((unsigned char)*at);
        if ((!is_letter || is_hump) && words.text[length - 1] != ' ')
            words.text[length++] = ' ';
        if (is_letter)
            words.text[length++] = (char)(micro ? 'u' : tolower((unsigned char)*at));
        at += micro == 2;
    }
    if (words.text[length - 1] != ' ')
        words.text[length] = ' ';
    words_take_all(&words, "per");
    return words;
}

// The length of the longest phrase that follows the space at `at`, with that space; or 0.
static size_t phrase_at(const char *at, const char *phrases) {
    size_t longest = 0;
    for (const char *phrase = phrases; *at == ' ' && *phrase; phrase += *phrase == '|') {
        const size_t length = strcspn(phrase, "|");
        if (length >= longest && strncmp(at + 1, phrase, length) == 0 && at[1 + length] == ' ')
            longest = 1 + length;
        phrase += length;
    }
    return longest;
}

size_t words_take_last(Text *words, const char *phrases) {
    for (char *at = words->text; *at; at++) {
        const size_t length = phrase_at(at, phrases);
        if (length && !at[length + 1]) {
            at[1] = '\0';
            return length - 1;
        }
    }
    return 0;
}

bool words_take_all(Text *words, const char *phrases) {
    bool found = false;
    for (char *at = words->text; *at;) {
        const size_t length = phrase_at(at, phrases);
        if (length)
            memmove(at, at + length, strlen(at + length) + 1);
        else
            at++;
        found |= length > 0;
    }
    return found;
}

const char *words_find(const Text *words, const char *phrases) {
    for (const char *at = words->text; *at; at++)
        if (phrase_at(at, phrases))
            return at;
    return NULL;
}

bool words_are_none(const Text *words) {
    return !words->text[1];
}
