#include "monitor/collect/diagnosis.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/order.h"
#include "comms/transport/link.h"
#include "monitor/collect/programs.h"

// Shares of a stretch of time from which each is a bottleneck.
#define STRAGGLING 0.2
#define STARVED 0.3
#define HELD 0.2
#define BUSY 0.7
#define LATE_TICKS 2 // one late tick is usual on a shared machine
#define GROWTH_BYTES (8.0 * (1 << 20))

// X(name): a worker's running totals.
#define TOTALS(X)                                                                                  \
    X(elapsed_s)                                                                                   \
    X(idle_s)                                                                                      \
    X(blocked_s)                                                                                   \
    X(held_s)                                                                                      \
    X(saving_s)                                                                                    \
    X(program_s)                                                                                   \
    X(kernel_s) X(launch_s) X(transfer_s) X(sampled_s) X(run_queue_s) X(stopped_s) X(missed)

#define TOTAL_MEMBER(name) double name;
typedef struct Reading {
    TOTALS(TOTAL_MEMBER)
} Reading;

// The difference between two readings of a worker.
typedef struct {
    const Member *member;
    Reading spent;
    double own_s;
} Stretch;

typedef struct {
    const Observation *observation;
    const Replies *replies; // for each member
    Stretch *stretches;     // of the workers that were at work, most own time first
    size_t count;
    double span_s;
    Findings *findings;
} Window;

static double seconds(uint64_t ns) {
    return (double)ns / 1e9;
}

// A worker that waits still speaks, so the time of one that has fallen silent is its own.
static uint64_t accounted_until_ns(const Member *worker, uint64_t now_ns) {
    const Telemetry *told = worker->telemetry;
    if (told->is_final)
        return told->last_tick_ns ? told->last_tick_ns : told->first_tick_ns;
    return MAX(told->published_ns, worker->alive ? now_ns - 2 * TELEMETRY_PERIOD_NS : 0);
}

static Reading reading_take(const Member *worker, Reading previous,
                            const Observation *observation) {
    const double now_s = observation->latest.t_s;
    const Telemetry *told = worker->telemetry;
    const Histogram *phases = told ? told->phases : NULL;
    Reading reading = {.sampled_s = now_s,
                       .run_queue_s = fmax(worker->process.run_queue_s, 0),
                       .stopped_s = previous.stopped_s};
    if (worker->process.state == 'T' || worker->process.state == 't')
        reading.stopped_s += now_s - previous.sampled_s;
    if (!told || !told->first_tick_ns)
        return reading;
    for (int kernel = 0; kernel < MAX_KERNELS; kernel++)
        reading.kernel_s += seconds(told->kernels[kernel].sum);
    reading.elapsed_s = clock_seconds_between(told->first_tick_ns,
                                              accounted_until_ns(worker, observation->sampled_ns));
    reading.idle_s = seconds(told->idle_ns);
    reading.blocked_s = seconds(told->blocked_ns);
    reading.held_s = seconds(told->held_ns);
    reading.saving_s = seconds(told->saving_ns);
    reading.program_s = seconds(told->program_ns);
    reading.launch_s = seconds(phases[PHASE_COMPUTE].sum) - reading.kernel_s;
    reading.kernel_s += seconds(phases[PHASE_CONTACTS].sum); // physics too, though on the host
    reading.transfer_s =
        seconds(phases[PHASE_SEND].sum + phases[PHASE_UPLOAD].sum + phases[PHASE_DOWNLOAD].sum);
    reading.missed = fmax(worker->missed, 0);
    return reading;
}

static Stretch stretch_between(const Member *worker, Reading from, Reading to) {
#define TOTAL_DIFFERENCE(name) .name = to.name - from.name,
    const Reading spent = {TOTALS(TOTAL_DIFFERENCE)};
    // A stopped worker says nothing, so its time is known only from outside.
    const double own_s = spent.elapsed_s - spent.idle_s - spent.blocked_s - spent.held_s -
                         spent.saving_s - spent.program_s;
    return (Stretch){worker, spent, fmax(own_s, spent.stopped_s)};
}

