"""Metal that does not lie on the grid, and thin lossy sheets."""

import numpy as np
import pytest
from exact import ETA0, metal_sphere_echo
from harness import C0, E, H, band, box, dipole, domain, monitor, plane_wave, prism, probes, sphere
from scipy.constants import mu_0
from scipy.special import ellipk, jn_zeros

OFF_CENTRE = (0.013, 0.027, 0.041)
CYLINDER = dict(sphere(OFF_CENTRE, 1, "vacuum"), shape="cylinder", height=1.37)
CAVITIES = {
    "sphere": (sphere(OFF_CENTRE, 1, "vacuum"), 2.743707),
    "cylinder": (CYLINDER, jn_zeros(0, 1)[0]),
    "tilted cylinder": (dict(CYLINDER, axis=(1, 2, 3)), jn_zeros(0, 1)[0]),
    "box": (
        box((-0.93, -0.71, -0.4), (0.82, 0.77, 0.52), "vacuum"),
        np.pi * np.hypot(1 / 1.75, 1 / 1.48),
    ),
}


def cavity(fdtd, hollow, wave_number, per_wavelength, flat=False, **more):
    """The error of the strongest mode near the exact one, and the time step in cells."""
    f, cell = wave_number * C0 / (2 * np.pi), 2 * np.pi / wave_number / per_wavelength
    reach = cell * np.ceil(1.3 / cell) * np.array([1, 1, not flat])
    scene = dict(
        band=dict(min=0.93 * f, max=1.07 * f),
        domain=domain(-reach, reach, cell),
        boundaries=dict(all="pec"),
        background="pec",
        stop=dict(time=40 / f),
        objects=[hollow],
        sources=[dipole((0.21, 0.3, 0.1), (1, 2, 3))],
        monitors=[monitor("resonances", position=(-0.3, 0.22, -0.17))],
    )
    result = fdtd.run({**scene, **more})
    modes = result["m"]
    strongest = np.argmax(abs(modes["amplitude"]) * (abs(modes["frequency"] / f - 1) < 0.04))
    return abs(modes["frequency"][strongest] / f - 1), result["run"]["dt"] * C0 / cell


@pytest.mark.parametrize("name", CAVITIES)
@pytest.mark.parametrize("cells", [10, 20, pytest.param(40, marks=pytest.mark.long)])
def test_cavities_off_the_grid(fdtd, figure, name, cells):
    error, courant = cavity(fdtd, *CAVITIES[name], cells)
    figure(f"A metal {name} at {cells} cells per wavelength", error, 0.003 * (20 / cells) ** 2)
    assert courant >= 0.7 * 0.55


@pytest.mark.parametrize(
    ("hollow", "wave_number", "cell"),
    [
        (sphere((0, 0, 0), 1, "vacuum"), 2.743707, 1 / 8),
        (dict(CYLINDER, center=(0, 0, 0)), 1.841184, 1 / 6),
        (prism([(1, 0), (0, 1), (-1, 0), (0, -1)]), np.pi / np.sqrt(2), 1 / 7),
        (prism([(1, 0), (0, 1), (-1, 0), (0, -1)]), np.pi, 1 / 10),
    ],
    ids=["sphere", "cylinder", "diamond, TE", "diamond, TM"],
)
def test_walls_that_run_through_nodes(fdtd, hollow, wave_number, cell):
    per_wavelength = 2 * np.pi / wave_number / cell
    flat = hollow["shape"] != "sphere"
    assert cavity(fdtd, hollow, wave_number, per_wavelength, flat)[0] < 0.003


