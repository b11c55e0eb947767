"""How a comparison divides a difference among functions, on reports whose answer is known."""

import json

from pytest import approx


def function(name, self_s=0, waiting_s=0, blocking_s=0, text="work()", file="app.py", line=1):
    figures = {"self_s": self_s, "waiting_s": waiting_s, "blocking_s": blocking_s}
    names = {"name": name.rpartition(".")[2], "qualified_name": name}
    lines = [{"text": "queue.get()", "self_s": 0.001}, figures | {"text": text}]
    return names | figures | {"file": file, "line": line, "lines": lines}


def compared(qfleet, *sides):
    for name, functions in zip(["base", "new"], sides, strict=True):
        cpu_s = sum(row["self_s"] for row in functions)
        wall_s = cpu_s + sum(row["blocking_s"] for row in functions)
        run = {"status": "completed", "profiled": True, "command": ["python3"]}
        metrics = {"cpu.seconds": cpu_s, "time.wall_s": wall_s}
        report = {"format": 1, "run": run, "metrics": metrics, "functions": functions}
        qfleet.write(f"{name}.json", json.dumps(report))
    return json.loads(qfleet("compare", "base.json", "new.json", "--json", status=None).stdout)


def changes(qfleet, *sides):
    return [(row["name"], approx(row["change_s"])) for row in compared(qfleet, *sides)["explained"]]


def test_methods_of_one_name_stay_apart_and_match_in_a_file_of_another(qfleet):
    base = [function("Filter.update", 5, line=4), function("Map.update", 1, line=7)]
    new = [
        function("Map.update", 3, file="b.py", line=9),
        function("Filter.update", 5, file="b.py"),
    ]
    (row,) = compared(qfleet, base, new)["explained"]
    assert (row["file"], row["line"], row["base_s"], row["change_s"]) == ("b.py", 9, 1, 2)


def test_in_a_loop_that_keeps_a_rate_the_work_comes_before_the_sleep_that_shrank(qfleet):
    base = [function("estimate", 0.1), function("pace", 0, 3, 3, "time.sleep(left)")]
    new = [function("estimate", 0.7), function("pace", 0, 2.2, 2.2, "time.sleep(left)")]
    assert changes(qfleet, base, new) == [("estimate", 0.6), ("pace", -0.8)]


def test_a_longer_wait_for_a_lock_goes_to_a_holder_that_sleeps_more_but_to_no_heartbeat(qfleet):
    def side(held_s, holder_s):
        return [
            function("work", 1),
            function("publish", 0, held_s, held_s, "with lock:"),
            function("heartbeat", 0, 1 + held_s, 0, "time.sleep(1)"),
            function("flush", 0, holder_s, 0, "time.sleep(delay)"),
        ]

    assert changes(qfleet, side(0, 0.01), side(2, 2.5)) == [("flush", 2)]
    assert changes(qfleet, side(2, 2.5), side(0, 0.01)) == [("flush", -2)]
    assert changes(qfleet, side(0, 0.8), side(2, 2.5)) == [("publish", 2)]
    comparison = compared(qfleet, side(0, 0), side(2, 2))
    assert comparison["reasons"] == ["time.wall_s may be worse"]
    assert "--against-exec" in comparison["advice"]
