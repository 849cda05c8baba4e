"""Interfaces, flat and curved."""

import numpy as np
import pytest
from exact import (
    ETA0,
    dipole_field,
    medium,
    permittivity,
    shell_factor,
    slab_transmission,
    sphere_mode,
    stack,
)
from harness import (
    C0,
    band,
    box,
    dipole,
    domain,
    monitor,
    plane_wave,
    probes,
    relative_error,
    sphere,
)
from modes import resonances


@pytest.mark.parametrize(
    "electric, ka",
    [(True, 1.996), pytest.param(False, 2.309, marks=pytest.mark.long)],
    ids=["TE", "TM"],
)
def test_silicon_sphere_at_twelve_cells(fdtd, figure, electric, ka):
    ka = sphere_mode(3.45, 4, electric, ka)
    wavelength, center = 12 * 3.45, np.array([0.21, -0.13, 0.37])
    radius, f = ka.real * wavelength / (2 * np.pi), C0 / wavelength
    outward, tangent = np.array([2, 3, 6]) / 7, np.array([3, -2, 0])
    result = fdtd.run(
        dict(
            band=dict(min=0.9 * f, max=1.02 * f),
            domain=domain(-round(radius) - 7, round(radius) + 7),
            stop=dict(time=80 / f),
            materials=[dict(name="silicon", index=3.45)],
            objects=[sphere(center, radius, "silicon")],
            sources=[dipole(center + 0.75 * radius * outward, tangent if electric else outward)],
            monitors=probes([center - 0.75 * radius * outward]),
        )
    )
    t = result["p0"]["t"]
    signal = result.signals("p0") @ (tangent if electric else outward)
    found = resonances(t[t > 20 / f], signal[t > 20 / f], 0.99 * f, 1.01 * f, floor=0.05) / f
    title = f"Silicon sphere's {'TE' if electric else 'TM'} mode, 12 cells per wavelength"
    figure(title, abs(found.real - 1).max(), 1.5e-3)
    assert found[0].imag == pytest.approx(ka.imag / ka.real, rel=0.3)


def test_ring_in_2d(fdtd):
    """The geometry of Meep's tutorial; the answers are roots of its Bessel equations."""
    disc = dict(shape="cylinder", center=(0, 0, 0), axis="z")
    probe = fdtd.run(
        dict(
            units="um",
            band=dict(min=32e12, max=56e12),
            domain=dict(min=(-6, -6, 0), max=(6, 6, 0), cells_per_wavelength=24),
            stop=dict(time=2.5e-12),
            materials=[dict(name="core", index=3.4)],
            objects=[
                dict(disc, radius=2, material="core"),
                dict(disc, radius=1, material="vacuum"),
            ],
            sources=[dipole((1.3, 0, 0))],
            monitors=probes([(1.4, 0, 0)]),
        )
    )["p0"]
    late = probe["t"] > 0.4e-12
    for f, q in [(35.4330e12, 77.26), (44.1987e12, 343.9), (52.6973e12, 1634)]:
        found = resonances(probe["t"][late], probe["Ez"][late], 0.97 * f, 1.03 * f)[0]
        assert found.real == pytest.approx(f, rel=1e-3)
        assert -found.real / (2 * found.imag) == pytest.approx(q, rel=0.03)


@pytest.mark.parametrize("start", [0, 0.3, 0.5])
@pytest.mark.parametrize("material", [dict(eps=4), dict(mu=3), dict(eps=2, sigma=2e-4)], ids=str)
def test_slab_anywhere_between_grid_planes(fdtd, start, material):
    probe = fdtd.run(
        dict(
            band=band(60, 200),
            domain=domain((-30, 0, 0), (60, 0, 0)),
            materials=[dict(name="slab", **material)],
            objects=[box((start, 0, 0), (start + 23.4, 0, 0), "slab")],
            sources=[dipole((-20, 0, 0))],
            monitors=probes([(50, 0, 0)]),
        )
    )["p0"]
    in_vacuum = -ETA0 / 2 * np.exp(1j * medium(probe["f"])[0] * (70 - 23.4))
    expected = in_vacuum * slab_transmission(probe["f"], [(23.4, material)])
    assert abs(probe["Ez_f"] / expected - 1).max() < 0.005


@pytest.mark.parametrize(
    "material", [dict(eps=4), dict(eps=4, sigma=2e-4), dict(eps=2, mu=2)], ids=str
)
def test_dipole_in_the_middle_of_a_sphere(fdtd, material):
    center, radius, offset = np.array([0.2, 0.3, -0.1]), 9.6, np.array([13, -5, 4])
    result = fdtd.run(
        dict(
            band=band(32, 64),
            domain=domain(-16, 16),
            materials=[dict(name="m", **material)],
            objects=[sphere(center, radius, "m")],
            sources=[dipole(center, (1, 2, 2))],
            monitors=probes([center + offset]),
        )
    )
    f = result["p0"]["f"]
    expected = dipole_field(f, offset, (1, 2, 2))[0] * shell_factor(f, radius, **material)[:, None]
    assert relative_error(result.spectra("p0"), expected) < 0.01


