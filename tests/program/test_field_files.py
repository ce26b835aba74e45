"""Fields as HDF5 and VTK, and series in time."""

import csv
import os
import resource
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from formats import library
from pytest import approx

FROZEN = Path(__file__).parent.parent / "samples/series-1"
PLANE = "x + 10 * y + 100 * z"
GRIDS = [("points", [7, 4], "f64", None), ("cells", [5, 4, 3], "f32", 3), ("cells", [6, 1], "f64", None)]
SERIES = ["--out", "u.vti", "--out", "u.npy", "--out", "history.csv"]


def still_plane(kind, counts):
    """Each node holds a code of its own coordinates, and a huge capacity keeps it there."""
    dims = len(counts)
    grid = f"[grid]\n{kind} = {counts}\nsize = {[3, 0.5, 0.25][:dims]}\norigin = {[-1, 2, 4][:dims]}\n"
    return grid + f'[equation]\ncapacity = 1e20\ninitial = "{PLANE[: 10 if dims == 2 else None]}"\n[time]\nend = 1.5\n'


def warming(end, every=0.25):
    return (FROZEN / "problem.toml").read_text() + f"[time]\nstep = 0.125\nend = {end}\n[output]\nevery = {every}\n"


def read_vti(path):
    head, data = Path(path).read_bytes().split(b'<AppendedData encoding="raw">\n_', 1)
    image = ElementTree.fromstring(head + b"</VTKFile>").find("ImageData")
    (place,) = image.find("Piece")
    length = int.from_bytes(data[:8], "little")
    assert data[8 + length :].split() == [b"</AppendedData>", b"</VTKFile>"]
    return image, place.tag, np.frombuffer(data[8 : 8 + length], place[0].get("type").lower())


def listed(index):
    return [(float(each.get("timestep")), each.get("file")) for each in ElementTree.parse(index).iter("DataSet")]


@pytest.mark.parametrize(("kind", "counts", "precision", "ranks"), GRIDS)
def test_hdf5_and_vtk_hold_the_field_and_its_place(exastep, kind, counts, precision, ranks):
    h5py = library(exastep, "h5py", "hdf5")
    outputs = ["--out", "u.npy", "--out", "u.h5", "--out", "u.VTI"]
    result = exastep.solve(still_plane(kind, counts), *outputs, "--precision", precision, ranks=ranks)
    assert result["cells"] == (kind == "cells") and result["method"] == "explicit"
    field = np.load("u.npy")
    with h5py.File("u.h5") as file:
        facts = dict(file["u"].attrs)
        assert np.array_equal(file["u"], field) and file["u"].dtype == field.dtype
    assert (facts["grid"], facts["time"], facts["version"]) == (kind, 1.5, 1)
    nodes = facts["origin"] + (np.indices(counts).T + (kind == "cells") / 2) * facts["spacing"]
    assert field == approx(nodes @ [1, 10, 100][: len(counts)], rel=1e-6)

    image, place, values = read_vti("u.VTI")
    assert np.array_equal(values, field.ravel()) and place == kind[:-1].title() + "Data"
    numbers = {key: [float(word) for word in text.split()] for key, text in image.attrib.items()}
    assert numbers["WholeExtent"][1::2] == [*(n - (kind == "points") for n in counts), 0][:3]
    for key in ("Origin", "Spacing"):
        assert numbers[key][: len(counts)] == list(facts[key.lower()])


@pytest.mark.parametrize(("kind", "counts", "precision"), [grid[:3] for grid in GRIDS])
def test_vtks_own_readers(exastep, kind, counts, precision):
    xdmf = pytest.importorskip("vtkmodules.vtkIOXdmf2")
    from vtkmodules import vtkFiltersCore, vtkIOXML
    from vtkmodules.util.numpy_support import vtk_to_numpy

    library(exastep, "h5py", "hdf5")
    problem = still_plane(kind, counts) + "[output]\ntimes = [0.5, 1]"
    exastep.solve(problem, "--out", "a&b.pvd", "--out", "a&b.xdmf", "--precision", precision)
    for reader, name, times in [
        (vtkIOXML.vtkXMLImageDataReader(), "a&b_0001.vti", (1,)),
        (xdmf.vtkXdmfReader(), "a&b.xdmf", (0.5, 1)),
    ]:
        reader.SetFileName(name)
        reader.Update()
        assert reader.GetOutputInformation(0).Get(reader.GetExecutive().TIME_STEPS()) == times
        mesh = reader.GetOutputDataObject(0)
        if kind == "cells":
            centres = vtkFiltersCore.vtkCellCenters()
            centres.SetInputData(mesh)
            centres.Update()
            mesh = centres.GetOutput()
        nodes = np.array([mesh.GetPoint(i) for i in range(mesh.GetNumberOfPoints())])
        assert len(nodes) == np.prod(counts)
        assert vtk_to_numpy(mesh.GetPointData().GetArray("u")) == approx(nodes @ [1, 10, 100], rel=1e-6)


def test_the_benchmarks_array_as_vtk(exastep):
    exastep.run("jacobi", "-nx", 6, "-ny", 5, "-niter", 2, "--out", "u.npy", "--out", "u.pvd")
    image, _, values = read_vti("u.vti")
    assert np.array_equal(values, np.load("u.npy").ravel()) and image.get("Origin") == "0 0 0"
    assert listed("u.pvd") == [(0, "u.vti")]


