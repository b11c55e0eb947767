#include "sim/sweep/sweep_replay.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/memory.h"

static bool is_plain(const char *text, const char *marks) {
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(marks, *at))
            return false;
    return text[0];
}

// A control character could drive the terminal, so a word that has one is written with escapes.
static void word_print(FILE *stream, const char *word) {
    char *printable = memory_required(strdup(word));
    text_make_printable(printable);
    const bool needs_escapes = !text_equal(word, printable);
    free(printable);
    const char *quote = is_plain(word, "_.,/=+-:") ? "" : "'";
    fprintf(stream, " %s%s", needs_escapes ? "$" : "", quote);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (needs_escapes && (!isprint(*at) || strchr("'\\", *at)))
            fprintf(stream, "\\%03o", *at);
        else if (*at == '\'')
            fputs("'\\''", stream);
        else
            fputc(*at, stream);
    }
    fputs(quote, stream);
}

static void scalar_print(FILE *stream, const char *text) {
    if (is_plain(text, "_./+-") && !text_equal(text, "-") && strcasecmp(text, "null") != 0) {
        fputs(text, stream);
        return;
    }
    json_t *quoted = json_text(text);
    json_dumpf(quoted, stream, JSON_ENCODE_ANY);
    json_decref(quoted);
}

// Not by way of JSON, which would round numbers and leave out a key that is null.
static void yaml_print(FILE *stream, const YamlNode *node) {
    const bool is_map = node->kind == YAML_MAP;
    if (node->kind == YAML_NULL) {
        fputs("null", stream);
    } else if (node->kind == YAML_SCALAR) {
        scalar_print(stream, node->text);
    } else {
        fputc(is_map ? '{' : '[', stream);
        for (size_t i = 0; i < node->count; i++) {
            fputs(i ? ", " : "", stream);
            if (is_map) {
                scalar_print(stream, node->items[i].key);
                fputs(": ", stream);
            }
            yaml_print(stream, &node->items[i]);
        }
        fputc(is_map ? '}' : ']', stream);
    }
}

static void assignment_print(FILE *stream, const char *assignment) {
    fputs(" --set", stream);
    word_print(stream, assignment);
}

static void value_print(FILE *stream, const Axis *axis, size_t index) {
    char *assignment = NULL;
    size_t size = 0;
    FILE *text = memory_required(open_memstream(&assignment, &size));
    fprintf(text, "%s=", axis->key.text);
    yaml_print(text, &axis->values.items[index]);
    fclose(text);
    assignment_print(stream, assignment);
    free(assignment);
}

// A sweep's workers and seeds say nothing of one world.
static void shared_words_print(FILE *stream, SweepSource source) {
    char *config = text_join(source.config[0] == '-' ? "./" : "", "", source.config);
    fputs("qfleet run", stream);
    word_print(stream, config);
    free(config);
    fputs(" --fast", stream);
    for (size_t i = 0; i < json_array_size(source.assignments); i++) {
        const char *assignment = json_string_value(json_array_get(source.assignments, i));
        if (!text_starts_with(assignment, "worlds=") &&
            !text_starts_with(assignment, "run.workers="))
            assignment_print(stream, assignment);
    }
}

void sweep_replay_print(const SweepTable *table, SweepSource source) {
    const SweepPlan *plan = table->plan;
    double world = NAN;
    int32_t point = -1;
    while (isnan(world) && ++point < plan->point_count) {
        json_t *row = sweep_table_results(table, point);
        const json_t *first = json_array_get(json_object_get(row, COLLIDED_WORLDS), 0);
        world = first ? json_number_value(first) : NAN;
        json_decref(row);
    }
    if (isnan(world))
        return;
    log_line("the column " COLLIDED_WORLDS " names the worlds that collided. To replay the first:");
    shared_words_print(stderr, source);
    for (int axis = 0; axis < plan->axis_count; axis++)
        value_print(stderr, &plan->axes[axis], sweep_plan_index(plan, point, axis));
    fprintf(stderr, " --world %.0f\n", world);
}

// What has been printed to a stream in memory, which then begins again.
static json_t *text_take(FILE *stream, char *const *text) {
    fputc('\0', stream);
    fflush(stream);
    rewind(stream);
    return json_text(*text);
}

json_t *sweep_replay_describe(const SweepPlan *plan, SweepSource source) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&text, &size));
    json_t *settings = json_array();
    for (const Axis *axis = plan->axes; axis < plan->axes + plan->axis_count; axis++) {
        json_t *words = json_array();
        for (size_t i = 0; i < axis->values.count; i++) {
            value_print(stream, axis, i);
            json_array_append_new(words, text_take(stream, &text));
        }
        json_array_append_new(settings, words);
    }
    shared_words_print(stream, source);
    json_t *replay =
        json_pack("{so so}", "command", text_take(stream, &text), "settings", settings);
    fclose(stream);
    free(text);
    return replay;
}
