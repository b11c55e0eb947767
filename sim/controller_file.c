#include "sim/controller_file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_BYTES = 1 << 20 };

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

// Without carriage returns, so that a file has one digest however it was saved.
static void line_ends_unify(char *source) {
    char *end = source;
    for (; *source; source++)
        if (source[0] != '\r' || source[1] != '\n')
            *end++ = *source;
    *end = '\0';
}

// `text` is at GAIN.
static bool gain_read(ControllerFile *file, const char *text, Origin origin, Error *error) {
    char name[64];
    char number[64];
    int end = 0;
    double value = NAN;
    sscanf(text, "GAIN ( %63[A-Za-z0-9_] , %63[-+.0-9eE]%*[fF \t])%n", name, number, &end);
    if (!end)
        sscanf(text, "GAIN ( %63[A-Za-z0-9_] , %63[-+.0-9eE])%n", name, number, &end);
    if (!end || isdigit((unsigned char)name[0]) || !text_to_number(number, &value) ||
        fabs(value) > GREATEST_GAIN)
        return REFUSE(
            error, origin,
            "expected GAIN(name, number), such as GAIN(kp, 0.2), with a number of up to %g",
            GREATEST_GAIN);
    size_t count = 0;
    for (; file->gains[count].name; count++)
        if (text_equal(file->gains[count].name, name))
            return REFUSE(error, origin, "the gain %s is declared twice", name);
    if (count == MAX_GAINS)
        return REFUSE(error, origin, "more than the limit of %d gains", MAX_GAINS);
    file->gains[count] = (GainSpec){memory_required(strdup(name)), value, -GREATEST_GAIN};
    return true;
}

// A comment, a word or one other character.
static size_t token_length(const char *text) {
    const char *close = text_starts_with(text, "/*") ? strstr(text + 2, "*/") : NULL;
    if (close)
        return (size_t)(close + 2 - text);
    if (text_starts_with(text, "/*"))
        return strlen(text);
    if (text_starts_with(text, "//"))
        return strcspn(text, "\n");
    size_t length = 1;
    while (is_in_word(text[0]) && is_in_word(text[length]))
        length++;
    return length;
}

static bool source_scan(ControllerFile *file, Error *error) {
    bool has_control = false;
    Origin origin = {file->path, 1, 0};
    for (char *text = file->source; *text;) {
        const size_t length = token_length(text);
        // OpenCL has no headers, and the kernel provides what these two would.
        if (text_starts_with(text, "#include <math.h>") ||
            text_starts_with(text, "#include <stdbool.h>"))
            memset(text, ' ', strcspn(text, ">") + 1);
        else if (text_starts_with(text, "#include"))
            return REFUSE(
                error, origin,
                "a controller is one file, and can include only <math.h> and <stdbool.h>");
        if (length == strlen("GAIN") && text_starts_with(text, "GAIN") &&
            !gain_read(file, text, origin, error))
            return false;
        has_control |= length == strlen("control") && text_starts_with(text, "control");
        for (const char *end = text + length; text < end; text++)
            origin.line += *text == '\n';
    }
    return has_control || REFUSE(error, (Origin){file->path, 1, 0},
                                 "there is no function 'float control(Car *car, Gains gains)'");
}

bool controller_file_read(const char *path, ControllerFile *file, Error *error) {
    size_t size = 0;
    file->path = memory_required(strdup(text_starts_with(path, "./") ? path + 2 : path));
    file->source = file_read_text(path, MAX_BYTES, &size, error);
    if (!file->source)
        return false;
    if (strlen(file->source) != size)
        return FAIL(error, STATUS_BAD_INPUT, "%s is not text; save it as UTF-8", file->path);
    line_ends_unify(file->source);
    return source_scan(file, error);
}

void controller_file_free(ControllerFile *file) {
    for (const GainSpec *gain = file->gains; gain->name; gain++)
        free((char *)gain->name);
    free(file->path);
    free(file->source);
}

static void place_print(FILE *stream, const ControllerFile *file) {
    fputs("#line 1 \"", stream);
    for (const char *c = file->path; *c; c++)
        fprintf(stream, "\\%03o", (unsigned char)*c);
    fputs("\"\n", stream);
}

// The users' text comes last, so that nothing in it can change the meaning of ours. Each file's
// `control` and `Gains` are given names of their own.
char *controller_files_join(const ControllerFile *files, int count) {
    if (!count)
        return NULL;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&text, &size));
    for (int i = 0; i < count; i++) {
        fprintf(stream, "#define FILE%d_GAINS(X)", i);
        for (const GainSpec *gain = files[i].gains; gain->name; gain++)
            fprintf(stream, " X(%s, , )", gain->name);
        fputc('\n', stream);
        place_print(stream, &files[i]);
        fprintf(
            stream,
            "DEFINE_GAINS(Gains%d, file%d, FILE%d_GAINS) INLINE float control%d(Car *, Gains%d);\n",
            i, i, i, i, i);
    }
    fputs("INLINE float file_command(int32_t file, Car *car, const float *gains) { return", stream);
    for (int i = 0; i < count; i++)
        fprintf(stream, " file == %d ? control%d(car, file%d_gains(gains)) :", i, i, i);
    fputs(" 0.0f; }\n", stream);
    for (int i = 0; i < count; i++) {
        fprintf(stream,
                "#undef Gains\n#undef control\n#define Gains Gains%d\n#define control control%d\n",
                i, i);
        place_print(stream, &files[i]);
        fprintf(stream, "%s\n\n", files[i].source);
    }
    fclose(stream);
    return text;
}
