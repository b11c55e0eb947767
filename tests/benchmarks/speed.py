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
from stalls import Stalls

ROOT = Path(__file__).parents[2]
BINARY = os.environ.setdefault("QFLEET", str(ROOT / "build/qfleet"))
NOISY = [
    "--set=sensors={fix_noise: 0.05, heading_noise: 0.02, encoder_noise: 0.005, gyro_noise: 0.01}",
    "--set=sensors={range_noise: 0.005, range_rate_noise: 0.005, fix_dropout: 0.02}",
    "--set=v2v={delay: 0.05, jitter: 0.05}",
]
SWEEP = ["--vary=v2v.loss=0:0.9:10", "--vary=followers.headway=0.3:1.2:10", "--seeds=100"]
ONE_CORE = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
missed = []


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def report(*arguments, prefix=()):
    return json.loads(output(*prefix, BINARY, "run", "--json", *arguments))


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


def real_time(what, *arguments):
    """A tick that is missed while the machine itself stands still is not qfleet's doing."""
    with Stalls() as stalls:
        run = report(*arguments, "--set=run.clock=realtime")
    metrics = run["metrics"]
    spare_s = 0.05 - metrics["tick.p50_ms"] / 1e3
    excused = stalls.count_late_ticks(spare_s)
    print(
        f"    tick: median {metrics['tick.p50_ms']:.1f} ms, p99 {metrics['tick.p99_ms']:.1f} ms, "
        f"{metrics['tick.missed']} missed; stalls of the machine account for up to {excused}"
    )
    judge(f"{what}: ticks missed beyond those", max(metrics["tick.missed"] - excused, 0), most=0)
    return run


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
        noisy=lambda: rate("--duration=300", *NOISY),
        file=lambda: rate(f"--set=followers.controller.file={ROOT}/configs/controllers/ploeg.c"),
    )
    judge("native, times SUMO", rates["native"] / rates["sumo"], least=200)
    judge("OpenCL, times SUMO", rates["opencl"] / rates["sumo"], least=100)
    judge("with noise, filter and jitter, times SUMO", rates["noisy"] / rates["sumo"], least=80)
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
    judge("traffic natively, times SUMO", rates["native"] / rates["sumo"], least=40)
    # The processes themselves would be most of the memory of 8,000 cars.
    few, many = (metrics("native", worlds, 10)["memory.peak_bytes"] for worlds in [1000, 21000])
    judge("bytes for each car more", (many - few) / (8 * 20000), most=2048)


def city(rounds):
    def city_rate(config, *options, prefix=()):
        metrics = report(config, "--fast", "--duration=120", *options, prefix=prefix)["metrics"]
        assert metrics["traffic.departed"] - metrics["traffic.arrived"] > 5000
        return metrics["throughput.vehicle_steps_per_s"]

    for lanes in [2, 1]:
        config = sumo.grid(20, 6000, lanes)
        rates = in_turns(
            min(rounds, 3),
            sumo=lambda config=config: sumo.grid_rate(config, 120),
            native=lambda config=config: city_rate(config),
            one_core=lambda config=config: city_rate(config, prefix=ONE_CORE),
            opencl=lambda config=config: city_rate(config, "--backend=opencl"),
        )
        what = f"a grid of {lanes} lane(s) each way, times SUMO"
        judge(what, rates["native"] / rates["sumo"], least=100)
        judge(f"{what}, on one core", rates["one_core"] / rates["sumo"], least=60)


def large_city(rounds):
    def metrics(config, *options):
        return report(config, "--set=control_rate=20", "--duration=60", *options)["metrics"]

    small, large, empty = sumo.grid(32, 20500), sumo.grid(101, 205000), sumo.grid(101, 10)
    live = metrics(large, "--set=run.clock=realtime")
    cars = live["traffic.departed"] - live["traffic.arrived"]
    print(f"    tick: median {live['tick.p50_ms']:.1f} ms, p99 {live['tick.p99_ms']:.1f}")
    judge("cars on the road", cars, least=200000)
    judge("% of ticks missed at 20 Hz", live["tick.missed"] / 12, most=0.99)
    roads = metrics(empty, "--fast")["memory.peak_bytes"]
    print(f"    the network alone: {roads / 1e6:.0f} MB")
    judge("bytes a car beside it", (live["memory.peak_bytes"] - roads) / cars, most=1024)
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
    size = ["--set=worlds=100000", "--duration=60"]
    metrics = real_time("a million cars", "bench-10k", *size)["metrics"]
    judge("bytes a car", metrics["memory.peak_bytes"] / 1e6, most=1024)
    judge("seconds to the first tick", metrics["time.startup_s"], most=5)


