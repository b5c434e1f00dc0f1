"""Arrays with short axes: tall tables, stacks of small matrices, planes and blocks. Each has code of its own."""

import numpy as np
import pytest
from harness import assert_identical, assert_same, noise

pytestmark = [pytest.mark.large, pytest.mark.sampled]


def outputs(*names):
    return "".join(f'<output name="{name}"/>' for name in names)


@pytest.mark.parametrize("width", [12, 37])
def test_many_short_rows(styled, width):
    a = noise((3001, width))
    got = styled.run(
        f"""<input name="a"/>{outputs("steps", "sums", "tops", "places", "centred")}
        <map out="steps" index="y, x" border="wrap">a[y + 1, x - 1] - a[y, x + 2]</map>
        <reduce op="sum" axis="0" in="a" out="sums"/>
        <reduce op="max" axis="1" in="a" out="tops"/>
        <reduce op="argmin" axis="0" in="a" out="places"/>
        <map out="centred">a - a[7]</map>""",
        a=a,
    )
    assert_identical(got["steps"], np.roll(a, (-1, 1), (0, 1)) - np.roll(a, -2, 1))
    assert_same(got["sums"], a.sum(0, "f8").astype("f4"))
    assert_identical(got["tops"], a.max(1))
    assert_identical(got["places"], a.argmin(0))
    assert_identical(got["centred"], a - a[7])


def test_blocks_are_transformed_and_put_back(styled):
    a, basis = noise((264, 328)), noise((8, 8), seed=1)
    got = styled.run(
        f"""<input name="a" shape="h, w"/><input name="basis"/>{outputs("o", "means")}
        <map out="blocks" index="y, x, j, i" shape="h // 8, w // 8, 8, 8">a[8 * y + j, 8 * x + i]</map>
        <matmul a="basis" b="blocks" out="left"/><matmul a="left" b="basis" out="terms"/>
        <map out="o" index="y, x" shape="h, w">terms[y // 8, x // 8, y % 8, x % 8] + a[y, x]</map>
        <reshape in="a" shape="h // 8, 8, w // 8, 8" out="apart"/>
        <reduce op="mean" axis="1, 3" in="apart" out="means"/>""",
        a=a,
        basis=basis,
    )
    apart = a.reshape(33, 8, 41, 8)
    assert_same(got["o"], (basis @ apart.swapaxes(1, 2) @ basis).swapaxes(1, 2).reshape(a.shape) + a)
    assert_same(got["means"], apart.mean((1, 3)))


def test_a_row_of_states_stays_in_one_kernel(styled):
    start, moves = noise((300, 8)), noise((8, 8), seed=1)
    start[5, 3] = np.nan
    got = styled.run(
        """<input name="start"/><input name="moves"/><output name="o"/>
        <repeat count="20"><carry name="best" init="start" next="longer" final="o"/>
        <map out="options">best[:, :, None] + moves</map><reduce op="max" axis="1" in="options" out="longer"/></repeat>""",
        start=start,
        moves=moves,
    )
    for _ in range(20):
        start = (start[:, :, None] + moves).max(1)
    assert_identical(got["o"], start)
    assert got.stats["launches"] <= 2


def test_planes_that_differ_share_their_steps(styled):
    q = noise((3, 70, 200))
    got = styled.run(
        """<input name="a"/><output name="o"/>
        <repeat count="4"><carry name="q" init="a" next="later" final="o"/>
        <map out="flux" index="c, y, x" border="wrap">q[c, y + 1, x] * q[0, y, x] * (c != 1)</map>
        <map out="later" index="c, y, x" border="wrap">q[c, y, x] - 0.125 * (flux[c, y, x] - flux[c, y - 1, x + 1])</map>
        </repeat>""",
        a=q,
    )
    for _ in range(4):
        flux = np.roll(q, -1, 1) * q[0] * np.float32([1, 0, 1])[:, None, None]
        q = q - np.float32(0.125) * (flux - np.roll(flux, (1, -1), (1, 2)))
    assert_identical(got["o"], q)
    assert got.stats["launches"] <= 4


def test_sweeps_along_the_last_axis(styled):
    a, b = noise((40, 50, 37)), noise((40, 50, 37), seed=1)
    got = styled.run(
        """<input name="a" shape="h, w, n"/><input name="b"/><output name="o" type="float" shape="h, w, n"/>
        <repeat count="n" var="t"><carry name="s" init="a[:, :, 0]" next="s2"/>
        <map out="s2">s * 0.5 + a[:, :, t] * b[:, :, n - 1 - t]</map><map out="o[:, :, t]">s2</map></repeat>""",
        a=a,
        b=b,
    )
    s = a[:, :, 0]
    for t in range(37):
        s = s * np.float32(0.5) + a[:, :, t] * b[:, :, -1 - t]
        assert_identical(got["o"][:, :, t], s)
