"""Seeded random scenes, in cells of about one metre."""

import numpy as np
from harness import band, box, dipole, domain, probes, sphere


def random_objects(rng, size, materials, count):
    """Metal stays in the upper part of x, clear of sources and probes."""
    objects = []
    for _ in range(count):
        material = str(rng.choice(materials))
        center, reach = rng.uniform(0, 1, 3) * size, rng.uniform(1.2, 4.5, 3)
        if material == "pec":
            reach = np.minimum(reach, 2.5)
            center[0] = max(center[0], size[0] / 3 + 4.5)
        shape = rng.integers(4)
        if shape == 0:
            objects.append(sphere(center, reach[0], material))
        elif shape == 1:
            axis = rng.normal(size=3) if rng.random() < 0.7 else np.eye(3)[rng.integers(3)]
            cylinder = dict(shape="cylinder", axis=axis, height=2 * reach[1])
            objects.append({**sphere(center, reach[0], material), **cylinder})
        else:
            if shape == 3 and material == "pec":
                reach[rng.integers(3)] = 0
            objects.append(box(center - reach, center + reach, material))
    return objects


def random_scene(seed, size, faces, lossy, steps, **solver):
    rng, size = np.random.default_rng(seed), np.array(size)
    materials = [
        dict(name="dense", eps=100),
        dict(name="glass", eps=rng.uniform(1.5, 15)),
        dict(name="magnetic", eps=rng.uniform(1, 30), mu=rng.uniform(1, 3)),
        dict(name="other", eps=rng.uniform(1, 80), sigma=10 ** rng.uniform(-5, -1) * lossy),
    ]
    names = (
        [material["name"] for material in materials]
        + ["vacuum"]
        + ["pec"] * (2 if size[0] > 11 else 0)
    )
    boundaries = dict(pml_cells=rng.integers(3, 9))
    for axis in "xyz":
        pair = rng.choice(faces, 2)
        pair = ["periodic"] * 2 if "periodic" in pair else pair
        boundaries.update({f"{axis}_min": str(pair[0]), f"{axis}_max": str(pair[1])})
    clear = size * [1 / 3, 1, 1]
    places = rng.uniform(0.1, 0.9, (5, 3)) * clear
    return dict(
        band=band(45, 200),
        domain=domain(0, size, [1, *rng.uniform(0.85, 1.15, 2)] if seed % 2 else 1),
        boundaries=boundaries,
        solver=solver,
        stop=dict(steps=steps),
        materials=materials,
        objects=random_objects(rng, size, names, 10),
        sources=[
            dipole(place, rng.normal(size=3), waveform=dict(type="pulse", width=1e-8))
            for place in places[:2]
        ],
        monitors=probes(places[2:]),
    )


def ragged_scene(seed, size, **solver):
    """Every kind of face, material and monitor."""
    scene = random_scene(
        seed, size, ["pml", "pml", "pml", "pec", "pmc", "periodic"], True, 90, **solver
    )
    scene["monitors"] += [
        dict(type="snapshot", name="all", every=90),
        dict(type="energy", name="energy", every=30),
    ]
    return scene


RAGGED_SIZES = [
    (13, 9, 11),
    (70, 23, 9),
    (1, 14, 17),
    (19, 1, 12),
    (21, 13, 1),
    (1, 1, 1),
    (131, 37, 0),
    (0, 17, 45),
    (33, 0, 0),
    (17, 41, 75),
    (2, 3, 66),
    (141, 5, 7),
]
