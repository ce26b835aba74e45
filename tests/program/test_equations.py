"""Equations of one's own, against NumPy, exact solutions and the built-in equation."""

import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from test_stencil import padded


def field(name, **keys):
    def text(key, value):
        if isinstance(value, np.ndarray):
            np.save(f"{name}_0.npy", value)
            return f'{{ file = "{name}_0.npy" }}'
        return value if key == "boundary" else f'"{value}"'

    return f'[[field]]\nname = "{name}"\n' + "".join(f"{key} = {text(key, value)}\n" for key, value in keys.items())


def box(counts, sides="", kind="cells", size=None):
    lengths = "" if size is None else f"size = {size}\n"
    return f"[grid]\n{kind} = {counts}\n{lengths}[boundary]\n{sides}\n"


def torus(counts, size=None):
    return box(counts, "".join(f'{axis} = "periodic"\n' for axis in "xyz"[: len(counts)]), size=size)


def steps(count, step, scheme="explicit"):
    return f'[time]\nend = {count * step}\nstep = {step}\nscheme = "{scheme}"\n'


def fields_of(exastep, problem, *args, **options):
    exastep.solve(problem, "--out", "all.npz", *args, **options)
    return dict(np.load("all.npz"))


def history():
    with open("h.csv") as file:
        rows = list(csv.DictReader(file))
    return {key: np.array([float(row[key]) for row in rows]) for key in rows[0]}


