"""Conservation in closed, lossless scenes."""

import numpy as np
import pytest
from harness import band, dipole, domain, monitor, probes
from scenes import random_scene
from shape_scenes import KINDS, shape_scene


def energy_after_sources(fdtd, scene):
    every = int(scene["stop"]["steps"]) // 100
    result = fdtd.run({**scene, "monitors": [dict(type="energy", name="energy", every=every)]})
    energy = result["energy"]
    return energy["energy"][energy["t"] > 1e-7]


@pytest.mark.parametrize("seed", range(12))
def test_random_scenes_conserve_energy(fdtd, seed):
    faces = ["pec"] if seed < 6 else ["pec", "pmc", "pmc", "periodic"]
    solver = dict(precision="double", order=2 if seed % 6 == 5 else 4)
    energy = energy_after_sources(
        fdtd,
        random_scene(seed, (18, 13, 15) if seed % 3 else (14, 8, 9), faces, False, 3000, **solver),
    )
    assert energy.min() > 0
    assert np.ptp(energy) < 1e-10 * energy.mean()


@pytest.mark.parametrize("steps", [100_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_single_precision_does_not_grow(fdtd, steps):
    energy = energy_after_sources(fdtd, random_scene(20, (14, 8, 9), ["pec"], False, steps))
    assert energy.max() < 1.001 * energy[0]


@pytest.mark.parametrize("seed", [31, 32, 34, pytest.param(33, marks=pytest.mark.long)])
def test_loss_never_adds_energy(fdtd, seed):
    scene = random_scene(seed, (18, 13, 15), ["pec"], True, 8000, precision="double")
    energy = energy_after_sources(fdtd, scene)
    assert energy.max() <= energy[0] * (1 + 1e-6)


def test_energy_is_the_work_of_the_source(fdtd):
    width, peak = 4e-8, 2e-7
    result = fdtd.run(
        dict(
            band=band(20, 60),
            domain=domain(0, (20, 17, 15)),
            boundaries=dict(all="pec"),
            solver=dict(precision="double"),
            stop=dict(steps=260),
            sources=[
                dipole(
                    (9, 8, 7.5), waveform=dict(type="pulse", frequency=1e7, width=width, peak=peak)
                )
            ],
            monitors=[*probes([(9, 8, 7.5)]), dict(type="energy", name="energy")],
        )
    )
    t = result["p0"]["t"] - peak
    current = np.sin(2 * np.pi * 1e7 * t) * np.exp(-((t / width) ** 2))
    work = -np.sum(current * result["p0"]["Ez"]) * result["run"]["dt"]
    # The scheme's energy pairs H at two half steps, which takes (omega dt / 2)^2 from it.
    assert result["energy"]["energy"][-1] == pytest.approx(work, rel=0.01)


def test_poles_in_fine_cells_hold_their_share_of_the_energy(fdtd):
    """A lossless Lorentz medium between mirrors.  The sum over poles is only near their energy."""
    cells = dict(
        domain((0, 0, -200), (0, 0, 200)), refine=[dict(min=(0, 0, -60), max=(0, 0, 60), cell=0.25)]
    )
    medium = dict(name="m", lorentz=[dict(delta=3, frequency=15e6, gamma=0)])
    scene = dict(
        band=dict(min=4e6, max=6e6),
        domain=cells,
        boundaries=dict(z="pec"),
        materials=[medium],
        background="m",
        sources=[dipole((0, 0, 0), (1, 0, 0))],
        monitors=[monitor("energy", every=20)],
        stop=dict(time=8e-6),
    )
    found = fdtd.run(scene)["m"]
    late = found["energy"][found["t"] > 4e-6]
    assert np.ptp(late) < 0.02 * late.max()


def test_both_parts_of_a_bloch_wave_count(fdtd):
    """The real part alone swings as the modes beat. The rod has coupled edges."""
    scene = dict(
        band=band(20, 60),
        domain=domain(0, (11, 14, 0)) | dict(refine=[dict(min=(1, 1, 0), max=(2, 2, 0), cell=0.7)]),
        boundaries=dict(x="periodic", y="pec", bloch=(0.13, 0, 0)),
        materials=[dict(name="rod", eps=5)],
        objects=[dict(shape="cylinder", center=(6, 7, 0), radius=2.7, material="rod")],
        sources=[dipole((2.2, 4.1, 0), (1, 2, 3))],
        monitors=[monitor("energy", every=37)],
        stop=dict(steps=1500),
    )
    energy = fdtd.run(scene)["m"]["energy"][-20:]
    assert np.ptp(energy) < 1e-4 * energy.mean()


@pytest.mark.long
@pytest.mark.cuda
@pytest.mark.parametrize(("seed", "flat"), [(200, False), (214, True)])
@pytest.mark.parametrize("kind", KINDS)
def test_random_shapes_last_a_million_steps(fdtd, kind, seed, flat):
    """test_wide.py and test_plasmons.py run 200 such scenes for fewer steps. The monitor leaves out
    what a metal's poles hold at its surface, so there means over time are compared."""
    found = fdtd.run(shape_scene(seed, kind, 1_000_000, flat, precision="double"))["energy"]
    energy = found["energy"][found["t"] > 1.5e-7]
    if kind == "clear":
        assert 0 <= np.ptp(energy) < 1e-10 * energy.min()
    elif kind == "lossy":
        assert 0 < energy.min() <= energy.max() <= energy[0] * (1 + 1e-6)
    else:
        first, *_, last = np.array_split(energy, 4)
        assert 0 < last.mean() < 1.02 * first.mean()
