"""`exastep effective`. EXASTEP_SEEDS draws that many images for each kind of side."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from formats import library
from pytest import approx
from records import SAMPLES
from voxels import Voxels, morphology, random_image

SEEDS = range(int(os.environ.get("EXASTEP_SEEDS", "10")))
LAYERS = np.repeat(np.uint8([0, 85, 170, 170]), 30).reshape(4, 5, 6)


def effective(exastep, image, *args, **options):
    np.save("image.npy", image)
    return exastep.record("effective", "image.npy", *args, **options)


def flags(values, spacing):
    labels = ",".join(f"{label}={float(value)!r}" for label, value in enumerate(values))
    return "--labels", labels, "--spacing", ",".join(map(str, spacing.tolist()))


def ranks_for(seed):
    return 3 if seed % 10 == 4 else None


@pytest.mark.parametrize("seed", SEEDS)
def test_held_sides_agree_with_elimination(exastep, seed):
    image, values, spacing = random_image(seed)
    sides = "wrapped" if seed % 3 == 0 else "held"
    record = effective(exastep, image, *flags(values, spacing), "--sides", sides, ranks=ranks_for(seed))
    assert list(record["axes"]) == list("xyz"[: image.ndim]) and record["tensor"] is None
    conducting = values[image][values[image] > 0]
    for axis, found in enumerate(record["axes"].values()):
        exact = Voxels(values[image], spacing, {0, 1, 2} - {axis} if sides == "wrapped" else ()).held(axis)
        assert found["effective_conductivity"] == approx(exact, rel=1e-5, abs=0) and found["connected"] == (exact > 0)
        if exact > 0 and np.ptp(conducting) == 0:
            assert found["tortuosity_factor"] == approx(values[image].mean() / exact, rel=1e-5)
        else:
            assert found["tortuosity_factor"] is None


@pytest.mark.parametrize("seed", [*(1000 + seed for seed in SEEDS), 208])
def test_the_tensor_agrees_with_elimination(exastep, seed):
    """In the last image, levels that tied two good conductors together through a poor one would hide an error."""
    image, values, spacing = random_image(seed)
    record = effective(exastep, image, *flags(values, spacing), "--sides", "periodic", ranks=ranks_for(seed))
    exact = Voxels(values[image], spacing, (0, 1, 2)).tensor()
    # Where no path goes round, the elimination leaves its rounding.
    connected = np.diag(exact) > 1e-22 * values.max()
    exact *= np.outer(connected, connected)
    assert np.all(np.abs(record["tensor"] - exact) <= 1e-5 * np.sqrt(np.outer(np.diag(exact), np.diag(exact))))
    assert [found["connected"] for found in record["axes"].values()] == connected.tolist()
    assert [found["effective_conductivity"] for found in record["axes"].values()] == np.diag(record["tensor"]).tolist()


def test_a_slanted_channel_conducts_only_along_itself_and_a_broken_one_not_at_all(exastep):
    i, j = np.indices((96, 96))
    channel = (i - j) % 96 < 2
    assert effective(exastep, channel, "--sides", "periodic")["tensor"] == approx(np.full((2, 2), 1 / 192))
    assert effective(exastep, channel, "--sides", "periodic", "--axis", "y")["tensor"][0] == [None, None]
    channel[40] = False
    assert effective(exastep, channel, "--sides", "periodic")["tensor"] == [[0, 0], [0, 0]]


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_electrode_tortuosity_factor_is_that_of_the_impedance(exastep, seed):
    image, values, spacing = random_image(2000 + seed)
    values = np.array([0, *[values.max()] * (len(values) - 1)])
    record = effective(exastep, image, *flags(values, spacing), "--electrode", ranks=ranks_for(seed))
    for axis, found in enumerate(record["axes"].values()):
        assert found["electrode_tortuosity_factor"] == approx(Voxels(values[image], spacing).electrode(axis), rel=1e-4)


def test_taufactors_figures(exastep):
    """As TauFactor 1.2.1 gives them, whose solvers go along an array's first index."""
    z, y, x = np.indices((20, 16, 12))
    image = np.digitize(np.sin(0.9 * x + 0.3 * z) + np.sin(0.7 * y) * np.cos(0.5 * z + 0.2 * x), [0.1, 0.9])
    labels = ("--labels", "0=1,1=0,2=0", "--axis", "z")
    record = effective(exastep, image, *labels, "--electrode")
    assert record["axes"]["z"]["tortuosity_factor"] == approx(1.363367, rel=1e-5)
    assert record["axes"]["z"]["electrode_tortuosity_factor"] == approx(1.404133, rel=1e-5)
    assert record["phases"]["1"]["volume_fraction"] == approx(0.2932292)
    assert record["phases"]["1"]["specific_surface_area"] == approx(0.7677083)
    assert record["phases"]["1"]["surface_area"]["2"] == 1183
    assert record["triple_phase_boundary"]["edge_fraction"] == approx(0.04938394)
    wrapped = effective(exastep, image, *labels, "--sides", "wrapped")
    assert wrapped["axes"]["z"]["tortuosity_factor"] == approx(1.342569, rel=1e-5)


