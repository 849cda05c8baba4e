"""The mode solver: indices, impedances, and what has no mode."""

import guides
import numpy as np
import pytest
from guide_scenes import hollow, mode, slab, strip_line, window
from guides import ETA0
from harness import (
    C0,
    ROOT,
    band,
    box,
    domain,
    monitor,
)
from scipy.special import jnp_zeros


def solved(fdtd, scene, name="port1_mode"):
    return fdtd.run({**scene, "stop": dict(steps=1)})[name]


def test_the_silicon_strip(fdtd, figure):
    """A quarter of it for each mode, between mirrors. SiEPIC's PDK and MPB give the indices."""
    text = (ROOT / "configs/silicon_strip.cfg").read_text()
    text = text[: text.index("monitors")].replace("[0, -1000, -900]", "[0, 0, 0]")
    for name, walls, expected, limit in [
        ("TE", "pec pmc", 2.445, 0.005),
        ("TM", "pmc pec", 1.771, 0.01),
    ]:
        faces = 'boundaries = {{ y_min = "{}"; z_min = "{}"; }};'.format(*walls.split())
        own = fdtd.run(text + faces, "--set", "stop.steps=1")["port1_mode"]
        figure(f"Silicon strip: n_eff of {name}0", abs(own["n_eff_f"][10] - expected), limit)


@pytest.mark.parametrize(
    ("keys", "angle"), [({}, 0), (dict(mode=2), np.pi / 2), (dict(polarization=(0, 4, 3)), 0.6435)]
)
def test_a_fibre_keeps_its_stated_polarisation(fdtd, figure, keys, angle):
    """It lies off the grid's lines, which parts its two modes a little, along axes of their own."""
    core = dict(shape="cylinder", axis="x", center=(0, 0.013, 0.029), radius=0.5, height=9)
    scene = dict(
        units="um",
        band=dict(wavelengths=(1.3, 1.6), points=3),
        domain=domain((0, -1.2, -1.2), (0.16, 1.2, 1.2), 0.08),
        materials=[dict(name="core", index=2)],
        objects=[dict(**core, material="core")],
        ports=[mode(0, "x", **keys)],
    )
    own = solved(fdtd, scene)
    expected = [guides.fibre_index(C0 / f, 0.5e-6, 2, 1) for f in own["f"]]
    figure("Fibre: n_eff", np.max(abs(own["n_eff_f"] / expected - 1)), 2e-3)
    y, z = (own[name].real.sum((1, 2, 3)) for name in ("Ey_f", "Ez_f"))
    assert np.max(abs(np.arctan2(z, y) - angle)) < 0.02


@pytest.mark.host
def test_a_weakly_guided_mode_is_the_same_on_any_number_of_threads(fdtd, figure):
    """A thin fibre, whose two modes lie just above the light line. A monitor has a second guide."""
    core = dict(shape="cylinder", axis="x", center=(0, 0, 0), radius=0.23, height=9)
    scene = dict(
        units="um",
        band=dict(wavelengths=(1.5, 1.6), points=3),
        domain=domain((0, -1.2, -1.2), (0.12, 1.2, 1.2), 0.06),
        stop=dict(steps=1),
        materials=[dict(name="core", index=2)],
        objects=[dict(**core, material="core")],
        ports=[mode(0, "x")],
        monitors=[monitor("mode", position=0.06, direction="x", polarization="z")],
    )
    one = fdtd.run(scene)
    three = fdtd.run(scene, environment=dict(OMP_NUM_THREADS="3", OMP_WAIT_POLICY="passive"))
    for name in ("port1_mode", "m"):
        expected = [guides.fibre_index(C0 / f, 0.23e-6, 2, 1) for f in one[name]["f"]]
        error = np.max(abs(one[name]["n_eff_f"] / expected - 1))
        figure(f"Thin fibre: n_eff of {name}", error, 1e-2)
        for dataset in ("n_eff_f", "Ey_f", "Hz_f"):
            assert np.array_equal(one[name][dataset], three[name][dataset])


def open_space(objects):
    return dict(
        band=band(14, 16, 3), domain=domain(0, (4, 40, 24)), objects=objects, ports=[mode(0, "x")]
    )


def test_a_pipe_is_found_off_centre_in_open_space(fdtd):
    pipe = [box((0, 3, 3), (4, 15, 10), "pec"), box((0, 4, 4), (4, 14, 9), "vacuum")]
    own = solved(fdtd, open_space(pipe))
    assert np.max(abs(own["n_eff_f"] - guides.hollow_index(own["f"], 20))) < 1e-3


def test_a_round_guide_has_its_cut_off(fdtd, figure):
    bore = dict(shape="cylinder", axis="x", center=(0, 0, 0), radius=10, height=99)
    scene = dict(
        units="mm",
        band=dict(min=10e9, max=11.2e9, points=3),
        domain=dict(min=(0, -11, -11), max=(4, 11, 11), cells_per_wavelength=20),
        background="pec",
        objects=[dict(**bore, material="vacuum")],
        ports=[mode(0, "x")],
    )
    own = solved(fdtd, scene)
    root = 2e-2 * np.pi * own["f"] / C0 * np.sqrt(1 - own["n_eff_f"].real ** 2)
    figure("Round guide: cut-off", np.max(abs(root / jnp_zeros(1, 1) - 1)), 3e-3)


