"""What cldag itself costs: for each node, at start-up, in planning and in memory."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from measure import GRAPHS, Bench, Line, Measured, check, noise, row
from peers import arrays, formulas, host, timed


def per_node(measured: Measured, nodes: int) -> Measured:
    return replace(measured, cost=1e3 * measured.cost / nodes)


def empty_caches(bench: Bench, name: str) -> dict[str, str]:
    folder = bench.folder / name
    folder.mkdir()
    return dict.fromkeys(("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"), str(folder))


@row()
def deep_chain(bench: Bench) -> Iterator[Line]:
    v, depth = noise(256), bench.size(cpu=5000, gpu=5000, small=50)
    peers = [host.stepper(bench, "a bare enqueue loop", "link", v, depth)]
    if bench.gpu and not bench.small:
        peers.append(arrays.cuda_graph_chain(v, depth))
    work, caches = f"`map_chain`, {depth:,} deep, 256 floats", empty_caches(bench, "cache")
    words = ["run", GRAPHS / "map_chain.xml", *bench.bind(v0=v, depth=depth, result="result.npy")]
    first = bench.time("cldag", lambda: bench.command(*words, env=caches), runs=1, warm_up=False)
    ours = per_node(bench.cldag("map_chain.xml", "result", v0=v, depth=depth), depth)
    others = [per_node(peer, depth) for peer in timed(bench, *peers)]
    yield Line(f"{work}, a node", ours, others, limit=0.5, unit="µs")
    check(np.load(bench.folder / "result.npy"), np.asarray(others[0].answer))
    yield Line(f"{work}, first result", first, limit=10_000, checked=True)


@row()
def unfused_chain(bench: Bench) -> Iterator[Line]:
    v, depth = noise(256), bench.size(cpu=5000, gpu=5000, small=50)
    peer = host.stepper(bench, "a bare enqueue loop", "reversing_link", v, depth)
    ours = per_node(bench.cldag("kernel_chain.xml", "result", v0=v, depth=depth, runs=21), depth)
    work = f"`kernel_chain`, {depth:,} kernels that cannot fuse, a node"
    yield Line(work, ours, [per_node(timed(bench, peer)[0], depth)], within=1.1, unit="µs")


@row()
def first_result(bench: Bench) -> Iterator[Line]:
    img = noise((256, 256))
    want = formulas.harris(arrays.like_numpy(np), img)
    words = ["run", GRAPHS / "harris.xml", *bench.bind(img=img, response="response.npy")]
    fresh = (empty_caches(bench, f"cache{number}") for number in itertools.count())
    cold = bench.time("cldag", lambda: bench.command(*words, env=next(fresh)), runs=3, warm_up=False)
    check(np.load(bench.folder / "response.npy"), want)
    yield Line("`harris`, 256², whole process, caches empty", cold, limit=2000, checked=True)
    warm = bench.time("cldag", lambda: bench.command(*words), runs=3 if bench.gpu else 11)
    check(np.load(bench.folder / "response.npy"), want)
    yield Line(
        "`harris`, 256², whole process, caches warm", warm, limit=None if bench.gpu else 80, checked=True
    )


@row("cpu")
def first_result_beside_ufo(bench: Bench) -> Iterator[Line]:
    import tifffile

    tifffile.imwrite(bench.folder / "in.tif", noise((256, 256)))
    (bench.folder / "graph.xml").write_text(
        '<graph><input name="v"/><output name="o"/><map out="o">v * 0.99 + 0.5</map></graph>'
    )
    pipeline = [
        "read",
        "path=in.tif",
        "!",
        "calculate",
        "expression=v*0.99f+0.5f",
        "!",
        "write",
        "filename=ufo.tif",
    ]
    ours = bench.time("cldag", lambda: bench.command("run", "graph.xml", "v=in.tif", "o=ours.tif"), runs=11)
    peer = bench.time(
        "ufo-launch",
        lambda: bench.execute("ufo-launch", "-q", *pipeline, env={"UFO_DEVICE_TYPE": "cpu"}),
        runs=11,
    )
    ours.answer, peer.answer = (tifffile.imread(bench.folder / name) for name in ("ours.tif", "ufo.tif"))
    yield Line("One map on a 256² TIFF, whole process, caches warm", ours, [peer], limit=80)


@row("gpu")
def first_result_beside_torch(bench: Bench) -> Iterator[Line]:
    img = noise((256, 256))
    os.environ.update(empty_caches(bench, "cache"), TORCHINDUCTOR_CACHE_DIR=str(bench.folder / "inductor"))
    arrays.on_torch(bench, "start", abs, img)  # its import and its context are not counted; cldag's are
    ours = bench.time(
        "cldag", lambda: bench.cldag("harris.xml", "response", img=img).answer, 1, warm_up=False
    )
    peer = bench.time(
        "torch.compile", lambda: arrays.on_torch_compile(bench, formulas.harris, img).answer, 1, warm_up=False
    )
    yield Line("`harris`, 256², first result, caches empty", ours, [peer], limit=2000)


@row("cpu")
def planning(bench: Bench) -> Iterator[Line]:
    nodes = bench.size(cpu=100_000, gpu=100_000, small=100)

    def plan(graph: str, *words: str) -> Measured:
        return bench.time(
            "cldag", lambda: bench.command("plan", GRAPHS / graph, *words), runs=3, warm_up=False
        )

    for graph, fixed, count in (
        ("map_chain", "n", "depth"),
        ("kernel_chain", "n", "depth"),
        ("wide", "w", "rows"),
    ):
        tenth, whole = (plan(f"{graph}.xml", f"{fixed}=128", f"{count}={n}") for n in (nodes // 10, nodes))
        linear = Measured(f"ten times {nodes // 10:,} nodes", 10 * tenth.cost)
        yield Line(
            f"`cldag plan {graph}.xml`, {nodes:,} nodes",
            whole,
            [linear],
            within=1.5,
            limit=2000,
            checked=True,
        )


@row("cpu")
def chain_memory(bench: Bench) -> Iterator[Line]:
    v, depth = noise(1 << 16), 100
    ours = bench.cldag("kernel_chain.xml", "result", v0=v, depth=depth, runs=1)
    check(np.asarray(ours.answer), 50 + (v - 50) * 0.99**depth)
    held = Measured("cldag", ours.stats["device_bytes"] / v.nbytes)
    yield Line(f"`kernel_chain`, {depth} deep, memory", held, limit=3, unit="buffers", checked=True)
