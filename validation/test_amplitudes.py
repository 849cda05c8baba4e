"""The complex amplitudes of diffraction orders."""

import shutil

import numpy as np
import pytest
from exact import C0, stack
from harness import band, box, domain, monitor, plane_wave
from outputs import FILM
from test_octave import octave

WAVES = ("r_s", "r_p", "t_s", "t_p")


def film_amplitudes(f, angle, wave, outer, start, thickness, eps):
    """r and t about the origin, for a film that starts so far along the wave's axis."""
    layers = [(thickness, eps)]
    k = [2 * np.pi * f / C0 * np.sqrt(e - outer[0] * np.sin(angle) ** 2) for e in outer]
    _, power, r = stack(f, angle, wave, outer, layers)
    t = np.sqrt(power) * np.exp(1j * np.angle(stack(f, angle, wave, outer, layers, through=True)))
    return r * np.exp(2j * k[0] * start), t * np.exp(
        1j * (k[0] * start - k[1] * (start + thickness))
    )


def film_on_glass(normal, way, degrees, azimuth, wave, **more):
    """Off the origin. `azimuth` turns the plane of incidence from p's usual axis towards s's."""
    n, s, p = np.eye(3)[[normal, *[(1, 2), (2, 0), (1, 0)][normal]]]
    angle, turn = np.radians([degrees, azimuth])
    p, s = np.cos(turn) * p + np.sin(turn) * s, np.cos(turn) * s - np.sin(turn) * p
    n = way * n

    def between(first, last):
        return np.sort([first * n, last * n], axis=0)

    return dict(
        units="nm",
        band=dict(wavelengths=500) if degrees else dict(wavelengths=[500, 800], points=7),
        domain=dict(zip(["min", "max"], between(-230, 560), strict=True)),
        materials=[dict(name="film", index=2.4), dict(name="glass", index=1.5)],
        objects=[box(*between(70, 200), "film"), box(*between(200, 900), "glass")],
        sources=[
            plane_wave(
                np.cos(angle) * n + np.sin(angle) * p,
                s if wave == "s" else np.cos(angle) * p - np.sin(angle) * n,
            )
        ],
        monitors=[monitor("diffraction")],
        **more,
    )


def film_errors(found, degrees, wave):
    r, t = film_amplitudes(found["f"], np.radians(degrees), wave, (1, 2.25), 70e-9, 130e-9, 2.4**2)
    right = dict.fromkeys(WAVES, 0) | {f"r_{wave}": r, f"t_{wave}": t}
    return {name: abs(found[f"{name}_f"][:, 0, 0] - right[name]) for name in WAVES}


@pytest.mark.parametrize(
    "case",
    [
        (2, 1, 0, 0, "s"),
        (2, -1, 0, 0, "p"),
        (0, 1, 0, 0, "s"),
        (1, -1, 0, 0, "s"),
        (2, 1, 40, 0, "p"),
        pytest.param((2, -1, -50, 0, "s"), marks=pytest.mark.long),
        pytest.param((2, 1, 30, 90, "s"), marks=pytest.mark.long),
        pytest.param((0, -1, 35, 130, "p"), marks=pytest.mark.long),
    ],
    ids=str,
)
def test_a_film(fdtd, figure, case):
    errors = film_errors(fdtd.run(film_on_glass(*case))["m"], case[2], case[4])
    figure("A film's complex t", np.max([errors["t_s"], errors["t_p"]]), 0.005)
    figure("A film's complex r", np.max([errors["r_s"], errors["r_p"]]), 0.01)


def test_the_stated_errors_hold(fdtd):
    scene = film_on_glass(2, 1, 0, 0, "p", accuracy=5e-3)
    found = fdtd.run(scene)["m"]
    for name, error in film_errors(found, 0, "p").items():
        assert error.max() <= found[f"{name}_error"].max() < 5e-3


def test_an_empty_cell_passes_the_wave_as_it_came(fdtd):
    source = plane_wave("-z", (0.6, -0.8, 0), amplitude=-3, delay=1e-8)
    scene = dict(band=band(20, 40), domain=domain((0, 0, 100), (0, 0, 130)), sources=[source])
    found = fdtd.run(scene | dict(monitors=[monitor("diffraction")]))["m"]
    for name, right in zip(WAVES, (0, 0, 0.8, -0.6), strict=True):
        assert abs(found[f"{name}_f"] - right).max() < 1e-3


