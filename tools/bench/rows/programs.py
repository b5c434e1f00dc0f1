"""Programs of users' own kernels, each beside the host that one would write for it: one in-order queue, no
clearing, and arguments set in advance. The kernels and graphs are in programs/."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from measure import ROOT, Array, Bench, Line, Measured, noise, row
from peers import timed
from peers.host import Buffer, Host

PROGRAMS = ROOT / "tools" / "bench" / "programs"
TILE, RUN = (8, 32), (256,)


def host_of(bench: Bench, name: str) -> Host:
    return Host(bench, source=(PROGRAMS / f"{name}.cl").read_bytes())


def compare(
    bench: Bench, name: str, host: Host, result: Buffer, understood: bool = True, **values: Array | int
) -> Iterator[Line]:
    peer = host.peer("its host", result)
    bench.run(PROGRAMS / f"{name}.xml", "o", *bench.bind(**values))
    ours = bench.cldag(PROGRAMS / f"{name}.xml", "o", runs=11, **values)
    work = f"`{name}`, {' × '.join(map(str, np.shape(values['a'])))}"
    if understood:  # a rounding may tip a test, or a conversion to an integer
        peers = timed(bench, peer, runs=11)
        yield Line(work, ours, peers, faster=2 if bench.gpu else 3, outliers=1e-3)
    else:
        # These overwrite their input, which cldag loads again before each run. The cold caches that this leaves
        # cost as much as the margin, so the host starts the same way.
        reload = partial(host.write, host.buffers[0], np.asarray(values["a"]))
        peers = [Measured(peer.name, bench.time(peer.name, peer.work, 11, before=reload).cost, peer.answer)]
        yield Line(work, ours, peers, within=1 / 0.97)
    arrays = [buffer.like for buffer in host.buffers] + [np.asarray(value) for value in values.values()]
    allowed = Measured("its host and the inputs", sum(array.nbytes for array in arrays) / 2**20)
    taken = Measured("cldag", ours.stats["device_bytes"] / 2**20)
    yield Line(f"`{name}`, memory", taken, [allowed], within=1.01, unit="MiB", checked=True)
    if "--memory allows that" in bench.command("plan", PROGRAMS / f"{name}.xml", *bench.bind(**values)):
        roomy = bench.cldag(PROGRAMS / f"{name}.xml", "o", "--memory", "8G", runs=5, **values)
        yield Line(f"{work}, with `--memory`", roomy, peers, outliers=1e-3)


def picture(bench: Bench, cpu: int, gpu: int) -> tuple[int, int]:
    side = bench.size(cpu, gpu, 70)
    return side, side + 20


@row()
def plate(bench: Bench) -> Iterator[Line]:
    host, a = host_of(bench, "plate"), noise(picture(bench, 2000, 6000))
    u, spare = host.upload(a), host.buffer(a)
    for name in ("smooth", "keep") * 40:
        host.launch(name, a.shape, u, spare, *a.shape, local=TILE)
    yield from compare(bench, "plate", host, u, a=a)


@row()
def develop(bench: Bench) -> Iterator[Line]:
    shape = bench.size((3000, 3072), (8192, 8192), (70, 96))
    host, a, b = host_of(bench, "develop"), noise(shape), noise(shape, seed=1)
    one, other, out = host.buffer(a), host.buffer(a), host.buffer(np.empty(shape, "u2"))
    host.launch("level", shape, host.upload(a), host.upload(b), one)
    host.launch("repair", shape, one, other, 0.4)
    host.launch("absorb", shape, other, one)
    host.launch("quantise", shape, one, out, 1000.0)
    yield from compare(bench, "develop", host, out, a=a, b=b)


@row()
def mesh(bench: Bench) -> Iterator[Line]:
    n = bench.size(30_000, 200_000, 700)
    host, a = host_of(bench, "mesh"), noise((2, n))
    ends = np.arange(n) + np.array([[-1], [1], [-301], [301]])
    links = host.upload(np.where((ends >= 0) & (ends < n), ends, -1).astype("i4"))
    outside = [host.upload(np.array(pair, "f4")) for pair in ((1, 1), (0.5, 1.5), (1.5, 0.5))]
    start, state, flow, step = host.upload(a), host.buffer(a), host.buffer(a), host.buffer(a[0])
    for _ in range(500):
        host.launch("pace", [n], start, step, n, local=[128])
        for stage in range(3):
            host.launch(
                "exchange", [n], links, state if stage else start, outside[stage], flow, n, local=[128]
            )
            host.launch("advance", [n], start, flow, step, state, stage, n, local=[128])
        start, state = state, start
    yield from compare(bench, "mesh", host, start, a=a)


@row()
def product(bench: Bench) -> Iterator[Line]:
    n = bench.size(600, 2048, 70)
    host, a, b = host_of(bench, "product"), noise((n, n)), noise((n, n), seed=1)
    right, once, twice = host.upload(b), host.buffer(a), host.buffer(a)
    host.launch("product", a.shape, host.upload(a), right, once, n, local=TILE)
    host.launch("product", a.shape, once, right, twice, n, local=TILE)
    yield from compare(bench, "product", host, twice, a=a, b=b)


def step(
    host: Host, name: str, steps: int, start: Array, *shape: int, local: tuple[int, ...] = TILE
) -> Buffer:
    """Launches name(from, to, *shape) back and forth between two buffers."""
    now, then = host.upload(start), host.buffer(start)
    for _ in range(steps):
        host.launch(name, shape, now, then, *shape, local=local)
        now, then = then, now
    return now


@row()
def chip(bench: Bench) -> Iterator[Line]:
    h, w = picture(bench, 2000, 6000)
    host, a, b = host_of(bench, "chip"), noise(h * w), noise(h * w, seed=1)
    power, now, then = host.upload(b), host.upload(a), host.buffer(a)
    for _ in range(40):
        host.launch("conduct", (h, w), power, now, then, w, h, local=TILE)
        now, then = then, now
    yield from compare(bench, "chip", host, now, a=a, b=b, w=w)


@row()
def speckle(bench: Bench) -> Iterator[Line]:
    host, a = host_of(bench, "speckle"), noise(picture(bench, 1500, 6000))
    arrays = [host.upload(a), *(host.buffer(a) for _ in range(5))]
    for name in ("gradients", "diffuse") * 10:
        host.launch(name, [a.size], *arrays, *a.shape, local=RUN)
    yield from compare(bench, "speckle", host, arrays[0], a=a)


@row()
def fields(bench: Bench) -> Iterator[Line]:
    shape = picture(bench, 1500, 5000)
    host, a, b = host_of(bench, "fields"), noise(shape), noise(shape, seed=1)
    ex, ey, hz = host.upload(b), host.upload(b), host.upload(a)
    for t in range(30):
        host.launch("push_y", shape, ey, hz, t, *shape, local=TILE)
        host.launch("push_x", shape, ex, hz, *shape, local=TILE)
        host.launch("turn", shape, ex, ey, hz, *shape, local=TILE)
    yield from compare(bench, "fields", host, hz, a=a, b=b)


@row()
def block(bench: Bench) -> Iterator[Line]:
    host, a = host_of(bench, "block"), noise(bench.size((120, 200, 250), (300, 400, 500), (9, 20, 40)))
    yield from compare(bench, "block", host, step(host, "relax", 12, a, *a.shape, local=(1, 4, 32)), a=a)


@row()
def sharpen(bench: Bench) -> Iterator[Line]:
    host, a, b = host_of(bench, "sharpen"), noise(picture(bench, 3000, 8000)), noise(11) / 11
    image, taps, rows, soft = host.upload(a), host.upload(b), host.buffer(a), host.buffer(a)
    host.launch("along_rows", a.shape, image, rows, taps, 5, *a.shape, local=TILE)
    host.launch("along_columns", a.shape, rows, soft, taps, 5, *a.shape, local=TILE)
    host.launch("boost", [a.size], image, soft, rows, *a.shape, local=RUN)
    yield from compare(bench, "sharpen", host, rows, a=a, b=b)


@row()
def options(bench: Bench) -> Iterator[Line]:
    n = bench.size(2_000_000, 30_000_000, 5000)
    host, a = host_of(bench, "options"), noise((n, 3))
    call, put, both = (host.buffer(np.empty(n, "f4")) for _ in range(3))
    host.launch("value", [n // 4], host.upload(a), call, put, n, local=RUN)
    host.launch("straddle", [n], call, put, both, n, local=RUN)
    yield from compare(bench, "options", host, both, a=a)


@row()
def bodies(bench: Bench) -> Iterator[Line]:
    host, a = host_of(bench, "bodies"), noise((bench.size(6000, 100_000, 300), 4))
    pulls = host.buffer(a)
    host.launch("pull", [len(a)], host.upload(a), pulls, len(a), local=RUN)
    yield from compare(bench, "bodies", host, pulls, a=a)


@row()
def clusters(bench: Bench) -> Iterator[Line]:
    n, count, features = bench.size(200_000, 4_000_000, 900), 40, 12
    host, a, b = host_of(bench, "clusters"), noise((n, features)), noise((count, features), seed=1)
    planes, member = host.buffer(a), host.buffer(np.empty(n, "i4"))
    host.launch("to_planes", [n], host.upload(a), planes, n, features, local=RUN)
    host.launch("nearest", [n], planes, host.upload(b), member, n, count, features, local=RUN)
    yield from compare(bench, "clusters", host, member, a=a, b=b)


@row()
def flow(bench: Bench) -> Iterator[Line]:
    shape = picture(bench, 700, 3000)
    host, a = host_of(bench, "flow"), noise((9, *shape))
    f, moved = host.upload(a), host.buffer(a)
    for _ in range(10):
        host.launch("stream", shape, f, moved, *shape, local=TILE)
        host.launch("collide", shape, moved, f, *shape, local=TILE)
    yield from compare(bench, "flow", host, f, a=a)


@row()
def normal(bench: Bench) -> Iterator[Line]:
    h, w = picture(bench, 3000, 12000)
    host, a, b = host_of(bench, "normal"), noise((h, w)), noise(w, seed=1)
    matrix, between, y = host.upload(a), host.buffer(np.empty(h, "f4")), host.buffer(b)
    host.launch("by_rows", [h], matrix, host.upload(b), between, h, w, local=RUN)
    host.launch("by_columns", [w], matrix, between, y, h, w, local=RUN)
    yield from compare(bench, "normal", host, y, a=a, b=b)


@row()
def projections(bench: Bench) -> Iterator[Line]:
    angles, w = bench.size((200, 512), (1500, 2048), (50, 64))
    turns = np.linspace(0, np.pi, angles, endpoint=False, dtype="f4")
    host, a, b = (
        host_of(bench, "projections"),
        noise((angles, w)),
        np.stack([np.cos(turns), np.sin(turns)], 1),
    )
    out = host.buffer(np.empty((w, w), "f4"))
    host.launch("project_back", (w, w), host.upload(a), host.upload(b), out, angles, w)
    yield from compare(bench, "projections", host, out, a=a, b=b)


@row()
def cells(bench: Bench) -> Iterator[Line]:
    host, a = host_of(bench, "cells"), noise(picture(bench, 1000, 8000), "u1") & 1
    yield from compare(bench, "cells", host, step(host, "live", 20, a, *a.shape), a=a)


@row()
def grade(bench: Bench) -> Iterator[Line]:
    shape = picture(bench, 1200, 5000)
    host, a = host_of(bench, "grade"), noise((*shape, 4))
    image, out = host.buffer(a), host.buffer(np.empty(a.shape, "u1"))
    host.launch("expose", shape, host.upload(a), image, *shape, local=TILE)
    host.launch("saturate", shape, image, *shape, local=TILE)
    host.launch("tone", shape, image, out, *shape, local=TILE)
    yield from compare(bench, "grade", host, out, a=a)


@row()
def tiles(bench: Bench) -> Iterator[Line]:
    n = bench.size(2000, 8000, 70)
    host, a = host_of(bench, "tiles"), noise((n, n))
    yield from compare(bench, "tiles", host, step(host, "transpose", 10, a, n, n, local=(16, 16)), False, a=a)


@row()
def elimination(bench: Bench) -> Iterator[Line]:
    n = bench.size(500, 2000, 50)
    host, a = host_of(bench, "elimination"), noise((n, n)) + n * np.eye(n, dtype="f4")
    m = host.upload(a)
    for k in range(n - 1):
        host.launch("multipliers", [n], m, n, k, local=RUN)
        host.launch("eliminate", a.shape, m, n, k, local=TILE)
    yield from compare(bench, "elimination", host, m, False, a=a)
