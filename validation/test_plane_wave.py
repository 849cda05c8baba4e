"""Plane waves: in empty space, through layers, and in periodic cells."""

import numpy as np
import pytest
from exact import C0, ETA0, permittivity, stack
from harness import E, H, band, box, domain, monitor, peak_error, plane_wave, probes

GLASS = [dict(name="glass", index=1.5)]


def slanted(degrees, polarization):
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    return plane_wave((sin, 0, cos), (0, 1, 0) if polarization == "s" else (cos, 0, -sin))


@pytest.mark.parametrize(
    "direction, polarization, order",
    [
        ((0, 0, 1), (1, 0, 0), 4),
        ((-1, 0, 0), (0, 1, 1), 4),
        ((1, -1, 0), (1, 1, 0.5), 4),
        ((2, 3, -6), (3, 2, 2), 4),
        ((-1, 1, 1), (2, 1, 1), 4),
        ((2, 3, -6), (3, 2, 2), 2),
    ],
    ids=str,
)
def test_it_fills_its_box_and_leaks_nothing(fdtd, figure, direction, polarization, order):
    inside = np.array([(0.3, -1.2, 2.5), (-4, 4, -4)])
    outside = [(9, 1, 2), (-9, -9, 9), (0, 9, -1), (2, -3, -9), (9, 9, 9), (-9, 0, 0), (0, -9, 0)]
    result = fdtd.run(
        dict(
            band=band(10, 30),
            domain=domain(-9, 9),
            solver=dict(order=order),
            sources=[plane_wave(direction, polarization, amplitude=3, min=[-4] * 3, max=[4] * 3)],
            monitors=probes([*inside[:1], *outside]),
            stop=dict(steps=400),
        )
    )
    peak = abs(result.signals("p0")).max()
    assert 1 < peak < 3
    leak = max(abs(result.signals(f"p{n + 1}")).max() for n in range(len(outside)))
    figure("Plane wave's leak (dB)", 20 * np.log10(leak / peak), -80)


@pytest.mark.parametrize(
    "direction, polarization", [((0, 0, -1), (0, 1, 0)), ((2, 3, -6), (3, 2, 2))]
)
@pytest.mark.parametrize("waveform", ["pulse", "sine", "ricker", "gaussian"])
def test_its_phasors_are_those_stated(fdtd, direction, polarization, waveform):
    d, p = (np.array(v) / np.linalg.norm(v) for v in (direction, polarization))
    points = np.array([(100.3, 1.2, 22.5), (96, -3, 26), (104, 3, 20)])
    result = fdtd.run(
        dict(
            band=band(15, 45),
            domain=domain((96, -3, 20), (104, 3, 26)),
            materials=GLASS,
            background="glass",
            sources=[plane_wave(d, p, amplitude=2, waveform=waveform)],
            monitors=[*probes(points), monitor("field", min=points[1], max=points[1])],
        )
    )
    for n, point in enumerate(points):
        wave = 2 * np.exp(2j * np.pi * 1.5 * result[f"p{n}"]["f"] / C0 * (d @ point))[:, None]
        assert peak_error(result.spectra(f"p{n}"), wave * p) < 3e-3
        assert peak_error(result.spectra(f"p{n}", H), wave * np.cross(d, p) * 1.5 / ETA0) < 3e-3
        assert result[f"p{n}"]["converged"].all()
    for fields in (E, H):
        assert (
            peak_error(result.spectra("m", fields)[:, 0, 0, 0], result.spectra("p1", fields)) < 1e-3
        )


@pytest.mark.parametrize("polarization", "sp")
@pytest.mark.parametrize("degrees", [0, 30, 60])
@pytest.mark.parametrize("width", [0, 5], ids=["1d", "periodic"])
def test_fresnel(fdtd, figure, degrees, polarization, width):
    found = fdtd.run(
        dict(
            band=band(18, 36, 3),
            domain=domain((0, 0, -10), (width, 0, 10)),
            boundaries=dict(x="periodic"),
            materials=GLASS,
            objects=[box((0, 0, 0.3), (width, 0, 10), "glass")],
            sources=[slanted(degrees, polarization)],
            monitors=[monitor("diffraction"), *probes([(0, 0, -6)])],
        )
    )
    f, angle = found["m"]["f"], np.radians(degrees)
    reflected, transmitted, r = stack(f, angle, polarization, (1, 2.25), [])
    misses = [found["m"]["R"] - reflected, found["m"]["T"] - transmitted]
    figure("Fresnel R and T at 0, 30 and 60 degrees", np.abs(misses).max(), 0.005)
    assert abs(found["m"]["angle"] - angle).max() < 1e-9
    k = 2 * np.pi * f / C0 * np.cos(angle)
    along = (np.exp(-6j * k) + r * np.exp(6.6j * k)) * (1 if polarization == "s" else np.cos(angle))
    assert abs(found["p0"]["Ey_f" if polarization == "s" else "Ex_f"] - along).max() < 0.01


