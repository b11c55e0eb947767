#include "monitor/collect/telemetry.h"

#include <sys/param.h>

#define PHASE_NAME(ID, name) #name,
const char *const phase_names[PHASE_COUNT] = {PHASES(PHASE_NAME)};

static void histogram_wire(Wire *wire, Histogram *histogram) {
    wire_word(wire, &histogram->count);
    if (!histogram->count)
        return;
    wire_word(wire, &histogram->sum);
    wire_word(wire, &histogram->min);
    wire_word(wire, &histogram->max);
    wire->failed |= histogram->min > histogram->max;
    const unsigned last = histogram_bucket(histogram->max);
    for (unsigned bucket = histogram_bucket(histogram->min); bucket <= last; bucket++)
        wire_word(wire, &histogram->buckets[bucket]);
}

static void telemetry_wire(Wire *wire, Telemetry *telemetry) {
#define COUNTER_WIRE(name, merge) wire_word(wire, &telemetry->name);
    TELEMETRY_COUNTERS(COUNTER_WIRE)
    wire_word(wire, &telemetry->heap.allocated);
    wire_word(wire, &telemetry->heap.active);
    wire_word(wire, &telemetry->heap.resident);
    wire_word(wire, &telemetry->heap.mapped);
    fleet_totals_wire(wire, &telemetry->totals);
    histogram_wire(wire, &telemetry->tick);
    histogram_wire(wire, &telemetry->tick_work);
    histogram_wire(wire, &telemetry->latency);
    histogram_wire(wire, &telemetry->launch_latency);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        histogram_wire(wire, &telemetry->phases[phase]);
    for (int kernel = 0; kernel < MAX_KERNELS; kernel++)
        histogram_wire(wire, &telemetry->kernels[kernel]);
}

void telemetry_publish(Telemetry *telemetry, Mailbox *mailbox) {
    static unsigned char bytes[sizeof *telemetry];
    telemetry->heap = heap_figures();
    telemetry->published_ns = clock_now_ns();
    Wire wire = wire_writer(bytes, sizeof bytes);
    telemetry_wire(&wire, telemetry);
    mailbox_post(mailbox, (Message){MESSAGE_TELEMETRY, mailbox->node, 0, telemetry->published_ns,
                                    bytes, wire.at, NODE_MONITOR});
}

static bool payload_read(Telemetry *telemetry, const Message *message) {
    Wire wire = wire_reader(message->payload, message->size);
    telemetry_wire(&wire, telemetry);
    return !wire.failed && wire.at == wire.size;
}

// Reading twice is cheaper than a copy, since a message touches few of the buckets.
bool telemetry_decode(Telemetry *telemetry, const Message *message) {
    static Telemetry trial;
    if (!payload_read(&trial, message) || !payload_read(telemetry, message))
        return false;
    // The message's own time has been brought to this host's clock, and the rest follow it.
    const uint64_t shift_ns = message->sent_ns - telemetry->published_ns;
    uint64_t *times[] = {&telemetry->first_tick_ns, &telemetry->last_tick_ns,
                         &telemetry->gave_up_ns, &telemetry->published_ns};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] += *times[i] ? shift_ns : 0;
    return true;
}

void telemetry_merge(Telemetry *into, const Telemetry *from) {
#define SUM(a, b) ((a) + (b))
#define COUNTER_MERGE(name, merge) into->name = merge(into->name, from->name);
    TELEMETRY_COUNTERS(COUNTER_MERGE)
    fleet_totals_merge(&into->totals, &from->totals);
    histogram_merge(&into->tick, &from->tick);
    histogram_merge(&into->tick_work, &from->tick_work);
    histogram_merge(&into->latency, &from->latency);
    histogram_merge(&into->launch_latency, &from->launch_latency);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        histogram_merge(&into->phases[phase], &from->phases[phase]);
    for (int kernel = 0; kernel < MAX_KERNELS; kernel++)
        histogram_merge(&into->kernels[kernel], &from->kernels[kernel]);
}
