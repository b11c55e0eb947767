// What the processes of a run say to each other. A message is one ZeroMQ frame: four little-endian
// 64-bit words (type, sender and receiver, value, time sent) and a payload.
#pragma once

#include "base/error.h"
#include "comms/topology/nodes.h"

typedef enum {
    // Between the ends of a link
    MESSAGE_HELLO,
    MESSAGE_BATCH,  // value: its sequence number, which is its tick
    MESSAGE_CREDIT, // value: how many batches have been used
    // The same for CHANNEL_CONTACTS
    MESSAGE_CONTACT_HELLO,
    MESSAGE_CONTACT_BATCH,
    MESSAGE_CONTACT_CREDIT,
    MESSAGE_HEARTBEAT, // on an idle link between hosts
    // To the launcher of the sender's own host
    MESSAGE_ALIVE, // value: whether its start-up is over
    // To the launcher
    MESSAGE_LISTENING, // value: the sender's TCP port
    MESSAGE_PROBED,    // payload: a Probe
    MESSAGE_PROFILE,   // payload: a worker's part, as JSON
    MESSAGE_READY,
    MESSAGE_HOLDING, // value: the tick that this worker will not begin
    MESSAGE_DONE,
    MESSAGE_FAILED,      // value: a Status, or 0; payload: why
    MESSAGE_FAULT_TICK,  // just before that, of a worker; value: the tick that it was in
    MESSAGE_STOP_WANTED, // value: the signal that this process got
    // To workers
    MESSAGE_LISTEN,    // payload: a ListenOrder
    MESSAGE_ADDRESSES, // payload: a WorkerAddress for each
    MESSAGE_START,     // its time is when the first tick is due
    MESSAGE_HOLD,
    MESSAGE_END_AT, // value: the tick to stop before
    MESSAGE_ABORT,
    MESSAGE_EXIT, // to another rank, as MESSAGE_FINISH
    // To the launchers of other ranks, which also get START, FINISH and EXIT
    MESSAGE_JOB,       // payload: as from job_write
    MESSAGE_PROBE,     // value: the device; or payload: a SpeedTrial
    MESSAGE_SHARE,     // value: the workers of the run; payload: that host's Share
    MESSAGE_ROLL_CALL, // after a fault; a rank that is well answers with the same
    MESSAGE_REGROUP,   // in place of EXIT; value: its new rank times 2^32, plus the number of ranks
    // Between a worker and the launcher, either way
    MESSAGE_STATE, // payload: a section of a checkpoint; or last, value: 1 + all their bytes
    MESSAGE_SAVED, // value: the tick whose sections this worker has sent, or the launcher has got
    // Between a worker that waits for programs and the launcher
    MESSAGE_SIGHTS, // value: the control step; payload: as in sim/external/protocol.h
    MESSAGE_ORDERS, // payload: an Order for each, and then any Directives
    // Between a sweep and its workers
    MESSAGE_POINT,  // there is a new job in this worker's file
    MESSAGE_TOTALS, // payload: that job's FleetTotals
    // To the monitor
    MESSAGE_TELEMETRY,
    MESSAGE_REPLAY,    // value: the replay buffer's halvings, and the first frame; payload: Frames
    MESSAGE_PROCESSES, // payload: as in monitor/collect/remote_sampler.c
    MESSAGE_FINISH,    // value: the run's Status; payload: why it failed
    MESSAGE_TYPE_COUNT,
} MessageType;

typedef struct {
    MessageType type;
    int32_t from;
    uint64_t value;
    uint64_t sent_ns;
    const void *payload;
    size_t size;
    int32_t to;
} Message;

enum { WIRE_HEADER_BYTES = 32 };

// A place in a buffer. Going past its end sets `failed` and touches nothing.
typedef struct {
    unsigned char *bytes;
    size_t size, at;
    bool reading, failed;
} Wire;

Wire wire_writer(void *bytes, size_t size);
Wire wire_reader(const void *bytes, size_t size);

// Writes `*word` or reads into it, so that one function describes a format in both directions.
void wire_word(Wire *wire, uint64_t *word);

// `frame` holds WIRE_HEADER_BYTES + message.size.
void message_encode(Message message, void *frame);

// The payload points into `frame`.
bool message_decode(const void *frame, size_t size, Message *message);
// Of a message whose value is a Status and whose payload says why.
Error message_to_error(const Message *message);
