"""Reflection, as the difference from a domain too large for an echo to return in time."""

import numpy as np
import pytest
from harness import band, box, dipole, domain, peak_error, probes

FACE_EDGE_CORNER = [(10, 0, 0), (10, 10, 0), (10, 10, 10), (-10, -10, -10), (0, 1, -10)]


def reflections(fdtd, **more):
    scene = dict(
        band=band(20, 50),
        stop=dict(steps=290),
        sources=[dipole((0, 0, 1), (1, 2, 2), waveform=dict(type="pulse", width=4.5e-8))],
        monitors=probes(FACE_EDGE_CORNER),
        **more,
    )
    small, large = (fdtd.run({**scene, "domain": domain(-n, n)}) for n in (12, 60))
    names = [f"p{n}" for n in range(len(FACE_EDGE_CORNER))]
    return 20 * np.log10([peak_error(small.signals(name), large.signals(name)) for name in names])


@pytest.mark.parametrize("order", [4, 2])
def test_face_edge_and_corner(fdtd, figure, order):
    worst = reflections(fdtd, solver=dict(order=order)).max()
    figure(f"PML reflection at order {order} (dB)", worst, -80)


def test_half_space_running_into_the_layer(fdtd, figure):
    ground = box((-99, -99, -99), (99, 99, -2.3), "soil")
    worst = reflections(fdtd, materials=[dict(name="soil", eps=4)], objects=[ground]).max()
    figure("PML reflection with a half-space (dB)", worst, -60)