def test_a_stated_bloch_vector_gives_each_frequency_its_own_angle(fdtd):
    along = 2 * np.pi / 80
    result = fdtd.run(
        dict(
            band=band(30, 60, 6),
            domain=domain((0, 0, -10), (4, 3, 10)),
            boundaries=dict(x="periodic", y="periodic", bloch=(0.6 * along, 0.8 * along, 0)),
            materials=GLASS,
            objects=[box((0, 0, 0), (4, 3, 10), "glass")],
            sources=[plane_wave((0, 0, 1), (-0.8, 0.6, 0))],
            monitors=[monitor("diffraction")],
        )
    )
    found = result["m"]
    angle = np.arcsin(along * C0 / (2 * np.pi * found["f"]))
    assert result["run"]["rounds"] == 1
    assert abs(found["angle"] - angle).max() < 1e-9
    assert abs(found["R"] - stack(found["f"], angle, "s", (1, 2.25), [])[0]).max() < 0.005


@pytest.mark.parametrize("degrees, polarization", [(0, "s"), (45, "s"), (45, "p")])
def test_drude_film(fdtd, figure, degrees, polarization):
    metal = dict(eps=2, drude=[dict(frequency=1.2e15, gamma=4e13)])
    found = fdtd.run(
        dict(
            units="nm",
            band=dict(wavelengths=(300, 900), points=9),
            domain=domain((0, 0, -60), (0, 0, 100), 5),
            materials=[dict(name="metal", **metal), *GLASS],
            objects=[box((0, 0, 0), (0, 0, 100), "glass"), box((0, 0, -18), (0, 0, 14), "metal")],
            sources=[slanted(degrees, polarization)],
            monitors=[monitor("diffraction")],
        )
    )["m"]
    film = [(32e-9, permittivity(found["f"], **metal))]
    reflected, transmitted, _ = stack(
        found["f"], np.radians(degrees), polarization, (1, 2.25), film
    )
    misses = [found["R"] - reflected, found["T"] - transmitted]
    figure("Drude film's R and T", np.abs(misses).max(), 0.005)


@pytest.mark.parametrize("degrees, polarization", [(0, "s"), (25, "p"), (55, "s"), (55, "p")])
@pytest.mark.parametrize("ground", [False, True])
def test_through_layers_with_open_sides(fdtd, degrees, polarization, ground):
    """From glass, through a lossy film, into air or onto metal. At 55 degrees none gets out."""
    film = dict(eps=2, debye=[dict(delta=2, tau=1e-8)])
    result = fdtd.run(
        dict(
            band=band(40, 80),
            domain=domain((-20, 0, -14), (20, 0, 12)),
            boundaries=dict(z_max="pec" if ground else "pml"),
            materials=[dict(name="film", **film), *GLASS],
            objects=[
                box((-20, 0, -14), (20, 0, 0), "glass"),
                box((-20, 0, 0), (20, 0, 4.4), "film"),
            ],
            sources=[dict(**slanted(degrees, polarization), min=(-12, 0, -9), max=(12, 0, 6))],
            monitors=probes([(3, 0, -4), (-19, 0, 2), (19, 0, -3), (0, 0, -14)]),
        )
    )
    f, angle = result["p0"]["f"], np.radians(degrees)
    layers = [(4.4, permittivity(f, **film)), (7.6, 1)]
    r = stack(f, angle, polarization, (2.25, 1e16j if ground else 1), layers)[2]
    k = 2 * np.pi * f / C0 * 1.5
    along = np.exp(3j * k * np.sin(angle)) * (
        np.exp(-4j * k * np.cos(angle)) + r * np.exp(4j * k * np.cos(angle))
    )
    found = result["p0"]["Ey_f"] if polarization == "s" else result["p0"]["Ex_f"] / np.cos(angle)
    assert abs(found - along).max() < 0.01
    peak = abs(result.signals("p0")).max()
    assert max(abs(result.signals(f"p{n}")).max() for n in (1, 2, 3)) < 1e-4 * peak


@pytest.mark.parametrize("cells", [10, 20, 30])
def test_mirror_planes_in_a_periodic_cell_lose_no_power(fdtd, cells):
    result = fdtd.run(
        dict(
            band=band(1, 1.5),
            domain=domain((0, 0, -1), (0.3, 0.3, 1), 1 / cells),
            boundaries=dict(x="pec", y="pmc"),
            sources=[plane_wave()],
            monitors=[
                monitor("flux", "box", min=(-0.17, -0.2, -0.5), max=(0.2, 0.13, 0.42)),
                monitor("flux", "plane", min=(-0.17, -0.2, 0.13), max=(0.2, 0.13, 0.13)),
                monitor("diffraction"),
            ],
        )
    )
    through = 0.37 * 0.33 / (2 * ETA0)
    assert abs(result["plane"]["power"] / through - 1).max() < 2e-3
    assert abs(result["box"]["power"] / through).max() < 1e-3
    assert abs(result["m"]["T"] - 1).max() < 1e-3


def test_the_period_is_kept(fdtd):
    record = fdtd.run(
        dict(
            units="um",
            band=dict(wavelengths=(0.5, 0.6)),
            domain=domain(0, (1.5, 0, 1), "1 / 51"),
            boundaries=dict(x="periodic"),
            stop=dict(steps=1),
        )
    )["run"]
    assert record["nx"] * record["dx"] == pytest.approx(1.5e-6, rel=1e-12)
