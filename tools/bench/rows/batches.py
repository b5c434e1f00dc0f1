"""Batches of files, timed as whole processes. Each reads in/ and writes to an empty out/."""

import os
import shlex
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from measure import GRAPHS, PROGRAM, Array, Bench, Line, Measured, check, noise, row

LOOPS = Path(__file__).resolve().parents[1] / "peers" / "file_loops.py"
CORES = len(os.sched_getaffinity(0))


def whole_process(
    bench: Bench, name: str, work: Callable[[], object], answer: Callable[[Path], Array], runs: int = 3
) -> Measured:
    """The median of `runs`, after one that warms the caches. `answer` reads the result from the folder."""
    bench.alone()
    out, times = bench.folder / "out", []
    for _ in range(runs + 1):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return Measured(name, 1e3 * statistics.median(times[1:]), answer(out))


def loop(bench: Bench, library: str, threads: int = 1) -> Callable[[], object]:
    return lambda: bench.execute(sys.executable, LOOPS, library, threads)


def ufo(bench: Bench, pipeline: str) -> Callable[[], object]:
    return lambda: bench.execute("ufo-launch", "-q", *pipeline.split(), env={"UFO_DEVICE_TYPE": "cpu"})


UFO_CORRECTION = (
    "[read path={}, read path=dark.tif, read path=flat.tif] ! flat-field-correct absorption-correct=true"
)


def write_fields(bench: Bench, side: int) -> Callable[[Array], Array]:
    """Saves a dark and a flat field, and returns the correction."""
    import tifffile

    dark, flat = 100 * noise((side, side), seed=1), 70_000 * noise((side, side), seed=2)
    tifffile.imwrite(bench.folder / "dark.tif", dark)
    tifffile.imwrite(bench.folder / "flat.tif", flat)
    return lambda frames: np.asarray(-np.log((frames - dark) / (flat - dark)))


def flat_field(bench: Bench, *words: str) -> Callable[[], object]:
    return lambda: bench.command("batch", GRAPHS / "flat_field.xml", *words, "dark=dark.tif", "flat=flat.tif")


@row()
def tiff_batch(bench: Bench) -> Iterator[Line]:
    import tifffile

    count, side = bench.size(cpu=(100, 2048), gpu=(100, 2048), small=(4, 64))
    correct, frame = write_fields(bench, side), noise((side, side), "u2") // 2 + 200
    (bench.folder / "in").mkdir()
    for i in range(count):
        tifffile.imwrite(bench.folder / f"in/{i:04}.tif", frame + i)

    def last(out: Path) -> Array:
        return np.asarray(tifffile.imread(out / f"{count - 1:04}.tif"))

    ours = whole_process(
        bench, "cldag", flat_field(bench, "--each", "frame=in/*.tif", "absorption=out/{stem}.tif"), last
    )
    for i in range(0, count, 9):
        check(tifffile.imread(bench.folder / f"out/{i:04}.tif"), correct(frame + i))
    work, on_gpu = f"`flat_field`, {count} TIFFs of {side}² `ushort`", bench.gpu and not bench.small
    if on_gpu:
        loops = {"CuPy + tifffile": loop(bench, "cupy"), "torch + tifffile": loop(bench, "torch")}
    else:
        pipeline = UFO_CORRECTION.format("in") + " ! write filename=out/%04i.tif bytes-per-file=0"
        loops = {"NumPy + tifffile": loop(bench, "numpy")} | (
            {} if bench.gpu else {"ufo-launch": ufo(bench, pipeline)}
        )
    peers = [
        whole_process(bench, name, run, last, runs=3 if "NumPy" in name else 1) for name, run in loops.items()
    ]
    yield Line(work, ours, peers, faster=3 if on_gpu else 2)
    threaded = whole_process(bench, f"NumPy + tifffile in {CORES} threads", loop(bench, "numpy", CORES), last)
    yield Line(f"{work}, beside a thread pool", ours, [threaded])


