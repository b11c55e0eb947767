// A run with three external cars, and up to four programs. Each part of the input is one event: a
// digit and then a message from that program, or a letter for what the run does next. An input that
// starts with an 'n' is on a network.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "monitor/collect/programs.h"
#include "monitor/report/report.h"
#include "sim/external/program_server.h"
#include "sim/external/protocol.h"
#include "sim/external/traffic_control.h"
#include "sim/scenario/scenario.h"

enum { STEP = 's', SECOND = 't', DEATHS = 'k', WIND_DOWN = 'w', END = 'e', FRAMES = 'm' };
enum { NETWORK = 'n' };
enum { EXTERNAL_CARS = 3 };

static struct {
    const Job *job;
    ProgramSocketHandler *knock;
    bool is_running, started, awaits_orders, programs_died;
    uint64_t step;
    time_t now_s;
} run;

STAND_IN(mailbox_open_program_socket);
bool fake_mailbox_open_program_socket(Mailbox *mailbox, const char *endpoint, int64_t most_bytes,
                                      ProgramSocketHandler *handler, void *owner, Error *error) {
    run.knock = handler;
    return true;
}

STAND_IN(mailbox_answer);
void fake_mailbox_answer(Mailbox *mailbox, const Client *client, const void *bytes, size_t size) {
    REQUIRE(size && memchr("WPNARSE", *(const char *)bytes, 7));
    fwrite(bytes, 1, size, nowhere);
}

static void directive_check(Directive directive) {
    const bool is_light = directive.kind == DIRECTIVE_LIGHT;
    REQUIRE(directive.subject >= 0 && directive.value >= 0);
    REQUIRE(directive.subject <
            (is_light ? run.job->model.network.road_count : run.job->model.vehicles));
    REQUIRE(directive.value < (is_light ? QF_RED + 1 : run.job->network.node_count));
}

// Whatever the programs say, workers get only orders that they can follow, and only once a step.
STAND_IN(mailbox_send);
bool fake_mailbox_send(Mailbox *mailbox, int32_t to, MessageType type, uint64_t value,
                       const void *payload, size_t size) {
    size_t at = EXTERNAL_CARS * sizeof(Order);
    for (; qf_on_network(&run.job->model) && at < size; at += sizeof(Directive))
        directive_check(*(const Directive *)((const char *)payload + at));
    REQUIRE(run.awaits_orders && size == at);
    for (const Order *order = payload; order < (const Order *)payload + EXTERNAL_CARS; order++) {
        const uint32_t drive = order->flags & ~(uint32_t)ORDER_STEERING;
        REQUIRE(drive == ORDER_ACCEL || drive == ORDER_THROTTLE);
        REQUIRE(isfinite(order->drive) && isfinite(order->steering));
    }
    run.awaits_orders = false;
    return true;
}

STAND_IN(process_read);
bool fake_process_read(int pid, Process *process) {
    *process = (Process){.pid = pid, .state = 'S'};
    return pid > 0 && !run.programs_died;
}

STAND_IN(clock_gettime);
int fake_clock_gettime(clockid_t clock, struct timespec *now) {
    *now = (struct timespec){run.now_s, 0};
    return run.is_running && clock == CLOCK_MONOTONIC ? 0 : real_clock_gettime(clock, now);
}

static void orders_seed(const char *start, uint64_t step, int32_t first, int32_t last) {
    seed_add_text(start);
    seed_add(&step, sizeof step);
    for (int32_t car = first; car <= last; car++) {
        const CarOrder order = {car, car == 1 ? ORDER_THROTTLE | ORDER_STEERING : ORDER_ACCEL, 0.1,
                                0.2, .payload_size = step ? PAYLOAD_UNCHANGED : 2};
        seed_add(&order, sizeof order);
        seed_add("hi", step ? 0 : 2);
    }
}

void target_write_seeds(void) {
    seed_add_text("0H{\"protocol\": 1, \"pid\": 7}" THEN "0G" THEN "t");
    for (uint64_t step = 0; step < 3; step++)
        orders_seed(THEN "s" THEN "0O", step, 1, 3);
    seed_add_text(THEN "0C[{\"pid\": 8, \"file\": \"a.py\", \"cars\": [1, 3], \"steps\": 3, "
                       "\"held_s\": 0.5, \"timers\": []}]");
    seed_add_text(THEN "0M{\"name\": \"a\", \"value\": 0.5, \"better\": \"lower\"}");
    seed_add_text(THEN "e" THEN
                       "0T[{\"name\": \"a\", \"calls\": 3, \"total_s\": 0.5, \"min_us\": 1, "
                       "\"p50_us\": 2, \"p95_us\": 3, \"p99_us\": 4, \"max_us\": 5}]" THEN "0B");
    seed_end();
    seed_add_text("0H{\"protocol\": 1, \"pid\": 7, \"cars\": [1]}" THEN
                  "1H{\"protocol\": 1, \"cars\": [2, 3]}" THEN "0G" THEN "1G" THEN "s");
    orders_seed(THEN "0O", 0, 1, 1);
    orders_seed(THEN "1Q", 0, 2, 3);
    seed_add_text(THEN "w" THEN "s" THEN "k" THEN "t" THEN "1Fit broke");
    seed_end();
    seed_add_text("n" THEN "1H{\"protocol\": 1, \"network\": true, \"cars\": []}" THEN
                  "0H{\"protocol\": 1, \"network\": true}" THEN "0G" THEN "1G" THEN "s" THEN
                  "1D{\"car\": 0, \"node\": 20}" THEN
                  "0L{\"junction\": 0, \"lights\": [\"amber\", null]}");
    orders_seed(THEN "0O", 0, 1, 3);
    orders_seed(THEN "1O", 0, 1, 0);
    seed_add_text(THEN "s");
    seed_end();
}

