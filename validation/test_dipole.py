"""The complex field of a dipole, at ten cells per wavelength, against closed forms."""

import itertools

import numpy as np
import pytest
from exact import ETA0, dipole_field, line_field, medium
from harness import H, band, box, dipole, domain, probes, relative_error

DIRECTIONS = np.array(
    [(1, 0, 0), (1, 1, 0), (1, 1, 1), (0, 1, 1), (-2, 1, 0), (-3, -2, 1), (1, -2, -2), (0, 0, 1)]
)
THREE_WAVELENGTHS = 30 * DIRECTIONS / np.linalg.norm(DIRECTIONS, axis=1)[:, None]


def worst_error(result, points, images, **material):
    """Of E and H as one vector. Each image is a position and a moment."""
    worst = 0
    for n, point in enumerate(points):
        f = result[f"p{n}"]["f"]
        eta = medium(f, **material)[1][:, None]
        fields = [
            np.linalg.norm(moment) * np.array(dipole_field(f, point - at, moment, **material))
            for at, moment in images
        ]
        e, h = sum(fields)
        found = np.hstack([result.spectra(f"p{n}"), eta * result.spectra(f"p{n}", H)])
        worst = max(worst, relative_error(found, np.hstack([e, eta * h])))
    return worst


def free_space(position=(0, 0, 0), direction=(0, 0, 1), index=1, **more):
    return dict(
        band=band(10 * index, 20 * index),
        domain=domain(-34, 34),
        sources=[dipole(position, direction)],
        monitors=probes(THREE_WAVELENGTHS),
        **more,
    )


@pytest.mark.parametrize("precision", ["single", "double"])
def test_field_in_every_direction(fdtd, figure, precision):
    result = fdtd.run(free_space((0, 0, 0.5), solver=dict(precision=precision)))
    error = worst_error(result, THREE_WAVELENGTHS, [((0, 0, 0.5), (0, 0, 1))])
    figure(f"Dipole at three wavelengths, 10 cells each, {precision} precision", error, 0.005)


def test_order_two_has_the_dispersion_of_yee(fdtd):
    scene = free_space(solver=dict(order=2))
    scene.update(domain=domain((-5, 0, 0), (45, 0, 0)), monitors=probes([(10, 0, 0), (40, 0, 0)]))
    result = fdtd.run(scene)
    k, nu = medium(result["p0"]["f"])[0], 0.55
    expected = np.exp(30j * 2 * np.arcsin(np.sin(nu * k.real / 2) / nu))
    assert abs(result["p1"]["Ez_f"] / result["p0"]["Ez_f"] - expected).max() < 1e-3


def test_off_the_grid_and_tilted(fdtd, figure):
    position, direction = (0.37, -0.21, 0.83), np.array([2, -1, 2]) / 3
    result = fdtd.run(free_space(position, direction))
    error = worst_error(result, THREE_WAVELENGTHS, [(position, direction)])
    figure("Dipole off the grid and tilted", error, 0.01)


@pytest.mark.parametrize("material", [dict(eps=4, sigma=3e-4), dict(eps=2, mu=2)], ids=str)
def test_in_a_background(fdtd, material):
    position, direction = (0.3, 0.1, -0.4), (0, 0.6, 0.8)
    scene = free_space(
        position, direction, 2, materials=[dict(name="m", **material)], background="m"
    )
    assert (
        worst_error(fdtd.run(scene), THREE_WAVELENGTHS, [(position, direction)], **material) < 0.01
    )


def test_a_gaussian_leaves_a_charge_and_the_same_spectrum(fdtd):
    point = np.array([9, 4, -3])
    scene = {**free_space(), "domain": domain(-12, 12), "monitors": probes([point])}
    result = fdtd.run({**scene, "sources": [dipole((0, 0, 0), waveform="gaussian")]})
    assert result["run"]["stop_reason"] == "converged"
    assert worst_error(result, [point], [((0, 0, 0), (0, 0, 1))]) < 0.005