def scaling(rounds):
    def worlds(cars):
        return rate(f"--set=worlds={cars // 10}", f"--duration={10**7 // cars}")

    def platoon(cars):
        road = ["--set=worlds=1", f"--set=route.straight={cars}", f"--set=fleet.vehicles={cars}"]
        return rate(*road, f"--duration={10**7 // cars}")

    rates = in_turns(
        min(rounds, 5),
        **{
            f"{shape.__name__} of {cars}": lambda shape=shape, cars=cars: shape(cars)
            for cars in [10**5, 10**6]
            for shape in [worlds, platoon]
        },
    )
    for shape in ["worlds", "platoon"]:
        growth = rates[f"{shape} of 100000"] / rates[f"{shape} of 1000000"]
        judge(f"{shape}: time a step, 1,000,000 cars over 100,000", growth, most=1.5)
    share = rates["platoon of 1000000"] / rates["worlds of 1000000"]
    judge("one platoon of a million, of the rate of as many in worlds", share, least=0.8)


def processes(rounds):
    with tempfile.TemporaryDirectory() as folder:
        bare_ms = statistics.quantiles(reference("ring", folder, "100", "600"), n=100)[98]
    size = ["--set=route.circle=30", "--set=fleet.vehicles=100", "--workers=per_vehicle"]
    run = real_time("100 workers", "studio", *size)
    metrics = run["metrics"]
    workers = [row["pss_bytes"] for row in run["processes"] if row["role"] == "worker"]
    print(f"    p99 latency: {metrics['latency.p99_ms']:.2f} ms; the bare ring's {bare_ms:.2f} ms")
    judge("p99 latency, times the bare ring's", metrics["latency.p99_ms"] / bare_ms, most=3)
    judge("MB a worker, on average", statistics.mean(workers) / 1e6, most=10)
    judge("MB of the largest, which has the leader", max(workers) / 1e6, most=10)


def start(rounds):
    def first_tick_s():
        with tempfile.TemporaryDirectory() as empty:
            cold = ["env", f"POCL_CACHE_DIR={empty}", f"CUDA_CACHE_PATH={empty}"]
            return report("studio", "--duration=0.5", prefix=cold)["metrics"]["time.startup_s"]

    times = in_turns(
        min(rounds, 5), first_tick=first_tick_s, whole=lambda: seconds("run", "studio", "--fast")
    )
    judge("seconds to studio's first tick, with no kernel cached", times["first_tick"], most=0.5)
    judge("seconds for studio --fast", times["whole"], most=0.5)


def auto(rounds):
    def job_rate(job, *options):
        return report(*job.split(), "--fast", *options)["metrics"]["throughput.vehicle_steps_per_s"]

    road = "bench-10k --set=worlds=1 --set=fleet.vehicles=5000 --set=route"
    jobs = [
        "studio --duration=3000",
        "studio --set=worlds=200 --duration=100",
        "studio-traffic --duration=2000",
        "studio-traffic --set=worlds=128 --duration=100",
        "race-track --set=worlds=64 --duration=20",
        "bench-10k --duration=300",
        f"{road}.circle=1000 --duration=300",
        f"{road}.straight=9000 --duration=300",
        f"{road}.straight=9000 --duration=100 --set=worlds=6",
    ]
    for job in jobs:
        others = {
            f"{workers} {backend}": lambda job=job, w=workers, b=backend: job_rate(
                job, f"--workers={w}", f"--backend={b}"
            )
            for backend in ["native", "opencl"]
            for workers in [1, 2]
        }
        rates = in_turns(min(rounds, 3), auto=lambda job=job: job_rate(job), **others)
        judge(f"auto, of the best rate for {job}", rates["auto"] / max(rates.values()), least=0.8)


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
    benchmarks += [checkpoints, recovery, processes, start, auto, python]
    parts = {f.__name__: f for f in benchmarks}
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
