"""What is installed, by CMake or by pip, works away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def cmake(request):
    return request.config.option.cmake


def test_another_project_finds_the_library_after_it_has_moved(exastep, cmake):
    build = Path(exastep.program).parent.parent
    run(cmake, "--install", build, "--prefix", "first")
    prefix = Path("first").rename("second place").resolve()
    run(prefix / "bin/exastep", "solve", ROOT / "examples/plate.toml", "--backend", "cpu")
    assert (prefix / "libexec/exastep/osu_latency").exists()
    for module in ("core", "tools", "cuda", "nccl", "nvshmem", "hdf5", "tiff", "plot", "report", "inject", "lesson"):
        name = f"lib/libexastep_{module}.so"
        assert (prefix / name).exists() == (build / name).exists(), name

    run(cmake, "-S", ROOT / "tests/consumer", "-B", "consumer", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(cmake, "--build", "consumer")
    lines = run(*exastep.launch(3), "consumer/consumer").splitlines()
    assert {"0: 2", "1: 1", "2: 0"} <= set(lines) and sum("pigeon" in line for line in lines) == 3

    compiler = re.search(r"MPI_CXX_COMPILER:\w+=(.*)", (build / "CMakeCache.txt").read_text())[1]
    run(compiler, ROOT / "tests/consumer/main.cpp", "-I", prefix / "include", "-L", prefix / "lib", "-lexastep")
    search = f"LD_LIBRARY_PATH={prefix / 'lib'}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    assert "0: 0" in run(*exastep.launch(1), "env", search, "./a.out").splitlines()


def test_the_solvers_examples_build_and_run_against_the_installed_package(exastep, cmake):
    """Each exits with 1 unless it finds its known answer. Fortran's needs a compiler."""
    run(cmake, "--install", Path(exastep.program).parent.parent, "--prefix", "prefix")
    strict = [
        f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Werror -DOMPI_SKIP_MPICXX" for language in ("C", "CXX", "Fortran")
    ]
    run(
        cmake, "-S", ROOT / "examples/solver", "-B", "build", f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}", *strict
    )
    run(cmake, "--build", "build", "--parallel", 2)
    lines = {"cavity": "greatest difference: 0.", "plasma": "greatest error", "thermostat": "sensor 330.0"}
    if not shutil.which("gfortran") and not os.environ.get("EXASTEP_REQUIRE_FORMATS"):
        del lines["thermostat"]
    for name, line in lines.items():
        for ranks in (1, 3):
            assert line in run(*exastep.launch(ranks), f"build/{name}")


def test_missing_libraries_are_named_with_the_command_that_installs_them(exastep, cmake):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("BISON", "hwy")]
    others = f"-DCMAKE_PREFIX_PATH={sys.prefix}"
    text = run(cmake, "-S", ROOT, "-B", "build", others, *hidden, status=1)
    assert "sudo apt-get install bison libhwy-dev" in text and "conda-forge bison libhwy" in text


@pytest.mark.skipif(not os.environ.get("EXASTEP_PACKAGER"), reason="builds everything again; set EXASTEP_PACKAGER")
def test_a_wheel_from_the_source_package_works_without_cuda(exastep):
    """EXASTEP_PACKAGER is a Python that has build, nanobind and scikit-build-core."""
    python = os.environ["EXASTEP_PACKAGER"]
    quick = ("-Ccmake.define.EXASTEP_CUDA=OFF", "-Ccmake.define.EXASTEP_REPORT=OFF", "-Ccmake.build-type=None")
    run(python, "-m", "build", "--no-isolation", "--outdir", "dist", *quick, ROOT)
    run(sys.executable, "-m", "venv", "--system-site-packages", "env")
    run("env/bin/pip", "install", "--no-index", *Path("dist").glob("*.whl"))

    run("env/bin/exastep", "solve", ROOT / "examples/plate.toml", "--json", "wheel.json")
    probes = json.loads(Path("wheel.json").read_text())["probes"]
    assert probes == pytest.approx(exastep.record("solve", ROOT / "examples/plate.toml")["probes"], rel=1e-6)
    assert "EXASTEP_CUDA" in run("env/bin/exastep", "jacobi", "--backend", "cuda", status=1)
    assert "2 ranks" in run(*exastep.launch(2), "env/bin/exastep", "doctor")
    script = "import doctest, exastep; assert doctest.testmod(exastep)[:2] == (0, 3); print(exastep.__path__[0])"
    package = Path(run("env/bin/python", "-I", "-c", script).strip())
    assert package.is_relative_to(Path("env").resolve())
    assert (package / "lib/libexastep.so").read_text() == "INPUT(libexastep.so.0)\n"
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()

    library = next(package.glob("_core*.so"))
    library.write_bytes(library.read_bytes().replace(b"libhwy.so", b"libhwy.no"))
    assert "sudo apt-get install libhwy-dev" in run("env/bin/exastep", "--version", status=1)
