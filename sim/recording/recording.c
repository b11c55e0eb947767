#include "sim/recording/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/csv_row.h"
#include "base/memory.h"
#include "sim/core/car_figures.h"

enum { MOST_RECORDED_LINKS = 16 };
_Static_assert((int)QF_CITY_LINKS <= (int)MOST_RECORDED_LINKS, "a row has room for them");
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

// The header has no cell.
static void text_add(Line *line, const char *name, const char *cell) {
    line->end = stpcpy(line->end, cell ? cell : name);
    *line->end++ = ',';
}

// A city's cars share no route along which to give it.
static double distance_m(const RecordedCar *car, uint32_t mark, float along) {
    return car->city ? NAN : route_distance_m(&car->job->route, car->mark, mark, along);
}

static Point point_of(const RecordedCar *car, Vector centre) {
    const Point origin = car->job->city.origin;
    return car->city ? (Point){origin.x + centre.x, origin.y + centre.y}
                     : network_point(&car->job->route, centre);
}

static double figure_of(const RecordedCar *car, CarFigure figure) {
    const Job *job = car->job;
    if (!car->city)
        return car_figure(job, car->position, car->mark, car->view, figure);
    switch (figure) {
    case FIGURE_X:
        return point_of(car, car->city->centre).x;
    case FIGURE_Y:
        return point_of(car, car->city->centre).y;
    case FIGURE_S:
        return car->city->travelled_m;
    case FIGURE_STEERING:
    case FIGURE_CROSS_TRACK:
    case FIGURE_THROTTLE:
        return NAN;
    case FIGURE_COMMAND:
    case FIGURE_STALE:
    case FIGURE_CAUTION:
    case FIGURE_PLACE:
        if (!job->city.trips[car->position].is_equipped)
            return NAN;
        break;
    default:
        break;
    }
    return car_figure(job, car->position, 0, car->view, figure);
}

static void city_add(Line *line, const RecordedCar *car) {
    const City *city = &car->job->city;
    const CityTrip *trip = &city->trips[car->position];
    text_add(line, "id", car->id);
    text_add(line, "edge", car->edge);
    cell_add(line, "lane", "%.0f", city->lanes[car->city->lane].number);
    figure_add(line, "pos", car->city->at_m);
    cell_add(line, "length", "%g", city->types[trip->type].length_m);
    cell_add(line, "width", "%g", city->types[trip->type].width_m);
    cell_add(line, "equipped", "%.0f", trip->is_equipped);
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
                     figure_of(car, figure));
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
    const Point centre = point_of(car, held.centre);
    figure_add(line, "x", centre.x + if_linked);
    figure_add(line, "y", centre.y + if_linked);
    figure_add(line, "heading", angle_to_radians(held.heading) + if_linked);
}

static size_t line_write(const RecordedCar *car, bool is_header, char *text) {
    Line line = {text, is_header, -1};
    own_add(&line, car);
    if (car->city)
        city_add(&line, car);
    for (line.link = 0; line.link < car->job->run.recorded_links; line.link++)
        heard_add(&line, car, is_header ? (HeldBeacon){0} : car_view_inbox(car->view)[line.link]);
    line.end[-1] = '\n';
    return (size_t)(line.end - text);
}

size_t recording_header(const Job *job, char *line) {
    static const CityView nothing;
    return line_write(&(RecordedCar){.job = job,
                                     .view = &nothing.view,
                                     .city = qf_in_city(&job->model) ? &nothing : NULL},
                      true, line);
}

size_t recording_row(const RecordedCar *car, char *line) {
    return line_write(car, false, line);
}

void recording_city_row(const Scenario *scenario, int32_t tick, const CityView *car, Bytes *text) {
    const Job *job = &scenario->job;
    char *name = sumo_trip_name(&scenario->demand, car->id);
    char *id = csv_cell_of(name);
    char *edge = csv_cell_of(json_string_value(
        json_array_get(scenario->edge_ids, (size_t)job->city.lanes[car->lane].edge)));
    char *line = memory_required(malloc(LONGEST_ROW + strlen(id) + strlen(edge)));
    bytes_append(
        text, line,
        recording_row(&(RecordedCar){job, tick, car->id, 0, &car->view, car, id, edge}, line));
    free(line);
    free(edge);
    free(id);
    free(name);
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
    if (qf_in_city(&job->model)) {
        job->run.recorded_links =
            job->model.city.equipment_words ? job->model.network.link_count : 0;
        return !recording_is_mcap(path) ||
               FAIL(error, STATUS_BAD_INPUT, "%s: a city cannot be recorded as MCAP; record as CSV",
                    path);
    }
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
