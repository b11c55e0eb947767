"""qfleet compare, on copies of a real report whose figures are changed."""

import copy
import csv
import io
import json
import random
import shutil

import numpy as np
import pytest
from conftest import ALL, ROOT, SANITIZED
from pytest import approx
from scipy import stats

# As released with format 1. Every later version must read it.
RELEASED = ROOT / "tests/data/report-format-1.json"
REPORT = json.loads(RELEASED.read_text())
THROUGHPUT = "throughput.vehicle_steps_per_s"
EXACT = ("fleet.", "v2v.", "transport.")


def report_with(metrics=None, config=None, **run):
    report = {key: copy.deepcopy(REPORT[key]) for key in ["format", "run", "host", "metrics"]}
    report["metrics"] |= metrics or {}
    report["run"] |= run
    for section, value in (config or {}).items():
        settings = report["run"]["config"]
        settings[section] = settings[section] | value if isinstance(value, dict) else value
    return report


def side(qfleet, name, reports):
    shutil.rmtree(qfleet.folder / name, ignore_errors=True)
    for number, report in enumerate(reports):
        qfleet.write(f"{name}/performance_report_{number}.json", json.dumps(report))
    return name


def compare(qfleet, base, new, *flags):
    sides = side(qfleet, "a", base), side(qfleet, "b", new)
    result = qfleet("compare", *sides, "--json", *flags, status=None)
    document = json.loads(result.stdout, parse_constant=pytest.fail)
    assert result.returncode == {"pass": 0, "fail": 1, "warn": 2}[document["verdict"]]
    return document


def with_throughputs(values):
    return [report_with({THROUGHPUT: value}) for value in values]


def noisy_runs(generator, slowed=None):
    """Every timing has 2% noise of its own."""
    timings = {k: v for k, v in REPORT["metrics"].items() if v and not k.startswith(EXACT)}
    timings[THROUGHPUT] /= slowed or 1
    return [
        report_with({k: v * generator.gauss(1, 0.02) for k, v in timings.items()})
        for _ in range(10)
    ]


def test_identical_sides_pass_and_a_tenth_slower_fails(qfleet):
    generator = random.Random(1)
    trials = 200 if ALL and not SANITIZED else 40

    def verdicts(slowed):
        pairs = ((noisy_runs(generator), noisy_runs(generator, slowed)) for _ in range(trials))
        return [compare(qfleet, *pair)["verdict"] for pair in pairs]

    assert verdicts(None).count("pass") >= 0.95 * trials
    assert verdicts(1.1).count("fail") >= 0.95 * trials


def test_heavy_noise_alone_rarely_fails(qfleet):
    """Here the threshold is no guard, so this is the test and its correction."""
    generator = random.Random(2)
    timings = [THROUGHPUT, "tick.p50_ms", "cpu.seconds", "memory.peak_bytes"]

    def runs():
        return [
            report_with({k: generator.lognormvariate(0, 1) for k in timings}) for _ in range(10)
        ]

    assert [compare(qfleet, runs(), runs())["verdict"] for _ in range(100)].count("fail") <= 5


CASES = [
    ([1, 2, 3], [4, 5, 6]),
    ([1], [2]),
    ([5, 5, 5], [5, 5, 5, 5]),
    ([1, 2, 2, 3, 3, 3], [2, 3, 3, 4, 4, 9]),
    ([1, 1, 1, 1, 2], [1, 2, 2, 2, 2, 2, 2, 3]),
    ([7, 9, 9, 12, 15, 15, 15, 20], [9, 15]),
    ([3, 1, 4, 1, 5, 9, 2, 6, 5, 3], [5, 8, 9, 7, 9, 3, 12, 13, 8, 14]),
    (list(range(1, 11)), list(range(11, 21))),
]


