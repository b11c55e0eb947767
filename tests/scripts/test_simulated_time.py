"""A script's clocks and waits follow the simulation, in all its threads and processes."""

import pytest
from scripting import run


def test_clocks_sleeps_and_timed_waits_take_exactly_their_time(qfleet):
    code = """
        import asyncio, concurrent.futures, queue, select, socket, subprocess
        def takes(seconds, call, tolerance=1e-4):
            clocks = [time.time, time.monotonic, time.perf_counter, lambda: time.time_ns() / 1e9]
            before = [clock() for clock in clocks]
            try:
                call()
            except (queue.Empty, TimeoutError):
                pass
            near(np.array([clock() for clock in clocks]) - before, seconds, tolerance)
        assert time.time() == 1e9 < time.time()
        takes(2, lambda: time.sleep(2))  # before the run
        car = QCar(readMode=1, frequency=50)
        takes(0.02, car.read)
        car.write(0.2, 0)
        takes(0.1, lambda: time.sleep(0.1))
        speeds = []
        takes(0, lambda: [(car.read(), speeds.append(car.motorTach)) for _ in range(5)])
        assert speeds == sorted(set(speeds))  # the samples that were queued, in order
        takes(0.02, car.read)
        takes(0, QCar(readMode=0).read)
        takes(0, input)
        takes(0, lambda: subprocess.run(["sleep", "0.05"], capture_output=True, timeout=9))
        takes(0.033, lambda: time.sleep(0.033))
        takes(0.5, lambda: threading.Event().wait(0.5))
        takes(0.5, lambda: queue.Queue().get(timeout=0.5))
        takes(0.5, lambda: asyncio.run(asyncio.sleep(0.5)))
        takes(0.5, concurrent.futures.ThreadPoolExecutor().submit(time.sleep, 0.5).result)
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        listener.settimeout(0.5)
        takes(0.5, lambda: listener.recvfrom(9))
        takes(0.5, lambda: select.select([listener], [], [], 0.5))
        sleeper = threading.Thread(target=time.sleep, args=[1])
        sleeper.start()
        takes(0.25, lambda: sleeper.join(0.25))
        takes(0.75, sleeper.join)
    """
    assert run(qfleet, code)[0]["run"]["ticks"] == 84  # 4.173 s at 20 Hz


def test_threads_that_share_data_and_spin_give_one_answer_fast_or_in_real_time(qfleet):
    code = """
        import random
        gps, lock, shared, done = QCarGPS(), threading.Lock(), 0.0, False
        def control():
            global done
            with QCar(readMode=1, frequency=100) as car:
                for _ in range(60):
                    with lock:
                        car.read_write_std(0.1 + time.time() % 0.05, math.sin(shared))
            done = True
        def watch_lidar():
            global shared
            while not done:
                gps.readLidar()
                shared += np.random.rand()
        def watch_clock():
            global shared
            while not done:
                shared = time.perf_counter() + shared
        def dawdle():
            global shared
            while not done:
                sum(range(os.getpid() % 9999))
                shared += random.random() + hash("x") % 7
                time.sleep(0.013)
        def idle():
            while not done:
                pass
        jobs = idle, control, watch_lidar, watch_clock, dawdle
        threads = [threading.Thread(target=job) for job in jobs]
        for thread in threads:
            thread.start()
        while threads[1].is_alive():
            shared += 1e-3
    """
    runs = [
        run(qfleet, code),
        run(qfleet, code, fast=False),
        run(qfleet, code, options=["--seed=2"]),
    ]
    first, again, reseeded = (report["run"]["fingerprint"] for report, _ in runs)
    assert first == again != reseeded
    assert runs[0][0]["run"]["ticks"] <= 15 and "note" not in runs[0][1]


