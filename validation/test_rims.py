"""The rims of extruded dielectrics, where a slanted or curved wall meets a flat cap."""

import numpy as np
import pytest
from exact import C0
from harness import band, box, dipole, domain, monitor, plane_wave, prism
from trials.solvers import grating_orders

SILICON, GLASS = 3.45**2, 1.45**2


def slanted_bars_error(fdtd, seed, magnetic):
    """In T, as the root mean square over the band. The bars run along a diagonal of the periodic
    cell, so a grating in 2D is their reference. Their caps lie on planes."""
    rng = np.random.default_rng(seed)
    ends = np.cumsum(rng.uniform([0, 0.15, 0.15, 0.1], [0.1, 0.3, 0.25, 0.2])).reshape(2, 2)
    sides, height = np.array([rng.integers(17, 23), rng.integers(24, 30)]), rng.integers(6, 13)
    period = 1 / np.linalg.norm(1 / sides)
    across = period / sides
    outlines = [np.array([[a, 0], [b, 0], [b - 1, 1], [a - 1, 1]]) * sides for a, b in ends]
    scene = dict(
        band=band(42, 56, 7),
        domain=domain((0, 0, -5), (*sides, height + 5)),
        boundaries=dict(x="periodic", y="periodic"),
        materials=[dict(name="silicon", eps=SILICON), dict(name="glass", eps=GLASS)],
        objects=[
            box([-99] * 3, [99, 99, 0], "glass"),
            *(prism(outline, height, "silicon", (0, 0, height / 2)) for outline in outlines),
        ],
        sources=[plane_wave("z", [*across, 0] if magnetic else [-across[1], across[0], 0])],
        monitors=[monitor("diffraction")],
        stop=dict(tolerance=3e-4),
    )
    found = fdtd.run(scene)["m"]
    right = [
        grating_orders(period * k, height * k, ends, SILICON, GLASS, 0, magnetic, 30)[1].sum()
        for k in found["f"] / C0
    ]
    return np.sqrt(np.mean((found["T"] - right) ** 2))


@pytest.mark.parametrize("magnetic", [True, False])
def test_slanted_bars_transmit_as_rcwa_says(fdtd, figure, magnetic):
    title = f"Slanted silicon bars in 3D, {'H' if magnetic else 'E'} along them: T"
    figure(title, slanted_bars_error(fdtd, 20, magnetic), 0.01)


def test_a_bar_may_reach_a_whole_period_past_a_face(fdtd):
    """One corner is a hundredth of a cell short of that, so a second image would be near."""
    assert slanted_bars_error(fdtd, 34, True) < 0.01


def pillars_scene(seed, poles):
    """Pillars and holes that overlap, along any axis, with caps on planes and between them."""
    rng = np.random.default_rng(seed)
    size, axis = np.array([15, 14, 13]), "xyz"[seed % 3]
    materials = [dict(name=f"m{n}", eps=rng.uniform(1, 13)) for n in range(2)]
    if poles:
        lorentz = [dict(delta=rng.uniform(1, 9), frequency=C0 / 12, gamma=0)]
        materials[0].update(eps=rng.uniform(1, 3), lorentz=lorentz)
    objects = []
    for material in ("m0", "m1", "vacuum", "m0"):
        centre, height = rng.uniform(0, size), rng.uniform(0.3, 9)
        if rng.random() < 0.5:
            centre, height = np.round(centre), 2 * np.ceil(height / 2)
        solid = prism(rng.uniform(-7, 7, (3, 2)), height, material, centre)
        if rng.random() < 0.5:
            solid = dict(shape="cylinder", material=material, center=centre, height=height)
            solid["radius"] = rng.uniform(1, 6)
        objects.append(dict(solid, axis=axis))
    pulse = dict(type="pulse", frequency=C0 / 7.5, width=2 / C0, peak=12 / C0)
    return dict(
        band=band(50, 80),
        domain=domain(0, size),
        boundaries={a: rng.choice(["pec", "pmc", "periodic"]) for a in "xyz"},
        solver=dict(precision="double"),
        stop=dict(steps=12_000 if poles else 3000),
        materials=materials,
        objects=objects,
        sources=[dipole(rng.uniform(2, 11, 3), rng.normal(size=3), waveform=pulse)],
        monitors=[monitor("energy", "energy", every=10)],
    )


@pytest.mark.parametrize("poles", [False, True])
@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(s, marks=pytest.mark.long) for s in range(3, 30))]
)
def test_random_pillars_keep_their_energy(fdtd, seed, poles):
    """The monitor leaves out what poles hold at surfaces, so there means over time are compared."""
    found = fdtd.run(pillars_scene(seed, poles))["energy"]
    energy = found["energy"][found["t"] > 1.5e-7]
    first, *_, last = np.array_split(energy, 4)
    assert 0 < last.mean() < 1.02 * first.mean()
    assert poles or np.ptp(energy) < 1e-10 * energy.min()
