import os
import random
import shutil

import pytest
from harness import SMALL, Cldag

# PoCL's handler would also hide a division by zero in cldag's own code.
os.environ["POCL_SIGFPE_HANDLER"] = "0"
os.environ["CLDAG_VERIFY_PASSES"] = "1"
os.environ["G_DEBUG"] = "fatal-criticals"


@pytest.fixture
def cldag(tmp_path):
    return Cldag(tmp_path)


@pytest.fixture(params=[(), ("--reference",)], ids=["optimised", "reference"])
def mode(request):
    """Runs a test twice: pass `*mode` as flags."""
    return request.param


@pytest.fixture(params=["own", "gpu"])
def styled(request, cldag):
    """Runs a test with the code for the device itself, and with that for GPUs."""
    if request.param == "gpu":
        cldag.env["CLDAG_STYLE"] = "gpu"
    return cldag


def pytest_configure(config):
    config.addinivalue_line("markers", "large: too much work for a simulator such as Oclgrind")
    config.addinivalue_line("markers", "needs(*programs): skipped where one of these programs is missing")
    config.addinivalue_line("markers", "sampled: with CLDAG_SAMPLE=SEED, only a quarter of these run")


def pytest_collection_modifyitems(config, items):
    if seed := os.environ.get("CLDAG_SAMPLE"):
        costly = [item for item in items if item.get_closest_marker("sampled")]
        left = random.Random(seed).sample(costly, 3 * len(costly) // 4)
        config.hook.pytest_deselected(items=left)
        items[:] = [item for item in items if item not in left]


def pytest_runtest_setup(item):
    if SMALL and item.get_closest_marker("large"):
        pytest.skip("too large for this driver")
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            if not shutil.which(program):
                pytest.skip(f"needs {program}")
