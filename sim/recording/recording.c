#include "sim/recording/recording.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "sim/core/car_figures.h"

enum { MOST_RECORDED_LINKS = 16 };
// MCAP has 65,536 channels, and a snapshot is held whole, also as text.
enum { MOST_MCAP_CARS = 20000, MOST_MCAP_BEAMS = 4000000 };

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

static void own_add(Line *line, const RecordedCar *car) {
    const Job *job = car->job;
    cell_add(line, "t", "%.12g", car->tick * job->tick_s);
    cell_add(line, "world", "%.0f", job->first_world);
    cell_add(line, "vehicle", "%.0f", car->position);
    const CarFigure end = model_uses(&job->model, FEATURE_NOISE) ? FIGURE_COUNT : FIGURE_EST_X;
    for (CarFigure figure = 0; figure < end; figure++) {
        const bool is_of_traffic = figure == FIGURE_AHEAD || figure == FIGURE_PLACE;
        if (!is_of_traffic || qf_on_network(&job->model))
            cell_add(line, car_figure_names[figure],
                     is_of_traffic || figure == FIGURE_STALE ? "%.0f" : "%.6f",
                     car_figure(job, car->position, car->mark, car->view, figure));
    }
}

static void heard_add(Line *line, const RecordedCar *car, HeldBeacon held) {
    const double if_linked = held.sender == NO_SENDER ? NAN : 0;
    cell_add(line, "from", "%.0f", held.sender + if_linked);
    cell_add(line, "t", "%.12g", held.tick * car->job->tick_s + if_linked);
    figure_add(line, "s", distance_m(car, held.beacon.mark, held.beacon.along) + if_linked);
    figure_add(line, "speed", held.beacon.speed + if_linked);
    figure_add(line, "accel", held.beacon.accel + if_linked);
    figure_add(line, "command", held.beacon.command + if_linked);
    if (!qf_on_network(&car->job->model))
        return;
    const Point centre = network_point(&car->job->route, held.centre);
    figure_add(line, "x", centre.x + if_linked);
    figure_add(line, "y", centre.y + if_linked);
    figure_add(line, "heading", angle_to_radians(held.heading) + if_linked);
}

static size_t line_write(const RecordedCar *car, bool is_header, char *text) {
    Line line = {text, is_header, -1};
    own_add(&line, car);
    for (line.link = 0; line.link < car->job->run.recorded_links; line.link++)
        heard_add(&line, car, is_header ? (HeldBeacon){0} : car_view_inbox(car->view)[line.link]);
    line.end[-1] = '\n';
    return (size_t)(line.end - text);
}

size_t recording_header(const Job *job, char *line) {
    static const CarView nothing;
    return line_write(&(RecordedCar){.job = job, .view = &nothing}, true, line);
}

size_t recording_row(const RecordedCar *car, char *line) {
    return line_write(car, false, line);
}

// What was heard is recorded where the radio may distort it, and on a network, where who is heard
// changes.
static void links_choose(Scenario *scenario) {
    Job *job = &scenario->job;
    int32_t most = 0;
    const bool is_distorted = model_uses(&job->model, FEATURE_CHANNEL | QF_FEATURE_NETWORK);
    for (int32_t car = 0; is_distorted && car < job->model.vehicles; car++)
        most = MAX(most, topology_sender_count(&job->plan.topology, car));
    if (most > MOST_RECORDED_LINKS)
        scenario_note(scenario,
                      "the recording shows what was heard on only the first %d links of a car",
                      MOST_RECORDED_LINKS);
    job->run.recorded_links = MIN(most, MOST_RECORDED_LINKS);
}

bool recording_is_mcap(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".mcap") == 0;
}

bool recording_prepare(Scenario *scenario, const char *path, Error *error) {
    Job *job = &scenario->job;
    const double cars = job->model.vehicles;
    links_choose(scenario);
    if (!recording_is_mcap(path))
        return true;
    job->run.recorded_beams = job->model.surroundings.most_beams;
    if (cars > MOST_MCAP_CARS)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "%s: an MCAP recording holds at most %s cars, and a world has %s; record as CSV", path,
            text_count(MOST_MCAP_CARS).text, text_count(cars).text);
    return cars * job->run.recorded_beams <= MOST_MCAP_BEAMS ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s: %s cars of up to %s beams are too many for an MCAP recording, which holds %s "
                "beams in all; record as CSV, which has no scans",
                path, text_count(cars).text, text_count(job->run.recorded_beams).text,
                text_count(MOST_MCAP_BEAMS).text);
}