def test_a_series_holds_each_time_and_survives_a_restart(exastep):
    whole = exastep.solve(warming(1), *SERIES)
    assert listed("u.pvd") == [(i / 4, f"u_{i:04}.vti") for i in range(5)]
    assert list(np.loadtxt("u.npy.times", usecols=0)) == [i / 4 for i in range(5)]
    written = {path: path.read_bytes() for path in [*Path().glob("u*"), Path("history.csv")]}
    rows = list(csv.DictReader(Path("history.csv").read_text().splitlines()))

    half = exastep.solve(warming(0.5), "--checkpoint", "saved", "--out", "half.npy")
    assert np.array_equal(read_vti("u_0002.vti")[2], np.load("half.npy").ravel())
    for row, result in [(rows[2], half), (rows[4], whole)]:
        figures = {key: result[key] for key in ("time", "integral", "min", "max")}
        figures |= {f"probe_{name}": value for name, value in result["probes"].items()}
        figures |= {f"flux_{name}": value for name, value in result["flux"].items()}
        assert {key: float(text) for key, text in row.items()} == figures

    # As a run leaves it that was killed past its checkpoint, and then an editor.
    Path("history.csv").write_bytes(b"\xef\xbb\xbf" + written[Path("history.csv")][:-50].replace(b"\n", b"\r\n"))
    Path("u_0004.vti").unlink()
    exastep.solve(warming(1), *SERIES, "--restart", "saved", ranks=2)
    assert {path: path.read_bytes() for path in written} == written

    exastep.solve(warming(1, every=0.375), *SERIES, "--restart", "saved")
    assert listed("u.pvd") == [(time, f"u_{i:04}.vti") for i, time in enumerate([0, 0.25, 0.5, 0.75, 1])]

    other = exastep.write(warming(1).replace("[probes]", "[probes]\nnew = [0, 0]"))
    assert "history.csv:1: a restart continues" in exastep.refusal("solve", other, *SERIES, "--restart", "saved")
    assert Path("history.csv").read_bytes() == written[Path("history.csv")]


def test_a_new_run_drops_an_old_history_only_once_it_is_under_way(exastep):
    Path("history.csv").write_text("old")
    assert "unstable" in exastep.refusal("solve", exastep.write(warming(9).replace("0.125", "3")), *SERIES)
    assert Path("history.csv").read_text() == "old"
    late = warming(1).replace("every = 0.25", "times = [1]\n[solver]\nmax_iterations = 2")
    exastep.solve(late, *SERIES, status=3)
    assert Path("history.csv").read_text().count("\n") == 1 and listed("u.pvd") == []


def test_version_1_series_are_written_and_continued(exastep):
    h5py = library(exastep, "h5py", "hdf5")
    outputs = [*SERIES, "--out", "u.h5"]
    exastep.solve(warming(0.25), *outputs, "--checkpoint", "saved")
    for name in ("u_0001.vti", "u.pvd", "u.xdmf", "u.npy.times", "history.csv"):
        assert Path(name).read_bytes() == (FROZEN / name).read_bytes(), name
    with h5py.File("u_0001.h5") as new, h5py.File(FROZEN / "u_0001.h5") as frozen:
        assert np.array_equal(new["u"], frozen["u"])
        assert all(np.array_equal(new["u"].attrs[key], value) for key, value in frozen["u"].attrs.items())
    exastep.solve(warming(0.5), *outputs, "--restart", "saved")
    items = [item.text for item in ElementTree.parse("u.xdmf").iterfind(".//Attribute/DataItem")]
    assert items == [f"u_{i:04}.h5:/u" for i in range(3)]


def test_default_outputs_of_a_series(exastep):
    shutil.move(exastep.write(warming(0.25)), "a.toml")
    assert "2 snapshots listed in a.out.png.times" in exastep.run("solve", "a.toml").stdout
    assert {"a.out.npy", "a.out_0001.npy", "a.out_0001.png", "a.out.csv"} < set(os.listdir())
    assert "nothing is written at the [output] times" in exastep.run("solve", "a.toml", "--json", "a.json").stderr


def test_bad_outputs_are_refused_before_anything_is_written(exastep):
    library(exastep, "h5py", "hdf5")
    exastep.write(warming(1))
    for args, expected in [
        (("solve", "problem.toml", "--out", "u.npy", "--checkpoint", "./u_0002.npy"), "a snapshot of --out u.npy"),
        (("solve", "problem.toml", "--out", "u.h5", "--out", "u.hdf5"), "u.xdmf: two outputs"),
        (("solve", "problem.toml", "--out", "a:b.h5"), "colon"),
        (("jacobi", "-nx", 5, "-ny", 5, "--out", "u.csv"), "needs a problem with [output] times"),
    ]:
        assert expected in exastep.refusal(*args)
    assert os.listdir() == ["problem.toml"]


def test_a_failed_hdf5_write_keeps_the_old_file(exastep):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    library(exastep, "h5py", "hdf5")
    Path("u.h5").write_text("old")
    args = ("jacobi", "-nx", 500, "-ny", 500, "-niter", 1, "--out", "u.h5")
    assert "u.h5: writing failed" in exastep.refusal(*args, status=1, preexec_fn=limit_file_size)
    assert os.listdir() == ["u.h5"] and Path("u.h5").read_text() == "old"
