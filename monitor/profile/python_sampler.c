#include "monitor/profile/python_sampler.h"

#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "comms/process/child.h"
#include "monitor/collect/programs.h"
#include "monitor/platform/host.h"
#include "monitor/profile/python_recorder.h"

#define BUDGET 0.015 // the share of a program's time that py-spy may take, if it has no spare core
#define LEAST_BUSY 0.2
#define ENDING_NS (3 * NS_PER_S)

// A Python process, from when it was first seen until it ends or runs another program.
typedef struct {
    Process process;
    char auxiliary[512];     // the kernel's vector, whose addresses change with each exec
    PythonRecorder recorder; // without a row if it is not sampled
    bool is_seen, has_ended;
} Followed;

typedef struct {
    Recordings recordings;
    int cores;
    double busy_share; // of the last moments, for which a sampled process wanted a core
    uint64_t news_ns;  // when a process was last found
    json_t *roots;
    json_t *result;
    json_t *busy;      // seconds by program, since the previous search
    double interval_s; // which was so long ago
    int program;       // that is being searched
    Followed *followed;
    size_t count;
} Sampler;

// By its script or module, where the command line has one.
static json_t *name_read(const Process *process) {
    char line[4096] = "";
    file_read_small(text_format("/proc/%d/cmdline", process->pid).text, line, sizeof line - 1);
    for (const char *word = line, *before = ""; *word; before = word, word += strlen(word) + 1)
        if (text_ends_with(word, ".py") || text_equal(before, "-m"))
            return json_text(basename(word));
    return json_text(process->name);
}

static int sampled_count(const Sampler *sampler) {
    int sampled = 0;
    for (size_t i = 0; i < sampler->count; i++)
        sampled += sampler->followed[i].recorder.row && !sampler->followed[i].has_ended;
    return sampled;
}

static void sampling_begin(Sampler *sampler, Followed *followed, const char *interpreter) {
    if (sampled_count(sampler) >= MOST_SAMPLED) {
        json_add_figure(sampler->result, "unsampled", 1);
        return;
    }
    json_t *row = json_pack("{si so si si}", "pid", followed->process.pid, "name",
                            name_read(&followed->process), "program", sampler->program, "cpu_s", 0);
    json_array_append_new(json_object_get(sampler->result, "processes"), row);
    followed->recorder = python_recorder_start(&sampler->recordings, row, interpreter);
    sampler->news_ns = clock_now_ns();
}

static void times_take(Sampler *sampler, Followed *followed, const Process *now) {
    const double cpu_s = now->cpu_s - followed->process.cpu_s;
    if (followed->recorder.row) {
        json_set_figure(followed->recorder.row, "program", sampler->program);
        json_add_figure(followed->recorder.row, "cpu_s", cpu_s);
        json_add_figure(followed->recorder.row, "span_s", sampler->interval_s);
        json_add_figure(sampler->busy, text_format("%d", sampler->program).text,
                        cpu_s + fmax(now->run_queue_s - followed->process.run_queue_s, 0));
    }
    followed->process = *now;
    followed->is_seen = true;
}

static void python_follow(Sampler *sampler, int pid) {
    char interpreter[PATH_MAX] = "";
    Followed now = {process_unknown(pid), .is_seen = true};
    if (readlink(text_format("/proc/%d/exe", pid).text, interpreter, sizeof interpreter - 1) < 0 ||
        !text_starts_with(basename(interpreter), "python") || !process_read(pid, &now.process))
        return;
    file_read_small(text_format("/proc/%d/auxv", pid).text, now.auxiliary, sizeof now.auxiliary);
    process_read_run_queue(&now.process);
    for (Followed *known = sampler->followed; known < sampler->followed + sampler->count; known++) {
        if (!known->has_ended && known->process.pid == pid &&
            known->process.start == now.process.start &&
            memcmp(known->auxiliary, now.auxiliary, sizeof now.auxiliary) == 0) {
            times_take(sampler, known, &now.process);
            return;
        }
    }
    sampling_begin(sampler, &now, interpreter);
    APPEND(sampler->followed, sampler->count) = now;
}

static bool is_root(const Sampler *sampler, int pid) {
    for (size_t i = 0; i < json_array_size(sampler->roots); i++)
        if (json_get_figure(json_array_get(sampler->roots, i), "pid") == pid)
            return true;
    return false;
}

static void descendant_visit(int pid, void *context) {
    Sampler *sampler = context;
    if (pid == getpid() || is_root(sampler, pid))
        return;
    python_follow(sampler, pid);
    process_each_child(pid, descendant_visit, sampler);
}

