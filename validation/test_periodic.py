"""Mirrors, gratings and Bloch modes."""

import numpy as np
import pytest
from exact import C0, stack
from harness import band, box, dipole, domain, monitor, peak_error, plane_wave, probes
from scipy.optimize import brentq


def test_bragg_mirror(fdtd, figure):
    found = fdtd.run(
        dict(
            units="nm",
            band=dict(min=C0 / 1e-5, max=C0 / 3e-6, points=71),
            domain=domain((0, 0, -500), (0, 0, 4000), 25),
            materials=[dict(name="high", index=3)],
            objects=[
                dict(
                    **box((0, 0, 0), (0, 0, 250), "high"),
                    repeat=dict(count=(1, 1, 4), step=(0, 0, 1000)),
                )
            ],
            sources=[plane_wave()],
            monitors=[monitor("diffraction")],
        )
    )["m"]
    expected = stack(found["f"], 0, "s", (1, 1), [(250e-9, 9), (750e-9, 1)] * 4)[1]
    plot = (
        "Bragg mirror",
        "frequency (THz)",
        "transmission",
        found["f"] / 1e12,
        found["T"],
        expected,
    )
    figure(
        "Bragg mirror: T", abs(found["T"][[0, 30]] - [0.704209, 0.886769]).max(), 0.003, plot=plot
    )
    figure("Bragg mirror: T in the stop band", abs(found["T"][-1] / 6.0948e-4 - 1), 0.03)


def test_binary_grating(fdtd, figure):
    """The geometry of Meep's tutorial, against converged RCWA."""
    angle = np.radians(10.7)
    found = fdtd.run(
        dict(
            units="um",
            band=dict(wavelengths=0.5),
            domain=dict(min=(-5, 0, -0.3), max=(5, 0, 0.8), cell=0.02),
            boundaries=dict(x="periodic"),
            materials=[dict(name="glass", index=1.5)],
            objects=[
                box((-5, 0, -1), (5, 0, 0), "glass"),
                box((-2.5, 0, 0), (2.5, 0, 0.5), "glass"),
            ],
            sources=[plane_wave((np.sin(angle), 0, np.cos(angle)), (0, 1, 0))],
            monitors=[monitor("diffraction")],
        )
    )["m"]
    first = found["T_orders"][0, 0, found["order_x"] == 1].item()
    figure("Grating: T(+1)", abs(first - 0.3846), 0.003)
    figure("Grating: R", abs(found["R"][0] - 0.0589), 0.003)
    assert found["T_orders"].sum() + found["R_orders"].sum() == pytest.approx(1, abs=1e-3)


def test_a_lossless_grating_conserves_power_where_it_has_converged(fdtd, figure):
    found = fdtd.run(
        dict(
            units="um",
            band=dict(wavelengths=(0.4, 1.2), points=81),
            domain=dict(min=(0, 0, -0.3), max=(1.08, 0, 0.95)),
            boundaries=dict(x="periodic"),
            stop=dict(max_time=2e-12),
            materials=[dict(name="block", index=1.55), dict(name="base", index=1.42)],
            objects=[
                box((0, 0, -1), (1.08, 0, 0), "base"),
                box((0.18, 0, 0), (0.9, 0, 0.65), "block"),
            ],
            sources=[plane_wave()],
            monitors=[monitor("diffraction")],
        )
    )["m"]
    converged = found["converged"] == 1
    assert converged.sum() > 40
    figure("Lossless grating: R + T - 1", abs(found["R"] + found["T"] - 1)[converged].max(), 1e-3)


@pytest.mark.parametrize("axis", range(3))
def test_bloch_modes_of_a_stack(fdtd, axis):
    """cos(K a) = cos p cos q - (n + 1 / n) / 2 sin p sin q"""
    along, place = 0.3 * 2 * np.pi / 40, np.eye(3)[axis]
    found = fdtd.run(
        dict(
            band=dict(min=1e6, max=7.5e6),
            domain=domain(0, 40 * place),
            boundaries=dict(all="periodic", bloch=along * place),
            materials=[dict(name="m", index=2)],
            objects=[box(-5 * place, 7.5 * place, "m")],
            sources=[dipole(0.7 * place, np.roll(place, 1))],
            monitors=[monitor("resonances", position=39.2 * place)],
        )
    )["m"]

    def mismatch(f):
        p, q = 2 * np.pi * f / C0 * np.array([25, 27.5])
        return np.cos(p) * np.cos(q) - 1.25 * np.sin(p) * np.sin(q) - np.cos(40 * along)

    expected = [brentq(mismatch, *ends) for ends in ((1e6, 2.8e6), (2.8e6, 5.7e6), (5.7e6, 7.5e6))]
    assert found["frequency"] == pytest.approx(expected, rel=1e-3)
    assert (found["Q"] > 1e4).all()


@pytest.mark.parametrize("x", [0.2, 5, 11.9])
def test_a_row_of_dipoles_with_a_phase(fdtd, x):
    """Far from the row, only the one order that travels is left."""
    along = 0.08
    result = fdtd.run(
        dict(
            band=band(20, 30, 3),
            domain=domain((0, 0, -5), (12, 0, 40)),
            boundaries=dict(x="periodic", bloch=(along, 0, 0)),
            stop=dict(tolerance=1e-3),
            sources=[dipole((x, 0, 0), (0, 1, 0))],
            monitors=[*probes([(11.7, 0, 30)]), monitor("field", min=(0, 0, 30), max=(12, 0, 30))],
        )
    )
    k = 2 * np.pi * result["m"]["f"][:, None] / C0
    normal = np.sqrt(k**2 - along**2)

    def field(at):
        return -376.730313 * k / (2 * 12 * normal) * np.exp(1j * (along * (at - x) + 30 * normal))

    assert peak_error(result["m"]["Ey_f"][:, 0, 0], field(result["m"]["x"])) < 0.005
    assert peak_error(result["p0"]["Ey_f"][:, None], field(11.7)) < 0.005


def test_ring_resonances(fdtd, figure):
    """The geometry of Meep's tutorial, against the roots of the Bessel functions."""
    disc = dict(shape="cylinder", center=(0, 0, 0))
    result = fdtd.run(
        dict(
            units="um",
            band=dict(min=30e12, max=60e12),
            domain=dict(min=(-6, 0, 0), max=(6, 6, 0), cell=0.05),
            boundaries=dict(y_min="pmc", pml_cells=20),
            materials=[dict(name="m", index=3.4)],
            objects=[
                dict(**disc, radius=2, material="m"),
                dict(**disc, radius=1, material="vacuum"),
            ],
            sources=[dipole((1.1, 0, 0))],
            monitors=[monitor("resonances", position=(1.1, 0, 0))],
        )
    )
    found, frequency = result["m"], np.array([35.4330e12, 44.1987e12, 52.6973e12])
    nearest = abs(found["frequency"][:, None] - frequency).argmin(0)
    figure("Ring: frequencies", abs(found["frequency"][nearest] / frequency - 1).max(), 1e-3)
    figure("Ring: Q", abs(found["Q"][nearest] / [77.26, 343.9, 1634] - 1).max(), 0.03)
    assert (found["error"][nearest] < 1e-4).all()
    assert result["run"]["steps"] * result["run"]["dt"] < 1634 / 52.7e12 / np.pi
