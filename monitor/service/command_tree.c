#include "monitor/service/command_tree.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "comms/process/child.h"
#include "comms/process/subprocess.h"
#include "monitor/collect/diagnosis.h"
#include "monitor/metrics/metrics.h"
#include "monitor/report/report.h"

enum { MOST_ENDED_LISTED = 200, EXIT_NOT_RUNNABLE = 126, EXIT_NOT_FOUND };

typedef struct {
    int pid, excluded_pid;
    Remedies open;
    bool ended;
    int wait_status;
    sigset_t signals;
    Observation observation;
    Diagnosis diagnosis;
    double earlier_cpu_s;   // of children of whatever this process was before
    double inherited_bytes; // our own high-water mark, with which the command's begins
    double largest_bytes;   // the highest mark of any one process
    pthread_t timer;
    bool has_timer;
    uint64_t ended_ns;
    TreeResult result;
} Tree;

static bool is_member(const Observation *observation, int pid) {
    for (size_t i = 0; i < observation->member_count; i++)
        if (observation->members[i].alive && observation->members[i].process.pid == pid)
            return true;
    return false;
}

static void descendant_add(int pid, void *context) {
    Tree *tree = context;
    Process process = process_unknown(pid);
    if (pid == tree->excluded_pid)
        return;
    if (!is_member(&tree->observation, pid) && process_read(pid, &process) && process.state != 'Z')
        observation_add(&tree->observation, ROLE_COMMAND, pid)->process = process;
    process_each_child(pid, descendant_add, tree);
}

// A build starts thousands of processes. Of those that have ended, the busiest stay listed.
static void ended_trim(Observation *observation) {
    for (;;) {
        Member *least = NULL;
        int ended = 0;
        Member *const end = observation->members + observation->member_count;
        for (Member *member = observation->members + 1; member < end; member++) {
            ended += !member->alive;
            if (!member->alive && (!least || member->process.cpu_s < least->process.cpu_s))
                least = member;
        }
        if (!least || ended <= MOST_ENDED_LISTED)
            return;
        memmove(least, least + 1, (size_t)(end - least - 1) * sizeof *least);
        observation->member_count--;
    }
}

static void sample_take(Tree *tree) {
    Observation *observation = &tree->observation;
    process_each_child(getpid(), descendant_add, tree);
    observation->other_cpu_s = process_children_cpu_s() - tree->earlier_cpu_s;
    observation_sample(observation, observation->latest.t_s < 1);
    for (size_t i = 0; i < observation->member_count; i++)
        tree->largest_bytes =
            fmax(tree->largest_bytes, observation->members[i].process.peak_rss_bytes);
    observation->peak_memory_bytes = fmax(observation->peak_memory_bytes, tree->largest_bytes);
    diagnosis_update(&tree->diagnosis, observation);
    ended_trim(observation);
}

// What a benchmark needs to find the report, and to take its own pauses out of the time.
static void monitor_describe(const Tree *tree) {
    const uint64_t began_ns = tree->observation.began_ns;
    json_object_set_new(json_object_get(tree->result.report, "run"), "monitor",
                        json_pack("{si sI so}", "pid", getpid(), "began_ns", (json_int_t)began_ns,
                                  "largest_rss_bytes", json_figure(tree->largest_bytes)));
    if (!tree->ended || !tree->has_timer)
        return;
    const double wall_s = clock_seconds_between(began_ns, tree->ended_ns);
    metric_set(tree->result.report, METRIC_WALL, wall_s);
    metric_set(tree->result.report, METRIC_CPU_PERCENT, 100 * tree->observation.cpu_s / wall_s);
}

static void report_write(Tree *tree) {
    TreeResult *result = &tree->result;
    report_update(result->report, &tree->observation, NULL);
    monitor_describe(tree);
    json_object_set_new(result->report, "bottlenecks",
                        findings_to_json(&tree->diagnosis.whole_run, tree->open));
    if (report_save(result->report, result->stem.text, &result->error))
        result->error.status = STATUS_OK;
}

// The kernel's mark is the highest of a process and of all the descendants that were waited for.
static void high_water_take(Tree *tree, const Process *ended, const struct rusage *usage) {
    Observation *observation = &tree->observation;
    const double bytes = 1024.0 * (double)usage->ru_maxrss;
    if (bytes <= tree->inherited_bytes)
        return;
    tree->largest_bytes = fmax(tree->largest_bytes, bytes);
    for (size_t i = 0; i < observation->member_count && !ended->has_waited; i++) {
        Process *process = &observation->members[i].process;
        if (process->pid == ended->pid && process->start == ended->start)
            process->peak_rss_bytes = fmax(process->peak_rss_bytes, bytes);
    }
}