@row("cpu")
def tiny_frames(bench: Bench) -> Iterator[Line]:
    import tifffile

    count, side = bench.size(cpu=10_000, gpu=10_000, small=50), 64
    frames = noise((count, side, side))
    frames.tofile(bench.folder / "in.raw")
    tifffile.imwrite(bench.folder / "in.tif", frames)
    maps = '<map out="a">v + 1</map><map out="b">a * 2</map><map out="o">b - 0.5</map>'
    (bench.folder / "graph.xml").write_text(
        f'<graph><input name="v" type="float" shape="{side}, {side}"/><output name="o"/>{maps}</graph>'
    )
    steps = " ".join(f"! calculate expression={text}" for text in ("v+1", "v*2", "v-0.5f"))
    readers: dict[str, tuple[str, Callable[[Path], Array]]] = {
        "raw": (
            f"raw-width={side} raw-height={side} raw-bitdepth=32",
            lambda out: np.fromfile(out / "o.raw", "f4").reshape(frames.shape),
        ),
        "tif": ("", lambda out: np.asarray(tifffile.imread(out / "o.tif", key=slice(None)))),
    }
    for kind, (settings, answer) in readers.items():
        words = ("batch", "graph.xml", "--frames", f"v=in.{kind}", f"o=out/o.{kind}")
        pipeline = f"read path=in.{kind} {settings} {steps} ! write filename=out/o.{kind}"
        ours = whole_process(bench, "cldag", partial(bench.command, *words), answer, runs=5)
        peer = whole_process(
            bench, "ufo-launch", ufo(bench, pipeline), answer, runs=3 if kind == "raw" else 1
        )
        for measured in (ours, peer):
            measured.cost *= 1e3 / count
        work = f"{count:,} frames of {side}² in one .{kind} file, three maps, a frame"
        yield Line(work, ours, [peer], faster=2, unit="µs")


def photograph(height: int, width: int) -> Array:
    """Smooth shapes under a sensor's noise, which compress about as a photograph does."""
    y, x = np.mgrid[:height, :width] / 100
    waves = np.dstack([np.sin(k * x + np.cos(3 * y / k)) * np.cos(y + k) for k in (1, 2, 3)])
    return np.asarray(120 + 100 * waves + 6 * noise(waves.shape), "u1")


@row("cpu")
def photo_batches(bench: Bench) -> Iterator[Line]:
    from PIL import Image

    (bench.folder / "graph.xml").write_text(
        '<graph><input name="a"/><output name="o" type="uchar"/><map out="o">255 - a</map></graph>'
    )
    height, width = bench.size(cpu=(1080, 1920), gpu=(1080, 1920), small=(40, 50))
    for kind, many in (("png", 16), ("jpg", 100)):
        count, folder = bench.size(cpu=many, gpu=many, small=3), bench.folder / "in"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        Image.fromarray(photograph(height, width)).save(folder / f"0.{kind}", quality=90)
        for i in range(1, count):
            shutil.copy(folder / f"0.{kind}", folder / f"{i}.{kind}")

        def first(out: Path) -> Array:
            return np.asarray(Image.open(min(out.glob("[0-9]*"))), "f4")

        words = ("batch", "graph.xml", "--each", f"a=in/*.{kind}", f"o=out/{{stem}}.{kind}")
        ours = whole_process(bench, "cldag", partial(bench.command, *words), first)
        peers = [
            whole_process(bench, name, loop(bench, name.lower()), first, runs=1)
            for name in ("OpenCV", "Pillow")
        ]
        work = f"Inverting {count} .{kind} files of {width} by {height}, RGB"
        yield Line(work, ours, peers, tolerance=0.03 if kind == "jpg" else 0)
        threaded = whole_process(bench, f"OpenCV in {CORES} threads", loop(bench, "opencv", CORES), first)
        yield Line(f"{work}, beside a thread pool", ours, [threaded], tolerance=0.03, faster=2)


