"""The cells that the solver chooses are fine enough for strong contrasts and long paths."""

import numpy as np
import pytest
from exact import stack
from harness import band, box, monitor, plane_wave, probes
from scipy.constants import c as C0


def test_the_fringes_of_a_silicon_etalon(fdtd, figure):
    index = 3.42
    scene = dict(
        band=dict(wavelengths=(0.9, 1.1), points=41),
        domain=dict(min=(-1, 0, 0), max=(4, 0, 0)),
        materials=[dict(name="m", index=index)],
        objects=[box((0, -1, -1), (3, 1, 1), "m")],
        sources=[plane_wave((1, 0, 0), (0, 0, 1))],
        monitors=[monitor("diffraction")],
    )
    found = fdtd.run(scene)["m"]
    exact = stack(found["f"], 0, "s", (1, 1), [(3, index**2)])[1]
    figure("A thick silicon film's R and T", abs(found["T"] - exact).max(), 0.01)


@pytest.mark.long
@pytest.mark.parametrize(("cells", "limit"), [({}, 0.004), (dict(cells_per_wavelength=24), 5e-4)])
def test_fresnel_at_eighty_degrees(fdtd, cells, limit):
    """From air to an index of 3.5, in p polarisation, R is 0.0504."""
    cos, sin = np.cos(np.radians(80)), np.sin(np.radians(80))
    scene = dict(
        band=dict(wavelengths=(0.4, 0.8), points=3),
        domain=dict(min=(-1, 0, 0), max=(1, 0, 0), **cells),
        materials=[dict(name="m", index=3.5)],
        objects=[box((0, -1, -1), (2, 1, 1), "m")],
        sources=[plane_wave((cos, sin, 0), (-sin, cos, 0))],
        monitors=[monitor("diffraction")],
    )
    found = fdtd.run(scene)["m"]
    np.testing.assert_allclose(found["R"], 0.0504, atol=limit)
    np.testing.assert_allclose(found["R"] + found["T"], 1, atol=1e-3)


def test_a_long_path_keeps_its_phase(fdtd, figure):
    scene = dict(
        band=band(1, 1.5, 3),
        domain=dict(min=(-1, 0, 0), max=(151, 0, 0)),
        sources=[plane_wave((1, 0, 0), (0, 0, 1))],
        materials=[dict(name="m", index=1.01)],
        objects=[box((0, -1, -1), (150, 1, 1), "m")],
        monitors=probes([(150.5, 0, 0)]),
    )
    found = fdtd.run(scene)["p0"]
    k = 2 * np.pi * found["f"] / C0
    exact = stack(found["f"], 0, "s", (1, 1), [(150, 1.01**2)], through=True) * np.exp(0.5j * k)
    figure("Phase after 150 wavelengths", abs(np.angle(found["Ez_f"] / exact)).max(), 0.015)