static const Job *job_get(bool has_network) {
    static const char *const texts[] = {
        "{route.straight: 4, fleet.vehicles: 4, control_rate: 20, followers.controller: external, "
        "cars.3.model: lag, run.program_timeout: 2}",
        "{network: {map: map.yaml, rule: lights}, traffic: [{nodes: [0, 20]}, {nodes: [1, 2], "
        "vehicles: 3, controller: external}], control_rate: 20, run.program_timeout: 2}"};
    static const char map[] = "{nodes: {0: [-3, 0, 0], 20: [3, 0, 0], 1: [0, -4, 90], "
                              "2: [0, 3, 90]}, edges: [[0, 20], [1, 2]]}";
    static Scenario scenarios[2];
    Scenario *scenario = &scenarios[has_network];
    if (!scenario->job.plan.workers) {
        Error error;
        file_offer("scenario", (Span){texts[has_network], strlen(texts[has_network])});
        file_offer("map", (Span){map, strlen(map)});
        REQUIRE(settings_read(&scenario->settings, "scenario.yaml", &error) &&
                scenario_resolve(scenario, &error));
        scenario->job.plan.workers = 1;
    }
    return &scenario->job;
}

// As a worker would, in which each car hears the one ahead, and on a network stays where it starts.
static void step_begin(ProgramServer *program_server) {
    run.started |= program_server_is_ready(program_server);
    if (!run.started || run.awaits_orders)
        return;
    const bool has_network = qf_on_network(&run.job->model);
    Bytes sights = {0};
    for (int32_t car = 0; has_network && car < run.job->model.vehicles; car++) {
        const QfTrip *trip = &run.job->network.trips[car];
        const Commitment commitment = {{trip->road}, 1, .waypoint = trip->waypoint};
        bytes_append(&sights, &(TrafficSight){.state = QF_DRIVING}, sizeof(TrafficSight));
        bytes_append(&sights, &commitment, sizeof commitment);
    }
    for (int32_t i = 0; i < EXTERNAL_CARS; i++) {
        const struct {
            CarSight car;
            LinkSight link;
            JourneySight journey;
            LinkPose pose;
            WaySight way;
        } sight = {.car = {.car = i + 1, .link_count = 1},
                   .link = {.sender = i, .tick = (int32_t)run.step}};
        bytes_append(&sights, &sight,
                     has_network ? sizeof sight : sizeof sight.car + sizeof sight.link);
    }
    run.awaits_orders = true;
    program_server_take_sights(
        program_server,
        &(Message){MESSAGE_SIGHTS, 0, run.step++, .payload = sights.bytes, .size = sights.size});
    free(sights.bytes);
}

static void event_play(ProgramServer *program_server, char event, Span message) {
    const Client client = {{event & 3}, 1};
    if (event == STEP)
        step_begin(program_server);
    else if (event == SECOND)
        run.now_s++;
    else if (event == DEATHS)
        run.programs_died = true;
    else if (event == WIND_DOWN)
        program_server_wind_down(program_server);
    else if (event == END)
        program_server_end(program_server);
    else if (event != NETWORK)
        run.knock(program_server, &client, event == FRAMES ? NULL : message.bytes, message.size);
    Error error;
    REQUIRE(program_server_check(program_server, &error) || error.message[0]);
}

// What the monitor makes of the list that the program server has left for it.
static void programs_show(json_t *report) {
    Observation observation = observation_begin(0);
    programs_observe(json_last_saved, &observation);
    programs_report(json_last_saved, report);
    for (size_t i = 0; i < observation.member_count; i++)
        fputs(member_describe(&observation.members[i]).text, nowhere);
    timers_print(report, nowhere);
    json_check(report);
    observation_free(&observation);
}

void target_run(Span input) {
    static Mailbox mailbox = {.folder = {"/dev/null"}}; // in which no file can be found
    mailbox.clock = (AwakeClock){0};
    memset(&run, 0, sizeof run);
    run.job = job_get(input.size && input.bytes[0] == NETWORK);
    run.now_s = 1; // an awake clock takes 0 for never
    run.is_running = true;
    json_t *report = json_pack("{s{s{}} s{}}", "run", "config", "metrics");
    ProgramServer *program_server = program_server_make(run.job, &mailbox, report);
    program_server_open(program_server, true, NULL);
    for (Span part; part_next(&input, &part);)
        if (part.size)
            event_play(program_server, part.bytes[0], (Span){part.bytes + 1, part.size - 1});
    program_server_publish(program_server);
    programs_show(report);
    program_server_free(program_server);
    json_decref(report);
    run.is_running = false;
}
