"""A run that is resumed gives the bits of one that never stopped."""

import json
import random
import shutil
import signal

import cities
import pinned
import pytest
from checkpoints import files_in, outcome, resume, save
from conftest import ALL, PLAIN, ROOT, lean, needs_root, sets, wait_for, with_all
from ranks import Ranks

PINS = [pin for pin in pinned.load()[1:] if not pinned.needs_opencl(pin)]
STORED = ROOT / "tests/data/checkpoints-format-1"
CRASHES = {
    "duration": 12,
    "fleet.vehicles": 8,
    "followers": {"headway": 0.05, "standstill": 0.02},
    "leader.profile": [[0, 0.8], [3, 0.8], [3.2, 0], [5, 0], [6, 0.8], [9, 0.8], [9.2, 0]],
    "sensors": {"fix_noise": 0.02, "range_noise": 0.01},
    "v2v": {"loss": 0.5, "delay": 0.22, "jitter": 0.1, "range": 3},
}


@pytest.mark.parametrize("number", range(len(PINS)) if ALL else range(len(PINS) - 1, 0, -13))
def test_a_pinned_scenario_resumes_from_any_tick_on_other_workers(qfleet, number):
    pin, dice = PINS[number], random.Random(number)
    shutil.copytree(pinned.FOLDER, qfleet.folder, dirs_exist_ok=True)
    arguments = [*pinned.arguments_of(pin), "--backend=native"]
    whole = qfleet.report(*arguments, "--workers=1")["run"]
    most = min(whole["vehicles"] * whole["worlds"], 4)
    every = f"--checkpoint-every={dice.uniform(0.2, 0.95) * whole['simulated_s']}"
    first = qfleet.report(
        *arguments, "--checkpoint=saved", every, f"--workers={dice.randint(1, most)}"
    )
    assert not pinned.differences(pin, first)
    for path in files_in(qfleet.folder / "saved"):
        report = resume(qfleet, f"--workers={dice.randint(1, most)}", source=path)
        assert report["run"]["resumed_from_tick"] == int(path.name.split("-")[1]) > 0
        assert not pinned.differences(pin, report)


@pytest.mark.parametrize(
    "worlds, before, after",
    [
        (1, ["--workers=3"], ["--workers=2", "--backend=opencl"]),
        with_all(
            1, ["--workers=2", "--backend=opencl"], ["--workers=per_vehicle", "--backend=native"]
        ),
        (50, ["--workers=1"], ["--workers=3"]),  # whole groups, with spare worlds, and none
        with_all(50, ["--workers=3"], ["--workers=1", "--backend=opencl"]),
        (600, ["--workers=1"], ["--workers=2"]),  # in several sections
    ],
)
def test_contacts_and_the_recording_are_those_of_one_run(qfleet, worlds, before, after):
    settings = CRASHES | {"worlds": worlds}
    whole = qfleet.simulate(settings, "--record=whole.csv")
    times = [contact["t_s"] for contact in qfleet.simulate(CRASHES)["contacts"]]
    assert min(times) < 7 < max(times)
    assert outcome(save(qfleet, settings, 7, "--record=cars.csv", *before)) == outcome(whole)
    assert outcome(resume(qfleet, *after)) == outcome(whole)
    assert (qfleet.folder / "cars.csv").read_bytes() == (qfleet.folder / "whole.csv").read_bytes()


