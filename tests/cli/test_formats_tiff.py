"""TIFF, against tifffile and Pillow."""

import struct

import numpy as np
import pytest
import tifffile
from file_copies import (
    TYPES,
    assert_damage_is_found,
    copy,
    equal,
    in_own_folder,
    load,
    photo,
    read,
    refusal,
    save,
    write,
)
from harness import noise
from PIL import Image, ImageOps

pytestmark = pytest.mark.usefixtures(in_own_folder.__name__)


@pytest.mark.parametrize("dtype", TYPES)
def test_tiff_of_every_type(dtype):
    array = noise((5, 20, 30), dtype)
    tifffile.imwrite("a.tif", array, byteorder=">")
    equal(read("a.tif"), array)
    write(array, "b.TIFF")
    equal(tifffile.imread("b.TIFF"), array)


TIFF_LAYOUTS = [
    {},
    {"rowsperstrip": 7},
    {"tile": (16, 32)},
    {"bigtiff": True},
    {"compression": "zlib", "rowsperstrip": 8},
    {"compression": "packbits", "rowsperstrip": 8},
    {"compression": "lzw", "predictor": True, "tile": (16, 16)},
    {"compression": "zlib", "predictor": True, "byteorder": ">", "tile": (32, 16)},
]


@pytest.mark.parametrize("layout", TIFF_LAYOUTS, ids=str)
def test_tiff_layouts_whole_and_in_spans(layout):
    array = noise((5, 37, 53, 3), "u2")
    tifffile.imwrite("a.tif", array, photometric="rgb", **layout)
    planar = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
    tifffile.imwrite("planes.tif", np.moveaxis(array, 3, 1), **planar, **layout)
    equal(read("planes.tif"), np.moveaxis(array, 3, 1))
    for name in ("a.tif", "planes.tif"):
        equal(read(name, shape="-1,-1,-1,3"), array)
        for axis in range(4):
            equal(read(name, channels=3, axis=axis, lo=1, hi=3), array.take([1, 2], axis))


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "jpeg"])
def test_tiff_as_image_editors_compress_it(compression):
    Image.fromarray(photo()).convert("YCbCr" if compression == "jpeg" else "RGB").save(
        "a.tif", compression=compression
    )
    np.testing.assert_allclose(read("a.tif").astype(int), photo(), atol=12 if compression == "jpeg" else 0)


def test_tiff_bits_palettes_thumbnails_and_imagej_stacks():
    mask = noise((9, 13)) > 1
    Image.fromarray(mask).save("a.tif", compression="group4")
    equal(read("a.tif"), mask.astype("u1"))
    indexed = Image.fromarray(photo()).quantize(16)
    indexed.save("a.tif")
    equal(read("a.tif"), np.asarray(indexed))
    equal(read("a.tif", channels=3), np.asarray(indexed.convert("RGB")))
    stack = noise((6, 8, 9), "u2")
    with tifffile.TiffWriter("a.tif") as file:
        file.write(stack[0])
        file.write(stack[0, ::2, ::2], subfiletype=1)
    equal(read("a.tif"), stack[0])
    equal(read("a.tif", shape="-1,-1,-1"), stack[:1])
    tifffile.imwrite("a.tif", stack, imagej=True, truncate=True)
    equal(read("a.tif"), stack)
    tifffile.imwrite("a.tif", stack[0])
    tifffile.imwrite("a.tif", stack[1, :4], append=True)
    assert "page 1 differs" in refusal("a.tif")
    equal(read("a.tif:1"), stack[1, :4])


@pytest.mark.parametrize(
    "shape",
    [
        (7, 9),
        (7, 9, 1),
        (7, 9, 2),
        (7, 9, 3),
        (7, 9, 4),
        (1, 7, 9),
        (300, 7, 9),
        (2, 7, 9, 3),
        (2, 3, 7, 9),
        (2, 1, 3, 7, 9, 3),
    ],
)
def test_written_tiff_keeps_its_shape(shape):
    array = noise(shape, "u1")
    for flags in ([], ["--stack"]):
        write(array, "a.tif", *flags)
        equal(tifffile.imread("a.tif"), array)
        equal(read("a.tif"), array)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("layout", [{}, {"compression": "zlib"}, {"tile": (16, 16)}], ids=str)
def test_tiff_has_the_shape_that_tifffile_was_given(layout):
    for shape in [(3, 5, 7), (2, 4, 5, 7), (1, 5, 7), (5, 7, 1), (2, 5, 7, 1, 1), (2, 5, 6, 7)]:
        array = noise(shape, "u2")
        tifffile.imwrite("a.tif", array, **layout)
        equal(read("a.tif"), array)
    planes = noise((3, 5, 7))
    tifffile.imwrite("a.tif", planes, photometric="rgb", planarconfig="separate", **layout)
    for colour in ({"channels": 3}, {"shape": "-1,-1,3"}):
        equal(read("a.tif", **colour), np.moveaxis(planes, 0, 2))
    tifffile.imwrite("a.tif", planes[:1], **layout)
    equal(read("a.tif", shape="-1,-1"), planes[0])


