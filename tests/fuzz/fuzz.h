// What the libFuzzer targets share. scripts/fuzz builds and runs them.
//
// The product is linked as it is, but the linker sends its calls for files and sockets to stand-ins
// (CMakeLists.txt lists them), so no input can make it read a device, write a file or wait.
#pragma once

#include <stdlib.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

// A broken promise is a finding, as a crash is.
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

// Declares `fake_NAME`, which the product's calls reach, and `real_NAME`, both of NAME's type.
#define STAND_IN(name)                                                                             \
    __typeof__(name) fake_##name __asm__("__wrap_" #name), real_##name __asm__("__real_" #name)

typedef struct {
    const char *bytes;
    size_t size;
} Span;

// Each target defines these two.
void target_write_seeds(void);
void target_run(Span input);

// An input that holds several things has this between them.
#define THEN "\n@@\n"

// Takes the next part off `rest`, as a copy without slack, so that ASan sees a read past its end.
// The copy lasts until the next call. False once there are no more.
bool part_next(Span *rest, Span *part);

// A seed is built up from pieces, and then ended.
void seed_add(const void *bytes, size_t size);
void seed_add_text(const char *text);
void seed_add_file(const char *path); // within the source tree
void seed_end(void);

// The product can read only the shipped configs, and files of a `stem` given here, with any folder
// and ending. The span must last while it may be read.
void file_offer(const char *stem, Span contents);

// What the product last wrote, to any path. No file is made.
extern json_t *json_last_saved;

// To print what nobody reads.
extern FILE *nowhere;

// Every refusal must be the input's fault, and say something.
void refusal_check(const Error *error);

// What is saved as JSON must load again.
void json_check(const json_t *value);

// True for one input in 256, so that cases which are slow by nature do not crowd out the rest.
bool input_is_chosen(Span input);
