#!/usr/bin/python3
"""Makes the README's moving picture, docs/traffic.gif, from the replay page of a real run.

It needs a build, and the browser and the Python packages that `scripts/test` installs.
"""

import argparse
import io
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

ROOT = Path(__file__).parents[1]
SCENARIO = ["studio-traffic", "--set=network.junctions=[{at: [0.1, 1.0], rule: lights}]"]
SECONDS, SPEED_UP, FRAME_MS = 40, 2.5, 80
SEEK = """const slider = document.querySelector("input[type=range]");
    slider.value = arguments[0];
    slider.dispatchEvent(new Event("input"));"""


def frames_of(page: Path) -> Iterator[Image.Image]:
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/lib/chromium/chromium-headless-shell"
    for option in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=520,1400"):
        options.add_argument(f"--{option}")
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
        browser.get(page.as_uri())
        scene = browser.find_element("css selector", ".scene")
        for frame in range(round(SECONDS / SPEED_UP * 1000 / FRAME_MS)):
            browser.execute_script(SEEK, frame * FRAME_MS * SPEED_UP / 1000)
            yield Image.open(io.BytesIO(scene.screenshot_as_png)).convert("RGB")


def save(frames: list[Image.Image], path: Path) -> None:
    """With one palette and no dithering, each frame needs only the pixels that have changed."""
    samples, (width, height) = frames[::10], frames[0].size
    sheet = Image.new("RGB", (width, height * len(samples)))
    for index, sample in enumerate(samples):
        sheet.paste(sample, (0, height * index))
    palette = sheet.quantize(255, method=Image.Quantize.FASTOCTREE)
    colours = [*(palette.getpalette() or []), *[0] * 765][:765]
    palette.putpalette(
        [*colours, 255, 0, 255]
    )  # the last is for transparency, and is like no pixel
    whole = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    changes = [frame.copy() for frame in whole]
    for before, change in zip(whole, changes[1:], strict=False):
        same = bytes(
            255 * (a == b) for a, b in zip(before.tobytes(), change.tobytes(), strict=True)
        )
        change.paste(255, mask=Image.frombytes("L", change.size, same))
    animation = {"duration": FRAME_MS, "loop": 0, "transparency": 255, "disposal": 1}
    changes[0].save(path, save_all=True, append_images=changes[1:], optimize=False, **animation)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=ROOT / "docs/traffic.gif")
    output = parser.parse_args().output
    program = os.environ.get("QFLEET", ROOT / "build/qfleet")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "replay.html")
        options = ["--fast", f"--duration={SECONDS}", f"--out={folder}", f"--html={page}"]
        subprocess.run([program, "run", *SCENARIO, "--backend=native", *options], check=True)
        save(list(frames_of(page)), output)
    print(f"{output} has {output.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
