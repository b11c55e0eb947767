"""The page of `calibrate`, against the drive that was logged."""

import pytest
from browser import HOSTILE
from drives import COLUMNS, as_csv, blur, drive


def test_the_page_plots_the_true_drive_through_the_noisy_log(qfleet, browser):
    truth = drive(duration=12, rate=50)
    log = qfleet.write(f"{HOSTILE}.csv", as_csv(noisy := blur(truth)))
    printed = qfleet("calibrate", log, "--html=fit.html").stdout
    browser.open(qfleet.folder / "fit.html")
    assert HOSTILE in browser.text("h1") and printed.endswith(browser.text("pre"))
    charts = browser.charts()
    early, late, dots = charts["speed of the log and the model"]
    assert [y for _, y in dots] == pytest.approx([row["speed"] for row in noisy], abs=1e-4)
    assert [y for _, y in early + late] == pytest.approx([row["speed"] for row in truth], abs=0.01)
    early, late, _ = charts["path of the log and the model"]
    last = next(row for row in reversed(truth) if "x" in row)
    assert late[-1] == pytest.approx([last["x"], last["y"]], abs=0.04)


def test_the_page_says_what_is_wrong_with_a_fit(qfleet, browser):
    rows = [row | {"speed": -row["speed"]} for row in blur(drive(duration=5, rate=20))]
    qfleet.write("log.csv", as_csv(rows, COLUMNS[:4]))
    qfleet("calibrate", "log.csv", "--html=fit.html")
    browser.open(qfleet.folder / "fit.html")
    assert "poor fit" in browser.text("h1") and "fits this log badly" in browser.text(".verdict")
    assert "sensors.gyro_bias: the log has no yaw_rate" in browser.text()
