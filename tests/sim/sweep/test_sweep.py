"""qfleet sweep"""

import csv
import fcntl
import json
import os
import signal
from pathlib import Path

import pytest
from conftest import BINARY, PLAIN, ROOT, lean, output_of, wait_for
from pytest import approx
from scipy.stats import binomtest

NATIVE = "--backend=native"
GRID = [PLAIN, NATIVE, "--duration=5", "--vary=v2v.loss=0:0.3:4", "--vary=followers.headway=0.5,1"]
SLOW = [PLAIN, NATIVE, "--vary=duration=1,2,3,1e7", "--csv=out.csv"]


def table(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.mark.parametrize("backend", ["native", "opencl"])
def test_a_row_equals_the_run_of_its_point(qfleet, backend):
    varied = ["v2v.timeout=0.2,0.6", "followers.controller=ploeg,linear", "fleet.vehicles=3,12"]
    arguments = [f"--vary={axis}" for axis in varied] + ["--seeds=40", f"--backend={backend}"]
    rows = table(qfleet("sweep", "emergency-braking", *arguments).stdout)
    keys = [axis.split("=")[0] for axis in varied]
    assert [row["fleet.vehicles"] for row in rows] == ["3", "12"] * 4 and list(rows[0])[:3] == keys
    for row in rows:
        point = [f"--set={key}={row[key]}" for key in keys]
        report = qfleet.simulate(
            {"worlds": 40}, *point, "--workers=2", scenario="emergency-braking"
        )
        assert row["fingerprint"] == report["run"]["fingerprint"]
        for name, value in report["metrics"].items():
            if name.startswith(("fleet.", "v2v.")):
                assert (float(row[name]) if row[name] else None) == value, name
        assert json.loads(row["collided_worlds"]) == report["collided_worlds"]
        hits = round(40 * float(row["collision_probability"]))
        interval = [float(row[f"collision_probability_{end}"]) for end in ["low", "high"]]
        assert interval == approx(binomtest(hits, 40).proportion_ci(method="wilson"), abs=1e-12)
    assert any(0 < float(row["collision_probability"]) < 1 for row in rows)


def test_any_key_can_vary_and_contacts_at_crossings_count(qfleet):
    routes = "--vary=route.nodes=[10,4,20,13,10],[0,20,0]"
    rows = table(
        qfleet(
            "sweep",
            "studio",
            NATIVE,
            "--set=fleet.vehicles=10",
            "--duration=50",
            routes,
            "--vary=cars.2.gains.kp=0.2,0.3",
        ).stdout
    )
    assert [(row["route.nodes"], row["collision_probability"]) for row in rows[::2]] == [
        ("[10, 4, 20, 13, 10]", "1"),
        ("[0, 20, 0]", "0"),
    ]
    assert len({row["fingerprint"] for row in rows}) == 4


@pytest.mark.parametrize("name", ["it's $(a) `b` \\ é!.yaml", "-new\nline's \x1b[2J\\.yaml"])
def test_the_command_that_a_sweep_prints_replays_its_first_collision(qfleet, name):
    qfleet.write(name, (ROOT / "configs/emergency-braking.yaml").read_text())
    loss = 0.12345678901234567
    radios = f"--vary=v2v={{timeout: 0.1}},{{burst: null, loss: {loss}, timeout: 0.7}}"
    given = ["--set=name='a: \"b\"'", "--seed=4", "--duration=14", "--seeds=30", "--workers=8"]
    sweep = ["sweep", NATIVE, *given, radios, "--csv=out.csv", "--", name]
    command = qfleet(*sweep).stderr.splitlines()[-1]
    assert command.isprintable() and qfleet(*sweep).stderr.splitlines()[-1] == command  # resumed
    safe, unsafe = table((qfleet.folder / "out.csv").read_text())
    assert safe["collided_worlds"] == "[]"
    path = {"PATH": f"{Path(BINARY).parent}:{qfleet.env['PATH']}"}
    report = json.loads(output_of(qfleet.spawn(["bash", "-c", f"{command} --json"], env=path)))
    world = json.loads(unsafe["collided_worlds"])[0]
    radio = {"burst": None, "loss": loss, "timeout": 0.7}
    settings = {"seed": 4, "duration": 14, "v2v": radio, "first_world": world, "worlds": 1}
    assert report["run"]["fingerprint"] == qfleet.fingerprint(settings, "emergency-braking")
    assert report["contacts"][0]["world"] == world and report["run"]["name"] == 'a: "b"'


def test_a_range_has_round_values_and_a_file_has_what_a_pipe_does(qfleet):
    text = qfleet("sweep", *GRID).stdout
    assert [row["v2v.loss"] for row in table(text)[::2]] == ["0", "0.1", "0.2", "0.3"]
    assert qfleet("sweep", *GRID, "--csv=deep/out.csv", "--workers=3").stdout == ""
    assert (qfleet.folder / "deep/out.csv").read_text() == text


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_the_grid_whether_counted_from_0_or_1(qfleet, first):
    whole = qfleet("sweep", *GRID).stdout.splitlines()
    parts = [qfleet("sweep", *GRID, f"--shard={first + i}/3").stdout.splitlines() for i in range(3)]
    assert sorted(line for part in parts for line in part[1:]) == sorted(whole[1:])


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (
            ["--vary=v2v.loss=0,0.5,1.5"],
            65,
            "at v2v.loss=1.5: --vary v2v.loss=0,0.5,1.5: v2v.loss must be",
        ),
        (
            ["--vary=fleet.vehicles=5,30", "--vary=followers.standstill=0.3,1"],
            65,
            "at fleet.vehicles=30, followers.standstill=1",
        ),
        (["--vary=v2v.los=0,1"], 65, "did you mean 'v2v.loss'"),
        (["--vary=v2v.loss=0.1,0.10"], 65, "the same scenario as an earlier point"),
        (["--vary=duration=1,0"], 65, "needs a duration above 0"),
        (["--vary=v2v.loss=0:1"], 65, "COUNT of FROM:TO:COUNT"),
        (["--vary=v2v.loss=0:1:0.1"], 65, "must be a whole number"),
        (["--vary=seed=1:2000:2000", "--vary=v2v.loss=0:1:2000"], 65, "the limit is 1,000,000"),
        (["--vary=worlds=1,2"], 64, "--seeds"),
        (["--vary=run.workers=1,2"], 64, "changes no result"),
        (["--vary=seed=1,2", "--shard=4/3"], 64, "I of --shard"),
        ([], 64, "name a key to vary"),
    ],
)
def test_a_bad_grid_is_found_before_anything_runs(qfleet, arguments, status, message):
    assert message in qfleet("sweep", PLAIN, "--csv=out.csv", *arguments, status=status).stderr
    assert not (qfleet.folder / "out.csv").exists()


