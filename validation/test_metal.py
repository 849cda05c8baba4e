"""Cavities and sheets."""

import numpy as np
import pytest
from harness import C0, E, H, band, box, dipole, domain, probes
from modes import resonances

SIZE = np.array([4.0, 5.0, 6.0])


def cavity_error(fdtd, cell, order, walls):
    """Of the mode (1, 1, 1). The band is left as it is while the cell shrinks."""
    exact = C0 / 2 * np.linalg.norm(1 / SIZE)
    scene = dict(
        band=dict(min=0.95 * exact, max=1.05 * exact),
        domain=domain(0, SIZE, cell),
        boundaries=dict(all=walls),
        solver=dict(order=order, precision="double"),
        stop=dict(time=90 / exact),
        sources=[dipole(SIZE * 0.27, (1, 2, 3))],
        monitors=probes([SIZE * 0.81]),
    )
    if walls == "pml":
        scene.update(
            domain=domain(-1, SIZE + 1, cell),
            boundaries=dict(pml_cells=2),
            background="pec",
            objects=[box((0, 0, 0), SIZE, "vacuum")],
        )
    probe = fdtd.run(scene)["p0"]
    late = probe["t"] > 12 / exact
    return abs(
        resonances(probe["t"][late], probe["Ex"][late], 0.97 * exact, 1.03 * exact)[0] / exact - 1
    )


@pytest.mark.parametrize("walls", ["pec", "pmc", "pml"], ids=["pec", "pmc", "hollowed metal"])
def test_cavity_converges_at_fourth_order(fdtd, figure, walls):
    errors = [cavity_error(fdtd, cell, 4, walls) for cell in (1 / 2, 1 / 3, 1 / 4)]
    assert -np.polyfit(np.log([2, 3, 4]), np.log(errors), 1)[0] >= 3.8
    figure(f"Cavity frequencies, walls of {walls.upper().replace('PML', 'metal')}", errors[0], 1e-4)


def test_yee_converges_at_second_order(fdtd):
    coarse, fine = (cavity_error(fdtd, cell, 2, "pec") for cell in (1 / 2, 1 / 4))
    assert np.log2(coarse / fine) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("faces", ["pml", "periodic"])
def test_nothing_crosses_a_sheet(fdtd, axis, faces):
    def turned(vector):
        return np.roll(vector, axis)

    result = fdtd.run(
        dict(
            band=band(16, 40),
            domain=domain(-7, 7),
            boundaries={"all": faces, "xyz"[axis]: "pml"},
            stop=dict(steps=300),
            materials=[dict(name="glass", eps=2.5)],
            objects=[
                dict(shape="sphere", center=turned([0.3, 1, 0]), radius=4, material="glass"),
                box(turned([0, -7, -7]), turned([0, 7, 7]), "pec"),
            ],
            sources=[dipole(turned([-0.3, 0.2, 0.6]), (1, 1, 1))],
            monitors=probes([turned([x, 1.3, 2.2]) for x in (-0.2, 0.05, 0.6, 3)]),
        )
    )
    assert abs(result.signals("p0")).max() > 0
    for name in ("p1", "p2", "p3"):
        assert not result.signals(name, E + H).any()
