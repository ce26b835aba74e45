"""What scans say beside their numbers: the order of slices, orientation, voxel size, packing and missing values."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

STACK = np.arange(2 * 3 * 5, dtype="u1").reshape(2, 3, 5)
LOWEST, HIGHEST = (68, 1, 84), (253, 231, 37)
ZYX = {"axes": "ZYX"}

pytest_plugins = ["formats"]


def still(file, keys="", grid=""):
    return f'{grid}\n[time]\nend = 0\n[equation]\ninitial = {{ file = "{file}"{keys and ", "}{keys} }}\n'


def read(exastep, file, keys="", **options):
    exastep.solve(still(file, keys), "--out", "u.npy", **options)
    return np.load("u.npy")


def refusal(exastep, *args, **options):
    return exastep.refusal("solve", exastep.write(still(*args, **options)))


def spacing(exastep, file, grid=""):
    exastep.solve(still(file, grid=f"[grid]\n{grid}"), "--out", "u.vti")
    words = Path("u.vti").read_bytes().split(b'Spacing="')[1].split(b'"')[0].split()
    return [float(word) for word in words]


def test_a_boolean_is_0_or_1(exastep, h5py, tifffile):
    image = Image.fromarray(STACK[0] % 2 * 255).convert("1")
    mask = (STACK[0] % 2 * 255).view(bool)
    np.save("mask.npy", mask)
    image.save("pillow.tif")
    tifffile.imwrite("mask.tif", mask)
    with h5py.File("mask.h5", "w") as file:
        file["mask"] = mask
    for name in ("mask.npy", "pillow.tif", "mask.tif", "mask.h5"):
        assert np.array_equal(read(exastep, name), STACK[0] % 2), name


def test_labels_take_ranges(exastep):
    np.save("grey.npy", np.array([[-7, -3, 0, 89], [90, 200, 201, 9999]], "i2"))
    labels = 'labels = { "-10--3" = 1, "0 - 89" = 2, 90-200 = 3, 201 = 4, "202-inf" = 5 }'
    assert read(exastep, "grey.npy", labels).tolist() == [[1, 1, 2, 2], [3, 3, 4, 5]]
    for labels, expected in {
        '"-9-90" = 1, "90-9999" = 2': "the label 90 is given twice",
        '"-9-9999" = 1, 5 = 2': "the label 5 is given twice",
        '"-9-88" = 1, "90-9999" = 2': "has the label 89 at index (0, 3)",
        '"9-0" = 1': 'write "0-9"',
        '"0-" = 1': "or a range",
    }.items():
        assert expected in refusal(exastep, "grey.npy", f"labels = {{ {labels} }}")


def test_slices_follow_their_numbers(exastep, tifffile):
    for folder, names in enumerate(["s08 s09 s010", "z-2 z-1 z0", "d0.25 d0.5 d0.75", "s-9 s-10 s-11"]):
        os.mkdir(str(folder))
        for z, name in enumerate(names.split()):
            tifffile.imwrite(f"{folder}/{name}.tif", STACK[0] * 0 + z)
        assert list(read(exastep, folder)[:, 0, 0]) == [0, 1, 2], names


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_image_is_read_as_viewers_show_it(exastep, tifffile, orientation):
    turn = Image.Transpose
    turns = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM]
    turns += [turn.TRANSPOSE, turn.ROTATE_270, turn.TRANSVERSE, turn.ROTATE_90]
    stored = np.random.default_rng(1).integers(0, 256, (2, 37, 45), "u1")
    tifffile.imwrite("a.tif", stored, tile=(16, 16), extratags=[(274, "H", 1, orientation, False)])
    shown = stored if orientation == 1 else [Image.fromarray(page).transpose(turns[orientation - 1]) for page in stored]
    exastep.solve(still("a.tif"), "--out", "u.npy", "--split", "3x2x1")
    assert np.array_equal(np.load("u.npy"), [np.asarray(page) for page in shown])


def test_the_picture_of_an_image_has_its_first_row_on_top(exastep, tifffile):
    bright_top = np.repeat([[1], [0]], 4, 1).astype("u1")
    tifffile.imwrite("a.tif", bright_top)
    np.save("a.npy", bright_top)
    for name, top in [("a.tif", HIGHEST), ("a.npy", LOWEST)]:
        exastep.solve(still(name), "--out", "u.png")
        column = [tuple(pixel) for pixel in np.asarray(Image.open("u.png"))[:, 200]]
        assert next(pixel for pixel in column if pixel in (LOWEST, HIGHEST)) == top


def test_channels_and_times_are_not_slices(exastep, tifffile):
    four = np.stack([STACK, STACK])
    for name, values, options, expected in [
        ("a.ome.tif", four, {"metadata": {"axes": "ZCYX"}}, "2 channels"),
        ("b.ome.tif", STACK, {"metadata": {"axes": "TYX"}}, "2 time points"),
        ("c.tif", four, {}, "shape (2, 2, 3, 5)"),
        ("d.tif", STACK, {"metadata": {"axes": "CYX"}}, "2 channels"),
        ("e.tif", STACK, {"imagej": True, "metadata": {"axes": "CYX", "mode": "composite"}}, "channels=2"),
        ("f.tif", STACK, {"imagej": True, "metadata": {"axes": "TYX", "finterval": 2}}, "frames=2"),
        ("g.tif", STACK, {"description": "<OME><Image>", "metadata": None}, "OME-XML"),
        ("h.tif", STACK, {"description": '<o:OME x=""><o:Pixels SizeZ="9"/></o:OME>', "metadata": None}, "SizeZ=9"),
    ]:
        tifffile.imwrite(name, values, **options)
        assert expected in refusal(exastep, name)
    with tifffile.TiffWriter("two.ome.tif") as file:
        file.write(STACK[0])
        file.write(STACK[1])
    assert "2 separate images" in refusal(exastep, "two.ome.tif")


def test_voxels_keep_their_proportions_or_their_size(exastep, tifffile):
    imagej = {"imagej": True, "resolution": (1 / 0.3, 1 / 0.6)}
    ome = {"PhysicalSizeX": 0.3, "PhysicalSizeY": 0.6, "PhysicalSizeZ": 1500, "PhysicalSizeZUnit": "nm"}
    tifffile.imwrite("a.tif", STACK, **imagej, metadata=ZYX | {"spacing": 1.5, "unit": "um"})
    tifffile.imwrite("b.ome.tif", STACK, metadata=ZYX | ome)
    for name in ("a.tif", "b.ome.tif"):
        assert spacing(exastep, name) == approx([1, 2, 5], rel=1e-14)
        assert spacing(exastep, name, 'spacing = "file"') == approx([0.3, 0.6, 1.5], rel=1e-14)
    assert spacing(exastep, "a.tif", "points = [5, 3, 2]") == approx([1, 2, 5])
    assert spacing(exastep, "a.tif", "spacing = [7, 8, 9]") == [7, 8, 9]
    assert spacing(exastep, "a.tif", "size = [5, 3, 2]") == [1, 1, 1]

    tifffile.imwrite("unit_depth.tif", STACK, **imagej, metadata=ZYX | {"unit": "um"})
    assert spacing(exastep, "unit_depth.tif", 'spacing = "file"') == approx([0.3, 0.6, 1])
    tifffile.imwrite("turned.tif", STACK[0], resolution=(100, 50), extratags=[(274, "H", 1, 6, False)])
    assert spacing(exastep, "turned.tif")[:2] == [1, 0.5]
    tifffile.imwrite("screen.tif", STACK, resolution=(72, 72))
    assert spacing(exastep, "screen.tif") == [1, 1, 1]

    tifffile.imwrite("oblong.tif", STACK, resolution=(100, 50))
    tifffile.imwrite("plain.tif", STACK)
    assert "how far apart its slices are" in refusal(exastep, "oblong.tif")
    assert "how far apart its slices are" in refusal(exastep, "screen.tif", grid='grid.spacing = "file"')
    assert "states its voxel size" in refusal(exastep, "plain.tif", grid='grid.spacing = "file"')
    assert "keep one" in refusal(exastep, "a.tif", grid="grid = { spacing = [1, 1, 1], size = [1, 1, 1] }")
    both = exastep.write(still("a.tif") + 'source = { file = "unit_depth.tif" }')
    assert "has voxels of 0.3 x 0.6 x 1.5, but unit_depth.tif of 0.3 x 0.6 x 1;" in exastep.refusal("solve", both)


def test_a_refined_grid_keeps_its_spacings_size(exastep):
    np.save("k.npy", np.ones((2, 4)))
    problem = 'grid.spacing = [0.5, 3]\nequation.conductivity.file = "k.npy"\n'
    result = exastep.solve(problem + "[boundary]\nx_min.value = 1\nx_max.value = 0", "--refine", 2)
    assert result["points"] == [8, 4] and result["flux"]["x_min"] == approx(3)


def test_packed_values(exastep, h5py, tifffile):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("k", data=STACK).attrs.update(scale_factor=0.5, add_offset=[2.0], _FillValue=255)
        file.create_dataset("holes", data=STACK).attrs.update(missing_value=[99, 7])
        file.create_dataset("text", data=STACK).attrs.update(scale_factor="half")
    assert np.array_equal(read(exastep, "a.h5", 'dataset = "k"'), STACK / 2 + 2)
    assert np.array_equal(read(exastep, "a.h5", 'dataset = "holes", labels = { 0-7 = 0, 8-29 = 1 }'), STACK > 7)
    assert "no value at index (0, 1, 2)" in refusal(exastep, "a.h5", 'dataset = "holes"')
    assert "scale_factor of 'text' is no number" in refusal(exastep, "a.h5", 'dataset = "text"')
    signed = {"cf": 0, "c0": -32768, "c1": 1}
    tifffile.imwrite("signed.tif", STACK.astype("u2") + 32760, imagej=True, metadata=ZYX | signed)
    assert np.array_equal(read(exastep, "signed.tif"), STACK - 8.0)


def write_virtual(h5py, name, sources, **options):
    layout = h5py.VirtualLayout(STACK.shape, "u1")
    for z, source in enumerate(sources):
        layout[z] = h5py.VirtualSource(source, "k", STACK.shape)[z]
    with h5py.File(name, "w", libver="latest") as file:
        file.create_virtual_dataset("k", layout, **options)


def test_values_in_other_files_are_read_and_never_replaced(exastep, h5py):
    os.mkdir("scan")
    for name in ("scan/a.h5", "scan/50%.h5"):
        with h5py.File(name, "w", libver="latest") as file:
            file.create_dataset("k", data=STACK, chunks=(1, 2, 2), compression="gzip")
    write_virtual(h5py, "scan/inner.h5", ["a.h5", "50%%.h5"])
    write_virtual(h5py, "scan/outer.h5", ["inner.h5", "inner.h5"])
    with h5py.File("links.h5", "w") as file:
        file["link"] = h5py.ExternalLink("scan/outer.h5", "k")
        file.create_dataset("external", data=STACK, external=[("raw.npy", 0, h5py.h5f.UNLIMITED)])
    for dataset, kept in [("link", "scan/50%.h5"), ("link", "scan/outer.h5"), ("external", "raw.npy")]:
        assert np.array_equal(read(exastep, "links.h5", f'dataset = "{dataset}"'), STACK)
        assert "would replace the input" in exastep.refusal("solve", "problem.toml", "--out", kept)

    Path("raw.npy").write_bytes(STACK.tobytes()[:-1])
    assert "raw.npy, which is cut off" in refusal(exastep, "links.h5", 'dataset = "external"')
    with h5py.File("scan/a.h5", "w") as file:
        file["k"] = STACK[:, :2]
    assert "'k' in a.h5 is smaller" in refusal(exastep, "scan/outer.h5")
    os.remove("scan/a.h5")
    assert "'k' in a.h5 is missing" in refusal(exastep, "scan/outer.h5")
    os.remove("scan/outer.h5")
    assert "'link' is a link to something that is missing" in refusal(exastep, "links.h5", 'dataset = "link"')


def test_values_that_were_never_written(exastep, h5py):
    with h5py.File("a.h5", "w") as file:
        file["k"] = STACK
        file.create_dataset("empty", STACK.shape, "u1")
        file.create_dataset("half", STACK.shape, "u1", chunks=(1, 3, 5))[0] = 1
        file.create_dataset("sparse", STACK.shape, "u1", chunks=(1, 3, 5), fillvalue=0)[0] = 1
    write_virtual(h5py, "gap.h5", ["a.h5"])
    write_virtual(h5py, "filled.h5", ["a.h5"], fillvalue=9)
    write_virtual(h5py, "circle.h5", ["a.h5", "circle.h5"])
    for file, dataset in [("a.h5", "empty"), ("a.h5", "half"), ("gap.h5", "k")]:
        assert f"values of '{dataset}' were never written" in refusal(exastep, file, f'dataset = "{dataset}"')
    assert list(read(exastep, "a.h5", 'dataset = "sparse"')[:, 1, 0]) == [1, 0]
    assert list(read(exastep, "filled.h5")[:, 1, 0]) == [5, 9]
    assert "among its own sources" in refusal(exastep, "circle.h5")


def test_a_dataset_of_a_later_format_is_not_called_absent(exastep, h5py):
    with h5py.File("a.h5", "w", libver="earliest") as file:
        layout = b"\3\1" + file.create_dataset("k", data=STACK).id.get_offset().to_bytes(8, "little")
    Path("a.h5").write_bytes(Path("a.h5").read_bytes().replace(layout, b"\x63" + layout[1:]))
    for keys in ("", 'dataset = "k"'):
        assert "'k' is damaged, or in a newer format" in refusal(exastep, "a.h5", keys)


def conduct(exastep, field, shape, more="", **options):
    """Explicit steps, whose bits tell every node's conductivity."""
    text = f"[grid]\ncells = {list(shape[::-1])}\n[boundary]\nx = 'periodic'\n[time]\nend = 0.01\nstep = 0.005\n"
    text += f"[equation]\ninitial = 'sin(x + 2 * y + 3 * z)'\nconductivity = {{ {field} }}\n{more}"
    exastep.solve(text, "--out", "u.npy", "--split", "2x1x2", **options)
    return np.load("u.npy")


