"""Mode ports on lossy, dispersive and leaky guides, and on lines at low frequency."""

import guides
import numpy as np
import pytest
from guide_scenes import FR4, coax, mode, shielded_strip, window
from guides import ETA0
from harness import C0, box, monitor, prism
from random_guides import FAMILIES
from scipy.constants import mu_0
from scipy.special import ellipk
from test_modes import solved

COPPER = 5.8e7


def loss_in_decibels(own):
    """In one metre."""
    return 20 / np.log(10) * 2 * np.pi * own["f"] / C0 * own["n_eff_f"].imag


def fr4_eps(f):
    return FR4["eps"] + sum(p["delta"] / (1 - 2j * np.pi * f * p["tau"]) for p in FR4["debye"])


@pytest.mark.parametrize(
    "seeds", [range(2), pytest.param(range(2, 20), marks=pytest.mark.long)], ids=["few", "many"]
)
@pytest.mark.parametrize("family", FAMILIES)
def test_random_guides_have_their_index_and_loss(fdtd, figure, family, seeds):
    for seed in seeds:
        scene, exact = FAMILIES[family](np.random.default_rng([seed, *family.encode()]))
        own = solved(fdtd, scene)
        found, expected = own["n_eff_f"], np.array([exact(f) for f in own["f"]])
        figure("Random lossy and leaky guides: n_eff", np.max(abs(found / expected - 1)), 0.01)
        loss = np.max(abs(found.imag / expected.imag - 1))
        figure("Random lossy and leaky guides: loss", loss, 0.05)


@pytest.mark.parametrize("centre", [1e7, 1e9])
def test_a_coaxial_line_far_below_its_first_cut_off(fdtd, centre):
    own = solved(fdtd, coax(0.9 * centre, 1.1 * centre, 100, "pec"))
    np.testing.assert_allclose(own["n_eff_f"], np.sqrt(2.05), rtol=4e-3)
    impedance = guides.coaxial_impedance(0.455, 1.49, 2.05)
    np.testing.assert_allclose(own["impedance_f"], impedance, rtol=0.015)


def test_a_copper_coaxial_line_has_its_loss_over_three_decades(fdtd, figure):
    scene = coax(2e7, 2e10)
    scene["band"]["points"] = 100
    own = solved(fdtd, scene)
    surface = np.sqrt(np.pi * own["f"] * mu_0 / COPPER)
    resistance = surface / (2e-3 * np.pi) * (1 / 0.455 + 1 / 1.49)
    exact = 10 / np.log(10) * resistance / guides.coaxial_impedance(0.455, 1.49, 2.05)
    figure("Coaxial line: loss in copper", np.max(abs(loss_in_decibels(own) / exact - 1)), 0.05)


def test_close_plates_have_no_false_mode(fdtd):
    """The cells along them are a hundred times as long as those across."""
    scene = dict(
        units="mm",
        band=dict(min=0.9e9, max=1.1e9, points=3),
        domain=dict(min=(0, 0, -1), max=(100, 0, 1.5)),
        boundaries=dict(z="pec"),
        objects=[box((0, 0, z), (100, 0, z + 1), "copper") for z in (-1, 0.5)],
        ports=[mode(0, "x"), mode(100, "-x", drive=False)],
    )
    ports = fdtd.run(scene)["sparams"]
    nepers = 0.1 * np.sqrt(np.pi * ports["f"] * mu_0 / COPPER) / (ETA0 * 5e-4)
    np.testing.assert_allclose(-np.log(abs(ports["S_f"][:, 1, 0])), nepers, rtol=0.03)
    np.testing.assert_allclose(ports["n_eff_f"].real, 1.002, rtol=4e-3)
    np.testing.assert_allclose(ports["impedance_f"].real, ETA0 * 5e-4, rtol=0.015)


def test_a_microstrip_on_a_dispersive_board(fdtd, figure):
    """Hammerstad and Jensen's static index holds for a complex eps too."""
    scene = shielded_strip(1e7, 4e9, 50)
    scene["band"]["points"] = 100
    own = solved(fdtd, scene)
    exact = guides.microstrip(1.8, fr4_eps(own["f"]))[1]
    figure("Microstrip on FR-4: n_eff", np.max(abs(own["n_eff_f"] / exact - 1)), 0.01)
    figure("Microstrip on FR-4: loss", np.max(abs(own["n_eff_f"].imag / exact.imag - 1)), 0.03)


def test_the_loss_of_that_microstrip_up_to_microwaves(fdtd):
    """The values are of scikit-rf's MLine, with Djordjevic and Sarkar's board."""
    scene = shielded_strip(1e8, 1e10, 50)
    scene["band"]["points"] = 100
    own, at = solved(fdtd, scene), [0, 9, 19, 99]
    np.testing.assert_allclose(own["n_eff_f"][at].real, [1.825, 1.802, 1.795, 1.783], rtol=0.01)
    np.testing.assert_allclose(loss_in_decibels(own)[at], [0.29, 2.96, 5.94, 30.0], rtol=0.03)


