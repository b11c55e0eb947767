// Records and their fields are in the order of https://mcap.dev/spec.

#include "sim/recording/mcap_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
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

void mcap_layout_add(const McapWriter *writer, Bytes *to) {
    bytes_append(to, writer->schema_records.bytes, writer->schema_records.size);
    bytes_append(to, writer->channel_records.bytes, writer->channel_records.size);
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

bool mcap_open(McapWriter *writer, Output *output, const char *folder, Error *error) {
    writer->output = output;
    return output_open(&writer->chunk_indexes, path_join(folder, "chunk-indexes").text, 0, error);
}

bool mcap_begin(McapWriter *writer, Error *error) {
    Bytes *to = &writer->records;
    bytes_append(to, MAGIC, strlen(MAGIC));
    const size_t record = record_open(to, OP_HEADER);
    string_add(to, ""); // no profile
    string_add(to, text_format("qfleet %s", build_version).text);
    record_close(to, record);
    mcap_layout_add(writer, to);
    return output_overwrite(writer->output, "", 0, error) && room_reserve(writer, 0, error) &&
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
    // Given that room, it can fail only for lack of memory.
    memory_required(ZSTD_isError(size) ? NULL : compressed);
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

typedef struct {
    uint64_t compressed_size, size;  // of its messages
    uint64_t length, indexes_length; // of its own record, and of those that follow
    Bytes offsets;
} ChunkPlaces;

// Of the chunk that comes next in the output. It frees the offsets.
static Bytes chunk_index_make(const McapWriter *writer, ChunkPlaces places) {
    Bytes index = {0};
    const size_t record = record_open(&index, OP_CHUNK_INDEX);
    integer_add(&index, U64, writer->chunk_start_ns);
    integer_add(&index, U64, writer->chunk_end_ns);
    integer_add(&index, U64, writer->size);
    integer_add(&index, U64, places.length);
    counted_add(&index, U32, places.offsets.bytes, places.offsets.size);
    integer_add(&index, U64, places.indexes_length);
    string_add(&index, COMPRESSION);
    integer_add(&index, U64, places.compressed_size);
    integer_add(&index, U64, places.size);
    record_close(&index, record);
    free(places.offsets.bytes);
    return index;
}

// Puts the open chunk and its messages' indexes among the records, and returns its own index.
static Bytes chunk_pack(McapWriter *writer) {
    ChunkPlaces places = {chunk_add(writer), .size = writer->chunk.size};
    places.length = writer->records.size;
    places.offsets = message_indexes_add(writer);
    places.indexes_length = writer->records.size - places.length;
    return chunk_index_make(writer, places);
}

static void chunk_count(McapWriter *writer, size_t index_size) {
    writer->chunk_indexes_size += index_size;
    if (!writer->chunk_count++)
        writer->start_ns = writer->chunk_start_ns;
    writer->end_ns = writer->chunk_end_ns;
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
    chunk_count(writer, index.size);
    for (McapChannel *own = writer->channels; own < writer->channels + writer->channel_count;
         own++) {
        own->count += own->index.size / INDEX_ENTRY_BYTES;
        own->index.size = 0;
    }
    return true;
}

// Places in records, for reading them back.
enum { CONTENT_AT = U8 + U64, INDEX_ENTRIES_AT = CONTENT_AT + U16 + U32 };
enum { MESSAGE_DATA_AT = CONTENT_AT + U16 + U32 + 2 * U64 };
enum { CHUNK_END_AT = CONTENT_AT + U64, CHUNK_SIZE_AT = CHUNK_END_AT + U64 };
enum { CHUNK_CRC_AT = CHUNK_SIZE_AT + U64 };
enum { CHUNK_DATA_AT = CHUNK_CRC_AT + 2 * U32 + sizeof COMPRESSION - 1 + U64 };

static uint64_t integer_get(const char *at, Width width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)(uint8_t)at[i] << 8 * i;
    return value;
}

// 0 unless there is a whole record of that kind at `at`, of the `least` length or more.
static uint64_t record_length(const Bytes *in, uint64_t at, Opcode opcode, uint64_t least) {
    if (at + CONTENT_AT > in->size || in->bytes[at] != (char)opcode)
        return 0;
    const uint64_t content = integer_get(in->bytes + at + U8, U64);
    return content <= in->size - at - CONTENT_AT && CONTENT_AT + content >= least
               ? CONTENT_AT + content
               : 0;
}

// Takes the file's chunk at the writer's size, with its messages' indexes, as if just written.
static bool chunk_adopt(McapWriter *writer, const Bytes *file, uint64_t length, Error *error) {
    const char *chunk = file->bytes + writer->size;
    ChunkPlaces places = {length - CHUNK_DATA_AT, integer_get(chunk + CHUNK_SIZE_AT, U64),
                          .length = length};
    uint64_t at = writer->size + length;
    for (; (length = record_length(file, at, OP_MESSAGE_INDEX, INDEX_ENTRIES_AT)); at += length) {
        const uint64_t id = integer_get(file->bytes + at + CONTENT_AT, U16);
        integer_add(&places.offsets, U16, id);
        integer_add(&places.offsets, U64, at);
        places.indexes_length += length;
        if (id < writer->channel_count)
            writer->channels[id].count += (length - INDEX_ENTRIES_AT) / INDEX_ENTRY_BYTES;
    }
    writer->chunk_start_ns = integer_get(chunk + CONTENT_AT, U64);
    writer->chunk_end_ns = integer_get(chunk + CHUNK_END_AT, U64);
    const Bytes index = chunk_index_make(writer, places);
    const bool ok = output_append(&writer->chunk_indexes, index.bytes, index.size, error);
    free(index.bytes);
    chunk_count(writer, index.size);
    writer->size = at;
    return ok;
}

// False if the chunk is damaged, or has none on that channel.
static bool last_message_find(const char *chunk, uint16_t channel, Bytes *message) {
    const uint64_t compressed_size = integer_get(chunk + U8, U64) + CONTENT_AT - CHUNK_DATA_AT;
    Bytes all = {.size = integer_get(chunk + CHUNK_SIZE_AT, U64)};
    if (all.size != ZSTD_getFrameContentSize(chunk + CHUNK_DATA_AT, compressed_size))
        return false;
    all.bytes = malloc(all.size);
    const bool is_sound =
        all.bytes &&
        ZSTD_decompress(all.bytes, all.size, chunk + CHUNK_DATA_AT, compressed_size) == all.size &&
        crc_extend(0, &all) == integer_get(chunk + CHUNK_CRC_AT, U32);
    for (uint64_t at = 0, length = 0;
         is_sound && (length = record_length(&all, at, OP_MESSAGE, MESSAGE_DATA_AT)); at += length)
        if (integer_get(all.bytes + at + CONTENT_AT, U16) == channel)
            bytes_replace(message, all.bytes + at + MESSAGE_DATA_AT, length - MESSAGE_DATA_AT);
    free(all.bytes);
    return message->size;
}

static bool chunks_adopt(McapWriter *writer, const Bytes *file, const char *source, McapEnd end,
                         Bytes *message, Error *error) {
    const char *last = NULL;
    writer->size = strlen(MAGIC) + record_length(file, strlen(MAGIC), OP_HEADER, 0) +
                   writer->schema_records.size + writer->channel_records.size;
    for (uint64_t length; (!last || writer->end_ns < end.time_ns) &&
                          (length = record_length(file, writer->size, OP_CHUNK, CHUNK_DATA_AT));) {
        last = file->bytes + writer->size;
        if (!chunk_adopt(writer, file, length, error))
            return false;
    }
    if (!last || writer->end_ns != end.time_ns || writer->size < end.least_size ||
        (writer->size < file->size && file->bytes[writer->size] == OP_MESSAGE_INDEX) || // cut short
        !last_message_find(last, end.channel, message))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s lacks its last messages from before the checkpoint; resume from the file "
                    "of the checkpoint before, or remove the recording and give another name",
                    source);
    writer->crc = crc_extend(0, &(Bytes){file->bytes, .size = writer->size});
    return true;
}

bool mcap_continue(McapWriter *writer, const char *source, McapEnd end, Bytes *message,
                   Error *error) {
    const int descriptor = open(source, O_RDONLY | O_CLOEXEC);
    Bytes file = {.size = (size_t)MAX(lseek(descriptor, 0, SEEK_END), 0)};
    file.bytes = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    const bool ok = file.bytes != MAP_FAILED
                        ? chunks_adopt(writer, &file, source, end, message, error)
                        : FAIL(error, STATUS_BAD_INPUT, "cannot read %s back", source);
    if (file.bytes != MAP_FAILED)
        munmap(file.bytes, file.size);
    if (descriptor >= 0)
        close(descriptor);
    return ok && output_keep_start(writer->output, source, (off_t)writer->size, error) &&
           room_reserve(writer, writer->chunk_indexes_size, error);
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
    mcap_layout_add(writer, to);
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
