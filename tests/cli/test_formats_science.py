"""HDF5, Zarr, FITS, WAV and FLAC, against h5py, zarr, astropy and SciPy."""

import json
import os
import resource
import shutil
import struct
import subprocess

import numpy as np
import pytest
import tifffile
from file_copies import (
    COPY_ARRAY,
    TYPES,
    assert_damage_is_found,
    copy,
    equal,
    in_own_folder,
    load,
    read,
    refusal,
    save,
    write,
)
from harness import noise
from scipy.io import wavfile

pytestmark = pytest.mark.usefixtures(in_own_folder.__name__)
COUNTS = (np.arange(9 * 45 * 70).reshape(9, 45, 70) // 7 + noise((9, 45, 70), "u1") % 4).astype("u2")


def library(module):
    return pytest.fixture(lambda: pytest.importorskip(module), name=module.split(".")[-1])


_h5py, _hdf5plugin, _zarr, _fits = map(library, ("h5py", "hdf5plugin", "zarr", "astropy.io.fits"))
_numcodecs, _wcs = map(library, ("numcodecs", "astropy.wcs"))


def assert_reads(name, array):
    equal(read(name), array)
    equal(read(f"{name}[1:8:3, ::-1, 5]", type="double"), array[1:8:3, ::-1, 5].astype("f8"))


def calibrated_stack():
    notes = {"axes": "ZYX", "unit": "um", "spacing": 2.5}
    tifffile.imwrite("stack.tif", COUNTS, imagej=True, resolution=(4, 2), metadata=notes)
    return "stack.tif"


def assert_calibrated(name):
    copy(name, "back.tif")
    with tifffile.TiffFile("back.tif") as file:
        notes = file.imagej_metadata
        assert (file.series[0].axes, file.pages[0].resolution, notes["spacing"]) == ("ZYX", (4, 2), 2.5)
        assert notes["unit"] in ("um", "micrometer")


@pytest.mark.parametrize("dtype", TYPES)
def test_hdf5_of_every_type(h5py, dtype):
    array = noise((5, 7), dtype)
    swapped = array.astype(array.dtype.newbyteorder(">"))
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file["plain"], file["swapped"], file["one"], file["none"] = array, swapped, array[0, 0], array[:0]
        file.create_dataset("chunks", data=swapped, chunks=(2, 4))
    for path, want in (
        ("plain", array),
        ("swapped", array),
        ("chunks", array),
        ("one", array[0, 0, ...]),
        ("none", array[:0]),
    ):
        copy(f"a.h5:{path}", f"a.h5:/copies/{path}")
        with h5py.File("a.h5") as file:
            equal(np.asarray(file["copies"][path][()]), want)


HDF5_FILTERS = {
    "gzip": lambda _: {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": lambda _: {"compression": "lzf", "shuffle": True},
    "szip": lambda _: {"compression": "szip"},
    "scaleoffset": lambda plugin: {"scaleoffset": 0, **plugin.LZ4()},
    "lz4": lambda plugin: plugin.LZ4(nbytes=1000),
    "blosc": lambda plugin: plugin.Blosc(cname="zstd", shuffle=plugin.Blosc.BITSHUFFLE),
    "zstd": lambda plugin: plugin.Zstd(),
    "bitshuffle": lambda plugin: plugin.Bitshuffle(cname="none"),
    "bitshuffle-lz4": lambda plugin: plugin.Bitshuffle(),
    "bitshuffle-zstd": lambda plugin: plugin.Bitshuffle(nelems=256, cname="zstd"),
}


@pytest.mark.parametrize("name", HDF5_FILTERS)
def test_hdf5_filters(h5py, hdf5plugin, name):
    for array in (COUNTS, noise(COUNTS.shape, "i4") >> (8 if name == "scaleoffset" else 0)):
        with h5py.File("a.hdf5", "w") as file:
            file.create_dataset("x/y", data=array, chunks=(5, 31, 33), **HDF5_FILTERS[name](hdf5plugin))
        assert_reads("a.hdf5", array)


def test_hdf5_records_booleans_and_chunks_never_written(h5py):
    records = np.array([(b"a", 1.5, (2, 3))], [("name", "S3"), ("mass", ">f8"), ("tags", "i2", 2)])
    with h5py.File("a.h5", "w") as file:
        file["records"], file["mask"], file["text"] = records, [True, False], "words"
        file.create_dataset("sparse", (4, 4), "i2", chunks=(2, 2), fillvalue=7, compression="gzip")[:2] = 1
    equal(read("a.h5:mask"), np.array([1, 0], "u1"))
    equal(read("a.h5:sparse"), np.repeat(np.array([[1] * 4, [7] * 4], "i2"), 2, axis=0))
    assert "not numbers" in refusal("a.h5:text")
    copy("a.h5:records", "b.h5")
    with h5py.File("b.h5") as file:
        assert (file["data"]["mass"].tolist(), file["data"]["tags"].tolist()) == ([1.5], [[2, 3]])


def test_hdf5_names_links_and_nexus(h5py):
    os.mkdir("scan")
    with h5py.File("scan/frames.h5", "w") as file:
        file["frames"] = COUNTS
    with h5py.File("scan/a.nxs", "w") as file:
        group = file.create_group("entry/data")
        group["counts"] = h5py.ExternalLink("frames.h5", "/frames")
        for name, length, step in zip("zyx", COUNTS.shape, (2.5, 0.5, 0.25), strict=True):
            group[name] = np.arange(length) * step
            group[name].attrs["units"] = "um"
        group.attrs.update(signal="counts", axes=["z", "y", "x"])
        file["entry"].attrs["default"] = "data"
        file["soft"] = h5py.SoftLink("/entry/data/counts")
    for name in ("scan/frames.h5", "scan/a.nxs:/soft", "scan/a.nxs:entry"):
        assert_reads(name, COUNTS)
    assert_calibrated("scan/a.nxs:/entry/data/counts")
    equal(read("scan/f*.h5:/frames[0]"), COUNTS[:1])
    for name in ("scan/a.nxs", "scan/a.nxs:/entry/dta/x", "scan/a.nxs:/"):
        assert "scan/a.nxs:/entry/data/counts\n" in refusal(name)
    os.remove("scan/frames.h5")
    assert "missing" in refusal("scan/a.nxs:/entry/data/counts")


@pytest.mark.parametrize("dtype", ["u2", "f4"], ids=["read by cldag", "converted by the library"])
def test_hdf5_virtual_datasets(h5py, hdf5plugin, dtype):
    os.mkdir("scan")
    layout = h5py.VirtualLayout((9, 50, 70), dtype)
    for i in range(2):
        with h5py.File(f"scan/{i}.h5", "w") as file:
            part = file.create_dataset("d", data=COUNTS[i:8:2], chunks=(1, 45, 70), **hdf5plugin.Bitshuffle())
            layout[i:8:2, 3:48] = h5py.VirtualSource(f"{i}.h5", "d", part.shape)
    with h5py.File("scan/all.h5", "w") as file:
        file["last"] = COUNTS[8]
        layout[8, :40] = h5py.VirtualSource(".", "last", COUNTS[8].shape)[5:]
        file.create_virtual_dataset("v", layout, fillvalue=9)
    with h5py.File("scan/all.h5") as file:
        want = file["v"][()]
    equal(want[:8, 3:48], COUNTS[:8].astype(dtype))
    assert_reads("scan/all.h5:v", want)
    with h5py.File("scan/1.h5", "w") as file:
        file["d"] = COUNTS[:3]
    assert "scan/1.h5:d lacks a part" in refusal("scan/all.h5:v")
    os.remove("scan/1.h5")
    assert "scan/1.h5" in refusal("scan/all.h5:v")


def test_a_virtual_dataset_may_have_more_sources_than_open_files(h5py):
    layout = h5py.VirtualLayout((150, 70), "u2")
    for i in range(150):
        with h5py.File(f"{i}.h5", "w") as file:
            file["d"] = COUNTS[0, 0] + i
            layout[i] = h5py.VirtualSource(file["d"])
    with h5py.File("all.h5", "w") as file:
        file.create_virtual_dataset("v", layout)
    got = read("all.h5", limit=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)))
    equal(got, COUNTS[0, 0] + np.arange(150, dtype="u2")[:, None])


