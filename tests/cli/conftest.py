import os
import random
import shutil
from collections import defaultdict

import pytest
from harness import SMALL, Cldag
from node_cases import THOROUGH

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
    config.addinivalue_line(
        "markers", "sampled: a quarter of each test's cases run, unless CLDAG_THOROUGH is set"
    )


def pytest_collection_modifyitems(config, items):
    """Each case costs PoCL a few seconds of compiling. The sample is the same at every run."""
    cases = defaultdict(list)
    for item in items:
        if item.get_closest_marker("sampled") and not (THOROUGH or SMALL):
            cases[item.originalname].append(item)
    left = [
        item for name, own in cases.items() for item in random.Random(name).sample(own, 3 * len(own) // 4)
    ]
    config.hook.pytest_deselected(items=left)
    items[:] = [item for item in items if item not in left]


def pytest_runtest_setup(item):
    if SMALL and item.get_closest_marker("large"):
        pytest.skip("too large for this driver")
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            if not shutil.which(program):
                pytest.skip(f"needs {program}")
