"""Each file format against the library that people use for it, with no device."""

import os
import resource
import struct
import subprocess
import zlib

import numpy as np
import pytest
import tifffile
from file_copies import TYPES, copy, equal, in_own_folder, load, photo, read, refusal, save, write
from harness import noise
from PIL import Image

pytestmark = pytest.mark.usefixtures(in_own_folder.__name__)
BODY = np.dtype([("id", "u1"), ("mass", "f8"), ("pos", "f4", 3), ("tags", "i2", 2)])


@pytest.mark.parametrize("dtype", TYPES)
def test_npy_of_every_type_version_and_order(dtype):
    array = noise((3, 4, 37, 35), dtype)
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for version, stored in ((1, array), (2, np.asfortranarray(array)), (3, swapped)):
        with open("a.NPY", "wb") as file:
            np.lib.format.write_array(file, stored, (version, 0))
        equal(read("a.NPY"), array)


@pytest.mark.parametrize("array", [np.float32(2.5), np.zeros((0, 3)), np.arange(5), np.array([True, False])])
def test_npy_scalars_empty_arrays_and_booleans(array):
    np.save("a.npy", array)
    equal(read("a.npy"), array.astype("u1") if array.dtype == bool else array)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array(["ab"]), "no type for '<U2'"),
        (np.array([[1], None], object), "Python objects"),
        (np.zeros([1] * 9), "8 axes"),
    ],
)
def test_npy_that_opencl_cannot_hold(array, cause):
    np.save("a.npy", array)
    assert cause in refusal("a.npy")


@pytest.mark.parametrize("stored", TYPES[:11])
def test_conversion_is_by_value(stored):
    array = (np.arange(1000) % 128).astype(stored)
    np.save("a.npy", array)
    names = [
        "char",
        "uchar",
        "short",
        "ushort",
        "int",
        "uint",
        "long",
        "ulong",
        "half",
        "float",
        "double",
        "cfloat",
        "cdouble",
    ]
    for name, dtype in zip(names, TYPES, strict=True):
        equal(read("a.npy", type=name), array.astype(dtype))


@pytest.mark.parametrize(
    ("value", "declared"), [(0.5, "int"), (256, "uchar"), (-1, "ulong"), (np.nan, "long"), (2.0**63, "long")]
)
def test_a_value_that_does_not_fit_is_named(value, declared):
    array = np.zeros((300, 400), type(value))
    array[280, 17] = value
    np.save("a.npy", array)
    assert "a.npy: element [280, 17] is " in refusal("a.npy", type=declared)
    assert "[280, 17]" in refusal("a.npy", type=declared, axis=1, lo=10, hi=20)


def test_large_integers_stay_exact():
    array = np.arange(600, dtype="u8") + 2**62
    np.save("a.npy", array)
    equal(read("a.npy", type="long"), array.astype("i8"))
    equal(
        read(save("a.csv", "18446744073709551615\n9007199254740993\n"), type="ulong"),
        np.array([2**64 - 1, 2**53 + 1], "u8"),
    )


def test_vectors_are_a_last_axis():
    np.save("a.npy", noise((5, 3), "f8"))
    equal(read("a.npy", type="float3"), noise((5, 3), "f8").astype("f4"))
    assert "float4 needs a last axis of 4" in refusal("a.npy", type="float4")
    np.save("a.npy", noise(5, "c8"))
    assert "complex" in refusal("a.npy", type="float")


def bodies():
    array = np.zeros(4, BODY)
    for seed, name in enumerate(BODY.names):
        array[name] = noise(array[name].shape, BODY[name].base, seed)
    return array


def assert_bodies(got):
    assert [got.dtype.fields[name][1] for name in BODY.names] == [0, 8, 16, 32]
    assert got.dtype.itemsize == 48
    for name in BODY.names:
        equal(got[name], bodies()[name])


