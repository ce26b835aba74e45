"""Arrays of CuPy, PyTorch and JAX, against NumPy's on the reference back end."""

import json
import os
import subprocess
import sys

import exastep as api
import numpy as np
import pytest

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
RANDOM = np.random.default_rng(2)
LIBRARIES = {
    "cupy": (lambda cupy, array: cupy.asarray(array), lambda array: array.get()),
    "torch": (lambda torch, array: torch.from_numpy(array).cuda(), lambda array: array.cpu().numpy()),
    "jax.numpy": (lambda jax, array: jax.asarray(array), np.asarray),
}


def heat(shape, to_gpu=lambda array: array, seed=0):
    random = np.random.default_rng(seed)
    fields = {key: to_gpu(1 + random.random(shape, np.float32)) for key in ("conductivity", "capacity", "source")}
    return {
        "grid": {"points": shape[::-1]},
        "equation": fields | {"initial": to_gpu(random.integers(-9, 9, shape, np.int16))},
        "boundary": {"x": "periodic", "y_min": {"value": 1}},
        "fixed": [{"name": "dust", "where": to_gpu(random.random(shape) < 0.01), "value": 3}],
        "time": {"end": 2},
    }


@pytest.mark.parametrize("name", LIBRARIES)
@pytest.mark.parametrize("shape", [(37, 70), (11, 12, 19)])
def test_the_field_comes_back_in_the_same_library(name, shape):
    library = pytest.importorskip(name)
    to_gpu, to_host = LIBRARIES[name]
    problem = heat(shape, lambda array: to_gpu(library, array))
    got = api.solve(problem, precision="f32")
    wanted = api.solve(heat(shape), precision="f32", backend="reference")
    assert type(got.field) is type(problem["equation"]["source"]) and got.record["backend"] == "cuda"
    assert np.array_equal(to_host(got.field), wanted.field) and got.flux == wanted.flux
    assert got._repr_png_() == wanted._repr_png_()


@pytest.mark.parametrize("options", [{"backend": "cpu"}, {"devices": [0, 0]}, {"precision": "f16"}])
def test_other_settings_take_gpu_arrays_too(options):
    cupy = pytest.importorskip("cupy")
    wanted = api.solve(heat((37, 70)), backend="reference", precision=options.get("precision"))
    assert np.array_equal(api.solve(heat((37, 70), cupy.asarray), **options).field.get(), wanted.field)


def bar(conductivity):
    ends = {"x_min": {"value": 0}, "x_max": {"value": 1}}
    return {"grid": {"cells": [24, 16]}, "equation": {"conductivity": conductivity}, "boundary": ends}


def test_views_types_labels_and_work_on_another_stream():
    torch = pytest.importorskip("torch")
    values = RANDOM.integers(1, 4, (16, 24))
    wanted = api.solve(bar(values), backend="reference").field
    plain = torch.from_numpy(values).cuda()
    forms = [plain.to(kind) for kind in (torch.uint8, torch.int32, torch.half, torch.bfloat16, torch.double)]
    forms += [plain.T.contiguous().T, plain.repeat_interleave(2, 1)[:, 1::2], plain.float().requires_grad_()]
    forms += [{"array": 10 * plain, "labels": {30: 3, 10: 1, 20: 2}}]
    forms += [{"array": (10 * plain).to(torch.uint8), "labels": {"25-99": 3, 10: 1, 20: 2, 0: 0}}]
    for form in forms:
        assert np.allclose(api.solve(bar(form)).field.cpu(), wanted, atol=1e-6)
    with torch.cuda.stream(torch.cuda.Stream()):
        late = torch.ones_like(plain)
        torch.cuda._sleep(10**9)
        assert np.allclose(api.solve(bar(late.mul_(plain))).field.cpu(), wanted, atol=1e-6)


def test_the_field_can_stay_on_the_gpu_without_an_array_there():
    cupy = pytest.importorskip("cupy")
    wanted = api.solve(heat((11, 12, 19)), backend="reference").field
    kept = [api.solve(heat((11, 12, 19), seed=seed), on_gpu=True).field for seed in (0, 1)]
    assert np.array_equal(cupy.from_dlpack(kept[0]).get(), wanted), "the second solve must not reuse its memory"
    with pytest.raises(api.InputError, match="on_gpu needs a GPU"):
        api.solve(heat((11, 12, 19)), on_gpu=True, backend="cpu")


def test_bad_values_get_the_hosts_message():
    cupy = pytest.importorskip("cupy")
    for fault, labels in ((-1, None), (np.nan, None), (np.inf, None), (2, {1: 5})):
        values = np.ones((16, 24))
        values[7, 9] = fault
        messages = set()
        for array in (values, cupy.asarray(values)):
            with pytest.raises(api.InputError) as raised:
                api.solve(bar({"array": array, "labels": labels}))
            messages.add(str(raised.value))
        assert len(messages) == 1


