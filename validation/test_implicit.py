"""Fine cells that are stepped implicitly, and so do not set the time step."""

import re

import numpy as np
import pytest
from exact import stack
from harness import C0, E, H, band, box, dipole, domain, monitor, plane_wave, prism, probes, sphere
from test_checkpoints import advance, assert_same_files
from test_ranks import assert_same_results, over

LONG = pytest.mark.long


def cases(quick, more):
    return [*range(quick), *(pytest.param(n, marks=LONG) for n in range(quick, more))]


def solved(scene, implicit, **more):
    return dict(scene, solver=dict(scene.get("solver", {}), implicit=implicit, **more))


def time_step(fdtd, scene):
    """And whether some cells are implicit."""
    printed = fdtd.call("check", fdtd.write(scene))
    return float(re.search(r"time step (\S+) s", printed).group(1)), "are implicit" in printed


def random_slab(seed, faces, size=(9, 10, 8), lossy=False, longest=40):
    """Fine cells across a random axis, on a wall or clear of it, with a film, a block, a slanted
    sheet and a ball of metal in them. One seed in four is 2D."""
    rng = np.random.default_rng(seed)
    w, size = seed % 3, np.array(size, float)
    p, q = (w + 1) % 3, (w + 2) % 3
    boundaries = {axis: str(rng.choice(faces)) for axis in "xyz"}
    mirrored = boundaries["xyz"[w]] in ("pec", "pmc")
    size[w] += 0 if mirrored else 12
    thickness = rng.uniform(0.2, 0.5)
    level = rng.choice([0, size[w] - thickness, 3]) if mirrored else size[w] / 2
    size[q] *= seed % 4 != 3

    def corner(along, first, second):
        return np.roll([along, first, second], w)

    def between(first, second, low, high, material):
        ends = corner(level + low * thickness, *first), corner(level + high * thickness, *second)
        return box(*ends, material)

    metal = "copper" if lossy else "pec"
    film = dict(name="film", eps=rng.uniform(1.5, 6), mu=rng.choice([1, 1.5]))
    if lossy:
        film.update(sigma=1e-4, debye=dict(delta=1, tau=5 / C0))
    objects = [between((0, 0), size[[p, q]], 0, 0.5, "film"), between((1, 1), (3, 4), 0, 1, metal)]
    if size[q]:
        outline = np.array([(0, 0), (3.5, 0.7), (2.9, 4), (-0.4, 3.1)]) + rng.uniform(-0.2, 0.2, 2)
        sheet = prism(outline, 0, metal, corner(level + thickness / 2, 4.4, 4))
        objects += [dict(sheet, axis="xyz"[w]), sphere(corner(level + 1, 6, 2), 1.7, "pec")]
    else:
        objects[1] = between((1, 0), (3, 0), 0, 1, metal)
    grid = domain(0, size)
    fine = corner(thickness / rng.integers(4, 12), 0, 0)
    reach = between((0, 0), size[[p, q]], 0, 1, "")
    grid["refine"] = [dict(min=reach["min"], max=reach["max"], cell=fine)]
    places = [
        corner(level + 0.7 * thickness, 4, size[q] * 0.1),
        corner(size[w] * 0.55, size[p] * 0.9, size[q] * 0.9),
    ]
    return dict(
        band=band(longest / 2, longest),
        domain=grid,
        boundaries=dict(boundaries, pml_cells=6),
        solver=dict(implicit="always"),
        materials=[film],
        objects=objects,
        sources=[dipole(places[1], rng.normal(size=3))],
        monitors=probes(places),
    )


def stirred(seed, faces, steps, **more):
    """With a band that lets the step be as long as the explicit cells allow, and a pulse of a few
    steps among the implicit ones, which excites every mode of the grid."""
    scene = random_slab(seed, faces, longest=400, **more)
    pulse = dict(type="gaussian", frequency=C0 / 1.2, width=0.3 / C0)
    scene["sources"] = [
        dipole(probe["position"], (1, 0.7, -0.8), waveform=pulse) for probe in scene["monitors"]
    ]
    scene["monitors"].append(monitor("energy", "energy", every=steps // 500))
    return dict(scene, stop=dict(steps=steps))


def thin_board(width, height, length, port, lossy=True):
    """A wide microstrip on a thin laminate, which only the height of the cells must resolve."""
    ends = [(0, "x"), (length, "-x")]
    ports = [
        dict(type="mode", position=x, direction=way, drive=x == 0)
        if port == "mode"
        else dict(
            type="lumped",
            min=(x, -width / 2, 0),
            max=(x, width / 2, height),
            direction="z",
            impedance=10,
            drive=x == 0,
        )
        for x, way in ends
    ]
    margin = 0 if port == "mode" else 3
    low, high = (-margin, -6, 0), (length + margin, 6, 4)
    return dict(
        units="mm",
        band=dict(min=1e9, max=5e9, points=5),
        domain=dict(min=low, max=high),
        boundaries=dict(z_min="pec"),
        materials=[dict(name="laminate", eps=3.5, **(dict(tan_delta=0.02) if lossy else {}))],
        objects=[
            box(low, (*high[:2], height), "laminate"),
            box((0, -width / 2, height), (length, width / 2, height), "copper" if lossy else "pec"),
        ],
        ports=ports,
    )
