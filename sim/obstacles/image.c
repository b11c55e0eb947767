#include "sim/obstacles/image.h"

#include <ctype.h>
#include <stb/stb_image.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

typedef struct {
    const char *path;
    const uint8_t *next, *end; // there is a NUL at the end
    Error *error;
} Source;

static bool source_refuse(const Source *source, const char *cause) {
    return FAIL(source->error, STATUS_BAD_INPUT, "%s %s; copy or save it again", source->path,
                cause);
}

static bool size_check(const Source *source, double width, double height) {
    return width * height <= MAX_IMAGE_PIXELS ||
           FAIL(source->error, STATUS_BAD_INPUT,
                "%s has %.0f x %.0f pixels, and the limit is %s; crop it or scale it down",
                source->path, width, height, text_count(MAX_IMAGE_PIXELS).text);
}

static double big_endian_read(const uint8_t *bytes, int count) {
    double number = 0;
    for (int i = 0; i < count; i++)
        number = 256 * number + bytes[i];
    return number;
}

// The header is read here, since stb_image does not say how large an image is that it refuses.
static bool png_decode(const Source *source, Image *image) {
    enum { WIDTH_AT = 16, HEIGHT_AT = 20, DEPTH_AT = 24 };
    const uint8_t *bytes = source->next;
    const int size = (int)(source->end - bytes);
    if (size <= DEPTH_AT)
        return source_refuse(source, "is cut short");
    if (!size_check(source, big_endian_read(bytes + WIDTH_AT, 4),
                    big_endian_read(bytes + HEIGHT_AT, 4)))
        return false;
    image->white = bytes[DEPTH_AT] == 16 ? UINT16_MAX : UINT8_MAX;
    if (image->white == UINT16_MAX)
        image->samples = stbi_load_16_from_memory(bytes, size, &image->width, &image->height,
                                                  &image->channels, 0);
    else
        image->samples =
            stbi_load_from_memory(bytes, size, &image->width, &image->height, &image->channels, 0);
    return image->samples || source_refuse(source, "is a PNG file that is cut short or damaged");
}

// The next number of the text, past any comments; or -1.
static double pgm_number(Source *source) {
    while (isspace(*source->next) || *source->next == '#')
        source->next += *source->next == '#' ? strcspn((const char *)source->next, "\r\n") : 1;
    double number = isdigit(*source->next) ? 0 : -1;
    while (isdigit(*source->next))
        number = 10 * number + (*source->next++ - '0');
    return number;
}

// stb_image would pass a PGM file that is cut short, and misread one whose white is not 255.
static bool pgm_decode(Source *source, Image *image) {
    const bool is_text = source->next[1] == '2';
    source->next += 2;
    const double width = pgm_number(source);
    const double height = pgm_number(source);
    const double white = pgm_number(source);
    if (width < 1 || height < 1 || white < 1 || white > UINT16_MAX || !isspace(*source->next))
        return source_refuse(source, "lacks the width, height and greatest value of a PGM file");
    if (!size_check(source, width, height))
        return false;
    *image =
        (Image){.width = (int)width, .height = (int)height, .channels = 1, .white = (int)white};
    const size_t count = (size_t)(width * height);
    const int sample_bytes = white > UINT8_MAX ? 2 : 1;
    source->next++;
    if ((size_t)(source->end - source->next) < (is_text ? 2 * count - 1 : sample_bytes * count))
        return source_refuse(source, "is cut short");
    image->samples = memory_allocate(count, sample_bytes);
    for (size_t i = 0; i < count; i++) {
        const double sample = is_text
                                  ? pgm_number(source)
                                  : big_endian_read(source->next + i * sample_bytes, sample_bytes);
        if (sample < 0 && source->next == source->end)
            return source_refuse(source, "is cut short");
        if (sample < 0 || sample > white)
            return source_refuse(source,
                                 text_format("has a pixel that is not from 0 to %.0f", white).text);
        if (sample_bytes == 2)
            ((uint16_t *)image->samples)[i] = (uint16_t)sample;
        else
            ((uint8_t *)image->samples)[i] = (uint8_t)sample;
    }
    return true;
}

bool image_read(const char *path, Image *image, Error *error) {
    *image = (Image){0};
    size_t size = 0;
    char *bytes = file_read_text(path, MAX_IMAGE_BYTES, &size, error);
    if (!bytes)
        return false;
    Source source = {path, (uint8_t *)bytes, (uint8_t *)bytes + size, error};
    bool ok = false;
    if (text_starts_with(bytes, "\x89PNG"))
        ok = png_decode(&source, image);
    else if (text_starts_with(bytes, "P5") || text_starts_with(bytes, "P2"))
        ok = pgm_decode(&source, image);
    else
        error_fill(error, STATUS_BAD_INPUT, "%s is %s; save the map as PNG or PGM", path,
                   size ? "neither a PNG nor a PGM image" : "empty");
    free(bytes);
    return ok;
}
