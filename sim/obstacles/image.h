// The pixels of a PNG or PGM file.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { MAX_IMAGE_PIXELS = 100000000, MAX_IMAGE_BYTES = 256 << 20 };

typedef struct {
    int width, height;
    int channels;  // grey; grey and alpha; red, green and blue; or those and alpha
    int white;     // the greatest value of a sample, which takes two bytes if this is over 255
    void *samples; // by rows, from the top
} Image;

// Free `image->samples` even on failure.
bool image_read(const char *path, Image *image, Error *error);

static inline int image_sample(const Image *image, size_t index) {
    return image->white > UINT8_MAX ? ((const uint16_t *)image->samples)[index]
                                    : ((const uint8_t *)image->samples)[index];
}
