// The words of a heading, so that "pos_x", "Pos X" and "posX" are one name.
#pragma once

#include <stddef.h>

#include "base/text.h"

// In lower case, with a space on each side of every word. A micro sign is spelt u, as in `us`, and
// "per" is left out, like the stroke that it stands for.
Text words_of(const char *text);

// `phrases` is a list such as "km h|kph", or "" for none.

// Removes the longest of them with which the words end, and returns its length, or 0.
size_t words_take_last(Text *words, const char *phrases);

// Removes every one of them, and returns whether there was any.
bool words_take_all(Text *words, const char *phrases);

// Where the first of them is, or NULL.
const char *words_find(const Text *words, const char *phrases);

bool words_are_none(const Text *words);