@pytest.mark.long
def test_a_faint_grating_scatters_as_born_says(fdtd, figure):
    """To first order in its contrast, an order is the Fourier transform of the bar at the change of
    wave vector, times the overlap of the polarizations. The plane of incidence is skew.
    The grid's own error at an interface does not vanish with the contrast, so two are compared."""
    period, contrast, k = 50, 0.002, 2 * np.pi / 20
    low, high = np.array([13, 3]), np.array([24, 7])
    way = np.array([0.25, 0.3, np.sqrt(1 - 0.25**2 - 0.3**2)])

    def frame(ray):
        u = np.array([*ray[:2], 0]) / np.hypot(*ray[:2]) * np.sign(ray[0])
        s = np.cross([0, 0, 1], u)
        return dict(s=s, p=np.cross(s, ray) * np.sign(ray[2]))

    scene = dict(
        band=dict(wavelengths=20),
        domain=domain((7, 0, -6), (7 + period, 0, 14)),
        boundaries=dict(x="periodic"),
        objects=[box((low[0], -1, low[1]), (high[0], 1, high[1]), "bar")],
        sources=[plane_wave(way, frame(way)["s"])],
        monitors=[monitor("diffraction")],
    )
    less, more = (
        fdtd.run(scene | dict(materials=[dict(name="bar", eps=1 + n * contrast)]))["m"]
        for n in (1, 2)
    )
    errors, sizes = [], []
    for order, name in ((order, name) for order in (-2, -1, 1) for name in WAVES):
        ray = way + [order * 20 / period, 0, 0]
        ray[2] = np.sqrt(1 - ray[0] ** 2 - ray[1] ** 2) * (1 if name[0] == "t" else -1)
        change = k * (way - ray)[::2]
        transform = np.prod(
            (np.exp(1j * change * high) - np.exp(1j * change * low)) / (1j * change)
        )
        right = 0.5j * k * contrast * transform / period / np.sqrt(way[2] * abs(ray[2]))
        right *= frame(way)["s"] @ frame(ray)[name[2]]
        found = (more[f"{name}_f"] - less[f"{name}_f"])[0, 0, more["order_x"] == order].item()
        errors.append(abs(found - right))
        sizes.append(abs(right))
    figure("A faint grating's complex orders", max(errors) / max(sizes), 0.02)


def test_mirrors_give_the_orders_of_the_whole_cell(fdtd):
    """The pillar is off the origin, and the mirrors cut it on a low face and on a high one."""
    scene = dict(
        band=band(13, 15, 2),
        materials=[dict(name="glass", eps=2)],
        objects=[box((-1, 1, 0), (7, 9, 4), "glass")],
        sources=[plane_wave()],
        monitors=[monitor("diffraction")],
        stop=dict(tolerance=1e-3),
    )
    whole, quarter = (
        fdtd.run(scene | dict(domain=domain(low, high), boundaries=walls))["m"]
        for low, high, walls in (
            ((-6, -4, -4), (12, 14, 8), dict(x="periodic", y="periodic")),
            ((3, -4, -4), (12, 5, 8), dict(x="pec", y="pmc")),
        )
    )
    assert abs(whole["t_s_f"][:, 2, 1]).min() > 0.05 < abs(whole["t_p_f"][:, 1, 2]).min()
    for name in WAVES:
        assert abs(quarter[f"{name}_f"] - whole[f"{name}_f"]).max() < 1e-3
    for kind in "rt":
        power = abs(quarter[f"{kind}_s_f"]) ** 2 + abs(quarter[f"{kind}_p_f"]) ** 2
        assert power == pytest.approx(quarter[f"{kind.upper()}_orders"], abs=1e-4)


@pytest.mark.host
def test_a_sweep_is_drawn_as_phase_against_its_param(fdtd):
    """The period follows the thickness, so the points differ in their orders."""
    fdtdio, plt = pytest.importorskip("fdtdio"), pytest.importorskip("matplotlib.pyplot")
    thickness = np.arange(100, 800, 150)
    scene = FILM | dict(
        sweep=dict(d=thickness),
        band=dict(wavelengths=600),
        domain=dict(min=(0, 0, -50), max=("d", 0, 800), cell=25),
        boundaries=dict(x="periodic"),
        objects=[box((-1, -1, 0), (900, 1, "d"), "glass")],
        monitors=FILM["monitors"][:1],
    )
    fdtd.call("sweep", fdtd.write(scene), "-o", "out")
    t = film_amplitudes(C0 / 600e-9, 0, "p", (1, 1), 0, thickness * 1e-9, 4)[1]
    right = np.degrees(np.unwrap(np.angle(t)))
    picture = fdtdio.plot(fdtdio.open(fdtd.folder / "out"), "film")
    (panel,) = (axes for axes in picture.axes if axes.get_ylabel() == "Phase of t_p (°)")
    assert panel.lines[0].get_ydata() == pytest.approx(right, abs=2)
    plt.close(picture)
    if shutil.which("octave-cli"):
        left = octave(
            fdtd,
            """fdtd_plot(fdtd_open('out'), 'film');
            phase = get(findobj(subplot(2, 1, 2), 'type', 'line'), 'ydata');
            r = fdtd_open('out/point_0004'); shape = size(r.film.t_p); drawn(r, 'film');""",
        )
        assert left["phase"] == pytest.approx(right, abs=2)
        assert list(left["shape"]) == [3, 1]