def test_scripts_that_only_show_the_lidar_end_and_need_no_display(qfleet):
    def no_window(*names):
        return "".join(f"def {name}(*_, **__): raise OSError('no display')\n" for name in names)

    qfleet.write("cv2.py", no_window("imshow", "waitKey"))
    qfleet.write("matplotlib/__init__.py", "def use(name): assert name == 'agg'")
    qfleet.write("matplotlib/pyplot.py", no_window("show", "pause") + "isinteractive = bool")
    code = """
        import cv2, matplotlib, matplotlib.pyplot as plt
        assert os.environ["QT_QPA_PLATFORM"] == "offscreen"
        matplotlib.use("TkAgg")
        lidar = QCarLidar()
        for wait, rounds in [(lambda: plt.pause(0.1), 10), (lambda: cv2.waitKey(33), 31)]:
            end = time.time() + 0.999
            while time.time() < end:
                lidar.read()
                cv2.imshow("scan", lidar.distances)
                wait()
                rounds -= 1
            assert rounds == 0
        plt.show()
        assert cv2.waitKey(0) == -1
    """
    assert run(qfleet, code)[0]["run"]["ticks"] == 41


@pytest.mark.parametrize("display", ["", "unused"])
def test_the_scope_gets_samples_and_frames_only_if_there_is_a_display(qfleet, display):
    scope = """\
from time import time
calls = set()
class Axis:
    def sample(self, t, data): calls.add("sample")
class MultiScope:
    def refreshAll(): calls.add(time() < 1)
"""
    qfleet.write("pal/utilities/scope.py", scope)
    code = f"""
        from pal.utilities import scope
        threading.Thread(target=QCar(readMode=1, frequency=1).read).start()
        while threading.active_count() > 1:
            scope.Axis().sample(0, data=[0])
            scope.MultiScope.refreshAll()
        assert scope.calls == {{"sample", True}} if {display!r} else not scope.calls
    """
    assert "note" not in run(qfleet, code, env={"WAYLAND_DISPLAY": display})[1]


def test_a_process_for_each_car_talks_by_socket_in_simulated_time(qfleet):
    code = """
        import multiprocessing, socket
        def drive(number, link, results, go):
            car = QLabsQCar2(QuanserInteractiveLabs())
            car.actorNumber = number
            go.wait()
            for step in range(40):
                if number == 0:
                    link.send(bytes([speed := step // 8]))
                    time.sleep(0.05)
                else:
                    speed = link.recv(1)[0]
                state = car.set_velocity_and_request_state(speed, 0, *[False] * 5)
            results.put(state[1][0])
        multiprocessing.set_start_method("spawn")
        MultiAgent([{"RobotType": "QC2", "Location": [0, y, 0]} for y in (0, 10)])
        results, go = multiprocessing.Queue(), multiprocessing.Event()
        links = socket.socketpair(type=socket.SOCK_DGRAM)
        jobs = [(number, link, results, go) for number, link in enumerate(links)]
        cars = [multiprocessing.Process(target=drive, args=job) for job in jobs]
        for car in cars:
            car.start()
        go.set()
        near([results.get(), results.get()], 3.3, 0.3)
        for car in cars:
            car.join()
            assert car.exitcode == 0
    """
    (first, printed), (again, _) = run(qfleet, code), run(qfleet, code)
    assert first["run"]["fingerprint"] == again["run"]["fingerprint"] and "note" not in printed


def test_scripts_print_and_share_files_in_their_order_however_slow_one_is(qfleet):
    first = """
        car = QCar(readMode=1, frequency=100)
        for step in range(5):
            car.read()
            sum(range(200_000))
            with open("step", "w") as file:
                print("first", file.write(str(step)))
    """
    second = """
        car = QCar(readMode=1, frequency=100)
        for step in range(5):
            car.read()
            print("second") if step % 2 else print("second", open("step").read())
    """
    expected = [f"first 1\nsecond{'' if step % 2 else f' {step}'}\n" for step in range(5)]
    assert run(qfleet, first, second)[1].endswith("".join(expected))


def test_a_thread_that_blocks_in_an_unknown_way_is_left_behind_with_a_note(qfleet):
    code = """
        reader, writer = os.pipe()
        thread = threading.Thread(target=lambda: os.read(reader, 1))
        thread.start()
        QCar(readMode=1, frequency=1).read()
        os.write(writer, b".")
    """
    assert "may not repeat exactly" in run(qfleet, code)[1]
