"""Poles, anisotropy, fits to measured data, and the library."""

import numpy as np
import pytest
from exact import C0, dipole_field, permittivity, stack
from harness import (
    band,
    box,
    dipole,
    domain,
    monitor,
    plane_wave,
    probes,
    relative_error,
)
from scipy.interpolate import CubicSpline

STEP = 0.55 / C0
MEDIA = {
    "debye": dict(eps=2, debye=[dict(delta=2, tau=1e-8), dict(delta=1, tau=2e-7)]),
    "drude": dict(drude=[dict(frequency=5e6, gamma=1e6)]),
    "lorentz": dict(eps=1.5, sigma=2e-5, lorentz=[dict(delta=1, frequency=2.5e7, gamma=2e6)]),
}


@pytest.mark.parametrize("kind", MEDIA)
def test_a_dipole_in_a_dispersive_medium(fdtd, figure, kind):
    source, points = np.array([0.3, -0.2, 0.4]), np.array([(12, 1, -3), (-7, 7, 7), (0, -9, 10)])
    result = fdtd.run(
        dict(
            band=band(20, 40),
            domain=domain(-13, 13),
            materials=[dict(name="m", **MEDIA[kind])],
            background="m",
            sources=[dipole(source, (1, 2, 2))],
            monitors=probes(points),
        )
    )
    errors = [
        relative_error(
            result.spectra(f"p{n}"),
            dipole_field(result["p0"]["f"], p - source, (1, 2, 2), **MEDIA[kind])[0],
        )
        for n, p in enumerate(points)
    ]
    figure(f"Dipole in a {kind.title()} medium", max(errors), 0.01)


def slab(material, thickness=10.4, polarization=(1, 0, 0), **more):
    return dict(
        band=band(60, 180, 7),
        domain=domain((0, 0, -4), (0, 0, 15)),
        materials=[dict(name="m", **material)],
        objects=[box((0, 0, 0), (0, 0, thickness), "m")],
        sources=[plane_wave((0, 0, 1), polarization)],
        monitors=[monitor("diffraction")],
        **more,
    )


@pytest.mark.parametrize(
    "material",
    [
        dict(debye=[dict(delta=5, tau=STEP / 2)]),
        dict(drude=[dict(frequency=2e7, gamma=2 / STEP / (2 * np.pi))]),
        dict(lorentz=[dict(delta=3, frequency=1e12, gamma=0)]),
        dict(lorentz=[dict(delta=0.5, frequency=n * 1e6, gamma=1e6) for n in range(1, 13)]),
    ],
    ids=["half a step", "damped in half a step", "far above the grid", "twelve"],
)
def test_awkward_poles(fdtd, material):
    found = fdtd.run(slab(material))["m"]
    reflected, transmitted, _ = stack(
        found["f"], 0, "s", (1, 1), [(10.4, permittivity(found["f"], **material))]
    )
    assert abs(found["R"] - reflected).max() < 0.005
    assert abs(found["T"] - transmitted).max() < 0.005


@pytest.mark.parametrize("axis", [0, 1])
def test_an_anisotropic_slab(fdtd, axis):
    eps, mu, sigma = (2, 6, 11), (1.5, 1, 3), (1e-4, 0, 1)
    found = fdtd.run(slab(dict(eps=eps, mu=mu, sigma=sigma), polarization=np.eye(3)[axis]))["m"]
    index = np.sqrt(permittivity(found["f"], eps[axis], sigma[axis]) * mu[1 - axis])
    phase, admittance = 2 * np.pi * found["f"] / C0 * index * 10.4, index / mu[1 - axis]
    t = 1 / (np.cos(phase) - 0.5j * (admittance + 1 / admittance) * np.sin(phase))
    assert abs(found["T"] - abs(t) ** 2).max() < 0.005


def test_the_extraordinary_modes_of_a_uniaxial_cavity(fdtd):
    size, eps = np.array([12, 10, 8]), (2, 2, 5)
    found = fdtd.run(
        dict(
            band=dict(min=5e6, max=1.8e7),
            domain=domain(0, size),
            boundaries=dict(all="pec"),
            materials=[dict(name="m", eps=eps)],
            background="m",
            sources=[dipole((3.3, 2.6, 1.7))],
            monitors=[monitor("resonances", position=(7.7, 6.1, 2.2), fields="Ez")],
        )
    )["m"]
    k = np.array([(1, 1, 0), (2, 1, 0), (1, 2, 0), (1, 1, 1)]) / size
    expected = C0 / 2 * np.sqrt((k[:, 0] ** 2 + k[:, 1] ** 2) / 5 + k[:, 2] ** 2 / 2)
    assert abs(found["frequency"][:, None] / expected - 1).min(0).max() < 2e-3