def test_tiff_with_unlisted_pages_or_other_colours():
    tifffile.imwrite("a.tif", noise((5, 6, 7)), truncate=True)
    equal(read("a.tif"), noise((5, 6, 7)))
    Image.fromarray(photo()).convert("CMYK").save("a.tif")
    equal(read("a.tif"), np.asarray(Image.open("a.tif")))
    equal(read("a.tif", channels=3), photo())


@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
@pytest.mark.parametrize("absent", [0, -7])
def test_absent_tiles(compression, absent):
    tiles = iter([np.full((16, 16), 5, "i2"), None, None, np.full((16, 16), 6, "i2")])
    tags = [(42113, "s", 0, str(absent))] if absent else []
    layout = {"shape": (32, 32), "dtype": "i2", "tile": (16, 16), "compression": compression}
    tifffile.imwrite("a.tif", tiles, extratags=tags, **layout)
    equal(read("a.tif"), np.kron([[5, absent], [absent, 6]], np.ones((16, 16))).astype("i2"))


@pytest.mark.parametrize("tag", ["StripOffsets", "StripByteCounts"])
def test_absent_strips(tag):
    array = noise((12, 9), "u2")
    tifffile.imwrite("a.tif", array, rowsperstrip=4)
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        values = file.pages[0].tags[tag].value
        file.pages[0].tags[tag].overwrite((values[0], 0, values[2]))
    array[4:8] = 0
    equal(read("a.tif"), array)