def test_records_match_fields_by_name():
    other = np.zeros(4, [("tags", ">i4", 2), ("note", "U3"), ("pos", "f8", 3), ("mass", ">f8"), ("id", "i8")])
    for name in BODY.names:
        other[name] = bodies()[name]
    np.save("a.npy", other)
    assert_bodies(read("a.npy", type="Body"))
    copy("read.npy", "a.csv", type="Body")
    assert load("a.csv").startswith(b"id,mass,pos.x,pos.y,pos.z,tags[0],tags[1]\n")
    assert_bodies(read("a.csv", type="Body"))
    np.save("a.npy", other[["tags", "pos", "id"]])
    assert "no field 'mass'" in refusal("a.npy", type="Body")


def test_records_with_no_declared_type_get_opencl_layout():
    np.save("a.npy", np.array([(1, (2.5, 3))], [("a", "u1"), ("inner", [("b", ">f8"), ("c", "i2")])]))
    got = read("a.npy")
    assert (got.tolist(), got.dtype.itemsize) == ([(1, (2.5, 3))], 24)


def test_records_from_a_spreadsheet():
    save("a.csv", "Bodies\nName;Tags 0;Tags 1;ID;Mass;pos_x;pos_y;pos_z\nSt. Anne;5;6;1;0,5;2;3;4\n")
    got = read("a.csv", type="Body", shape=-1)[0]
    assert (got["id"], got["mass"], list(got["pos"]), list(got["tags"])) == (1, 0.5, [2, 3, 4], [5, 6])
    assert "no column is headed 'mass'" in refusal(save("a.csv", "id,weight\n1,2\n"), type="Body")


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_file(width, height, depth, colour, interlace, data):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace))
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", zlib.compress(data)) + png_chunk(b"IEND", b"")


def test_png_interlaced_with_16_bit_colour():
    array = noise((11, 13, 3), "u2")
    passes = [
        (0, 8, 0, 8),
        (0, 8, 4, 8),
        (4, 8, 0, 4),
        (0, 4, 2, 4),
        (2, 4, 0, 2),
        (0, 2, 1, 2),
        (1, 2, 0, 1),
    ]
    data = b"".join(
        b"\0" + row.astype(">u2").tobytes() for y, dy, x, dx in passes for row in array[y::dy, x::dx]
    )
    equal(read(save("a.png", png_file(13, 11, 16, 2, 1, data))), array)
    write(array, "b.png")
    equal(read("b.png"), array)


@pytest.mark.parametrize(
    ("dtype", "shape"), [("u2", (9, 70)), ("u1", (9, 70)), *(("u1", (9, 70, c)) for c in (2, 3, 4))]
)
def test_png_both_ways(dtype, shape):
    array = noise(shape, dtype)
    Image.fromarray(array).save("a.png")
    equal(read("a.png"), array)
    write(array, "b.png")
    equal(np.asarray(Image.open("b.png")).astype(dtype), array)


@pytest.mark.parametrize(("depth", "colour", "size"), [(8, 0, 1), (8, 2, 3), (16, 0, 2), (8, 6, 4)])
def test_png_with_every_filter(depth, colour, size):
    rows = noise((20, 1 + 13 * size), "u1")
    rows[:, 0] = np.arange(4, 24) % 5
    want = np.asarray(Image.open(save("a.png", png_file(13, 20, depth, colour, 0, rows.tobytes()))))
    equal(read("a.png"), want.astype(f"u{depth // 8}"))
    rows[7, 0] = 5
    assert "filter" in refusal(save("a.png", png_file(13, 20, depth, colour, 0, rows.tobytes())))