@pytest.mark.parametrize("after", [["--workers=5"], with_all(["--backend=opencl"])])
def test_a_city_resumes_with_its_queues_radio_and_trips(qfleet, after):
    demand = cities.random_demand("lights", 1, 30, 20)
    demand.append(cities.flow("n", cities.NORTH, end=8, period=0.25))
    scenario = cities.write(qfleet, "lights", demand)
    settings = {"network.equipped.share": 0.5, "v2v": {"loss": 0.2, "delay": 0.3}}
    whole = qfleet.simulate(settings, "--record=a.csv", "--trips=b.csv", scenario=scenario)
    files = ["--record=cars.csv", "--trips=trips.csv", "--workers=2"]
    qfleet.simulate(settings | {"duration": 33.3}, "--checkpoint=saved", *files, scenario=scenario)
    assert outcome(resume(qfleet, "--duration=0", *after)) == outcome(whole)
    for own, its in [("cars.csv", "a.csv"), ("trips.csv", "b.csv")]:
        assert (qfleet.folder / own).read_bytes() == (qfleet.folder / its).read_bytes()
    assert outcome(resume(qfleet)) == outcome(whole)  # from where it had ended by itself


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_run_that_is_stopped_saves_the_tick_that_it_stops_at(qfleet, number, status):
    fleet = qfleet.start(
        PLAIN, *sets(CRASHES), "--backend=native", "--workers=3", "--checkpoint=saved"
    )
    fleet.wait_for_tick(5)
    fleet.process.send_signal(number)
    stopped = fleet.finish(status)["run"]
    report = resume(qfleet, "--fast")
    assert (
        report["run"]["resumed_from_tick"]
        == stopped["ticks"]
        == stopped["checkpoints"]["last_tick"]
    )
    assert outcome(report) == outcome(qfleet.simulate(CRASHES))


def test_a_resumed_run_keeps_real_time_from_its_first_tick(qfleet):
    qfleet.simulate({"duration": 500}, "--checkpoint=saved", "--checkpoint-every=500")
    metrics = resume(qfleet, "--duration=501", "--set=run.clock=realtime")["metrics"]
    assert 0.3 < metrics["throughput.realtime_factor"] < 1.1 and metrics["tick.missed"] <= 20


def test_it_goes_from_one_host_to_two_and_back(qfleet):
    save(qfleet, CRASHES, 5)
    ranks = Ranks(qfleet, 2)
    other = ranks.start_other(1)
    spread = resume(qfleet, "--workers=4", "--duration=20", *ranks.words(0))
    assert other.wait() == 0 and len(spread["hosts"]) == 2
    assert outcome(resume(qfleet, "--duration=25")) == outcome(
        qfleet.simulate(CRASHES | {"duration": 25})
    )


@lean
def test_a_checkpoint_holds_every_file_and_a_controllers_memory(qfleet):
    shutil.copytree(pinned.FOLDER, qfleet.folder / "lab")
    qfleet.write(
        "lab/s.yaml", "route: {file: eight.csv}\nfollowers: {controller: {file: integral.c}}"
    )
    settings = {"duration": 8, "leader.profile": str(qfleet.folder / "lab/speeds.csv")}
    whole = save(qfleet, settings, 5, "--backend=opencl", scenario="lab/s.yaml")
    shutil.rmtree(qfleet.folder / "lab")
    qfleet.write("lab/integral.c", "not C")
    (qfleet.folder / "saved").rename(qfleet.folder / "moved")
    report = resume(qfleet, source="moved")
    assert outcome(report) == outcome(whole) and report["run"]["inputs"] == whole["run"]["inputs"]
    assert "lab/integral.c differs from the checkpoint's copy" in report["run"]["notes"][-2]


def test_only_the_last_two_stay_and_a_new_run_leaves_them_alone(qfleet):
    run = qfleet.simulate({"duration": 3}, "--checkpoint=saved", "--checkpoint-every=0.5")["run"]
    paths = sorted((qfleet.folder / "saved").iterdir())
    assert [int(path.name.split("-")[1]) for path in paths] == [50, 60]
    assert (run["checkpoints"]["saved"], run["checkpoints"]["bytes"]) == (
        6,
        paths[1].stat().st_size,
    )
    assert "qfleet resume saved" in qfleet("run", PLAIN, "--checkpoint=saved", status=65).stderr
    assert sorted((qfleet.folder / "saved").iterdir()) == paths


def test_two_runs_cannot_share_a_folder(qfleet):
    fleet = qfleet.start(PLAIN, "--backend=native", "--checkpoint=saved", "--checkpoint-every=0.1")
    wait_for(lambda: files_in(qfleet.folder / "saved"))
    assert "another run is saving" in qfleet("run", PLAIN, "--checkpoint=saved", status=65).stderr
    fleet.interrupt()


