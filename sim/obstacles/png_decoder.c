// Compiles stb_image's PNG decoder, so that nothing need be installed to read a map.
#include <stdlib.h>

// It inflates whatever the file holds, however small a picture the header has promised.
static void *bounded_realloc(void *block, size_t size) {
    return size <= (size_t)1 << 30 ? realloc(block, size) : NULL;
}

#define STBI_MALLOC malloc
#define STBI_REALLOC bounded_realloc
#define STBI_FREE free
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>