@pytest.mark.parametrize(
    ("shape", "kind", "sides", "split"),
    [
        ((5, 7, 131), "u1", "held", None),
        ((66, 3, 64), "i2", "periodic", "2x1x3"),
        ((9, 65), "f4", "periodic", None),
        ((1, 4, 129), "i8", "held", "3x2x1"),
        ((70, 1), "u1", "periodic", None),
    ],
)
def test_voxels_faces_and_edges_are_counted(exastep, shape, kind, sides, split):
    image = np.random.default_rng(1).choice([3, 7, 8, 20, 100], shape, p=[0.6, 0.1, 0.1, 0.1, 0.1])
    spacing = [0.5, 2, 3][: len(shape)]
    args = ["--labels", "100=1,7-9=1,3=2,20=0,50=1", "--spacing", str(spacing), "--sides", sides, "--axis", "x"]
    record = effective(exastep, image.astype(kind), *args, *["--split", split] * bool(split), ranks=split and 3)
    image[image == 8] = 7
    areas, length, share = morphology(image, spacing, sides == "periodic")
    volume = image.size * np.prod(spacing)
    numbers = {"3": 3, "7-9": 7, "20": 20, "50": 50, "100": 100}
    assert list(record["phases"]) == list(numbers) and record["phases"]["3"]["conductivity"] == 2
    for label, number in numbers.items():
        phase, others = record["phases"][label], {key: areas[number, n] for key, n in numbers.items() if n != number}
        assert phase["volume_fraction"] == np.mean(image == number) and phase["surface_area"] == others
        assert phase["specific_surface_area"] == approx(sum(others.values()) / volume)
    assert record["triple_phase_boundary"] == approx(
        {"length": length, "length_per_volume": length / volume, "edge_fraction": share}
    )


@pytest.mark.parametrize(("shape", "count"), [((3, 4, 37), 9), ((3, 20_000), 3)])
def test_many_phases_and_long_rows_are_counted(exastep, shape, count):
    image = np.random.default_rng(1).integers(1, count + 1, shape, np.uint8)
    image[0, ..., :5000] = 1
    record = effective(exastep, image, "--axis", "y")
    areas, length, _ = morphology(image, [1] * len(shape), False)
    assert len(record["phases"]) == count and record["triple_phase_boundary"]["length"] == length
    for label, phase in record["phases"].items():
        assert phase["volume_fraction"] == np.mean(image == int(label))
        assert phase["surface_area"] == {
            other: areas[int(label), int(other)] for other in record["phases"] if other != label
        }


def test_without_labels_the_phases_are_the_few_numbers_of_a_byte(exastep):
    record = effective(exastep, LAYERS)
    assert {label: phase["volume_fraction"] for label, phase in record["phases"].items()} == {
        "0": 0.25,
        "85": 0.25,
        "170": 0.5,
    }
    assert record["axes"]["x"]["effective_conductivity"] == approx(LAYERS.mean())
    assert list(effective(exastep, LAYERS > 0)["phases"]) == ["0", "1"]
    for grey in (np.arange(120, dtype=np.uint8).reshape(4, 5, 6), LAYERS / 3):
        assert effective(exastep, grey)["phases"] is None


@pytest.mark.parametrize("sides", ["held", "periodic"])
def test_an_image_that_is_all_one_phase(exastep, sides):
    for value in (0, 3):
        record = effective(exastep, np.full((4, 5), value, np.uint8), "--sides", sides, "--electrode", "--out", "u.npz")
        assert [found["effective_conductivity"] for found in record["axes"].values()] == approx([value] * 2)
        assert np.load("u_y.npz")["flux_y"] == approx(np.full((4, 5), value / 4), rel=1e-5)