def flip_a_bit(data, dice):
    at = dice.randrange(30, len(data))
    return data[:at] + bytes([data[at] ^ 1 << dice.randrange(8)]) + data[at + 1 :]


@pytest.mark.parametrize(
    "damage, words",
    [
        (flip_a_bit, "is damaged"),
        (lambda data, dice: data[: dice.randrange(30, len(data))], "cut short"),
        (lambda data, dice: data[:9], "is cut short"),
        (lambda data, dice: b"", "is cut short"),
        (lambda data, dice: data + b"\n", "is damaged"),
        (lambda data, dice: dice.randbytes(500), "is not a checkpoint"),
        (lambda data, dice: data.replace(b"checkpoint 1", b"checkpoint 2", 1), "newer qfleet"),
        (lambda data, dice: files_in(STORED / "platoon")[0].read_bytes(), "another run"),
    ],
)
def test_a_bad_checkpoint_is_named_and_the_one_before_is_used(qfleet, damage, words):
    whole = qfleet.simulate({"duration": 3}, "--checkpoint=saved", "--checkpoint-every=2")
    older, newer = files_in(qfleet.folder / "saved")
    newer.write_bytes(damage(newer.read_bytes(), random.Random(words)))
    shutil.copytree(qfleet.folder / "saved", qfleet.folder / "worse")
    report = resume(qfleet)
    assert outcome(report) == outcome(whole) and report["run"]["resumed_from_tick"] == 40
    assert newer.name in report["run"]["notes"][0] and words in report["run"]["notes"][0]
    (qfleet.folder / "worse" / older.name).unlink()
    errors = qfleet("resume", "worse", status=65).stderr
    assert newer.name in errors and words in errors


def test_checkpoints_of_two_runs_in_one_folder_are_not_chosen_between(qfleet):
    save(qfleet, {"duration": 3}, 2)
    shutil.copy(files_in(STORED / "platoon")[0], qfleet.folder / "saved")
    assert "are of different runs" in qfleet("resume", "saved", status=65).stderr


def test_a_stray_file_with_a_checkpoints_name_is_passed_over(qfleet):
    whole = save(qfleet, {"duration": 3}, 2)
    stray = qfleet.write("saved/checkpoint-0000000500-deadbeef.qfc", "junk")
    report = resume(qfleet)
    assert outcome(report) == outcome(whole) and stray.name in report["run"]["notes"][0]


def test_a_copy_of_a_project_goes_on_with_its_own_recording(qfleet):
    save(qfleet, {"duration": 3}, 2, "--record=cars.csv")
    whole = (qfleet.folder / "cars.csv").read_bytes()
    shutil.copytree(qfleet.folder / "saved", qfleet.folder / "copy/saved")
    elsewhere = {"cwd": qfleet.folder / "copy"}
    assert "cars.csv is not here" in qfleet("resume", "saved", status=65, **elsewhere).stderr
    shutil.copy(qfleet.folder / "cars.csv", qfleet.folder / "copy")
    resume(qfleet, "--duration=2.5", **elsewhere)
    assert (qfleet.folder / "cars.csv").read_bytes() == whole
    assert len((qfleet.folder / "copy/cars.csv").read_text().splitlines()) == 1 + 5 * 50


def test_a_shorter_duration_does_not_take_a_run_back(qfleet):
    saving = ["--checkpoint=saved", "--checkpoint-every=2", "--record=cars.csv"]
    qfleet.simulate({"duration": 3}, *saving)
    whole = (qfleet.folder / "cars.csv").read_bytes()
    assert "from the run's start" in qfleet("resume", "saved", "--duration=2.5", status=65).stderr
    assert (qfleet.folder / "cars.csv").read_bytes() == whole


def test_a_run_from_one_file_saves_only_where_it_is_told(qfleet):
    save(qfleet, {"duration": 3}, 2)
    (path,) = files_in(qfleet.folder / "saved")
    assert "saves no others" in resume(qfleet, source=path)["run"]["notes"][0]
    assert resume(qfleet, "--checkpoint=saved", source=path)["run"]["checkpoints"]["saved"] == 1