static int stretch_compare(const void *a, const void *b) {
    const Stretch *first = a;
    const Stretch *second = b;
    return first->spent.stopped_s != second->spent.stopped_s
               ? order_descending(first->spent.stopped_s, second->spent.stopped_s)
               : order_descending(first->own_s, second->own_s);
}

static Text worker_name(const Member *worker) {
    return text_format("worker %d (pid %d%s%s)", worker->index, worker->process.pid,
                       worker->host ? " on " : "", worker->host ? worker->host : "");
}

static Finding window_finding(const Window *window, Bottleneck kind, int pid, double lost_s,
                              Text evidence) {
    return (Finding){kind, pid, lost_s, lost_s,
                     .evidence = text_format("%.0f s after the launch, %s.",
                                             window->observation->latest.t_s, evidence.text)};
}

static void window_report(const Window *window, Bottleneck kind, int pid, double lost_s,
                          Text evidence) {
    findings_add(window->findings, window_finding(window, kind, pid, lost_s, evidence));
}

// What is no help when the fault lies in this process.
static Remedies remedies_unsuited(const Member *member) {
    const Remedies for_qfleet = REMEDY(NATIVE) | REMEDY(PROFILE_MEMORY);
    if (member->role != ROLE_PROGRAM && member->role != ROLE_COMMAND)
        return REMEDY(PROFILE_LINES);
    if (member->script) // which keeps a pace of its own, whatever the control rate
        return for_qfleet | REMEDY(CONTROLLER_FILE) | REMEDY(LOWER_CONTROL_RATE);
    return for_qfleet | REMEDY(LOWER_SCRIPT_RATE) | (member->cars ? 0 : REMEDY(CONTROLLER_FILE));
}

static Text waits_describe(const Window *window, double notable_s) {
    double waited_s = 0;
    for (size_t i = 1; i < window->count; i++)
        waited_s = fmax(waited_s, window->stretches[i].spent.blocked_s);
    return waited_s > notable_s
               ? text_format("; others waited up to %s for it", text_seconds(waited_s).text)
               : (Text){""};
}

// A crowded region is the likeliest reason for which a city's worker is slow.
static Text region_describe(const Window *window, const Member *worker) {
    double cars = 0;
    for (size_t i = 0; i < window->count; i++)
        cars += window->stretches[i].member->cars;
    return worker->has_region && cars > 0
               ? text_format(", with %s of the %s cars in its region,",
                             text_count(worker->cars).text, text_count(cars).text)
               : (Text){""};
}

static bool stragglers_find(const Window *window) {
    const Observation *observation = window->observation;
    const double notable_s =
        observation->realtime ? LATE_TICKS * observation->tick_s : STRAGGLING * window->span_s;
    const Text waits = waits_describe(window, notable_s);
    const Stretch *worst = window->stretches;
    for (const Stretch *next = worst; next < worst + window->count && next->spent.stopped_s > 0;
         next++)
        window_report(window, BOTTLENECK_STRAGGLER, next->member->process.pid, window->span_s,
                      text_format("%s was stopped by a signal%s", worker_name(next->member).text,
                                  waits.text));
    if (worst->spent.stopped_s > 0)
        return true;
    const double usual_s = window->stretches[MIN((window->count + 1) / 2, window->count - 1)].own_s;
    if (worst->own_s - usual_s < notable_s || worst->own_s < 1.5 * usual_s)
        return false;
    window_report(window, BOTTLENECK_STRAGGLER, worst->member->process.pid, worst->own_s - usual_s,
                  text_format("%s took %s%s where others took %s%s",
                              worker_name(worst->member).text, text_seconds(worst->own_s).text,
                              region_describe(window, worst->member).text,
                              text_seconds(usual_s).text, waits.text));
    return true;
}

