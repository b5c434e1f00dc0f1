"""The headline rows: one for each mechanism of the optimiser."""

from collections.abc import Iterator

import numpy as np
from measure import GRAPHS, Bench, Line, noise, row
from peers import arrays, compiled, formulas, host, timed
from peers.host import Host


@row()
def map_chain(bench: Bench) -> Iterator[Line]:
    v = noise(bench.size(cpu=1 << 25, gpu=1 << 28, small=1 << 10))
    floor = host.one_pass(bench, v)
    peers = [
        host.stepper(bench, "a kernel a node", "link", v, 8),
        *arrays.on_gpu(bench, formulas.map_chain, v),
    ]
    ours = bench.cldag("map_chain.xml", "result", v0=v)
    work = f"`map_chain`, 8 deep, {v.nbytes >> 20:,} MiB"
    yield Line(work, ours, timed(bench, floor), within=1.1)
    yield Line(work, ours, timed(bench, *peers))


@row("cpu")
def flat_field(bench: Bench) -> Iterator[Line]:
    shape = bench.size(cpu=(4096, 4096), gpu=(8192, 8192), small=(32, 32))
    data = {
        "frame": noise(shape, "u2") | 16,
        "dark": noise(shape, seed=1),
        "flat": noise(shape, seed=2) * 4e4,
    }
    by_hand, flat = Host(bench), [data["frame"].size]
    frame, dark, lit = map(by_hand.upload, data.values())
    transmission = by_hand.node("transmit", flat, frame, dark, by_hand.node("subtract", flat, lit, dark))
    peer = by_hand.peer("a kernel a node", by_hand.node("absorb", flat, transmission))

    without_log = bench.folder / "without_log.xml"
    without_log.write_text((GRAPHS / "flat_field.xml").read_text().replace("-log(", "-("))
    ours = bench.cldag("flat_field.xml", "absorption", runs=11, **data)
    floor = bench.cldag(without_log, "absorption", runs=11, **data)
    floor.name, floor.answer = "without `log`", -np.log(-np.asarray(floor.answer))
    work = f"`flat_field`, {shape[0]}², resident"
    yield Line(work, ours, [floor], within=1.5)
    yield Line(work, ours, timed(bench, peer))


@row()
def add_chain(bench: Bench) -> Iterator[Line]:
    n = bench.size(cpu=1 << 25, gpu=1 << 25, small=1000)
    data = {name: noise(n, seed=seed) for seed, name in enumerate("abcd")}
    by_hand = Host(bench)
    total, *terms = map(by_hand.upload, data.values())
    for term in terms:
        out = by_hand.buffer(term.like)
        by_hand.launch("add", [n], total, term, out, n)
        total = out
    peer = by_hand.peer("three launches by hand", total)
    ours = bench.cldag("add_chain.xml", "total", runs=11, **data)
    work = f"`add_chain`, {n >> 20}M floats, launches: {ours.stats['launches']}"
    yield Line(work, ours, timed(bench, peer), faster=1.6)


@row()
def wide(bench: Bench) -> Iterator[Line]:
    start, steps = noise((32, 128)), bench.size(cpu=10**6, gpu=10**6, small=1280)
    by_hand = Host(bench, out_of_order=bench.gpu)
    source, end = by_hand.upload(start), by_hand.buffer(start)
    for index in range(32):
        by_hand.launch("settle", [1], source, end, index, 128, steps)
    peer = by_hand.peer("one out-of-order queue" if bench.gpu else "an in-order queue", end)
    ours = bench.cldag("wide.xml", "end", start=start, steps=steps)
    yield Line("`wide`, 32 rows of 128", ours, timed(bench, peer), faster=20 if bench.gpu else 1.8)


@row()
def harris(bench: Bench) -> Iterator[Line]:
    n = bench.size(cpu=4096, gpu=8192, small=64)
    img = noise((n, n))
    peers = [host.harris(bench, img), *arrays.on_gpu(bench, formulas.harris, img)]
    if not bench.gpu:
        from peers import by_halide, by_opencv

        peers += [by_halide.harris(img), by_opencv.harris(img)]
    ours = bench.cldag("harris.xml", "response", img=img)
    yield Line(f"`harris`, {n}²", ours, timed(bench, *peers), faster=2.5 if bench.gpu else 2)


@row()
def jacobi(bench: Bench) -> Iterator[Line]:
    n, steps = bench.size(cpu=4096, gpu=8192, small=64), 96
    start = noise((n, n))
    peers = [host.stepper(bench, "a kernel a step", "average", start, steps)]
    peers += arrays.on_gpu(bench, formulas.jacobi, start, steps=steps)
    ours = bench.cldag("jacobi.xml", "end", start=start, count=steps, runs=7)
    work = f"`jacobi`, {steps} steps, {n}²"
    yield Line(work, ours, timed(bench, *peers), faster=3)
    if not bench.gpu:
        from peers import by_halide

        yield Line(work, ours, timed(bench, by_halide.jacobi(start, steps)), faster=2)


@row()
def softmax(bench: Bench) -> Iterator[Line]:
    x = noise(bench.size(cpu=(8192, 4096), gpu=(8192, 4096), small=(8, 64)))
    work = f"`softmax`, {x.shape[0]} × {x.shape[1]}"
    if bench.gpu:
        floor = host.one_pass(bench, x)
        peers = [
            arrays.on_torch(bench, "torch", lambda tensor: tensor.softmax(1), x),
            *arrays.on_gpu(bench, formulas.softmax, x),
        ]
        ours = bench.cldag("softmax.xml", "p", x=x)
        yield Line(work, ours, timed(bench, floor), within=1.3)
    else:
        peers = [compiled.beside_graph(bench, "softmax", x, like=x), arrays.on_jax(formulas.softmax, x)]
        ours = bench.cldag("softmax.xml", "p", x=x)
    yield Line(work, ours, timed(bench, *peers), faster=1)
