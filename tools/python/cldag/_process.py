"""What the engine must know of the Python process: whether it was forked, and whether it got a signal."""

from __future__ import annotations

import os
from collections.abc import Generator

from . import _library as library

_started = False  # OpenCL, in this process or before it was forked
_inherited = False


def _after_fork() -> None:
    global _inherited
    _inherited = _started


os.register_at_fork(after_in_child=_after_fork)


def has_dead_driver() -> bool:
    """A driver's threads do not survive a fork, so the child would wait for them for ever."""
    return _inherited


def use_driver() -> None:
    """Comes before every call that may reach OpenCL."""
    global _started
    if _inherited:
        raise library.DeviceError(
            "OpenCL cannot be used in a process that was forked after it had started\n"
            '  start the workers with multiprocessing.get_context("spawn"), or use threads'
        )
    _started = True


def _listen(caught: list[BaseException]) -> Generator[bool, object, None]:
    while True:
        try:
            while True:
                yield bool(caught)
        except GeneratorExit:
            return
        except BaseException as exception:
            caught.append(exception)


def signal_poll(caught: list[BaseException]) -> object:
    """A callback that lets Python run its signal handlers, and is true once one has raised into `caught`.

    A handler runs as soon as any Python code does, and ctypes drops what a callback raises. So this resumes a
    generator, which is inside its `try` from its first instruction.
    """
    listener = _listen(caught)
    next(listener)
    return library.Poll(listener.send)