def inflate_and_write(bench: Bench, size: int) -> Measured:
    """Only inflates strips that are in memory already, and writes files of that size, on all cores."""
    import imagecodecs
    import tifffile

    def strips_of(path: Path) -> list[bytes]:
        with tifffile.TiffFile(path) as file:
            page, data = file.pages.first, path.read_bytes()
            return [
                data[at : at + count] for at, count in zip(page.dataoffsets, page.databytecounts, strict=True)
            ]

    files, result = [strips_of(path) for path in (bench.folder / "in").iterdir()], bytes(size)

    def share(first: int) -> None:
        room = bytearray(size)
        for index in range(first, len(files), CORES):
            for strip in files[index]:
                imagecodecs.deflate_decode(strip, out=room)
            (bench.folder / f"out/{index}").write_bytes(result)

    def work() -> None:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(share, range(CORES)))

    floor = whole_process(bench, "libdeflate and writing alone", work, lambda _: np.empty(0))
    return Measured(floor.name, floor.cost, yardstick=True)


@row("cpu")
def compressed_tiffs(bench: Bench) -> Iterator[Line]:
    import tifffile

    count, side = bench.size(cpu=(96, 1024), gpu=(96, 1024), small=(9, 40))
    (bench.folder / "graph.xml").write_text(
        '<graph><input name="a"/><output name="o"/><map out="o">sqrt(float(a))</map></graph>'
    )
    (bench.folder / "in").mkdir()
    frame = photograph(side, side)[..., 0].astype("u2") * 16 + noise((side, side), "u1") // 16
    for i in range(count):
        tifffile.imwrite(
            bench.folder / f"in/{i:03}.tif", frame + i, compression="zlib", compressionargs={"level": 1}
        )
    for work, words, script, result in (
        ("a result each", ("--each", "a=in/*.tif", "o=out/{stem}.npy"), "zlib", "008.npy"),
        ("cut along axis 1", ("--frames", "a=in/*.tif", "--axis=1", "o=out/o.npy"), "sinograms", "o.npy"),
    ):

        def answer(out: Path, name: str = result) -> Array:
            return np.asarray(np.load(out / name, mmap_mode="r")[::7].copy())

        ours = whole_process(bench, "cldag", partial(bench.command, "batch", "graph.xml", *words), answer)
        peer = whole_process(
            bench, f"NumPy + tifffile in {CORES} threads", loop(bench, script, CORES), answer
        )
        yield Line(f"{count} Deflate TIFFs of {side}² `ushort`, {work}", ours, [peer], faster=2)
        if script == "zlib":
            floor = inflate_and_write(bench, 4 * frame.size)
            yield Line("The same, beside what no program can avoid", ours, [floor], checked=True)


@row()
def piped_frames(bench: Bench) -> Iterator[Line]:
    count, height, width = bench.size(cpu=(100, 1080, 1920), gpu=(400, 1080, 1920), small=(5, 9, 16))
    (bench.folder / "graph.xml").write_text(
        f'<graph><input name="a" type="uchar" shape="{height}, {width}, 3"/><output name="o" type="uchar"/>'
        '<map out="o">255 - a</map></graph>'
    )
    frames = noise((5, height, width, 3), "u1")
    frames.tofile(bench.folder / "five.raw")
    ours = shlex.join([str(PROGRAM), "batch", "graph.xml", "--frames", "a=-", "o=-", "-q", *bench.device])
    bench.execute("sh", "-c", f"cat five.raw | {ours} | cat > result.raw")
    check(np.fromfile(bench.folder / "result.raw", "u1"), 255 - frames.ravel(), 0)

    def through(name: str, middle: str) -> Measured:
        script = f"cat {'five.raw ' * (count // 5)} | {middle} | cat > /dev/null"
        return bench.time(name, partial(bench.execute, "bash", "-o", "pipefail", "-c", script), runs=3)

    work = f"Inverting {count} RGB frames of {width} by {height} between two pipes"
    yield Line(work, through("cldag", ours), [through("`cat`", "cat")], within=1.5, checked=True)
