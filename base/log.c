#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum { QUEUE_LINES = 64, LINE_BYTES = 1024 };

typedef struct {
    bool is_progress;
    char text[LINE_BYTES];
} Line;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t writer;
    Line lines[QUEUE_LINES];
    unsigned long queued, taken, dropped;
    bool running, stopping;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void line_write(const Line *line) {
    struct winsize terminal = {0};
    const bool is_terminal = ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0;
    const char *erase = is_terminal ? "\r\033[K" : "";
    // A progress line that wrapped could not be overwritten.
    const int width = terminal.ws_col ? terminal.ws_col - 1 : LINE_BYTES;
    if (!line->is_progress)
        dprintf(STDERR_FILENO, "%s%s\n", erase, line->text);
    else if (is_terminal)
        dprintf(STDERR_FILENO, "%s%.*s", erase, text_fit(line->text, width), line->text);
}

static void *queue_drain(void *unused) {
    pthread_mutex_lock(&queue.lock);
    while (!queue.stopping || queue.taken < queue.queued) {
        if (queue.taken == queue.queued) {
            pthread_cond_wait(&queue.changed, &queue.lock);
            continue;
        }
        const Line line = queue.lines[queue.taken++ % QUEUE_LINES];
        const unsigned long dropped = queue.dropped;
        queue.dropped = 0;
        pthread_mutex_unlock(&queue.lock);
        line_write(&line);
        if (dropped)
            dprintf(STDERR_FILENO, "(%lu messages dropped: standard error is slow)\n", dropped);
        pthread_mutex_lock(&queue.lock);
    }
    pthread_mutex_unlock(&queue.lock);
    return unused;
}

static void queue_add(bool is_progress, const char *format, va_list arguments) {
    Line line = {.is_progress = is_progress};
    vsnprintf(line.text, sizeof line.text, format, arguments);
    text_make_printable(line.text);
    if (!queue.running) {
        line_write(&line);
        return;
    }
    pthread_mutex_lock(&queue.lock);
    if (queue.queued - queue.taken < QUEUE_LINES)
        queue.lines[queue.queued++ % QUEUE_LINES] = line;
    else if (!is_progress)
        queue.dropped++;
    pthread_cond_signal(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
}

void log_start(void) {
    queue.stopping = false;
    queue.running = pthread_create(&queue.writer, NULL, queue_drain, NULL) == 0;
}

void log_stop(void) {
    if (!queue.running)
        return;
    pthread_mutex_lock(&queue.lock);
    queue.stopping = true;
    pthread_cond_signal(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    queue.running = pthread_timedjoin_np(queue.writer, NULL, &deadline) != 0;
}

void log_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    queue_add(false, format, arguments);
    va_end(arguments);
}

void log_progress(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    queue_add(true, format, arguments);
    va_end(arguments);
}
