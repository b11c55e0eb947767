#include "sim/scenario/controller_file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/build_log.h"

enum { MAX_BYTES = 1 << 20 };

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

// Without carriage returns, so that a file has one digest however it was saved.
static void line_ends_unify(char *source) {
    char *end = source;
    for (; *source; source++)
        if (source[0] != '\r' || source[1] != '\n')
            *end++ = (char)(*source == '\r' ? '\n' : *source);
    *end = '\0';
}

// sscanf measures all the text that it is given, which would be the rest of the file each time.
static Text start_of(const char *text) {
    return text_format("%.500s", text);
}

// `text` is at GAIN.
static bool gain_read(ControllerFile *file, const char *text, Origin origin, Error *error) {
    char name[64];
    char number[64];
    int end = 0;
    double value = NAN;
    sscanf(start_of(text).text, "GAIN ( %63[A-Za-z0-9_] , %63[-+.0-9eE]%*[fF \t])%n", name, number,
           &end);
    if (!end)
        sscanf(start_of(text).text, "GAIN ( %63[A-Za-z0-9_] , %63[-+.0-9eE])%n", name, number,
               &end);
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

// In the brackets that come next, as a macro would count them: one for () and (void). Without
// brackets, 0.
static int arguments_count(const char *text) {
    enum { LONGEST_LIST = 4096 }; // or brackets that are never closed would take quadratic time
    text += strspn(text, " \t\n");
    int count = *text == '(';
    const char *start = text;
    for (int depth = 0; count && *text && text - start < LONGEST_LIST; text += token_length(text)) {
        depth += (*text == '(') - (*text == ')');
        count += depth == 1 && *text == ',';
        if (!depth)
            break;
    }
    return count;
}

// OpenCL has no headers, and the kernel provides what these two would.
static bool directive_read(ControllerFile *file, char *text, Origin origin, Error *error) {
    char word[64];
    int end = 0;
    if (sscanf(start_of(text).text, "# define %63[A-Za-z0-9_]", word) == 1)
        json_object_set_new(file->names, word, json_false());
    if (sscanf(start_of(text).text, "# include %63[^\n>]%n", word, &end) != 1)
        return true;
    if (text[end] != '>' || (!text_equal(word, "<math.h") && !text_equal(word, "<stdbool.h")))
        return REFUSE(error, origin,
                      "a controller is one file, and can include only <math.h> and <stdbool.h>");
    memset(text, ' ', (size_t)end + 1);
    return true;
}

static bool source_scan(ControllerFile *file, Error *error) {
    Origin origin = {file->path, 1, 0};
    int depth = 0;
    bool in_directive = false;
    for (char *text = file->source; *text;) {
        const size_t length = token_length(text);
        const Text word = text_format("%.*s", is_in_word(*text) ? (int)length : 0, text);
        const int arguments =
            word.text[0] && !depth && !in_directive ? arguments_count(text + length) : 0;
        in_directive = *text == '#' || (in_directive && (*text != '\n' || text[-1] == '\\'));
        if (*text == '#' && !directive_read(file, text, origin, error))
            return false;
        if (text_equal(word.text, "GAIN") && !gain_read(file, text, origin, error))
            return false;
        if (arguments && !text_equal(word.text, "GAIN") && word.text[0] != '_' &&
            !json_object_get(file->names, word.text))
            json_object_set_new(file->names, word.text, json_integer(arguments));
        depth += in_directive ? 0 : (*text == '{' || *text == '(') - (*text == '}' || *text == ')');
        for (const char *end = text + length; text < end; text++)
            origin.line += *text == '\n';
    }
    return json_is_integer(json_object_get(file->names, "control")) ||
           REFUSE(error, (Origin){file->path, 1, 0},
                  "there is no function 'float control(Car *car, Gains gains)'");
}

bool controller_file_read(const char *path, ControllerFile *file, Error *error) {
    size_t size = 0;
    file->names = json_object();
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
    json_decref(file->names);
}

static void place_print(FILE *stream, const ControllerFile *file) {
    fputs("#line 1 \"", stream);
    for (const char *c = file->path; *c; c++)
        fprintf(stream, "\\%03o", (unsigned char)*c);
    fputs("\"\n", stream);
}

static void arguments_print(FILE *stream, json_int_t count) {
    for (int argument = 0; argument < count; argument++)
        fprintf(stream, "%cqf_%d", argument ? ',' : '(', argument);
    fputc(')', stream);
}

// A macro renames a function, so that a variable or member of that name is spared and messages keep
// their columns. OpenCL C 1.2 has no variadic macros, so a call with another count of commas, such
// as f((Vector){x, y}), is renamed here.
static void text_print(FILE *stream, const ControllerFile *file, int index) {
    for (const char *text = file->source; *text;) {
        const int length = (int)token_length(text);
        const json_int_t declared = json_integer_value(
            json_object_get(file->names, text_format("%.*s", length, text).text));
        const int given = declared ? arguments_count(text + length) : 0;
        fwrite(text, 1, (size_t)length, stream);
        if (given && given != declared)
            fprintf(stream, FILE_SUFFIX "%d", index);
        text += length;
    }
    fputs("\n\n", stream);
}

// A file's functions get names of their own, and its macros end with it. So files cannot meet each
// other, nor a function of OpenCL's such as `clamp`.
static void source_print(FILE *stream, const ControllerFile *file, int index) {
    const char *name = NULL;
    const json_t *arguments = NULL;
    fprintf(stream, "#undef Gains\n#define Gains Gains" FILE_SUFFIX "%d\n", index);
    json_object_foreach (file->names, name, arguments) {
        fprintf(stream, "#pragma push_macro(\"%s\")\n#undef %s\n", name, name);
        if (!json_is_integer(arguments))
            continue;
        fprintf(stream, "#define %s", name);
        arguments_print(stream, json_integer_value(arguments));
        fprintf(stream, " %s" FILE_SUFFIX "%d", name, index);
        arguments_print(stream, json_integer_value(arguments));
        fputc('\n', stream);
    }
    place_print(stream, file);
    text_print(stream, file, index);
    json_object_foreach (file->names, name, arguments)
        fprintf(stream, "#pragma pop_macro(\"%s\")\n", name);
    int lines = 1; // so that an unclosed brace is found at the file's last line
    for (const char *c = file->source; *c; c++)
        lines += c[0] == '\n' && c[1];
    fprintf(stream, "#line %d\n;", lines);
}

// The users' text comes last, so that nothing in it can change the meaning of ours.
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
        fprintf(stream,
                "DEFINE_GAINS(Gains" FILE_SUFFIX
                "%d, file%d, FILE%d_GAINS) INLINE float control" FILE_SUFFIX
                "%d(Car *, Gains" FILE_SUFFIX "%d);\n",
                i, i, i, i, i);
    }
    fputs("INLINE float file_command(int32_t file, Car *car, const float *gains) { return", stream);
    for (int i = 0; i < count; i++)
        fprintf(stream, " file == %d ? control" FILE_SUFFIX "%d(car, file%d_gains(gains)) :", i, i,
                i);
    fputs(" 0.0f; }\n", stream);
    for (int i = 0; i < count; i++) {
        fputc('\n', stream);
        source_print(stream, &files[i], i);
    }
    fclose(stream);
    return text;
}
