"""--record FILE.mcap, read by the `mcap` package and held against Foxglove's own definitions."""

import collections
import fcntl
import io
import json
import math
import os
import re
import resource
import signal
import struct
import sys
import zlib

import numpy as np
import pytest
import zstandard
from conftest import PLAIN, ROOT, needs_root, only_with_all, output_of, sets, wait_for, with_all
from google.protobuf.descriptor import FieldDescriptor
from mcap.reader import NonSeekingReader, make_reader
from pytest import approx
from ranks import Ranks

WALLS = {"walls": [[3, -1, 3, 1]], "boxes": [[1, 2, 0.5, 0.3, 0]]}
PLATOON = {
    "duration": 6,
    "worlds": 40,
    "route.circle": 4,
    "fleet.vehicles": 3,
    "obstacles": WALLS,
    "sensors": {"fix_noise": 0.01, "lidar": {"beams": 20, "rate": 30, "noise": 0.01}},
    "cars": {2: {"sensors": {"lidar": {"beams": 0}}}},
    "v2v.jitter": 0.05,
}
TRAFFIC = {
    "duration": 16,
    "network.map": "sdcs",
    "traffic": [{"nodes": [0, 2], "depart": 1}, {"roam": True, "vehicles": 2}],
    "sensors.lidar": {"beams": 12, "rate": 7},
}
ENDLESS = ["race-track", "--backend=native", "--workers=2", "--duration=0"]


def refuse_word(word):
    raise ValueError(f"{word} is not JSON")


def entries(reader):
    return [(c.topic, m.log_time, m.data) for _, c, m in reader.iter_messages(log_time_order=False)]


def indexes_check(data, summary):
    """The `mcap` package reads neither these indexes nor the summary's CRC."""
    start, offsets, crc = struct.unpack("<QQI", data[-28:-8])
    assert zlib.crc32(data[start:-12]) == crc
    for _, _, group, place, length in struct.iter_unpack("<BQBQQ", data[offsets:-37]):
        assert (data[place], place) == (group, start)
        start += length
    assert start == offsets
    counts = collections.Counter()
    for chunk in summary.chunk_indexes:
        end = chunk.chunk_start_offset + chunk.chunk_length
        records = zstandard.decompress(data[end - chunk.compressed_size : end])
        assert data[end + chunk.message_index_length] in (0x06, 0x0F)  # a chunk, or the data's end
        for channel, place in chunk.message_index_offsets.items():
            *head, size = struct.unpack_from("<BxxxxxxxxHI", data, place)
            assert head == [0x07, channel]
            for time, at in struct.iter_unpack("<QQ", data[place + 15 : place + 15 + size]):
                assert struct.unpack_from("<B8xH4xQ", records, at) == (0x05, channel, time)
                assert chunk.message_start_time <= time <= chunk.message_end_time
                counts[channel] += 1
    assert counts == collections.Counter(summary.statistics.channel_message_counts)


def read(path):
    """For each topic, its messages by their time in seconds. The file must be whole."""
    data = path.read_bytes()
    reader = make_reader(io.BytesIO(data), validate_crcs=True)
    messages = entries(reader)
    assert messages == entries(NonSeekingReader(io.BytesIO(data), validate_crcs=True))
    summary = reader.get_summary()
    indexes_check(data, summary)
    statistics = summary.statistics
    assert statistics.message_count == len(messages)
    assert (statistics.message_start_time, statistics.message_end_time) == (0, messages[-1][1])
    topics = collections.defaultdict(dict)
    for topic, time, text in messages:
        topics[topic][time / 1e9] = json.loads(text, parse_constant=refuse_word)
    return dict(topics)


def record(qfleet, settings, *arguments, name="run.mcap"):
    report = qfleet.simulate(settings, f"--record={name}", *arguments)
    return report, qfleet.folder / name


def flat(position, rotation):
    assert position["z"] == rotation["x"] == rotation["y"] == 0
    return position["x"], position["y"], 2 * math.atan2(rotation["z"], rotation["w"])


