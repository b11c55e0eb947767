#include "monitor/collect/observation.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

const char *const role_names[] = {"launcher", "monitor", "worker",
                                  "command",  "program", "conductor"};

Observation observation_begin(uint64_t began_ns) {
    return (Observation){.began_ns = began_ns,
                         .sampled_ns = began_ns,
                         .peak_memory_bytes = NAN,
                         .peak_heap_bytes = NAN,
                         .peak_threads = NAN};
}

void observation_free(Observation *observation) {
    for (size_t i = 0; i < observation->member_count; i++) {
        free(observation->members[i].telemetry);
        json_decref(observation->members[i].car_numbers);
        json_decref(observation->members[i].script);
    }
    free(observation->members);
    free(observation->fleet);
}

Member *observation_add(Observation *observation, Role role, int pid) {
    Member *member = &APPEND(observation->members, observation->member_count);
    *member = (Member){.role = role,
                       .index = role == ROLE_WORKER ? observation->workers++ : -1,
                       .device = -1,
                       .alive = true,
                       .process = process_unknown(pid),
                       .cpu_percent = NAN,
                       .missed = NAN,
                       .remote.round_trip_ms = NAN};
    return member;
}

double member_cpu_s(const Member *member) {
    return member->process.cpu_s +
           (member->role == ROLE_WORKER || member->rank ? member->process.children_cpu_s : 0);
}

static void member_sample(Member *member, double interval_s, bool with_pss) {
    if (member->rank) {
        if (member->remote.process.pid) {
            member->process = member->remote.process;
            member->cpu_percent = member->remote.cpu_percent;
            member->alive = member->remote.alive;
        }
        return;
    }
    const double earlier_cpu_s = fmax(member_cpu_s(member), 0);
    Process now = member->process;
    // A pid may be used again by another process.
    member->alive = member->alive && process_read(now.pid, &now) &&
                    (!member->process.start || now.start == member->process.start);
    if (member->alive) {
        now.cpu_s -= member->earlier_cpu_s;
        process_read_details(&now);
        if (with_pss || isnan(now.pss_bytes))
            process_read_pss(&now);
        else // between readings, what changes is nearly all private memory
            now.pss_bytes =
                fmax(now.pss_bytes + now.anonymous_bytes - member->process.anonymous_bytes, 0);
        member->process = now;
        member->alive = now.state != 'Z';
    }
    member->cpu_percent = 100 * (member_cpu_s(member) - earlier_cpu_s) / interval_s;
}

// A program that leaks in every step grows no more often than it steps.
static void growth_follow(Member *member, double now_s, bool settled_in) {
    enum { LONGEST_PAUSE_S = 10, LARGEST_RISE_BYTES = 2 << 20 };
    Growth *growth = &member->growth;
    const double bytes = member->process.anonymous_bytes;
    const double since_s = now_s - growth->to_s;
    const double step_s = member->steps > 0 ? member->reply_s / member->steps : 0;
    if (!settled_in || !(growth->from_bytes > 0) || since_s > fmax(LONGEST_PAUSE_S, 2 * step_s))
        *growth = (Growth){now_s, now_s, bytes, bytes, 0, 0};
    else if (bytes > growth->to_bytes && since_s > 0.8e-9 * TELEMETRY_PERIOD_NS)
        *growth =
            (Growth){growth->from_s,
                     now_s,
                     growth->from_bytes,
                     bytes,
                     growth->steady_bytes + fmin(bytes - growth->to_bytes, LARGEST_RISE_BYTES),
                     fmax(growth->wait_s, since_s)};
}

// Growth at start-up is no leak. A slow program can hold the first tick up for long, so it counts
// from its own first step.
static bool member_has_settled(const Member *member, const Observation *observation, double now_s) {
    if (!observation->workers)
        return now_s > 1;
    return member->steps > 0 ||
           (observation->fleet && (double)observation->fleet->ticks > observation->first_tick);
}

// Returns whether it has had more cars than ever, for which it may well take more memory.
static bool region_follow(Member *member) {
    if (!member->has_region || !member->telemetry)
        return false;
    const int earlier = member->peak_cars;
    member->cars = (int)member->telemetry->cars;
    member->peak_cars = (int)member->telemetry->peak_cars;
    return member->peak_cars > earlier;
}

// A tick that never ends is missed too, also by a worker that has fallen silent.
static double member_missed(const Member *member, const Observation *observation, uint64_t now_ns) {
    const Telemetry *told = member->telemetry;
    if (!observation->realtime || !told || !told->first_tick_ns)
        return NAN;
    const uint64_t grace_ns = (member->process.state == 'T' ? 1 : 3) * TELEMETRY_PERIOD_NS;
    // After our own pause, the silence may be only our not having listened.
    const uint64_t silent_ns = member->alive && !observation->was_paused ? now_ns - grace_ns : 0;
    const uint64_t known_ns =
        told->is_final ? told->gave_up_ns : MAX(told->published_ns, silent_ns);
    const double due =
        observation->first_tick +
        floor(clock_seconds_between(told->first_tick_ns, known_ns) / observation->tick_s);
    return (double)told->missed +
           fmax(fmin(due, observation->planned_ticks) - (double)told->ticks, 0);
}