def start_slow(qfleet):
    """A sweep that has finished three points, and is at work on a fourth that does not end."""
    process = qfleet.popen("sweep", *SLOW, "--workers=1")
    path = qfleet.folder / "out.csv"
    wait_for(lambda: path.exists() and path.read_text().count("\n") == 4)
    return process, path


def test_an_interrupted_sweep_keeps_its_rows_and_resumes(qfleet):
    process, path = start_slow(qfleet)
    assert "another run or sweep is writing" in qfleet("sweep", *SLOW, status=65).stderr
    os.killpg(process.pid, signal.SIGINT)
    assert "3 of 4 points" in process.communicate()[1] and process.returncode == 130
    kept = path.read_text()
    # As a spreadsheet saves it, and with a last row that was cut short.
    path.write_bytes(("\ufeff" + kept + "5,0,0,0.3").replace("\n", "\r\n").encode())
    finer = [PLAIN, NATIVE, "--vary=duration=1,1.5,2,3,5"]
    assert "3 from before; 2 run" in qfleet("sweep", *finer, "--csv=out.csv").stderr
    assert path.read_text() == qfleet("sweep", *finer).stdout
    assert "5 from before." in qfleet("sweep", *finer, "--csv=out.csv").stderr


def test_a_worker_that_dies_fails_the_sweep_and_loses_no_row(qfleet):
    process, path = start_slow(qfleet)
    (worker,) = set(qfleet.survivors()) - {process.pid}
    os.kill(worker, signal.SIGKILL)
    assert "was killed by signal 9" in process.communicate()[1] and process.returncode == 1
    assert len(table(path.read_text())) == 3


def test_a_file_of_anything_else_is_left_as_it_is(qfleet):
    qfleet("sweep", *GRID, "--csv=out.csv")
    qfleet.write("notes.csv", "mine")
    qfleet.write("last.csv", "\n".join((qfleet.folder / "out.csv").read_text().split("\n")[:2]))
    for name, more in [
        ("out.csv", "--seeds=2"),
        ("out.csv", "--vary=seed=1,2"),
        ("notes.csv", "--fast"),
        ("last.csv", "--seeds=2"),
    ]:
        before = (qfleet.folder / name).read_text()
        assert (
            "name another file" in qfleet("sweep", *GRID, more, f"--csv={name}", status=65).stderr
        )
        assert (qfleet.folder / name).read_text() == before


RELEASED = ROOT / "tests/data/sweep-format-1.csv"
LONG_LIST = [[t / 4, 0.25 + t % 2 / 4] for t in range(60)]


def test_a_table_of_the_first_release_resumes(qfleet):
    path = qfleet.write("out.csv", RELEASED.read_text())
    wider = [word.replace("0.5,1", "0.5,1,2") for word in GRID]
    assert "8 from before; 4 run" in qfleet("sweep", *wider, "--csv=out.csv").stderr
    kept = [row for row in table(path.read_text()) if row["followers.headway"] != "2"]
    for old, new in zip(table(RELEASED.read_text()), kept, strict=True):
        assert old.items() <= new.items()