@pytest.mark.parametrize("settings", [PLATOON, TRAFFIC])
def test_poses_frames_and_states_are_those_of_the_csv_recording(qfleet, settings):
    plain, cars = qfleet.record(settings)
    report, path = record(qfleet, settings)
    assert report["run"]["fingerprint"] == plain["run"]["fingerprint"]
    topics = read(path)
    for car, rows in enumerate(cars):
        assert topics[f"/car_{car}/state"] == {row["t"]: row for row in rows}
        assert list(topics[f"/car_{car}/pose"]) == [row["t"] for row in rows]
        for row in rows:
            expected = approx((row["x"], row["y"], row["heading"]), abs=1e-6)
            message = topics[f"/car_{car}/pose"][row["t"]]
            assert flat(*message["pose"].values()) == expected
            assert message["timestamp"]["sec"] + message["timestamp"]["nsec"] / 1e9 == approx(
                row["t"]
            )
            frames = {f["child_frame_id"]: f for f in topics["/tf"][row["t"]]["transforms"]}
            frame = frames[f"car_{car}"]
            assert flat(frame["translation"], frame["rotation"]) == expected
            assert frame["parent_frame_id"] == message["frame_id"] == "map"


def test_bodies_come_and_go_with_their_cars_and_the_roads_lie_under_them(qfleet):
    topics = read(record(qfleet, TRAFFIC)[1])
    times = list(topics["/car_0/state"])
    shown = {t: [e["frame_id"] for e in m["entities"]] for t, m in topics["/cars"].items()}
    others = ["car_1", "car_2"]
    assert shown == {0: others, times[0]: ["car_0", *others], round(times[-1] + 0.05, 2): others}
    assert times[0] <= min(topics["/car_0/scan"]) < max(topics["/car_0/scan"]) < times[-1] + 0.05
    size = topics["/cars"][0]["entities"][0]["cubes"][0]["size"]
    assert (size["x"], size["y"]) == (0.425, 0.192)
    for state in topics["/car_1/state"].values():
        off_m = distance_to(lines_of(topics, "roads"), state["x"], state["y"])
        assert off_m < abs(state["cross_track"]) + 0.01


def lines_of(topics, name):
    (lines,) = next(e["lines"] for e in topics["/map"][0]["entities"] if e["id"] == name)
    assert lines["type"] == 2  # a list of pairs
    return np.array([complex(p["x"], p["y"]) for p in lines["points"]]).reshape(-1, 2)


def distance_to(lines, x, y):
    point, along = complex(x, y) - lines[:, 0], lines[:, 1] - lines[:, 0]
    share = np.clip((point * along.conj()).real / np.maximum(abs(along) ** 2, 1e-12), 0, 1)
    return abs(point - share * along).min()


def test_scans_drawn_as_a_viewer_would_lie_on_the_walls_of_an_occupancy_map(qfleet):
    lidar = {"beams": 30, "fov": 4, "rate": 30, "offset": [0.2, -0.05]}
    settings = {"duration": 1, "fleet.vehicles": 1, "fleet.initial_speed": 3}
    settings["sensors.lidar"] = lidar | {"noise": 0}
    qfleet.simulate(settings, "--record=run.mcap", scenario="race-track")
    topics = read(qfleet.folder / "run.mcap")
    walls = lines_of(topics, "walls")
    assert len(topics["/car_0/scan"]) == 30
    for time, scan in topics["/car_0/scan"].items():
        (frame,) = topics["/tf"][time]["transforms"]
        assert scan["frame_id"] == frame["child_frame_id"]
        x, y, heading = flat(frame["translation"], frame["rotation"])
        assert distance_to(lines_of(topics, "roads"), x, y) < 0.1
        ahead, left, _ = flat(*scan["pose"].values())
        beams = scan["ranges"] * np.exp(
            1j * np.linspace(scan["start_angle"], scan["end_angle"], 30)
        )
        for point in complex(x, y) + np.exp(1j * heading) * (complex(ahead, left) + beams):
            assert distance_to(walls, point.real, point.imag) < 0.003


