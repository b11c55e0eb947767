"""Checkpoints from Python."""

from pathlib import Path

import pytest

import qfleet as client

pytestmark = pytest.mark.usefixtures("in_the_tests_folder")

QUICK = {"run": {"backend": "native", "workers": 1}}


def studio(duration, **options):
    return client.run("studio", QUICK | {"duration": duration}, fast=True, report=False, **options)


def test_a_resumed_run_gives_the_report_and_the_recording_of_the_whole():
    whole = studio(3, record=True)
    first = studio(2, checkpoint=Path("saved"), checkpoint_every=0.5, record="cars.csv")
    assert first["run"]["checkpoints"]["saved"] == 4
    fork = client.resume("saved", {"duration": 3, "v2v.loss": 0.9}, report=False)
    assert fork["run"]["forks"] == [{"tick": 40, "set": {"v2v.loss": 0.9}}]
    rest = client.resume(Path("saved"), {"duration": 3}, record="cars.csv")
    assert rest["run"]["fingerprint"] == whole["run"]["fingerprint"] != fork["run"]["fingerprint"]
    assert rest.recording["x"].tolist() == whole.recording["x"].tolist()


def test_what_cannot_be_resumed_is_refused():
    with pytest.raises(client.RunError, match="nowhere"):
        client.resume("nowhere")
    with pytest.raises(ValueError, match="record= must name a file"):
        studio(1, checkpoint="saved", record=True)
