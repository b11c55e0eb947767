#include "monitor/collect/findings.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/order.h"

#define BOTTLENECK_TEXTS(ID, name, advice, remedies) {name, advice, remedies},
static const struct {
    const char *name, *advice;
    Remedies remedies;
} texts[] = {BOTTLENECKS(BOTTLENECK_TEXTS)};

#define REMEDY_WORDS(ID, words) words,
static const char *const remedy_words[] = {REMEDIES(REMEDY_WORDS)};

static Text advice_for(Bottleneck kind, Remedies open) {
    Text advice = text_format("%s", texts[kind].advice);
    const Remedies all = texts[kind].remedies & open;
    for (Remedies left = all; left; left &= left - 1) {
        const bool is_last = !(left & (left - 1));
        text_append(&advice, "%s%s%s",
                    left == all ? " Try "
                    : is_last   ? ", or "
                                : ", ",
                    remedy_words[__builtin_ctz(left)], is_last ? "." : "");
    }
    return advice;
}

const char *bottleneck_name(Bottleneck kind) {
    return texts[kind].name;
}

// Of those that have lost the same time, as leaks have, the more severe comes first.
static int finding_compare(const void *a, const void *b) {
    const Finding *first = a;
    const Finding *second = b;
    return first->lost_s != second->lost_s ? order_descending(first->lost_s, second->lost_s)
                                           : order_descending(first->severity, second->severity);
}

static bool finding_repeats(const Finding *earlier, const Finding *finding) {
    const bool by_process = finding->kind == BOTTLENECK_STRAGGLER ||
                            finding->kind == BOTTLENECK_PROGRAM ||
                            finding->kind == BOTTLENECK_MEMORY;
    return earlier->kind == finding->kind && (!by_process || earlier->pid == finding->pid);
}

void findings_add(Findings *findings, Finding finding) {
    size_t at = 0;
    while (at < findings->count && !finding_repeats(&findings->items[at], &finding))
        at++;
    if (at < findings->count) {
        Finding *same = &findings->items[at];
        const double lost_s = same->lost_s + finding.lost_s;
        *same = finding.severity >= same->severity ? finding : *same;
        same->lost_s = lost_s;
    } else {
        APPEND(findings->items, findings->count) = finding;
    }
    qsort(findings->items, findings->count, sizeof finding, finding_compare);
}

void findings_clear(Findings *findings) {
    free(findings->items);
    *findings = (Findings){0};
}

// Some work always fills a worker's time, and some queue always follows a delay, so those matter
// only beside the worst of all. Any other is a fault in itself, which no other kind may hide.
static bool finding_is_slight(const Findings *findings, const Finding *finding) {
    const Bottleneck kind = finding->kind;
    const bool is_fault = kind != BOTTLENECK_COMPUTE && kind != BOTTLENECK_LAUNCH &&
                          kind != BOTTLENECK_TRANSFER && kind != BOTTLENECK_QUEUE;
    const Finding *worst = findings->items;
    while (is_fault && worst->kind != kind)
        worst++;
    return finding->lost_s < worst->lost_s / 20;
}

json_t *findings_to_json(const Findings *findings, Remedies open) {
    json_t *list = json_array();
    for (size_t i = 0; i < findings->count; i++) {
        const Finding *item = &findings->items[i];
        if (finding_is_slight(findings, item))
            continue;
        json_t *row = json_object();
        json_set_text(row, "kind", texts[item->kind].name);
        json_set_figure(row, "pid", item->pid);
        json_set_text(row, "evidence", item->evidence.text);
        json_set_text(row, "advice", advice_for(item->kind, open & ~item->unsuited).text);
        json_array_append_new(list, row);
    }
    return list;
}
