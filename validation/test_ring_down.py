"""Spectra that are finished from the start of the ring-down, and bands that are interpolated."""

import numpy as np
import pytest
from exact import ETA0, stack
from harness import C0, assert_same_files, band, box, dipole, domain, monitor, plane_wave, probes
from resonant_scenes import resonant_scene
from test_checkpoints import advance
from test_ranks import assert_same_results, over

TOLERANCE = 1e-4


def spectra(data):
    """Of one file, as [frequency][value], with H in the units of E."""
    names = [n for n, v in data.items() if np.iscomplexobj(v) and n[0] in "EHS"]
    count = len(data["f"])
    return np.hstack([data[n].reshape(count, -1) * (ETA0 if n[0] == "H" else 1) for n in names])


def worst_error(found, expected):
    """Over the converged frequencies of all files, relative to the spectrum or 1% of its peak."""
    worst = 0
    for path in expected.folder.glob("*.h5"):
        if path.stem == "run" or "converged" not in expected[path.stem]:
            continue
        ours, right = (spectra(r[path.stem]) for r in (found, expected))
        size = np.linalg.norm(right, axis=1)
        error = np.linalg.norm(ours - right, axis=1) / np.maximum(size, 0.01 * size.max())
        worst = max(worst, error[found[path.stem]["converged"] == 1].max(initial=0))
    return worst


def seeds(quick, in_all):
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.long) for n in range(quick, in_all))]


@pytest.mark.parametrize("seed", seeds(4, 100))
def test_a_converged_result_is_that_of_a_long_run(fdtd, seed):
    """The long run takes ten times the steps. It has a tail of its own, since no run could wait
    for a Q of 1e6. A cavity's modes may live so long that rounding keeps some frequencies
    from converging, and so long a run is only doubled."""
    scene = resonant_scene(seed)
    found = fdtd.run(scene)
    record = found["run"]
    times = 10 if record["stop_reason"] == "converged" else 2
    time = times * record["dt"] * record["steps"] / record["rounds"]
    longer = fdtd.run({**scene, "stop": dict(tolerance=1e-12, max_time=time)})
    assert times == 10 or found["p0"]["converged"].mean() > 0.5
    assert worst_error(found, longer) < 3 * TOLERANCE


@pytest.mark.parametrize("seed", [56, 80, 104])
def test_trapped_rounding_does_not_hold_a_cavity(fdtd, seed):
    scene = resonant_scene(seed)
    single, double = (
        fdtd.run({**scene, "solver": dict(precision=p)}) for p in ("single", "double")
    )
    assert single["run"]["stop_reason"] == "converged"
    assert single["run"]["steps"] < 4 * double["run"]["steps"]


def etalon(**more):
    """Its Q is about 300."""
    scene = dict(
        band=band(100, 150, 31),
        domain=domain((-20, 0, 0), (90, 0, 0)),
        materials=[dict(name="glass", eps=30)],
        objects=[box((x, 0, 0), (x + 4, 0, 0), "glass") for x in (0, 64)],
        sources=[dipole((-10, 0, 0))],
        monitors=[monitor("field", min=(-5, 0, 0), max=(80, 0, 0)), *probes([(78, 0, 0)])],
    )
    return {**scene, **more}


def test_it_gives_what_waiting_gives_in_a_tenth_of_the_steps(fdtd):
    found = fdtd.run(etalon())
    waited = fdtd.run(etalon(stop=dict(tolerance=1e-5, extrapolate=False)))
    assert found["m"]["converged"].all()
    assert 10 * found["run"]["steps"] < waited["run"]["steps"]
    assert worst_error(found, waited) < TOLERANCE


def test_a_monitor_too_large_to_keep_its_frames_is_finished_by_going_on(fdtd):
    """The line is sampled so many times over that only a few frames fit in memory."""
    small = etalon(
        band=band(120, 135, 3),
        domain=domain((-20, 0, 0), (1000, 0, 0), 2),
        solver=dict(precision="double"),
        objects=[box((x, 0, 0), (x + 4, 0, 0), "glass") for x in (0, 964)],
    )
    wide = dict(small, monitors=small["monitors"] + [monitor("field", f"m{n}") for n in range(30)])
    found, expected = fdtd.run(wide), fdtd.run(small)
    assert expected["run"]["steps"] < found["run"]["steps"] < 2.2 * expected["run"]["steps"]
    assert worst_error(found, expected) < 2 * TOLERANCE


