"""A short campaign of faults. `tests/benchmarks/faults.py --case SEED` replays a case."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from campaign import Campaign
from campaign.faults import SKIPPED

SEEDS = [1, 2, 3, 4]  # traffic, a city, a platoon on ranks, and traffic on hosts


def test_every_fault_leaves_the_undisturbed_answer_or_a_true_error(tmp_path):
    campaign = Campaign(tmp_path)
    with ThreadPoolExecutor(len(SEEDS)) as pool:
        list(pool.map(campaign.run_case, SEEDS))
    assert not list(campaign.failures)
    assert campaign.fault_count() > 150 and campaign.counts["totals"]["recoveries"] > 10
    if SKIPPED:
        pytest.skip(f"the rest passed, but these need root or no sanitizer: {'; '.join(SKIPPED)}")
