"""The build's check of the layers, and what the layers are linked into."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def symbols(library, *options):
    return [
        line.split(maxsplit=2)[2] for line in output_of("nm", "-C", "--defined-only", *options, library).splitlines()
    ]


@pytest.fixture
def lib(exastep):
    return Path(exastep.program).parents[1] / "lib"


@pytest.fixture
def check(exastep, request):
    """Checks a tree in which one file includes one header."""

    def check(file, header):
        known = ("src/base/text.hpp", "src/mpi/session.hpp", "tools/import/source.hpp", "tools/import/insides.hpp")
        for name, text in {**dict.fromkeys(known, ""), file: f"#include <vector>\n#  include {header}\n"}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        command = [request.config.option.cmake, "-DROOT=.", "-P", ROOT / "cmake/CheckLayers.cmake"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return check


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("src/mpi/a.cpp", '"base/text.hpp"'),
        ("src/mpi/new/a.cpp", "<mpi.h>"),
        ("tools/compare/a.cpp", '"tools/import/source.hpp"'),
        ("cli/tools/a.cpp", '"tools/import/insides.hpp"'),
    ],
)
def test_a_layer_may_use_those_below_it(check, file, header):
    done = check(file, header)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("file", "header", "complaint"),
    [
        ("src/base/a.hpp", '"mpi/session.hpp"', "includes src/mpi/session.hpp, but src/mpi is not below src/base"),
        ("src/base/new/a.cu", '"../../mpi/session.hpp"', "includes src/mpi/session.hpp, but"),
        ("app/io/a.cpp", "<tools/import/source.hpp>", "includes tools/import/source.hpp, but"),
        ("cli/a.cpp", '"tools/import/source.hpp"', "includes tools/import/source.hpp, but"),
        (
            "tools/plan/a.cpp",
            '"tools/import/insides.hpp"',
            "includes tools/import/insides.hpp, which is not in the FACE",
        ),
        ("src/new/a.cpp", "<string>", "is in no layer"),
        *(
            ("src/time/a.cpp", f"<{name}>", f"includes {name}, which only these folders may")
            for name in ("mpi.h", "cuda.h", "nccl.h", "nvshmem.h", "nvml.h")
        ),
    ],
)
def test_an_include_against_the_layers_is_named(check, file, header, complaint):
    done = check(file, header)
    assert done.returncode != 0 and f"{file} {complaint}" in done.stderr


def test_the_library_exports_what_its_headers_declare(lib):
    def declared(header, after):
        text = (ROOT / "include/exastep" / header).read_text()
        code = re.sub(r".*= delete;|//.*|/\*[\s\S]*?\*/|\[\[.*?\]\]", "", text)
        return set(re.findall(r"([~\w=]+)\(", code.split(after, 1)[1]))

    exported = {re.split(r"[(\[]", name)[0] for name in symbols(lib / "libexastep.so", "-D")}
    assert exported == {
        *(f"exastep::HaloExchange::{name}" for name in declared("halo_exchange.hpp", " HaloExchange {")),
        *(f"exastep::Solver::{name}" for name in declared("solver.hpp", " Solver {")),
        *declared("exastep.h", "push(default)"),
    }
    assert re.search(r"SONAME +libexastep\.so\.0\n", output_of("objdump", "-p", lib / "libexastep.so"))


def test_modules_export_only_their_entry_points(lib):
    for module in set(lib.glob("libexastep_*.so")) - {lib / "libexastep_core.so", lib / "libexastep_inject.so"}:
        names = symbols(module, "-D")
        assert names and all(name.startswith((module.stem[3:] + "_", "nvshmemi_")) for name in names), module


def test_only_the_tools_module_holds_instruments(exastep, lib):
    def tools_in(file):
        return set(re.findall(r"exastep::(bench|doctor|plan|tune)::", "\n".join(symbols(file))))

    assert len(tools_in(lib / "libexastep_tools.so")) == 4
    for file in (lib / "libexastep.so", lib / "libexastep_core.so", exastep.program):
        assert not tools_in(file), file


def test_the_solver_runs_without_the_instruments_and_says_how_to_build_them(exastep, lib):
    whole_help = exastep.run("--help").stdout
    Path("lib").mkdir()
    Path("lib/libexastep_core.so").symlink_to(lib / "libexastep_core.so")
    Path("bin").mkdir()
    exastep.program = shutil.copy(exastep.program, "bin")

    assert exastep.record("solve", ROOT / "examples/plate.toml", "--trace", "trace.json")["converged"]
    assert Path("trace.json").exists() and exastep.run("--help").stdout == whole_help
    assert exastep.run("--complete", "bench", "").stdout == ""
    errors = exastep.run("doctor", ranks=2, status=1).stderr
    assert errors.count("this build has no instruments") == 1 and "./dev build" in errors
    Path("osu_bw").symlink_to(exastep.program)
    exastep.program = "./osu_bw"
    assert "./dev build" in exastep.run(status=1).stderr