def test_a_png_is_its_stored_numbers_or_the_picture():
    indexed = Image.fromarray(photo()).quantize(4)
    indexed.save("a.png", transparency=1)
    equal(read("a.png"), np.asarray(indexed))
    equal(read("a.png", shape="-1,-1,-1"), np.asarray(Image.open("a.png").convert("RGBA")))
    for image, clear in (
        (indexed, 1),
        (Image.fromarray(photo()), (20, 10, 250)),
        (Image.fromarray(photo()[..., 0]), 23),
    ):
        image.save("a.png", transparency=clear)
        equal(read("a.png", channels=4), np.asarray(Image.open("a.png").convert("RGBA")))
    mask = noise((9, 13)) > 1
    Image.fromarray(mask).save("a.png")
    equal(read("a.png"), mask.astype("u1"))
    equal(read("a.png", channels=1), mask.astype("u1") * 255)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_channels_convert_as_pillow_does(count):
    image = Image.fromarray(noise((300, 301, count), "u1").squeeze())
    image.save("a.png")
    for channels, mode in ((1, "L"), (3, "RGB"), (4, "RGBA")):
        equal(read("a.png", channels=channels), np.asarray(image.convert(mode)))
        equal(read("a.png", channels=channels, type="float"), np.asarray(image.convert(mode), "f4"))
    equal(
        read("a.png", channels=4, type="uchar4", axis=1, lo=2, hi=5),
        np.asarray(image.convert("RGBA"))[:, 2:5],
    )


@pytest.mark.parametrize("array", [photo(), photo()[..., 0]], ids=["colour", "grey"])
def test_jpeg_both_ways(array):
    for progressive in (False, True):
        Image.fromarray(array).save("a.jpeg", progressive=progressive)
        np.testing.assert_allclose(read("a.jpeg").astype(int), np.asarray(Image.open("a.jpeg")), atol=2)
    write(array, "b.JPG")
    np.testing.assert_allclose(np.asarray(Image.open("b.JPG")).astype(int), array, atol=8)


def test_pgm_both_ways():
    for dtype in ("u1", "u2"):
        array = noise((5, 7), dtype)
        write(array, "a.pgm")
        equal(np.asarray(Image.open("a.pgm")).astype(dtype), array)
        equal(read("a.pgm"), array)
    equal(
        read(save("a.pgm", "P2\r\n# by hand\r\n3 2\r\n1000\r\n1 2 3\r\n4 5 999\r\n")),
        np.array([[1, 2, 3], [4, 5, 999]], "u2"),
    )
    assert "pixel 3" in refusal(save("a.pgm", "P2 2 2 255 1 2 3 \n"))


def test_a_jpeg_of_inks():
    Image.frombytes("CMYK", (11, 9), noise(9 * 11 * 4, "u1").tobytes()).save("a.jpg")
    equal(read("a.jpg"), np.asarray(Image.open("a.jpg")))
    assert abs(read("a.jpg", channels=3) - np.asarray(Image.open("a.jpg").convert("RGB"), int)).max() <= 1


def test_jpeg_with_padding():
    Image.fromarray(photo()).save("a.jpg")
    whole, want = load("a.jpg"), read("a.jpg")
    for marker in (b"\xff\xdb", b"\xff\xda", b"\xff\xd9"):
        equal(read(save("a.jpg", whole.replace(marker, bytes(20) + marker, 1))), want)
    assert "extraneous" in refusal(save("a.jpg", whole[:-2] + bytes(range(40)) + whole[-2:]))


def test_ppm_and_pbm():
    write(photo(), "a.ppm")
    equal(np.asarray(Image.open("a.ppm")), photo())
    equal(read("a.ppm"), photo())
    equal(read(save("a.ppm", "P3 1 1 65535 1 2 300")), np.array([[[1, 2, 300]]], "u2"))
    bits = (noise((9, 13)) > 1).astype("u1")
    write(bits, "a.pbm")
    equal(read("a.pbm"), bits)
    equal(read("a.pbm", channels=1), np.asarray(Image.open("a.pbm").convert("L")))
    equal(read(save("a.pbm", "P1\n3 2\n101\n0 1 1")), np.array([[1, 0, 1], [0, 1, 1]], "u1"))
    assert "element [0, 0] is 20" in write(photo()[..., 0], "a.pbm", status=1)


SLICES = ["1:4, 0, ::2", "::-1", "..., -1", "-2, 40:2:-7, 5:", "2, 3, 4", "3:3", ":, :100, ::300", "1,"]


