// The MCAP container, for messages in JSON: compressed chunks with their indexes, and a summary. It
// only ever appends, so the output may be a pipe.
#pragma once

#include <stdint.h>

#include "base/bytes.h"
#include "base/output.h"

typedef struct {
    Bytes index;    // of its messages in the open chunk
    uint64_t count; // of those in the file
} McapChannel;

typedef struct {
    Output *output;
    Output chunk_indexes; // they grow with the file, so they wait in one of their own
    Bytes schema_records, channel_records;
    uint16_t schema_count, channel_count;
    McapChannel *channels;
    Bytes chunk; // the open one's messages
    uint64_t chunk_start_ns, chunk_end_ns;
    Bytes records; // on their way to a file

    // Of what the output has.
    uint64_t size, chunk_indexes_size, start_ns, end_ns;
    uint32_t crc, chunk_count;
    bool has_failed;
} McapWriter;

// The writer starts as zeros. These come before mcap_open, and return an id.
uint16_t mcap_add_schema(McapWriter *writer, const char *name, const char *json_schema);
uint16_t mcap_add_channel(McapWriter *writer, uint16_t schema, const char *topic);
void mcap_layout_add(const McapWriter *writer, Bytes *to); // the records of all those

// `folder` is for a temporary file, which the caller removes.
bool mcap_open(McapWriter *writer, Output *output, const char *folder, Error *error);

// Where an earlier file is to be cut: after the chunk that ends at `time_ns`.
typedef struct {
    uint64_t least_size, time_ns;
    uint16_t channel; // that has a message at that time
} McapEnd;

// Then one of these. The second goes on from the plain file `source`, which may be the output and
// has the same layout, and gives that `message`. It changes nothing if the file has no such end.
bool mcap_begin(McapWriter *writer, Error *error);
bool mcap_continue(McapWriter *writer, const char *source, McapEnd end, Bytes *message,
                   Error *error);

// Into the open chunk, in the order of time.
void mcap_add_message(McapWriter *writer, uint16_t channel, uint64_t time_ns, const Bytes *json);

// A chunk is written only if the summary will fit after it.
bool mcap_close_chunk(McapWriter *writer, Error *error);

// Also after a failure, when a plain file is made whole without the chunk that failed.
bool mcap_finish(McapWriter *writer, Error *error);
void mcap_free(McapWriter *writer);
