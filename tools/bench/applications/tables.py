"""Applications on rows of numbers: products, all pairs, paths, clusters and layers."""

from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library

from applications import application


def banded_matrix(n: int) -> dict[str, Any]:
    """Rows of 4 to 28 terms, within 2,000 columns of the diagonal."""
    generator = np.random.default_rng(0)
    lengths = generator.integers(4, 29, n)
    rows = np.repeat(np.arange(n, dtype="i4"), lengths)
    columns = (rows + generator.integers(-2000, 2000, rows.size, "i4")) % n
    return {
        "v": noise(n),
        "starts": np.cumsum(np.r_[0, lengths], dtype="i4"),
        "columns": columns,
        "values": noise(rows.size, seed=1),
    }


@application(inputs=banded_matrix, cpu=(500_000,), gpu=(3_000_000,), peers=("c", "cuda", "jax"))
def sparse_product(lib: Library, v: Any, starts: Any, columns: Any, values: Any) -> Any:
    from jax.experimental.sparse import BCSR

    return BCSR((values, columns, starts), shape=(len(v), len(v))) @ v


@application(
    inputs=lambda n: {"p": noise((n, 3)), "mass": noise(n, seed=1)}, cpu=(6000,), gpu=(32768,), degree=2
)
def n_body(lib: Library, p: Any, mass: Any) -> Any:
    d = [p[None, :, axis] - p[:, None, axis] for axis in range(3)]
    strength = mass * (d[0] ** 2 + d[1] ** 2 + d[2] ** 2 + 0.01) ** -1.5
    return lib.xp.stack([(along * strength).sum(1) for along in d], 1)


@application(
    inputs=lambda n: {"p": noise((n, 8))},
    cpu=(400_000,),
    gpu=(4_000_000,),
    steps=5,
    start=lambda lib, p: (p[:16] + 0, p),
    tolerance=3e-3,
)
def k_means(lib: Library, centres: Any, p: Any) -> Any:
    nearest = ((p[:, None] - centres) ** 2).sum(2).argmin(1)
    member = lib.cast(nearest[:, None] == lib.arange(16), "float32")
    return member.T @ p / member.sum(0)[:, None], p


@application(
    inputs=lambda n: {name: noise(n, seed=seed) for seed, name in enumerate(["price", "strike", "years"])},
    cpu=(8_000_000,),
    gpu=(50_000_000,),
)
def black_scholes(lib: Library, price: Any, strike: Any, years: Any) -> Any:
    spread = 0.3 * lib.xp.sqrt(years)
    d1 = (lib.xp.log(price / strike) + 0.065 * years) / spread
    held, owed = ((1 + lib.special.erf(d * 0.5**0.5)) / 2 for d in (d1, d1 - spread))
    return price * held - strike * lib.xp.exp(-0.02 * years) * owed


@application(
    inputs=lambda n, w: {"a": noise((n, w)), "b": noise((n, w), seed=1), "gain": noise(w, seed=2)},
    cpu=(8192, 1024),
    gpu=(32768, 2048),
)
def layer_norm(lib: Library, a: Any, b: Any, gain: Any) -> Any:
    x = a + b
    x = x - x.mean(axis=1, keepdims=True)
    z = x / lib.xp.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-5) * gain
    return 0.5 * z * (1 + lib.xp.tanh(0.7978846 * (z + 0.044715 * z**3)))


@application(
    inputs=lambda n, m, w: {"a": noise((n, m)) - 1, "b": noise((m, w), seed=1) - 1, "bias": noise(w, seed=2)},
    cpu=(2048, 512, 512),
    gpu=(16384, 1024, 1024),
)
def dense_layer(lib: Library, a: Any, b: Any, bias: Any) -> Any:
    return lib.xp.clip(a @ b + bias, 0, None)


@application(inputs=lambda days, n: {"shocks": noise((days, n)) - 1}, cpu=(250, 60_000), gpu=(250, 400_000))
def monte_carlo(lib: Library, shocks: Any) -> Any:
    return lib.xp.clip((100 * lib.xp.exp((0.0002 + 0.05 * shocks).cumsum(0))).mean(0) - 100, 0, None)


@application(
    inputs=lambda n: {"a": noise((n, n)) - 0.499},
    cpu=(768,),
    gpu=(2048,),
    degree=3,
    steps=lambda n: n,
    start=lambda lib, a: (a, 0),
    peers=("c", "cuda", "jax"),
)
def floyd_warshall(lib: Library, d: Any, k: Any) -> Any:
    return lib.xp.minimum(d, d[:, k][:, None] + d[k]), k + 1


@application(
    inputs=lambda n, h, w: {"a": noise((n, 64, h, w)), "gain": noise(64, seed=1)},
    cpu=(32, 64, 64),
    gpu=(128, 96, 96),
)
def group_norm(lib: Library, a: Any, gain: Any) -> Any:
    x = a.reshape(len(a), 8, -1)
    x = x - x.mean(axis=2, keepdims=True)
    z = (x / lib.xp.sqrt((x * x).mean(axis=2, keepdims=True) + 1e-5)).reshape(a.shape) * gain[:, None, None]
    return z / (1 + lib.xp.exp(-z))


@application(
    inputs=lambda h, w: {"a": noise((h, w, 32)) - 1, "weights": noise((3, 3, 32, 32), seed=1) - 1},
    cpu=(258, 258),
    gpu=(1026, 1026),
    peers=("c", "cuda", "jax"),
)
def conv_layer(lib: Library, a: Any, weights: Any) -> Any:
    from jax.lax import conv_general_dilated

    sums = conv_general_dilated(a[None], weights, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return lib.xp.maximum(sums[0], 0)