// Returns the share of the time that the most starved worker went without a core.
static double starvation_find(const Window *window) {
    const Stretch *worst = window->stretches;
    for (const Stretch *other = worst; other < window->stretches + window->count; other++)
        worst = other->spent.run_queue_s > worst->spent.run_queue_s ? other : worst;
    const double share = fmin(worst->spent.run_queue_s / worst->spent.sampled_s, 1);
    if (share >= STARVED)
        window_report(window, BOTTLENECK_STARVATION, worst->member->process.pid,
                      share * window->span_s,
                      text_format("%s was ready to run but had no core for %.0f%% of the time",
                                  worker_name(worst->member).text, 100 * share));
    return share >= STARVED ? share : 0;
}

static bool recording_find(const Window *window) {
    double held_s = 0;
    for (size_t i = 0; i < window->count; i++)
        held_s = fmax(held_s, window->stretches[i].spent.held_s);
    if (held_s < HELD * window->span_s)
        return false;
    window_report(window, BOTTLENECK_RECORDING, window->observation->members[0].process.pid, held_s,
                  text_format("workers waited %.0f%% of the time for rows to be written",
                              100 * held_s / window->span_s));
    return true;
}

// In real time even one checkpoint explains the ticks that it outlasts.
static bool checkpoints_find(const Window *window) {
    const Observation *observation = window->observation;
    double saving_s = 0;
    for (size_t i = 0; i < window->count; i++)
        saving_s = fmax(saving_s, window->stretches[i].spent.saving_s);
    if (saving_s <
        (observation->realtime ? LATE_TICKS * observation->tick_s : HELD * window->span_s))
        return false;
    window_report(window, BOTTLENECK_CHECKPOINTS, observation->members[0].process.pid, saving_s,
                  text_format("workers spent %.0f%% of the time on checkpoints",
                              100 * fmin(saving_s / window->span_s, 1)));
    return true;
}

// Programs answer side by side, so the wait is the slowest one's. Another that is busy for most of
// the time would take its place, and is named too.
static bool programs_find(const Window *window) {
    const Observation *observation = window->observation;
    double waited_s = 0;
    double longest_s = 0;
    for (size_t i = 0; i < window->count; i++)
        waited_s = fmax(waited_s, window->stretches[i].spent.program_s);
    for (size_t i = 0; i < observation->member_count; i++)
        longest_s = fmax(longest_s, window->replies[i].held_s);
    if (longest_s <= 0 || waited_s < HELD * window->span_s)
        return false;
    for (size_t i = 0; i < observation->member_count; i++) {
        const Member *member = &observation->members[i];
        const Replies *replies = &window->replies[i];
        if (replies->held_s < fmin(longest_s, BUSY * fmax(longest_s, window->span_s)))
            continue;
        Finding finding = window_finding(
            window, BOTTLENECK_PROGRAM, member->process.pid, waited_s * replies->held_s / longest_s,
            text_format("%s %s, and workers waited %.0f%% of the time for orders",
                        member_describe(member).text, replies_describe(replies, member).text,
                        100 * fmin(waited_s / window->span_s, 1)));
        finding.unsuited = remedies_unsuited(member);
        findings_add(window->findings, finding);
    }
    return true;
}

// Full windows back up along a chain, so the one to name is that of the slowest receiver.
static void queue_find(const Window *window) {
    const Observation *observation = window->observation;
    for (const Stretch *to = window->stretches; to < window->stretches + window->count; to++) {
        for (const Stretch *from = window->stretches; from < window->stretches + window->count;
             from++) {
            const Telemetry *sender = from->member->telemetry;
            if (!sender || sender->queue_depth < CREDIT_WINDOW / 2 ||
                sender->queue_peer != (uint64_t)to->member->index)
                continue;
            const double behind_s = (double)sender->queue_depth * observation->tick_s;
            window_report(window, BOTTLENECK_QUEUE, to->member->process.pid,
                          fmin(fmax(behind_s, window->span_s / 4), to->own_s) / 2,
                          text_format("%d batches from worker %d were waiting for %s",
                                      (int)sender->queue_depth, from->member->index,
                                      worker_name(to->member).text));
            return;
        }
    }
}