def test_a_movie_holds_the_run_and_its_spectra_are_finished_at_the_limit(fdtd):
    expected = fdtd.run(etalon())
    limit = 2 * expected["run"]["steps"] * expected["run"]["dt"]
    scene = etalon(stop=dict(max_time=limit))
    scene["monitors"].append(monitor("snapshot", "movie", every=500))
    found = fdtd.run(scene)
    assert found["run"]["steps"] >= 2 * expected["run"]["steps"]
    assert found["m"]["converged"].all()
    assert "converged" not in found["run"]["warnings"]
    assert worst_error(found, expected) < 2 * TOLERANCE


def test_a_lossless_box_has_the_spectrum_of_its_images(fdtd):
    """A sheet of current at a between walls at 0 and L gives, at x beyond it,
    E = i eta sin(k a) sin(k (L - x)) / sin(k L)."""
    probe = fdtd.run(
        dict(
            band=band(70, 90, 9),
            domain=domain((0, 0, 0), (100, 0, 0)),
            boundaries=dict(all="pec"),
            sources=[dipole((23, 0, 0))],
            monitors=probes([(69, 0, 0)]),
        )
    )["p0"]
    k = 2 * np.pi * probe["f"] / C0
    assert probe["converged"].all()
    expected = 1j * ETA0 * np.sin(23 * k) * np.sin(31 * k) / np.sin(100 * k)
    np.testing.assert_allclose(probe["Ez_f"], expected, 1e-3)


LAYERS = [(8, 6), (15, 2), (8, 6)]


def slanted_stack(angle=50, **more):
    edges = np.cumsum([0] + [thickness for thickness, _ in LAYERS])
    scene = dict(
        band=band(60, 110, 81),
        domain=domain((0, 0, -6), (0, 0, 37)),
        materials=[dict(name=f"m{n}", eps=eps) for n, (_, eps) in enumerate(LAYERS)],
        objects=[box((0, 0, edges[n]), (0, 0, edges[n + 1]), f"m{n}") for n in range(3)],
        sources=[plane_wave((np.sin(np.radians(angle)), 0, np.cos(np.radians(angle))), (0, 1, 0))],
        monitors=[monitor("diffraction")],
    )
    return {**scene, **more}


@pytest.mark.parametrize("angle", [20, 65])
def test_a_slanted_band_takes_no_more_than_ten_rounds(fdtd, angle):
    result = fdtd.run(slanted_stack(angle))
    found = result["m"]
    assert result["run"]["rounds"] <= 10
    assert found["converged"].all()
    np.testing.assert_allclose(found["angle"], np.radians(angle))
    expected = stack(found["f"], np.radians(angle), "s", (1, 1), LAYERS)
    np.testing.assert_allclose([found["R"], found["T"]], expected[:2], atol=3e-3)


def slanted_grating(seed, **more):
    """Its band has sharp guided resonances, and for some seeds a grazing order."""
    rng = np.random.default_rng(seed)
    period, angle = int(rng.integers(6, 12)), rng.uniform(0.1, 0.7)
    scene = dict(
        band=band(15, 20, 25),
        domain=domain((0, 0, -4), (period, 0, 8)),
        boundaries=dict(x="periodic"),
        materials=[dict(name="slab", eps=4), dict(name="bar", eps=4 + 10 ** rng.uniform(-1, 0.5))],
        objects=[box((0, 0, 0), (period, 0, 4), "slab"), box((1, 0, 0), (4, 0, 4), "bar")],
        sources=[plane_wave((np.sin(angle), 0, np.cos(angle)), (0, 1, 0))],
        monitors=[monitor("field", stride=2), *probes([(2, 0, 7)])],
    )
    return {**scene, **more}


@pytest.mark.parametrize("seed", seeds(1, 20))
def test_an_interpolated_frequency_is_what_its_own_round_gives(fdtd, seed):
    """A tolerance that no interpolation meets gives every frequency a round."""
    found = fdtd.run(slanted_grating(seed))
    time = 2 * found["run"]["dt"] * found["run"]["steps"] / found["run"]["rounds"]
    each = fdtd.run(slanted_grating(seed, stop=dict(tolerance=1e-12, max_time=time)))
    assert found["run"]["rounds"] < each["run"]["rounds"] == 25
    assert found["m"]["converged"].all()
    assert worst_error(found, each) < 3 * TOLERANCE


@pytest.mark.parametrize("scene", [slanted_grating(3), resonant_scene(1)], ids=["band", "disc"])
def test_a_resumed_run_finishes_its_spectra_alike(fdtd, scene):
    expected, path = fdtd.run(scene), fdtd.write(scene)
    advance(fdtd, path, 0.6 * expected["run"]["steps"])
    fdtd.call("run", path, "--backend", fdtd.backend)
    assert_same_files(path.with_suffix(".out"), expected.folder)


@pytest.mark.host
def test_ranks_finish_their_spectra_alike(fdtd):
    scene = resonant_scene(1)
    assert_same_results(fdtd.run(scene, **over(2)), fdtd.run(scene))