def rows_write(path, rows, columns):
    with open(path, "w") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def test_columns_are_matched_by_name_and_one_that_an_old_row_lacks_stays_empty(qfleet):
    whole = table(qfleet("sweep", *GRID).stdout)
    path = qfleet.folder / "out.csv"
    rows_write(path, whole[:5], sorted(set(whole[0]) - {"fleet.min_gap_m"}))
    errors = qfleet("sweep", *GRID, "--csv=out.csv").stderr
    assert "have no fleet.min_gap_m" in errors and "5 from before; 3 run" in errors
    assert table(path.read_text()) == [r | {"fleet.min_gap_m": ""} for r in whole[:5]] + whole[5:]
    rows_write(path, whole, [*whole[0], "my notes"])
    assert "not this sweep's columns" in qfleet("sweep", *GRID, "--csv=out.csv", status=65).stderr


def test_a_long_value_is_whole_and_one_that_the_first_release_cut_is_mended(qfleet):
    lists = [LONG_LIST, [*LONG_LIST[:-1], [20, 0.1]]]
    grid = [PLAIN, NATIVE, "--duration=1", f"--vary=leader.profile={lists[0]},{lists[1]}"]
    whole = table(qfleet("sweep", *grid).stdout)
    assert [json.loads(row["leader.profile"]) for row in whole] == lists
    cut = [row | {"leader.profile": row["leader.profile"][:511]} for row in whole]
    assert cut[0]["leader.profile"] == cut[1]["leader.profile"]
    rows_write(qfleet.folder / "out.csv", cut, list(whole[0]))
    assert "2 from before." in qfleet("sweep", *grid, "--csv=out.csv").stderr
    assert table((qfleet.folder / "out.csv").read_text()) == whole


COUNT_READS = """
    #include <unistd.h>
    void *fopen(const char *path, const char *mode) {
        if (!strcmp(path, "t.csv") && write(2, "<read>", 6) < 0)
            _exit(1);
        return ((void *(*)(const char *, const char *))dlsym(RTLD_NEXT, "fopen"))(path, mode);
    }"""


def test_a_shard_or_a_resume_resolves_few_points_and_still_refuses_a_foreign_part(qfleet):
    qfleet.write("t.csv", "x,y\n0,0\n90,0\n")
    grid = [PLAIN, NATIVE, "--set=route.file=t.csv", "--duration=0.05", "--vary=seed=1:2000:2000"]
    counting = qfleet.preload(COUNT_READS)
    assert 0 < qfleet("sweep", *grid, "--shard=7/1000", env=counting).stderr.count("<read>") < 10
    qfleet("sweep", *grid, "--csv=out.csv")
    path = qfleet.folder / "out.csv"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:-1]))
    errors = qfleet("sweep", *grid, "--csv=out.csv", env=counting).stderr
    assert "1999 from before; 1 run" in errors and 0 < errors.count("<read>") < 300
    foreign = qfleet("sweep", *grid, "--set=v2v.loss=0.5", "--shard=3/2000").stdout.splitlines()[1]
    path.write_text("".join([*lines[:3], *lines[5:1502], foreign + "\n", *lines[1502:]]))
    assert "out.csv:1501: this row" in qfleet("sweep", *grid, "--csv=out.csv", status=65).stderr


def test_a_sweep_keeps_its_lock_while_it_puts_the_rows_in_order(qfleet):
    """Another sweep is refused at the moment after each rename."""
    source = """
        #include <fcntl.h>
        #include <sys/file.h>
        #include <unistd.h>
        int rename(const char *from, const char *to) {
            const int result = ((int (*)(const char *, const char *))dlsym(RTLD_NEXT, "rename"))(
                from, to);
            const int file = open(to, O_RDONLY);
            write(2, flock(file, LOCK_EX | LOCK_NB) ? "<held>" : "<free>", 6);
            close(file);
            return result;
        }"""
    errors = qfleet("sweep", *GRID, "--csv=out.csv", env=qfleet.preload(source)).stderr
    assert "<held>" in errors and "<free>" not in errors
    with open(qfleet.folder / "out.csv") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert "is writing it" in qfleet("sweep", *GRID, "--csv=out.csv", status=65).stderr


@lean
def test_a_point_that_hangs_is_named_and_one_that_is_only_long_goes_on(qfleet):
    """The first sweep is at its last point for longer than the second is allowed to hang."""
    limit = ["--workers=1", "--set=run.timeout=0.5"]
    long = qfleet.popen("sweep", *SLOW[:-1], *limit)
    for _ in range(4):
        long.stdout.readline()
    qfleet.write(
        "loop.c",
        "GAIN(spin, 0)\nfloat control(Car *car, Gains gains) {\n"
        "    for (volatile int spin = gains.spin > 0; spin;) {}\n    return 0;\n}\n",
    )
    grid = ["--set=followers.controller.file=loop.c", "--vary=followers.gains.spin=0,1"]
    result = qfleet("sweep", PLAIN, *grid, *limit, status=1)
    assert "at followers.gains.spin=1: the point hung, " in result.stderr
    assert "Does loop.c loop for ever?" in result.stderr and len(table(result.stdout)) == 1
    long.terminate()
    assert long.wait() == 143
