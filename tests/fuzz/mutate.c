// Few changes to bytes leave a text valid, so half of all changes are to whole values instead.

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);

static size_t random_below(unsigned *seed, size_t limit) {
    return (size_t)rand_r(seed) % limit;
}

static bool is_in_number(uint8_t byte) {
    return isdigit(byte) || byte == '.' || byte == '-' || byte == 'e';
}

// Puts a number near some limit in place of another. Returns the new size, or 0 if it did not.
static size_t number_mutate(uint8_t *bytes, size_t size, size_t most, unsigned *seed) {
    static const char *const numbers[] = {"0",
                                          "1",
                                          "-1",
                                          "2",
                                          "0.5",
                                          "60",
                                          "100",
                                          "1000",
                                          "10000",
                                          "1e6",
                                          "1e8",
                                          "1e19",
                                          "1e38",
                                          "1e300",
                                          "0.001",
                                          "1e-9",
                                          "1e-40",
                                          "1e-300",
                                          "5e-324",
                                          "-1e308",
                                          "2147483647",
                                          "4294967297",
                                          "1.7976931348623157e308"};
    size_t start = size ? random_below(seed, size) : 0;
    while (start < size && !isdigit(bytes[start]))
        start++;
    size_t end = start;
    while (end < size && is_in_number(bytes[end]))
        end++;
    while (start > 0 && is_in_number(bytes[start - 1]) && bytes[start - 1] != 'e')
        start--;
    const char *number = numbers[random_below(seed, COUNT_OF(numbers))];
    const size_t length = strlen(number);
    if (start == end || size - (end - start) + length > most)
        return 0;
    memmove(bytes + start + length, bytes + end, size - end);
    memcpy(bytes + start, number, length); // NOLINT(bugprone-not-null-terminated-result)
    return size - (end - start) + length;
}

// Replaces or removes one value, at any depth.
static void value_mutate(json_t *parent, const json_t *oddities, unsigned *seed) {
    json_t *keys = json_sorted_keys(parent, NULL);
    const size_t count = json_array_size(json_is_array(parent) ? parent : keys);
    const size_t index = count ? random_below(seed, count) : 0;
    const char *key = json_string_value(json_array_get(keys, index));
    json_t *child = key ? json_object_get(parent, key) : json_array_get(parent, index);
    json_t *oddity = json_array_get(oddities, random_below(seed, json_array_size(oddities) + 2));
    if (json_object_size(child) + json_array_size(child) && random_below(seed, 8))
        value_mutate(child, oddities, seed);
    else if (key)
        oddity ? json_object_set(parent, key, oddity) : json_object_del(parent, key);
    else
        oddity ? json_array_set(parent, index, oddity) : json_array_remove(parent, index);
    json_decref(keys);
}

// Likewise, if the whole input is JSON.
static size_t json_mutate(uint8_t *bytes, size_t size, size_t most, unsigned *seed) {
    json_t *document = json_loadb((char *)bytes, size, 0, NULL);
    if (!document)
        return 0;
    json_t *oddities =
        json_loads("[null, true, false, 0, \"\", \"failed\", [], [1], [null, {}], {},"
                   "{\"\": 1}, \"a|\\\"\\n\\u001b\\u00e9\"]",
                   0, NULL);
    json_array_append_new(oddities, json_sprintf("%512s", "\xC3\xA9")); // a Text ends within it
    value_mutate(document, oddities, seed);
    char *text = memory_required(json_dumps(document, JSON_COMPACT));
    size = strlen(text) <= most ? strlen(text) : 0;
    memcpy(bytes, text, size); // NOLINT(bugprone-not-null-terminated-result)
    free(text);
    json_decref(oddities);
    json_decref(document);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
    const size_t kind = random_below(&seed, 4);
    size_t changed = kind == 0 ? json_mutate(bytes, size, most, &seed) : 0;
    if (kind <= 1 && !changed)
        changed = number_mutate(bytes, size, most, &seed);
    return changed ? changed : LLVMFuzzerMutate(bytes, size, most);
}
