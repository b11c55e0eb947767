// Frames between the processes of a run, each handed to both ends of a link and to the monitor.

#include <math.h>
#include <string.h>

#include "comms/transport/link.h"
#include "fuzz.h"
#include "monitor/collect/telemetry.h"
#include "monitor/metrics/results.h"

enum { BATCH_BYTES = 8 };

static bool seeding;

STAND_IN(mailbox_send);
bool fake_mailbox_send(Mailbox *mailbox, int32_t to, MessageType type, uint64_t value,
                       const void *payload, size_t size) {
    if (!seeding)
        return true;
    void *frame = memory_allocate(WIRE_HEADER_BYTES + size, 1);
    message_encode((Message){type, mailbox->node, value, 1, payload, .size = size}, frame);
    seed_add(frame, WIRE_HEADER_BYTES + size);
    seed_add_text(THEN);
    free(frame);
    return true;
}

STAND_IN(mailbox_post);
bool fake_mailbox_post(Mailbox *mailbox, Message message) {
    return fake_mailbox_send(mailbox, message.to, message.type, message.value, message.payload,
                             message.size);
}

STAND_IN(clock_gettime);
int fake_clock_gettime(clockid_t clock, struct timespec *now) {
    *now = (struct timespec){1, 0}; // the same seeds each time
    return seeding ? 0 : real_clock_gettime(clock, now);
}

void target_write_seeds(void) {
    static Mailbox mailbox;
    static Telemetry told = {.ticks = 20, .totals = {.ticks = 20, .step_s = 0.01, .worlds = 1}};
    seeding = true;
    for (int channel = CHANNEL_MAIN; channel <= CHANNEL_CONTACTS; channel += CHANNEL_CONTACTS) {
        mailbox_send(&mailbox, 0, MESSAGE_HELLO + channel, 0, NULL, 0);
        for (uint64_t batch = 0; batch <= CREDIT_WINDOW; batch++)
            mailbox_send(&mailbox, 0, MESSAGE_BATCH + channel, batch, &batch, BATCH_BYTES);
        mailbox_send(&mailbox, 0, MESSAGE_CREDIT + channel, 3, NULL, 0);
        seed_end();
    }
    for (mailbox.node = 0; mailbox.node < 2; mailbox.node++) {
        told.totals.all = told.totals.positions[mailbox.node] = (CarTotals){
            1, .error_samples = 9, .squared_error = totals_fixed_point(1), .min_gap_m = 0.5};
        contact_list_add(&told.totals.contacts, (Contact){7, 0, 1, 0, mailbox.node});
        histogram_add(&told.tick, 1000 + 100 * mailbox.node);
        histogram_add(&told.phases[PHASE_COMPUTE], 5);
        telemetry_publish(&told, &mailbox);
    }
    seed_end();
    seeding = false;
}

// A message with an odd time finds the owner of the link getting on with its own work.
static void link_feed(Inlet *inlet, Outlet *outlet, const Message *message) {
    Error error;
    REQUIRE(inlet_handle(inlet, message, &error) || error.message[0]);
    REQUIRE(outlet_handle(outlet, message, &error) || error.message[0]);
    REQUIRE(inlet->received - inlet->used <= CREDIT_WINDOW);
    REQUIRE(outlet->sent - outlet->credited <= CREDIT_WINDOW);
    if (message->sent_ns % 2 && inlet_ready_ns(inlet) != CLOCK_NEVER) {
        char batch[BATCH_BYTES];
        memcpy(batch, inlet_batch(inlet), inlet_batch_size(inlet));
        inlet_release_for_later(inlet, NULL, &error);
        fwrite(batch, 1, 1, nowhere);
    }
    if (message->sent_ns % 2 && outlet_ready_ns(outlet) != CLOCK_NEVER)
        outlet_send(outlet, NULL, NULL, 0, &error);
}

static void quantiles_check(const Histogram *histogram) {
    const double median = histogram_quantile(histogram, 0.5);
    REQUIRE(histogram->count ? histogram_quantile(histogram, 0) <= median &&
                                   median <= histogram_quantile(histogram, 1)
                             : isnan(median));
}

// As the monitor does, whether or not the latest message could be read.
static void fleet_report(const Telemetry *workers) {
    static Telemetry fleet;
    fleet = workers[0];
    telemetry_merge(&fleet, &workers[1]);
    quantiles_check(&fleet.tick);
    quantiles_check(&fleet.latency);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        quantiles_check(&fleet.phases[phase]);
    double values[METRIC_COUNT];
    results_measure(&fleet.totals, values);
    json_t *report = json_pack("{s{s{s{s{}}}}}", "run", "config", "leader", "sine");
    results_report(&fleet.totals, report);
    json_check(report);
    json_decref(report);
}

void target_run(Span input) {
    static Telemetry workers[2];
    bool heard = false;
    Inlet inlets[2];
    Outlet outlets[2];
    for (int i = 0; i < 2; i++) {
        inlet_open(&inlets[i], NULL, i ? CHANNEL_CONTACTS : CHANNEL_MAIN, 0, BATCH_BYTES, NULL);
        outlet_open(&outlets[i], NULL, i ? CHANNEL_CONTACTS : CHANNEL_MAIN, 0, NULL);
    }
    for (Span frame; part_next(&input, &frame);) {
        Message message;
        if (!message_decode(frame.bytes, frame.size, &message))
            continue;
        REQUIRE(node_name(message.from).text[0]);
        for (int i = 0; i < 2; i++)
            link_feed(&inlets[i], &outlets[i], &message);
        if (message.type != MESSAGE_TELEMETRY)
            continue;
        if (!heard)
            memset(workers, 0, sizeof workers);
        heard = true;
        telemetry_decode(&workers[message.from & 1], &message);
    }
    if (heard)
        fleet_report(workers);
    for (int i = 0; i < 2; i++)
        inlet_close(&inlets[i]);
}
