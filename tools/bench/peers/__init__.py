"""The other ways to do the benchmarks' work. Each is made ready first, and gives a Peer to time later."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from measure import Array, Bench, Measured


@dataclass
class Peer:
    name: str
    work: Callable[[], object]  # returns when the device has finished
    answer: Array | None  # of a first run, which also compiled whatever needed it
    yardstick: bool = False  # see Measured


def timed(bench: Bench, *peers: Peer, runs: int = 11) -> list[Measured]:
    return [
        Measured(
            peer.name, bench.time(peer.name, peer.work, runs).cost, peer.answer, yardstick=peer.yardstick
        )
        for peer in peers
    ]


def aligned_copy(array: Array) -> Array:
    """Starts on a page, as wide vectors like. NumPy asks the system for huge pages."""
    room = np.empty(array.nbytes + 4096, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % 4096)
    copy[...] = array
    return copy