def test_a_recording_under_a_new_name_gets_the_earlier_rows_if_they_are_there(qfleet):
    save(qfleet, {"duration": 3}, 2, "--record=cars.csv")
    (path,) = files_in(qfleet.folder / "saved")
    whole = (qfleet.folder / "cars.csv").read_text()
    resume(qfleet, "--record=copy.csv", source=path)
    assert (qfleet.folder / "copy.csv").read_text() == whole
    edited = qfleet.write("cars.csv", whole.replace("0.4", "0.5", 1)).read_text()
    assert "cars.csv no longer begins as it did" in qfleet("resume", "saved", status=65).stderr
    notes = resume(qfleet, "--record=rest.csv")["run"]["notes"]
    header, *rows = (qfleet.folder / "rest.csv").read_text().splitlines()
    assert [header, *rows] == [header, *whole.splitlines()[-100:]] and "begins at 2 s" in notes[-1]
    assert (qfleet.folder / "cars.csv").read_text() == edited


@needs_root
def test_a_full_disk_costs_checkpoints_and_a_note(qfleet, small_disk):
    with pytest.raises(OSError), open(small_disk / "ballast", "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    report = qfleet.simulate(CRASHES, f"--checkpoint={small_disk}", "--checkpoint-every=4")
    assert outcome(report) == outcome(qfleet.simulate(CRASHES))
    assert (report["run"]["checkpoints"]["saved"], report["run"]["checkpoints"]["failed"]) == (0, 3)
    assert "No space left" in report["run"]["notes"][-1]
    assert [path.name for path in small_disk.iterdir()] == ["ballast"]


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["run", PLAIN, "--checkpoint=d", "--set=cars.1.controller=external"], 65, "external car"),
        (["run", PLAIN, "--checkpoint=d", "--listen=1"], 65, "--listen"),
        (["run", "merge", "--checkpoint=d", "--need-programs"], 65, "--need-programs"),
        (["run", PLAIN, "--checkpoint=d", "--record=/dev/null"], 65, "needs a plain file"),
        (["run", "/dev/null", "--checkpoint=d"], 65, "must be a plain file"),
        (["run", PLAIN, f"--checkpoint={PLAIN}"], 65, "cannot write in the folder"),
        (["run", PLAIN, "--checkpoint-every=5"], 64, "needs --checkpoint"),
        (["run", PLAIN, "--checkpoint=d", "--checkpoint-every=0"], 64, "--checkpoint-every"),
        (["resume"], 64, "name the folder"),
        (["resume", "."], 65, "holds no checkpoint"),
        (["resume", "absent"], 65, "absent"),
        (["resume", PLAIN], 65, "is not a checkpoint"),
    ],
)
def test_what_cannot_be_saved_or_resumed_is_refused_by_name(qfleet, arguments, status, words):
    assert words in qfleet(*arguments, status=status).stderr


def test_a_requeued_job_resumes_its_own_command_and_no_other(qfleet):
    whole = save(qfleet, CRASHES, 5)
    qfleet.env["SLURM_RESTART_COUNT"] = "1"
    for other in [[], sets(CRASHES | {"v2v.loss": 0.1})]:
        errors = qfleet("run", PLAIN, "--checkpoint=saved", *other, status=65).stderr
        assert "another command" in errors
    report = qfleet.simulate(CRASHES, "--checkpoint=saved", "--workers=2")
    assert report["run"]["resumed_from_tick"] == 200 and outcome(report) == outcome(whole)


@pytest.mark.parametrize("name", ["platoon", "traffic", "city"])
def test_the_checkpoints_of_format_1_resume(qfleet, name):
    """These files must never be made anew."""
    (path,) = files_in(STORED / name)
    report = resume(qfleet, "--workers=2", source=path)
    expected = json.loads((STORED / name / "results.json").read_text())
    assert report["run"]["resumed_from_tick"] > 0
    assert not pinned.differences({"results": expected}, report)
