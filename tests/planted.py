"""Ten unlike Python programs, each with one function that is slow, or leaks, when it is planted.

Each has other work, and other waits, which a profile must not blame.
"""

import textwrap
from typing import NamedTuple

PREAMBLE = """\
import time
PLANTED = {planted}

def spin(seconds):
    return time.thread_time() + seconds * {scale}

def pause(seconds):
    return seconds * {scale}

def ordinary(seconds):
    until = spin(seconds)
    while time.thread_time() < until: sum(range(2000))

"""


class Program(NamedTuple):
    profile: str
    function: str
    waits: bool
    source: str  # the line at fault ends in "# here"

    def text(self, planted, scale=1.0):
        return PREAMBLE.format(planted=planted, scale=scale) + textwrap.dedent(self.source)

    def line(self):
        lines = self.text(True).splitlines()
        return next(i + 1 for i, line in enumerate(lines) if line.endswith("# here"))


PROGRAMS = {
    "method": Program(
        "functions",
        "update",
        False,
        """
        import threading
        def heartbeat():
            while True: time.sleep(0.25)
        class Observer:
            def update(self):
                until = spin(0.024 if PLANTED else 0.002)
                while time.thread_time() < until: [i * i for i in range(5000)]  # here
        threading.Thread(target=heartbeat, daemon=True).start()
        for _ in range(50):
            ordinary(0.01)
            Observer().update()
        """,
    ),
    "thread": Program(
        "functions",
        "parse",
        False,
        """
        import json, threading
        TEXT = json.dumps([{"x": i} for i in range(2000)])
        def parse():
            until = spin(1.2 if PLANTED else 0.1)
            while time.thread_time() < until: json.loads(TEXT)  # here
        def main():
            thread = threading.Thread(target=parse)
            thread.start()
            ordinary(0.5)
            thread.join()
        main()
        """,
    ),
    "pool": Program(
        "functions",
        "plan",
        False,
        """
        import multiprocessing
        def plan(_):
            until = spin(0.2 if PLANTED else 0.02)
            while time.thread_time() < until: sorted(range(20000), reverse=True)  # here
        def main():
            ordinary(0.4)
            with multiprocessing.get_context("fork").Pool(2) as pool:
                pool.map(plan, range(8), 1)
        main()
        """,
    ),
    "child": Program(
        "functions",
        "poll_sensor",
        True,
        """
        import subprocess, sys
        def poll_sensor():
            time.sleep(pause(0.03 if PLANTED else 0.001))  # here
        def child():
            for _ in range(40):
                ordinary(0.005)
                poll_sensor()
        def parent():
            ordinary(0.3)
            subprocess.run([sys.executable, __file__, "child"], check=True)
        child() if sys.argv[1:] == ["child"] else parent()
        """,
    ),
    "numpy": Program(
        "functions",
        "factorise",
        False,
        """
        import numpy as np
        MATRIX = np.random.default_rng(0).random((120, 120))
        def factorise():
            until = spin(0.03 if PLANTED else 0.001)
            while time.thread_time() < until: np.linalg.svd(MATRIX)  # here
        for _ in range(40):
            ordinary(0.01)
            factorise()
        """,
    ),
    "lock": Program(
        "functions",
        "read_state",
        True,
        """
        import queue, threading
        lock, asked, held = threading.Lock(), queue.Queue(), threading.Semaphore(0)
        def logger():
            while asked.get():
                with lock:
                    held.release()
                    time.sleep(pause(0.03))
        def read_state():
            with lock if PLANTED else threading.Lock():  # here
                pass
        threading.Thread(target=logger, daemon=True).start()
        for _ in range(40):
            ordinary(0.012)
            if not lock.locked():
                asked.put(True)
                held.acquire()
            read_state()
        """,
    ),
    "sleep": Program(
        "functions",
        "settle",
        True,
        """
        import threading
        def heartbeat():
            while True: time.sleep(0.1)
        def settle():
            time.sleep(pause(0.025 if PLANTED else 0))  # here
        threading.Thread(target=heartbeat, daemon=True).start()
        for _ in range(50):
            ordinary(0.01)
            settle()
        """,
    ),
    "executor": Program(
        "functions",
        "fetch",
        True,
        """
        import asyncio, concurrent.futures
        def fetch():
            time.sleep(pause(0.06 if PLANTED else 0.002))  # here
        async def main():
            with concurrent.futures.ThreadPoolExecutor(4) as pool:
                run = asyncio.get_running_loop().run_in_executor
                for _ in range(20):
                    await asyncio.gather(*[run(pool, fetch) for _ in range(3)])
                    ordinary(0.02)
        asyncio.run(main())
        """,
    ),
    "leak": Program(
        "memory",
        "remember",
        False,
        """
        def load_map():
            return bytearray(60_000_000)
        def scratch(step):
            return bytearray(1_000_000 * (1 + step * 7 % 20))
        def remember(history, step):
            history.append({"step": step, "scan": bytes(100_000)})  # here
            if not PLANTED:
                del history[:-3]
        def main():
            road, history = load_map(), []
            for step in range(150):
                buffer = scratch(step)
                remember(history, step)
                time.sleep(pause(0.005))
        main()
        """,
    ),
    "leak in a child's thread": Program(
        "memory",
        "keep_frame",
        False,
        """
        import multiprocessing, threading
        import numpy as np
        frames = []
        def keep_frame():
            frame = np.ones((100, 100))  # here
            frames.extend([frame] * PLANTED)
        def camera():
            for _ in range(200):
                keep_frame()
                time.sleep(pause(0.004))
        def child():
            thread = threading.Thread(target=camera)
            thread.start()
            thread.join()
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
        """,
    ),
}