def test_damaged_hdf5(h5py):
    for layout in ({"compression": "gzip"}, {"fletcher32": True}):
        with h5py.File("a.h5", "w") as file:
            chunk = file.create_dataset("d", data=COUNTS, chunks=COUNTS.shape, **layout).id.get_chunk_info(0)
        assert_damage_is_found("a.h5", COUNTS, chunk.byte_offset, chunk.size, trials=5)


def test_writing_hdf5_loses_nothing(h5py):
    with h5py.File("other.h5", "w") as file:
        file["d"] = 1
    with h5py.File("a.h5", "w") as file:
        file["group/precious"], file["old"] = COUNTS, [1]
        file["away"] = h5py.ExternalLink("other.h5", "/")
        assert "another program" in write(COUNTS, "a.h5:new", status=1)
    before = load("a.h5"), load("other.h5")
    size = len(before[0]) + 9000
    for path in ("group", "group/precious/inner", "away/d", "away/new"):
        assert f"cannot write {path}" in write(COUNTS, f"a.h5:{path}", status=1)
    assert "cannot write" in write(
        COUNTS, "a.h5:old", status=1, limit=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    assert "not an HDF5 file" in write(COUNTS, save("text.h5", "my notes"), status=1)
    assert (load("a.h5"), load("other.h5"), load("text.h5")) == (*before, b"my notes")
    paths = ["old", *(f"new/{i}" for i in range(5))]
    writers = [subprocess.Popen([COPY_ARRAY, "written.npy", f"a.h5:{path}", "--boxes=30"]) for path in paths]
    assert [writer.wait() for writer in writers] == [0] * len(paths)
    with h5py.File("a.h5") as file:
        for path in ("group/precious", *paths):
            equal(file[path][()], COUNTS)
    assert sorted(os.listdir()) == ["a.h5", "other.h5", "text.h5", "written.npy"]


@pytest.mark.parametrize("owner", ["/", "x"])
def test_replacing_the_only_dataset_keeps_the_notes_around_it(h5py, owner):
    write(COUNTS, "a.h5:x/d")
    write(COUNTS[0], "a.h5:x/d")
    assert os.path.getsize("a.h5") < COUNTS.nbytes / 2
    with h5py.File("a.h5", "r+") as file:
        file[owner].attrs["note"] = "mine"
    write(COUNTS, "a.h5:x/d")
    with h5py.File("a.h5") as file:
        assert file[owner].attrs["note"] == "mine"
        equal(file["x/d"][()], COUNTS)


def test_calibration_passes_through_every_format(h5py, zarr, fits):
    for name in ("a.h5", "a.zarr", "a.fits"):
        copy(calibrated_stack(), name)
        assert_calibrated(name)
    with h5py.File("a.h5", "r+") as file:
        assert [axis.label for axis in file["data"].dims] == list("ZYX")
        assert file["data"].attrs["element_size_um"].tolist() == [2.5, 0.5, 0.25]
        del file["data"].attrs["axis_steps"]
    assert_calibrated("a.h5")
    assert zarr.open("a.zarr").attrs["_ARRAY_DIMENSIONS"] == list("ZYX")
    assert [fits.getval("a.fits", key) for key in ("CDELT1", "CDELT3", "CUNIT1")] == [0.25, 2.5, "um"]


def test_attributes_pass_between_hdf5_and_zarr(h5py, zarr):
    notes = {"units": "µm", "exposure": 0.5, "run": 2**60, "binning": [2, 2], "names": ["a", "b"]}
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("d", data=COUNTS).attrs.update(notes, scale_factor=2)
    copy("a.h5", "b.zarr")
    assert zarr.open("b.zarr").attrs.asdict() == notes
    zarr.open("b.zarr").attrs["nested"] = {"a": None}
    copy("b.zarr", "c.h5")
    with h5py.File("c.h5") as file:
        got = {name: np.asarray(value).tolist() for name, value in file["data"].attrs.items()}
    assert got == {**notes, "nested": '{"a": null}'}


@pytest.mark.parametrize("dtype", TYPES)
def test_zarr_of_every_type(zarr, dtype):
    array = noise((5, 7), dtype)
    fill = np.iinfo(dtype).max if dtype[0] in "iu" else np.nan
    for version in (2, 3):
        stored = zarr.create_array(
            f"{version}.zarr", shape=(7, 7), chunks=(2, 4), dtype=dtype, fill_value=fill, zarr_format=version
        )
        stored[:5] = array
        copy(f"{version}.zarr", "b.zarr")
        equal(zarr.open("b.zarr")[:], stored[:])


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
def test_zarr_codecs_and_layouts(zarr, numcodecs):
    codecs = zarr.codecs
    layouts = [
        {"zarr_format": 2, "compressors": numcodecs.Blosc(), "order": "F", "dtype": ">u2"},
        {
            "zarr_format": 2,
            "compressors": numcodecs.LZ4(),
            "filters": [numcodecs.Delta("u2"), numcodecs.Shuffle(2)],
        },
        {
            "zarr_format": 2,
            "compressors": numcodecs.Zlib(),
            "chunk_key_encoding": {"name": "v2", "separator": "/"},
        },
        {"zarr_format": 2, "compressors": None},
        {
            "compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()],
            "filters": [codecs.TransposeCodec(order=(1, 2, 0))],
        },
        {"serializer": codecs.BytesCodec(endian="big"), "chunk_key_encoding": {"name": "v2"}},
        {"shards": (4, 32, 48), "compressors": codecs.BloscCodec()},
        {"shards": {"shape": (8, 16, 24), "index_location": "start"}},
    ]
    array = COUNTS.copy()
    array[:2, :16, :24] = 0
    for layout in layouts:
        zarr.create_array(
            "a.zarr", shape=array.shape, chunks=(2, 16, 24), overwrite=True, **{"dtype": "u2", **layout}
        )[:] = array
        assert_reads("a.zarr", array)
    assert_damage_is_found("a.zarr/c/0/0/0", array, 0, 4 * 16 + 4, trials=3)
    zarr.create_array("a.zarr", data=array, zarr_format=2, compressors=numcodecs.BZ2(), overwrite=True)
    assert "codec 'bz2'" in refusal("a.zarr")


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_groups_and_ome(zarr, version):
    group = zarr.open_group("a.zarr", zarr_format=version)
    group["image/0"] = COUNTS
    assert_reads("a.zarr", COUNTS)
    group["image/1"] = COUNTS[::2]
    assert "a.zarr/image/1" in refusal("a.zarr")
    for name in ("a.zarr:image/1", "a.zarr/image/1", "a.zarr/image/1/"):
        equal(read(name), COUNTS[::2])
    scale = [{"type": "scale", "scale": [2.5, 0.5, 0.25]}]
    levels = [
        {
            "axes": [{"name": name, "unit": "micrometer"} for name in "zyx"],
            "datasets": [{"path": "0", "coordinateTransformations": scale}, {"path": "1"}],
        }
    ]
    group["image"].attrs.update({"multiscales": levels} if version == 2 else {"ome": {"multiscales": levels}})
    assert_reads("a.zarr", COUNTS)
    assert_calibrated("a.zarr/image")
    assert "would be lost" in write(COUNTS, "a.zarr", status=2)


def test_writing_zarr(zarr):
    array = noise((3, 1100, 700), "i2")
    write(np.float32(2), "a.zarr:/one")
    for flags in ([], ["--boxes=500"]):
        write(array, "a.zarr/deep/x", *flags)
        equal(zarr.open("a.zarr")["deep/x"][:], array)
    assert "cannot write" in write(
        -array,
        "a.zarr/deep/x",
        status=1,
        limit=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert (zarr.open("a.zarr")["one"][()], sorted(os.listdir("a.zarr/deep"))) == (2, [".zgroup", "x"])
    for name in ("1.zarr", "2.zarr"):
        shutil.copytree("a.zarr/deep/x", name)
    equal(read("[0-9].zarr[:, 7]"), np.stack([array[:, 7]] * 2))
    save("1.zarr/0.0.0", load("1.zarr/0.0.0")[:-9])
    assert "1.zarr: the chunk 0.0.0 is damaged" in refusal("1.zarr")
    save("2.zarr/.zarray", json.dumps({**json.loads(load("2.zarr/.zarray")), "chunks": [0, 1, 1]}))
    assert "damaged" in refusal("2.zarr")


def native(array):
    return array.astype(array.dtype.newbyteorder("="))


@pytest.mark.parametrize("dtype", [*TYPES[:8], "f4", "f8"])
def test_fits_of_every_type(fits, dtype):
    array = noise((3, 5, 7), dtype)
    fits.writeto("a.fit", array)
    equal(read("a.fit"), array)
    for name in ["b.fits"] + ["b.fits.fz"] * (dtype not in ("i8", "u8")):
        write(array, name, boxes=4)
        with fits.open(name) as file:
            file.verify("exception")
            equal(native(file[-1].data), array)
        equal(read(name), array)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4"])
@pytest.mark.parametrize(
    "cards", [{"BSCALE": 0.3, "BZERO": 11.7}, {"BLANK": 5}, {"BZERO": 2, "BLANK": 5}], ids=str
)
@pytest.mark.filterwarnings("ignore:Invalid 'BLANK'")
def test_fits_scaling(fits, dtype, cards):
    image = fits.PrimaryHDU((COUNTS % 200).astype(dtype))
    image.header.update(cards)
    image.writeto("a.fits", output_verify="ignore")
    assert_reads("a.fits", native(fits.getdata("a.fits")))


@pytest.mark.parametrize("matrix", ["CD", "PC"])
def test_fits_pixel_size_in_a_matrix(fits, matrix):
    cards = {f"{matrix}{place}": value for place, value in {"1_1": 3, "2_1": 4, "1_2": -8, "2_2": 6}.items()}
    cards |= {"CUNIT1": "um", "CUNIT2": "um"} | ({"CDELT1": 1, "CDELT2": 1} if matrix == "PC" else {})
    fits.writeto("a.fits", COUNTS[0], fits.Header(cards))
    equal(read("a.fits@spacing"), np.float64([10, 5]))


def test_compressed_fits_of_many_axes(fits):
    array = noise((2, 3, 2, 3, 2, 5), "i2")
    write(array[0], "a.fz")
    equal(fits.getdata("a.fz"), array[0])
    assert "up to 5 axes" in write(array, "a.fz", status=2)
    fits.CompImageHDU(array).writeto("b.fz")
    assert "more than 5 axes" in refusal("b.fz")


def test_fits_extensions_and_compression(fits):
    large = np.tile(COUNTS, (1, 8, 6))
    table = fits.BinTableHDU(np.zeros(2, [("x", "f4")]))
    images = [
        fits.ImageHDU(COUNTS, name="SCI"),
        fits.CompImageHDU(large, name="SCI", tile_shape=(2, 100, 100)),
        fits.CompImageHDU(noise(large.shape), name="ERR", quantize_method=1),
    ]
    images[1].ver = 2
    fits.HDUList([fits.PrimaryHDU(), table, *images]).writeto("a.fts")
    for name, want in (("", COUNTS), (":sci", COUNTS), (":SCI,2", large), (":4", fits.getdata("a.fts", 4))):
        assert_reads("a.fts" + name, native(want))
    assert "its images are: SCI SCI,2 ERR" in refusal("a.fts:DQ")
    assert "truncated" in refusal(save("a.fts", load("a.fts")[:-9000]) + ":ERR")


@pytest.mark.parametrize(
    "matrix",
    [{"CDELT1": -0.01, "CDELT2": 0.02, "PC1_2": 0.3}, {"CD1_1": -0.01, "CD1_2": 3e-3, "CD2_2": 0.02}],
)
@pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")
def test_world_coordinates_follow_a_slice(fits, wcs, matrix):
    sky = {
        "CTYPE1": "RA---TAN-SIP",
        "CTYPE2": "DEC--TAN-SIP",
        "CRPIX1": 30,
        "CRPIX2": 20,
        "CRVAL1": 10,
        "CRVAL2": 41,
    }
    warp = {"A_ORDER": 2, "B_ORDER": 2, "A_1_1": 1e-3, "B_2_0": 2e-3}
    fits.writeto("a.fits", COUNTS[0], fits.Header({"OBJECT": "M31", **sky, **matrix, **warp}), checksum=True)
    for name in ("b.fits", "b.fz"):
        copy("a.fits[40:3:-2, 5::3]", name)
        with fits.open(name) as file:
            header = file[-1].header
        assert (header["OBJECT"], "CHECKSUM" in header) == ("M31", False)
        want = wcs.WCS(fits.getheader("a.fits")).pixel_to_world_values(5 + 3 * 4, 40 - 2 * 7)
        np.testing.assert_allclose(wcs.WCS(header).pixel_to_world_values(4, 7), want, rtol=1e-12)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(501,), (500, 3), (0,)])
