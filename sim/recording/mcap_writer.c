// Records and their fields are in the order of https://mcap.dev/spec.

#include "sim/recording/mcap_writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

#include "base/build.h"
#include "base/memory.h"
#include "base/text.h"

#define MAGIC "\x89MCAP0\r\n"
#define COMPRESSION "zstd"

typedef enum {
    OP_HEADER = 1,
    OP_FOOTER,
    OP_SCHEMA,
    OP_CHANNEL,
    OP_MESSAGE,
    OP_CHUNK,
    OP_MESSAGE_INDEX,
    OP_CHUNK_INDEX,
    OP_STATISTICS = 0x0B,
    OP_SUMMARY_OFFSET = 0x0E,
    OP_DATA_END
} Opcode;

// The widths of integers, which are little-endian.
typedef enum { U8 = 1, U16 = 2, U32 = 4, U64 = 8 } Width;

enum { INDEX_ENTRY_BYTES = 2 * U64, MAP_ENTRY_BYTES = U16 + U64 };

static void integer_put(char *at, Width width, uint64_t value) {
    for (size_t i = 0; i < width; i++)
        at[i] = (char)(value >> 8 * i);
}

static void integer_add(Bytes *to, Width width, uint64_t value) {
    char bytes[U64];
    integer_put(bytes, width, value);
    bytes_append(to, bytes, width);
}

static void counted_add(Bytes *to, Width width, const void *bytes, size_t size) {
    integer_add(to, width, size);
    bytes_append(to, bytes, size);
}

static void string_add(Bytes *to, const char *text) {
    counted_add(to, U32, text, strlen(text));
}

// Returns where the record's content begins, for record_close.
static size_t record_open(Bytes *to, Opcode opcode) {
    integer_add(to, U8, opcode);
    integer_add(to, U64, 0);
    return to->size;
}

static void record_close(Bytes *to, size_t content) {
    integer_put(to->bytes + content - U64, U64, to->size - content);
}

static uint32_t crc_extend(uint32_t crc, const Bytes *bytes) {
    return (uint32_t)crc32_z(crc, (const Bytef *)bytes->bytes, bytes->size);
}

uint16_t mcap_add_schema(McapWriter *writer, const char *name, const char *json_schema) {
    Bytes *to = &writer->schema_records;
    const size_t record = record_open(to, OP_SCHEMA);
    integer_add(to, U16, ++writer->schema_count); // 0 would be none
    string_add(to, name);
    string_add(to, "jsonschema");
    string_add(to, json_schema);
    record_close(to, record);
    return writer->schema_count;
}

uint16_t mcap_add_channel(McapWriter *writer, uint16_t schema, const char *topic) {
    const uint16_t id = writer->channel_count;
    APPEND(writer->channels, writer->channel_count) = (McapChannel){0};
    Bytes *to = &writer->channel_records;
    const size_t record = record_open(to, OP_CHANNEL);
    integer_add(to, U16, id);
    integer_add(to, U16, schema);
    string_add(to, topic);
    string_add(to, "json");
    integer_add(to, U32, 0); // no metadata
    record_close(to, record);
    return id;
}

static bool records_write(McapWriter *writer, Error *error) {
    Bytes *records = &writer->records;
    const bool ok = output_append(writer->output, records->bytes, records->size, error);
    if (ok) {
        writer->size += records->size;
        writer->crc = crc_extend(writer->crc, records);
    }
    records->size = 0;
    return ok;
}

// For the records in hand, and for all that mcap_finish would write after them.
static bool room_reserve(McapWriter *writer, uint64_t chunk_indexes_size, Error *error) {
    enum { OTHER_RECORDS_BYTES = 256 };
    return output_reserve(writer->output,
                          writer->records.size + writer->schema_records.size +
                              writer->channel_records.size + chunk_indexes_size +
                              (size_t)writer->channel_count * MAP_ENTRY_BYTES + OTHER_RECORDS_BYTES,
                          error);
}

bool mcap_begin(McapWriter *writer, Output *output, const char *folder, Error *error) {
    Bytes *to = &writer->records;
    writer->output = output;
    bytes_append(to, MAGIC, strlen(MAGIC));
    const size_t record = record_open(to, OP_HEADER);
    string_add(to, ""); // no profile
    string_add(to, text_format("qfleet %s", build_version).text);
    record_close(to, record);
    bytes_append(to, writer->schema_records.bytes, writer->schema_records.size);
    bytes_append(to, writer->channel_records.bytes, writer->channel_records.size);
    return output_open(&writer->chunk_indexes, path_join(folder, "chunk-indexes").text, 0, error) &&
           output_overwrite(output, "", 0, error) && room_reserve(writer, 0, error) &&
           records_write(writer, error);
}