@pytest.mark.parametrize("name", ["c.npy", "f.npy", "a.tif"])
def test_slices_are_those_of_numpy(name):
    array = noise((6, 50, 700), "i2")
    np.save("c.npy", array)
    np.save("f.npy", np.asfortranarray(array))
    tifffile.imwrite("a.tif", array, tile=(16, 64), compression="zlib")
    for text in SLICES:
        want = eval(f"array[{text}]")  # noqa: S307
        equal(read(f"{name}[{text}]"), np.asarray(want))
        equal(read(f"{name}[{text}]", type="float"), np.asarray(want, "f4"))
    equal(read(f"{name}[::-2, 3:]", axis=2, lo=5, hi=600, step=2), array[::-2, 3:][::2, ::2, 5:600:2])
    assert "index 6 is outside an axis of length 6" in refusal(f"{name}[6]")
    assert "the slice has 4 axes" in refusal(f"{name}[0, 0, 0, 0]")
    for text in ("::0", "1.5", "a:b", "1,,2", "..., ..."):
        assert "not an index or a range" in refusal(f"{name}[{text}]", status=2)
    assert "cannot have a slice" in copy(name, "b.npy[1:]", status=2)


def test_a_slice_after_a_pattern_cuts_each_file():
    array = noise((3, 4, 5))
    for i, layer in enumerate(array):
        np.save(f"p{i}.npy", layer)
    equal(read("p[0-9].npy[1:3, 2]"), array[:, 1:3, 2])


def test_a_slice_skips_the_header_of_a_raw_file():
    array = noise((6, 5), "i2")
    save("a.raw", bytes(14) + array.tobytes())
    for name, shape in (("a.raw[7:]", "-1,5"), ("a.raw[7:37]", "6,5"), ("a.raw[-30:]", "6,5")):
        equal(read(name, type="short", shape=shape), array)
    save("a.raw", array.tobytes())
    equal(read("a.raw[1:3]", type="short", shape="-1,5"), array[1:3])
    equal(read("a.raw[2]", type="short", shape="5"), array[2])
    write(noise(6, "c8"), "a.cf32")
    equal(read("a.cf32[1:3]"), noise(6, "c8")[1:3])


