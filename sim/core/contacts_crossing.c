// Contacts of cars as oriented rectangles: between different stretches of the route, and anywhere
// for an external car that has swerved. Each car is swept from one tick's outline to the next.

#include <math.h>

#include "agents/stages/strays.h"
#include "base/memory.h"
#include "sim/core/contacts.h"

typedef struct {
    Point centre;
    Angle heading;
    int32_t waypoint;
} BodyPose;

static BodyPose pose_of(const Route *route, Outline outline) {
    const Point origin = route->points[outline.waypoint];
    return (BodyPose){
        {origin.x + outline.x, origin.y + outline.y}, outline.heading, outline.waypoint};
}

// The route's own pose at a waypoint's number that need not be whole, nor within the first lap.
static BodyPose route_pose(const Route *route, double place) {
    const int32_t count = route->model.waypoint_count;
    place = route->model.closed ? place - floor(place / count) * count
                                : fmin(fmax(place, 0), count - 1);
    const int32_t before = (int32_t)fmin(place, count - 1);
    const int32_t after = (before + 1) % count;
    const double share = place - before;
    const Point a = route->points[before];
    const Point b = route->points[after];
    const int32_t turn =
        (int32_t)(route->waypoints[after].heading - route->waypoints[before].heading);
    return (BodyPose){{a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)},
                      route->waypoints[before].heading + (Angle)(int32_t)(share * turn),
                      share < 0.5 ? before : after};
}

// Between its two outlines a car follows the route, while its offset from the route and its angle
// to it change evenly. One that has swerved follows the arc that joins them.
typedef struct {
    BodyPose ends[2];
    double start; // in waypoints
    Cubic progress;
    Point offsets[2];
    int32_t angles[2];
    bool has_swerved; // then `progress` is the share of the arc
} Trajectory;

// Its speed changes evenly, unless it turns back.
static Trajectory arc_of(const Route *route, const Movement *movement) {
    const double from = movement->from.speed;
    const double to = movement->to.speed;
    const double first = from * to >= 0 && from + to != 0 ? 2 * from / (from + to) : 1;
    return (Trajectory){
        {pose_of(route, movement->from.outline), pose_of(route, movement->to.outline)},
        .progress = {{first, 1 - first, 0}},
        .has_swerved = true};
}

static BodyPose arc_at(const Trajectory *path, double share) {
    BodyPose pose = path->ends[0];
    const Point chord = {path->ends[1].centre.x - pose.centre.x,
                         path->ends[1].centre.y - pose.centre.y};
    const int32_t turn = (int32_t)(path->ends[1].heading - pose.heading);
    const Vector back = direction_of((Angle)(int32_t)((share - 1) * turn / 2));
    const double scale = fabs((double)turn) < 0x1p20
                             ? share
                             : direction_of((Angle)(int32_t)(share * turn / 2)).y /
                                   direction_of((Angle)(turn / 2)).y;
    pose.centre.x += scale * (chord.x * back.x - chord.y * back.y);
    pose.centre.y += scale * (chord.y * back.x + chord.x * back.y);
    pose.heading += (Angle)(int32_t)(share * turn);
    return pose;
}

static Trajectory trajectory_of(const Job *job, const Movement *movement) {
    const Route *route = &job->route;
    if (car_state_has_swerved(&job->model, movement->to))
        return arc_of(route, movement);
    Trajectory path = {
        {pose_of(route, movement->from.outline), pose_of(route, movement->to.outline)},
        movement->from.outline.waypoint + movement->from.along / route->spacing_m,
        .progress = movement_progress(route, movement, job->tick_s)};
    for (int end = 0; end < 2; end++) {
        const BodyPose on_route =
            route_pose(route, path.start + cubic_at(path.progress, end) / route->spacing_m);
        path.offsets[end] = (Point){path.ends[end].centre.x - on_route.centre.x,
                                    path.ends[end].centre.y - on_route.centre.y};
        path.angles[end] = (int32_t)(path.ends[end].heading - on_route.heading);
    }
    return path;
}

