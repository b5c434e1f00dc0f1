"""The formats in whole runs and batches: calibration, frames, stacks, and the protection of inputs."""

import numpy as np
import pytest
import tifffile
from file_copies import equal, in_own_folder, read, write
from harness import noise
from scipy.io import wavfile

pytestmark = pytest.mark.usefixtures(in_own_folder.__name__)
COPY = '<input name="a"/><output name="o"/><map out="o">a</map>'
COUNTS = noise((6, 8, 9), "i2")


def call(cldag, verb, graph, *words, status=0):
    return cldag.command(verb, cldag.graph(graph), *words, status=status).stderr


@pytest.mark.parametrize("extension", ["h5", "zarr", "fits", "fz"])
def test_frames_stacks_and_resuming(cldag, extension):
    graph = COPY.replace('"a"/>', '"a" shape="h, w"/>')
    write(COUNTS[:4], f"p1.{extension}")
    write(COUNTS[4:], f"p2.{extension}")
    words = ["--frames", f"a=p?.{extension}", f"o=out/all.{extension}"]
    call(cldag, "batch", graph, *words)
    equal(read(f"out/all.{extension}"), COUNTS)
    assert "6 already finished" in call(cldag, "batch", graph, *words, "--resume")
    write(~COUNTS[4:], f"p2.{extension}")
    call(cldag, "batch", graph, *words, "--resume")
    equal(read(f"out/all.{extension}[4:]"), ~COUNTS[4:])
    call(cldag, "batch", graph, "--each", f"a=p?.{extension}[1]", f"o=each/{{stem}}.{extension}")
    equal(read(f"each/*.{extension}"), np.stack([COUNTS[1], ~COUNTS[5]]))


def test_pixel_size_reaches_frames_stacks_and_projections(cldag):
    notes = {"axes": "ZYX", "unit": "um", "spacing": 2.5}
    tifffile.imwrite("a.tif", COUNTS, imagej=True, resolution=(4, 2), metadata=notes)
    call(cldag, "batch", COPY, "--frames", "a=a.tif", "o=stack.tif")
    call(cldag, "batch", COPY, "--frames", "a=a.tif", "o=frame{index}.tif")
    projection = '<input name="a"/><output name="o" like="a"/><output name="p"/><reduce op="max" in="a" out="o" axis="0"/><map out="p">o</map>'
    call(cldag, "run", projection, "a=a.tif", "o=like.tif", "p=unlike.tif")
    for name, axes in (("stack.tif", "ZYX"), ("frame5.tif", "YX"), ("like.tif", "YX")):
        with tifffile.TiffFile(name) as file:
            assert (file.series[0].axes, file.pages[0].resolution) == (axes, (4, 2))
            assert file.imagej_metadata.get("spacing") == (2.5 if "Z" in axes else None)
    with tifffile.TiffFile("unlike.tif") as file:
        assert "XResolution" not in file.pages[0].tags


def test_a_sample_rate_is_passed_on_but_never_guessed(cldag):
    wavfile.write("a.wav", 22050, noise((500, 6), "i2"))
    read("a.wav")
    graph = """<input name="a"/> <output name="mono"/> <output name="half"/> <output name="start" like="a"/>
      <map out="mono">a[:, 0]</map> <map out="half">a[250:]</map> <map out="start">a[:100, 1]</map>"""
    words = ["a=a.wav", "mono=mono.wav", "start=start.wav"]
    assert "sample rate is not known" in call(cldag, "run", graph, *words, "half=half.wav", status=2)
    call(cldag, "run", graph, *words, "half=half.wav:11025")
    assert [wavfile.read(f"{name}.wav")[0] for name in ("mono", "start", "half")] == [22050, 22050, 11025]


def test_a_header_passes_only_to_an_output_that_is_like_the_input(cldag):
    fits = pytest.importorskip("astropy.io.fits")
    fits.writeto("a.fits", COUNTS, fits.Header({"OBJECT": "M31", "CDELT1": 0.5}))
    read("a.fits")
    call(
        cldag,
        "run",
        COPY + '<output name="p" like="a"/><map out="p">a / 2</map>',
        "a=a.fits",
        "o=o.fits",
        "p=p.fits",
    )
    assert [fits.getheader(name).get("OBJECT") for name in ("o.fits", "p.fits")] == [None, "M31"]
    assert fits.getval("o.fits", "CDELT1") == fits.getval("p.fits", "CDELT1") == 0.5