// The last look at the command is taken while it is a zombie, when its CPU time is final.
static void children_reap(Tree *tree) {
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || !child.si_pid)
            return;
        const bool is_command = child.si_pid == tree->pid;
        if (is_command && tree->has_timer)
            pthread_join(tree->timer, NULL);
        if (is_command)
            process_read(tree->pid, &tree->observation.members[0].process);
        Process ended = process_unknown(child.si_pid);
        process_read(child.si_pid, &ended);
        struct rusage usage = {0};
        wait4(child.si_pid, is_command ? &tree->wait_status : NULL, 0, &usage);
        high_water_take(tree, &ended, &usage);
        tree->ended |= is_command;
    }
}

static void command_follow(Tree *tree) {
    uint64_t period_ns = 5 * NS_PER_MS; // at first, so that a brief command is seen too
    uint64_t sample_ns = 0;
    uint64_t save_ns = 0;
    while (!tree->ended) {
        const uint64_t now_ns = clock_now_ns();
        if (now_ns >= sample_ns) {
            sample_take(tree);
            sample_ns = now_ns + period_ns;
            period_ns = MIN(period_ns * 5 / 4, TELEMETRY_PERIOD_NS / 2);
        }
        if (now_ns >= save_ns) {
            report_write(tree);
            save_ns = now_ns + REPORT_SAVE_PERIOD_NS;
        }
        const struct timespec pause = clock_to_timespec(sample_ns - now_ns);
        siginfo_t received;
        // A terminal's signals reach the command by themselves; those sent to us are passed on.
        if (sigtimedwait(&tree->signals, &received, &pause) > 0 && received.si_signo != SIGCHLD &&
            received.si_code == SI_USER)
            kill(tree->pid, received.si_signo);
        children_reap(tree);
    }
}

// A thread of its own, since a sample takes milliseconds, and a brief command may end during one.
static void *end_time(void *context) {
    Tree *tree = context;
    siginfo_t child;
    while (waitid(P_PID, (id_t)tree->pid, &child, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
    tree->ended_ns = clock_now_ns();
    return NULL;
}

static bool command_start(Tree *tree, char **command) {
    sigset_t original;
    tree->signals = subprocess_block_signals(&original);
    prctl(PR_SET_CHILD_SUBREAPER, 1); // so that orphans stay in the tree
    tree->observation = observation_begin(clock_now_ns());
    const int failure = subprocess_start((const char *const *)command, &original, NULL, &tree->pid);
    tree->has_timer = !failure && pthread_create(&tree->timer, NULL, end_time, tree) == 0;
    Process self = process_unknown(getpid());
    process_read_details(&self);
    tree->inherited_bytes = self.peak_rss_bytes;
    tree->result.exit_status = failure == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
    return !failure || FAIL(&tree->result.error, STATUS_FAILED, "cannot run '%s': %s", command[0],
                            strerror(failure));
}

static void report_conclude(Tree *tree) {
    TreeResult *result = &tree->result;
    const int signal_number = WIFSIGNALED(tree->wait_status) ? WTERMSIG(tree->wait_status) : 0;
    result->exit_status = subprocess_exit_status(tree->wait_status);
    const Text how =
        text_format("the command %s", exit_describe(result->exit_status, signal_number).text);
    json_set_figure(json_object_get(result->report, "run"), "exit_status", result->exit_status);
    report_end(result->report, (Status)result->exit_status, result->exit_status ? how.text : NULL);
    sample_take(tree);
    report_write(tree);
}

TreeResult command_tree_run(char **command, const char *out_folder, int excluded_pid,
                            Remedies open) {
    Tree tree = {.excluded_pid = excluded_pid,
                 .open = open,
                 .largest_bytes = NAN,
                 .earlier_cpu_s = process_children_cpu_s(),
                 .result.exit_status = STATUS_BAD_INPUT};
    TreeResult *result = &tree.result;
    if (!folder_prepare(out_folder, &result->error) ||
        !report_reserve(out_folder, &result->stem, &result->error))
        return *result;
    if (!command_start(&tree, command)) {
        unlink(path_format("%s.json", result->stem.text).text);
        return *result;
    }
    result->report = report_begin(basename(command[0]));
    json_t *words = json_array();
    for (char **word = command; *word; word++)
        json_append_text(words, *word);
    json_object_set_new(json_object_get(result->report, "run"), "command", words);
    observation_add(&tree.observation, ROLE_COMMAND, tree.pid);
    command_follow(&tree);
    report_conclude(&tree);
    diagnosis_free(&tree.diagnosis);
    observation_free(&tree.observation);
    return *result;
}