@pytest.mark.parametrize("height", [1, 0.5, 0.25])
def test_a_slanted_strip_has_its_width(fdtd, figure, height):
    """A stripline that runs diagonally through a periodic cell, against Cohn's impedance."""
    size, width, gap = np.array([40, 20]), 4.6, 2
    middle, length = size / 2, np.hypot(*size)
    along, across = 0.75 * size, np.array([-size[1], size[0]]) / length
    corners = [(-1, -0.44), (1, -0.44), (1, 0.56), (-1, 0.56)]
    outline = [middle + u * along + v * width * across for u, v in corners]
    scene = dict(
        band=band(length / 0.6, length / 0.15, 8),
        domain={**domain(0, (*size, gap), (1, 1, height)), "grading": "never"},
        boundaries=dict(all="periodic", z_min="pmc", z_max="pec"),
        stop=dict(tolerance=1e-3),
        objects=[prism(outline, height=0, material="pec")],
        ports=[dict(type="lumped", min=(*middle, 0), max=(*middle, gap), direction="z")],
    )
    data = fdtd.run(scene)["sparams"]
    # The port sees a ring, and its own inductance.
    phase = np.pi * data["f"] * length / C0
    terms = np.column_stack([-0.5 / np.tan(phase), phase])
    found = abs(np.linalg.lstsq(terms, data["input_impedance_f"][:, 0].imag, rcond=None)[0][0])
    m = np.tanh(np.pi * width / (4 * gap)) ** 2
    exact = ETA0 / 2 * ellipk(1 - m) / ellipk(m)
    figure(f"A slanted stripline, cells {height} high: impedance", abs(found / exact - 1), 0.025)


def test_a_curved_wall_converges_at_second_order(fdtd):
    cells = [10, 20, 40, 80]
    errors = [cavity(fdtd, CYLINDER, 1.841184, n, flat=True)[0] for n in cells]
    assert -np.polyfit(np.log(cells), np.log(errors), 1)[0] >= 2


@pytest.mark.parametrize(
    ("lowest", "highest"), [(1, 3), pytest.param(1, 10, marks=pytest.mark.long)]
)
def test_the_echo_of_a_metal_sphere(fdtd, figure, lowest, highest):
    cell = 2 * np.pi / highest / 20
    reach = 1 + 7 * cell
    scene = dict(
        band=dict(min=lowest * C0 / (2 * np.pi), max=highest * C0 / (2 * np.pi), points=46),
        domain=domain((0, 0, -reach), reach, cell),
        boundaries=dict(x_min="pec", y_min="pmc"),
        stop=dict(tolerance=1e-3),
        objects=[sphere((0, 0, 0), 1, "pec")],
        sources=[plane_wave()],
        monitors=[monitor("far_field", theta=np.pi, phi=0)],
    )
    data = fdtd.run(scene)["m"]
    size = 2 * np.pi * data["f"] / C0
    found, expected = (
        10 * np.log10(x) for x in (data["rcs"].ravel() / np.pi, metal_sphere_echo(size))
    )
    plot = ["A metal sphere's echo", "ka", "RCS / πa² (dB)", size, found, expected]
    figure(
        f"RCS of a PEC sphere to ka = {highest}, in dB",
        abs(found - expected).max(),
        0.3,
        plot if highest == 10 else None,
    )


def film(fdtd, sheet, **more):
    scene = dict(
        band=band(20, 24, 3),
        domain=domain((0, 0, -10), (0, 0, 10)),
        objects=[sheet],
        sources=[plane_wave()],
        monitors=[monitor("diffraction"), *probes([(0, 0, -6)])],
    )
    return fdtd.run({**scene, **more})


@pytest.mark.parametrize("place", [0.03, 0.3, 0.5, 0.93])
def test_a_wall_between_planes_reflects_from_where_it_is(fdtd, figure, place):
    probe = film(fdtd, box((0, 0, place), (0, 0, 10), "pec"))["p0"]
    k = 2 * np.pi * probe["f"] / C0
    expected = np.exp(-6j * k) - np.exp(1j * k * (2 * place + 6))
    figure("The wave before a wall between planes", abs(probe["Ex_f"] - expected).max(), 0.01)


