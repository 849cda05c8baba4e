"""Scenes of which mirrors leave only a part to step. The results must be those of the whole."""

import numpy as np
import pytest
from exact import C0
from guide_scenes import mode, slab
from harness import (
    band,
    box,
    dipole,
    domain,
    load,
    monitor,
    plane_wave,
    probes,
    sphere,
    wire,
)
from shape_scenes import KINDS, random_medium, random_shape
from test_ranks import assert_same_results, over
from trials.scatterers import sphere_sections
from trials.trial import rms_error

GLASS = [dict(name="glass", eps=2.5, sigma=2e-5)]


def copies(result):
    return result["run"]["cells"] / result["run"]["stepped_cells"]


def assert_as_if_whole(fdtd, scene, expected_copies, limit=1e-4):
    folded, whole = fdtd.run(scene), fdtd.run(scene, "--set=solver.symmetry=false")
    assert (copies(folded), copies(whole)) == (expected_copies, 1)
    for path in whole.folder.rglob("[!.]*.h5"):
        found, expected = load(folded.folder / path.relative_to(whole.folder)), load(path)
        assert found.keys() == expected.keys()
        for name in expected if path.stem != "run" else ():
            if name.endswith(("_re", "_im")) or isinstance(expected[name], str):
                continue
            # What vanishes by symmetry is judged against the rest of its kind.
            kind = [v for k, v in expected.items() if k[0] == name[0] and not isinstance(v, str)]
            kind = [v for v in kind if np.shape(v) == np.shape(expected[name])]
            size = max(np.nanmax(np.abs(v), initial=0) for v in kind)
            size = 1 if name in ("reciprocity", "balance") else size
            np.testing.assert_allclose(
                found[name], expected[name], 0, limit * size, err_msg=f"{path.stem}/{name}"
            )


def mirrored(shape, flip):
    """The image of a shape, where flip has -1 on the mirror's axis."""
    image = dict(shape)
    if "min" in shape:
        image["min"], image["max"] = np.sort([shape["min"] * flip, shape["max"] * flip], axis=0)
    for key in {"center", "axis"} & shape.keys():
        image[key] = shape[key] * flip
    if "vertices" in shape:
        image["vertices"] = shape["vertices"] * flip[:2]
    if "rotate" in shape:
        image["rotate"] = dict(shape["rotate"], axis=-flip * shape["rotate"]["axis"])
    return image


def mirrored_scene(seed, kind):
    """Shapes that cross a mirror, with their images, between walls, in a PML or in a lattice."""
    rng = np.random.default_rng([seed, len(kind)])
    half, flip = np.array([9, 8, 10]), np.roll([-1, 1, 1], seed)
    objects = []
    for n in range(3):
        metal = kind == "metal" and n > 0
        shape = random_shape(rng, np.array([6, 5, 6]), "pec" if metal else f"m{n}", None)
        objects += [shape, mirrored(shape, flip)]
    place, way, parity = rng.uniform(0.93, 0.97, 3) * -half, rng.normal(size=3), rng.choice([-1, 1])
    pulse = dict(type="pulse", frequency=C0 / 30, width=8 / C0, peak=30 / C0)
    cells = dict(domain(-half, half), grading="never")
    if rng.random() < 0.4:
        cells = dict(domain(-half, half), refine=[dict(min=[-2] * 3, max=[2] * 3, cell=0.7)])
    return dict(
        band=band(30, 60),
        domain=cells,
        boundaries={a: rng.choice(["pec", "pmc", "periodic", "pml"]) for a in "xyz"},
        solver=dict(precision="double"),
        stop=dict(steps=300),
        materials=[
            random_medium(rng, f"m{n}", "clear" if n or kind == "metal" else kind) for n in range(3)
        ],
        objects=objects,
        sources=[
            dipole(place, way, waveform=pulse),
            dipole(place * flip, parity * flip * way, waveform=pulse),
        ],
        monitors=[monitor("energy", every=10), *probes([place * rng.permutation([1, -1, -1])])],
    )


@pytest.mark.parametrize("kind", [*KINDS, "metal"])
@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(s, marks=pytest.mark.long) for s in range(3, 30))]
)
def test_random_shapes_with_their_images(fdtd, seed, kind):
    """Where a surface meets its image, the cells differ by a part of their own error."""
    assert_as_if_whole(fdtd, mirrored_scene(seed, kind), 2, 0.03)


def every_monitor():
    return [
        monitor("field", "cut", min=(-9, -9, 6), max=(9, 9, 6)),
        monitor("flux", "out", min=(-7, -6, -7), max=(8, 8, 7)),
        monitor("flux", "aside", min=(6, 1, -3), max=(6, 7, 5)),
        monitor("far_field", "far", theta=dict(min=0.3, max=2, points=3), phi=0.4),
        monitor("snapshot", "movie", min=(-9, -9, -7), max=(9, 9, -7), every=50),
        monitor("absorption", "heat"),
        monitor("energy", "energy", every=10),
        *probes([(7.3, 6.1, 5.2), (-7.3, 6.1, 0)]),
    ]


def block(**more):
    scene = dict(
        band=band(20, 40, 3),
        domain=domain(-10, 10),
        boundaries=dict(pml_cells=6),
        stop=dict(steps=120),
        materials=GLASS,
        objects=[box((-2.3, -3, -1), (2.3, 3, 2.4), "glass")],
        monitors=every_monitor(),
    )
    return scene | more


