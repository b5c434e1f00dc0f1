"""Whole applications, each written as a NumPy user would write it, beside the same work in other tools.

An application is a graph, NAME.xml, whose output is `o`; a formula of the same name for JAX and torch.compile; and
NAME.cu, which plain.cuh makes both C with OpenMP and CUDA. Those in held_out/ are never looked at while the
scheduler is tuned, so that their mean tells what to expect of a new program.
"""

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import ROWS, Array, Bench, Line, Measured, Row, check
from peers import Peer, arrays, compiled, timed
from peers.arrays import Formula

PEERS = ("c", "scipy", "cuda", "jax", "torch")
VOLUMES = {"usual": 1, "small": 1 / 64, "odd": 0.8, "large": 4}  # the work, as a share of the usual
Sizes = Sequence[int]


@dataclass
class Application:
    formula: Formula
    inputs: Callable[..., dict[str, Array]]  # from the sizes, which its parameters name
    cpu: Sizes
    gpu: Sizes
    steps: int | Callable[..., int] = 0  # how often the formula is applied, if it is one step of a loop
    start: Formula | None = None  # from the inputs to that loop's first state, if they differ
    peers: Sequence[str] = ("c", "cuda", "jax", "torch")
    degree: int = 0  # the power of a length by which the work grows, if not the number of sizes
    multiple: int = 1  # of which every size must be one
    tolerance: float = 1e-4
    outliers: float = 0  # the share of elements that may differ, where rounding decides between far results

    @property
    def graph(self) -> Path:
        return Path(inspect.getfile(self.formula)).with_name(f"{self.formula.__name__}.xml")

    def sizes(self, bench: Bench) -> dict[str, int]:
        usual = self.gpu if bench.gpu and not bench.small else self.cpu
        volume = 1 / 500 if bench.small else VOLUMES[bench.options.sizes]
        units = [round(n * volume ** (1 / (self.degree or len(usual))) / self.multiple) for n in usual]
        if bench.small or bench.options.sizes == "odd":
            units = [(max(n, 8) | 1) + 6 * axis for axis, n in enumerate(units)]
        names = inspect.signature(self.inputs).parameters
        return {name: n * self.multiple for name, n in zip(names, units, strict=True)}

    def ready_peers(self, bench: Bench, data: Sequence[Array], like: Array) -> list[Peer]:
        usable = {"cuda", "jax", "torch"} if bench.gpu else {"c", "scipy", "jax"}
        names = [name for name in self.peers if name in usable and name in bench.options.peers]
        names = names or sorted(usable & set(self.peers))[:1]
        sizes = self.sizes(bench)
        loop: dict[str, Any] = {
            "steps": self.steps(**sizes) if callable(self.steps) else self.steps,
            "start": self.start,
        }
        source = self.graph.with_suffix(".cu")
        makers: dict[str, Callable[[], Peer]] = {
            "c": partial(compiled.on_gcc, bench, source, sizes, data, like),
            "scipy": partial(arrays.on_scipy, self.formula, *data, **loop),
            "jax": partial(arrays.on_jax, self.formula, *data, **loop, unroll=2),
            "torch": partial(arrays.on_torch_compile, bench, self.formula, *data, **loop),
        }
        if "cuda" in names:
            makers["cuda"] = compiled.start_nvcc(bench, source, sizes, data, like)
        ready = {name: maker() for name, maker in makers.items() if name in names}
        return [ready[name] for name in names]

    def contender(
        self, bench: Bench, data: dict[str, Array]
    ) -> tuple[Callable[[], Measured], Callable[[], Measured]]:
        """The functions that give cldag's first result, and after that its timing."""
        if bench.gpu:
            from embedded import Embedded

            embedded = Embedded(bench, self.graph, data)
            first = embedded.first_result()
            return lambda: first, partial(embedded.time, np.asarray(first.answer), bench.options.runs)
        words = bench.bind(**data)
        return (
            partial(bench.first_result, self.graph, "o", *words),
            partial(bench.cldag, self.graph, "o", *words, runs=bench.options.runs),
        )

    def measure(self, bench: Bench) -> Iterator[Line]:
        sizes = self.sizes(bench)
        work = f"`{self.graph.stem}`, {' × '.join(map(str, sizes.values()))}"
        line = partial(Line, work, faster=1, tolerance=self.tolerance, outliers=self.outliers)
        data = self.inputs(**sizes)
        first_result, timing = self.contender(bench, data)
        record = f"{work}, {'gpu' if bench.gpu else 'cpu'}{', AVX2' * bench.options.avx2}"
        if bench.options.against:
            saved = json.loads(bench.options.against.read_text())[record]
            ours = timing()
            ours.answer = sample(np.asarray(ours.answer))
            yield line(
                ours,
                [
                    Measured(f"{name} (saved)", cost, np.array(saved["sample"]))
                    for name, cost in saved["ms"].items()
                ],
            )
            return

        first = first_result()
        answer = np.asarray(first.answer)
        peers = self.ready_peers(bench, list(data.values()), answer)
        # Whole answers are compared now, while rows share the machine, and samples of them after the timing.
        for peer in peers:
            check(
                answer,
                np.asarray(peer.answer),
                self.tolerance,
                f"{work}: beside {peer.name}, cldag",
                self.outliers,
            )
            peer.answer = sample(np.asarray(peer.answer))
        ours = timing()
        ours.answer = sample(np.asarray(ours.answer))
        others = timed(bench, *peers, runs=bench.options.runs)
        bench.kept[record] = {
            "ms": {peer.name: peer.cost for peer in others},
            "sample": np.asarray(others[0].answer).tolist(),
        }
        yield line(ours, others, first_ms=first.cost)


def sample(answer: Array) -> Array:
    """Both ends of an array and a fixed scattering of the rest: enough to be kept, and to notice a wrong column."""
    flat = answer.reshape(-1)
    return np.concatenate(
        [
            flat[:256],
            flat[-256:],
            flat[np.random.RandomState(0).randint(flat.size, size=min(flat.size, 1 << 14))],
        ]
    )


def application(**fields: Any) -> Callable[[Formula], Formula]:
    """Makes a row of the formula, in the group that its folder names. The fields are those of Application."""

    def register(formula: Formula) -> Formula:
        it = Application(formula, **fields)
        ROWS[formula.__name__] = Row(formula.__name__, it.graph.parent.name, it.measure, ("cpu", "gpu"))
        return formula

    return register