@pytest.mark.parametrize("order", [2, 4, 6, 8])
def test_derivatives_have_their_order(exastep, order):
    laws = {"dx(f)": 1, "dyy(f)": -4, "dxy(f)": -2, "laplace(f)": -5}
    errors = []
    for cells in (16, 32):
        problem = torus([cells, 5 * cells // 2], [2 * np.pi] * 2) + field("f", initial="sin(x + 2 * y)")
        problem += "".join(field(f"g{i}", update=law) for i, law in enumerate(laws))
        got = fields_of(exastep, problem + steps(1, 1) + f"[solver]\norder = {order}")
        y, x = (
            2 * np.pi * (at + 0.5) / count for at, count in zip(np.indices(got["f"].shape), got["f"].shape, strict=True)
        )
        exact = [factor * (np.cos if factor == 1 else np.sin)(x + 2 * y) for factor in laws.values()]
        errors.append([abs(got[f"g{i}"] - each).max() for i, each in enumerate(exact)])
    assert np.log2(np.divide(*errors)) == approx(order, abs=0.25)


@pytest.mark.parametrize("kind", ["cells", "points"])
def test_diffuse_has_the_built_in_sides_regions_and_probes(exastep, kind):
    sides = (
        'x_min.value = "1 + y * t"\nx_max = { transfer = "1 + y", ambient = 3 }\ny_min.flux = "0.5 + t"\n'
        'y_max.value = 2\nz_max = { transfer = 4, ambient = "x * t" }\n'
    )
    rest = '[[fixed]]\nwhere = "hypot(x - 3, y - 2) < 0.6"\nvalue = "t"\n[probes]\nwall = [0, 1.2, 1]\n'
    problem = box([9, 7, 5], sides, kind, [6, 4, 3]) + steps(40, 0.004) + rest
    conductivity = "x < 1 ? 0.5 : x > 4 && z > 2 ? 0 : 1 + y * z / 4"
    plain = exastep.solve(problem + f'[equation]\nconductivity = "{conductivity}"', "--out", "plain.npy")
    got = fields_of(exastep, problem + field("u", rate=f"diffuse({conductivity}, u)"), ranks=2)
    assert got["u"] == approx(np.load("plain.npy"), abs=1e-12)
    assert exastep.last_record()["unknowns"]["u"]["probes"] == approx(plain["probes"])
    assert exastep.last_record()["integral"] == approx(plain["integral"])


def test_each_field_has_its_own_sides_and_data_is_mirrored(exastep):
    start = np.random.default_rng(1).random((4, 5))
    problem = box([5, 4], "x_min.value = 2\ny_max.flux = 3") + field("d", initial=start)
    problem += field("h", value="d", boundary="{ x_max = { value = 0 } }")
    problem += field("a", initial=start, update="a[-2, 0] + a[0, 1]") + field("c", update="d[-1, 2] + h[1, 0]")
    problem += field("b", initial=start, update="b[-1, 0] + b[0, 1]", boundary="{ x_min = { flux = 0 } }")
    got = fields_of(exastep, problem + steps(1, 1))
    even = padded(start, 2, (None, None), True)
    up = np.vstack([start[1:], start[-1:] + 3])
    assert got["a"] == approx(np.hstack([4 - start[:, 1::-1], start[:, :3]]) + up)
    assert got["b"] == approx(even[2:6, 1:6] + up)
    assert got["c"] == approx(even[4:8, 1:6] + np.hstack([start[:, 1:], -start[:, -1:]]))
    assert list(got) == ["a", "d", "c", "b"]


def test_a_probe_on_a_side_with_a_flux_needs_no_conductivity(exastep):
    problem = box([10, 1], "x_min.flux = 8\nx_max.value = 0", size=[1, 1]) + "[probes]\nface = [0, 0.5]\n"
    record = exastep.solve(problem + field("u", rate="diffuse(4, u)") + "[time]\nend = 5")
    assert record["probes"]["face"] == approx(2, abs=0.01)


def test_rates_share_a_state_and_updates_follow_the_file(exastep):
    problem = box([2, 1]) + field("a", initial=1, rate="b") + field("early", update="a + b")
    got = fields_of(
        exastep, problem + field("b", initial=2, rate="a + early") + field("late", update="a + b + t") + steps(1, 0.5)
    )
    assert {name: each[0, 0] for name, each in got.items()} == {"a": 2, "early": 4, "b": 2.5, "late": 4.5}


@pytest.mark.parametrize("order", [2, 6])
def test_runge_kutta_is_of_fourth_order_fused_or_in_stages(exastep, order):
    problem = torus([12, 1], [12, 1]) + field("u", initial="sin(pi * x / 6)", rate="dxx(u) - t * u^2")
    got = [
        fields_of(exastep, problem + steps(count, 1 / count, "rk4") + f"[solver]\norder = {order}")["u"]
        for count in (32, 64, 128)
    ]
    assert abs(got[0] - got[1]).max() / abs(got[1] - got[2]).max() == approx(16, rel=0.2)


def test_functions_agree_with_numpy_over_their_whole_ranges(exastep):
    values = np.array(
        [[-1e6, -800, -699, -105, -90, -86.9, -21, -1, -1e-30, 1e-38, 1e-9, 0.3, 2, 25, 87, 4e4, 1e9]], np.float32
    )
    laws = {"sin(f)": np.sin, "cos(f)": np.cos, "tanh(f)": np.tanh, "log(abs(f))": lambda f: np.log(abs(f))}
    laws |= {"exp(min(f, 88))": lambda f: np.exp(np.minimum(f, 88)), "abs(f)^0.3": lambda f: abs(f) ** 0.3}
    laws |= {"atan2(f, 2) + ceil(f / 8)": lambda f: np.arctan2(f, 2) + np.ceil(f / 8)}
    problem = (
        box([17, 1]) + field("f", initial=values) + "".join(field(f"g{i}", update=law) for i, law in enumerate(laws))
    )
    for precision, error, least in [("f32", 4e-6, 1e-44), ("f64", 1e-14, 0)]:
        got = fields_of(exastep, problem + steps(1, 1), "--precision", precision)
        for i, exact in enumerate(laws.values()):
            assert got[f"g{i}"] == approx(exact(values.astype(float)), rel=error, abs=least), (precision, i)


def test_noise_is_independent_and_follows_the_seed(exastep):
    problem = torus([200, 150]) + field("walk", update="walk + normal()") + field("a", update="random()")
    problem += field("b", initial="random()") + field("kept", rate="dx(normal())") + steps(16, 1)
    got = fields_of(exastep, problem)
    assert (got["walk"].mean(), got["walk"].std(), got["kept"].sum()) == approx((0, 4, 0), abs=0.08)
    assert (got["a"].mean(), got["a"].var()) == approx((1 / 2, 1 / 12), abs=0.006)
    others = [
        got["b"],
        np.roll(got["a"], 1, 0),
        np.roll(got["a"], 1, 1),
        fields_of(exastep, problem + "[solver]\nseed = 1")["a"],
    ]
    assert max(abs(np.corrcoef(got["a"].ravel(), other.ravel())[0, 1]) for other in others) < 0.025


@pytest.mark.parametrize(("kind", "sides"), [("cells", ""), ("points", ""), ("cells", 'x = "periodic"')])
def test_a_point_puts_in_one_unit_as_a_probe_would_read_it(exastep, kind, sides):
    start = np.random.default_rng(2).random((6, 7))
    problem = box([7, 6], sides, kind, [3.5, 2]) + field("f", initial=start) + field("u", rate="point(0.1, 1.3)")
    problem += field("read", rate="f * point(0.1, 1.3)") + field("moving", rate="point(3.5 * t, 2 * t)")
    got = exastep.solve(problem + steps(8, 0.125) + "[probes]\nthere = [0.1, 1.3]")["unknowns"]
    assert [got[name]["integral"] for name in ("u", "moving", "read")] == approx([1, 1, got["f"]["probes"]["there"]])


def test_a_sponge_rises_towards_the_sides_that_there_are(exastep):
    got = fields_of(exastep, box([11, 4], 'y = "periodic"', "points") + field("s", initial="sponge(4)"))["s"]
    assert got == approx(np.tile(np.array([16, 9, 4, 1, 0, 0, 0, 1, 4, 9, 16]) / 16, (4, 1)))


def test_advection_is_of_second_order_and_takes_a_side_s_value_in(exastep):
    errors = []
    for cells in (80, 160):
        problem = torus([cells, cells], [1, 1]) + field(
            "u", initial="sin(2 * pi * (x + y))", rate="-advect(u, 1.5, -0.5)"
        )
        got = fields_of(exastep, problem + field("start", initial="u") + steps(4 * cells, 0.25 / cells, "rk4"))
        errors.append(abs(got["u"] - got["start"]).mean())
    assert errors[0] / errors[1] > 3.4
    u = fields_of(exastep, box([60, 1], "x_max.value = 1") + field("u", rate="-advect(u, -2, 0)") + "[time]\nend = 15")[
        "u"
    ]
    assert (u.sum(), u.min(), u.max()) == approx((30, 0, 1), abs=2e-3)


def test_poisson_fields_follow_each_other_their_sides_and_a_conductivity(exastep):
    problem = box([24, 8], 'x_min.value = "t"\nx_max.value = 0', size=[1, 1]) + field("q", poisson="p - (1 - x) * t")
    problem += field("p", poisson=0) + field("r", poisson=0, conductivity="x < 0.5 ? k : 1")
    problem += field("k", initial=1, rate=1, boundary="{ x_min.flux = 0, x_max.flux = 0 }") + field("m", rate="p")
    got = fields_of(exastep, problem + "[time]\nend = 2", ranks=2)
    x = (np.arange(24) + 0.5) / 24
    assert np.array([got[name][3] for name in "pqm"]) == approx(np.tile(2 * (1 - x), (3, 1)), abs=1e-5)
    assert got["r"][3] == approx(np.where(x < 0.5, 2 - x, 3 * (1 - x)), abs=1e-5)


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_a_poisson_field_may_pass_through_zero(exastep, precision):
    problem = box([24, 8], 'x_min.value = "sin(pi * t)"\nx_max.value = 0', size=[1, 1])
    problem += field("p", poisson=0, conductivity="1 + y") + steps(5, 0.5)
    assert exastep.solve(problem, "--precision", precision)["max"] == approx(47 / 48, abs=1e-3)


LOGISTIC = 1 / (1 + 999_999 * np.exp(-14))


@pytest.mark.parametrize(
    ("fields", "end", "exact", "scale"),
    [
        (field("u", initial=1e-6, rate="u * (1 - u)"), 14, LOGISTIC, LOGISTIC),
        (
            field("u", initial=300.001, rate="1e3 * v") + field("v", rate="1e-3 * (300 - u)"),
            200,
            300 + 1e-3 * np.cos(200),
            2e-3,
        ),
        (field("u", rate="t > 5 && t < 5.001 ? 1e-20 : 0") + field("hot", initial=300, rate=1), 100, 1e-23, 1e-23),
        (field("u", rate="exp(-((t - 37) / 1e-4)^2)"), 100, 1e-4 * np.sqrt(np.pi), 1e-4),
        (
            field("u", rate="a") + field("a", rate="b") + field("b", rate="c") + field("c", rate="t"),
            2,
            32 / 120,
            32 / 120,
        ),
        (field("u", rate="exp(-((t - 7 * x) / 0.01)^2)"), 100, 0.01 * np.sqrt(np.pi), 0.01),
        (field("u", rate="hypot(x + 60 - t, y - 0.5) < 0.1"), 1000, 0.2, 0.2),
        (field("u", rate="1e7 * (cos(t) - u)"), 0.5, np.cos(0.5), 1),
        (field("u", initial=1, rate="-sqrt(abs(u))"), 1.5, 1 / 16, 1),
    ],
)
def test_chosen_steps_keep_the_promise(exastep, fields, end, exact, scale):
    record = exastep.solve(box([2, 2]) + fields + f"[time]\nend = {end}")
    assert abs(record["max"] - exact) <= 5e-3 * scale and record["error_estimate"] <= 5e-3


def test_stiff_diffusion_takes_few_steps_and_a_tolerance_tightens_it(exastep):
    problem = box([200, 1], size=[1, 1]) + field("u", initial="cos(pi * x)", rate="dxx(u)") + "[time]\nend = 0.2\n"
    exact = np.cos(np.pi / 400) * np.exp(-0.2 * (400 * np.sin(np.pi / 400)) ** 2)
    loose, tight = exastep.solve(problem), exastep.solve(problem + "tolerance = 1e-6")
    assert loose["method"] == "chebyshev" and loose["iterations"] < 60
    assert abs(loose["max"] - exact) < 2 * loose["error_estimate"] + 1e-4 < 1e-2 and abs(tight["max"] - exact) < 2e-6


@pytest.mark.parametrize("counts", [[700, 400], [96, 64, 48]])
def test_chosen_steps_on_a_grid_that_a_gpu_walks_have_the_bits_of_the_cpu(exastep, monkeypatch, counts):
    exastep.needs_gpu()
    problem = (
        torus(counts)
        + field("u", initial="4.5 + sign(x - y) / 8", rate="8 * laplace(u) + 4.5 - 8.5 * u + u^2 * v")
        + field("v", initial="1.75", rate="64 * laplace(v) + 7.5 * u - u^2 * v")
        + "[time]\nend = 2\n"
    )
    found = fields_of(exastep, problem)
    assert exastep.last_record()["method"] == "chebyshev"
    monkeypatch.setattr(exastep, "backend", "cpu")
    assert all(np.array_equal(found[name], wanted) for name, wanted in fields_of(exastep, problem).items())


def test_a_field_of_mere_rounding_errors_holds_nothing_up(exastep):
    problem = torus([20, 12], [6, 5]) + field("w", initial="sin(pi * x / 3)", rate="-w") + field("p", poisson="w")
    assert exastep.solve(problem + field("v", rate="dy(p)") + "[time]\nend = 1")["iterations"] < 200


@pytest.mark.parametrize(
    ("fields", "end", "args", "expected"),
    [
        (field("u", rate="30 * (u - sin(t)) + cos(t)"), 1.6, [], "as in chaos"),
        (field("u", initial=3e4, rate="1e-4") + field("v", rate="cos(9 * t)"), 9, ["--precision", "f32"], "use f64"),
        (
            field("algae", initial="x > 1 ? 1 : 0", rate="algae^2"),
            2,
            [],
            "algae stopped being finite at (1.5, 0.5) at t = 1",
        ),
    ],
)
def test_a_promise_that_cannot_be_kept_exits_3(exastep, fields, end, args, expected):
    assert expected in exastep.refusal(
        "solve", exastep.write(box([2, 1]) + fields + f"[time]\nend = {end}"), *args, status=3
    )


def test_a_fault_is_named_where_it_began_and_the_last_good_snapshot_and_checkpoint_stay(exastep):
    problem = box([30, 20]) + field("calm", rate="laplace(calm) + wild") + "[output]\nevery = 10\n"
    problem += field("wild", update="hypot(x - 7.5, y - 12.5) < 0.1 ? sqrt(33.1 - t) : 0") + steps(500, 0.125)
    message = exastep.run(
        "solve", exastep.write(problem), "--out", "u.npz", "--checkpoint", "saved", status=3, ranks=2
    ).stderr
    assert "wild stopped being finite at (7.5, 12.5) at t = 33.25, after 266 steps" in message
    assert np.isfinite(np.load("u_0003.npz")["calm"]).all() and not Path("u_0004.npz").exists()
    assert not Path("saved").exists()


PATTERN = (
    "[parameters]\nfeed = 0.04\n"
    + box([40, 30], 'x = "periodic"')
    + field("U", initial="1 - V", rate="laplace(U) / 2 - U * V^2 + feed * (1 - U)")
    + field("V", initial="random() / 4", rate="laplace(V) / 4 + U * V^2 - 0.1 * V")
    + "[probes]\nmiddle = [20, 15]\n"
)


@pytest.mark.parametrize("time", ["step = 0.25", ""])
def test_a_restart_on_other_ranks_gives_the_same_bits(exastep, time):
    problem = f"{PATTERN}[time]\nend = 10\n{time}\n"
    whole = fields_of(exastep, problem)
    exastep.run(
        "solve", exastep.write(problem + "[solver]\nmax_iterations = 7"), "--checkpoint", "saved", status=3, ranks=2
    )
    got = fields_of(exastep, problem, "--restart", "saved", ranks=3)
    assert all(np.array_equal(got[name], whole[name]) for name in "UV") and exastep.last_record()["restarted_at"] == 7
    assert "parameter feed is 0.04, not 0.05" in exastep.refusal(
        "solve", "problem.toml", "--restart", "saved", "--set", "Feed=0.05"
    )


def test_snapshots_between_steps_change_nothing_and_all_formats_name_the_fields(exastep):
    h5py = pytest.importorskip("h5py")
    whole = fields_of(exastep, PATTERN + steps(8, 0.25))
    outputs = [word for name in ("u.h5", "u.vti", "h.csv", "film.apng") for word in ("--out", name)]
    got = fields_of(exastep, PATTERN + steps(8, 0.25) + '[output]\ntimes = [0.5, 0.6, 0.75]\nfield = "v"', *outputs)
    assert list(got) == ["V", "U"] and all(np.array_equal(got[name], whole[name]) for name in "UV")
    before, between, after = (np.load(f"all_000{i}.npz")["U"] for i in range(3))
    assert between == approx(0.6 * before + 0.4 * after, abs=1e-14)
    with h5py.File("u.h5") as file:
        assert np.array_equal(file["U"], whole["U"]) and np.array_equal(file["V"], whole["V"])
    assert b'Name="U"' in Path("u_0001.vti").read_bytes() and "u_0002.h5:/V" in Path("u.xdmf").read_text()
    assert history()["U_integral"][1] == approx(between.sum()) and history()["V_probe_middle"].shape == (3,)
    with Image.open("film.apng") as film:
        film.seek(2)
        assert (
            film.n_frames == 3 and film.convert("RGB").tobytes() == Image.open("film_0002.png").convert("RGB").tobytes()
        )


def test_refinement_judges_every_field(exastep):
    problem = box([8, 8], size=[1, 1]) + field("u", initial="cos(pi * x)", rate="laplace(u)") + field("v", rate="u^2")
    figures = exastep.solve(problem + "[time]\nend = 0.1\n[probes]\na = [0.25, 0.5]", "--refine", 3)["refinement"][
        "figures"
    ]
    found = {figure["name"]: figure for figure in figures}
    assert found["v integral"]["order"] == approx(2, abs=0.1)
    assert found["u probe a"]["extrapolated"] == approx(np.exp(-0.1 * np.pi**2) / np.sqrt(2), abs=1e-4)


ONE_STEP = steps(1, 1)


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (
            field("u", rate="-decy * u") + "[parameters]\ndecay = 1\n" + ONE_STEP,
            "field u.rate: cannot read '-decy * u'",
        ),
        (field("u", rate="a") + field("a", value="b") + field("b", value="a") + ONE_STEP, "a needs b needs a"),
        (field("a", initial="b") + field("b", initial="a"), "a needs b needs a"),
        (field("a", poisson="b") + field("b", poisson="a"), "field a.poisson: a can be solved for only if"),
        (field("u", rate="u[9, 0]") + ONE_STEP, "from -8 to 8"),
        (field("u", rate="u[1]") + ONE_STEP, "as in f[1, 0]"),
        (field("u", rate="dz(u)") + ONE_STEP, "no function 'dz'"),
        (
            field("u", rate="u[0, 4]", boundary="{ y_max = { value = 1 } }") + ONE_STEP,
            "field u: the equations read u as far as 4 beyond the side y_max",
        ),
        (
            field("u", rate="diffuse(1, u^2)", boundary="{ x_min = { flux = 1 } }") + ONE_STEP,
            "the side x_min gives a flux of u",
        ),
        (field("u", rate=1, boundary='{ x = "periodic" }') + ONE_STEP, "periodic for all fields or for none"),
        (field("u", rate=1, update=1) + ONE_STEP, "only one of rate, update, value and poisson"),
        (field("u", update=1) + "[time]\nend = 1", "an update needs steps of a given length"),
        (field("u", rate="normal()") + "[time]\nend = 1", "noise in a rate"),
        (field("u", rate=1), "needs a [time] table"),
        (field("u", rate=1) + steps(1, 1, "implicit"), "no implicit steps"),
        (field("T", rate=1) + ONE_STEP, "'t' has a meaning"),
        (field("a<b", rate=1) + ONE_STEP, "only letters, digits and underscores"),
        (field("u", rate=1) + field("U", rate=1) + ONE_STEP, "another field has this name"),
        (field("u", initial="log(2 - x)"), "field u.initial: at (2.5, 0.5)"),
        (field("u", rate="point(9, 1)") + ONE_STEP, "a point is outside the grid"),
        (field("u", rate=1) + ONE_STEP + "[equation]\nsource = 1", "[[field]] tables take the place of this"),
        (field("u", rate=1) + ONE_STEP + "[solver]\norder = 3", "give 2, 4, 6 or 8"),
        (field("u", rate=1) + ONE_STEP + '[solver]\nprecision = "f16"', "f32 or f64"),
        (
            field("u", rate=1) + ONE_STEP + '[[fixed]]\nwhere = 1\nvalue = 0\nfield = "w"',
            "no stored field is called 'w'",
        ),
        (field("u", rate="u" + "[8, 0]" * 9) + ONE_STEP, "reaches 72 nodes far"),
    ],
)
def test_bad_fields(exastep, problem, expected):
    assert expected in exastep.refusal("solve", exastep.write(box([5, 3]) + problem))


@pytest.mark.parametrize(
    ("given", "expected"), [("fed=1", "'feed'"), ("feed", "NAME=VALUE"), ("feed=(1,5)", "decimals")]
)
def test_bad_overrides(exastep, given, expected):
    assert expected in exastep.refusal("solve", exastep.write(PATTERN + ONE_STEP), "--set", given)
