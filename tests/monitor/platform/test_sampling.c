#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "base/scratch.h"
#include "check.h"
#include "monitor/collect/observation.h"
#include "monitor/platform/host.h"

static void a_name_with_spaces_and_brackets_shifts_no_field(void **state) {
    prctl(PR_SET_NAME, "a) R 1 (b) c");
    Process process = process_unknown(0);
    assert_true(process_read(getpid(), &process));
    assert_string_equal(process.name, "a) R 1 (b) c");
    assert_int_equal(process.pid, getpid());
    assert_int_equal(process.parent, getppid());
    assert_int_equal(process.state, 'R');
}

static void a_line_cut_short_changes_nothing(void **state) {
    char stat[1024];
    assert_true(file_read_small("/proc/self/stat", stat, sizeof stat));
    for (size_t length = 40; length-- > 0;) {
        stat[length] = '\0';
        Process process = process_unknown(-7);
        assert_false(process_parse_stat(stat, &process));
        assert_int_equal(process.pid, -7);
    }
}

static void processes_that_vanish_while_being_read_do_no_harm(void **state) {
    for (int trial = 0; trial < 100; trial++) {
        const int pid = fork();
        if (pid == 0)
            _exit(0);
        Observation observation = observation_begin(clock_now_ns());
        observation_add(&observation, ROLE_COMMAND, pid);
        do
            observation_sample(&observation, true);
        while (waitpid(pid, NULL, WNOHANG) == 0);
        observation_sample(&observation, true);
        assert_false(observation.members[0].alive);
        assert_true(isnan(observation.latest.memory_bytes)); // absent, and not zero
        assert_true(observation.cpu_s >= 0 && observation.cpu_s < 5);
        observation_free(&observation);
    }
}

static void a_long_series_stays_small_and_keeps_its_peak_and_mean(void **state) {
    enum { SAMPLES = 1 << 20 };
    static Series series;
    for (int i = 0; i < SAMPLES; i++)
        series_add(
            &series,
            (Sample){.t_s = i, .queue_depth = i == 777777 ? 8 : 1, .cpu_percent = i % 2 * 100});
    assert_in_range(series.count, SERIES_CAPACITY / 2, SERIES_CAPACITY);
    assert_near(series.samples[series.count - 1].t_s, SAMPLES - 1, 0);
    int peaks = 0;
    for (size_t i = 0; i < series.count; i++) {
        peaks += series.samples[i].queue_depth == 8;
        assert_near(series.samples[i].cpu_percent, 50, 1e-6);
    }
    assert_int_equal(peaks, 1);
}

static void file_put(const char *root, const char *name, const char *text) {
    const Path path = path_join(root, name);
    Error error;
    assert_true(folder_prepare(path_folder(path.text).text, &error) &&
                output_save(path.text, text, strlen(text), &error));
}

static void the_tightest_cgroup_limit_is_found_in_either_version(void **state) {
    Scratch root;
    assert_true(scratch_make(&root, &(Error){0}));
    file_put(root.path.text, "job/cpu.max", "150000 100000\n");
    file_put(root.path.text, "job/step/cpu.max", "max 100000\n");
    file_put(root.path.text, "job/step/memory.max", "1048576\n");
    file_put(root.path.text, "cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    file_put(root.path.text, "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    file_put(root.path.text, "memory/memory.limit_in_bytes", "9223372036854771712\n");
    const CgroupLimits second = cgroup_limits_read("0::/job/step\n", root.path.text);
    const CgroupLimits first =
        cgroup_limits_read("4:memory:/\n2:cpu,cpuacct:/docker/1f\n", root.path.text);
    scratch_remove(&root);
    assert_near(second.cores, 1.5, 0);
    assert_near(second.memory_bytes, 1048576, 0);
    assert_near(first.cores, 0.5, 0);
    assert_true(isnan(first.memory_bytes));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_with_spaces_and_brackets_shifts_no_field),
        cmocka_unit_test(a_line_cut_short_changes_nothing),
        cmocka_unit_test(processes_that_vanish_while_being_read_do_no_harm),
        cmocka_unit_test(a_long_series_stays_small_and_keeps_its_peak_and_mean),
        cmocka_unit_test(the_tightest_cgroup_limit_is_found_in_either_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
