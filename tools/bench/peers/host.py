"""Tells the hand-written OpenCL host, host.c, which kernels of host.cl to launch."""

import ctypes
from collections.abc import Sequence
from ctypes import c_float, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measure import GRAPHS, PROGRAM, Array, Bench

from peers import Peer, aligned_copy


class Launch(ctypes.Structure):
    _fields_ = [
        ("kernel", c_void_p),
        ("dims", ctypes.c_uint),
        ("sizes", c_size_t * 3),
        ("local", c_size_t * 3),
    ]


@dataclass(eq=False)
class Buffer:
    memory: c_void_p
    like: Array


class Host:
    def __init__(self, bench: Bench, out_of_order: bool = False, source: bytes = b"") -> None:
        gpu = bench.gpu and not bench.small
        self.in_place = not gpu  # on a CPU the peer gets huge pages, like everyone else
        self.buffers: list[Buffer] = []
        self.library = ctypes.CDLL(str(PROGRAM.with_name("bench_host.so")))
        self.library.host_buffer.restype = self.library.host_kernel.restype = c_void_p
        self.handle = (c_void_p * 3)()
        self.kernels: dict[object, int] = {}
        self.launches: list[Launch] = []
        source = source or Path(__file__).with_suffix(".cl").read_bytes() + (GRAPHS / "add.cl").read_bytes()
        self.library.host_open(self.handle, gpu, out_of_order, source)

    def buffer(self, like: Array, upload: bool = False) -> Buffer:
        if self.in_place:
            like = aligned_copy(like)
        data = like.ctypes if upload or self.in_place else None
        memory = self.library.host_buffer(self.handle, c_size_t(like.nbytes), data, self.in_place)
        self.buffers.append(Buffer(c_void_p(memory), like))
        return self.buffers[-1]

    def upload(self, array: Array) -> Buffer:
        return self.buffer(array, upload=True)

    def write(self, buffer: Buffer, array: Array) -> None:
        self.library.host_write(self.handle, buffer.memory, c_size_t(array.nbytes), array.ctypes)

    def launch(
        self, name: str, shape: Sequence[int], *args: Buffer | float, local: Sequence[int] = ()
    ) -> None:
        """Adds a launch with a work-item for each element of `shape`, rounded up to any `local` shape."""
        shape = (
            [-(-size // group) * group for size, group in zip(shape, local, strict=True)] if local else shape
        )
        if (name, args) not in self.kernels:
            kernel = self.kernels[name, args] = self.library.host_kernel(self.handle, name.encode())
            for index, arg in enumerate(args):
                value = (
                    arg.memory
                    if isinstance(arg, Buffer)
                    else c_int(arg)
                    if isinstance(arg, int)
                    else c_float(arg)
                )
                size = c_size_t(ctypes.sizeof(value))
                self.library.host_argument(c_void_p(kernel), index, size, ctypes.byref(value))
        self.launches.append(
            Launch(self.kernels[name, args], len(shape), tuple(shape[::-1]), tuple(local[::-1]))
        )

    def node(self, name: str, shape: Sequence[int], *args: Buffer) -> Buffer:
        """Adds a launch whose last argument is a new buffer like the one before it."""
        out = self.buffer(args[-1].like)
        self.launch(name, shape, *args, out)
        return out

    def peer(self, name: str, result: Buffer | None) -> Peer:
        """Takes the launches added so far."""
        launches, self.launches = (Launch * len(self.launches))(*self.launches), []

        def work() -> None:
            self.library.host_run(self.handle, launches, c_size_t(len(launches)))

        work()
        if not result:
            return Peer(name, work, None, yardstick=True)
        answer = np.empty_like(result.like)
        self.library.host_read(self.handle, result.memory, c_size_t(answer.nbytes), answer.ctypes)
        return Peer(name, work, answer)


def one_pass(bench: Bench, data: Array) -> Peer:
    """Reads and writes each float once: what memory allows."""
    host, lanes = Host(bench), 4 if bench.gpu else 16
    host.node(f"pass{lanes}", [data.size // lanes], host.upload(data))
    return host.peer("one pass", None)


def stepper(bench: Bench, name: str, kernel: str, start: Array, steps: int, history: int = 1) -> Peer:
    """A launch for each step, which reads the last `history` states, the newest first."""
    host = Host(bench)
    states = [host.upload(start)] * history
    ring = [host.buffer(start) for _ in range(history + 1)]
    for step in range(steps):
        out = ring[step % len(ring)]
        host.launch(kernel, start.shape, *states, out)
        states = [out, *states[:-1]]
    return host.peer(name, states[0])


def harris(bench: Bench, img: Array) -> Peer:
    host, flat = Host(bench), [img.size]
    source = host.upload(img)
    gx, gy = (host.node(kernel, img.shape, source) for kernel in ("sobel_x", "sobel_y"))
    products = [host.node("multiply", flat, *pair) for pair in ((gx, gx), (gy, gy), (gx, gy))]
    sums = [host.node("box", img.shape, product) for product in products]
    return host.peer("a kernel a node", host.node("respond", flat, *sums))