// What fills the time of the busiest worker. Where nothing else explains its waits, they are the
// cost of the exchange itself.
static void work_find(const Window *window, bool waits_explained, double starved) {
    const Stretch *busiest = &window->stretches[0];
    const Reading *spent = &busiest->spent;
    const int pid = busiest->member->process.pid;
    const double transfer_s = spent->transfer_s + (waits_explained ? 0 : spent->blocked_s);
    const double work_s = spent->kernel_s + spent->launch_s + transfer_s;
    const Text name = worker_name(busiest->member);
    if (spent->stopped_s > 0 || spent->elapsed_s <= 0)
        return;
    if (window->observation->realtime && work_s < BUSY * spent->elapsed_s) {
        if (!waits_explained && starved == 0)
            window_report(
                window, BOTTLENECK_STALL, window->observation->members[0].process.pid,
                busiest->own_s,
                text_format("%s missed %.0f ticks, though it was idle for %.0f%% of the time",
                            name.text, spent->missed, 100 * spent->idle_s / spent->elapsed_s));
        return;
    }
    const double most_s = fmax(spent->kernel_s, fmax(spent->launch_s, transfer_s));
    const Bottleneck kind = most_s == spent->kernel_s ? BOTTLENECK_COMPUTE
                            : most_s == transfer_s    ? BOTTLENECK_TRANSFER
                                                      : BOTTLENECK_LAUNCH;
    // It ranks below starvation, whose waits pass for work, and below a straggler, whose work it
    // is.
    window_report(
        window, kind, pid,
        most_s * (starved > 0       ? starved / 2
                  : waits_explained ? 0.25
                                    : 1),
        text_format("%s spent %.0f%% of its time in kernels, %.0f%% launching them and %.0f%% "
                    "moving or awaiting data",
                    name.text, 100 * spent->kernel_s / spent->elapsed_s,
                    100 * spent->launch_s / spent->elapsed_s, 100 * transfer_s / spent->elapsed_s));
}

// On the fast clock something always sets the pace. In real time it matters only if ticks are late.
static bool window_is_troubled(const Window *window) {
    // A shorter run is mostly its start, and its pace says nothing.
    bool troubled = !window->observation->realtime && window->span_s >= 0.05;
    for (const Stretch *stretch = window->stretches; stretch < window->stretches + window->count;
         stretch++) {
        // Once the run should have ended, all its ticks are due and no more can be missed.
        const Member *worker = stretch->member;
        const bool is_overdue = worker->telemetry && stretch->spent.missed == 0 &&
                                worker->missed - (double)worker->telemetry->missed >= LATE_TICKS;
        troubled |=
            stretch->spent.missed >= LATE_TICKS || stretch->spent.stopped_s > 0 || is_overdue;
    }
    return troubled;
}

// A pause of the whole run falls in some workers' stretches before others', so until it has passed
// through all of them nothing can be laid at any one worker.
static bool pause_find(Diagnosis *diagnosis, const Window *window) {
    const Observation *observation = window->observation;
    int stopped = 0;
    for (size_t i = 0; i < observation->member_count; i++)
        stopped += observation->members[i].role == ROLE_WORKER &&
                   observation->members[i].process.state == 'T';
    if (observation->was_paused || (stopped > 1 && stopped == observation->workers))
        diagnosis->pause_clears = diagnosis->taken + WINDOW_SAMPLES + 1;
    if (diagnosis->taken >= diagnosis->pause_clears)
        return false;
    if (observation->realtime && window_is_troubled(window))
        window_report(window, BOTTLENECK_STALL, observation->members[0].process.pid, window->span_s,
                      text_format("ticks were missed because the whole run stood still"));
    return true;
}