def test_an_input_is_never_replaced_under_another_name(cldag):
    h5py = pytest.importorskip("h5py")
    write(COUNTS, "one.h5:/x")
    write(COUNTS, "a.zarr/x")
    with h5py.File("links.h5", "w") as file:
        file["far"], file["near"] = h5py.ExternalLink("one.h5", "/x"), h5py.SoftLink("/virtual")
        layout = h5py.VirtualLayout(COUNTS.shape, "i2")
        layout[:] = h5py.VirtualSource("one.h5", "x", COUNTS.shape)
        file.create_virtual_dataset("virtual", layout)
    clashes = [(name, "one.h5:x") for name in ("one.h5", "one.h5:/x[:2]", "links.h5:far", "links.h5:near")]
    for source, target in [*clashes, ("links.h5:near", "links.h5:virtual"), ("a.zarr", "a.zarr:x")]:
        assert "would replace" in call(cldag, "run", COPY, f"a={source}", f"o={target}", status=2)
    call(cldag, "run", COPY, "a=links.h5:near", "o=one.h5:y")
    equal(read("one.h5:y"), COUNTS)
    write(COUNTS, "two.h5:/x")
    assert "would replace" in call(cldag, "batch", COPY, "--each", "a=tw?.h5", "o={stem}.h5:x", status=2)


def test_a_resume_sees_changes_in_the_files_behind_a_dataset(cldag):
    h5py = pytest.importorskip("h5py")

    def fill(last):
        for name, frames in (("0.h5", COUNTS[:3]), ("1.h5", last)):
            with h5py.File(name, "w") as file:
                file["x"] = frames
        last.tofile("x.bin")

    fill(COUNTS[3:])
    with h5py.File("links.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("1.h5", "/x")
        file.create_dataset("raw", (3, 8, 9), "i2", external="x.bin")
        layout = h5py.VirtualLayout((3, 8, 9), "i2")
        layout[:] = h5py.VirtualSource(".", "linked", (3, 8, 9))
        file.create_virtual_dataset("virtual", layout)
        space = h5py.h5s.create_simple((0, 8, 9), (h5py.h5s.UNLIMITED, 8, 9))
        space.select_hyperslab((0, 0, 0), (h5py.h5s.UNLIMITED, 1, 1), (3, 1, 1), (3, 8, 9))
        series = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        series.set_virtual(space, b"%b.h5", b"x", h5py.h5s.create_simple((3, 8, 9)))
        h5py.h5d.create(file.id, b"series", h5py.h5t.NATIVE_INT16, space, series)
    for last in (COUNTS[3:], ~COUNTS[3:]):
        fill(last)
        for name in ("linked", "raw", "virtual", "series"):
            call(cldag, "batch", COPY, "--frames", f"a=links.h5:{name}", f"o={name}.npy", "--resume")
            equal(np.load(f"{name}.npy")[-3:], last)
    last[:2].tofile("x.bin")
    assert "x.bin, which is missing or truncated" in call(cldag, "run", COPY, "a=links.h5:raw", status=1)


@pytest.mark.parametrize("flags", [[], ["--memory", "1M"]], ids=["whole", "in tiles"])
def test_a_run_writes_a_file_for_each_slice(cldag, flags):
    np.save("s3.npy", array := noise((12, 200, 300), "i2"))
    assert "would replace input" in call(cldag, "run", COPY, "a=s3.npy", "o=s{index}.npy", *flags, status=2)
    call(cldag, "run", COPY, "a=s3.npy", "o=out/{index}.tif", *flags)
    equal(read("out/*"), array)


def test_a_zarr_store_holds_no_journal(cldag):
    np.save("a.npy", COUNTS)
    call(cldag, "batch", COPY, "--frames", "a=a.npy", "o=o.zarr/frames/{index}")
    equal(read("o.zarr/frames/5"), COUNTS[5])
    assert list(cldag.folder.rglob(".cldag*")) == [cldag.folder / ".cldag-journal"]


def test_a_dataset_for_each_item_in_one_file(cldag):
    h5py = pytest.importorskip("h5py")
    write(array := noise((60, 8, 9), "i2"), "a.h5:/frames")
    with h5py.File("a.h5", "r+") as file:
        file["o/7/precious"] = 1
    message = call(cldag, "batch", COPY, "--frames", "a=a.h5:/frames", "o=a.h5:/o/{index}", status=1)
    assert "59 of 60 items done" in message
    with h5py.File("a.h5") as file:
        for index in set(range(60)) - {7}:
            equal(file[f"o/{index}"][()], array[index])
        assert file["o/7/precious"][()] == 1
