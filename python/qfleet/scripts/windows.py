"""Plots and image windows: they wait in simulated time, and need no display."""

import os
import time
from typing import Any

from qfleet.scripts.session import session
from qfleet.scripts.waits import replaces, sleep

FAST_FRAME_S, SCOPE_FRAME_S = 0.5, 0.15  # to draw every frame takes longer than to simulate

real_clock = time.monotonic


def has_display() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def is_attended() -> bool:
    """Whether to heed keys and clicks, which would give a fast run more than one answer."""
    return has_display() and not session.part.is_fast


def adapt_matplotlib(matplotlib: Any) -> None:
    @replaces(matplotlib, "use")
    def _(use: Any, backend: str, **options: Any) -> None:
        needs_display = backend.lower().startswith(("qt", "tk", "gtk", "wx", "macosx"))
        use("agg" if needs_display and not has_display() else backend, **options)


def adapt_pyplot(pyplot: Any) -> None:
    real_show, due_s = pyplot.show, 0.0

    def pause(interval: float) -> None:
        nonlocal due_s
        if has_display() and pyplot.get_fignums() and real_clock() >= due_s:
            real_show(block=False)
            pyplot.gcf().canvas.draw_idle()
            pyplot.gcf().canvas.flush_events()
            due_s = real_clock() + FAST_FRAME_S * session.part.is_fast
        sleep(max(interval, 0))

    def show(*, block: bool | None = None) -> None:
        if has_display():
            real_show(block=False)
        blocks = not pyplot.isinteractive() if block is None else block
        while blocks and is_attended() and pyplot.get_fignums():
            pause(0.05)

    pyplot.pause, pyplot.show = pause, show


def adapt_opencv(cv2: Any) -> None:
    # The package imports its own core under the same name, so this is called for both.
    real_wait = getattr(cv2.waitKey, "real", cv2.waitKey)

    def wait_key(delay: int = 0) -> int:
        while True:
            key = int(real_wait(1)) if has_display() else -1
            sleep(max(delay, 1) / 1000)
            if not is_attended():
                return -1
            if delay > 0 or key >= 0:
                return key

    vars(wait_key)["real"] = real_wait
    cv2.waitKey = cv2.waitKeyEx = wait_key
    cv2.pollKey = lambda: wait_key(1)
    if not has_display():
        names = "imshow namedWindow moveWindow resizeWindow setWindowTitle setWindowProperty"
        for name in [*names.split(), "setMouseCallback", "destroyWindow", "destroyAllWindows"]:
            setattr(cv2, name, lambda *arguments, **options: None)


def adapt_scope(scope: Any) -> None:
    """Quanser's scope uses its clock only to space its frames, and the run waits for each.

    So it gets a slow clock that leaves out the time of drawing. With no display it keeps nothing.
    """
    if not has_display():
        scope.Axis.sample = lambda *arguments, **options: None
        scope.MultiScope.refreshAll = lambda: session.poll()
        return
    pace = 1 / (30 * (FAST_FRAME_S if session.part.is_fast else SCOPE_FRAME_S))
    shown_s, read_s = 0.0, real_clock()

    def clock() -> float:
        nonlocal shown_s, read_s
        session.poll()
        shown_s, read_s = shown_s + pace * min(real_clock() - read_s, 0.05), real_clock()
        return shown_s

    scope.time = clock


ADAPTERS = {
    "matplotlib": adapt_matplotlib,
    "matplotlib.pyplot": adapt_pyplot,
    "cv2": adapt_opencv,
    "pal.utilities.scope": adapt_scope,
}


def install() -> None:
    if not has_display():
        os.environ.update(QT_QPA_PLATFORM="offscreen", MPLBACKEND="agg")

    @replaces(os, "system")
    def _(system: Any, command: str) -> Any:
        return 0 if command in ("cls", "clear") else system(command)  # the terminal is shared
