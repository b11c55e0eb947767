#include "sim/contacts.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

Contacts contacts_make(const Job *job, Block block) {
    const int32_t vehicles = job->model.vehicles;
    return (Contacts){.job = job,
                      .grid = grid_make(vehicles, zones_diagonal_m(&job->model)),
                      .centres = memory_allocate((size_t)vehicles, sizeof(Point)),
                      .first_world = block.first / vehicles,
                      .collided =
                          memory_allocate((size_t)(block.count / vehicles) + 1, sizeof(bool)),
                      .found = memory_allocate(1, sizeof(FleetTotals))};
}

void contacts_free(Contacts *contacts) {
    grid_free(&contacts->grid);
    free(contacts->centres);
    free(contacts->touching.items);
    free(contacts->before.items);
    free(contacts->collided);
    free(contacts->found);
}

// Two rectangles of one size overlap unless a side of one of them separates them.
static bool bodies_overlap(const Model *model, Point offset, Angle first, Angle second) {
    const Vector turn = direction_of(second - first);
    const double along =
        (model->length_m * (1.0 + magnitude(turn.x)) + (double)model->width_m * magnitude(turn.y)) /
        2;
    const double across =
        (model->width_m * (1.0 + magnitude(turn.x)) + (double)model->length_m * magnitude(turn.y)) /
        2;
    const Vector axes[] = {direction_of(first), direction_of(second)};
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        if (fabs(offset.x * axes[i].x + offset.y * axes[i].y) > along ||
            fabs(offset.y * axes[i].x - offset.x * axes[i].y) > across)
            return false;
    return true;
}

// Each car is tried against those before it, and then joins them in the grid.
static void world_judge(Contacts *contacts, const Visitor *visitors, int32_t count) {
    const Job *job = contacts->job;
    grid_reset(&contacts->grid, count);
    for (int32_t index = 0; index < count; index++) {
        const Outline own = visitors[index].outline;
        const Point origin = job->route.points[own.waypoint];
        const Point here = contacts->centres[index] = (Point){origin.x + own.x, origin.y + own.y};
        int32_t chains[GRID_NEIGHBOURS];
        grid_search(&contacts->grid, here, chains);
        for (int i = 0; i < GRID_NEIGHBOURS; i++) {
            for (int32_t other = chains[i]; other >= 0; other = contacts->grid.next[other]) {
                const Outline theirs = visitors[other].outline;
                const Point offset = {contacts->centres[other].x - here.x,
                                      contacts->centres[other].y - here.y};
                if (zones_part(&job->zones, &job->model.route, own.waypoint, theirs.waypoint) &&
                    bodies_overlap(&job->model, offset, own.heading, theirs.heading))
                    APPEND(contacts->touching.items, contacts->touching.count) =
                        (uint64_t)visitors[index].car << 32 | (uint64_t)visitors[other].car;
            }
        }
        grid_add(&contacts->grid, index, here);
    }
}

static int pair_compare(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void contact_count(Contacts *contacts, int32_t tick, uint64_t pair) {
    const Model *model = &contacts->job->model;
    const uint64_t vehicles = (uint64_t)model->vehicles;
    const Contact contact = {(uint64_t)steps_until(model, (Moment){tick, 0}),
                             (pair >> 32) / vehicles, (pair >> 32) % vehicles,
                             (uint32_t)pair % vehicles, true};
    contacts->collided[contact.world - (uint64_t)contacts->first_world] = true;
    contacts->found->all.collisions++;
    if (contact.vehicle < LISTED_POSITIONS)
        contacts->found->positions[contact.vehicle].collisions++;
    fleet_totals_list_contact(contacts->found, contact);
}

void contacts_judge(Contacts *contacts, int32_t tick, const Visitor *visitors, int32_t count) {
    const int32_t vehicles = contacts->job->model.vehicles;
    const Pairs before = contacts->touching;
    contacts->touching = (Pairs){contacts->before.items, 0};
    contacts->before = before;
    for (int32_t first = 0, end = 0; first < count; first = end) {
        const int32_t next_world = (visitors[first].car / vehicles + 1) * vehicles;
        while (end < count && visitors[end].car < next_world)
            end++;
        if (end - first > 1)
            world_judge(contacts, visitors + first, end - first);
    }
    const Pairs now = contacts->touching;
    if (now.count)
        qsort(now.items, now.count, sizeof *now.items, pair_compare);
    for (size_t i = 0; i < now.count; i++)
        if (!before.count ||
            !bsearch(&now.items[i], before.items, before.count, sizeof *now.items, pair_compare))
            contact_count(contacts, tick, now.items[i]);
}