def test_unequal_cells_and_a_thin_domain(fdtd):
    points = np.array([(1.2, 25, 3), (-2, -14, 20), (0, 0.3, -26)])
    scene = free_space(direction=(1, 0, 0))
    scene.update(domain=domain((-4, -30, -30), (4, 30, 50), (1, 0.6, 0.8)), monitors=probes(points))
    assert worst_error(fdtd.run(scene), points, [((0, 0, 0), (1, 0, 0))]) < 0.01


@pytest.mark.parametrize("wall", ["pec", "pmc", "sheet"])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_wall_gives_the_image(fdtd, wall, side):
    at, moment = np.array([0.2, 0.4, 1.3 * side]), np.array([0.6, 0, 0.8])
    points = np.array([(14, 3, 0.4), (-5, 9, 12), (11, -11, 2.5)]) * (1, 1, side)
    scene = free_space(at, moment)
    behind = -4 * side if wall == "sheet" else 0
    low, high = sorted([behind, 16 * side])
    scene.update(domain=domain((-17, -15, low), (17, 15, high)), monitors=probes(points))
    if wall == "sheet":
        scene["objects"] = [box((-17, -15, 0), (17, 15, 0), "pec")]
    else:
        scene["boundaries"] = {"z_min" if side > 0 else "z_max": wall}
    image = (at * (1, 1, -1), moment * (1, 1, -1) * (1 if wall == "pmc" else -1))
    assert worst_error(fdtd.run(scene), points, [(at, moment), image]) < 0.01


def test_a_periodic_cell_gives_an_array(fdtd):
    material, at, moment = dict(sigma=6e-4), np.array([0.4, 7.7, 0]), (0, 0.6, 0.8)
    points = np.array([(5, 3, 9), (10.6, 0.2, -7)])
    scene = free_space(at, moment, 1.2, materials=[dict(name="m", **material)], background="m")
    scene.update(
        domain=domain((0, 0, -12), (11, 8, 12)),
        boundaries=dict(x="periodic", y="periodic"),
        monitors=probes(points),
    )
    shifts = itertools.product(range(-9, 10), range(-12, 13))
    images = [(at + (11 * i, 8 * j, 0), moment) for i, j in shifts]
    assert worst_error(fdtd.run(scene), points, images, **material) < 0.01


@pytest.mark.parametrize("axis", range(3))
def test_a_line_current_in_2d(fdtd, axis):
    point, reach = np.roll([0, 24, 18.3], axis), np.roll([0, 34, 34], axis)
    scene = free_space(direction=np.eye(3)[axis])
    result = fdtd.run({**scene, "domain": domain(-reach, reach), "monitors": probes([point])})
    expected = line_field(result["p0"]["f"], np.linalg.norm(point))
    assert abs(result.spectra("p0")[:, axis] / expected - 1).max() < 0.005


@pytest.mark.parametrize("axis", range(3))
def test_a_current_sheet_in_1d(fdtd, axis):
    along, across = np.eye(3)[axis], (axis + 1) % 3
    scene = free_space(direction=np.eye(3)[across])
    scene.update(domain=domain(-60 * along, 60 * along), monitors=probes([50.5 * along]))
    result = fdtd.run(scene)
    expected = -ETA0 / 2 * np.exp(50.5j * medium(result["p0"]["f"])[0])
    assert abs(result.spectra("p0")[:, across] / expected - 1).max() < 0.005


@pytest.mark.parametrize("units, metres", [("nm", 1e-9), ("mm", 1e-3)])
def test_any_scale_and_amplitude(fdtd, units, metres):
    point = np.array([9, 4, -3])
    result = fdtd.run(
        dict(
            units=units,
            band=dict(wavelengths=[10, 20], points=3),
            domain=domain(-12, 12),
            sources=[dipole((0, 0, 0), amplitude=-2e5), dipole((0, 0, 0), amplitude=5e4)],
            monitors=probes([point]),
        )
    )
    expected = -1.5e5 * dipole_field(result["p0"]["f"], point * metres, (0, 0, 1))[0]
    assert relative_error(result.spectra("p0"), expected) < 0.005