void mcap_add_message(McapWriter *writer, uint16_t channel, uint64_t time_ns, const Bytes *json) {
    McapChannel *own = &writer->channels[channel];
    Bytes *to = &writer->chunk;
    if (!to->size)
        writer->chunk_start_ns = time_ns;
    writer->chunk_end_ns = time_ns;
    integer_add(&own->index, U64, time_ns);
    integer_add(&own->index, U64, to->size);
    const size_t record = record_open(to, OP_MESSAGE);
    integer_add(to, U16, channel);
    integer_add(to, U32, own->count + own->index.size / INDEX_ENTRY_BYTES);
    integer_add(to, U64, time_ns); // when it was logged,
    integer_add(to, U64, time_ns); // and when it was published
    bytes_append(to, json->bytes, json->size);
    record_close(to, record);
}

// Returns the size of the compressed messages.
static size_t chunk_add(McapWriter *writer) {
    enum { FASTEST_LEVEL = 1 };
    const Bytes *chunk = &writer->chunk;
    const size_t room = ZSTD_compressBound(chunk->size);
    void *compressed = memory_required(malloc(room));
    const size_t size = ZSTD_compress(compressed, room, chunk->bytes, chunk->size, FASTEST_LEVEL);
    memory_required(ZSTD_isError(size) ? NULL
                                       : compressed); // given that room, it can lack no other
    Bytes *to = &writer->records;
    const size_t record = record_open(to, OP_CHUNK);
    integer_add(to, U64, writer->chunk_start_ns);
    integer_add(to, U64, writer->chunk_end_ns);
    integer_add(to, U64, chunk->size);
    integer_add(to, U32, crc_extend(0, chunk));
    string_add(to, COMPRESSION);
    counted_add(to, U64, compressed, size);
    record_close(to, record);
    free(compressed);
    return size;
}

// Returns the map from channels to where in the file their indexes will be.
static Bytes message_indexes_add(McapWriter *writer) {
    Bytes *to = &writer->records;
    Bytes offsets = {0};
    for (uint16_t id = 0; id < writer->channel_count; id++) {
        const Bytes *index = &writer->channels[id].index;
        if (!index->size)
            continue;
        integer_add(&offsets, U16, id);
        integer_add(&offsets, U64, writer->size + to->size);
        const size_t record = record_open(to, OP_MESSAGE_INDEX);
        integer_add(to, U16, id);
        counted_add(to, U32, index->bytes, index->size);
        record_close(to, record);
    }
    return offsets;
}

// Puts the open chunk and its messages' indexes among the records, and returns its own index.
static Bytes chunk_pack(McapWriter *writer) {
    const size_t compressed_size = chunk_add(writer);
    const size_t chunk_length = writer->records.size;
    const Bytes offsets = message_indexes_add(writer);
    Bytes index = {0};
    const size_t record = record_open(&index, OP_CHUNK_INDEX);
    integer_add(&index, U64, writer->chunk_start_ns);
    integer_add(&index, U64, writer->chunk_end_ns);
    integer_add(&index, U64, writer->size);
    integer_add(&index, U64, chunk_length);
    counted_add(&index, U32, offsets.bytes, offsets.size);
    integer_add(&index, U64, writer->records.size - chunk_length);
    string_add(&index, COMPRESSION);
    integer_add(&index, U64, compressed_size);
    integer_add(&index, U64, writer->chunk.size);
    record_close(&index, record);
    free(offsets.bytes);
    return index;
}

bool mcap_close_chunk(McapWriter *writer, Error *error) {
    if (!writer->chunk.size)
        return true;
    const Bytes index = chunk_pack(writer);
    writer->has_failed = !room_reserve(writer, writer->chunk_indexes_size + index.size, error) ||
                         !output_append(&writer->chunk_indexes, index.bytes, index.size, error) ||
                         !records_write(writer, error);
    free(index.bytes);
    writer->chunk.size = writer->records.size = 0;
    if (writer->has_failed)
        return false;
    writer->chunk_indexes_size += index.size;
    if (!writer->chunk_count++)
        writer->start_ns = writer->chunk_start_ns;
    writer->end_ns = writer->chunk_end_ns;
    for (McapChannel *own = writer->channels; own < writer->channels + writer->channel_count;
         own++) {
        own->count += own->index.size / INDEX_ENTRY_BYTES;
        own->index.size = 0;
    }
    return true;
}