@pytest.mark.parametrize("base, new", CASES)
def test_p_values_match_scipys_permutation_test_on_mid_ranks(qfleet, base, new):
    ranks = stats.rankdata(base + new)
    padded = len(base) == 1  # SciPy wants two a side; one against one is certain by inspection
    expected = (
        1
        if padded
        else stats.permutation_test(
            (ranks[: len(base)], ranks[len(base) :]),
            lambda a, b, axis: a.sum(axis=axis),
            vectorized=True,
            n_resamples=np.inf,
        ).pvalue
    )
    for a, b in [(base, new), (new, base)]:
        row = compare(qfleet, with_throughputs(a), with_throughputs(b))["metrics"][THROUGHPUT]
        assert row["p"] == approx(expected, rel=1e-9)


def test_many_runs_use_the_normal_approximation(qfleet):
    generator = random.Random(3)
    base, new = ([round(generator.gauss(mean, 5)) for _ in range(120)] for mean in [100, 101.5])
    row = compare(qfleet, with_throughputs(base), with_throughputs(new))["metrics"][THROUGHPUT]
    assert row["p"] == approx(stats.mannwhitneyu(base, new, method="asymptotic").pvalue, rel=1e-6)


def test_the_interval_is_hodges_and_lehmanns_and_the_correction_holms(qfleet):
    generator = random.Random(4)
    base, new = noisy_runs(generator), noisy_runs(generator, 1.03)
    metrics = compare(qfleet, base, new)["metrics"]
    a, b = ([report["metrics"][THROUGHPUT] for report in runs] for runs in [base, new])
    changes = sorted(y / x - 1 for x in a for y in b)
    row = metrics[THROUGHPUT]
    assert (row["low"], row["high"]) == approx((changes[23], changes[-24]))  # U = 23 in the tables
    assert row["change"] == approx(np.median(b) / np.median(a) - 1)
    family = sorted((r["p"], r["p_adjusted"]) for r in metrics.values() if r["decides"] and r["p"])
    steps = np.maximum.accumulate([p * (len(family) - i) for i, (p, _) in enumerate(family)])
    assert [adjusted for _, adjusted in family] == approx(np.minimum(steps, 1))


def paired(base, new, benchmark="1.5-7", metric=THROUGHPUT, **run):
    def marked(values, name):
        mark = {"benchmark": benchmark, "side": name, "at_once": False}
        return [
            report_with({metric: value}, pair=mark | {"number": i + 1}, **run)
            for i, value in enumerate(values)
        ]

    return marked(base, "base"), marked(new, "new")


@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("count", [2, 3, 6, 7, 12, 41])
def test_the_paired_test_matches_scipys(qfleet, count):
    generator = np.random.default_rng(count)
    base = 1000 * generator.lognormal(0, 0.5, count)
    new = base * generator.lognormal(-0.02, 0.03, count)
    changes = np.log(new / base)
    # Against constants, Yuen's test of two samples is that of one.
    trim = 0.2 if count >= 7 else 0
    test = stats.ttest_ind(changes, np.zeros(count), equal_var=False, trim=trim)
    assert trim or test.pvalue == approx(stats.ttest_rel(np.log(new), np.log(base)).pvalue)
    mean = stats.trim_mean(changes, trim)
    reach = stats.t.ppf(0.975, count - 2 * int(trim * count) - 1) * mean / test.statistic

    before, after = paired(base, new)
    row = compare(qfleet, before, after[::-1])["metrics"][THROUGHPUT]
    assert row["p"] == approx(test.pvalue, rel=1e-6)
    expected = np.expm1([mean - reach, mean, mean + reach])
    assert [row["low"], row["change"], row["high"]] == approx(expected)


def test_pairs_see_through_shared_noise_and_only_the_latest_benchmarks_count(qfleet):
    base = [1000, 1900, 700, 1400, 500, 1200]
    new = [value * (0.9 + 0.002 * i) for i, value in enumerate(base)]
    assert compare(qfleet, with_throughputs(base), with_throughputs(new))["verdict"] == "warn"
    before, after = paired(base, new, "10.0-1")
    earlier = paired(base * 3, base * 3, "9.0-2")
    document = compare(qfleet, before + earlier[0] + [report_with()], earlier[1] + after + after)
    assert document["verdict"] == "fail" and "19 runs besides" in document["notes"][0]
    assert document["pairs"] == {"count": 6, "at_once": False, "clear": True}
    assert compare(qfleet, after, before)["metrics"][THROUGHPUT]["verdict"] == "better"
    assert [compare(qfleet, before, other)["pairs"] for other in [before, earlier[1]]] == [None] * 2