@pytest.mark.filterwarnings("error")
def test_wav_both_ways(dtype, shape):
    wavfile.write("a.wav", 22050, array := noise(shape, dtype))
    equal(read("a.wav"), array)
    for source, target, rate in (
        ("a.wav", "b.wav", 22050),
        ("a.wav", "b.wav:8000", 8000),
        ("read.npy", "b.wav", 44100),
    ):
        copy(source, target)
        assert wavfile.read("b.wav")[0] == rate
        equal(wavfile.read("b.wav")[1], array)


def test_wav_of_24_bits_and_from_a_pipe():
    samples = noise(1200, "u1").tobytes()
    for size in (len(samples), 0xFFFFFFFF):
        chunks = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 2, 8000, 48000, 6, 24) + b"LIST\4\0\0\0INFOdata"
        save(
            "a.wav",
            b"RIFF"
            + struct.pack("<I", min(size + 48, 0xFFFFFFFF))
            + b"WAVE"
            + chunks
            + struct.pack("<I", size)
            + samples,
        )
        want = np.pad(noise(1200, "u1").reshape(-1, 3), ((0, 0), (1, 0))).view("i4").reshape(-1, 2)
        equal(read("a.wav"), want)
    copy("a.wav[::2]", "b.flac")
    copy("b.flac", "c.wav")
    assert wavfile.read("c.wav")[0] == 4000
    equal(wavfile.read("c.wav")[1], want[::2])


