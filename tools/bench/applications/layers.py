"""Applications that are layers of neural networks, or make their inputs."""

from itertools import product
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import shifts, softmax

from applications import application
from applications.tables import banded_matrix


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


@application(
    inputs=lambda heads, n: {
        name: 4 * (noise((heads, n, 64), seed=seed) - 1) for seed, name in enumerate("qkv")
    },
    cpu=(12, 600),
    gpu=(48, 1200),
    degree=3,
)
def attention(lib: Library, q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.swapaxes(1, 2) / 8
    e = lib.xp.exp(scores - lib.xp.amax(scores, axis=2, keepdims=True))
    return (e / e.sum(axis=2, keepdims=True)) @ v


def layer_inputs(n: int, h: int, w: int) -> dict[str, Any]:
    shapes = {"a": (n, h, w, 32), "taps": (3, 3, 32), "shift": (32,), "weights": (32, 64), "bias": (64,)}
    return {name: 2 * (noise(shape, seed=seed) - 1) for seed, (name, shape) in enumerate(shapes.items())}


@application(inputs=layer_inputs, cpu=(16, 112, 112), gpu=(128, 112, 112))
def separable_layer(lib: Library, a: Any, taps: Any, shift: Any, weights: Any, bias: Any) -> Any:
    at = shifts(lib, a, (0, 1, 1, 0), "constant")
    filtered = sum(at(0, j - 1, i - 1) * taps[j, i] for j, i in product(range(3), range(3)))
    return lib.xp.clip(lib.xp.clip(filtered + shift, 0, 6) @ weights + bias, 0, 6)


@application(
    inputs=lambda n, h, w: {
        "a": noise((n, h, w, 64)) - 0.8,
        "gain": noise(64, seed=1) - 0.6,
        "bias": noise(64, seed=2) - 1,
    },
    cpu=(32, 112, 112),
    gpu=(160, 112, 112),
    multiple=2,
)
def norm_and_pool(lib: Library, a: Any, gain: Any, bias: Any) -> Any:
    mean, square = a.mean((0, 1, 2)), (a * a).mean((0, 1, 2))
    at, top = shifts(lib, a, (0, 1, 1, 0)), 0 * bias
    scale = gain / lib.xp.sqrt(square - mean**2 + 1e-5)
    for j, i in product(range(-1, 2), range(-1, 2)):
        top = lib.xp.maximum(top, (at(0, j, i)[:, ::2, ::2] - mean) * scale + bias)
    return top


def speech(frames: int) -> dict[str, Any]:
    edges = 22.4 * np.expm1(np.linspace(0, np.log1p(256 / 22.4), 66))
    bank = np.stack([np.interp(np.arange(257), edges[k : k + 3], [0, 1, 0]) for k in range(64)], 1)
    return {
        "a": noise(128 * (frames + 3)) - 1,
        "window": np.hanning(512).astype("f4"),
        "bank": bank.astype("f4"),
    }


@application(inputs=speech, cpu=(12_000,), gpu=(200_000,), peers=("scipy", "jax", "torch"))
def mel_spectrogram(lib: Library, a: Any, window: Any, bank: Any) -> Any:
    hops = a.reshape(-1, 128)
    terms = lib.fft.rfft(lib.xp.concatenate([hops[k : len(hops) - 3 + k] for k in range(4)], 1) * window)
    return lib.xp.log((terms.real**2 + terms.imag**2) @ bank + 0.1)


def broadcast_tone(n: int) -> dict[str, Any]:
    """Enough noisy samples for n of sound, from a station at 3/32 of their rate."""

    def wave(phase: Any) -> Any:
        return np.stack([np.cos(phase), np.sin(phase)], 1)

    def low_pass(taps: int, factor: int) -> Any:
        return (np.sinc((np.arange(taps) - (taps - 1) / 2) / factor) * np.hamming(taps) / factor).astype("f4")

    turns, shape = 2 * np.pi * np.arange(1024), (20 * n + 172, 2)
    station = (8000 * wave(turns * 3 / 32 + 20 * np.sin(turns / 1024))).astype("i2")
    return {
        "a": np.resize(station, shape) + (noise(shape, "i2") >> 5),
        "tuner": wave(-turns[:32] * 3 / 32).astype("f4"),
        "channel": low_pass(32, 4),
        "audio": low_pass(40, 5),
    }


@application(inputs=broadcast_tone, cpu=(1_200_000,), gpu=(4_000_000,))
def fm_receiver(lib: Library, a: Any, tuner: Any, channel: Any, audio: Any) -> Any:
    def thinned(signal: Any, taps: Any, factor: int) -> Any:
        reach = len(signal) - len(taps) + 1
        return lib.stored(sum(taps[k] * signal[k : k + reach : factor] for k in range(len(taps))))

    (i, q), (c, s) = lib.cast(a, "float32").T, tuner[lib.arange(len(a)) % 32].T
    re, im = (thinned(part, channel, 4) for part in lib.stored((i * c - q * s, i * s + q * c)))
    turn = lib.xp.arctan2(im[1:] * re[:-1] - re[1:] * im[:-1], re[1:] * re[:-1] + im[1:] * im[:-1])
    return thinned(lib.stored(turn), audio, 5)


def linked_nodes(n: int) -> dict[str, Any]:
    links = {name: part for name, part in banded_matrix(n).items() if name != "v"}
    return {"a": noise((n, 32)) - 1, **links, "weights": noise((2, 32, 32), seed=2) - 1}


@application(inputs=linked_nodes, cpu=(150_000,), gpu=(1_000_000,), peers=("c", "cuda", "jax"))
def graph_convolution(lib: Library, a: Any, starts: Any, columns: Any, values: Any, weights: Any) -> Any:
    from jax.experimental.sparse import BCSR

    links = BCSR((values, columns, starts), shape=(len(a), len(a)))
    for layer in weights:
        a = lib.xp.maximum(links @ (a @ layer), 0)
    return a


def sequences_and_weights(length: int, n: int) -> dict[str, Any]:
    shapes = {"entry": (32, 192), "feedback": (64, 192), "bias": (192,)}
    weights = {
        name: (noise(shape, seed=seed) - 1) / 2 for seed, (name, shape) in enumerate(shapes.items(), 1)
    }
    return {"a": 4 * (noise((length, n, 32)) - 1), **weights}


@application(
    inputs=sequences_and_weights,
    cpu=(50, 1200),
    gpu=(50, 8000),
    steps=lambda length, n: length,
    start=lambda lib, a, *weights: (lib.xp.zeros((a.shape[1], 64), "f4"), 0, a, *weights),
    peers=("c", "cuda", "jax"),
)
def gated_recurrence(lib: Library, state: Any, t: Any, a: Any, entry: Any, feedback: Any, bias: Any) -> Any:
    fresh, old = a[t] @ entry + bias, state @ feedback
    reset, keep = (1 / (1 + lib.xp.exp(-fresh[:, k : k + 64] - old[:, k : k + 64])) for k in (0, 64))
    offer = lib.xp.tanh(fresh[:, 128:] + reset * old[:, 128:])
    return (1 - keep) * offer + keep * state, t + 1, a, entry, feedback, bias


def selective_sequences(length: int, n: int) -> dict[str, Any]:
    return {
        "a": noise((length, n, 256)) - 1,
        "pace": 3 * noise((length, n, 256), seed=1) - 5,
        "writes": 4 * (noise((length, n, 16), seed=2) - 1),
        "reads": 4 * (noise((length, n, 16), seed=3) - 1),
        "rates": noise((256, 16), seed=4) * np.arange(1, 17, dtype="f4"),
        "skip": noise(256, seed=5),
    }


@application(inputs=selective_sequences, cpu=(256, 32), gpu=(512, 400), peers=("c", "cuda", "jax"))
def selective_scan(lib: Library, a: Any, pace: Any, writes: Any, reads: Any, rates: Any, skip: Any) -> Any:
    from jax.lax import scan

    def step(state: Any, given: Any) -> Any:
        value, dt, write, read = given
        state = lib.xp.exp(-dt[..., None] * rates) * state + (dt * value)[..., None] * write[:, None]
        return state, (state * read[:, None]).sum(2)

    blank = lib.xp.zeros((a.shape[1], 256, 16), "f4")
    return scan(step, blank, (a, lib.xp.log(1 + lib.xp.exp(pace)), writes, reads))[1] + skip * a


def features_and_shortcut(n: int, h: int, w: int) -> dict[str, Any]:
    return {
        "a": noise((n, 128, h, w)) - noise((n, 128, 1, 1), seed=1),
        "shortcut": noise((n, 128, h, w), seed=2) - 1,
        "narrow": noise((128, 8), seed=3) - 1,
        "widen": 2 * (noise((8, 128), seed=4) - 1),
    }


@application(inputs=features_and_shortcut, cpu=(80, 56, 56), gpu=(160, 56, 56))
def squeeze_excite(lib: Library, a: Any, shortcut: Any, narrow: Any, widen: Any) -> Any:
    gain = 1 / (1 + lib.xp.exp(-lib.xp.clip(a.mean((2, 3)) @ narrow, 0, None) @ widen))
    return lib.xp.clip(a * gain[:, :, None, None] + shortcut, 0, None)


def samples_and_weights(n: int) -> dict[str, Any]:
    """A sample's class is the place of the greatest of its first 16 features."""
    a = 2 * (noise((n, 64)) - 1)
    return {
        "a": a,
        "labels": a[:, :16].argmax(1).astype("i4"),
        "inner": (noise((64, 128), seed=1) - 1) / 2,
        "outer": noise((128, 16), seed=2) - 1,
    }


@application(inputs=samples_and_weights, cpu=(50_000,), gpu=(300_000,))
def backpropagation(lib: Library, a: Any, labels: Any, inner: Any, outer: Any) -> Any:
    hidden = lib.xp.tanh(a @ inner)
    miss = (softmax(lib, hidden @ outer) - lib.cast(labels[:, None] == lib.arange(16), "float32")) / len(a)
    return lib.xp.concatenate([a.T @ (miss @ outer.T * (1 - hidden**2)), miss.T @ hidden])


@application(
    inputs=lambda h, w: {"luma": noise((8, h, w), "u1"), "chroma": noise((8, h // 2, w // 2, 2), "u1", 1)},
    cpu=(1080, 1920),
    gpu=(2160, 3840),
    multiple=6,
    peers=("c", "cuda", "jax"),
)
def video_to_tensor(lib: Library, luma: Any, chroma: Any) -> Any:
    def shrunk(a: Any) -> Any:
        a = lib.xp.stack([2 * a[:, ::3] + a[:, 1::3], a[:, 1::3] + 2 * a[:, 2::3]], 2)
        a = lib.xp.stack([2 * a[..., ::3] + a[..., 1::3], a[..., 1::3] + 2 * a[..., 2::3]], 4)
        return a.reshape(8, 2 * luma.shape[1] // 3, -1) / 9

    blue, red = (lib.cast(chroma[..., c].repeat(2, 1).repeat(2, 2), "float32") - 128 for c in (0, 1))
    light, tints = (
        1.164 * (lib.cast(luma, "float32") - 16),
        (1.793 * red, -0.213 * blue - 0.533 * red, 2.112 * blue),
    )
    planes = zip(tints, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), strict=True)
    return lib.xp.stack(
        [(shrunk(lib.xp.clip(light + tint, 0, 255)) / 255 - mean) / spread for tint, mean, spread in planes],
        1,
    )


def visits_and_weights(n: int) -> dict[str, Any]:
    shapes = {"tables": (8, 10_000, 32), "bottom": (16, 32), "top": (68, 64), "last": (64,)}
    weights = {
        name: (noise(shape, seed=seed) - 1) / 2 for seed, (name, shape) in enumerate(shapes.items(), 2)
    }
    return {"a": noise((n, 16)), "ids": noise((n, 8, 10), "i4", 1) % 10_000, **weights}


@application(inputs=visits_and_weights, cpu=(80_000,), gpu=(600_000,), peers=("c", "cuda", "jax"))
def recommender(lib: Library, a: Any, ids: Any, tables: Any, bottom: Any, top: Any, last: Any) -> Any:
    xp, (later, earlier) = lib.xp, np.tril_indices(9, -1)
    dense, bags = xp.maximum(a @ bottom, 0), sum(tables[lib.arange(8), ids[..., k]] for k in range(10))
    vectors = xp.concatenate([dense[:, None], bags], 1)
    features = xp.concatenate([dense, (vectors @ vectors.swapaxes(1, 2))[:, later, earlier]], 1)
    return 1 / (1 + xp.exp(-xp.maximum(features @ top, 0) @ last))


def picture_and_filters(h: int, w: int) -> dict[str, Any]:
    shapes = {"a": (h, w), "first": (16, 5, 5), "second": (8, 16, 3, 3), "third": (4, 8, 3, 3)}
    return {name: noise(shape, seed=seed) - 1 for seed, (name, shape) in enumerate(shapes.items())}


@application(inputs=picture_and_filters, cpu=(540, 960), gpu=(2160, 3840), peers=("c", "cuda", "jax"))
def super_resolution(lib: Library, a: Any, first: Any, second: Any, third: Any) -> Any:
    from jax.lax import conv

    wide = lib.xp.maximum(conv(a[None, None], first[:, None], (1, 1), "SAME"), 0)
    narrow = lib.xp.maximum(conv(wide, second, (1, 1), "SAME"), 0)
    phases = conv(narrow, third, (1, 1), "SAME").reshape(2, 2, *a.shape)
    return phases.transpose(2, 0, 3, 1).reshape(2 * len(a), -1)