@pytest.mark.parametrize("ohms", [1, 50, 377, 1e4])
@pytest.mark.parametrize("thickness", [0, 0.02])
def test_a_resistive_sheet(fdtd, figure, ohms, thickness):
    sheet = dict(shape="box", min=(0, 0, 0.4), max=(0, 0, 0.4 + thickness))
    sheet.update(dict(material="film") if thickness else dict(resistance=ohms))
    data = film(fdtd, sheet, materials=[dict(name="film", sigma=1 / (ohms * 0.02))])["m"]
    through = 2 / (2 + ETA0 / ohms)
    error = max(abs(data["T"] - through**2).max(), abs(data["R"] - (1 - through) ** 2).max())
    figure("R and T of a resistive sheet", error, 0.005)


def test_a_foil_has_the_loss_of_its_skin(fdtd, figure):
    foil = box((0, 0, 0), (0, 0, 0.05), "metal")
    data = film(fdtd, foil, materials=[dict(name="metal", sigma=1e3)], stop=dict(tolerance=1e-6))[
        "m"
    ]
    expected = 4 * np.sqrt(np.pi * data["f"] * mu_0 / 1e3) / ETA0
    figure("Absorption in a foil's skin", abs((1 - data["R"]) / expected - 1)[1], 0.03)


@pytest.mark.parametrize("name", ["box", "cylinder"])
def test_a_copper_cavity_has_its_q(fdtd, figure, name):
    hollow, k = CAVITIES[name]
    f = k * C0 / (2 * np.pi)
    scene = dict(
        band=dict(min=0.93 * f, max=1.07 * f),
        domain=domain(-1.3, 1.3, 0.1),
        boundaries=dict(all="pec"),
        solver=dict(precision="double"),
        stop=dict(time=60 / f),
        objects=[box((-2, -2, -2), (2, 2, 2), "copper"), hollow] if name == "box" else [hollow],
        background="vacuum" if name == "box" else "copper",
        sources=[dipole((0.21, 0.3, 0.1))],
        monitors=[monitor("resonances", position=(-0.3, 0.22, -0.17))],
    )
    modes = fdtd.run(scene)["m"]
    (a, b, d), resistance = (1.75, 1.48, 0.92), np.sqrt(np.pi * f * mu_0 / 5.96e7)
    walls = 2 / d + 4 * (a**-3 + b**-3) / (a**-2 + b**-2) if name == "box" else 2 / 1.37 + 2
    found = modes["Q"][np.argmin(abs(modes["frequency"] - f))]
    figure("The Q of a copper cavity", abs(found * resistance * walls / (k * ETA0) - 1), 0.05)


def test_nothing_leaves_a_hollowed_box(fdtd):
    result = fdtd.run(
        dict(
            band=band(10, 30),
            domain=domain(-7, 7),
            boundaries=dict(all="pec"),
            stop=dict(steps=150),
            objects=[
                box((-4.7, -4.6, -3.2), (4.3, 4.9, 3.8), "pec"),
                box((-4.2, -4.5, -3.15), (4.1, 4.1, 3.3), "vacuum"),
            ],
            sources=[dipole((1, 0.5, 0), (1, 2, 3))],
            monitors=probes([(-1, 1, 1), (6, 6, 6)]),
        )
    )
    assert result.signals("p0").any()
    assert not result.signals("p1", E + H).any()


@pytest.mark.parametrize("thickness", [0.1, 0.8, 1.3, 2])
def test_nothing_leaves_a_thin_shell(fdtd, thickness):
    centre = (0.2, 0.1, 0.37)
    result = fdtd.run(
        dict(
            band=band(10, 30),
            domain=domain(-9, 9),
            boundaries=dict(all="pec"),
            stop=dict(steps=200),
            objects=[sphere(centre, 5 + thickness, "pec"), sphere(centre, 5, "vacuum")],
            sources=[dipole((1, 0.5, 0), (1, 2, 3))],
            monitors=probes([(-1, 1, 1), (7.5, 7, 7)]),
        )
    )
    assert result.signals("p0").any()
    assert not result.signals("p1", E + H).any()
