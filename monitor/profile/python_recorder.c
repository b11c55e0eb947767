#include "monitor/profile/python_recorder.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "monitor/platform/process.h"

enum { LEAST_SAMPLES_PER_S = 5, MOST_SAMPLES_PER_S = 50 };
#define ATTACHING_S 0.1 // which costs more than sampling does
#define FIRST_WINDOW_S 0.3
#define LONGEST_WINDOW_S 10

static void recording_begin(PythonRecorder *recorder, Recordings *recordings) {
    const SpyTarget target = {recordings->folder, recordings->count++,
                              (int)json_get_figure(recorder->row, "pid"), recorder->samples_per_s,
                              recorder->interpreter.text};
    for (Threads threads = 0; threads < THREADS_COUNT; threads++)
        recorder->spies[threads] = py_spy_start(recordings->py_spy.text, target, threads);
    json_array_append_new(json_object_get(recorder->row, "recordings"),
                          json_pack("{sI si}", "number", (json_int_t)target.number, "samples_per_s",
                                    target.samples_per_s));
    recorder->number = target.number;
    recorder->is_stopping = false;
    recorder->since_ns = clock_now_ns();
    recorder->used_s = NAN;
}

PythonRecorder python_recorder_start(Recordings *recordings, json_t *row, const char *interpreter) {
    PythonRecorder recorder = {row, path_format("%s", interpreter),
                               .samples_per_s = MOST_SAMPLES_PER_S, .window_s = FIRST_WINDOW_S};
    json_object_set_new(row, "recordings", json_array());
    recording_begin(&recorder, recordings);
    return recorder;
}

static void recording_stop(PythonRecorder *recorder) {
    for (Threads threads = 0; !recorder->is_stopping && threads < THREADS_COUNT; threads++)
        if (recorder->spies[threads])
            kill(recorder->spies[threads], SIGINT);
    recorder->is_stopping = true;
}

// A new rate takes a new py-spy, so it must be well off the old one, and each stands for longer.
static void rate_review(PythonRecorder *recorder, double budget) {
    const double passed_s = clock_seconds_between(recorder->since_ns, clock_now_ns());
    if (passed_s < (isnan(recorder->used_s) ? ATTACHING_S : recorder->window_s))
        return;
    double used_s = 0;
    for (Threads threads = 0; threads < THREADS_COUNT; threads++) {
        Process spy = process_unknown(recorder->spies[threads]);
        if (spy.pid && isnan(recorder->used_s) && !py_spy_is_recording(spy.pid))
            return;
        process_read(spy.pid, &spy);
        used_s += spy.cpu_s;
    }
    const double affordable =
        recorder->samples_per_s * budget * passed_s / (used_s - recorder->used_s);
    const double rate = fmax(fmin(affordable, MOST_SAMPLES_PER_S), LEAST_SAMPLES_PER_S);
    recorder->since_ns = clock_now_ns();
    recorder->used_s = used_s;
    if (isnan(affordable) || fabs(log(rate / recorder->samples_per_s)) < log(1.3))
        return;
    recorder->samples_per_s = (int)rate;
    recorder->window_s = fmin(2 * recorder->window_s, LONGEST_WINDOW_S);
    recording_stop(recorder);
}

bool python_recorder_tend(PythonRecorder *recorder, Recordings *recordings, bool goes_on) {
    bool is_recording = false;
    for (Threads threads = 0; threads < THREADS_COUNT; threads++) {
        int *spy = &recorder->spies[threads];
        int status = 0;
        if (*spy && waitpid(*spy, &status, WNOHANG) != 0)
            *spy = 0;
        // py-spy also fails on a process that ends while it attaches, which is no news.
        Process target = process_unknown((int)json_get_figure(recorder->row, "pid"));
        if (status && goes_on && process_read(target.pid, &target) && target.state != 'Z')
            json_set_text(recorder->row, "failure",
                          py_spy_failure(recordings->folder, recorder->number, threads).text);
        is_recording |= *spy != 0;
    }
    if (!goes_on)
        recording_stop(recorder);
    else if (is_recording && !recorder->is_stopping)
        rate_review(recorder, recordings->budget);
    else if (!is_recording && recorder->is_stopping)
        recording_begin(recorder, recordings);
    return is_recording || goes_on;
}
