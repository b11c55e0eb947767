#include "bench/timeshare.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "bench/cleanup.h"
#include "comms/process/child.h"
#include "monitor/platform/host.h"
#include "monitor/platform/process.h"

// A turn is brief beside the swings of a machine's speed, and long beside the refilling of a cache.
#define TURN_NS (10 * NS_PER_MS)
#define LONG_SLEEP_NS (20 * NS_PER_MS)
#define LOOK_PERIOD_NS (2 * NS_PER_MS)
#define UNWATCHED_PERIOD_NS (100 * NS_PER_MS)

enum { LOOK_PERIOD_IN_COSTS = 20, KEPT_OUTPUT_BYTES = 16 << 10 };

// A process tree at one moment.
typedef struct {
    int *pids;
    size_t count;
    int *ready_threads; // which have a core or want one
    size_t ready;
    size_t on_disk; // threads that wait for a disk
    bool has_launcher;
} Census;

typedef struct {
    TimedRun *run;
    Subprocess process;
    Census census;
    bool is_stopped;
    uint64_t looked_ns;
    uint64_t worked_ns; // in this turn
    uint64_t slept_ns;  // since it last worked
} Side;

typedef struct {
    Side sides[2];
    int count, turn, cores;
    Watchdog watchdog;
    uint64_t kill_ns;    // once the sides have been asked to end, or else 0
    Descendants members; // of the sides, at that time
} Timeshare;

static void thread_count(int thread, void *context) {
    Census *census = context;
    char stat[1024];
    Process state = process_unknown(thread);
    if (!file_read_small(text_format("/proc/%d/task/%d/stat", thread, thread).text, stat,
                         sizeof stat) ||
        !process_parse_stat(stat, &state))
        return;
    if (state.state == 'R')
        APPEND(census->ready_threads, census->ready) = thread;
    census->on_disk += state.state == 'D';
    census->has_launcher |= text_equal(state.name, LAUNCHER_NAME);
}

static void process_count(int pid, void *context) {
    Census *census = context;
    APPEND(census->pids, census->count) = pid;
}

static void census_free(Census *census) {
    free(census->pids);
    free(census->ready_threads);
    *census = (Census){0};
}

static void census_take(Side *side) {
    Census *census = &side->census;
    census_free(census);
    process_count(side->process.pid, census);
    for (size_t i = 0; i < census->count; i++) {
        process_each_thread(census->pids[i], thread_count, census);
        process_each_child(census->pids[i], process_count, census);
        if (i == 0 && side->run->is_monitor && census->count > 1)
            census->ready = census->on_disk = 0;
    }
}

// The group takes in any process born since the census, and the census any that left the group.
static void side_signal(const Side *side, int signal_number) {
    kill(-side->process.pid, signal_number);
    for (size_t i = 0; i < side->census.count; i++)
        if (getpgid(side->census.pids[i]) != side->process.pid)
            kill(side->census.pids[i], signal_number);
}

static bool side_is_alive(const Side *side) {
    return side->run->pid && !side->run->ended_ns;
}

// A signal to a process goes to its main thread, and the others work on until that has had a core.
static void side_stop(Side *side) {
    side->is_stopped = true;
    APPEND(side->run->pauses, side->run->pause_count) = (Pause){clock_now_ns(), 0};
    for (size_t i = 0; i < side->census.ready; i++)
        syscall(SYS_tkill, side->census.ready_threads[i], SIGSTOP);
    side_signal(side, SIGSTOP);
}

static void side_continue(Side *side) {
    if (!side->is_stopped)
        return;
    side->is_stopped = false;
    side->looked_ns = side->run->pauses[side->run->pause_count - 1].to_ns = clock_now_ns();
    side_signal(side, SIGCONT);
}

// Each of two has a process group of its own, to be stopped by.
static bool side_let_run(const Timeshare *share, Side *side, Error *error) {
    side_continue(side);
    if (side->run->pid)
        return true;
    side->looked_ns = side->run->began_ns = clock_now_ns();
    const bool ok = subprocess_begin(side->run->command, share->count > 1, &side->process, error);
    side->run->pid = side->process.pid;
    watchdog_tell(share->watchdog, side->run->pid);
    return ok;
}

static void side_look(Side *side, int cores) {
    TimedRun *run = side->run;
    census_take(side);
    const Census *census = &side->census;
    const uint64_t passed_ns = clock_now_ns() - side->looked_ns;
    if (census->has_launcher && !run->launcher_ns)
        run->launcher_ns = side->looked_ns + passed_ns / 2;
    side->looked_ns += passed_ns;
    side->worked_ns += census->ready ? passed_ns : 0;
    side->slept_ns = census->ready ? 0 : side->slept_ns + passed_ns;
    run->waiting_s += census->ready || census->on_disk ? 0 : (double)passed_ns / 1e9;
    run->working_s += census->ready ? (double)passed_ns / 1e9 : 0;
    run->demand_s += fmin((double)census->ready, cores) * (double)passed_ns / 1e9;
}