def test_that_microstrip_where_a_usual_cell_would_be_twelve_metres(fdtd):
    """A line's mode is held below 0.3 MHz here, so the loss is judged at the top of the band."""
    own = solved(fdtd, shielded_strip(1e5, 1e6, 50))
    impedance, index = guides.microstrip(1.8, fr4_eps(own["f"]))
    np.testing.assert_allclose(own["n_eff_f"], index, rtol=0.01)
    np.testing.assert_allclose(own["impedance_f"], impedance, rtol=0.015)
    assert own["n_eff_f"][-1].imag == pytest.approx(index[-1].imag, rel=0.03)


@pytest.mark.long
def test_a_microstrip_on_a_dispersive_board_is_matched(fdtd):
    ports = fdtd.run(shielded_strip(1e9, 2e10, 20))["sparams"]
    turn = 0.04j * np.pi * ports["f"] / C0 * ports["n_eff_f"][:, 0]
    assert np.max(abs(ports["S_f"][:, 0, 0])) < 1e-3
    assert np.max(abs(ports["S_f"][:, 1, 0] - np.exp(turn))) < 1e-3


def test_an_undriven_port_behind_a_mismatch(fdtd, figure):
    """A resistor across a shielded line, whose board the PML damps and so reflects."""
    scene = shielded_strip(2e8, 1e10, 2, height=0.5, width=1, room=1.5)
    scene["domain"]["cell"] = 0.5
    scene["stop"] = dict(tolerance=1e-3)
    scene["ports"] = [mode(0, "x", drive=False), mode(2, "-x")]
    scene["lumped"] = [dict(min=(1, 0, 0), max=(1, 0.5, 0.5), direction="z", resistance=40)]
    scene["monitors"] = [monitor("probe", position=(1, 0, 0.2))]
    result = fdtd.run(scene)
    ports = result["sparams"]
    through = 1 / (1 + ports["impedance_f"][0, 0] / 40)
    error = abs(ports["S_f"][0, :, 0] - np.array([through, through - 1]))
    figure("Resistor across a line with an undriven port: S", np.max(error), 0.01)
    assert list(ports["in"]) == [2]
    assert [path.name for path in result.folder.glob("m*.h5")] == ["m.h5"]


@pytest.mark.long
def test_an_undriven_port_on_a_coaxial_line(fdtd):
    scene = coax(1e8, 2e10)
    scene["ports"].append(mode(20, "-x", drive=False))
    assert np.max(abs(fdtd.run(scene)["sparams"]["S_f"][:, 0, 0])) < 1e-3


@pytest.mark.parametrize("number", [1, 2])
def test_both_modes_of_coupled_striplines(fdtd, number):
    """Cohn's (1955) impedances, for strips of no thickness. The pair's differential impedance is
    twice that of the odd mode, and its common impedance half that of the even one."""
    width, gap, spacing = 0.4, 0.2, 0.6
    edges = (-gap / 2 - width, gap / 2)
    scene = dict(
        units="mm",
        band=dict(min=1e8, max=1e10, points=3),
        domain=dict(min=(0, -1.5, 0), max=(3, 1.5, spacing)),
        boundaries=dict(z="pec"),
        materials=[FR4],
        background="board",
        objects=[box((0, y, 0.3), (3, y + width, 0.3), "copper") for y in edges],
        ports=[mode(0, "x", mode=number)],
    )
    own = solved(fdtd, scene)
    near, far = np.tanh(np.pi / 2 * np.array([width, width + gap]) / spacing)
    square = (near / far if number == 1 else near * far) ** 2
    each = ETA0 / 4 * ellipk(1 - square) / ellipk(square) / np.sqrt(fr4_eps(own["f"]))
    np.testing.assert_allclose(own["impedance_f"], each * (2 if number == 1 else 0.5), rtol=0.04)


def test_a_coplanar_line_over_a_ground(fdtd):
    """It is slower than air and faster than the plates beneath its grounds, into which it leaks.
    The static index and impedance are by conformal mapping."""
    scene = dict(
        units="mm",
        band=dict(min=2e8, max=1e10, points=5),
        domain=dict(min=(0, 0, 0), max=(3, 4, 4)),
        boundaries=dict(y_min="pmc", z_min="pec"),
        materials=[dict(name="board", eps=3.66)],
        objects=[
            box((0, 0, 0), (3, 4, 0.5), "board"),
            box((0, -0.4, 0.5), (3, 0.4, 0.5), "pec"),
            box((0, 0.6, 0.5), (3, 4, 0.5), "pec"),
        ],
        ports=[mode(0, "x")],
    )
    own = solved(fdtd, scene)
    moduli = np.array([0.4 / 0.6, np.tanh(0.4 * np.pi) / np.tanh(0.6 * np.pi)])
    air, board = ellipk(moduli**2) / ellipk(1 - moduli**2)
    index = np.sqrt((air + 3.66 * board) / (air + board))
    np.testing.assert_allclose(own["n_eff_f"].real, index, rtol=0.02)
    assert own["impedance_f"][0] == pytest.approx(ETA0 / (2 * index * (air + board)), rel=0.04)
    assert (np.diff(own["n_eff_f"].imag, prepend=0) > 0).all()