SOURCES = dict(
    dipole=[dipole((0, 0, -2.3), (1, 0, 0))],
    pair=[dipole((1.2, 0, -2), (1, 0, 1)), dipole((-1.2, 0, -2), (1, 0, -1))],
    wave=[plane_wave()],
    beam=[dict(plane_wave(), type="beam", focus=(0, 0, 0), waist=30)],
)


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_with_every_monitor(fdtd, name):
    scene = block(sources=SOURCES[name])
    scene["monitors"] = [m for m in scene["monitors"] if (name, m["name"]) != ("beam", "far")]
    assert_as_if_whole(fdtd, scene, 4)


def test_a_slanted_wave_keeps_the_mirror_of_its_plane_of_incidence(fdtd):
    wave = plane_wave((0.6, 0, 0.8), (0, 1, 0), min=(-7, -7, -7), max=(7, 7, 10))
    assert_as_if_whole(fdtd, block(sources=[wave], monitors=probes([(1, 2, 5)])), 2)


def test_a_port_across_one_mirror_and_in_two_others(fdtd):
    arms = [box((-1, 0, s), (1, 0, 4 * s), "pec") for s in (1, -1)]
    arms[1]["min"], arms[1]["max"] = (-1, 0, -4), (1, 0, -1)
    port = dict(type="lumped", min=(-1, 0, -1), max=(1, 0, 1), direction="z")
    loads = [dict(min=(x, 0, -1), max=(x, 0, 1), direction="z", resistance=90) for x in (-3, 3)]
    scene = block(objects=arms, ports=[port], lumped=loads)
    scene["monitors"] = [m for m in scene["monitors"] if m["name"] in ("far", "energy")]
    assert_as_if_whole(fdtd, scene, 8)


@pytest.mark.parametrize("polarization", ["y", "z"])
def test_even_and_odd_modes(fdtd, polarization):
    scene = slab(polarization=polarization) | dict(stop=dict(steps=1500))
    assert_as_if_whole(fdtd, scene, 2)


def test_a_lattice_has_a_second_mirror_in_its_faces(fdtd):
    posts = [box((x, -3, 0), (x + 4, 3, 3), "glass") for x in (-10, 6)]
    scene = block(boundaries=dict(x="periodic", y="periodic"), sources=[plane_wave()])
    scene["band"] = band(15, 30, 3)
    scene["objects"] += posts
    scene["monitors"] = [monitor("diffraction"), *every_monitor()[:1]]
    assert_as_if_whole(fdtd, scene, 4)


UNEVEN = dict(
    shifted=dict(objects=[box((-2.3, -3, -1), (2.31, 3.01, 2), "glass")]),
    circular=dict(sources=[plane_wave(ellipticity=1)]),
    diagonal=dict(sources=[plane_wave(polarization=(1, 1, 0))]),
    delayed=dict(sources=[dipole((2, 2, -4), delay=1 / C0), dipole((-2, 2, -4))]),
    phased=dict(sources=[dipole((2, 2, -4), phase=1), dipole((-2, 2, -4))]),
    doubled=dict(sources=[dipole((x, 2, -4)) for x in (2, 2, -2)]),
    wrapped=dict(
        boundaries=dict(x="periodic", y="periodic"),
        objects=[box((-13, 1, 0), (-8, 3, 3), "glass"), box((8, 1, 0), (10, 3, 3), "glass")],
    ),
    wired=dict(objects=[wire((-4, 1, 0), (0, 3, 2), 0.01), wire((0, 3, 2), (4, 1, 1), 0.01)]),
)


@pytest.mark.parametrize("name", UNEVEN)
def test_what_is_nearly_its_own_image_is_stepped_whole(fdtd, name):
    scene = block(sources=[plane_wave()], monitors=[]) | UNEVEN[name]
    assert "Halved" not in fdtd.call("check", fdtd.write(scene))


def test_modes_of_both_parities_are_stepped_whole(fdtd):
    scene = slab(width=0.8, polarization="z")
    assert "Halved by a PMC mirror at y = 0 um" in fdtd.call("check", fdtd.write(scene))
    scene["ports"][1] = mode(1, "-x", polarization="z", mode=2)
    assert "Halved" not in fdtd.call("check", fdtd.write(scene))


def test_a_sphere_at_a_mirrors_corner_is_as_accurate(fdtd):
    """Against Mie's series. The default grid takes an even number of cells for the mirrors."""
    scene = dict(
        band=dict(min=C0 / 9, max=C0 / 5.5, points=30),
        domain=dict(min=[-1.95] * 3, max=[1.95] * 3),
        materials=[dict(name="silicon", index=3.48)],
        objects=[sphere((0, 0, 0), 1, "silicon")],
        sources=[plane_wave()],
        monitors=[monitor("cross_section")],
    )
    result = fdtd.run(scene)
    found = result["m"]
    right = sphere_sections(2 * np.pi * found["f"] / C0, 1, np.full(30, 3.48 + 0j))
    assert copies(result) == 4
    assert rms_error(found["scattering"], right["scattering"], 0) < 0.01


@pytest.mark.host
def test_ranks_change_no_bit(fdtd):
    scene = block(sources=[dipole((0, 0, 0))], objects=[box((-2, -3, -1), (2, 3, 1), "glass")])
    expected = fdtd.run(scene)
    assert copies(expected) == 8
    assert_same_results(fdtd.run(scene, **over(2)), expected)