@pytest.mark.parametrize(("cell", "limit"), [(16, 0.005), (8, 0.005 / 4), (4, 0.005 / 16)])
def test_a_metal_film_between_grid_planes_converges_at_second_order(fdtd, figure, cell, limit):
    """It is 9 nm thick, and lies on an etalon, whose fringes show where it is."""
    metal = dict(eps=1.8, drude=[dict(frequency=1.33e15, gamma=2.5e13)])
    errors = []
    for start in cell * np.array([0.13, 0.42, 0.61, 0.87]):
        faces = start + np.array([0, 9, 209])
        scene = dict(
            units="nm",
            band=dict(min=3.5e14, max=5e14, points=5),
            domain=domain((0, 0, -64), (0, 0, 288), cell),
            materials=[dict(name="m", **metal), dict(name="d", eps=6)],
            objects=[box((-1, -1, faces[n]), (1, 1, faces[n + 1]), m) for n, m in enumerate("md")],
            sources=[plane_wave()],
            monitors=[monitor("diffraction")],
        )
        found = fdtd.run(scene)["m"]
        layers = [(9e-9, permittivity(found["f"], **metal)), (200e-9, 6)]
        errors.append(abs(found["R"] - stack(found["f"], 0, "s", (1, 1), layers)[0]).max())
    figure(f"Metal film on an etalon, cells of {cell} nm: R", max(errors), limit)


FILMS = dict(
    silicon=dict(eps=1, lorentz=[dict(delta=10, frequency=3e15, gamma=0)]),
    titanium=dict(eps=3, sigma=4e5),
    gold=dict(eps=5, drude=[dict(frequency=2e15, gamma=2e13)]),
    oxide=dict(eps=1.5, drude=[dict(frequency=1e15, gamma=2e13)]),
)


@pytest.mark.parametrize(
    "layers", [dict(silicon=100, titanium=3, gold=20), dict(titanium=3, oxide=3, gold=20)]
)
def test_three_media_with_poles_or_loss_in_one_cell(fdtd, layers):
    """An edge steps two of them. Taking the third for either would be off by 0.2 to 0.5."""
    faces = 4 + np.cumsum([0, *layers.values()])
    scene = dict(
        units="nm",
        band=dict(min=3.5e14, max=5e14, points=5),
        domain=domain((0, 0, -60), (0, 0, 240), 12),
        materials=[dict(name=name, **FILMS[name]) for name in layers],
        objects=[box((-1, -1, faces[n]), (1, 1, faces[n + 1]), m) for n, m in enumerate(layers)],
        sources=[plane_wave()],
        monitors=[monitor("diffraction")],
    )
    found = fdtd.run(scene)["m"]
    films = [(t * 1e-9, permittivity(found["f"], **FILMS[m])) for m, t in layers.items()]
    expected = stack(found["f"], 0, "s", (1, 1), films)[:2]
    np.testing.assert_allclose([found["R"], found["T"]], expected, atol=0.03)


def test_an_object_wraps_round_a_periodic_cell(fdtd):
    def signal(shift):
        def at(*point):
            return (np.array(point) + shift) % (12, 10, 99)

        return fdtd.run(
            dict(
                band=band(24, 60),
                domain=domain(0, (12, 10, 16)),
                boundaries=dict(x="periodic", y="periodic"),
                solver=dict(precision="double"),
                stop=dict(steps=400),
                materials=[dict(name="m", eps=6)],
                objects=[
                    sphere(at(6.2, 5.1, 8), 3.7, "m"),
                    box(at(4, 4, 3), at(4, 4, 3) + (3, 2, 0), "pec"),
                ],
                sources=[dipole(at(5.5, 4.7, 13), (1, 2, 3))],
                monitors=probes([at(6.3, 5.4, 7.2)]),
            )
        ).signals("p0")

    middle, corner = signal((0, 0, 0)), signal((6, 5, 0))
    assert abs(corner - middle).max() < 1e-5 * abs(middle).max()


def test_mirror_planes_equal_the_whole(fdtd):
    scene = dict(
        band=band(24, 60),
        domain=domain(-9, 9),
        solver=dict(precision="double", symmetry=False),
        stop=dict(steps=400),
        materials=[dict(name="m", eps=6)],
        objects=[sphere((0, 0, 0), 5.4, "m")],
        sources=[dipole((0, 0, 0))],
        monitors=probes([(0.4, 6.2, 1.3), (2, 0, 0)]),
    )
    whole = fdtd.run(scene)
    mirrors = dict(x_min="pmc", y_min="pmc")
    quarter = fdtd.run({**scene, "domain": domain((0, 0, -9), 9), "boundaries": mirrors})
    for name in ("p0", "p1"):
        expected = whole.signals(name)
        assert abs(quarter.signals(name) - expected).max() < 1e-5 * abs(expected).max()