@pytest.mark.parametrize(("sides", "ranks"), [("held", None), ("periodic", None), ("periodic", 3)])
def test_each_axis_gets_its_field_and_flux(exastep, sides, ranks):
    k = np.random.default_rng(3).choice([0, 1, 5], (6, 7, 8), p=[0.3, 0.4, 0.3])
    record = effective(
        exastep, k, "--sides", sides, "--spacing", "1,2,3", "--axis", "Z,x", "--out", "u.npz", ranks=ranks
    )
    assert sorted(path.name for path in Path().glob("u*")) == ["u_x.npz", "u_z.npz"]
    for axis, length in (("x", 8), ("z", 18)):
        flux = np.load(f"u_{axis}.npz")[f"flux_{axis}"]
        planes = flux.mean(tuple({0, 1, 2} - {"zyx".index(axis)}))
        assert planes * length == approx(record["axes"][axis]["effective_conductivity"], rel=1e-5)
        assert not flux[k == 0].any()
    if sides == "periodic":
        found, voxels = np.load("u_z.npz"), Voxels(k, [1, 2, 3], (0, 1, 2))
        assert found["flux_x"].mean() * 18 == approx(record["tensor"][0][2], abs=1e-5)
        low, high, weight, _ = voxels.faces[1]
        falls = found["u"].ravel()[low] - found["u"].ravel()[high]
        assert falls[weight > 0] == approx(voxels.falls(2)[1][weight > 0].astype(float), abs=2e-6)


def test_a_cell_problem_gives_its_field_at_a_high_contrast(exastep):
    image, values, spacing = random_image(6, contrast=8)
    record = effective(exastep, image, *flags(values, spacing), "--sides", "periodic", "--out", "u.npy")
    assert np.diag(record["tensor"]) == approx(np.diag(Voxels(values[image], spacing, (0, 1)).tensor()), rel=1e-6)


def test_images_of_each_format(exastep):
    tifffile, h5py = library(exastep, "tifffile", "tiff"), library(exastep, "h5py", "hdf5")
    image = np.random.default_rng(4).choice(np.uint8([0, 85, 170]), (40, 9, 11), p=[0.6, 0.2, 0.2])
    labels = ("--labels", "0=1,85=0,170=0.1")
    wanted = effective(exastep, image, *labels, "--spacing", "0.5x0.5x1.5")
    facts = {"spacing": 1.5, "unit": "um", "axes": "ZYX"}
    tifffile.imwrite("a.tif", image, imagej=True, resolution=(2, 2), metadata=facts, compression="zlib")
    with h5py.File("a.h5", "w") as file:
        file["other"] = [1]
        file.create_dataset("scan", data=image.astype(">i2"), chunks=(7, 4, 4), compression="gzip")
    Path("a.raw").write_bytes(b"head" + image.astype(">u2").tobytes())
    raw = ("--cells", "11x9x40", "--type", "uint16", "--byte-order", "big", "--offset", 4)
    for args, ranks in [
        (("a.tif", "--spacing", "file"), 3),
        (("a.h5", "--dataset", "scan", "--spacing", "0.5, 0.5, 1.5"), 2),
        (("a.raw", *raw, "--spacing", "0.5 0.5 1.5"), None),
    ]:
        record = exastep.record("effective", *args, *labels, ranks=ranks)
        assert (record["phases"], record["spacing"]) == (wanted["phases"], [0.5, 0.5, 1.5])
        for axis, found in record["axes"].items():
            assert found["effective_conductivity"] == approx(wanted["axes"][axis]["effective_conductivity"], rel=2e-6)
    assert exastep.record("effective", "a.tif", *labels, "--axis", "x")["spacing"] == [1, 1, 3]
    assert "add --cells" in exastep.refusal("effective", "a.raw", "--type", "uint8")
    assert "leave --cells out" in exastep.refusal("effective", "a.tif", "--cells", "9x9x9")


