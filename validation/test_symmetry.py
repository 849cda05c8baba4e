"""Ports whose rounds a symmetry gives. The results must be those of stepping every port."""

import re

import h5py
import meshes
import numpy as np
import pytest
from guide_scenes import hollow, mode
from harness import band, box, domain, load, monitor, prism, sphere
from library import Plan, Simulation

MATERIALS = [dict(name="a", eps=3), dict(name="b", eps=2, sigma=1e-3)]


def post(x, y, direction="z", **more):
    return dict(type="lumped", min=(x, y, -1), max=(x, y, 1), direction=direction, **more)


def plates(*objects, **more):
    """Four posts between two plates, on the corners of a square. One is upside down."""
    scene = dict(
        band=band(25, 50, 3),
        domain=domain((-7, -7, -3), (7, 7, 5)),
        boundaries=dict(pml_cells=5),
        materials=MATERIALS,
        objects=[*(box((-4, -4, z), (4, 4, z), "pec") for z in (-1, 1)), *objects],
        ports=[post(2, 2), post(-2, 2), post(2, -2, "-z"), post(-2, -2)],
        stop=dict(steps=150),
    )
    return scene | more


def rounds(fdtd, scene):
    return int(re.search(r"Rounds: (\d+)", fdtd.call("check", fdtd.write(scene)))[1])


def assert_as_if_stepped(fdtd, scene, expected_rounds):
    mapped, stepped = fdtd.run(scene), fdtd.run(scene, "--set=solver.symmetry=false")
    assert mapped["run"]["rounds"] == expected_rounds < stepped["run"]["rounds"]
    names = [sorted(p.name for p in r.folder.glob("[!.]*")) for r in (mapped, stepped)]
    assert names[0] == names[1]
    for path in stepped.folder.glob("[!.]*.h5"):
        found, expected = load(mapped.folder / path.name), load(path)
        assert found.keys() == expected.keys()
        for name in expected if path.stem != "run" else ():
            if name.endswith(("_re", "_im")):
                continue
            # Components that vanish by symmetry are judged against the others of their field.
            field = [v for k, v in expected.items() if k[0] == name[0] and len(k) == len(name)]
            size = max(np.nanmax(abs(v), initial=0) for v in field)
            limit = 1e-3 * (1 if name in ("reciprocity", "balance") else size)
            np.testing.assert_allclose(found[name], expected[name], 0, limit, err_msg=name)


def test_four_lumped_ports_take_one_round_with_all_their_monitors(fdtd):
    corners = [(3.3 * x, 3.3 * y, 0.4) for x in (-1, 1) for y in (-1, 1)]
    monitors = [
        monitor("far_field", "far", theta=dict(min=0.3, max=2, points=3), phi=0.4),
        monitor("field", "cut", min=(-5, -5, 5), max=(5, 5, 5), fields=["Ex", "Ey", "Hz"]),
        monitor("field", "other", min=(-5, -5, 5), max=(5, 5, 5), fields=["Ez", "Hx", "Hy"]),
        *(
            monitor("flux", f"side{n}", min=(x, -3, -2), max=(x, 3, 2))
            for n, x in enumerate((-5, 5))
        ),
        *(monitor("probe", f"p{n}", position=at) for n, at in enumerate(corners)),
        monitor("energy", every=10),
    ]
    assert_as_if_stepped(fdtd, plates(sphere((0, 0, 2), 1.3, "a"), monitors=monitors), 1)


def test_a_spectrum_that_is_finished_from_its_ring_down_is_mapped_too(fdtd):
    scene = hollow() | dict(materials=MATERIALS, objects=[box((12, 0, 0), (18, 9, 11), "a")])
    scene["monitors"] = [monitor("field", min=(0, 0, 5), max=(30, 22.86, 5), fields=["Ez"])]
    assert_as_if_stepped(fdtd, scene, 1)


def test_a_pinwheel_has_turns_and_no_mirror(fdtd):
    blade = np.array([(1, 0.5), (3.6, 0.7), (2.8, 1.6)])
    blades = [blade @ np.linalg.matrix_power([[0, 1], [-1, 0]], n) for n in range(4)]
    monitors = [monitor("field", min=(-6, -6, 5), max=(6, 6, 5))]
    scene = plates(*(prism(b, 1.2, "a") for b in blades), monitors=monitors)
    assert_as_if_stepped(fdtd, scene, 1)