GOLD = dict(
    eps=5.9673,
    drude=[dict(frequency=2.1136e15, gamma=1.592e13)],
    lorentz=[dict(delta=1.09, frequency=6.5007e14, gamma=1.0486e14)],
)


def film(material, wavelengths, materials=()):
    return dict(
        units="nm",
        band=dict(wavelengths=wavelengths, points=9),
        domain=domain((0, 0, -10), (0, 0, 40), 2),
        materials=materials,
        objects=[box((0, 0, 0), (0, 0, 30), material)],
        sources=[plane_wave()],
        monitors=[monitor("diffraction")],
    )


def write_table(path, nanometres, index, scale=1, row="{} {} {}"):
    rows = (row.format(w * scale, n.real, n.imag) for w, n in zip(nanometres, index, strict=True))
    path.write_text("wavelength n k\n" + "\n".join(rows))


@pytest.mark.parametrize("units, scale", [({}, 1), (dict(units="um"), 1e-3)])
def test_a_table_of_n_and_k(fdtd, units, scale):
    nanometres = np.arange(900, 395, -10)
    index = np.sqrt(permittivity(C0 / (1e-9 * nanometres), **GOLD))
    write_table(fdtd.folder / "gold.txt", nanometres, index, scale)
    result = fdtd.run(film("m", (420, 850), [dict(name="m", file="gold.txt", **units)]))
    found = result["m"]
    reflected, transmitted, _ = stack(
        found["f"], 0, "s", (1, 1), [(30e-9, permittivity(found["f"], **GOLD))]
    )
    assert result["run"]["fit_error"] < 1e-3
    assert abs(found["R"] - reflected).max() < 0.005
    assert abs(found["T"] - transmitted).max() < 0.005


def test_a_table_that_no_passive_medium_has_is_fitted_passively_and_reported(fdtd):
    nanometres = np.linspace(400, 900, 20)
    write_table(fdtd.folder / "odd.txt", nanometres, 1 + nanometres / 300 + 0j)
    result = fdtd.run(film("m", (400, 900), [dict(name="m", file="odd.txt")]))
    assert result["run"]["fit_error"] > 0.05
    assert "misses n + ik" in result["run"]["warnings"]
    assert (result["m"]["R"] + result["m"]["T"] < 1.001).all()


@pytest.mark.parametrize(
    "name, nanometres, index, within",
    [
        ("silicon", 1550, 3.4757, 0.002),
        ("silicon", 500, 4.294 + 0.044j, 0.01),
        ("silica", 1550, 1.4440, 0.002),
        ("silicon_nitride", 1550, 1.9963, 0.002),
        ("gold", 659.5, 0.14 + 3.697j, 0.02),
        ("silver", 548.6, 0.06 + 3.586j, 0.02),
        ("copper", 659.5, 0.22 + 3.747j, 0.02),
        ("aluminium", 619.93, 1.366 + 7.405j, 0.02),
        ("water", 550, 1.333, 0.002),
    ],
)
def test_the_library_has_the_published_values(fdtd, name, nanometres, index, within):
    found = fdtd.run(film(name, (nanometres / 1.15, nanometres * 1.15)))["m"]
    at = C0 / (nanometres * 1e-9)
    reflected, transmitted, _ = stack(at, 0, "s", (1, 1), [(30e-9, index**2)])
    assert CubicSpline(found["f"], found["R"])(at) == pytest.approx(reflected, abs=within)
    assert CubicSpline(found["f"], found["T"])(at) == pytest.approx(transmitted, abs=within)


@pytest.mark.parametrize("start", [0, 0.3])
def test_a_copper_foil_far_thinner_than_a_cell_is_opaque(fdtd, start):
    scene = dict(
        units="mm",
        band=dict(min=1e9, max=3e9, points=3),
        domain=domain((0, 0, -50), (0, 0, 50), 5),
        objects=[box((0, 0, 5 * start), (0, 0, 5 * start + 0.035), "copper")],
        sources=[plane_wave()],
        monitors=[monitor("diffraction")],
    )
    found = fdtd.run(scene)["m"]
    assert (found["T"] < 1e-9).all()
    assert abs(found["R"] - 1).max() < 1e-3


@pytest.mark.host
def test_a_table_is_read_by_its_heading_and_hides_no_error(fdtd):
    def check(table, status=0):
        fdtd.write(table, "t.csv")
        scene = film("m", (400, 800), [dict(name="m", file="t.csv")])
        return fdtd.call("check", fdtd.write(scene), status=status)

    plain = check("400 1.52 0.02\n800 1.5 0.01\n")
    assert check("Glass\r\nk;Wavelength (nm);N\r\n0,01;800;1,5\r\n0,02;400;1,52") == plain
    assert "t.csv:3: a cell holds" in check("w,n,k\n400,1.5,0\n#DIV/0!,1.5,0\n800,1.5,0", status=2)
