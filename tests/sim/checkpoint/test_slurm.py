"""The batch script of docs/checkpoints.md, under a real Slurm."""

import json
import re

from checkpoints import outcome
from conftest import BINARY, ROOT, needs_root, output_of

# Slurm would hold a requeued job for two minutes.
SUBMIT = """
    job=$(sbatch --parsable job.sh)
    until grep -qs '"ticks": *[1-9]' "$TMPDIR"/*/live.json; do sleep 0.1; done
    scancel --batch --signal=USR1 $job
    while squeue --noheader | grep -q .; do
        scontrol update job=$job StartTime=now 2>/dev/null
        sleep 0.2
    done
    scontrol show job $job
"""
SLOW_DISK = "int sleep(int); int fsync(int file) { return sleep(1); }"


@needs_root
def test_a_job_that_is_requeued_saves_and_then_resumes_by_itself(qfleet):
    manual = (ROOT / "docs/checkpoints.md").read_text()
    script = re.search(r"#!/bin/bash\n#SBATCH.*?(?=```)", manual, re.DOTALL)[0]
    slow = " ".join(f"{name}={value}" for name, value in qfleet.preload(SLOW_DISK).items())
    run = f"env {slow} {BINARY} run studio --duration 4 --backend native"
    qfleet.write("job.sh", script.replace("qfleet run city.sumocfg --fast", run))
    job = output_of(qfleet.spawn([ROOT / "scripts/with-slurm", "bash", "-c", SUBMIT]))
    assert "JobState=COMPLETED" in job and "Restarts=1" in job
    first, last = [
        json.loads(path.read_text()) for path in sorted(qfleet.folder.glob("logs/*.json"))
    ]
    assert first["run"]["status"] == "interrupted"
    assert 0 < first["run"]["ticks"] == last["run"]["resumed_from_tick"]
    assert outcome(last) == outcome(qfleet.simulate({"duration": 4}, scenario="studio"))