static void window_judge(Window *window) {
    if (!window->count || !window_is_troubled(window))
        return;
    qsort(window->stretches, window->count, sizeof(Stretch), stretch_compare);
    const double starved = starvation_find(window);
    const bool straggling = stragglers_find(window);
    const bool recording = recording_find(window);
    const bool saving = checkpoints_find(window);
    const bool program = programs_find(window);
    if (window->observation->realtime)
        queue_find(window);
    work_find(window, straggling || recording || saving || program, starved);
}

static void workers_judge(Diagnosis *diagnosis, const Observation *observation) {
    const size_t workers = (size_t)observation->workers;
    if (!diagnosis->readings)
        diagnosis->readings = memory_allocate(workers * WINDOW_SAMPLES, sizeof(Reading));
    const size_t newest = ++diagnosis->taken;
    while (diagnosis->replies_count < observation->member_count)
        APPEND(diagnosis->replies, diagnosis->replies_count) = (Replies){0};
    for (size_t i = 0; i < observation->member_count; i++)
        replies_follow(&diagnosis->replies[i], &observation->members[i], newest);
    Window window = {observation, diagnosis->replies, memory_allocate(workers, sizeof(Stretch)),
                     .findings = &diagnosis->now};
    for (const Member *member = observation->members;
         member < observation->members + observation->member_count; member++) {
        if (member->role != ROLE_WORKER)
            continue;
        Reading *ring = diagnosis->readings + (size_t)member->index * WINDOW_SAMPLES;
        ring[newest % WINDOW_SAMPLES] =
            reading_take(member, ring[(newest - 1) % WINDOW_SAMPLES], observation);
        const Stretch stretch = stretch_between(member, ring[(newest + 1) % WINDOW_SAMPLES],
                                                ring[newest % WINDOW_SAMPLES]);
        if (stretch.spent.elapsed_s > 0 || stretch.spent.stopped_s > 0) {
            window.stretches[window.count++] = stretch;
            window.span_s =
                fmax(window.span_s, fmax(stretch.spent.elapsed_s, stretch.spent.stopped_s));
        }
    }
    if (!pause_find(diagnosis, &window))
        window_judge(&window);
    free(window.stretches);
}

static void growth_judge(const Member *member, double now_s, Findings *findings) {
    const Growth *growth = &member->growth;
    const double gained_bytes = growth->to_bytes - growth->from_bytes;
    const double over_s = growth->to_s - growth->from_s;
    // Between the rises of a slow leak, it is still a finding.
    const bool has_levelled = now_s - growth->to_s > fmax(2, 1.5 * growth->wait_s);
    if (!member->alive || growth->steady_bytes < GROWTH_BYTES || has_levelled)
        return;
    // It has lost no time yet, so it ranks last.
    findings_add(findings,
                 (Finding){BOTTLENECK_MEMORY, member->process.pid, 0, gained_bytes,
                           text_format("%s grew steadily by %s in %.0f s, to %s.",
                                       member_describe(member).text, text_bytes(gained_bytes).text,
                                       over_s, text_bytes(growth->to_bytes).text),
                           remedies_unsuited(member)});
}

void diagnosis_update(Diagnosis *diagnosis, const Observation *observation) {
    findings_clear(&diagnosis->now);
    if (observation->workers)
        workers_judge(diagnosis, observation);
    for (size_t i = 0; i < observation->member_count; i++)
        growth_judge(&observation->members[i], observation->latest.t_s, &diagnosis->now);
    for (size_t i = 0; i < diagnosis->now.count; i++)
        findings_add(&diagnosis->whole_run, diagnosis->now.items[i]);
}

void diagnosis_free(Diagnosis *diagnosis) {
    free(diagnosis->readings);
    free(diagnosis->replies);
    findings_clear(&diagnosis->now);
    findings_clear(&diagnosis->whole_run);
}