static void fleet_merge(Observation *observation) {
    int heard = 0;
    for (size_t i = 0; i < observation->member_count; i++)
        heard += observation->members[i].role == ROLE_WORKER && observation->members[i].telemetry;
    if (!heard || heard < observation->workers)
        return;
    if (!observation->fleet)
        observation->fleet = memory_allocate(1, sizeof(Telemetry));
    for (size_t i = 0; i < observation->member_count; i++) {
        const Member *member = &observation->members[i];
        if (member->index == 0)
            *observation->fleet = *member->telemetry;
        else if (member->index > 0)
            telemetry_merge(observation->fleet, member->telemetry);
    }
}

typedef struct {
    uint64_t count, sum;
} Tally;

static Tally tally_of(const Histogram *histogram) {
    return (Tally){histogram->count, histogram->sum};
}

static double mean_since_ms(const Histogram *histogram, Tally earlier) {
    return (double)(histogram->sum - earlier.sum) / (double)(histogram->count - earlier.count) /
           1e6;
}

static void fleet_sample(Observation *observation, Sample *sample) {
    const Telemetry *fleet = observation->fleet;
    const Tally ticks = fleet ? tally_of(&fleet->tick) : (Tally){0};
    const Tally batches = fleet ? tally_of(&fleet->latency) : (Tally){0};
    fleet_merge(observation);
    fleet = observation->fleet;
    sample->ticks = fleet ? (double)fleet->ticks : NAN;
    sample->queue_depth = fleet ? (double)fleet->queue_depth : NAN;
    sample->tick_mean_ms = fleet ? mean_since_ms(&fleet->tick, ticks) : NAN;
    sample->latency_mean_ms = fleet ? mean_since_ms(&fleet->latency, batches) : NAN;
}

// A sum of those figures that were measured; NaN if none was.
static void figure_add(double *sum, double figure) {
    *sum = isnan(figure) ? *sum : fmax(*sum, 0) + figure;
}

void observation_sample(Observation *observation, bool thorough) {
    const uint64_t now_ns = clock_now_ns();
    const double interval_s = clock_seconds_between(observation->sampled_ns, now_ns);
    const bool with_pss = thorough || now_ns >= observation->pss_due_ns;
    observation->was_paused =
        observation->series.count && now_ns - observation->sampled_ns > 2 * TELEMETRY_PERIOD_NS;
    const uint64_t used_ns = clock_thread_cpu_ns();
    Sample sample = {.missed = NAN,
                     .t_s = clock_seconds_between(observation->began_ns, now_ns),
                     .memory_bytes = NAN,
                     .anonymous_bytes = NAN,
                     .heap_bytes = NAN,
                     .threads = NAN};
    double cpu_s = observation->other_cpu_s;
    double listed_cpu_s = 0;
    for (size_t i = 0; i < observation->member_count; i++) {
        Member *member = &observation->members[i];
        member_sample(member, interval_s, with_pss);
        const bool is_filling = region_follow(member);
        member->missed = member_missed(member, observation, now_ns);
        sample.missed = fmax(sample.missed, member->missed);
        // In a command's tree, the time of a process that has ended passes to a parent that waits.
        figure_add(&listed_cpu_s, member->process.cpu_s);
        if (member->role != ROLE_COMMAND)
            figure_add(&cpu_s, member_cpu_s(member));
        else if (member->alive)
            figure_add(&cpu_s, member->process.cpu_s + member->process.children_cpu_s);
        if (!member->alive)
            continue;
        growth_follow(member, sample.t_s,
                      !is_filling && member_has_settled(member, observation, sample.t_s));
        figure_add(&sample.memory_bytes, member->process.pss_bytes);
        figure_add(&sample.anonymous_bytes, member->process.anonymous_bytes);
        figure_add(&sample.threads, member->process.threads);
        if (member->telemetry && member->telemetry->heap.allocated)
            figure_add(&sample.heap_bytes, (double)member->telemetry->heap.allocated);
    }
    cpu_s = fmax(cpu_s, listed_cpu_s);
    if (with_pss)
        observation->pss_due_ns = now_ns + 1000 * (clock_thread_cpu_ns() - used_ns);
    sample.cpu_percent = 100 * fmax(cpu_s - observation->cpu_s, 0) / interval_s;
    fleet_sample(observation, &sample);

    observation->sampled_ns = now_ns;
    observation->cpu_s = cpu_s;
    observation->latest = sample;
    observation->peak_memory_bytes = fmax(observation->peak_memory_bytes, sample.memory_bytes);
    observation->peak_heap_bytes = fmax(observation->peak_heap_bytes, sample.heap_bytes);
    observation->peak_threads = fmax(observation->peak_threads, sample.threads);
    series_add(&observation->series, sample);
}