static BodyPose trajectory_at(const Route *route, const Trajectory *path, double t) {
    if (t == 0 || t == 1)
        return path->ends[(int)t];
    if (path->has_swerved)
        return arc_at(path, cubic_at(path->progress, t));
    BodyPose pose = route_pose(route, path->start + cubic_at(path->progress, t) / route->spacing_m);
    pose.centre.x += (1 - t) * path->offsets[0].x + t * path->offsets[1].x;
    pose.centre.y += (1 - t) * path->offsets[0].y + t * path->offsets[1].y;
    pose.heading += (Angle)(int32_t)((1 - t) * path->angles[0] + t * path->angles[1]);
    return pose;
}

// Two rectangles of one size overlap unless a side of one of them separates them. For each side,
// this has how far apart their centres are across it, and the most at which they overlap.
typedef struct {
    double apart[4], limit[4];
    bool counts; // they are in zones, on different stretches, or one has swerved
} Separation;

static bool are_crossing(const Job *job, int32_t own, int32_t other) {
    return job->zones.count && zones_hold(&job->zones, own) && zones_hold(&job->zones, other) &&
           zones_part(&job->zones, &job->model.route, own, other);
}

static Separation separation_of(const Job *job, BodyPose own, BodyPose other, bool has_swerved) {
    const double length_m = job->model.length_m;
    const double width_m = job->model.width_m;
    const Vector turn = direction_of(other.heading - own.heading);
    const double along = (length_m * (1.0 + magnitude(turn.x)) + width_m * magnitude(turn.y)) / 2;
    const double across = (width_m * (1.0 + magnitude(turn.x)) + length_m * magnitude(turn.y)) / 2;
    const Point offset = {other.centre.x - own.centre.x, other.centre.y - own.centre.y};
    const Vector a = direction_of(own.heading);
    const Vector b = direction_of(other.heading);
    return (Separation){{offset.x * a.x + offset.y * a.y, offset.y * a.x - offset.x * a.y,
                         offset.x * b.x + offset.y * b.y, offset.y * b.x - offset.x * b.y},
                        {along, across, along, across},
                        has_swerved || are_crossing(job, own.waypoint, other.waypoint)};
}

static bool is_touching(const Separation *now) {
    for (size_t side = 0; side < COUNT_OF(now->apart); side++)
        if (fabs(now->apart[side]) > now->limit[side])
            return false;
    return now->counts;
}

// Whether they touch on the way from one to the other, if every figure changes evenly.
static bool touches_between(const Separation *from, const Separation *to) {
    double enter = 0;
    double leave = 1;
    for (size_t side = 0; side < COUNT_OF(from->apart); side++) {
        for (int sign = -1; sign <= 1; sign += 2) {
            const double before = sign * from->apart[side] - from->limit[side];
            const double after = sign * to->apart[side] - to->limit[side];
            if (before > 0 && after > 0)
                return false;
            if (before > 0)
                enter = fmax(enter, before / (before - after));
            else if (after > 0)
                leave = fmin(leave, before / (before - after));
        }
    }
    return enter <= leave && from->counts && to->counts;
}

// For two cars whose outlines touch as a tick begins: whether that has yet to be counted. In the
// tick in which one first swerves, it has been only if it was a contact along the route or at a
// crossing.
static bool is_uncounted(const Job *job, const Movement *own, const Movement *other) {
    const Model *model = &job->model;
    if (car_state_has_swerved(model, own->from) || car_state_has_swerved(model, other->from))
        return false;
    return own->tick == 1 ||
           (!are_crossing(job, own->from.outline.waypoint, other->from.outline.waypoint) &&
            !contacts_overlap_ahead(model, own->from, other->from));
}

// A car that has swerved can still run into the back of another, or be run into.
static void touch_add(Contacts *contacts, int32_t tick, const Movement *own, const Movement *other,
                      const Separation *before) {
    const Model *model = &contacts->job->model;
    const bool is_ahead =
        (car_state_has_swerved(model, own->to) || car_state_has_swerved(model, other->to)) &&
        qf_is_aligned(own->from.outline.heading, other->from.outline.heading) &&
        fabs(before->apart[0]) > 0.75 * model->length_m;
    if (is_ahead && before->apart[0] < 0)
        contacts_add(contacts, tick, other->car, own->car, false);
    else
        contacts_add(contacts, tick, own->car, other->car, !is_ahead);
}

