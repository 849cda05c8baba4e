"""Fine cells that are stepped implicitly, and so do not set the time step."""

import re

import numpy as np
import pytest
from exact import stack
from harness import (
    BINARY,
    C0,
    E,
    H,
    Result,
    band,
    box,
    dipole,
    domain,
    monitor,
    plane_wave,
    probes,
    sphere,
    wire,
)
from test_checkpoints import advance
from test_ranks import assert_same_results, over

LONG = pytest.mark.long
CLOSED, ANY = ("pec", "pmc", "periodic"), ("pec", "pmc", "periodic", "pml")


def cases(quick, more):
    return [*range(quick), *(pytest.param(n, marks=LONG) for n in range(quick, more))]


def solved(scene, implicit, **more):
    return dict(scene, solver=dict(scene.get("solver", {}), implicit=implicit, **more))


def time_step(fdtd, scene):
    """And whether some cells are implicit."""
    printed = fdtd.call("check", fdtd.write(scene))
    return float(re.search(r"time step (\S+) s", printed).group(1)), "are implicit" in printed


def random_slab(seed, faces, size=(9, 10, 8), lossy=False, longest=40):
    """Fine cells across a random axis, on a wall or clear of it, with a film, a block, a disc
    and a ball of metal in them. One seed in four is 2D."""
    rng = np.random.default_rng(seed)
    w, size = seed % 3, np.array(size, float)
    p, q = (w + 1) % 3, (w + 2) % 3
    boundaries = {axis: str(rng.choice(faces)) for axis in "xyz"}
    mirrored = boundaries["xyz"[w]] in ("pec", "pmc")
    size[w] += 0 if mirrored else 12
    thickness = rng.uniform(0.2, 0.5)
    level = rng.choice([0, size[w] - thickness, 3]) if mirrored else size[w] / 2
    size[q] *= seed % 4 != 3

    def corner(along, first, second):
        return np.roll([along, first, second], w)

    def between(first, second, low, high, material):
        ends = corner(level + low * thickness, *first), corner(level + high * thickness, *second)
        return box(*ends, material)

    metal = "copper" if lossy else "pec"
    film = dict(name="film", eps=rng.uniform(1.5, 6), mu=rng.choice([1, 1.5]))
    if lossy:
        film.update(sigma=1e-4, debye=dict(delta=1, tau=5 / C0))
    objects = [between((0, 0), size[[p, q]], 0, 0.5, "film"), between((1, 1), (3, 4), 0, 1, metal)]
    if size[q]:
        disc = sphere(corner(level + thickness / 2, 6, 5.5), rng.uniform(1.5, 2), metal)
        disc.update(shape="cylinder", axis="xyz"[w], height=0)
        objects += [disc, sphere(corner(level + 1, 6.5, 1.9), 1.5, "pec")]
    else:
        objects[1] = between((1, 0), (3, 0), 0, 1, metal)
    grid = domain(0, size)
    fine = corner(thickness / rng.integers(4, 12), 0, 0)
    reach = between((0, 0), size[[p, q]], 0, 1, "")
    grid["refine"] = [dict(min=reach["min"], max=reach["max"], cell=fine)]
    places = [
        corner(level + 0.7 * thickness, 4, size[q] * 0.1),
        corner(size[w] * 0.55, size[p] * 0.9, size[q] * 0.9),
    ]
    return dict(
        band=band(longest / 2, longest),
        domain=grid,
        boundaries=dict(boundaries, pml_cells=6),
        solver=dict(implicit="always"),
        materials=[film],
        objects=objects,
        sources=[dipole(places[1], rng.normal(size=3))],
        monitors=probes(places),
    )