def test_every_scan_is_the_one_that_a_program_saw(qfleet):
    settings = PLATOON | {"duration": 1, "worlds": 1, "run.backend": "native"}
    program = f"""
        import json
        seen = {{}}
        with qfleet.start(PLAIN, {settings}, cars=[1], fast=True,
                          arguments=["--record=run.mcap", "--world=5"]) as fleet:
            car = fleet.car(1)
            while car.read():
                seen[round(car.lidar.time, 6)] = car.lidar.distances.tolist()
                car.accelerate(0.5)
            print(json.dumps([list(seen.items()), car.lidar.angles.tolist()]))"""
    seen, angles = json.loads(output_of(qfleet.script(program)))
    topics = read(qfleet.folder / "run.mcap")
    scans = topics["/car_1/scan"]
    assert [[t, np.float32(scan["ranges"]).tolist()] for t, scan in scans.items()] == seen
    assert math.inf in scans[0]["ranges"] and min(scans[0]["ranges"]) < 1
    assert (scans[0]["start_angle"], scans[0]["end_angle"]) == approx((angles[0], angles[-1]))
    assert "/car_2/scan" not in topics and topics["/car_1/state"][0]["world"] == 5


@pytest.mark.parametrize("settings", [PLATOON | {"worlds": 1}, TRAFFIC | {"duration": 3}])
@pytest.mark.parametrize("backend", ["native", pytest.param("opencl", marks=only_with_all)])
def test_the_file_is_the_same_for_any_workers_hosts_and_other_worlds(qfleet, settings, backend):
    expected = record(qfleet, settings)[1].read_bytes()
    for other in ["--workers=3", "--set=worlds=40"]:
        assert record(qfleet, settings, other, f"--backend={backend}")[1].read_bytes() == expected
    spread = [PLAIN, "--fast", f"--backend={backend}", "--workers=3", *sets(settings)]
    Ranks(qfleet, 2).start(*spread, "--record=hosts.mcap").finish()
    assert (qfleet.folder / "hosts.mcap").read_bytes() == expected


def test_a_run_of_scripts_is_recorded(qfleet):
    script = ROOT / "python/examples/scripts/short_loop.py"
    options = ["--fast", "--duration=1", "--backend=native", f"--python={sys.executable}"]
    qfleet("script", script, *options, "--record=run.mcap", env={"PYTHONPATH": ""})
    assert len(read(qfleet.folder / "run.mcap")["/car_0/pose"]) == 20


JSON_TYPES = {
    FieldDescriptor.TYPE_DOUBLE: "number",
    FieldDescriptor.TYPE_BOOL: "boolean",
    FieldDescriptor.TYPE_STRING: "string",
    FieldDescriptor.TYPE_BYTES: "string",
    FieldDescriptor.TYPE_FIXED32: "integer",
}


def schema_check(schema, descriptor):
    if descriptor.full_name.startswith("google."):  # a time, which JSON has under other names
        assert list(schema["properties"]) == ["sec", "nsec"]
        return
    assert list(schema["properties"]) == schema["required"] == [f.name for f in descriptor.fields]
    for field in descriptor.fields:
        own = schema["properties"][field.name]
        assert (own.get("type") == "array") == field.is_repeated
        own = own.get("items", own)
        if field.message_type:
            schema_check(own, field.message_type)
        elif field.enum_type:
            assert own["oneOf"] == [
                {"title": v.name, "const": v.number} for v in field.enum_type.values
            ]
        else:
            assert own["type"] == JSON_TYPES[field.type]


def value_check(value, schema):
    if "oneOf" in schema:
        assert value in [choice["const"] for choice in schema["oneOf"]]
    elif schema["type"] == "object":
        assert value.keys() == schema["properties"].keys()
        for name, own in value.items():
            value_check(own, schema["properties"][name])
    elif schema["type"] == "array":
        for item in value:
            value_check(item, schema["items"])
    else:
        kinds = {"number": (int, float), "integer": (int,), "boolean": (bool,), "string": (str,)}
        assert type(value) in kinds[schema["type"]]