static void pair_sweep(Contacts *contacts, const struct Candidate *own,
                       const struct Candidate *other) {
    enum { PARTS_PER_DIAGONAL = 8, MOST_PARTS = 100000 };
    const Job *job = contacts->job;
    const bool has_swerved = car_state_has_swerved(&job->model, own->movement->to) ||
                             car_state_has_swerved(&job->model, other->movement->to);
    if (!has_swerved && !job->zones.count)
        return;
    const Trajectory paths[] = {trajectory_of(job, own->movement),
                                trajectory_of(job, other->movement)};
    const double diagonals = fmax(own->travel_m, other->travel_m) / zones_diagonal_m(&job->model);
    const int parts = 1 + (int)fmin(PARTS_PER_DIAGONAL * diagonals, MOST_PARTS);
    const int32_t tick = own->movement->tick;
    Separation before = separation_of(job, paths[0].ends[0], paths[1].ends[0], has_swerved);
    if (is_touching(&before) && is_uncounted(job, own->movement, other->movement))
        touch_add(contacts, tick - 1, own->movement, other->movement, &before);
    for (int part = 1; part <= parts; part++) {
        const double t = (double)part / parts;
        const Separation now = separation_of(job, trajectory_at(&job->route, &paths[0], t),
                                             trajectory_at(&job->route, &paths[1], t), has_swerved);
        if (!is_touching(&before) && (is_touching(&now) || touches_between(&before, &now)))
            touch_add(contacts, tick, own->movement, other->movement, &before);
        before = now;
    }
}

// The cars that pass through a zone, or all once one has swerved. Returns how many.
static int32_t candidates_choose(Contacts *contacts, const Movement *movements, int32_t count) {
    const Job *job = contacts->job;
    const bool takes_all = movements_have_swerved(&job->model, movements, count);
    int32_t chosen = 0;
    for (const Movement *car = movements; car < movements + count; car++) {
        if (!takes_all &&
            !zones_hold_any(&job->zones, &job->model.route, car->from.outline.waypoint,
                            (int32_t)(car->to.mark - car->from.mark)))
            continue;
        const Point from = pose_of(&job->route, car->from.outline).centre;
        const Point to = pose_of(&job->route, car->to.outline).centre;
        // No point of its trajectory is further than this from the first.
        const double along_m = car_state_has_swerved(&job->model, car->to)
                                   ? 0
                                   : fabs(movement_distance_m(&job->route, car));
        const double travel_m = 2 * along_m + fabs(to.x - from.x) + fabs(to.y - from.y);
        contacts->candidates[chosen++] =
            (struct Candidate){car, .centre = from, .travel_m = travel_m};
    }
    return chosen;
}

// Each car is tried against those before it, and then joins them in the grid.
void contacts_find_crossing(Contacts *contacts, const Movement *movements, int32_t count) {
    const struct Candidate *cars = contacts->candidates;
    const double diagonal_m = zones_diagonal_m(&contacts->job->model);
    count = candidates_choose(contacts, movements, count);
    double longest_m = 0;
    for (int32_t index = 0; index < count; index++)
        longest_m = cars[index].travel_m > longest_m ? cars[index].travel_m : longest_m;
    grid_reset(&contacts->grid, count, diagonal_m + 2 * longest_m);
    for (int32_t index = 0; index < count; index++) {
        const struct Candidate *own = &cars[index];
        int32_t chains[GRID_NEIGHBOURS];
        grid_search(&contacts->grid, own->centre, chains);
        for (int i = 0; i < GRID_NEIGHBOURS; i++) {
            for (int32_t other = chains[i]; other >= 0; other = contacts->grid.next[other]) {
                const double x = cars[other].centre.x - own->centre.x;
                const double y = cars[other].centre.y - own->centre.y;
                const double reach_m = diagonal_m + own->travel_m + cars[other].travel_m;
                if (x * x + y * y <= reach_m * reach_m)
                    pair_sweep(contacts, own, &cars[other]);
            }
        }
        grid_add(&contacts->grid, index, own->centre);
    }
}