@pytest.mark.parametrize("number", [pytest.param(1, marks=pytest.mark.long), 2])
def test_a_crossing_of_guides_whose_modes_are_even_or_odd(fdtd, number):
    window = [dict(min=(x, -9, 0), max=(x, 9, 0)) for x in (-10, 10)]
    window += [dict(min=(-9, y, 0), max=(9, y, 0)) for y in (-10, 10)]
    ways = ["x", "-x", "y", "-y"]
    scene = dict(
        band=band(20, 22, 3),
        domain=domain((-12, -12, 0), (12, 12, 0)),
        materials=[dict(name="a", eps=4)],
        objects=[box((-99, -5, -1), (99, 5, 1), "a"), box((-5, -99, -1), (5, 99, 1), "a")],
        ports=[
            dict(type="mode", direction=way, mode=number, polarization="z", **where)
            for way, where in zip(ways, window, strict=True)
        ],
        monitors=[monitor("field", stride=2)],
        stop=dict(steps=900),
    )
    assert_as_if_stepped(fdtd, scene, 1)


def test_the_two_polarisations_of_a_square_guide_are_images(fdtd):
    ports = [mode(x, way, polarization=p) for x, way in ((0, "x"), (30, "-x")) for p in "yz"]
    scene = hollow() | dict(
        domain=dict(min=(0, -11, -11), max=(30, 11, 11), cell=2.2),
        materials=MATERIALS,
        objects=[sphere((15, 3, 3), 4, "a")],
        ports=ports,
        stop=dict(steps=500),
    )
    assert_as_if_stepped(fdtd, scene, 1)


def test_the_library_reads_an_image_within_its_round_and_after_it(fdtd):
    monitors = [monitor("probe", position=(0, 1.2, 0.3))]
    scene = plates(monitors=monitors)
    both = [
        Simulation(Plan(scene | dict(solver=dict(symmetry=on))), fdtd.backend)
        for on in (True, False)
    ]
    assert both[0].advance(100).rounds == 2
    both[1].begin(1)
    both[1].advance(100)
    for name in ("m_port2", "m_port2", "m_port4"):
        found, expected = (simulation.result(name)["Hx"] for simulation in both)
        np.testing.assert_allclose(found, expected, atol=1e-4 * abs(expected).max())
        for simulation in both:
            simulation.finish()


PAIR = [box((-3, -1, 2), (-1, 1, 3), "a"), box((1, -1, 2), (3, 1, 3), "a")]
BAR = box((-2, -1, 2), (2, 1, 3), "b")
RESISTOR = dict(min=(1, 0, -1), max=(1, 0, 1), direction="z", resistance=10)
PORTS = plates()["ports"]


@pytest.mark.host
@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (plates(*PAIR, BAR), 1),
        (plates(PAIR[0], BAR, PAIR[1]), 2),
        (plates(PAIR[0], dict(PAIR[1], material="b")), 2),
        (plates(sphere((0.01, 0, 2), 1, "a")), 2),
        (plates(sphere((0.01, 0.02, 2), 1, "a")), 4),
        (plates(sphere((1, 1, 2), 1, "a")), 3),
        (plates(sphere((1, 1, 2), 1, "a"), materials=[dict(name="a", eps=(2, 3, 2))]), 4),
        (plates(dict(sphere((0, 0, 2), 1, "a"), shape="cylinder", axis=(1, 2, 0), height=2)), 2),
        (plates(lumped=[RESISTOR]), 2),
        (plates(ports=[post(2, 2, impedance=75), *PORTS[1:]]), 3),
        (plates(boundaries=dict(x_min="pec")), 2),
        (plates(domain=domain((-7, -7, -3), (8, 7, 5))), 2),
        (plates(monitors=[monitor("probe", position=(1, 2, 0.5))]), 4),
        (plates(monitors=[monitor("snapshot", every=50)]), 4),
        (
            plates()
            | dict(
                domain=domain((-7, -7, -3), (7, 7, 5))
                | dict(refine=[dict(min=(4, -7, -3), max=(6, 7, 5), cell=(0.5, 0, 0))])
            ),
            2,
        ),
    ],
)
def test_whatever_breaks_a_symmetry_is_seen(fdtd, scene, expected):
    assert rounds(fdtd, scene) == expected


@pytest.mark.host
def test_meshes_and_voxels_are_compared_piece_by_piece(fdtd):
    brick = meshes.brick((1, -1, 2), (3, 2, 3))
    meshes.write_binary_stl(fdtd.folder / "right.stl", brick)
    meshes.write_binary_stl(fdtd.folder / "left.stl", brick[:, ::-1] * (-1, 1, 1))
    both = [dict(shape="mesh", file=f"{side}.stl", material="a") for side in ("left", "right")]
    assert (rounds(fdtd, plates(*both)), rounds(fdtd, plates(both[0]))) == (2, 4)
    volume = dict(shape="voxels", file="voxels.h5", min=(-3, -3, 2), max=(3, 3, 3))
    for eps, expected in ([[2, 2], [2, 2]], 1), ([[2, 3], [2, 3]], 2), ([[2, 3], [4, 5]], 4):
        with h5py.File(fdtd.folder / "voxels.h5", "w") as file:
            file["eps"] = np.array([eps], float)
        assert rounds(fdtd, plates(volume)) == expected
