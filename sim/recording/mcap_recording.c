#include "sim/recording/mcap_recording.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/csv_row.h"
#include "base/memory.h"
#include "sim/core/car_figures.h"
#include "sim/recording/foxglove_messages.h"
#include "sim/recording/foxglove_schemas.h"
#include "sim/recording/mcap_writer.h"
#include "sim/recording/snapshot.h"

// A chunk ends with the snapshot that reaches either. Its time is simulated, so that the file's
// bytes do not depend on the machine. It also ends before a checkpoint that can be foreseen.
enum { CHUNK_BYTES = 1 << 20 };
#define CHUNK_NS (5 * NS_PER_S)

typedef struct {
    uint16_t pose, state, scan; // channels
    bool has_body;              // in the latest message of bodies
} CarTopics;

struct McapRecording {
    const Job *job;
    McapWriter writer;
    uint16_t map, transforms, bodies; // channels
    CarTopics *cars;
    CarFrame *frames; // of the cars on the road
    json_t *columns;  // their names
    Bytes message;
};

static uint16_t schema_add(McapWriter *writer, json_t *schema) {
    char *text = memory_required(json_dumps(schema, JSON_COMPACT));
    const uint16_t id = mcap_add_schema(writer, json_get_text(schema, "title"), text);
    free(text);
    json_decref(schema);
    return id;
}

static json_t *state_schema(const json_t *columns) {
    json_t *properties = json_object();
    for (size_t i = 0; i < json_array_size(columns); i++)
        json_object_set_new(properties, json_string_value(json_array_get(columns, i)),
                            json_pack("{ss}", "type", "number"));
    return json_pack("{ss ss so}", "title", "qfleet.CarState", "type", "object", "properties",
                     properties);
}

static void car_topics_add(McapRecording *recording) {
    const Job *job = recording->job;
    McapWriter *writer = &recording->writer;
    const uint16_t pose = schema_add(writer, foxglove_schema("PoseInFrame"));
    const uint16_t state = schema_add(writer, state_schema(recording->columns));
    const uint16_t scan =
        job->run.recorded_beams ? schema_add(writer, foxglove_schema("LaserScan")) : 0;
    for (int32_t car = 0; car < job->model.vehicles; car++) {
        CarTopics *own = &recording->cars[car];
        own->pose = mcap_add_channel(writer, pose, text_format("/car_%d/pose", car).text);
        own->state = mcap_add_channel(writer, state, text_format("/car_%d/state", car).text);
        if (job_equipment(job, car)->lidar.beams)
            own->scan = mcap_add_channel(writer, scan, text_format("/car_%d/scan", car).text);
    }
}

static void message_send(McapRecording *recording, uint16_t channel, uint64_t time_ns) {
    mcap_add_message(&recording->writer, channel, time_ns, &recording->message);
    recording->message.size = 0;
}

static void recording_free(McapRecording *recording) {
    mcap_free(&recording->writer);
    json_decref(recording->columns);
    free(recording->cars);
    free(recording->frames);
    free(recording->message.bytes);
    free(recording);
}

static uint64_t step_time_ns(const Job *job, int64_t step) {
    return (uint64_t)llround((double)step * job->step_s * 1e9);
}

static int64_t first_step(const Job *job) {
    return steps_until(&job->model, (Moment){job->run.first_tick, 0});
}

// The cars that have bodies are those of the last snapshot's transforms.
static bool recording_continue(McapRecording *recording, const KeptPart *kept, Error *error) {
    const Job *job = recording->job;
    int64_t step = first_step(job) - 1;
    while (!snapshot_is_due(job, step))
        step--;
    const McapEnd end = {(uint64_t)kept->bytes, step_time_ns(job, step), recording->transforms};
    if (!mcap_continue(&recording->writer, kept->source.text, end, &recording->message, error))
        return false;
    bytes_append(&recording->message, "", 1);
    int32_t car = 0;
    for (const char *at = recording->message.bytes; (at = foxglove_transforms_next(at, &car));)
        if (car >= 0 && car < job->model.vehicles)
            recording->cars[car].has_body = true;
    recording->message.size = 0;
    return true;
}

static bool file_begin(McapRecording *recording, Scenario *scenario, Output *output,
                       const char *folder, KeptPart kept, Error *error) {
    McapWriter *writer = &recording->writer;
    Bytes layout = {0};
    mcap_layout_add(writer, &layout);
    const bool ok = kept_part_settle(&kept, &layout, output, scenario, error) &&
                    mcap_open(writer, output, folder, error);
    free(layout.bytes);
    if (!ok || kept.bytes)
        return ok && recording_continue(recording, &kept, error);
    foxglove_map(&recording->message, scenario);
    message_send(recording, recording->map,
                 step_time_ns(recording->job, first_step(recording->job)));
    return mcap_begin(writer, error);
}

