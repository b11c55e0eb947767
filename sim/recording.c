#include "sim/recording.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_RECORDED_LINKS = 16 };

// One function describes the columns, for the header and for a row alike.
typedef struct {
    char *end;
    bool is_header;
    int link; // that the columns are about, or -1
} Line;

// NaN is an empty cell.
static void cell_add(Line *line, const char *name, const char *format, double value) {
    if (line->is_header && line->link >= 0)
        line->end += sprintf(line->end, "heard%d_", line->link);
    if (line->is_header)
        line->end = stpcpy(line->end, name);
    else if (!isnan(value))
        line->end += sprintf(line->end, format, value);
    *line->end++ = ',';
}

static void figure_add(Line *line, const char *name, double value) {
    cell_add(line, name, "%.6f", value);
}

static double distance_m(const RecordedCar *car, uint32_t mark, float along) {
    return route_distance_m(&car->job->route, car->mark, mark, along);
}

static void truth_add(Line *line, const RecordedCar *car) {
    const Job *job = car->job;
    const Snapshot *own = car->snapshot;
    const CarModel *model = job_car_model(job, car->position);
    const Point origin = job->route.points[own->place.waypoint];
    const float spacing = follower_spacing(&model->follower, own->body.speed, true);
    cell_add(line, "t", "%.12g", car->tick * job->tick_s);
    cell_add(line, "world", "%.0f", 0);
    cell_add(line, "vehicle", "%.0f", car->position);
    figure_add(line, "x", origin.x + own->place.x);
    figure_add(line, "y", origin.y + own->place.y);
    figure_add(line, "heading", angle_to_radians(own->body.heading));
    figure_add(line, "speed", own->body.speed);
    figure_add(line, "accel", own->body.accel);
    figure_add(line, "steering", own->body.steering);
    figure_add(line, "s", distance_m(car, own->place.mark, own->place.along));
    figure_add(line, "gap", plan_car_ahead(&job->plan, car->position) >= 0 ? own->range.gap : NAN);
    figure_add(line, "gap_error",
               job_car_follows(job, car->position) ? own->range.gap - spacing : NAN);
    figure_add(line, "cross_track", own->place.cross_track);
    figure_add(line, "command", own->command.accel);
    figure_add(line, "throttle", model->vehicle.has_motor ? own->body.throttle : NAN);
    cell_add(line, "stale", "%.0f", own->wariness.stale);
    figure_add(line, "caution", own->wariness.caution);
}

static void beliefs_add(Line *line, const RecordedCar *car) {
    const Snapshot *own = car->snapshot;
    const Place place = own->believed_place;
    const Point origin = car->job->route.points[place.waypoint];
    figure_add(line, "est_x", origin.x + place.x);
    figure_add(line, "est_y", origin.y + place.y);
    figure_add(line, "est_heading", angle_to_radians(own->believed_heading));
    figure_add(line, "est_speed", own->measured_speed);
    figure_add(line, "est_s", distance_m(car, place.mark, place.along));
    figure_add(line, "est_gap",
               plan_car_ahead(&car->job->plan, car->position) >= 0 ? own->measured_range.gap : NAN);
}

static void heard_add(Line *line, const RecordedCar *car, HeldBeacon held) {
    const double if_linked = held.sender == NO_SENDER ? NAN : 0;
    cell_add(line, "from", "%.0f", held.sender + if_linked);
    cell_add(line, "t", "%.12g", held.tick * car->job->tick_s + if_linked);
    figure_add(line, "s", distance_m(car, held.beacon.mark, held.beacon.along) + if_linked);
    figure_add(line, "speed", held.beacon.speed + if_linked);
    figure_add(line, "accel", held.beacon.accel + if_linked);
    figure_add(line, "command", held.beacon.command + if_linked);
}

static size_t line_write(const RecordedCar *car, bool is_header, char *text) {
    Line line = {text, is_header, -1};
    truth_add(&line, car);
    if (model_uses(&car->job->model, FEATURE_NOISE))
        beliefs_add(&line, car);
    for (line.link = 0; line.link < car->job->recorded_links; line.link++)
        heard_add(&line, car, is_header ? (HeldBeacon){0} : car->snapshot->inbox[line.link]);
    line.end[-1] = '\n';
    return (size_t)(line.end - text);
}

size_t recording_header(const Job *job, char *line) {
    static const Snapshot nothing;
    return line_write(&(RecordedCar){.job = job, .snapshot = &nothing}, true, line);
}

size_t recording_row(const RecordedCar *car, char *line) {
    return line_write(car, false, line);
}

void recording_choose_links(Scenario *scenario) {
    Job *job = &scenario->job;
    int32_t most = 0;
    for (int32_t car = 0; model_uses(&job->model, FEATURE_CHANNEL) && car < job->model.vehicles;
         car++)
        most = MAX(most, topology_sender_count(&job->plan.topology, car));
    if (most > MOST_RECORDED_LINKS)
        scenario_note(scenario,
                      "the recording shows what was heard on only the first %d links of a car",
                      MOST_RECORDED_LINKS);
    job->recorded_links = MIN(most, MOST_RECORDED_LINKS);
}