def test_raw_takes_the_declared_type_and_shape():
    array = noise((6, 5, 3), "i2")
    write(array, "a.raw")
    assert load("a.raw") == array.tobytes()
    equal(read("a.raw", type="short", shape="-1,5,3"), array)
    equal(read("a.raw", type="short3", shape="6,5"), array)
    assert "has 180 bytes, but the declared type and shape need 60" in refusal(
        "a.raw", type="short", shape="6,5"
    )
    assert "declare" in refusal("a.raw", type="short", shape="-1,-1", status=2)


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "z.tif", "a.png", "a.jpg", "a.pgm"])
def test_a_truncated_file_is_an_error_that_names_it(name):
    array = noise((40, 50), "u1")
    if name.endswith("tif"):
        tifffile.imwrite(name, np.stack([array] * 5), compression="zlib" if name == "z.tif" else None)
    else:
        write(array, name)
    whole = load(name)
    for size in (0, 5, 20, len(whole) // 2, len(whole) * 9 // 10):
        assert refusal(save(name, whole[:size])).startswith(f"{name}: ")
    assert refusal(save(name, b"something else entirely")).startswith(f"{name}: ")


def test_sizes_past_the_limits_are_refused_at_once():
    header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (4294967296, 4294967296)}"
    assert "2^62" in refusal(save("a.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header))
    assert "1 to 1000000" in refusal(save("a.png", png_file(1000001, 1, 8, 0, 0, b"")))
    assert "memory" in refusal(save("a.png", png_file(1000000, 1000000, 16, 6, 0, b"")))
    assert "1 to 1000000" in refusal(save("a.pgm", "P5 99999999999999999999 5 255 x"))
    tifffile.imwrite("a.tif", np.zeros((1, 1000001), "u1"), compression="zlib")
    assert "1 to 1000000" in refusal("a.tif")
    os.truncate(save("a.csv", "1"), 2**30 + 1)
    assert "up to 1073741824 bytes" in refusal("a.csv")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "1.5,2\n-3,4e2"),
        ("a.CSV", '\ufeffRun 5, second try;\r\n\r\nx,y\r\n,,\r\n"1.5", 2,\r\n \r\n-3,400,\r\n,,\r\n'),
        ("a.csv", "Rate,100\nx,y\ns,m\n1.5\u00a0,20e\u22121\n\u22123,400\n"),
        ("a.csv", "Größe;Höhe\r1,5;2\r-3;400\r".encode("cp1252")),
        ("a.csv", '"1,5",2\n-3,400\n'),
        ("a.csv", "sep=|\n|1.5|2\n|-3|400\n"),
        ("a.tsv", "x\ty\n1,5\t2\n-3\t400\n".encode("utf-16")),
        ("a.txt", "# x y\n  1.5   2\n -3\t400 \n"),
        ("a.txt", "1.5, 2\n-3, 400\n"),
        ("a.txt", "1,5 2\n-3 400\n"),
    ],
)
def test_text_as_people_save_it(name, content):
    equal(read(save(name, content)), np.array([[1.5, 2], [-3, 400]]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2\n3\n", "a.csv:2: this row has 1 numbers, but line 1 has 2"),
        ("1,x\n3,4\n", "a.csv:1: 'x' in column 2 is not a number"),
        ("1O\n20\n", "a.csv:1: '1O' in column 1"),
        ("1\n#N/A\n3\n", "a.csv:2: column 1 is #N/A"),
        ('v\n1.5\n""\n3.5\n', "a.csv:3: this row of empty cells may be a spacer"),
        ("1;2\n\n;\n3;4\n", "a.csv:3: this row of empty cells"),
        ("v\noops\n1\n2\n", "a.csv:2: 'oops'"),
        ("x,y\nmissing,missing\n1,2\n", "a.csv:2: 'missing'"),
        ("x,y,z\nbad,2,\n1,2,3\n", "a.csv:2: 'bad'"),
        ("bad,2,\n1,2,3\n", "a.csv:1: 'bad'"),
        ("x,y\nlow,high\n1,2\n", "a.csv:2: 'low'"),
        ("x,y\nbad,\n1,2\n", "a.csv:2: 'bad'"),
        ("name,x\nfirst,2\nsecond,3\n", "as in a.csv:left,right"),
        (",0,1\n0,5,6\n1,7,8\n", "pandas"),
        ("1,2,3\n4,,6\n", "a.csv:2: column 2 is empty"),
        ('"1,234",5\n', "could group thousands"),
        ("1;4.000\n", "could group thousands"),
        ("value\nabout 5\n6\n", "a.csv:2: 'about 5'"),
        ("1.234,5;2\n", "thousands"),
        ('1,2\n"3,4\n5,6\n', "a.csv:2: a quote is never closed"),
        ("x,y\n", "holds no numbers"),
        ("1,2\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_text_is_never_guessed_at(content, cause):
    assert cause in refusal(save("a.csv", content))


def test_columns_by_their_headings():
    equal(read(save("a.csv", "b;µm\n1;2\n3;4".encode("cp1252")) + ":µm"), np.array([2, 4]))
    save("a.csv", 'Run 5\nname,Left,time (s),right\n,mm,[s],m/s^2\n"Smith, J.",1,0.5,2\nSt. Anne,3,1.5,4\n')
    equal(read("a.csv:right,left"), np.array([[2, 1], [4, 3]]))
    equal(read("a.csv:time (s)[::-1]"), np.array([1.5, 0.5]))
    equal(read("a.csv:left,right", type="float2"), np.array([[1, 2], [3, 4]], "f4"))
    assert "no column is headed 'up'\nthis row has: name, Left" in refusal("a.csv:left,up")
    equal(read(save("a.csv", ",0,1\n0,5,6\n1,7,8\n") + ":0,1"), np.array([[5, 6], [7, 8]]))


def test_missing_cells_are_nan_for_a_float():
    save("a.csv", "x,y,z\n1,,\n,NA,2\n#N/A,N/A,3\n")
    want = np.array([[1, np.nan, np.nan], [np.nan, np.nan, 2], [np.nan, np.nan, 3]], "f4")
    equal(read("a.csv", type="float"), want)
    equal(read("a.csv:z", type="float"), want[:, 2])
    for options in ({}, {"type": "int"}):
        assert "a.csv:2: column 2 is empty" in refusal("a.csv", **options)
    assert "a.csv:2: this row has 1 numbers" in refusal(save("a.csv", "1,2\n3\n"), type="float")


def test_a_long_table_keeps_its_rows_and_line_numbers():
    lines = ['"x","y"', *(f"{i},{-i}" for i in range(100_000))]
    equal(read(save("a.csv", "\r\n".join(lines))), np.arange(100_000)[:, None] * [1, -1])
    assert "a.csv:90001: this row of empty" in refusal(
        save("a.csv", "\n".join([*lines[:90_000], *[","] * 300_000, "1,2"]))
    )
    assert "a.csv:100002: 'x'" in refusal(save("a.csv", "\n".join([*lines, "1,x"])))
    noted = ["x,note", *(f'{i},"7,""a""\n8,b\n9"' for i in range(40_000))]
    equal(read(save("a.csv", "\n".join(noted)) + ":x"), np.arange(40_000))
    assert "a.csv:120002: a quote is never closed" in refusal(save("a.csv", "\n".join([*noted, '1,"a'])))


def test_text_keeps_the_digits_of_large_integers():
    equal(read(save("a.csv", f"{2**64 - 1}\n{2**53 + 1}")), np.uint64([2**64 - 1, 2**53 + 1]))
    equal(read(save("a.csv", f"{2**64}\n1")), np.float64([2**64, 1]))


def test_decimals_round_as_python_does():
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(-12, 25, 20_000)
    halfway = [f"{2**53 + 2 * i + 1}.0" for i in range(50)] + [
        "0.000" + "9" * 19,
        "1e-400",
        "9.999999999999999999",
        "999999999999999999.9",
        "1e-27",
        "0.0",
        "9007199254740993e0",
        "12345678901234567890e-3",
    ]
    cells = [
        form % value for form in ("%r", "%.18e", "%.6f", "%.2f", "%.8g") for value in values.tolist()
    ] + halfway
    equal(read(save("a.csv", "\n".join(cells))), np.array([float(cell) for cell in cells]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,gain (dB)\n1,10\n", "'gain (dB)' would be ignored"),
        ("a,Gain_dB\n1,10\n", "'Gain_dB' would be ignored"),
        ("a;gain\n1;1.200\n1;2,5\n", "thousands"),
        ("a;gain\n1;1.200\n", "thousands"),
        ('a,gain\n1,"1,500.5"\n', "thousands"),
        ("a;gain;a note\n1,5;2.5;x\n;;\n\u22123;2,5;y\n", None),
    ],
)
def test_numbers_and_headings_of_a_manifest(cldag, content, cause):
    graph = '<param name="gain" type="float" default="1"/><input name="a" type="float"/><output name="o"/><map out="o">a * gain</map>'
    done = cldag.command(
        "batch",
        cldag.graph(graph),
        "--manifest",
        save("jobs.csv", content),
        "o={index}.npy",
        status=2 if cause else 0,
    )
    if cause:
        assert cause in done.stderr
    else:
        assert [np.load(f"{index}.npy") for index in range(2)] == [3.75, -7.5]


def test_text_takes_the_declared_rank():
    for content in ("1\n2\n3\n", "1,2,3\n"):
        equal(read(save("a.csv", content)), np.array([1, 2, 3]))
        equal(read("a.csv", shape=-1, type="float"), np.array([1, 2, 3], "f4"))
    assert read("a.csv", shape="-1,-1").shape == (1, 3)
    assert read(save("a.csv", "7"), shape="").shape == ()
    assert read("a.csv", shape=-1).shape == (1,)
    assert "decimal" in refusal(save("a.csv", "1,5\n2,5\n"), shape=-1)


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.tsv", "\t"), ("a.txt", " ")])
def test_written_text_reads_back_exactly(name, separator):
    for declared, dtype in (("float", "f4"), ("long", "i8"), ("cdouble", "c16")):
        array = noise((5, 3), dtype)
        write(array, name)
        equal(np.loadtxt(name, dtype, delimiter=separator), array)
        equal(read(name, type=declared), array)


def test_text_keeps_the_sign_of_zero():
    assert np.signbit(read(save("a.csv", "-0,0"), type="float")).tolist() == [True, False]


def test_patterns_stack_in_natural_order():
    array = noise((12, 4, 5))
    os.mkdir("dé [1]")
    os.mkdir("p99.npy")
    for i, layer in enumerate(array):
        np.save(f"p{i}.npy", np.asfortranarray(layer) if i % 2 else layer)
    equal(read("p*.npy"), array)
    equal(read("p[2-4].npy"), array[2:5])
    for axis in range(3):
        equal(read("p*.npy", axis=axis, lo=1, hi=3), array.take([1, 2], axis))
    np.save("dé [1]/a.npy", array)
    equal(read("dé [1]/a.npy"), array)
    np.save("p7.npy", array[7, :2])
    assert "p7.npy: holds float (2, 5)" in refusal("p*.npy")
    assert "no file matches" in refusal("q*.npy", status=2)


@pytest.mark.parametrize("order", "CF")
def test_spans_of_every_axis(order):
    array = noise((6, 50, 700), "i2")
    np.save("a.npy", np.asarray(array, order=order))
    for axis in range(3):
        equal(read("a.npy", axis=axis, lo=2, hi=5), array.take([2, 3, 4], axis))
        equal(read("a.npy", axis=axis, lo=5, hi=6, type="int"), array.take([5], axis).astype("i4"))


def test_ragged_rows_and_files():
    equal(read(save("a.csv", "1,2,3\n4,,\n5,6,\n"), "--ragged", type="int"), np.arange(1, 7, dtype="i4"))
    assert (np.load("offsets.npy").tolist(), np.load("shapes.npy").tolist()) == (
        [0, 3, 4, 6],
        [[3], [1], [2]],
    )
    images = [noise((2, 5, 4), "u1"), noise((3, 1, 4), "u1")]
    for i, image in enumerate(images):
        Image.fromarray(image).save(f"{i}.png")
    equal(read("*.png", "--ragged", type="uchar4"), np.vstack([image.reshape(-1, 4) for image in images]))
    assert (np.load("offsets.npy").tolist(), np.load("shapes.npy").tolist()) == (
        [0, 10, 13],
        [[2, 5], [3, 1]],
    )


@pytest.mark.parametrize(
    ("array", "name", "fix"),
    [
        (noise((4, 4)), "a.png", 'type="uchar"'),
        (noise((4, 4), "u2"), "a.jpg", 'type="uchar"'),
        (noise((4, 4, 3), "u1"), "a.pgm", ".tif"),
        (noise(4), "a.tif", ".npy"),
        (noise((2, 2, 2)), "a.csv", ".npy"),
        (noise(4), "a.bmp", ".npy .tif"),
    ],
)
def test_an_unfit_format_is_refused_with_the_fix(array, name, fix):
    assert fix in write(array, name, status=2)
    assert os.listdir() == ["written.npy"]


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.png", "a.jpg", "a.pgm", "a.csv"])
def test_a_failed_write_leaves_the_old_file(name):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    write(noise((5, 5), "u1"), f"new/folder/{name}")
    before = load(f"new/folder/{name}")
    assert "cannot write" in write(noise((200, 200), "u1"), f"new/folder/{name}", status=1, limit=limit)
    assert (os.listdir("new/folder"), load(f"new/folder/{name}")) == ([name], before)


@pytest.mark.parametrize("flags", [[], ["--stack"]])
@pytest.mark.parametrize("name", ["link.npy", "real.npy"])
def test_replacing_a_file_keeps_its_link_and_permissions(name, flags):
    os.chmod(save("real.npy", ""), 0o600)
    os.symlink("real.npy", "link.npy")
    write(noise(3), name, *flags)
    equal(np.load("real.npy"), noise(3))
    assert os.stat("real.npy").st_mode & 0o777 == 0o600


def test_a_link_to_a_file_that_is_not_there_yet_is_followed():
    os.symlink("later/real.npy", "link.npy")
    write(noise(3), "link.npy")
    equal(np.load("later/real.npy"), noise(3))


def test_text_files_of_a_pattern_get_one_type_and_rank():
    os.mkdir("scan [1]")
    save("scan [1]/1.csv", "1,2\n")
    save("scan [1]/2.csv", "1.5,2\n")
    equal(read("scan [1]/*.csv"), np.array([[1, 2], [1.5, 2]]))
    save("scan [1]/3.csv", "1,2\n3,4\n")
    assert read("scan [1]/*.csv", "--ragged").size == 8
    assert np.load("shapes.npy").tolist() == [[1, 2], [1, 2], [2, 2]]


def test_npy_field_names_need_not_be_ascii():
    np.save("a.npy", np.ones(2, [("größe", "f4")]))
    assert read("a.npy").dtype.names == ("größe",)


@pytest.mark.parametrize("flags", [[], ["--boxes=4"], ["--stack"]])
@pytest.mark.parametrize("extension", ["tif", "png"])
def test_a_file_for_each_slice(flags, extension):
    array = noise((120, 5, 6), "u1")
    write(
        array,
        f"out/s{{index:03}}.{extension}",
        *flags,
        limit=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (50, 50)),
    )
    assert sorted(os.listdir("out")) == [f"s{i:03}.{extension}" for i in range(120)]
    assert sorted(os.listdir()) == ["out", "written.npy"]
    equal(read(f"out/*.{extension}"), array)


def test_numbers_and_calibration_in_place_of_a_file():
    equal(read("1.5"), np.array(1.5, "f4"))
    equal(read("2,0.5", shape=-1, type="double"), np.array([2, 0.5]))
    assert "decimal point" in refusal("2,5")
    notes = {"axes": "TZCYX", "unit": "nm", "spacing": 300, "finterval": 20, "tunit": "ms"}
    tifffile.imwrite(
        "a.tif", noise((2, 3, 2, 5, 6)), imagej=True, resolution=(1 / 65, 1 / 130), metadata=notes
    )
    assert read("a.tif@spacing").tolist() == [0.02, 0.3, 0.13, 0.065]
    assert read("?.tif[0, ::2]@spacing").tolist() == [[0.6, 0.13, 0.065]]
    assert read("a.tif@rate") == 50
    assert "does not give the spacing of axis 0" in refusal(save("a.csv", "1\n2\n") + "@spacing")


def test_printing():
    assert write(np.float32(0.1), "-") == "0.1\n"
    assert write(np.array([[1, 20], [-3, 4]]), "-") == "[[ 1 20]\n [-3  4]]\n"
    assert write(np.array([1 - 2j]), "-") == "[1-2j]\n"
    assert write(np.arange(2000), "-") == "[   0    1    2 ... 1997 1998 1999]\n"


@pytest.mark.needs("localedef")
def test_text_ignores_a_locale_with_decimal_commas(monkeypatch):
    numbers = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    subprocess.run(
        ["localedef", "--force", "-i", save("source", numbers), "./commas"], capture_output=True, check=False
    )
    monkeypatch.delenv("LC_ALL", raising=False)
    monkeypatch.setenv("LOCPATH", ".")
    monkeypatch.setenv("LANG", "C")
    monkeypatch.setenv("LC_NUMERIC", "commas")
    if subprocess.run(["locale", "decimal_point"], capture_output=True, check=False).stdout != b",\n":
        pytest.skip("no locale can be made here")
    copy(save("a.csv", "1.5,1234.25\n2,3\n"), "b.csv")
    assert load("b.csv") == b"1.5,1234.25\n2,3\n"


def test_records_from_savetxt_and_with_labels(cldag):
    graph = """<struct name="P"><field name="x" type="float"/><field name="id" type="int"/></struct>
      <input name="a" type="P"/> <output name="o"/> <map out="o">a.x * a.id</map>"""
    np.savetxt("a.txt", [[2, 1.5], [3, 2]], header="id   x")
    for name in ("a.txt", save("a.csv", "#,x,id\n#1,1.5,2\n# a note\n#2,2,3\n")):
        assert cldag.run(graph, a=name)["o"].tolist() == [3, 6]
