"""What each fault may lead to. Any other ending or recovery fails the case."""

import re
import signal

LOST = r"the link to (rank|worker) \d+ at \S+ "
ABSENT = r"ranks? [\d, and]+ of \d did not join|joined, but opened no link"
NO_MEMORY = (
    r"out of memory|Cannot allocate memory|cannot start the recorder's thread|not enough memory"
)
CRASHES = signal.SIGABRT, signal.SIGSEGV


def cause_of(fault):
    """The words in which a run tells of a fault that it must recover from, or None."""
    role, pid, _ = fault.victim or (None, None, None)
    worker = rf"worker \d \(pid {pid}\) "
    return {
        ("kill", "worker"): worker + "was killed by signal 9",
        (
            "hang",
            "worker",
        ): rf"{worker}hung|the link to worker \d at \S+ (has been silent|did not open)",
        # Without memory, ZeroMQ and libuv abort. For a crash, see crashes_check.
        ("allocation", "worker"): rf"{worker}(ran out of memory|was killed by signal (6|11))|"
        rf"worker \d: .*({NO_MEMORY})",
        ("kill", "rank"): rf"{LOST}(has closed|was reset)|{ABSENT}",
        ("allocation", "rank"): rf"{LOST}(has closed|was reset)|{ABSENT}|{NO_MEMORY}",
        ("hang", "rank"): rf"{LOST}has been silent|{ABSENT}",
        ("cut", "rank"): rf"{LOST}has been silent|{ABSENT}",
    }.get((fault.kind, role))


def causes_of(faults, message):
    return [one for one in faults if cause_of(one) and re.search(cause_of(one), message)]


def has(faults, kinds, *roles):
    """How many there are of those kinds, that struck a process in one of those roles."""
    return sum(one.kind in kinds and (not roles or one.victim.role in roles) for one in faults)


def crashes_check(attempt):
    """The one that is known is glibc's, when ZeroMQ's libpgm looks a protocol up without memory."""
    for stack in re.findall(r"crashed in\n((?:.*\]\n)*)", attempt.errors + "".join(attempt.others)):
        assert "getprotobyname" in stack, f"a process crashed in\n{stack}"


def recoveries_check(attempt):
    causes = re.findall(r"recovery \d+ went back from .*? s: (.*)", attempt.errors)
    for cause in causes:
        assert causes_of(attempt.faults, cause), f"no fault explains the recovery: {cause}"
    return len(causes)


def witnesses_check(attempt, reports, case):
    """The other ranks, and the reports that a dead launcher has left, must be truthful too."""
    is_complete = any(report["run"]["status"] == "completed" for report in reports)
    for rank, status in enumerate(other.returncode for other in attempt.launchers[1:]):
        own = [one for one in attempt.faults if one.victim and one.victim.rank == rank + 1]
        assert status or is_complete, f"rank {rank + 1} tells of a success"
        assert status >= 0 or has(own, ["kill", "terminate", "allocation"], "rank"), (
            "a rank crashed"
        )
    has_died = has(attempt.faults, ["kill", "allocation"], "launcher")
    for run in [report["run"] for report in reports if report["run"]["error"]]:
        error = run["error"]
        is_true = has_died and re.search(
            rf"launcher \(pid {attempt.first.pid}\) died|{NO_MEMORY}", error
        )
        is_true = (
            is_true or causes_of(attempt.faults, error) or attempt.status == 128 + signal.SIGTERM
        )
        assert is_true or failure_of(error, run, attempt.faults, case), f"a report says: {error}"


def ending_of(attempt, case):
    """Names the way in which a command has ended, if that is true of its faults."""
    faults, status = attempt.faults, attempt.status
    run = attempt.report["run"] if attempt.report else {}
    message = run.get("error") or attempt.errors.strip().rpartition("\n")[2]
    if status == 0:
        return run["status"] == "completed" and "completed"
    if status == -signal.SIGKILL:
        return has(faults, ["kill"], "launcher") and "the launcher was killed"
    if status in (128 + signal.SIGTERM, -signal.SIGTERM):
        return has(faults, ["terminate"]) and "terminated"
    if has(faults, ["allocation"], "launcher") and (
        -status in CRASHES or re.search(NO_MEMORY, message)
    ):
        return "the launcher had no memory"
    return status in (1, 65, 69) and failure_of(message, run, faults, case)


def failure_of(message, run, faults, case):
    recoveries = run.get("recoveries", [])
    places = {one.place for one in faults}

    def says(pattern):
        return re.search(pattern, message)

    if tick := says(r"recurred at the same tick, (\d+)"):
        earlier = [one for one in recoveries if one["tick"] == int(tick[1])]
        return len(earlier) >= 2 and causes_of(faults, message) and "three faults at one tick"
    if says("the same fault has recurred"):
        earlier = [one for one in recoveries if message.endswith(one["cause"])]
        return len(earlier) >= 2 and len(causes_of(faults, message)) >= 3 and "three faults alike"
    if says("the monitor keeps dying"):
        deaths = has(faults, ["kill", "terminate", "hang", "allocation", "write"], "monitor")
        return deaths >= 4 and "four monitors died"
    if says(r"cannot write \S*files/\S*: No space left"):
        return "files" in places and "the recording or the report met a full disk"
    if says(r"cannot write \S+\.csv: Input/output error"):
        return ".csv" in places and "the recording could not be written"
    if says("holds no checkpoint|is damaged or cut short"):
        is_true = all(case.damaged.get(path) == path.read_bytes() for path in case.checkpoints())
        is_true |= bool(says("no longer begins") and case.damaged.keys() & case.recordings())
        return is_true and "no checkpoint could be used"
    if has(faults, ["terminate"]) and causes_of(faults, message):
        return "a fault came while the run was stopping"
    if any(one.victim.role == "rank" for one in causes_of(faults, message)) or (
        has(faults, ["terminate"], "rank") and says(ABSENT)
    ):
        return not recoveries and not run.get("workers") and "a rank was lost before the start"
    return None
