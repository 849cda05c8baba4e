"""Small results of every kind, each with a closed form, for the tests of what reads them."""

import numpy as np
from harness import C0, band, box, dipole, domain, monitor, plane_wave, sphere
from scipy.constants import mu_0

ETA = mu_0 * C0

# A sheet of current at z = 0, which sends Ex = -ETA / 2 each way.
SHEET = dict(
    band=band(20, 60, 9),
    domain=domain((0, 0, -30), (0, 0, 30)),
    params=dict(z=10, current=1),
    sources=[
        dipole(
            (0, 0, 0),
            "x",
            amplitude="current",
            waveform=dict(type="pulse", frequency=1e7, width=6e-8, peak=3e-7),
        )
    ],
    monitors=[
        monitor("probe", "rx", position=(0, 0, "z"), fields=["Ex", "Hy"]),
        monitor("field", "rx_line", fields=["Ex"], min=(0, 0, 6), max=(0, 0, 30)),
        monitor("snapshot", "a-movie", fields=["Ex"], every=25),
        monitor("flux", "through", min=(0, 0, 20), max=(0, 0, 20)),
        monitor("energy", "stored"),
    ],
)


def sheet_signal(t, z):
    late = t - abs(z) / C0 - 3e-7
    return -ETA / 2 * np.sin(2 * np.pi * 1e7 * late) * np.exp(-((late / 6e-8) ** 2))


def sheet_phasor(f, z):
    return -ETA / 2 * np.exp(2j * np.pi * f / C0 * abs(z))


FILM = dict(
    units="nm",
    params=dict(d=100, n=2),
    sweep=dict(d=[60, 100, 140], n=[1.5, 2]),
    band=dict(wavelengths=[500, 800], points=7),
    domain=dict(min=(0, 0, -50), max=(0, 0, 200), cells_per_wavelength=30),
    materials=[dict(name="glass", index="n")],
    objects=[box((0, 0, 0), (0, 0, "d"), "glass")],
    sources=[plane_wave()],
    monitors=[
        monitor("diffraction", "film"),
        monitor("probe", "film_back", position=(0, 0, 180), fields=["Ex"]),
    ],
)


def film_reflectance(wavelength, thickness, index):
    """Airy's formula."""
    swing = ((index**2 - 1) / (2 * index) * np.sin(2 * np.pi * index * thickness / wavelength)) ** 2
    return swing / (1 + swing)


# A line current beside a rod, in a half of the plane, with a mirror for the other.
ROD = dict(
    units="mm",
    band=dict(min=1e10, max=2e10, points=3),
    domain=domain((-14, 0, 0), (14, 10, 0)),
    boundaries=dict(y_min="pmc"),
    materials=[dict(name="glass", eps=2)],
    objects=[sphere((4, 0, 0), 5, "glass")],
    sources=[dipole((-7, 0, 0))],
    monitors=[
        monitor("field", "near", fields=["Ez"], min=(-14, -10, 0)),
        monitor("snapshot", "movie", fields=["Ez"], every=50),
        monitor("far_field", "pattern"),
    ],
    stop=dict(steps=300),
)

# Parallel plates of 50 ohms, 2 m long, between a port of 50 ohms and one of 150.
PLATES = dict(
    band=band(8, 40, 5),
    domain=domain(0, (2, 0.1 * ETA / 50, 0.1), (0.1, 1, 0.1)),
    boundaries=dict(all="pmc", z="pec"),
    ports=[
        dict(type="lumped", min=(x, 0, 0), max=(x, 0.1 * ETA / 50, 0.1), direction="z", impedance=z)
        for x, z in ((0, 50), (2, 150))
    ],
)


def plates_matrix(f):
    """[f][out][in]"""
    delay = np.exp(2j * np.pi * f / C0 * 2)
    through = np.sqrt(0.75) * delay
    return np.moveaxis([[0.5 * delay**2, through], [through, -0.5 + 0 * f]], 2, 0)


# Two metal walls, 30 mm apart, with a mode port at each end.
GUIDE = dict(
    units="mm",
    params=dict(a=30),
    band=dict(min=7e9, max=9e9, points=3),
    domain=dict(min=(0, 0, 0), max=(20, "a", 0), cell=2),
    boundaries=dict(y="pec"),
    ports=[
        dict(type="mode", position=0, direction="x", polarization="z"),
        dict(type="mode", position=20, direction="-x", polarization="z", drive=0),
    ],
    monitors=[monitor("mode", "te", position=10, direction="x", polarization="z")],
)


def guide_index(f, width=0.03):
    return np.sqrt(1 - (C0 / (2 * width * f)) ** 2)