static void side_reap(Side *side) {
    TimedRun *run = side->run;
    int wait_status = 0;
    struct rusage usage;
    if (!side_is_alive(side) || wait4(run->pid, &wait_status, WNOHANG, &usage) <= 0)
        return;
    side_continue(side); // it was past stopping, but what it leaves behind may not have been
    run->ended_ns = clock_now_ns();
    run->cpu_s = process_usage_cpu_s(&usage);
    run->captured =
        subprocess_end(&side->process, wait_status, run->is_monitor ? KEPT_OUTPUT_BYTES : SIZE_MAX);
}

// A side is stopped only while it works, since a sleep would run out unseen during the pause. The
// other may run during a long sleep, which saves time and lets it give up a lock that both want.
static bool turn_pass(Timeshare *share, Error *error) {
    Side *holder = &share->sides[share->turn];
    Side *other = &share->sides[!share->turn];
    if (other->run->ended_ns)
        return true;
    if (holder->run->ended_ns || holder->slept_ns >= LONG_SLEEP_NS)
        return side_let_run(share, other, error);
    const bool other_works = other->run->pid && !other->is_stopped && other->census.ready;
    const bool other_sleeps = other->run->pid && !other->is_stopped && !other_works;
    if (holder->census.ready && holder->worked_ns >= TURN_NS && !other_sleeps) {
        side_stop(holder);
        share->turn = !share->turn;
        other->worked_ns = 0;
        return side_let_run(share, other, error);
    }
    if (other_works)
        side_stop(other);
    return true;
}

static void sides_end(Timeshare *share, int signal_number) {
    share->kill_ns = share->kill_ns ? share->kill_ns : clock_now_ns() + CLEANUP_GRACE_S * NS_PER_S;
    for (Side *side = share->sides; side < share->sides + share->count; side++) {
        if (!side_is_alive(side))
            continue;
        side_continue(side);
        census_take(side);
        descendants_add(side->run->pid, &share->members);
        side_signal(side, signal_number);
        side->run->was_cut_short = true;
    }
}

// Returns how long to leave until the next look.
static uint64_t sides_look(Timeshare *share, bool watched) {
    const uint64_t used_ns = clock_thread_cpu_ns();
    for (Side *side = share->sides; side < share->sides + share->count; side++) {
        if (!side_is_alive(side) || side->is_stopped)
            continue;
        if (side->run->is_monitor)
            subprocess_forget_output(&side->process, KEPT_OUTPUT_BYTES);
        if (watched)
            side_look(side, share->cores);
    }
    return watched ? MAX(LOOK_PERIOD_NS, LOOK_PERIOD_IN_COSTS * (clock_thread_cpu_ns() - used_ns))
                   : UNWATCHED_PERIOD_NS;
}

bool timeshare_run(TimedRun *runs, int count, bool watched, Error *error) {
    Timeshare share = {{{.run = &runs[0]}, {.run = &runs[count - 1]}},
                       .count = count,
                       .cores = host_usable_cores()};
    Side *const sides = share.sides;
    sigset_t before;
    const sigset_t awaited = subprocess_block_signals(&before);
    share.watchdog = watchdog_start();
    bool ok = side_let_run(&share, &sides[0], error);
    uint64_t look_ns = clock_now_ns() + LOOK_PERIOD_NS;
    while (side_is_alive(&sides[0]) || side_is_alive(&sides[1])) {
        const uint64_t now_ns = clock_now_ns();
        const struct timespec wait = clock_to_timespec(MAX(look_ns, now_ns) - now_ns);
        const int received = sigtimedwait(&awaited, NULL, &wait);
        if (received > 0 && received != SIGCHLD) {
            ok = FAIL(error, status_of_signal(received), "interrupted");
            sides_end(&share, received);
        }
        for (int i = 0; i < count; i++)
            side_reap(&sides[i]);
        const bool is_due = clock_now_ns() >= look_ns;
        if (is_due)
            look_ns = sides_look(&share, watched) + clock_now_ns();
        if (share.kill_ns && clock_now_ns() >= share.kill_ns)
            descendants_kill(&share.members);
        if (share.kill_ns || count == 1)
            continue;
        const bool failed = runs[0].captured.status || runs[1].captured.status;
        if (!failed && (is_due || runs[0].ended_ns || runs[1].ended_ns))
            ok = turn_pass(&share, error);
        if (failed || !ok)
            sides_end(&share, SIGTERM);
    }
    descendants_kill(&share.members); // a shell's background jobs ignore SIGINT
    free(share.members.processes);
    watchdog_dismiss(share.watchdog);
    sigprocmask(SIG_SETMASK, &before, NULL);
    census_free(&sides[0].census);
    census_free(&sides[1].census);
    return ok;
}

void timed_run_free(TimedRun *run) {
    captured_free(&run->captured);
    free(run->pauses);
    run->pauses = NULL;
}

// The run read both ends of the span from its clock, so a pause lies wholly inside it or outside.
// Going by the middle of each therefore forgives a small error in `from_ns`.
double timed_run_own_s(const TimedRun *run, uint64_t from_ns, double seconds) {
    double own_s = seconds;
    for (const Pause *pause = run->pauses; pause < run->pauses + run->pause_count; pause++) {
        const double length_s = clock_seconds_between(pause->from_ns, pause->to_ns);
        const double middle_s = clock_seconds_between(from_ns, pause->from_ns) + length_s / 2;
        if (middle_s > 0 && middle_s < seconds && length_s < own_s)
            own_s -= length_s;
    }
    return own_s;
}