static bool chunk_indexes_copy(McapWriter *writer, Error *error) {
    const char *path = writer->chunk_indexes.path.text;
    FILE *file = fopen(path, "rbe");
    char part[1 << 16];
    bool ok = true;
    for (uint64_t left = writer->chunk_indexes_size; ok && left; left -= MIN(left, sizeof part)) {
        const size_t size = file ? fread(part, 1, MIN(left, sizeof part), file) : 0;
        bytes_append(&writer->records, part, size);
        ok = (size == MIN(left, sizeof part) ||
              FAIL(error, STATUS_FAILED, "cannot read %s: %s", path, strerror(errno))) &&
             records_write(writer, error);
    }
    if (file)
        fclose(file);
    return ok;
}

static void statistics_add(McapWriter *writer) {
    uint64_t messages = 0;
    for (uint16_t id = 0; id < writer->channel_count; id++)
        messages += writer->channels[id].count;
    Bytes *to = &writer->records;
    const size_t record = record_open(to, OP_STATISTICS);
    integer_add(to, U64, messages);
    integer_add(to, U16, writer->schema_count);
    integer_add(to, U32, writer->channel_count);
    integer_add(to, U32, 0); // no attachments,
    integer_add(to, U32, 0); // and no metadata
    integer_add(to, U32, writer->chunk_count);
    integer_add(to, U64, writer->start_ns);
    integer_add(to, U64, writer->end_ns);
    integer_add(to, U32, (size_t)writer->channel_count * MAP_ENTRY_BYTES);
    for (uint16_t id = 0; id < writer->channel_count; id++) {
        integer_add(to, U16, id);
        integer_add(to, U64, writer->channels[id].count);
    }
    record_close(to, record);
}

// For a group of the summary's records that begins at `*start`, which it moves on to the next.
static void summary_offset_add(Bytes *to, Opcode group, uint64_t *start, uint64_t length) {
    if (!length)
        return;
    const size_t record = record_open(to, OP_SUMMARY_OFFSET);
    integer_add(to, U8, group);
    integer_add(to, U64, *start);
    integer_add(to, U64, length);
    record_close(to, record);
    *start += length;
}

static bool summary_write(McapWriter *writer, Error *error) {
    Bytes *to = &writer->records;
    const size_t data_end = record_open(to, OP_DATA_END);
    integer_add(to, U32, writer->crc);
    record_close(to, data_end);
    if (!records_write(writer, error))
        return false;
    const uint64_t summary_start = writer->size;
    writer->crc = 0;
    bytes_append(to, writer->schema_records.bytes, writer->schema_records.size);
    bytes_append(to, writer->channel_records.bytes, writer->channel_records.size);
    if (!records_write(writer, error) || !chunk_indexes_copy(writer, error))
        return false;
    statistics_add(writer);
    const size_t statistics_size = to->size;
    uint64_t place = summary_start;
    summary_offset_add(to, OP_SCHEMA, &place, writer->schema_records.size);
    summary_offset_add(to, OP_CHANNEL, &place, writer->channel_records.size);
    summary_offset_add(to, OP_CHUNK_INDEX, &place, writer->chunk_indexes_size);
    summary_offset_add(to, OP_STATISTICS, &place, statistics_size);
    integer_add(to, U8, OP_FOOTER);
    integer_add(to, U64, 2 * U64 + U32); // its length, which its own CRC covers
    integer_add(to, U64, summary_start);
    integer_add(to, U64, place);
    integer_add(to, U32, crc_extend(writer->crc, to));
    bytes_append(to, MAGIC, strlen(MAGIC));
    return records_write(writer, error);
}

bool mcap_finish(McapWriter *writer, Error *error) {
    const bool ok = mcap_close_chunk(writer, error);
    if (writer->has_failed && !writer->output->is_file) // a pipe may have a part of that chunk
        return ok;
    return summary_write(writer, ok ? error : &(Error){0}) && ok;
}

void mcap_free(McapWriter *writer) {
    output_close(&writer->chunk_indexes);
    for (uint16_t id = 0; id < writer->channel_count; id++)
        free(writer->channels[id].index.bytes);
    free(writer->channels);
    free(writer->schema_records.bytes);
    free(writer->channel_records.bytes);
    free(writer->chunk.bytes);
    free(writer->records.bytes);
}
