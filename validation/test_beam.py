"""Gaussian beams, against the paraxial form."""

import numpy as np
import pytest
from exact import C0, ETA0
from harness import band, domain, monitor, peak_error


def beam(direction, polarization, focus, waist):
    return dict(
        type="beam", direction=direction, polarization=polarization, focus=focus, waist=waist
    )


@pytest.mark.parametrize("degrees", [0, 30])
@pytest.mark.parametrize("in_plane", [False, True])
@pytest.mark.parametrize("waveform", ["pulse", "sine"])
def test_in_two_dimensions(fdtd, degrees, in_plane, waveform):
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    direction, across, waist = np.array([sin, 0, -cos]), np.array([cos, 0, sin]), 30
    polarization = across if in_plane else np.array([0, 1, 0])
    source = beam(direction, polarization, (3, 0, -5), waist)
    result = fdtd.run(
        dict(
            band=band(10, 14, 3),
            domain=domain((-120, 0, -40), (120, 0, 30)),
            sources=[dict(**source, amplitude=2, waveform=waveform)],
            monitors=[
                monitor("field", stride=5),
                monitor("flux", "flux", min=(-120, 0, 0), max=(120, 0, 0)),
            ],
        )
    )
    found = result["m"]
    x, z, k = found["x"] - 3, found["z"][:, None] + 5, 2 * np.pi * found["f"][:, None, None] / C0
    along, beside = sin * x - cos * z, cos * x + sin * z
    spread = 1 + 2j * along / (k * waist**2)
    expected = 2 / np.sqrt(spread) * np.exp(1j * k * along - beside**2 / (waist**2 * spread))
    assert peak_error(result.spectra("m")[:, :, 0] @ polarization, expected) < 0.01
    power = 4 / (2 * ETA0) * waist * np.sqrt(np.pi / 2)
    assert abs(-result["flux"]["power"] / power - 1).max() < 0.01


def test_on_two_mirrors_it_is_the_same_beam(fdtd, figure):
    def run(low, boundaries):
        return fdtd.run(
            dict(
                band=band(10, 13, 2),
                domain=domain((low, low, -8), (27, 27, 8)),
                boundaries=boundaries,
                stop=dict(steps=500),
                sources=[beam((0, 0, 1), (1, 0, 0), (0, 0, 2), 11)],
                monitors=[monitor("field", min=(-20, -20, 2), max=(20, 20, 2), stride=2)],
            )
        )

    whole, quarter = run(-27, {}), run(0, dict(x_min="pec", y_min="pmc"))
    figure("Beam on two mirrors", peak_error(quarter.spectra("m"), whole.spectra("m")), 1e-4)
    x = whole["m"]["x"]
    gaussian = np.exp(-(x**2 + x[:, None] ** 2) / 11**2)
    figure("Beam at its focus", peak_error(whole["m"]["Ex_f"][:, 0], gaussian), 0.01)