@pytest.mark.parametrize(
    "ratios, verdict, clear",
    [
        ([1, 1.01, 0.99, 1], "pass", True),
        ([1, 1.01, 0.99], "pass", False),
        ([1, 1.1, 0.9, 1], "pass", False),
        ([0.8, 0.6, 1, 0.9], "warn", False),
        ([0.9, 0.88, 0.92, 0.9], "fail", False),  # enough for one look, but not for many
        ([0.9, 0.895, 0.905, 0.9], "fail", True),
    ],
)
def test_a_verdict_is_clear_only_with_evidence_to_spare(qfleet, ratios, verdict, clear):
    document = compare(qfleet, *paired([1000] * len(ratios), [1000 * r for r in ratios]))
    assert (document["verdict"], document["pairs"]["clear"]) == (verdict, clear)
    assert bool(document["advice"]) == (not clear and verdict != "fail")


def test_wall_time_decides_for_pairs_and_benchmarked_commands_alone(qfleet):
    walls = [[start + i / 100 for i in range(6)] for start in [1, 2]]

    def verdict(**run):
        sides = ([report_with({"time.wall_s": s}, **run) for s in each] for each in walls)
        return compare(qfleet, *sides)["verdict"]

    assert (verdict(), verdict(benchmarked=True)) == ("pass", "fail")
    assert compare(qfleet, *paired(*walls, metric="time.wall_s"))["verdict"] == "fail"


def test_the_order_of_files_changes_nothing(qfleet):
    generator = random.Random(5)
    base, new = noisy_runs(generator), noisy_runs(generator, 1.05)
    new[3] = report_with(config={"seed": 9}, fingerprint="00ff")
    new[7] = report_with(status="failed")
    first = compare(qfleet, base, new)
    for _ in range(5):
        assert compare(qfleet, generator.sample(base, 10), generator.sample(new, 10)) == first


@pytest.mark.parametrize(
    "factor, flags, verdict, overall",
    [
        (0.97, [], "same", "pass"),
        (0.97, ["--threshold=2"], "worse", "fail"),
        (0.9, [], "worse", "fail"),
        (1.1, [], "better", "pass"),
    ],
)
def test_a_sure_change_must_also_pass_the_threshold(qfleet, factor, flags, verdict, overall):
    base = [1000 + i for i in range(10)]
    new = [factor * value for value in base]
    document = compare(qfleet, with_throughputs(base), with_throughputs(new), *flags)
    assert (document["metrics"][THROUGHPUT]["verdict"], document["verdict"]) == (verdict, overall)


def test_a_significant_change_whose_interval_comes_near_zero_stays_unconfirmed(qfleet):
    base = [1000 + 10 * i for i in range(10)]
    document = compare(qfleet, with_throughputs(base), with_throughputs(v - 54 for v in base))
    row = document["metrics"][THROUGHPUT]
    assert row["p_adjusted"] < 0.05 and row["change"] < -0.05 and row["high"] > -0.025
    assert (row["verdict"], document["verdict"]) == ("unconfirmed", "warn")


def test_too_few_runs_are_unconfirmed_and_told_how_many_it_takes(qfleet):
    def halved(runs):
        base, new = ([start + i for i in range(runs)] for start in [1000, 500])
        return compare(qfleet, with_throughputs(base), with_throughputs(new))

    single = halved(1)
    row = single["metrics"][THROUGHPUT]
    assert (single["verdict"], row["verdict"], row["low"]) == ("warn", "unconfirmed", None)
    needed = single["runs_needed"]
    assert f"at least {needed} runs" in single["advice"] and "qfleet bench" in single["advice"]
    assert [halved(needed - 1)["verdict"], halved(needed)["verdict"]] == ["warn", "fail"]
    assert compare(qfleet, with_throughputs([500]), with_throughputs([1000]))["verdict"] == "pass"