static void programs_search(Sampler *sampler, double interval_s) {
    json_t *roots =
        json_load_file(path_join(sampler->recordings.folder, PROGRAMS_FILE).text, 0, NULL);
    json_t *searched = json_object(); // a process may have joined twice
    json_decref(sampler->roots);
    sampler->roots = roots;
    sampler->interval_s = interval_s;
    for (size_t i = 0; i < json_array_size(roots); i++) {
        sampler->program = (int)json_get_figure(json_array_get(roots, i), "pid");
        const Text key = text_format("%d", sampler->program);
        const char *role = json_get_text(json_array_get(roots, i), "role");
        if (json_object_get(searched, key.text) || text_equal(role, role_names[ROLE_CONDUCTOR]))
            continue;
        json_object_set_new(searched, key.text, json_true());
        python_follow(sampler, sampler->program);
        process_each_child(sampler->program, descendant_visit, sampler);
    }
    json_decref(searched);
}

static void idleness_add(Sampler *sampler) {
    json_t *programs = json_object_get(sampler->result, "programs");
    const double interval_s = sampler->interval_s;
    double busy_s = 0;
    const char *key = NULL;
    const json_t *busy = NULL;
    json_object_foreach (sampler->busy, key, busy) {
        json_t *times = json_ensure_object(programs, key);
        json_add_figure(times, "span_s", interval_s);
        json_add_figure(times, "idle_s", fmax(interval_s - json_number_value(busy), 0));
        busy_s += json_number_value(busy);
    }
    sampler->busy_share +=
        (fmin(busy_s / interval_s, 1) - sampler->busy_share) * fmin(4 * interval_s, 1);
    json_object_clear(sampler->busy);
}

static void followed_tend(Sampler *sampler) {
    // To a program that is waiting, samples cost nothing.
    sampler->recordings.budget = BUDGET / fmax(sampler->busy_share, LEAST_BUSY) *
                                 fmin((double)sampler->cores / sampled_count(sampler), 1);
    for (size_t i = sampler->count; i-- > 0;) {
        Followed *followed = &sampler->followed[i];
        followed->has_ended = !followed->is_seen;
        followed->is_seen = false;
        if (followed->recorder.row
                ? !python_recorder_tend(&followed->recorder, &sampler->recordings,
                                        !followed->has_ended)
                : followed->has_ended)
            *followed = sampler->followed[--sampler->count];
    }
}

// Processes tend to start in bursts, and a recording that changes its rate is waiting for us.
static struct timespec pause_choose(const Sampler *sampler) {
    uint64_t pause_ms = clock_now_ns() < sampler->news_ns + NS_PER_S / 4 ? 25 : 100;
    for (size_t i = 0; i < sampler->count; i++)
        pause_ms = sampler->followed[i].recorder.is_stopping ? 10 : pause_ms;
    return clock_to_timespec(pause_ms * NS_PER_MS);
}

int python_sampler_main(int argc, char **argv) {
    ChildArguments arguments;
    Error error;
    if (!child_enter(argc, argv, SIGKILL, &arguments))
        return STATUS_USAGE;
    Sampler sampler = {.recordings.folder = arguments.folder,
                       .cores = host_usable_cores(),
                       .news_ns = clock_now_ns()};
    if (!py_spy_find(&sampler.recordings.py_spy, &error))
        return error.status;
    sampler.result = json_pack("{s[] s{} si}", "processes", "programs", "unsampled", 0);
    sampler.busy = json_object();
    const sigset_t stops = stop_signal_set();
    uint64_t searched_ns = clock_now_ns();
    for (bool goes_on = true; goes_on;) {
        const struct timespec pause = pause_choose(&sampler);
        goes_on = sigtimedwait(&stops, NULL, &pause) < 0;
        const uint64_t now_ns = clock_now_ns();
        programs_search(&sampler, clock_seconds_between(searched_ns, now_ns));
        idleness_add(&sampler);
        followed_tend(&sampler);
        searched_ns = now_ns;
    }
    for (; sampler.count && clock_now_ns() < searched_ns + ENDING_NS; usleep(1000))
        followed_tend(&sampler);
    const bool ok =
        json_save(sampler.result, path_join(arguments.folder, PYTHON_SAMPLES_FILE).text, &error);
    json_decref(sampler.roots);
    json_decref(sampler.result);
    json_decref(sampler.busy);
    free(sampler.followed);
    return ok ? STATUS_OK : STATUS_FAILED;
}

bool python_sampler_start(const char *folder, int *pid, Error *error) {
    *pid = 0;
    if (!py_spy_find(&(Path){0}, error))
        return false;
    Text parent = text_format("%d", getpid());
    char *arguments[] = {PROFILER_NAME, (char *)folder, parent.text, "0", NULL};
    const sigset_t stops = stop_signal_set();
    // In a group of its own, since a program may take Ctrl-C and go on.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &stops);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    const int failure = posix_spawn(pid, "/proc/self/exe", NULL, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    return !failure ||
           FAIL(error, STATUS_FAILED, "cannot start " PROFILER_NAME ": %s", strerror(failure));
}

void python_sampler_finish(int pid) {
    if (!pid || waitpid(pid, NULL, WNOHANG) != 0)
        return;
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
    waitpid(pid, NULL, 0);
}
