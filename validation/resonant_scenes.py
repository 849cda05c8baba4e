"""Random scenes that ring, with a Q from 10 to 1e6. Some also have a late echo."""

import numpy as np
from harness import band, box, dipole, domain, monitor, plane_wave, probes


def cavity(rng):
    """Between two quarter-wave stacks for 80 m, seen from inside and from both sides. A far mirror
    may send back what got through."""
    thickness, pairs = int(rng.choice([5, 6, 7, 8])), int(rng.integers(1, 6))
    mirror = [thickness, 20] * pairs
    edges = np.cumsum([0, *mirror[:-1], 40 * int(rng.integers(1, 4)), *mirror[:-1]])
    echo = rng.random() < 0.4
    end = edges[-1] + (int(rng.integers(500, 3000)) if echo else 20)
    spread = 10 ** rng.uniform(-3, -0.7)
    return dict(
        band=band(80 * (1 - spread), 80 * (1 + spread), int(rng.integers(5, 200))),
        domain=domain((-30, 0, 0), (end, 0, 0)),
        boundaries=dict(x_max="pec" if echo else "pml"),
        materials=[dict(name="dense", eps=(20 / thickness) ** 2)],
        objects=[box((a, 0, 0), (b, 0, 0), "dense") for a, b in edges.reshape(-1, 2)],
        sources=[dipole((-20, 0, 0))],
        monitors=probes([(-10, 0, 0), (edges[2 * pairs - 1] + 17, 0, 0), (edges[-1] + 9, 0, 0)]),
    )


def disc(rng):
    """Whispering-gallery modes in 2D. An open channel beside it may hold a wall far away."""
    radius, echo = rng.uniform(7, 15), rng.random() < 0.3
    half = int(radius) + 6
    far = int(rng.integers(60, 150)) if echo else half
    wall = [box((far - 4, -half, 0), (far - 2, half, 0), "pec")] * echo
    shape = dict(shape="cylinder", center=(0, 0, 0), radius=radius, height=1, material="dense")
    return dict(
        band=band(24, 24 * rng.uniform(1.02, 1.5), int(rng.integers(5, 60))),
        domain=domain((-half, -half, 0), (far, half, 0)),
        materials=[dict(name="dense", index=rng.uniform(2, 3.2))],
        objects=[shape, *wall],
        sources=[dipole((radius * rng.uniform(0.7, 1.2), 1, 0), [(0, 0, 1), (0, 1, 0)][echo])],
        monitors=[
            monitor("field", min=(-half, -half, 0), max=(half, half, 0), stride=3),
            *probes([(-half + 2, 3, 0)]),
        ],
    )


def guided(rng):
    """A faint grating couples a plane wave to the modes of a slab."""
    eps, thickness = rng.uniform(3, 5), int(rng.integers(3, 7))
    bar = dict(name="bar", eps=eps + 10 ** rng.uniform(-1.5, 0.5))
    return dict(
        band=band(14, 22, int(rng.integers(20, 200))),
        domain=domain((0, 0, -8), (10, 0, 14)),
        boundaries=dict(x="periodic"),
        materials=[dict(name="slab", eps=eps), bar],
        objects=[
            box((0, 0, 0), (10, 0, thickness), "slab"),
            box((2, 0, 0), (7, 0, thickness), "bar"),
        ],
        sources=[plane_wave(polarization=[(1, 0, 0), (0, 1, 0)][rng.integers(2)])],
        monitors=[monitor("field", min=(0, 0, 12), max=(10, 0, 12)), *probes([(3, 0, -5)])],
    )


def housing(rng):
    """A closed metal box in 3D, which loses its energy only to two ports."""
    size = rng.integers(8, 15, 3)
    feet = [(*rng.integers(2, size[:2] - 1), z) for z in (0, size[2] - 1)]
    return dict(
        band=band(12, 24, int(rng.integers(20, 200))),
        domain=domain((0, 0, 0), tuple(size)),
        boundaries=dict(all="pec"),
        ports=[
            dict(type="lumped", min=foot, max=np.add(foot, (0, 0, 1)), direction="z")
            for foot in feet
        ],
    )


FAMILIES = (cavity, disc, guided, housing)


def resonant_scene(seed):
    return FAMILIES[seed % len(FAMILIES)](np.random.default_rng(seed))
