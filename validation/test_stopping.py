import numpy as np
import pytest
from exact import ETA0, medium, slab_transmission
from harness import C0, band, box, dipole, domain, load, probes

GLASS = dict(eps=30)


def etalon(**more):
    """It rings for hundreds of periods after the source has ended."""
    layers = [(4, GLASS), (60, {}), (4, GLASS)]
    scene = dict(
        band=band(100, 150, 31),
        domain=domain((-20, 0, 0), (90, 0, 0), 0.25),
        solver=dict(precision="double"),
        materials=[dict(name="glass", **GLASS)],
        objects=[box((x, 0, 0), (x + 4, 0, 0), "glass") for x in (0, 64)],
        sources=[dipole((-10, 0, 0))],
        monitors=probes([(78, 0, 0)]),
    )
    return {**scene, **more}, layers


def test_it_runs_until_a_resonance_has_rung_down(fdtd):
    scene, layers = etalon()
    result = fdtd.run(scene)
    probe = result["p0"]
    expected = (
        -ETA0 / 2 * np.exp(20j * medium(probe["f"])[0]) * slab_transmission(probe["f"], layers)
    )
    assert result["run"]["stop_reason"] == "converged"
    assert probe["converged"].all()
    assert abs(probe["Ez_f"] / expected - 1).max() < 0.01


@pytest.mark.parametrize("tolerance", [1e-2, 1e-4, 1e-6])
def test_the_tolerance_bounds_what_is_left_out(fdtd, tolerance):
    stopped = fdtd.run(etalon(stop=dict(tolerance=tolerance))[0])
    longer = fdtd.run(etalon(stop=dict(steps=4 * stopped["run"]["steps"]))[0])
    assert abs(stopped["p0"]["Ez_f"] / longer["p0"]["Ez_f"] - 1).max() < 2 * tolerance


def test_it_waits_for_a_late_echo(fdtd):
    probe = fdtd.run(
        dict(
            band=band(12, 30),
            domain=domain((0, 0, 0), (1500, 0, 0)),
            boundaries=dict(x_max="pec"),
            sources=[dipole((10, 0, 0))],
            monitors=probes([(20, 0, 0)]),
        )
    )["p0"]
    assert abs(probe["Ez"][probe["t"] > 2900 / C0]).max() > 0.9 * abs(probe["Ez"]).max()


def test_a_run_cut_short_says_so(fdtd):
    result = fdtd.run(etalon(stop=dict(max_time=5e-6))[0])
    assert result["run"]["stop_reason"] == "max_time"
    assert result["run"]["complete"] == 1
    assert "had not converged" in result["run"]["warnings"]
    assert not result["p0"]["converged"].all()


def test_fixed_time_and_steps(fdtd):
    timed, counted = (fdtd.run(etalon(stop=stop)[0]) for stop in (dict(time=1e-7), dict(steps=77)))
    assert 0 <= timed["p0"]["t"][-1] - 1e-7 < timed["run"]["dt"]
    assert counted["run"]["steps"] == 77
    np.testing.assert_allclose(counted["p0"]["t"], np.arange(78) * counted["run"]["dt"])


def test_a_closed_box_ends_and_a_run_with_only_snapshots_does(fdtd):
    scene = dict(band=band(10, 20), domain=domain(-4, 4), sources=[dipole((0, 0, 1))])
    closed = fdtd.run({**scene, "boundaries": dict(all="pec"), "monitors": probes([(1, 2, 3)])})
    assert closed["run"]["stop_reason"] == "max_time"
    movie = fdtd.run({**scene, "monitors": [dict(type="snapshot", name="s", every=100)]})
    assert movie["run"]["stop_reason"] == "converged"


def test_growth_ends_the_run_and_is_located(fdtd):
    """A plasma strip carries backward waves, which one cell of PML is too thin to damp."""
    path = fdtd.write(
        dict(
            band=band(400, 900),
            domain=domain((-2, -6, -6), (2, 6, 6)),
            boundaries=dict(pml_cells=1),
            stop=dict(steps=50_000),
            materials=[dict(name="m", drude=[dict(frequency=1e7, gamma=0)])],
            objects=[box((-9, -3, -2), (9, 3, 2), "m")],
            sources=[dipole((0.5, 0.3, 0), (1, 1, 1))],
            monitors=probes([(1, 1, 0)]),
        )
    )
    printed = fdtd.call("run", path, "--backend", fdtd.backend, status=1)
    assert "growing with no source" in printed
    assert "in the PML" in printed
    assert load(path.with_suffix(".out") / "run.h5")["complete"] == 0