@pytest.mark.parametrize(
    "typed",
    [
        ["0=1, 85=0.5, 170=0,"],
        ["0 = 1; 85 = 1/2; 170 = 0"],
        ["0=1 85=5e-1\t170=0\r\n"],
        ["{0: 1.0, '85': .5, \"86 - 255\": 0}"],
        ["-1=7 0=1", "--labels", "1\u201385=0.5,86-inf=0"],
    ],
)
def test_labels_as_people_type_them(exastep, typed):
    record = effective(exastep, LAYERS, f"--labels={typed[0]}", *typed[1:], "--axis", "x")
    assert record["axes"]["x"]["effective_conductivity"] == approx(0.375)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--labels", "0=1,85=0,5,170=0"], "'5' has no value; give each label its conductivity, with a decimal point"),
        (["--labels", "0=1 000,85-170=0"], "'000' has no value"),
        (["--labels", "0=1,85=,170=0"], "'85' has no value"),
        (["--labels", "0=1,=2"], "'2' has no label"),
        (["--labels", "0=1,0=2"], "the label 0 is given twice"),
        (["--labels", "0-85=1,85-170=2"], "the label 85 is given twice"),
        (["--labels", "0=1,85=0"], "has the label 170 at index (2, 0, 0)"),
        (["--labels", "pore=1"], "a label is the number that the file holds"),
        (["--labels", "0=-1,1-255=0"], "cannot be negative"),
        (["--labels", " , "], "the list is empty"),
        (["--labels", "0=1,1-255=1e-40"], "a contrast of at most 1e+30"),
        (["--electrode"], "needs one conductivity"),
        (["--axis", "w"], "has x, y and z"),
        (["--spacing", "1,2"], "give 3, one for each axis"),
        (["--spacing", "0"], "is not positive"),
        (["--spacing", "file"], "states its voxel size"),
        (["--tolerance", "0"], "between 0 and 1"),
        (["--precision", "f16"], "give f32 or f64"),
        (["--axis", "x", "--out", "image.npy"], "would replace the input"),
        (["--out", "u.csv"], "exastep report"),
    ],
)
def test_bad_input_is_refused(exastep, args, words):
    np.save("image.npy", LAYERS)
    assert words in exastep.refusal("effective", "image.npy", *args)
    assert os.listdir() == ["image.npy"]


def test_a_label_that_one_rank_lacks_ends_all(exastep):
    np.save("image.npy", LAYERS)
    assert "label 0 " in exastep.refusal("effective", "image.npy", "--labels", "1-255=1", "--split", "1x1x3", ranks=3)


@pytest.mark.parametrize("sides", ["held", "periodic"])
def test_f32_and_a_tolerance_that_it_cannot_meet(exastep, sides):
    k = np.random.default_rng(5).uniform(0.1, 1, (9, 14))
    exact = effective(exastep, k, "--sides", sides)["axes"]["y"]["effective_conductivity"]
    args = ("--sides", sides, "--precision", "f32")
    assert effective(exastep, k, *args)["axes"]["y"]["effective_conductivity"] == approx(exact, rel=1e-3)
    record = effective(exastep, k, *args, "--tolerance", "1e-20", status=3)
    assert not record["converged"] and record["axes"]["y"]["effective_conductivity"] is None


def test_the_record_keeps_its_keys_and_the_instruments_take_it(exastep):
    frozen = json.loads((SAMPLES / "effective-1.json").read_text())
    record = effective(exastep, LAYERS, "--labels", "0=1,85=2,170=0", "--sides", "periodic")
    assert record.keys() >= frozen.keys() and record["axes"]["z"].keys() >= frozen["axes"]["z"].keys()
    assert record["phases"] == frozen["phases"] and np.allclose(record["tensor"], frozen["tensor"])
    Path("slow.json").write_text(json.dumps(frozen | {"seconds": 3 * frozen["seconds"]}))
    exastep.run("compare", SAMPLES / "effective-1.json", "slow.json", status=3)
    if not (Path(exastep.program).parent.parent / "lib/libexastep_report.so").exists():
        pytest.skip("this build has no report")
    done = exastep.run("report", SAMPLES / "effective-1.json", "--out", "rows.csv", "--crate", "crate")
    assert "No conducting path connects the sides along z" in done.stdout
    rows = list(csv.DictReader(Path("rows.csv").read_text().splitlines()))
    assert [(row["axis"], row["volume_fraction_170"]) for row in rows] == [(axis, "0.5") for axis in "xyz"]
    assert float(rows[1]["tensor_y"]) == approx(0.75)
    assert json.loads(next(Path("crate/inputs").iterdir()).read_text()) == frozen