McapRecording *mcap_recording_begin(Scenario *scenario, Output *output, const char *folder,
                                    KeptPart kept, Error *error) {
    const Job *job = &scenario->job;
    char header[LONGEST_ROW + 1] = "";
    recording_header(job, header);
    McapRecording *recording = memory_allocate(1, sizeof *recording);
    *recording = (McapRecording){
        job, .cars = memory_allocate((size_t)job->model.vehicles, sizeof(CarTopics)),
        .frames = memory_allocate((size_t)job->model.vehicles, sizeof(CarFrame)),
        .columns = csv_row_split(header)};
    McapWriter *writer = &recording->writer;
    const uint16_t scene = schema_add(writer, foxglove_schema("SceneUpdate"));
    recording->map = mcap_add_channel(writer, scene, "/map");
    recording->bodies = mcap_add_channel(writer, scene, "/cars");
    recording->transforms =
        mcap_add_channel(writer, schema_add(writer, foxglove_schema("FrameTransforms")), "/tf");
    car_topics_add(recording);
    if (file_begin(recording, scenario, output, folder, kept, error))
        return recording;
    recording_free(recording);
    return NULL;
}

// The car's row of a CSV recording, without the cells that are empty or infinite.
static void state_print(McapRecording *recording, const RecordedCar *car) {
    char row[LONGEST_ROW];
    row[recording_row(car, row) - 1] = '\0';
    size_t column = 0;
    for (char *rest = row; rest; column++) {
        const char *cell = strsep(&rest, ",");
        if (cell[0] && !text_ends_with(cell, "inf"))
            bytes_print(&recording->message, "%c\"%s\":%s", column ? ',' : '{',
                        json_string_value(json_array_get(recording->columns, column)), cell);
    }
    bytes_print(&recording->message, "}");
}

// Returns how many there are. A car that is not on the road has no figures, and so no frame.
static int32_t frames_find(McapRecording *recording, const RecordedCar *cars, bool *cars_change) {
    int32_t count = 0;
    for (const RecordedCar *car = cars; car < cars + recording->job->model.vehicles; car++) {
        const Pose pose = {
            car_figure(car->job, car->position, car->mark, car->view, FIGURE_X),
            car_figure(car->job, car->position, car->mark, car->view, FIGURE_Y),
            car_figure(car->job, car->position, car->mark, car->view, FIGURE_HEADING)};
        const bool has_frame = isfinite(pose.x + pose.y);
        *cars_change |= has_frame != recording->cars[car->position].has_body;
        recording->cars[car->position].has_body = has_frame;
        if (has_frame)
            recording->frames[count++] = (CarFrame){car->position, pose};
    }
    return count;
}

static void car_add(McapRecording *recording, int64_t step, uint64_t time_ns,
                    const RecordedCar *car, Pose pose) {
    const Job *job = recording->job;
    const CarTopics *topics = &recording->cars[car->position];
    const Equipment *equipment = job_equipment(job, car->position);
    if (step % job->model.steps_per_tick == 0) {
        foxglove_pose(&recording->message, time_ns, pose);
        message_send(recording, topics->pose, time_ns);
        state_print(recording, car);
        message_send(recording, topics->state, time_ns);
    }
    if (qf_scan_is_due(&equipment->lidar, step)) {
        foxglove_scan(&recording->message, time_ns, car->position, equipment,
                      snapshot_scan(job, car->view));
        message_send(recording, topics->scan, time_ns);
    }
}

// One that a signal brings is not foreseen. Its last chunk is written as the recording ends.
static bool checkpoint_is_next(const Job *job, int64_t step) {
    const int64_t every = job->run.checkpoint_ticks;
    do
        step++;
    while (every && !snapshot_is_due(job, step));
    const int64_t tick = step / job->model.steps_per_tick;
    return every && step % job->model.steps_per_tick == 0 &&
           (tick % every == 0 || tick == job->ticks);
}

bool mcap_recording_add(McapRecording *recording, int64_t step, const RecordedCar *cars,
                        Error *error) {
    const uint64_t time_ns = step_time_ns(recording->job, step);
    const CarFrame *frames = recording->frames;
    bool cars_change = false;
    const int32_t count = frames_find(recording, cars, &cars_change);
    foxglove_transforms(&recording->message, time_ns, frames, count);
    message_send(recording, recording->transforms, time_ns);
    if (cars_change) {
        foxglove_bodies(&recording->message, time_ns, &recording->job->model, frames, count);
        message_send(recording, recording->bodies, time_ns);
    }
    for (const CarFrame *frame = frames; frame < frames + count; frame++)
        car_add(recording, step, time_ns, &cars[frame->car], frame->pose);
    McapWriter *writer = &recording->writer;
    return (writer->chunk.size < CHUNK_BYTES && time_ns - writer->chunk_start_ns < CHUNK_NS &&
            !checkpoint_is_next(recording->job, step)) ||
           mcap_close_chunk(writer, error);
}

bool mcap_recording_end(McapRecording *recording, Error *error) {
    const bool ok = mcap_finish(&recording->writer, error);
    recording_free(recording);
    return ok;
}
