"""cldag as users get it: outside the checkout, with the folders that it was built in gone.

The C and Python programs are those of docs/embedding.md. The engine is built unoptimised.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CLDAG", ROOT / "build/cldag")).absolute().parent
QUICK = ["-DCMAKE_BUILD_TYPE=None", "-DCLDAG_VKFFT=OFF"]
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "CLDAG_LIBRARY")}


def call(*words, cwd="/", **env):
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=CLEAN | env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def example(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/embedding.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A folder with the examples and a git repository of the working tree."""
    folder = tmp_path_factory.mktemp("install")
    for name in call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if (ROOT / name).exists():
            (folder / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "repository" / name)
    for command in ("init -b main", "add -A", "-c user.name=test -c user.email=test@localhost commit -m all"):
        call("git", *command.split(), cwd=folder / "repository")
    (folder / "main.c").write_text(example("c"))
    return folder


def build_consumer(work, name, *options):
    call(
        "cmake",
        "-GNinja",
        "-S",
        ROOT / "tests/install/consumer",
        "-B",
        work / name,
        f"-DSOURCE={work}/main.c",
        *options,
    )
    call("cmake", "--build", work / name)
    for program in ("with_cldag", "with_static"):
        assert call(work / name / program) == "2 4 6\n"


@pytest.fixture(scope="module")
def prefix(work):
    """Builds through FetchContent, installs that build, removes it and moves the installed tree."""
    build_consumer(work, "fetched", f"-DREPOSITORY=file://{work}/repository", "-DCLDAG_INSTALL=ON", *QUICK)
    call("cmake", "--install", work / "fetched", "--prefix", work / "first")
    shutil.rmtree(work / "fetched")
    return (work / "first").rename(work / "moved")


def run_demo(program, share, work):
    call(program, "run", share / "graphs/demo.xml", f"picture={work}/demo.png")
    assert (work / "demo.png").read_bytes().startswith(b"\x89PNG")
    (work / "demo.png").unlink()


def test_the_installed_program(prefix, work):
    run_demo(prefix / "bin/cldag", prefix / "share/cldag", work)
    for pattern in (
        "man/man1/cldag.1",
        "bash-completion/completions/cldag",
        "cldag/**/*.xsd",
        "cldag/graphs/library/*",
    ):
        assert list((prefix / "share").glob(pattern))


def test_find_package(prefix, work):
    build_consumer(work, "found", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_pkg_config(prefix, work):
    folder = next(prefix.glob("**/pkgconfig"))
    flags = call("pkg-config", "--cflags", "--libs", "cldag", PKG_CONFIG_PATH=str(folder)).split()
    call("cc", "-std=c99", "-Wall", "-Werror", work / "main.c", *flags, "-o", work / "plain")
    assert call(work / "plain", LD_LIBRARY_PATH=str(folder.parent)) == "2 4 6\n"


def test_the_libraries_export_what_the_header_declares_and_no_more(prefix):
    header = re.sub(r"/\*.*?\*/", "", (prefix / "include/cldag.h").read_text(), flags=re.DOTALL)
    for library, table in (("libcldag.so", "--dynamic"), ("libcldag.a", "--extern-only")):
        symbols = call("nm", table, "--defined-only", next(prefix.glob(f"**/{library}")))
        assert set(re.findall(r" \w (\S+)", symbols)) == set(re.findall(r"\b(cldag_\w+)\(", header))


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_debian_package(work):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", work / "deb", cwd=work)
    package = next(work.glob("deb/*.deb"))
    depends = call("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("opencl-icd", "libopencl", "libglib2.0", "libxml2", "libtiff"))
    call("dpkg-deb", "--extract", package, work / "root")
    assert not re.search("libmpi|libclblast", call("ldd", work / "root/usr/bin/cldag"))
    run_demo(work / "root/usr/bin/cldag", work / "root/usr/share/cldag", work)


@pytest.mark.skipif(not os.environ.get("CLDAG_THOROUGH"), reason="set CLDAG_THOROUGH=1")
def test_pip_from_a_git_url_and_from_the_wheel(work):
    def install(target, what):
        pip = (
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-build-isolation",
            "--cache-dir",
            work / "pip",
        )
        call(
            *pip,
            "--target",
            work / target,
            what,
            CMAKE_ARGS=" ".join(QUICK[1:]),
            SKBUILD_CMAKE_BUILD_TYPE="None",
        )
        assert call(sys.executable, "-c", example("python"), PYTHONPATH=str(work / target)).count("2.") == 6
        run_demo(work / target / "bin/cldag", work / "repository", work)

    commit = call("git", "rev-parse", "HEAD", cwd=work / "repository").strip()
    install("from_git", f"git+file://{work}/repository@{commit}")
    install("from_wheel", next(work.glob("pip/**/cldag-*.whl")))  # pip keeps the wheel that it built
