#include "sim/checkpoint/checkpoint_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

#define DRAFT_NAME ".checkpoint-draft"

struct CheckpointWriter {
    Path folder;
    int lock; // the folder itself
    Text run_id;
    Bytes beginning;

    bool has_draft;
    int draft;
    int failure; // an errno
    size_t size;
    XXH3_state_t *checksum;
};

// Not every file system has locks.
CheckpointWriter *checkpoint_writer_open(const char *folder, Error *error) {
    if (!folder_prepare(folder, error))
        return NULL;
    CheckpointWriter *writer = memory_allocate(1, sizeof *writer);
    writer->folder = path_format("%s", folder);
    writer->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    writer->checksum = memory_required(XXH3_createState());
    if (flock(writer->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return writer;
    error_fill(error, STATUS_BAD_INPUT, "another run is saving its checkpoints in %s", folder);
    checkpoint_writer_close(writer);
    return NULL;
}

void checkpoint_writer_abandon(CheckpointWriter *writer) {
    if (!writer->has_draft)
        return;
    if (writer->draft >= 0)
        close(writer->draft);
    unlink(path_join(writer->folder.text, DRAFT_NAME).text);
    writer->has_draft = false;
}

void checkpoint_writer_close(CheckpointWriter *writer) {
    if (!writer)
        return;
    checkpoint_writer_abandon(writer);
    if (writer->lock >= 0)
        close(writer->lock);
    XXH3_freeState(writer->checksum);
    free(writer->beginning.bytes);
    free(writer);
}

void checkpoint_writer_begin(CheckpointWriter *writer, const char *run_id, Bytes sections) {
    writer->run_id = text_format("%s", run_id);
    writer->beginning = sections;
}

static void draft_write(CheckpointWriter *writer, const void *bytes, size_t size) {
    if (!writer->failure && !file_write_all(writer->draft, bytes, size))
        writer->failure = errno;
    XXH3_64bits_update(writer->checksum, bytes, size);
    writer->size += size;
}

static void draft_open(CheckpointWriter *writer) {
    const Path path = path_join(writer->folder.text, DRAFT_NAME);
    const Text magic = text_format(CHECKPOINT_MAGIC "%d\n", CHECKPOINT_FORMAT);
    unlink(path.text); // of a run that was killed
    writer->has_draft = true;
    writer->draft = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    writer->failure = writer->draft < 0 ? errno : 0;
    writer->size = 0;
    XXH3_64bits_reset(writer->checksum);
    draft_write(writer, magic.text, strlen(magic.text));
    draft_write(writer, writer->beginning.bytes, writer->beginning.size);
}

void checkpoint_writer_add(CheckpointWriter *writer, const void *sections, size_t size) {
    if (!writer->has_draft)
        draft_open(writer);
    draft_write(writer, sections, size);
}

static void older_remove(const CheckpointWriter *writer, int32_t kept_tick) {
    size_t count = 0;
    CheckpointName *names = checkpoints_list(writer->folder.text, &count);
    for (size_t i = 0; i < count; i++)
        if (names[i].tick < kept_tick && text_equal(names[i].run_id, writer->run_id.text))
            unlink(names[i].path.text);
    free(names);
}

size_t checkpoint_writer_end(CheckpointWriter *writer, int32_t tick, int32_t kept_tick, json_t *end,
                             Error *error) {
    const CheckpointName name = checkpoint_name(writer->folder.text, writer->run_id.text, tick);
    Bytes last = {0};
    json_set_text(end, "kind", "end");
    json_set_figure(end, "tick", tick);
    section_append(&last, end, "", 0);
    checkpoint_writer_add(writer, last.bytes, last.size);
    free(last.bytes);
    const Text checksum = text_format("%s\n", text_hex(XXH3_64bits_digest(writer->checksum)).text);
    draft_write(writer, checksum.text, strlen(checksum.text));
    if (!writer->failure &&
        (fsync(writer->draft) != 0 ||
         rename(path_join(writer->folder.text, DRAFT_NAME).text, name.path.text) != 0))
        writer->failure = errno;
    checkpoint_writer_abandon(writer);
    if (writer->failure) {
        error_fill(error, STATUS_FAILED, "cannot write in %s: %s", writer->folder.text,
                   strerror(writer->failure));
        return 0;
    }
    fsync(writer->lock); // so that the new name outlasts a power cut, before an old one goes
    older_remove(writer, kept_tick);
    return writer->size;
}