def test_an_exact_metric_needs_one_run_and_a_zero_base_gives_an_absolute_change(qfleet):
    document = compare(qfleet, [report_with()], [report_with({"fleet.collisions": 3})])
    row = document["metrics"]["fleet.collisions"]
    assert document["verdict"] == "fail"
    assert (row["change"], row["absolute"], row["verdict"]) == (3, True, "worse")
    assert "+3" in qfleet("compare", "a", "b", status=1).stdout
    deeper = [report_with({"fleet.min_gap_m": gap}) for gap in [-0.1, -0.3]]
    assert compare(qfleet, deeper[:1], deeper[1:])["verdict"] == "fail"


def test_a_collision_in_a_few_runs_of_many_is_not_hidden(qfleet):
    new = [report_with({"fleet.collisions": count}) for count in [0] * 8 + [3, 2]]
    document = compare(qfleet, [report_with()] * 10, new)
    assert (document["verdict"], document["metrics"]["fleet.collisions"]["new"]) == ("warn", 0.5)


def test_a_run_cut_short_gets_no_credit_for_fewer_collisions(qfleet):
    base, cut = report_with({"fleet.collisions": 3}), report_with(status="interrupted")
    document = compare(qfleet, [base], [cut])
    assert document["metrics"]["fleet.collisions"]["verdict"] == "unconfirmed"
    assert "complete runs" in document["advice"]


@pytest.mark.parametrize("missed, verdict", [(2, "pass"), (30, "fail")])
def test_missed_ticks_are_judged_as_a_share_of_all_ticks(qfleet, missed, verdict):
    base = [report_with({"tick.missed": 0}, ticks=ticks) for ticks in [20, 400] * 5]
    new = [report_with({"tick.missed": missed})] * 10
    assert {compare(qfleet, runs, new)["verdict"] for runs in [base, base[::-1]]} == {verdict}


def test_a_metric_on_one_side_only_is_missing(qfleet):
    new = report_with({"cpu.seconds": None, "later.metric": 4})
    del new["metrics"]["fleet.min_gap_m"]
    document = compare(qfleet, [report_with()], [new])
    for name, absent in [
        ("cpu.seconds", "new"),
        ("fleet.min_gap_m", "new"),
        ("later.metric", "base"),
    ]:
        row = document["metrics"][name]
        assert (row["verdict"], row[absent], row["change"]) == ("missing", None, None)
    assert (
        document["verdict"] == "pass" and "cpu.seconds is on one side only" in document["notes"][1]
    )


@pytest.mark.parametrize(
    "config, verdict",
    [
        ({}, "warn"),
        ({"name": "renamed", "run": {"workers": 1}}, "warn"),
        ({"seed": 2}, "pass"),
        ({"v2v": {"loss": 0.5}}, "pass"),
    ],
)
def test_a_changed_fingerprint_warns_only_under_the_same_scenario(qfleet, config, verdict):
    document = compare(qfleet, [report_with()], [report_with(config=config, fingerprint="00ff")])
    assert (document["verdict"], document["same_results"]) == (verdict, False)
    assert len(document["config_differences"]) == len(config)


def test_an_incomplete_run_warns_and_does_not_skew_the_figures(qfleet):
    cut = report_with(
        {THROUGHPUT: 1, "fleet.rms_gap_error_m": 9}, status="interrupted", fingerprint="0"
    )
    alone = compare(qfleet, [report_with()], [cut])
    assert (alone["verdict"], alone["new"]["incomplete"]) == ("warn", 1)
    among = compare(qfleet, [report_with()], [cut, report_with()])
    assert among["reasons"] == ["a run is incomplete"] and among["same_results"]
    assert among["metrics"][THROUGHPUT]["change"] == 0


def test_real_runs_show_first_what_makes_them_unlike(qfleet):
    qfleet.write("t.csv", "x,y\n0,0\n90,0\n")
    qfleet.simulate({"route.file": "t.csv"}, "--out=one")
    qfleet.write("moved.csv", "X;Y\r\n0;0\r\n90;0\r\n")
    qfleet.simulate({"route.file": "moved.csv"}, "--out=two", "--backend=opencl")
    qfleet.write("t.csv", "x,y\n0,0\n0,90\n")
    qfleet.simulate({"route.file": "t.csv"}, "--out=three")

    text = qfleet("compare", "one", "two", status=None).stdout
    order = [
        "backend: native -> opencl",
        "did the same",
        "Control results",
        "Machine cost",
        "Verdict",
    ]
    assert sorted(order, key=text.index) == order
    same, edited = json.loads(
        qfleet("compare", "one", "two", "three", "--json", status=None).stdout
    )["comparisons"]
    assert same["same_scenario"] and same["same_results"]
    assert [row["key"] for row in edited["config_differences"]] == ["contents.route.file"]


