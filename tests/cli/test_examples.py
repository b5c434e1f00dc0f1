"""The kernel examples of graphs/examples, each against an answer worked out without it."""

import io

import numpy as np
from harness import GRAPHS, assert_same, noise
from PIL import Image
from scipy import sparse
from scipy.cluster.vq import kmeans2
from scipy.sparse.csgraph import shortest_path

EXAMPLES = GRAPHS / "examples"


def test_every_example_has_a_test():
    assert all(f"test_{path.stem}" in globals() for path in EXAMPLES.glob("*.xml"))


def test_vector_sum(cldag):
    a, b, c, d = noise((4, 101))
    assert_same(cldag.run(EXAMPLES / "vector_sum.xml", a=a, b=b, c=c, d=d)["total"], (a + b) + (c + d), 0)


def test_axpy(cldag):
    x, y = noise((2, 101))
    assert_same(cldag.run(EXAMPLES / "axpy.xml", "--repeat", 2, a=-1.5, x=x, y=y)["result"], -1.5 * x + y)


def test_two_types(cldag):
    got = cldag.run(
        EXAMPLES / "two_types.xml", counts=np.int32([0, 3, 10]), levels=np.float32([0, 3, 10, 11])
    )
    assert_same(got["mid_counts"], np.int32([1, 6]))
    assert_same(got["mid_levels"], np.float32([1.5, 6.5, 10.5]))


def test_tiled_matmul(cldag):
    a, b = noise((19, 13)), noise((13, 21), seed=1)
    assert_same(cldag.run(EXAMPLES / "tiled_matmul.xml", a=a, b=b, block=4)["c"], a @ b)


def test_four_writers(cldag):
    a, b = noise((2, 101))
    assert_same(cldag.run(EXAMPLES / "four_writers.xml", a=a, b=b)["table"], [a + b, a - b, a * b, a / b])


def test_sprites(cldag):
    images = [Image.fromarray(noise((h, w, 4), "u1", seed=h)) for h, w in [(5, 9), (12, 3), (1, 1)]]
    for number, image in enumerate(images):
        file = io.BytesIO()
        image.save(file, "png")
        cldag.write(f"art/{number}.png", file.getvalue())
    sprites = [(0, 2, 1), (1, 4, -3), (2, 15, 11), (0, 12, 9)]
    cldag.write("list.csv", "x,y,image\n" + "".join(f"{x},{y},{image}\n" for image, x, y in sprites))
    want = Image.new("RGB", (16, 12))
    for image, x, y in sprites:
        want.paste(images[image], (x, y), images[image])
    got = cldag.run(EXAMPLES / "sprites.xml", images="art/*.png", sprites="list.csv", w=16, h=12)["canvas"]
    np.testing.assert_allclose(got.astype(int), np.asarray(want.convert("RGBA")), atol=1)


def test_tree_search(cldag):
    keys = np.random.default_rng(0).permutation(60)[:40].tolist()
    tree = np.array([(key, -1, -1) for key in keys], [("key", "i4"), ("left", "i4"), ("right", "i4")])
    for place, key in enumerate(keys[1:], 1):
        parent = 0
        while tree[side := "left" if key < keys[parent] else "right"][parent] >= 0:
            parent = tree[side][parent]
        tree[side][parent] = place
    got = cldag.run(EXAMPLES / "tree_search.xml", tree=tree, keys=np.arange(60))["places"]
    assert got.tolist() == [keys.index(key) if key in keys else -1 for key in range(60)]


def test_kmeans(cldag):
    xy = noise((90, 2)) + np.float32([[0, 0], [3, 0], [1, 2]]).repeat(30, 0)
    centres, labels = kmeans2(xy, xy[:3], iter=50, minit="matrix")
    got = cldag.run(EXAMPLES / "kmeans.xml", points=xy.view([("x", "f4"), ("y", "f4")])[:, 0])
    assert_same(got["labels"], labels)
    assert_same(np.stack([got["centres"]["x"], got["centres"]["y"]], 1), centres)


def test_mixed_arguments(cldag):
    rows, x, weights = [[2], [1, 0, -1], [0.5, 3]], noise(5), np.float32([2, -1])
    cldag.write("rows.txt", "".join(" ".join(map(str, row)) + "\n" for row in rows))
    got = cldag.run(
        EXAMPLES / "mixed_arguments.xml", gain=0.5, offset=7, x=x, weights=weights, rows="rows.txt"
    )
    want = [7 + 0.5 * np.polyval(row, x) * weights[r % 2] for r, row in enumerate(rows)]
    assert_same(got["result"], np.float32(want).T)


def test_breadth_first(cldag):
    links = sparse.random(60, 60, 0.045, random_state=2).tolil()
    cldag.write("edges.txt", "".join(" ".join(map(str, row or [-1])) + "\n" for row in links.rows))
    want = np.nan_to_num(shortest_path(links, unweighted=True, indices=3), posinf=-1).astype("i4")
    assert want.min() == -1
    assert want.max() > 3
    got = cldag.run(EXAMPLES / "breadth_first.xml", edges="edges.txt", source=3)
    assert_same(got["distance"], want)
    assert got["levels"] == want.max() + 1