def test_damaged_deflate_and_packbits():
    array = (np.add.outer(np.arange(64), np.arange(64)) // 4).astype("u1")
    tifffile.imwrite("a.tif", array, compression="zlib")
    with tifffile.TiffFile("a.tif") as file:
        assert_damage_is_found("a.tif", array, file.pages[0].dataoffsets[0], file.pages[0].databytecounts[0])
    tifffile.imwrite("a.tif", array, compression="packbits")
    with tifffile.TiffFile("a.tif") as file:
        start = file.pages[0].dataoffsets[0]
    whole = load("a.tif")
    for run in (200, 255):
        assert "damaged" in refusal(save("a.tif", whole[:start] + bytes([run]) + whole[start + 1 :]))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4"])
@pytest.mark.parametrize("order", "<>")
def test_predictors(dtype, order):
    array = noise((19, 23, 3), dtype)
    tifffile.imwrite("a.tif", array, photometric="rgb", compression="zlib", predictor=True, byteorder=order)
    equal(read("a.tif"), array)


def test_pages_that_are_cut_and_compressed_differently():
    array = noise((3, 40, 50), "u2")
    with tifffile.TiffWriter("a.tif") as file:
        for page, layout in zip(
            array, ({}, {"tile": (16, 16)}, {"compression": "zstd", "rowsperstrip": 7}), strict=True
        ):
            file.write(page, metadata=None, **layout)
    equal(read("a.tif[:, 3:35:5, ::-2]"), array[:, 3:35:5, ::-2])


@pytest.mark.parametrize(
    ("flavour", "axes"),
    [
        ("imagej", "TZCYX"),
        ("imagej", "TCYX"),
        ("imagej", "ZCYXS"),
        ("ome", "CZYX"),
        ("ome", "ZTCYX"),
        ("ome", "TYXS"),
    ],
)
def test_hyperstacks_keep_their_axes_and_pixel_size(flavour, axes):
    array = noise([{"T": 2, "Z": 5, "C": 4, "Y": 6, "X": 7, "S": 3}[axis] for axis in axes], "u1")
    sizes = {"PhysicalSizeX": 0.65, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2, "TimeIncrement": 0.5}
    notes = sizes if flavour == "ome" else {"unit": "um", "spacing": 2, "finterval": 0.5}
    options = {
        "photometric": "rgb" if "S" in axes else "minisblack",
        "resolution": (1 / 0.65, 4),
        flavour: True,
    }
    tifffile.imwrite("a.tif", array, metadata={"axes": axes, **notes}, **options)
    equal(read("a.tif"), array)
    pages = array.reshape(-1, *array.shape[axes.index("Y") :])
    equal(read("a.tif", shape=",".join(["-1"] * pages.ndim)), pages)
    copy("a.tif", "b.tif")
    copy("b.tif", "c.ome.tif", boxes=4)
    for name in ("b.tif", "c.ome.tif"):
        with tifffile.TiffFile(name) as file:
            equal(file.asarray(), array)
            assert file.series[0].axes == axes
    with tifffile.TiffFile("c.ome.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    for axis, (key, size) in zip("XYZT", sizes.items(), strict=True):
        assert pixels.get(key) == (pytest.approx(size) if axis in axes else None)


def test_a_slice_with_a_step_has_larger_pixels():
    notes = {"axes": "ZCYX", "unit": "um", "spacing": 1.5}
    tifffile.imwrite("a.tif", noise((6, 2, 8, 9)), imagej=True, resolution=(4, 4), metadata=notes)
    copy("a.tif[::3, 1, ::2]", "b.tif")
    with tifffile.TiffFile("b.tif") as file:
        assert (file.series[0].axes, file.pages[0].resolution) == ("ZYX", (4, 2))
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["unit"]) == (4.5, "um")


def test_resolution_passes_between_kinds_of_picture():
    tifffile.imwrite("a.tif", photo(), resolution=(300, 150), resolutionunit="inch")
    for name in ("b.tif", "b.png", "b.jpg"):
        copy("a.tif", name)
        copy(name, "c.png")
        assert Image.open(name).info["dpi"] == pytest.approx((300, 150), rel=1e-3)
        assert Image.open("c.png").info["dpi"] == pytest.approx((300, 150), rel=1e-3)


def test_a_crop_of_a_map_keeps_its_place():
    keys = (1, 1, 0, 2, 1024, 0, 1, 1, 1026, 34737, 4, 0)
    tags = [
        (33550, "d", 3, (30, 30, 0)),
        (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
        (34735, "H", 12, keys),
        (34737, "s", 0, "UTM|"),
    ]
    tifffile.imwrite("a.tif", noise((20, 30)), extratags=tags)
    copy("a.tif[5:, 7:]", "b.tif")
    copy("a.tif[::2]", "c.tif")
    with tifffile.TiffFile("b.tif") as crop, tifffile.TiffFile("c.tif") as thinned:
        place = crop.geotiff_metadata
        assert (place["ModelTiepoint"], place["ModelPixelScale"]) == ([-7, -5, 0, 5e5, 4e6, 0], [30, 30, 0])
        assert (place["GTCitationGeoKey"], thinned.is_geotiff) == ("UTM", False)


def test_the_series_of_an_ome_file():
    first, second = noise((2, 5, 6, 7), "u2"), noise((3, 8, 9), "u1")
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(first, metadata={"axes": "CZYX"})
        file.write(second, photometric="minisblack", metadata={"axes": "ZYX"})
    equal(read("a.ome.tif"), first)
    equal(read("a.ome.tif:1"), second)
    assert "no series 2" in refusal("a.ome.tif:2")


def test_ome_axes_that_stand_for_two():
    array = noise((2, 3, 2, 4, 6, 7), "u2")
    tifffile.imwrite("a.ome.tif", array, photometric="minisblack", metadata={"axes": "THCEYX"})
    equal(read("a.ome.tif"), array)


def test_each_file_of_an_ome_set_gives_its_own_part():
    def write_set(*files):
        """Each file is a list of planes, as series, T, Z and C."""
        images = [""] * 2
        for number, planes in enumerate(files):
            for page, (series, t, z, c) in enumerate(planes):
                images[series] += (
                    f'<TiffData IFD="{page}" FirstT="{t}" FirstZ="{z}" FirstC="{c}"><UUID>{number}</UUID></TiffData>'
                )
        pixels = '<Pixels DimensionOrder="XYCZT" SizeT="2" SizeZ="3" SizeC="2">'
        images = "".join(f"<Image>{pixels}{image}</Pixels></Image>" for image in images)
        for number, planes in enumerate(files):
            pages = [array[plane] for plane in planes]
            notes = f'<OME UUID="{number}">{images}</OME>'
            tifffile.imwrite(
                f"{number}.tif", np.stack(pages), photometric="minisblack", description=notes, metadata=None
            )

    array = noise((2, 2, 3, 2, 6, 7), "u2")
    planes = list(np.ndindex(2, 2, 3, 2))
    write_set(planes[:6], planes[6:12], planes[:11:-1])
    equal(read("[01].tif"), array[0])
    equal(read("2.tif"), array[1])
    assert "other files of its OME set" in refusal("2.tif:0")
    write_set(planes[:7], planes[7:])
    assert "other files of its OME set" in refusal("0.tif")
    equal(read("0.tif", shape="-1,-1,-1"), array.reshape(-1, 6, 7)[:7])


def cut_chain(name, pages):
    with tifffile.TiffFile(name) as file:
        page = file.pages[pages - 1]
        at = page.offset + 2 + 12 * len(page.tags)
    save(name, load(name)[:at] + struct.pack("<I", 0) + load(name)[at + 4 :])


@pytest.mark.parametrize("flavour", [{}, {"imagej": True}, {"ome": True}], ids=str)
def test_frames_that_are_promised_but_not_linked(flavour):
    array = noise((6, 8, 9), "u2")
    tifffile.imwrite("a.tif", array, compression="zlib", **flavour)
    cut_chain("a.tif", 2)
    assert "promises 6 pages" in refusal("a.tif")
    equal(read("a.tif:pages"), array[:2])
    if "ome" not in flavour:
        tifffile.imwrite("a.tif", array, **flavour)
        cut_chain("a.tif", 2)
        equal(read("a.tif"), array)


@pytest.mark.parametrize("flagged", [0, 1])
@pytest.mark.parametrize("place", [0, 2])
def test_previews_are_left_out(flagged, place):
    array = noise((2, 40, 50), "u2")
    with tifffile.TiffWriter("a.tif") as file:
        for i in range(3):
            is_preview = i == place
            page = photo(8, 10) if is_preview else array[i - (i > place)]
            file.write(page, subfiletype=flagged * is_preview, metadata=None)
    equal(read("a.tif"), array)


def test_the_picture_that_a_viewer_shows():
    for dtype in ("u1", "u2"):
        array = noise((5, 6), dtype)
        tifffile.imwrite("a.tif", array, photometric="miniswhite")
        equal(read("a.tif"), array)
        equal(read("a.tif", channels=1), ~array)
        for shift in (0, 8):
            colours = noise((3, 256**array.itemsize), "u1")
            tifffile.imwrite("a.tif", array, photometric="palette", colormap=colours.astype("u2") << shift)
            equal(read("a.tif", channels=3), colours.T[array])
    mask = noise((9, 13)) > 1
    tifffile.imwrite("a.tif", mask, photometric="miniswhite")
    equal(read("a.tif", channels=1), np.where(mask, 0, 255).astype("u1"))
    tifffile.imwrite("a.tif", np.full((2, 2, 4), [10, 20, 30, 51], "u1"), extrasamples=["assocalpha"])
    assert read("a.tif", channels=4)[0, 0].tolist() == [50, 100, 150, 51]


@pytest.mark.parametrize("layout", [{}, {"compression": "zlib"}, {"compression": "jpeg"}], ids=str)
def test_planar_ycbcr(layout):
    planes = np.moveaxis(np.asarray(Image.fromarray(photo()).convert("YCbCr")), 2, 0)
    tifffile.imwrite(
        "a.tif", planes, photometric="ycbcr", planarconfig="separate", subsampling=(1, 1), **layout
    )
    np.testing.assert_allclose(read("a.tif").astype(int), planes, atol=3)
    np.testing.assert_allclose(read("a.tif", channels=3).astype(int), photo(), atol=6)


def test_planes_stay_planes():
    planes = np.moveaxis(photo(), 2, 0)
    tifffile.imwrite("a.tif", planes, photometric="rgb", planarconfig="separate", metadata=None)
    equal(read("a.tif", shape="-1,-1,-1"), planes)
    copy("a.tif", "b.tif")
    equal(np.asarray(Image.open("b.tif")), photo())


def test_imagej_signed_values():
    array = noise((4, 5), "i2")
    notes = "ImageJ=1.54f\ncf=0\nc0=-32768.0\nc1=1.0\nvunit=Gray Value\n"
    for layout in ({}, {"compression": "zlib", "byteorder": ">"}):
        tifffile.imwrite("a.tif", array.view("u2") ^ 0x8000, description=notes, metadata=None, **layout)
        equal(read("a.tif"), array)


def test_old_style_jpeg_that_cannot_be_read_is_named():
    tifffile.imwrite("a.tif", photo())
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages[0].tags["Compression"].overwrite(6)
    assert "old-style JPEG" in refusal("a.tif")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_to_pictures_and_kept_otherwise(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    for name in ("a.png", "a.jpg"):
        Image.fromarray(photo()).save(name, exif=exif)
    tifffile.imwrite("a.tif", photo(), extratags=[(274, "H", 1, orientation)])
    upright = np.asarray(ImageOps.exif_transpose(Image.open("a.png")))
    np.testing.assert_allclose(read("a.jpg").astype(int), upright, atol=12)
    for name, other in (("a.png", "b.tif"), ("a.tif", "b.png")):
        equal(read(name), photo())
        equal(read(name + "[2:9, ::-3]", channels=3, type="float"), upright[2:9, ::-3].astype("f4"))
        copy(name, other)
        equal(read(other, channels=3), upright)
    copy("a.tif", "b.jpg")
    assert (
        Image.open("b.jpg").getexif().get(274, 1) == Image.open("b.png").getexif().get(274, 1) == orientation
    )