def test_more_sides_make_a_trend_against_the_first(qfleet):
    runs = {
        name: with_throughputs(range(n, n + 6))
        for name, n in [("v1", 1000), ("v2", 1500), ("v3", 800)]
    }
    text = qfleet("compare", *(side(qfleet, *item) for item in runs.items()), status=1).stdout
    rows = [line.split() for line in text.split("Machine cost")[1].splitlines()[2:5]]
    assert [row[0] for row in rows] == ["v1", "v2", "v3"]
    assert rows[1][3:5] == ["(+49.9%", "better)"] and rows[2][3:5] == ["(-20.0%", "worse)"]


def test_users_text_stays_text_in_csv_and_markdown(qfleet):
    name = '=SUM(1,"2")|<b>*x*'
    sides = side(qfleet, name, [report_with()]), side(qfleet, "b", with_throughputs([1]))
    rows = list(csv.DictReader(io.StringIO(qfleet("compare", *sides, "--csv", status=2).stdout)))
    (row,) = (row for row in rows if row["metric"] == THROUGHPUT)
    assert (row["base_path"], row["new"], row["low"]) == ("'" + name, "1", "")
    assert float(row["change"]) < 0
    markdown = qfleet("compare", *sides, "--markdown", status=2).stdout
    assert r'=SUM(1,"2")\|\<b\>\*x\*' in markdown
    assert {line.count(" |") for line in markdown.splitlines() if line.startswith("|")} == {7}


@pytest.mark.parametrize(
    "content, message",
    [
        (RELEASED.read_text()[:900], "truncated"),
        ("", "truncated"),
        ("[1, 2]", "not a qfleet report"),
        ('{"format": 1, "cells": []}', "not a qfleet report"),
        ("<html>", "not a report"),
        (json.dumps(REPORT | {"format": 2}), "format 2 is newer"),
    ],
    ids=range(6),
)
def test_a_bad_report_is_named_alone_or_in_a_folder(qfleet, content, message):
    bad = qfleet.write("runs/performance_report_9.json", content)
    shutil.copy(RELEASED, bad.parent)
    for path in [bad, bad.parent]:
        errors = qfleet("compare", RELEASED, path, status=65).stderr
        assert errors.startswith(str(bad)) and message in errors


def test_other_files_are_passed_over_and_a_mixed_folder_is_said_to_be(qfleet):
    side(qfleet, "runs", [report_with(), report_with(config={"v2v": {"loss": 0.5}})])
    for name in ["trace.json", "history.csv", "performance_report_0.txt", "sub.json/x"]:
        qfleet.write(f"runs/{name}", "{}")
    qfleet.write("runs/renamed.json", "\ufeff" + RELEASED.read_text().replace("\n", "\r\n"))
    document = json.loads(qfleet("compare", RELEASED, "runs", "--json").stdout)
    assert document["new"]["runs"] == 3
    assert document["notes"] == ["runs mixes scenarios: its runs differ in v2v.loss"]
    assert "no reports" in qfleet("compare", RELEASED, "runs/sub.json", status=65).stderr
    assert "gone" in qfleet("compare", RELEASED, "gone", status=65).stderr
    qfleet("compare", RELEASED, status=64)


def test_a_whole_number_is_the_same_with_a_point_also_in_a_list(qfleet):
    respelt = copy.deepcopy(REPORT)
    route = respelt["run"]["config"]["route"]
    route["nodes"] = [float(node) for node in route["nodes"]]
    path = qfleet.write("respelt.json", json.dumps(respelt))
    assert json.loads(qfleet("compare", RELEASED, path, "--json").stdout)["same_scenario"]
