#include "fuzz.h"

#include <string.h>

#include "base/build.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/output.h"

json_t *json_last_saved;
FILE *nowhere;

static struct {
    const char *folder;
    FILE *file;
    int count;
} seeds;

static struct {
    const char *stem;
    Span contents;
} offers[4];

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    nowhere = memory_required(fopen("/dev/null", "we"));
    json_object_seed(1); // or the order of keys in a table, and so the coverage, would vary
    seeds.folder = getenv("QFLEET_FUZZ_SEEDS");
    if (seeds.folder)
        target_write_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    memset(offers, 0, sizeof offers);
    target_run((Span){(const char *)bytes, size});
    return 0;
}

bool part_next(Span *rest, Span *part) {
    static char *copy;
    free(copy);
    copy = NULL;
    if (!rest->bytes)
        return false;
    const char *end = memmem(rest->bytes, rest->size, THEN, strlen(THEN));
    const size_t size = end ? (size_t)(end - rest->bytes) : rest->size;
    copy = memcpy(memory_allocate(size, 1), rest->bytes, size);
    *part = (Span){copy, size};
    *rest = end ? (Span){end + strlen(THEN), rest->size - size - strlen(THEN)} : (Span){0};
    return true;
}

void seed_add(const void *bytes, size_t size) {
    if (!seeds.file)
        seeds.file = fopen(path_format("%s/seed-%03d", seeds.folder, seeds.count++).text, "we");
    REQUIRE(seeds.file && fwrite(bytes, 1, size, seeds.file) == size);
}

void seed_add_text(const char *text) {
    seed_add(text, strlen(text));
}

STAND_IN(file_read_text);

void seed_add_file(const char *path) {
    size_t size = 0;
    char *text =
        real_file_read_text(path_join(build_source_folder, path).text, 1 << 20, &size, &(Error){0});
    REQUIRE(text);
    seed_add(text, size);
    free(text);
}

void seed_end(void) {
    REQUIRE(fclose(seeds.file) == 0);
    seeds.file = NULL;
}

void file_offer(const char *stem, Span contents) {
    size_t i = 0;
    while (offers[i].stem && !text_equal(offers[i].stem, stem))
        i++;
    offers[i].stem = stem;
    offers[i].contents = contents;
}

static const Span *offer_find(const char *path) {
    for (size_t i = 0; offers[i].stem; i++)
        if (text_starts_with(basename(path), offers[i].stem) &&
            basename(path)[strlen(offers[i].stem)] == '.')
            return &offers[i].contents;
    return NULL;
}

static bool is_shipped(const char *path) {
    const Path folder = path_join(build_source_folder, "configs/");
    return text_starts_with(path, folder.text) && !strstr(path + strlen(folder.text), "..") &&
           file_is_regular(path);
}

STAND_IN(file_exists);
bool fake_file_exists(const char *path) {
    return offer_find(path) || is_shipped(path);
}

char *fake_file_read_text(const char *path, size_t limit, size_t *size, Error *error) {
    const Span *offer = offer_find(path);
    if (!offer && is_shipped(path)) // ASan is slow to hand out a buffer of the full limit
        return real_file_read_text(path, 1 << 14, size, error);
    if (!offer || offer->size > limit) {
        error_fill(error, STATUS_BAD_INPUT, "cannot read %s", path);
        return NULL;
    }
    *size = offer->size;
    return memcpy(memory_allocate(*size + 1, 1), offer->bytes, *size);
}

// A CSV file is read as a stream.
STAND_IN(fopen);
FILE *fake_fopen(const char *path, const char *mode) {
    const Span *offer = offer_find(path);
    return offer ? fmemopen((void *)offer->bytes, offer->size, "r") : real_fopen(path, mode);
}

STAND_IN(output_save);
bool fake_output_save(const char *path, const void *bytes, size_t size, Error *error) {
    json_decref(json_last_saved);
    json_last_saved = json_loadb(bytes, size, JSON_REJECT_DUPLICATES, NULL);
    REQUIRE(json_last_saved);
    return true;
}

STAND_IN(log_line);
void fake_log_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(nowhere, format, arguments);
    va_end(arguments);
}

void refusal_check(const Error *error) {
    REQUIRE(error->status == STATUS_BAD_INPUT || error->status == STATUS_USAGE);
    REQUIRE(error->message[0]);
}

void json_check(const json_t *value) {
    json_save_as(value, json_print_line, "check.json", &(Error){0});
}

bool input_is_chosen(Span input) {
    unsigned char sum = 0;
    for (size_t i = 0; i < input.size; i++)
        sum = (unsigned char)(31 * sum + input.bytes[i]);
    return sum == 0;
}
