"""`[output] flux`, in each format that holds it."""

import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from formats import library
from pytest import approx

BAR = "[grid]\ncells = [6, 3]\n[boundary]\nx_min.value = 1\nx_max.value = 0\n"
FLUX = "[output]\nflux = true\n"


def vti_arrays(path):
    head, data = Path(path).read_bytes().split(b'<AppendedData encoding="raw">\n_', 1)
    arrays = {}
    for each in ElementTree.fromstring(head + b"</VTKFile>").find("ImageData/Piece")[0]:
        start = int(each.get("offset")) + 8
        length = int.from_bytes(data[start - 8 : start], "little")
        arrays[each.get("Name")] = np.frombuffer(data[start : start + length], each.get("type").lower())
    assert data[start + length :].split() == [b"</AppendedData>", b"</VTKFile>"]
    return arrays


@pytest.mark.parametrize(
    ("kind", "precision", "ranks"), [("cells", "f64", 3), ("points", "f64", None), ("cells", "f32", None)]
)
def test_every_format_has_the_flux_of_a_known_field(exastep, kind, precision, ranks):
    """u = 2 x - y^2 + 3 z with a conductivity of 5, which the grid holds exactly."""
    h5py = library(exastep, "h5py", "hdf5")
    exact = '"2*x - y^2 + 3*z"'
    problem = (
        f"[grid]\n{kind} = [7, 6, 5]\nsize = [1, 2, 0.5]\n[equation]\nconductivity = 5\nsource = 10\n[boundary]\n"
        f"x_min.value = {exact}\nx_max.flux = 10\ny_max.flux = -20\nz_min.value = {exact}\nz_max.flux = 15\n{FLUX}"
    )
    outputs = [word for name in ("u.npy", "u.npz", "u.vti", "u.xdmf") for word in ("--out", name)]
    exastep.solve(problem, *outputs, "--precision", precision, *["--split", "3x2x1"] * bool(ranks), ranks=ranks)
    assert zipfile.ZipFile("u.npz").testzip() is None
    arrays = dict(np.load("u.npz"))
    assert list(arrays) == ["u", "flux_x", "flux_y", "flux_z"] and np.array_equal(arrays["u"], np.load("u.npy"))
    y = np.linspace(0, 2, 6) if kind == "points" else (np.arange(6) + 0.5) / 3
    for name, wanted in {"flux_x": -10, "flux_y": 10 * y[:, None], "flux_z": -15}.items():
        assert np.abs(arrays[name] - wanted).max() < (1e-3 if precision == "f64" else 0.1)
    with h5py.File("u.h5") as file:
        for name, values in arrays.items():
            assert np.array_equal(file[name], values) and np.array_equal(vti_arrays("u.vti")[name], values.ravel())
    items = [each[0].text for each in ElementTree.parse("u.xdmf").iter("Attribute")]
    assert items == [f"u.h5:/{name}" for name in arrays]


def test_points_on_the_sides_have_the_records_fluxes_at_each_time(exastep):
    problem = (
        '[grid]\npoints = [9, 5]\n[equation]\nconductivity = "1 + x * y"\ncapacity = 3\nabsorption = 0.2\n[boundary]\n'
        'x_min.value = "t * (1 + y)"\ny_min.value = "t"\nx_max = { transfer = 2, ambient = 1 }\n'
        f"[time]\nend = 2\n{FLUX}every = 1\n"
    )
    record = exastep.solve(problem, "--out", "u.npz")
    last = np.load("u_0002.npz")
    along = lambda values: values.sum() - (values[0] + values[-1]) / 2  # noqa: E731
    assert along(last["flux_x"][:, 0]) == approx(record["flux"]["x_min"])
    assert -along(last["flux_x"][:, -1]) == approx(record["flux"]["x_max"])
    assert along(last["flux_y"][0]) == approx(record["flux"]["y_min"]) and not last["flux_y"][-1].any()
    assert not np.array_equal(np.load("u_0001.npz")["flux_x"], last["flux_x"])


def test_it_is_written_only_if_asked_and_never_dropped_in_silence(exastep):
    exastep.solve(BAR + "[output]\nflux = false\n", "--out", "u.npz")
    assert list(np.load("u.npz")) == ["u"]
    exastep.run("solve", exastep.write(BAR + FLUX))
    assert np.load("problem.out.npz")["flux_x"] == approx(np.full((3, 6), 1 / 6), rel=1e-5)
    assert "no output has room for the flux" in exastep.run("solve", "problem.toml", "--out", "u.npy").stderr


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (BAR + '[output]\nflux = "yes"\n', "true or false"),
        (BAR + FLUX + "every = 1\n", "a steady problem has no times"),
        ("[grid]\npoints = [4, 4]\n[stencil]\nsteps = 1\ntaps = [[0, 0, 1]]\n" + FLUX, "do not say what flows"),
    ],
)
def test_refusals(exastep, problem, words):
    assert words in exastep.refusal("solve", exastep.write(problem))
