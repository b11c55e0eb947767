"""Runs that save checkpoints, and what is in their folders."""

import json

from traffic import results


def files_in(folder):
    return sorted(folder.glob("checkpoint-*.qfc"))


def outcome(report):
    return *results(report), report["vehicles"], report["collided_worlds"], report["run"]["ticks"]


def save(qfleet, settings, every_s, *arguments, **options):
    """Runs to the end, and leaves only the last checkpoint before that. Returns the report."""
    saving = ["--checkpoint=saved", f"--checkpoint-every={every_s}"]
    report = qfleet.simulate(settings, *saving, *arguments, **options)
    files_in(qfleet.folder / "saved")[-1].unlink()
    return report


def resume(qfleet, *arguments, source="saved", **options):
    return json.loads(qfleet("resume", source, "--json", *arguments, **options).stdout)