def test_the_pin_of_a_coaxial_feed_is_resolved(fdtd):
    """It is a thin wire to the wavelength, and a rod to the cells in its bore."""
    bore = dict(shape="cylinder", center=(0, 0, 0), height=99)
    scene = dict(
        units="mm",
        band=dict(min=2e9, max=4e9, points=2),
        domain=dict(min=(-9, -9, 0), max=(9, 9, 8)),
        boundaries=dict(x="pec", y="pec"),
        background="pec",
        materials=[dict(name="ptfe", eps=2.1)],
        objects=[
            dict(**bore, radius=2.1, material="ptfe"),
            dict(**bore, radius=0.635, material="pec"),
        ],
        ports=[mode(0, "z")],
    )
    exact = ETA0 / (2 * np.pi * np.sqrt(2.1)) * np.log(2.1 / 0.635)
    assert solved(fdtd, scene)["impedance_f"][0] == pytest.approx(exact, rel=0.02)


def test_a_mode_is_followed_through_a_crossing(fdtd):
    """E along z sees the greater eps, but has the higher cut-off, and overtakes within the band."""
    scene = dict(
        band=band(14, 22, 9),
        domain=domain(0, (4, 10, 16)),
        boundaries=dict(y="pec", z="pec"),
        materials=[dict(name="crystal", eps=(2, 1.6, 2))],
        background="crystal",
        ports=[mode(0, "x", polarization="z")],
    )
    own = solved(fdtd, scene)
    expected, other = guides.hollow_index(own["f"], 20, 2), guides.hollow_index(own["f"], 32, 1.6)
    assert expected[0] < other[0] and expected[-1] > other[-1]
    assert np.max(abs(own["n_eff_f"] - expected)) < 1e-3


@pytest.mark.parametrize(("width", "eps"), [(2.4, 2.2), (0.8, 9.8)])
def test_microstrip_against_hammerstad_and_jensen(fdtd, figure, width, eps):
    own = solved(fdtd, strip_line(0.1, width, eps=eps))
    impedance, index = guides.microstrip(width / 0.8, eps)
    figure("Microstrip: impedance", abs(own["impedance_f"][0] / impedance - 1), 0.01)
    figure("Microstrip: n_eff", abs(own["n_eff_f"][0] / index - 1), 0.003)


def test_a_surface_plasmon(fdtd, figure):
    scene = dict(
        units="nm",
        band=dict(wavelengths=(600, 700), points=3),
        domain=domain((0, -150, 0), (100, 1200, 0), 10),
        materials=[dict(name="metal", eps=1, drude=[dict(frequency=1.6e15, gamma=1e13)])],
        objects=[box((0, -150, 0), (100, 0, 0), "metal")],
        ports=[mode(0, "x")],
    )
    own = solved(fdtd, scene)
    eps = 1 - 1.6e15**2 / (own["f"] * (own["f"] + 1e13j))
    figure("Surface plasmon: n_eff", np.max(abs(own["n_eff_f"] - np.sqrt(eps / (eps + 1)))), 1e-3)


def changed(scene, **changes):
    return {**scene, **changes}


SECOND_SLAB = box((0, 0.3, 0), (1, 0.6, 0), "core")
REFUSALS = [
    (changed(slab(), objects=[]), "no mode is guided here"),
    (open_space([box((0, 20, 12), (4, 21, 13), "pec")]), "no mode is guided"),
    (slab(mode=4), "mode 4 is not guided here"),
    (hollow(mode=2), "mode 2 is cut off below about 1.31e+10 Hz"),
    (changed(hollow(), band=dict(min=6e9, max=1e10)), "cut off below about 6.56e+09 Hz"),
    (changed(slab(), ports=[window((0, 0, 0), (0, 0.1, 0), "x")]), "window"),
    (
        changed(
            slab(),
            objects=[*slab()["objects"], SECOND_SLAB],
            ports=[window((0, -1, 0), (0, 0.2, 0), "x")],
        ),
        "the window cuts the mode off",
    ),
    (
        changed(
            slab(), objects=[box((0.4, -0.15, 0), (1, 0.15, 0), "core")], ports=[mode(0.525, "x")]
        ),
        "the guide is not uniform",
    ),
    (
        changed(slab(), objects=[box((0, y, 0), (1, y + 0.3, 0), "core") for y in (-0.95, 0.65)]),
        "crosses two guides",
    ),
    (changed(hollow(), boundaries=dict(all="pec")), 'make that face "pml"'),
    (changed(hollow(), ports=[mode(0, "-x")]), "faces out of the domain"),
    (changed(hollow(), ports=[window((0, 0, 0), (1, 9, 9), "x")]), "it is no plane across x"),
    (hollow(polarization="x"), "give the direction of E across"),
    (changed(slab(), ports=[mode(0, "z")]), "the domain has no length along z"),
    (changed(slab(), boundaries=dict(bloch=(0, 0, 1e5))), "Bloch vector"),
    (changed(slab(), monitors=[monitor("energy", "port2_mode")]), "names the file of a port"),
]


@pytest.mark.host
@pytest.mark.parametrize(("scene", "words"), REFUSALS, ids=[words[:24] for _, words in REFUSALS])
def test_what_has_no_mode_is_refused(fdtd, scene, words):
    path = fdtd.write(scene)
    printed = fdtd.call("check", path, status=2)
    assert words in printed
    assert printed.split(f"{path}:")[-1][0].isdigit()
