#include "sim/sumo/catalogue.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MOST_MEMBERS = 20000000 };

Choice catalogue_open(Catalogue *catalogue) {
    APPEND(catalogue->distributions, catalogue->distribution_count) =
        (Distribution){catalogue->member_count, 0};
    catalogue->is_open = true;
    return ~(catalogue->distribution_count - 1);
}

static double total_weight(const Catalogue *catalogue, Distribution distribution) {
    return distribution.count
               ? catalogue->members[distribution.first + distribution.count - 1].weight
               : 0;
}

bool catalogue_add_member(Catalogue *catalogue, const Element *element, Choice choice,
                          double weight) {
    if (!catalogue->is_open)
        return true;
    Distribution *open = &catalogue->distributions[catalogue->distribution_count - 1];
    const double before = total_weight(catalogue, *open);
    if (choice >= 0) {
        APPEND(catalogue->members, catalogue->member_count) = (Member){choice, before + weight};
        open->count++;
        return true;
    }
    const Distribution inner = catalogue->distributions[~choice];
    if (inner.first == open->first)
        return REFUSE(element, "a distribution cannot hold itself");
    if (catalogue->member_count + inner.count > MOST_MEMBERS)
        return REFUSE(element, "the distributions have over %d members", MOST_MEMBERS);
    for (int32_t i = 0; i < inner.count; i++, open->count++) {
        Member member = catalogue->members[inner.first + i];
        member.weight = before + weight * (member.weight / total_weight(catalogue, inner));
        APPEND(catalogue->members, catalogue->member_count) = member;
    }
    return true;
}

bool catalogue_close(Catalogue *catalogue, const Element *element) {
    catalogue->is_open = false;
    const Distribution last = catalogue->distributions[catalogue->distribution_count - 1];
    return total_weight(catalogue, last) > 0 ||
           REFUSE(element, "the distribution has no member with a probability above 0");
}

bool weight_next(const Element *element, const char **list, double *weight) {
    Text word;
    if (!*list || !word_next(list, &word))
        return true;
    Element one = *element;
    one.attributes = (const char *[]){"probabilities", word.text, NULL};
    return element_number(&one, "probabilities", WEIGHTS, weight);
}

int32_t catalogue_pick(const Catalogue *catalogue, Choice choice, double uniform) {
    if (choice >= 0)
        return choice;
    const Distribution distribution = catalogue->distributions[~choice];
    const double weight = uniform * total_weight(catalogue, distribution);
    int32_t low = distribution.first, high = low + distribution.count - 1;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (catalogue->members[middle].weight > weight)
            high = middle;
        else
            low = middle + 1;
    }
    return catalogue->members[low].choice;
}

void catalogue_free(Catalogue *catalogue) {
    ids_free(&catalogue->ids);
    free(catalogue->distributions);
    free(catalogue->members);
}