def test_schemas_are_foxgloves_and_messages_keep_to_them(qfleet):
    checked = set()
    with record(qfleet, PLATOON | {"duration": 0.05})[1].open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
            package, name = schema.name.split(".")
            ours, value = json.loads(schema.data), json.loads(message.data)
            if package == "qfleet":
                assert value.keys() <= ours["properties"].keys()
                continue
            module = __import__(f"foxglove_schemas_protobuf.{name}_pb2", fromlist=[name])
            schema_check(ours, getattr(module, name).DESCRIPTOR)
            value_check(value, ours)
            checked.add(name)
    assert checked == {"SceneUpdate", "FrameTransforms", "PoseInFrame", "LaserScan"}


@pytest.mark.parametrize("ending", ["interrupted", "failed"])
def test_a_run_that_is_cut_short_leaves_a_whole_file(qfleet, ending):
    fleet = qfleet.start(*ENDLESS, "--record=run.mcap")
    fleet.wait_for_tick(5)
    if ending == "failed":
        assert "is writing it" in qfleet("run", *ENDLESS, "--record=run.mcap", status=65).stderr
        os.kill(fleet.pids("worker")[1], signal.SIGKILL)
    run = (fleet.finish(1) if ending == "failed" else fleet.interrupt())["run"]
    poses = read(qfleet.folder / "run.mcap")["/car_2/pose"]
    assert run["status"] == ending and len(poses) >= 4
    assert ending == "failed" or len(poses) == run["ticks"]


@pytest.mark.parametrize("duration", [0, 0.5])  # the second fails only with its last chunk
def test_a_file_that_reaches_its_limit_is_whole_and_the_run_fails(qfleet, duration):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    size = ["--fast", f"--duration={duration}", "--set=sensors.lidar.beams=2000"]
    fleet = qfleet.start(*ENDLESS, *size, "--record=run.mcap", preexec_fn=limit_files)
    run = fleet.finish(65)["run"]
    assert run["status"] == "failed" and "run.mcap: File too large" in run["error"]
    assert read(qfleet.folder / "run.mcap")["/car_0/scan"]


@needs_root
def test_a_file_that_fills_the_disk_is_whole(qfleet, small_disk):
    places = ["--out", small_disk, "--record", small_disk / "run.mcap"]
    errors = qfleet("run", "studio", "--fast", *ENDLESS[1:], *places, status=65).stderr
    assert errors.count("No space left") == 1
    assert len(read(small_disk / "run.mcap")["/car_0/pose"]) > 100