def test_a_scan_of_any_type_gives_the_bits_of_its_values(exastep, h5py, tifffile):
    shape = (9, 70, 130)
    phases = np.random.default_rng(5).integers(0, 3, shape)
    np.save("k.npy", np.array([2.0, 0.0, 5.0])[phases])
    wanted = conduct(exastep, 'file = "k.npy"', shape)
    grey = np.array([3, 85, 120])[phases]
    np.save("u1.npy", grey.astype("u1"))
    np.save("fortran.npy", np.asfortranarray(grey.astype(">i2")))
    np.save("i8.npy", grey)
    tifffile.imwrite("tiles.tif", grey.astype("u2"), tile=(16, 32), compression="zlib")
    tifffile.imwrite("turned.tif", grey[:, ::-1].astype("u1"), rowsperstrip=7, extratags=[(274, "H", 1, 4, False)])
    with h5py.File("u1.h5", "w") as file:
        file.create_dataset("scan", data=grey.astype("u1"), chunks=(4, 16, 64), compression="gzip")
    labels = 'labels = { "0-9" = 2, 85 = 0, 120 = 5, 121 = -1 }'
    for name in ("u1.npy", "fortran.npy", "i8.npy", "tiles.tif", "turned.tif", "u1.h5"):
        assert np.array_equal(conduct(exastep, f'file = "{name}", {labels}', shape), wanted), name
    np.save("values.npy", np.array([2, 0, 5], "u1")[phases])
    assert np.array_equal(conduct(exastep, 'file = "values.npy"', shape, ranks=2), wanted)


def test_a_bad_material_is_named_with_its_place(exastep):
    np.save("scan.npy", STACK)
    problem = '[boundary]\nx_min.value = 1\n[equation]\nconductivity = {{ file = "scan.npy", labels = {{ {} }} }}\n'
    for labels, expected in {
        '"0-16" = 1, "18-99" = 2': "has the label 17 at index (1, 0, 2)",
        '"0-16" = 1, 17 = -2, "18-99" = 2': "this is -2 at (2.5, 0.5, 1.5)",
    }.items():
        assert expected in exastep.refusal("solve", exastep.write(problem.format(labels)))
