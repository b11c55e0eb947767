"""Headless Chromium. A test fails if a page logs an error or asks for anything from elsewhere."""

import json

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

HOSTILE = "</script><b>x"


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        # The one in /usr/bin is a script, which the driver would end while the browser lives on.
        options.binary_location = "/usr/lib/chromium/chromium-headless-shell"
        for option in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,900"):
            options.add_argument(f"--{option}")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.allowed = ["data:"]

    def open(self, place):
        self.allowed.append(place if isinstance(place, str) else place.as_uri())
        self.driver.get(self.allowed[-1])

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def text(self, selector="main"):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return "\n".join(self.run(script, selector))

    def click(self, text):
        self.driver.find_element(By.XPATH, f"//main//*[text()='{text}']").click()

    def scrub(self, time):
        script = """const slider = document.querySelector("input[type=range]");
            slider.value = arguments[0];
            slider.dispatchEvent(new Event("input"));"""
        self.run(script, time)

    def time(self):
        return float(self.text("output").split()[0])

    def car_pixel(self, colour):
        """The middle of what is drawn in that colour."""
        script = """const canvas = document.querySelector(".scene");
            const pen = canvas.getContext("2d");
            const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
            let [x, y, count] = [0, 0, 0];
            for (let i = 0; i < data.length / 4; i++)
              if (arguments[0].every((part, k) => data[4 * i + k] === part))
                [x, y, count] = [x + i % canvas.width, y + Math.floor(i / canvas.width), count + 1];
            return count && [x / count, y / count];"""
        return self.run(script, list(bytes.fromhex(colour + "ff")))

    def charts(self):
        """By description: each series as a list of [x, y]."""
        script = """return Object.fromEntries(Object.values(Chart.instances).map((chart) => [
            chart.canvas.getAttribute("aria-label"),
            chart.data.datasets.map((set) => set.data.map((point) => [point.x, point.y]))]));"""
        return self.run(script)

    def complaints(self):
        events = [
            json.loads(row["message"])["message"] for row in self.driver.get_log("performance")
        ]
        asked = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        ours = [e["request"]["url"] for e in asked if not e["documentURL"].startswith("chrome")]
        outside = [url for url in ours if not url.startswith(tuple(self.allowed))]
        return outside + [row for row in self.driver.get_log("browser") if row["level"] == "SEVERE"]
