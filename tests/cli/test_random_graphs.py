"""A quick, fixed sample of the random graphs; `python3 -m random_graphs` runs any number."""

import pytest
from harness import HOSTILE_DEVICES, SMALL
from node_cases import THOROUGH
from random_graphs.compare import make_case, report

pytestmark = pytest.mark.sampled

ELEMENTS = 300 if SMALL else 50_000


@pytest.mark.parametrize("device, first", [("cpu", 10), ("gpu", 15), ("modest-gpu", 20)])
def test_optimisation_changes_no_result(cldag, device, first):
    settings = HOSTILE_DEVICES[device]
    for variant in range(1 + THOROUGH):
        cldag.use_hostile_driver(seed=variant, **settings)
        cases = [
            make_case(seed, variant, ELEMENTS, "no_double" not in settings)
            for seed in range(first, first + 5)
        ]
        assert not (failure := report(cldag, cases)), failure
