"""The benchmark's turns: that they never overlap, and that waiting for one costs a row none of its time."""

import os
import sys
import time
from functools import partial

import pytest
from harness import ROOT

sys.path.append(str(ROOT / "tools" / "bench"))
from turns import in_turns

pytestmark = pytest.mark.skipif("CLDAG_THOROUGH" not in os.environ, reason="it sleeps for seconds")


def sleeper(log, preparing, timing, alone):
    time.sleep(preparing)
    with open(log, "ab", buffering=0) as file:
        file.write(b"prepared ")
        alone()
        alone()
        file.write(b"began ")
        time.sleep(timing)
        file.write(b"ended ")


def crasher(in_turn, alone):
    if in_turn:
        alone()
    os._exit(0)


def test_waiting_for_a_turn_is_not_counted(tmp_path):
    tasks = [(str(n), partial(sleeper, tmp_path / "log", n / 10, 4)) for n in range(5)]
    assert list(in_turns(tasks, 4, 14)) == [True] * 5
    expected = "prepared " * 4 + "began ended " * 4 + "prepared began ended "
    assert (tmp_path / "log").read_text() == expected


def test_a_slow_or_dead_task_fails_alone(tmp_path):
    sleeping = partial(sleeper, tmp_path / "log")
    tasks = {
        "slow to prepare": partial(sleeping, 60, 0),
        "slow in all": partial(sleeping, 7, 7),
        "dies early": partial(crasher, False),
        "dies late": partial(crasher, True),
        "fine": partial(sleeping, 0, 0),
    }
    assert list(in_turns(list(tasks.items()), 5, 12)) == [False] * 4 + [True]