def test_a_leaky_slab_loses_what_its_index_says(fdtd):
    scene, exact = FAMILIES["leaky_slab"](np.random.default_rng([3, *b"leaky_slab"]))
    scene["domain"].update(max=(3, *scene["domain"]["max"][1:]), cells_per_wavelength=12)
    keys = dict(polarization=scene["ports"][0]["polarization"])
    scene["ports"] = [mode(0, "x", **keys), mode(3, "-x", drive=False, **keys)]
    ports = fdtd.run(scene)["sparams"]
    nepers = [6e-6 * np.pi * f / C0 * exact(f).imag for f in ports["f"]]
    np.testing.assert_allclose(-np.log(abs(ports["S_f"][:, 1, 0])), nepers, rtol=0.05)
    assert np.max(abs(ports["S_f"][:, 0, 0])) < 0.01


@pytest.mark.long
def test_a_silicon_strip_over_its_handle(fdtd):
    scene = dict(
        units="um",
        band=dict(wavelengths=(1.54, 1.56), points=3),
        domain=dict(min=(0, -1.5, -2.6), max=(0.3, 1.5, 1.2)),
        background="silica",
        objects=[
            box((-9, -9, -9), (9, 9, -2), "silicon"),
            box((-1, -0.25, 0), (1, 0.25, 0.22), "silicon"),
        ],
        ports=[mode(0, "x")],
    )
    assert solved(fdtd, scene)["n_eff_f"][1] == pytest.approx(2.445, abs=0.005)


def test_a_port_where_a_taper_starts_among_graded_cells(fdtd):
    """The cells shrink towards the port's plane, at which its guide ends."""
    fine = dict(min=(0, -1.2, 0), max=(0.1, 1.2, 0), cell=(0.008, 0, 0))
    outline = [(0, -0.15), (1, -0.4), (1, 0.4), (0, 0.15)]
    scene = dict(
        units="um",
        band=dict(wavelengths=(1.5, 1.6), points=3),
        domain=dict(min=(-1, -1.2, 0), max=(1, 1.2, 0), cell=0.03, refine=[fine]),
        materials=[dict(name="core", index=3)],
        objects=[prism(outline, material="core"), box((-1, -0.15, 0), (0, 0.15, 0), "core")],
        ports=[window((0, -0.8, 0), (0, 0.8, 0), "x")],
    )
    own = solved(fdtd, scene)
    exact = [guides.slab_index(C0 / f, 0.3e-6, 3, 1) for f in own["f"]]
    np.testing.assert_allclose(own["n_eff_f"], exact, rtol=2e-3)


@pytest.mark.long
def test_a_crossing_with_its_ports_where_its_tapers_start(fdtd, figure):
    """Liu and Poon (arXiv:2506.16665) give 0.957 for the mask from which this is redrawn."""
    turn = np.linspace(0, 2 * np.pi, 144, endpoint=False)
    ellipse = np.stack([3 * np.cos(turn), 1.1 * np.sin(turn)], 1)
    quarters = [np.linalg.matrix_power([[0, 1], [-1, 0]], n) for n in range(4)]
    star = np.concatenate([[(4, -0.25), (4, 0.25), (0.6, 0.6)] @ q for q in quarters])

    def corners(points, low, high):
        return (*points.min(0), low), (*points.max(0), high)

    scene = dict(
        units="um",
        band=dict(wavelengths=(1.54, 1.56), points=3),
        domain=dict(min=(-5, -5, -1), max=(5, 5, 1.22)),
        background="silica",
        objects=[
            *(prism(ellipse @ q, 0.15, "silicon", (0, 0, 0.075)) for q in quarters[:2]),
            prism(star, 0.22, "silicon", (0, 0, 0.11)),
            *(box(*corners([(4, -0.25), (9, 0.25)] @ q, 0, 0.22), "silicon") for q in quarters),
        ],
        ports=[
            window(*corners([(4, -0.95), (4, 0.95)] @ q, -0.6, 0.82), way)
            for q, way in zip(quarters, ("-x", "-y", "x", "y"), strict=True)
        ],
    )
    through = abs(fdtd.run(scene)["sparams"]["S_f"][1, 2, 0]) ** 2
    figure("Silicon crossing: power through", abs(through - 0.957), 0.005)