def test_the_host_keeps_no_copy_of_the_volume(exastep):
    """A copy there would take 8 bytes a node."""
    pytest.importorskip("cupy")
    text = """if True:
        import cupy, exastep, resource
        def grown(edge):
            k = 1 + cupy.random.rand(edge, edge, edge)
            ends = {"x_min": {"value": 0}, "x_max": {"value": 1}}
            problem = {"grid": {"cells": k.shape}, "equation": {"conductivity": k, "initial": k}, "boundary": ends}
            assert 0 < float(exastep.solve(problem).field.mean()) < 1
            return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print([grown(200), grown(600)])
    """
    done = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, check=True)
    small, large = json.loads(done.stdout)
    assert large - small < 600**3


@pytest.mark.parametrize("sides", ["held", "periodic"])
def test_an_image_on_the_gpu_has_the_same_properties(sides):
    cupy = pytest.importorskip("cupy")
    image = np.random.default_rng(3).choice(np.uint8([0, 85, 170]), (9, 12, 17), p=[0.6, 0.2, 0.2])
    options = {"labels": {0: 1, 85: 0, 170: 0}, "sides": sides, "axis": "z", "fields": True, "electrode": True}
    got, wanted = api.effective(cupy.asarray(image), **options), api.effective(image, backend="reference", **options)
    assert got.record["backend"] == "cuda" and got.phases == wanted.phases
    for key in ("tortuosity_factor", "electrode_tortuosity_factor"):
        assert got.axes["z"][key] == pytest.approx(wanted.axes["z"][key], rel=1e-5)
    flux = got.solutions["z"].face_flux["x"].get()
    assert flux == pytest.approx(wanted.solutions["z"].face_flux["x"], abs=1e-5)


@pytest.mark.parametrize("name", LIBRARIES)
@pytest.mark.parametrize("varies", [False, True])
def test_a_solver_that_stays_takes_and_gives_each_librarys_arrays(name, varies):
    library = pytest.importorskip(name)
    to_gpu, to_host = LIBRARIES[name]
    noise = 1 + RANDOM.random((4, 16, 24), np.float32)
    solver = api.Solver(bar(1))
    if varies:
        solver.update(conductivity=to_gpu(library, noise[3]))
    for source in noise[:3]:
        problem = bar(noise[3] if varies else 1) | {"output": {"flux": True}}
        wanted = api.solve(problem | {"equation": problem["equation"] | {"source": source}}, backend="reference")
        given = to_gpu(library, source)
        field, flux = solver.solve(given).field, solver.face_flux()["x"]
        assert type(field) is type(flux) is type(given)
        assert np.allclose(to_host(field), wanted.field, atol=2e-4)
        assert np.allclose(to_host(flux), wanted.face_flux["x"], atol=1e-3)
    if name == "jax.numpy":
        with pytest.raises(api.InputError, match="in place"):
            solver.solve(out=given)
    else:
        assert solver.solve(out=given).field is given and np.allclose(to_host(given), wanted.field, atol=2e-4)
    with pytest.raises(api.InputError, match="lies on GPU 0, and the solver on the host"):
        api.Solver(bar(1), backend="cpu").solve(given)


def test_a_solver_that_stays_waits_for_other_streams_and_compiles_no_more(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setenv("EXASTEP_CACHE_DIR", str(tmp_path))
    sources = torch.rand(2, 16, 24, dtype=torch.double, device="cuda")
    out = torch.empty_like(sources[0])
    timed = bar(1) | {"parameters": {"at": 1}, "time": {"end": 99, "step": 0.125}}
    timed["equation"]["source"] = "at * exp(-((x - at - t)^2 + (y - 2 * at)^2) / 9)"
    steady, transient = api.Solver(bar(1)), api.Solver(timed)
    for step in range(1, 30):
        steady.update(conductivity=step + sources[step % 2], x_max=step)
        steady.solve(sources[step % 2], out=out)
        transient.update(at=1 + step / 9)
        transient.advance(2 * step, out=out)
        if step == 2:
            compiled = set(tmp_path.rglob("*"))
    assert set(tmp_path.rglob("*")) == compiled
    wanted = steady.solve(sources[0] + 1).field
    with torch.cuda.stream(torch.cuda.Stream()):
        late = sources[0].clone()
        torch.cuda._sleep(10**9)
        assert torch.allclose(steady.solve(late.add_(1)).field, wanted, atol=1e-4)
