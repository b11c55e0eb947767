#!/usr/bin/python3
"""Measures each speed target beside its reference, in turns. Exits 1 if one is missed.

Needs Debian's `sumo`, and for the Python cars `python3-zmq` and `python3-numpy`. It takes about
half an hour.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sumo

ROOT = Path(__file__).parents[2]
BINARY = os.environ.setdefault("QFLEET", str(ROOT / "build/qfleet"))
NOISY = [
    "--set=sensors={fix_noise: 0.05, heading_noise: 0.02, encoder_noise: 0.005, gyro_noise: 0.01}",
    "--set=sensors={range_noise: 0.005, range_rate_noise: 0.005, fix_dropout: 0.02}",
    "--set=v2v={delay: 0.05, jitter: 0.05}",
]
SWEEP = ["--vary=v2v.loss=0:0.9:10", "--vary=followers.headway=0.3:1.2:10", "--seeds=100"]
missed = []


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def report(*arguments):
    return json.loads(output(BINARY, "run", "--json", *arguments))


def rate(*arguments):
    return report("bench-10k", *arguments)["metrics"]["throughput.vehicle_steps_per_s"]


def seconds(*arguments):
    began = time.monotonic()
    output(BINARY, *arguments)
    return time.monotonic() - began


def in_turns(rounds, **contenders):
    """After one round that fills the driver's cache. Returns each one's median."""
    turns = [{name: run() for name, run in contenders.items()} for _ in range(1 + rounds)][1:]
    for name in contenders:
        print(f"    {name}: " + ", ".join(f"{turn[name]:.4g}" for turn in turns), flush=True)
    return {name: statistics.median(turn[name] for turn in turns) for name in contenders}


def judge(what, figure, least=-float("inf"), most=float("inf")):
    holds = least <= figure <= most
    target = f"at least {least:g}" if least > -float("inf") else f"at most {most:g}"
    print(f"{'ok    ' if holds else 'MISSED'} {what}: {figure:.4g} ({target})", flush=True)
    missed.extend([] if holds else [what])


def reference(name, *arguments):
    output("cmake", "--build", ROOT / "build", "--target", name)
    return [float(word) for word in output(ROOT / "build/tests" / name, *arguments).split()]


def floor(rounds):
    rates = reference("floor", str(len(os.sched_getaffinity(0))))
    print(f"       all cores: {sum(rates[::2]) / 1e9:.0f} G unfused float operations a second")
    print(f"       and {sum(rates[1::2]) / 1e9:.1f} GB of memory read and rewritten")


def against_sumo(rounds):
    sumo.prepare(Path())
    rates = in_turns(
        rounds,
        sumo=lambda: sumo.rate(Path()),
        opencl=lambda: rate("--backend=opencl"),
        native=lambda: rate("--backend=native"),
        noisy=lambda: rate("--backend=opencl", "--duration=300", *NOISY),
        file=lambda: rate(f"--set=followers.controller.file={ROOT}/configs/controllers/ploeg.c"),
    )
    judge("OpenCL, times SUMO", rates["opencl"] / rates["sumo"], least=100)
    judge("native, times SUMO", rates["native"] / rates["sumo"], least=60)
    judge("with noise, filter and jitter, times SUMO", rates["noisy"] / rates["sumo"], least=25)
    judge("ploeg.c, of the built-in's rate", rates["file"] / rates["opencl"], least=0.9)


def traffic(rounds):
    def metrics(backend, worlds=1000, duration=600):
        size = [f"--set=worlds={worlds}", f"--duration={duration}"]
        return report("studio-traffic", "--fast", f"--backend={backend}", *size)["metrics"]

    sumo.prepare(Path())
    rates = in_turns(
        min(rounds, 5),
        sumo=lambda: sumo.rate(Path()),
        opencl=lambda: metrics("opencl")["throughput.vehicle_steps_per_s"],
        native=lambda: metrics("native")["throughput.vehicle_steps_per_s"],
    )
    judge("traffic on OpenCL, times SUMO", rates["opencl"] / rates["sumo"], least=25)
    judge("traffic natively, times SUMO", rates["native"] / rates["sumo"], least=25)
    # The processes themselves would be most of the memory of 8,000 cars.
    few, many = (metrics("native", worlds, 10)["memory.peak_bytes"] for worlds in [1000, 21000])
    judge("bytes for each car more", (many - few) / (8 * 20000), most=2048)


def city(rounds):
    def city_rate(config, *options):
        metrics = report(config, "--fast", "--duration=120", *options)["metrics"]
        assert metrics["traffic.departed"] - metrics["traffic.arrived"] > 5000
        return metrics["throughput.vehicle_steps_per_s"]

    for lanes in [2, 1]:
        config = sumo.grid(20, 6000, lanes)
        rates = in_turns(
            min(rounds, 3),
            sumo=lambda config=config: sumo.grid_rate(config, 120),
            native=lambda config=config: city_rate(config),
            opencl=lambda config=config: city_rate(config, "--backend=opencl"),
        )
        times = rates["native"] / rates["sumo"]
        judge(f"a grid of {lanes} lane(s) each way, times SUMO", times, least=60)


def large_city(rounds):
    def metrics(config, *options):
        return report(config, "--set=control_rate=20", "--duration=60", *options)["metrics"]

    small, large, empty = sumo.grid(32, 20500), sumo.grid(101, 205000), sumo.grid(101, 10)
    real_time = metrics(large, "--set=run.clock=realtime")
    cars = real_time["traffic.departed"] - real_time["traffic.arrived"]
    print(f"    tick: median {real_time['tick.p50_ms']:.1f} ms, p99 {real_time['tick.p99_ms']:.1f}")
    judge("cars on the road", cars, least=200000)
    judge("% of ticks missed at 20 Hz", real_time["tick.missed"] / 12, most=0.99)
    roads = metrics(empty, "--fast")["memory.peak_bytes"]
    print(f"    the network alone: {roads / 1e6:.0f} MB")
    judge("bytes a car beside it", (real_time["memory.peak_bytes"] - roads) / cars, most=1024)
    runs = [[metrics(config, "--fast") for config in [small, large]] for _ in range(min(rounds, 3))]
    for name in ["time.wall_s", "time.startup_s", "memory.peak_bytes"]:
        few, many = (statistics.median(pair[size][name] for pair in runs) for size in [0, 1])
        judge(f"{name}, {few:.3g} to {many:.3g} at ten times the size", many / few, most=15)


def checkpoints(rounds):
    rate("--duration=1")
    saved, rates = [], {}
    for turn in range(min(rounds, 3)):
        size = ["bench-10k", "--set=worlds=100000", "--duration=60"]
        saving = report(*size, f"--checkpoint=million{turn}", "--checkpoint-every=6")
        saved.append(saving["run"]["checkpoints"])
        for name, run in [("saving", saving), ("plain", report(*size))]:
            rates.setdefault(name, []).append(run["metrics"]["throughput.vehicle_steps_per_s"])
    # The time of the ticks has nine checkpoints in it, so that they stand out of the noise.
    lost_s = [1.2e9 * (1 / a - 1 / b) / 9 for a, b in zip(*rates.values(), strict=True)]
    longest_s = max(row["longest_s"] for row in saved)
    print("    seconds that each adds to a run: " + ", ".join(f"{s:.2f}" for s in lost_s))
    judge("seconds for a checkpoint of a million cars", longest_s, most=2)
    judge("its bytes a car", max(row["bytes"] for row in saved) / 1e6, most=200)
    judge("% of a minute that it adds", 100 * statistics.median(lost_s) / 60, most=3)


def recovery(rounds):
    def await_size(holds):
        while not holds(size := Path("cars.csv").stat().st_size):
            time.sleep(0.001)
        return size

    Path("cars.csv").touch()
    saving = ["--checkpoint=five", "--checkpoint-every=2", "--record=cars.csv", "--duration=0"]
    fleet = subprocess.Popen(
        [BINARY, "run", "studio", "--no-report", *saving], stdout=subprocess.DEVNULL
    )
    times = []
    for _ in range(rounds):
        saved = set(Path("five").glob("*.qfc"))
        while set(Path("five").glob("*.qfc")) <= saved:
            time.sleep(0.01)
        time.sleep(1)
        worker = output("pgrep", "-n", "-P", str(fleet.pid), "qcar-worker")
        before, began = await_size(bool), time.monotonic()
        os.kill(int(worker), signal.SIGKILL)
        kept = await_size(lambda size, before=before: size < before)
        await_size(lambda size, kept=kept: size > kept)
        times.append(time.monotonic() - began)
    fleet.terminate()
    fleet.wait()
    print(f"    from a kill to the next recorded tick: median {statistics.median(times):.2f} s")
    judge("seconds for five cars to be ticking again, at most", max(times), most=1)


def sweep(rounds):
    sumo.prepare(Path())
    times = in_turns(
        min(rounds, 3),
        sumo=lambda: 15e6 / sumo.rate(Path()),
        sweep=lambda: seconds("sweep", "studio", "--duration=60", *SWEEP),
    )
    judge("a sweep of 300 M steps, of SUMO's time for 15 M", times["sweep"] / times["sumo"], most=1)


def million(rounds):
    rate("--duration=1")
    real_time = ["--set=worlds=100000", "--set=run.clock=realtime", "--duration=30"]
    metrics = report("bench-10k", *real_time)["metrics"]
    print(f"    tick: median {metrics['tick.p50_ms']:.1f} ms, p99 {metrics['tick.p99_ms']:.1f} ms")
    judge("a million cars, % of ticks missed", metrics["tick.missed"] / 6, most=0.99)
    judge("bytes a car", metrics["memory.peak_bytes"] / 1e6, most=1024)
    judge("seconds to the first tick", metrics["time.startup_s"], most=5)


def scaling(rounds):
    def worlds(cars):
        return rate(f"--set=worlds={cars // 10}", f"--duration={10**7 // cars}")

    def platoon(cars):
        road = ["--set=worlds=1", f"--set=route.straight={cars}", f"--set=fleet.vehicles={cars}"]
        return rate(*road, f"--duration={5 * 10**6 // cars}")

    for shape in [worlds, platoon]:
        rates = in_turns(
            min(rounds, 3), few=lambda f=shape: f(10**5), many=lambda f=shape: f(10**6)
        )
        judge(
            f"{shape.__name__}: time a step, 1,000,000 cars over 100,000",
            rates["few"] / rates["many"],
            most=1.5,
        )


def processes(rounds):
    with tempfile.TemporaryDirectory() as folder:
        bare_ms = statistics.quantiles(reference("ring", folder, "100", "600"), n=100)[98]
    run = report("studio", "--set=route.circle=30", "--set=fleet.vehicles=100")
    metrics = run["metrics"]
    workers = [row["pss_bytes"] for row in run["processes"] if row["role"] == "worker"]
    print(f"    p99 latency: {metrics['latency.p99_ms']:.2f} ms; the bare ring's {bare_ms:.2f} ms")
    judge(f"{len(workers)} workers, % of ticks missed", metrics["tick.missed"] / 6, most=0.99)
    judge("p99 latency, times the bare ring's", metrics["latency.p99_ms"] / bare_ms, most=3)
    judge("MB a worker, on average", statistics.mean(workers) / 1e6, most=10)
    judge("MB of the largest, which has the leader", max(workers) / 1e6, most=10)


def start(rounds):
    times = in_turns(
        min(rounds, 3), studio=lambda: seconds("run", "studio", "--fast", "--workers=1")
    )
    judge("seconds for studio --fast --workers 1", times["studio"], most=0.5)


def python(rounds):
    sys.path.insert(0, str(ROOT / "python"))
    import qfleet

    def factor(workers):
        with qfleet.start("studio", {"run.workers": workers}, cars=range(5), fast=True) as fleet:
            while fleet.step():
                fleet.cars[0].accelerate(0.4 - fleet.cars[0].speed)
                for car in fleet.cars[1:]:
                    error = car.gap - car.standstill - car.headway * car.speed
                    car.accelerate(0.5 * error + car.gap_rate + car.inbox[car.index - 1].accel / 2)
        return fleet.report["metrics"]["throughput.realtime_factor"]

    factors = in_turns(
        min(rounds, 3), auto=lambda: factor("auto"), each=lambda: factor("per_vehicle")
    )
    judge("five Python cars on one worker, times real time", factors["auto"], least=10)
    judge("on a worker each", factors["each"], least=10)


def main():
    benchmarks = [floor, against_sumo, traffic, city, large_city, sweep, million, scaling]
    parts = {f.__name__: f for f in [*benchmarks, checkpoints, recovery, processes, start, python]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="repeatable")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.only or parts:
            parts[name](options.rounds)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