@pytest.mark.needs("flac")
def test_flac_against_its_own_program():
    wavfile.write("a.wav", 48000, array := noise((300_000, 2), "i2") >> 5)
    subprocess.run(["flac", "--silent", "a.wav"], check=True)
    equal(read("a.flac"), array)
    equal(read("a.flac[140000:270000:7, 1]"), array[140000:270000:7, 1])
    copy("a.flac", "b.flac")
    subprocess.run(["flac", "--silent", "--decode", "b.flac"], check=True)
    assert wavfile.read("b.wav")[0] == 48000
    equal(wavfile.read("b.wav")[1], array)
    assert_damage_is_found("a.flac", array, 20_000, 700_000, trials=6)
    assert "lowest 8" in write(np.arange(5, dtype="i4"), "c.flac", status=1)
    assert 'type="short"' in write(noise(5), "c.flac", status=2)


@pytest.mark.parametrize("name", ["a.h5", "a.fits", "a.fz", "a.wav", "a.flac"])
def test_a_truncated_file_is_an_error_that_names_it(name):
    write(noise((20_000, 2), "i2"), name)
    whole = load(name)
    for size in (0, 5, 30, len(whole) // 2, len(whole) * 9 // 10):
        assert refusal(save(name, whole[:size])).startswith(f"{name}: ")
    assert refusal(save(name, b"something else entirely" * 200)).startswith(f"{name}: ")