@pytest.mark.parametrize("reads", [True, False])
def test_a_pipe_is_waited_for_at_the_end_until_ctrl_c(qfleet, reads):
    quick = ["studio", "--fast", "--backend=native", "--workers=1", "--duration=4"]
    os.mkfifo(qfleet.folder / "pipe.mcap")
    with open(os.open(qfleet.folder / "pipe.mcap", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 32768)  # for all before the first chunk
        fleet = qfleet.start(*quick, "--record=pipe.mcap")
        wait_for(lambda: list(fleet.out.glob("*.html")))
        wait_for(lambda: qfleet.survivors() == [fleet.process.pid])
        if not reads:
            # The first may come while the launcher is still seeing its workers out.
            process = fleet.process
            wait_for(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
            assert "stopped while waiting for its reader" in fleet.finish(65)["run"]["error"]
            return
        os.set_blocking(pipe.fileno(), True)
        data = pipe.read()
    fleet.finish()
    qfleet("run", *quick, "--record=file.mcap")
    assert data == (qfleet.folder / "file.mcap").read_bytes() and len(data) > 32768


@pytest.mark.parametrize(
    "cars, beams, message", [(20001, 0, "at most 20,000 cars"), (300, 16384, "beams in all")]
)
def test_a_world_that_is_too_large_is_refused(qfleet, cars, beams, message):
    kept = qfleet.write("run.mcap", "mine")
    settings = {"route.straight": 1e5, "fleet.vehicles": cars, "sensors.lidar.beams": beams}
    assert message in qfleet("run", PLAIN, *sets(settings), "--record=run.mcap", status=65).stderr
    assert kept.read_text() == "mine"


def test_the_manuals_example_reads_a_recording(qfleet):
    page = (ROOT / "docs/mcap.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    qfleet("run", *ENDLESS, "--fast", "--duration=0.1", "--record=race.mcap")
    time, nearest = map(float, output_of(qfleet.script(code)).splitlines()[-1].split())
    assert nearest == min(read(qfleet.folder / "race.mcap")["/car_1/scan"][time]["ranges"])


def resume(qfleet, *arguments, **options):
    return qfleet("resume", *arguments, "--no-report", **options)


@pytest.mark.parametrize("settings", [PLATOON | {"worlds": 1}, with_all(TRAFFIC)])
def test_a_resumed_file_has_the_bytes_of_one_that_never_stopped(qfleet, settings):
    qfleet.simulate(settings, "--checkpoint=saved", "--checkpoint-every=2", "--record=cars.mcap")
    path = qfleet.folder / "cars.mcap"
    whole, topics = path.read_bytes(), read(path)
    qfleet.simulate(settings, "--record=plain.mcap")
    assert topics == read(qfleet.folder / "plain.mcap")
    resume(qfleet, "saved")  # with no tick left
    assert path.read_bytes() == whole
    earlier, last = sorted((qfleet.folder / "saved").glob("*.qfc"))
    resume(qfleet, earlier, "--record=copy.mcap")  # which saves none
    assert read(qfleet.folder / "copy.mcap") == topics
    last.unlink()
    resume(qfleet, "saved", "--workers=2")
    assert path.read_bytes() == whole


def test_a_file_goes_on_after_a_recovery_and_after_an_interruption(qfleet):
    saving = ["--checkpoint=saved", "--checkpoint-every=0.7", "--record=cars.mcap"]
    fleet = qfleet.start(PLAIN, *sets(TRAFFIC), "--backend=native", "--workers=2", *saving)
    wait_for(lambda: list((qfleet.folder / "saved").glob("*.qfc")))
    os.kill(fleet.pids("worker")[0], signal.SIGKILL)
    wait_for(lambda: (live := fleet.live()) and live["run"]["recoveries"] and live["run"]["ticks"])
    fleet.wait_for_tick(fleet.wait_for_tick()["run"]["ticks"] + 1)
    ticks = fleet.interrupt()["run"]["ticks"]
    path = qfleet.folder / "cars.mcap"
    stopped = path.read_bytes()
    if ticks % 14:  # then the checkpoint's digest does not cover the last chunk
        last = make_reader(io.BytesIO(stopped)).get_summary().chunk_indexes[-1]
        for past in (-20, 20):
            cut = stopped[: last.chunk_start_offset + last.chunk_length + past]
            path.write_bytes(cut)
            assert "lacks its last messages" in resume(qfleet, "saved", status=65).stderr
            assert path.read_bytes() == cut
        path.write_bytes(stopped)
    resume(qfleet, "saved", "--fast")
    qfleet.simulate(TRAFFIC, "--record=plain.mcap")
    assert read(path) == read(qfleet.folder / "plain.mcap")


def test_a_file_of_other_columns_or_another_format_begins_at_the_checkpoint(qfleet):
    qfleet.simulate({"duration": 1}, "--checkpoint=saved", "--record=cars.csv")
    (saved,) = (qfleet.folder / "saved").glob("*.qfc")
    assert (
        "cars.mcap begins at 1 s"
        in resume(qfleet, saved, "--duration=2", "--record=cars.mcap").stderr
    )
    with open(qfleet.folder / "cars.mcap", "rb") as file:
        first = [entry[:2] for entry in entries(make_reader(file, validate_crcs=True))[:3]]
    assert first == [(topic, 10**9) for topic in ("/map", "/tf", "/cars")]
    resume(
        qfleet,
        saved,
        "--duration=2",
        "--set=v2v.burst={enter: 0.1, leave: 0.5}",
        "--record=lossy.csv",
    )
    header, row, *_ = (qfleet.folder / "lossy.csv").read_text().splitlines()
    assert "heard0_t" in header and row.startswith("1,") and row.count(",") == header.count(",")
