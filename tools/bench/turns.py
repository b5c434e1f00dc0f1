"""Runs tasks in processes of their own, which prepare side by side and then have the machine in turn.

Nothing else happens during a turn: the others have prepared, and those that have had their turns do not even exit,
since freeing a GPU's context stalls the device.
"""

import contextlib
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from multiprocessing.connection import Connection, wait

# Is given a function that returns once the task has the machine to itself, which it then keeps to its end.
Task = Callable[[Callable[[], None]], None]

SECONDS_TO_EXIT = 10


def perform(task: Task, pipe: Connection) -> None:
    """Tells the parent when the task wants its turn, and when it is done, each time with the clock's reading."""

    @cache
    def alone() -> None:
        pipe.send((False, time.monotonic()))
        pipe.recv()

    task(alone)
    pipe.send((True, time.monotonic()))
    with contextlib.suppress(EOFError):
        pipe.recv()


class Worker:
    """A task's process. Its `seconds` run down only while it works."""

    def __init__(self, name: str, task: Task, seconds: float) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, its_end = context.Pipe()
        self.process = context.Process(target=perform, args=(task, its_end), name=name)
        self.process.start()
        its_end.close()
        self.seconds, self.since = seconds, time.monotonic()
        self.waiting = self.done = False

    def settle(self) -> None:
        """Returns when the task waits for its turn, is done, has failed or has been given up."""
        self.waiting = False
        if self.pipe in wait(
            [self.pipe, self.process.sentinel], self.since + self.seconds - time.monotonic()
        ):
            with contextlib.suppress(EOFError):
                self.done, when = self.pipe.recv()
                self.waiting = not self.done
                self.seconds -= when - self.since
                return
        self.end(0)

    def take_turn(self) -> None:
        if self.waiting:
            self.since = time.monotonic()
            with contextlib.suppress(BrokenPipeError):  # it died while it waited
                self.pipe.send(None)
            self.settle()

    def end(self, patience: float) -> None:
        self.process.join(patience)
        self.process.kill()
        self.process.join()


def in_turns(tasks: Sequence[tuple[str, Task]], at_once: int, seconds: float) -> Iterator[bool]:
    """Yields, for each named task in order, whether it reached its end within `seconds` of its own work."""
    for first in range(0, len(tasks), at_once):
        workers = [Worker(name, task, seconds) for name, task in tasks[first : first + at_once]]
        try:
            for worker in workers:
                worker.settle()
            for worker in workers:
                worker.take_turn()
                yield worker.done
        finally:
            for worker in workers:
                worker.pipe.close()
            for worker in workers:
                worker.end(SECONDS_TO_EXIT if worker.done else 0)
