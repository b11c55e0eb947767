#!/usr/bin/python3
"""Strikes small runs with seeded faults. It fails at a wrong answer, a false error, a hang or an
orphan. Full disks and cut links need root."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from campaign import Campaign
from campaign.faults import SKIPPED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=10000, help="how many must take effect")
    parser.add_argument("--seed", type=int, default=1, help="of the first case; the rest follow")
    parser.add_argument("--case", type=int, metavar="SEED", help="replay one, and tell its story")
    parser.add_argument("--jobs", type=int, default=8, help="cases at once, since they often wait")
    options = parser.parse_args()
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="campaign-") as folder:
        campaign = Campaign(Path(folder), log=lambda text: print(text, flush=True))
        if options.case is None:
            campaign.run(options.faults, options.seed, options.jobs)
        else:
            print("\n".join(campaign.run_case(options.case).story))
    for title, counts in campaign.counts.items():
        print(f"\n| {title} | {counts.total():,} |\n|---|---|")
        for name, count in sorted(counts.items()):
            print(f"| {name} | {count:,} |")
    if SKIPPED:
        print("\nSkipped, without root or under a sanitizer:", "; ".join(SKIPPED))
    print(
        f"\n{time.monotonic() - began:.0f} s. Failed cases: {sorted(campaign.failures) or 'none'}"
    )
    return bool(campaign.failures)


if __name__ == "__main__":
    sys.exit(main())