def stirred(seed, faces, steps, **more):
    """With a band that lets the step be as long as the explicit cells allow, and a pulse of a few
    steps among the implicit ones, which excites every mode of the grid."""
    scene = random_slab(seed, faces, longest=400, **more)
    pulse = dict(type="gaussian", frequency=C0 / 1.2, width=0.3 / C0)
    scene["sources"] = [
        dipole(probe["position"], (1, 0.7, -0.8), waveform=pulse) for probe in scene["monitors"]
    ]
    scene["monitors"].append(monitor("energy", "energy", every=steps // 60))
    return dict(scene, stop=dict(steps=steps))


def thin_board(width, height, length, port, lossy=True):
    """A wide microstrip on a thin laminate, which only the height of the cells must resolve."""
    ends = [(0, "x"), (length, "-x")]
    ports = [
        dict(type="mode", position=x, direction=way, drive=x == 0)
        if port == "mode"
        else dict(
            type="lumped",
            min=(x, -width / 2, 0),
            max=(x, width / 2, height),
            direction="z",
            impedance=10,
            drive=x == 0,
        )
        for x, way in ends
    ]
    margin = 0 if port == "mode" else 3
    low, high = (-margin, -6, 0), (length + margin, 6, 4)
    return dict(
        units="mm",
        band=dict(min=1e9, max=5e9, points=5),
        domain=dict(min=low, max=high),
        boundaries=dict(z_min="pec"),
        materials=[dict(name="laminate", eps=3.5, **(dict(tan_delta=0.02) if lossy else {}))],
        objects=[
            box(low, (*high[:2], height), "laminate"),
            box((0, -width / 2, height), (length, width / 2, height), "copper" if lossy else "pec"),
        ],
        ports=ports,
    )


@pytest.mark.parametrize("seed", cases(4, 40))
def test_implicit_cells_conserve_energy(fdtd, seed):
    """The monitor sums the energy of the explicit scheme, which swings about the conserved one."""
    scene = stirred(100 + seed, CLOSED, 3000)
    step, implicit = time_step(fdtd, scene)
    assert implicit and step > 2 * time_step(fdtd, solved(scene, "never"))[0]
    energy = fdtd.run(scene)["energy"]["energy"][2:]
    assert abs(energy[29:].mean() / energy[:29].mean() - 1) < 0.01


@LONG
@pytest.mark.cuda
@pytest.mark.parametrize("seed", range(200, 203))
def test_implicit_cells_last_a_million_steps(fdtd, seed):
    energy = fdtd.run(stirred(seed, CLOSED, 1_000_000))["energy"]["energy"][1:]
    assert np.ptp(energy) < 0.02 * energy[0]


@pytest.mark.cuda
def test_compute_sanitizer(fdtd):
    scene = stirred(301, ["pml"], 60, lossy=True)
    assert time_step(fdtd, scene)[1]
    sanitizer = ("compute-sanitizer", "--error-exitcode", "9", BINARY)
    assert fdtd.run(scene, command=sanitizer)["run"]["complete"] == 1


@pytest.mark.parametrize("seed", cases(1, 16))
def test_nothing_grows_with_loss_and_a_pml(fdtd, seed):
    scene = stirred(300 + seed, ["pml"], 20_000 if seed else 2000, lossy=seed % 2)
    assert time_step(fdtd, scene)[1]
    signals = fdtd.run(scene).signals("p0")
    early, late = (np.diff(part, axis=0).std() for part in np.array_split(signals[500:], 2))
    assert late < 1.001 * early


@pytest.mark.parametrize(
    "seed", [0, 3, *(pytest.param(n, marks=LONG) for n in (1, 2, *range(4, 24)))]
)
def test_the_fields_are_those_of_the_short_step(fdtd, seed):
    """At order 2, where the two have the same differences in space."""
    scene = random_slab(400 + seed, ANY, lossy=seed % 2, longest=100)
    scene["sources"][0]["waveform"] = dict(type="gaussian", frequency=C0 / 70, width=70 / C0)
    scene["stop"] = dict(time=700 / C0)
    found, expected = (fdtd.run(solved(scene, way, order=2)) for way in ("always", "never"))
    assert 2 * found["run"]["steps"] < expected["run"]["steps"]
    for components in (E, H):
        own, other = (
            np.array([run.spectra(name, components) for name in ("p0", "p1")])
            for run in (found, expected)
        )
        assert abs(own - other).max() < 0.01 * abs(other).max()


def film_scene(width, faces):
    """Layers of 20 to 60 nm in cells of 4 nm, under infrared light."""
    layers = [(0.02, 12), (0.06, 2.1), (0.04, 6)]
    tops = np.cumsum([0, *(thickness for thickness, _ in layers)])
    across = np.array([width, width])
    region = dict(min=(0, 0, 0), max=(*across, tops[-1]), cell=(0, 0, 0.004))
    scene = dict(
        units="um",
        band=dict(wavelengths=(8, 12), points=5),
        domain=dict(min=(0, 0, -8), max=(*across, 8), refine=[region]),
        boundaries=dict(x=faces, y=faces),
        materials=[dict(name=f"m{n}", eps=eps) for n, (_, eps) in enumerate(layers)],
        objects=[box((0, 0, tops[n]), (*across, tops[n + 1]), f"m{n}") for n in range(3)],
        sources=[plane_wave()],
        monitors=probes([(*across / 2, -6), (*across / 2, 6)]),
    )
    return scene, [(1e-6 * thickness, eps) for thickness, eps in layers]


@pytest.mark.parametrize(("width", "faces"), [(0, "periodic"), (1.5, "pml")])
def test_a_thin_film_takes_a_long_step_by_default(fdtd, figure, width, faces):
    scene, layers = film_scene(width, faces)
    step, implicit = time_step(fdtd, scene)
    assert implicit and step > 5 * time_step(fdtd, solved(scene, "never"))[0]
    result = fdtd.run(scene)
    f = result["p0"]["f"]
    reflected = stack(f, 0, "s", (1, 1), layers)[2] * np.exp(4j * np.pi * f / C0 * 6e-6)
    passed = stack(f, 0, "s", (1, 1), layers, through=True)
    found = np.array([abs(result.spectra(name)[:, 0]) for name in ("p0", "p1")])
    error = abs(found - abs(np.array([1 + reflected, passed]))).max()
    figure("A film in implicit cells", error, 0.003)


@LONG
@pytest.mark.parametrize("port", ["mode", "lumped"])
def test_a_thin_board_is_the_same_with_the_short_step(fdtd, port):
    scene = thin_board(3, 0.1, 15, port)
    found, expected = (fdtd.run(solved(scene, way)) for way in ("always", "never"))
    assert found["run"]["steps"] < 0.6 * expected["run"]["steps"]
    assert abs(found["sparams"]["S_f"] - expected["sparams"]["S_f"])[:, :, 0].max() < 0.003


@LONG
def test_a_mode_has_the_index_of_the_short_step(fdtd):
    scene = dict(thin_board(3, 0.1, 15, "mode"), stop=dict(steps=1))
    assert time_step(fdtd, solved(scene, "always"))[1]
    found, expected = (fdtd.run(solved(scene, way))["sparams"] for way in ("always", "never"))
    assert abs(found["n_eff_f"] / expected["n_eff_f"] - 1).max() < 0.003


@pytest.mark.host
@pytest.mark.parametrize(
    "more",
    [
        dict(objects=[sphere((0.7, 0.7, 0.05), 0.5, "m0")]),
        dict(objects=[wire((0.5, 0.5, -1), (1, 0.9, 1), 0.001)]),
        dict(lumped=[dict(min=(0.5, 0.5, 0), max=(1, 0.5, 0), direction="x", resistance=50)]),
        dict(monitors=[monitor("energy")]),
        dict(sources=[plane_wave((1, 0, 0), (0, 1, 0))], objects=None),
    ],
)
def test_what_the_lines_cannot_step_keeps_the_short_step(fdtd, more):
    scene = film_scene(1.5, "pml")[0]
    layers = [] if more.get("objects", []) is None else scene["objects"]
    scene.update(more, objects=layers + (more.get("objects") or []))
    step = time_step(fdtd, scene)[0]
    assert step == time_step(fdtd, solved(scene, "never"))[0]


@pytest.mark.parametrize("seed", cases(3, 12))
def test_ranks_change_no_bit_of_implicit_cells(fdtd, seed):
    scene = random_slab(504 + seed + seed // 3, ANY, (24, 24, 24), lossy=True)
    scene["stop"] = dict(steps=120)
    scene["sources"][0]["waveform"] = dict(type="gaussian", frequency=C0 / 5, width=2 / C0)
    assert time_step(fdtd, scene)[1]
    split = fdtd.run(scene, **over(2))
    assert split["run"]["ranks"] == 2
    assert_same_results(split, fdtd.run(scene))


@pytest.mark.parametrize(
    ("seed", "ranks"),
    [(601, 2), pytest.param(600, 1, marks=LONG), pytest.param(602, 2, marks=LONG)],
)
def test_a_checkpoint_holds_the_lines(fdtd, seed, ranks):
    steps = 1500 if fdtd.backend == "cpu" else 4000
    scene = dict(random_slab(seed, ["pml"], (9, 10, 8), lossy=True), stop=dict(steps=steps))
    assert time_step(fdtd, scene)[1]
    expected, path = fdtd.run(scene), fdtd.write(scene)
    advance(fdtd, path, 0.3 * steps if fdtd.backend == "cpu" else 1)
    printed = fdtd.call("run", path, "--backend", fdtd.backend, **(over(2) if ranks > 1 else {}))
    assert "Went on from the checkpoint" in printed
    assert_same_results(Result(path.with_suffix(".out")), expected)
