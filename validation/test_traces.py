"""Slanted and curved traces that are narrower than a cell."""

import re

import numpy as np
import pytest
from exact import ETA0
from harness import C0, band, box, dipole, domain, monitor, probes, wire
from metalwork import microstrip, strip_over_ground, trace
from scipy.constants import mu_0
from test_ranks import assert_same_results, over

LONG = pytest.mark.long


def cases(quick, more):
    return [*range(quick), *(pytest.param(n, marks=LONG) for n in range(quick, more))]


def board(points, width, height, thickness=0, metal="pec", top=6e9, **laminate):
    """A microstrip with a port at each end. Lengths are in mm."""
    points = np.array(points, float)
    margin = 3 + 4 * height
    low, high = (*(points.min(0) - margin), 0), (*(points.max(0) + margin), height + margin)
    ports = [
        dict(type="lumped", min=(*p, 0), max=(*p, height), direction="z") for p in points[[0, -1]]
    ]
    return dict(
        units="mm",
        band=dict(min=top / 12, max=top, points=12),
        domain=dict(min=low, max=high),
        boundaries=dict(z_min="pec"),
        stop=dict(tolerance=1e-3),
        materials=[dict(name="laminate", **laminate)],
        objects=[
            box(low, (*high[:2], height), "laminate"),
            trace(points, width, height, thickness, metal),
        ],
        ports=ports,
    )


def transfer(data):
    """[frequency][2][2], from the voltage and current at the second port to those at the first."""
    (s11, s12), (s21, s22) = data["S_f"].transpose(1, 2, 0)
    rows = [
        [(1 + s11) * (1 - s22) + s12 * s21, 50 * ((1 + s11) * (1 + s22) - s12 * s21)],
        [((1 - s11) * (1 - s22) - s12 * s21) / 50, (1 - s11) * (1 + s22) + s12 * s21],
    ]
    return (np.array(rows) / (2 * s21)).transpose(2, 0, 1)


def line_of(fdtd, make, degrees, lengths=(10, 21)):
    """The frequencies, and the impedance and the complex index of a line at a slant. Two lengths of
    it tell it from its ports. The impedance is that at the lowest frequency."""
    way = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    scenes = [make([(0, 0), length * way]) for length in lengths]
    assert all(is_within_cells(fdtd, scene) for scene in scenes)
    runs = [fdtd.run(scene)["sparams"] for scene in scenes]
    short, long = (transfer(run) for run in runs)
    turns = np.linalg.eigvals(long @ np.linalg.inv(short))
    f, extra = runs[0]["f"], 1e-3 * (lengths[1] - lengths[0])
    phase = np.arccos(turns.mean(1) / np.sqrt(turns.prod(1)))
    phase = phase.real + 1j * abs(phase.imag)

    def totals(matrix):
        angle = np.arccos(np.trace(matrix) / 2)
        return np.array([matrix[0, 1], matrix[1, 0]]) * angle / np.sin(angle)

    series, shunt = totals(long[0]) - totals(short[0])
    return f, np.sqrt(series / shunt), phase / (2 * np.pi * f / C0 * extra)


def is_within_cells(fdtd, scene):
    return "trace within the cells" in fdtd.call("check", fdtd.write(scene))


def between_pads(points, width, height, pad, **more):
    """The trace runs between two square pads, each with a port at its far side."""
    scene = board(points, width, height, **more)
    scene["ports"] = []
    for (x, y), way in zip(np.array(points)[[0, -1]], (-1, 1), strict=True):
        sides = sorted((x, x + way * pad))
        scene["objects"].append(
            box((sides[0], y - pad / 2, height), (sides[1], y + pad / 2, height), "pec")
        )
        far = x + way * pad
        scene["ports"].append(
            dict(
                type="lumped",
                min=(far, y - pad / 2, 0),
                max=(far, y + pad / 2, height),
                direction="z",
            )
        )
    return scene


@pytest.mark.parametrize("seed", cases(2, 30))
def test_a_slanted_microstrip_has_its_impedance(fdtd, figure, seed):
    """Up to where the board's thickness makes the line disperse."""
    rng = np.random.default_rng(seed)
    height, eps = 10 ** rng.uniform(-1, -0.1), rng.uniform(2, 4.6)
    width = min(height * 10 ** rng.uniform(-0.3, 0.7), 1.3)
    thickness = min(rng.choice([0, 0.018, 0.035]), width / 4)
    _, impedance, index = line_of(
        fdtd, lambda p: board(p, width, height, thickness, eps=eps), rng.uniform(3, 177)
    )
    exact, effective = microstrip(width, height, thickness, eps)
    figure("Microstrip: a slanted one's impedance", abs(impedance / exact - 1), 0.02)
    figure("Microstrip: a slanted one's index", abs(index[:6] / effective**0.5 - 1).max(), 0.01)


@pytest.mark.parametrize("seed", cases(1, 10))
def test_a_slanted_trace_of_copper_has_its_loss(fdtd, figure, seed):
    """In a closed box, since the ends would radiate as much as the line absorbs."""
    rng = np.random.default_rng(seed)
    height, thickness = 10 ** rng.uniform(-0.8, -0.2), rng.choice([0.018, 0.035, 0.07])
    width = max(height * rng.uniform(0.8, 3), 6 * thickness)

    def on_copper(points):
        scene = board(points, width, height, thickness, "metal", 3e9, eps=1)
        low, high = (-8, -8, -0.5), (29, 29, 15)
        scene.update(domain=dict(min=low, max=high, cell=1.8), boundaries=dict(all="pec"))
        scene["objects"][0] = box(low, (*high[:2], height), "laminate")
        scene["materials"].append(dict(name="metal", sigma=5.8e7))
        scene["objects"].append(box(low, (*high[:2], 0), "metal"))
        return scene

    f, _, index = line_of(fdtd, on_copper, rng.uniform(3, 87))
    exact, resistance = strip_over_ground(width, height, thickness)
    decay = np.sqrt(np.pi * f * mu_0 / 5.8e7) * resistance * 1e3 / (2 * ETA0 * exact)
    error = abs(2 * np.pi * f / C0 * index.imag / decay - 1).max()
    figure("A thick microstrip's loss at a slant", error, 0.05)


def test_a_slanted_trace_has_the_loss_of_its_laminate(fdtd, figure):
    sizes, eps, tangent = (0.45, 0.25, 0), 3.7, 0.012
    f, _, index = line_of(fdtd, lambda p: board(p, *sizes, eps=eps, tan_delta=tangent, at=1e9), 57)
    laminate = eps * (1 - 2 / np.pi * tangent * np.log(f / 1e9) + 1j * tangent)
    exact = np.sqrt(microstrip(*sizes, laminate)[1])
    figure("Microstrip on FR-4: a slanted one's loss", abs(index.imag / exact.imag - 1).max(), 0.05)


def test_a_curved_trace_is_as_long_as_its_centre_line(fdtd):
    angles = np.linspace(0, np.radians(130), 20)
    points = 7 * np.c_[np.cos(angles), np.sin(angles)]
    scene = board(points, 0.3, 0.15, 0.018, eps=4)
    assert is_within_cells(fdtd, scene)
    impedance, effective = microstrip(0.3, 0.15, 0.018, 4)
    scene["ports"] = [dict(port, impedance=impedance) for port in scene["ports"]]
    data = fdtd.run(scene)["sparams"]
    phase = 2 * np.pi * data["f"] / C0 * effective**0.5 * 7e-3 * angles[-1]
    assert abs(np.unwrap(np.angle(data["S_f"][:, 1, 0])) / phase - 1).max() < 0.02
    assert abs(data["S_f"][:, 0, 0]).max() < 0.05


def test_a_via_shorts_the_end_of_a_trace(fdtd):
    scene = board([(0, 0), (8, 6)], 0.3, 0.15, 0.018, eps=4)
    impedance, effective = microstrip(0.3, 0.15, 0.018, 4)
    scene["ports"] = [dict(scene["ports"][0], impedance=impedance)]
    scene["objects"].append(wire((8, 6, 0), (8, 6, 0.168), 0.1))
    assert is_within_cells(fdtd, scene)
    data = fdtd.run(scene)["sparams"]
    phase = 4 * np.pi * data["f"] / C0 * effective**0.5 * 0.01
    assert abs(np.unwrap(np.angle(-data["S_f"][:, 0, 0])) / phase - 1).max() < 0.03


@LONG
def test_a_bent_trace_between_pads_is_as_a_straight_one(fdtd):
    """The straight one is resolved by the grid."""
    bent = between_pads([(0, 0), (2, 0), (6, 3), (7, 3)], 0.3, 0.2, 0.9, eps=3.5, top=8e9)
    straight = between_pads([(0, 0), (8, 0)], 0.3, 0.2, 0.9, eps=3.5, top=8e9)
    straight["objects"][1] = box((0, -0.15, 0.2), (8, 0.15, 0.2), "pec")
    assert is_within_cells(fdtd, bent)
    quick = dict(band=dict(min=2e9, max=8e9, points=4), stop=dict(tolerance=3e-3))
    found, expected = (fdtd.run({**s, **quick})["sparams"]["S_f"] for s in (bent, straight))
    assert abs(found - expected)[:, :, 0].max() < 0.05


@pytest.mark.host
def test_a_slanted_trace_costs_under_twice_a_straight_one(fdtd):
    def work(scene):
        printed = fdtd.call("check", fdtd.write(scene))
        cells, step = re.search(r"= (\d+) cells.*time step (\S+) s", printed, re.S).groups()
        return int(cells) / float(step)

    slanted = board([(0, 0), (4, 0), (34, 22), (40, 22)], 0.2, 0.12, 0.035, "copper", eps=4.3)
    straight = board([(0, 0), (40, 0)], 0.2, 0.12, eps=4.3)
    line = box((0, -0.1, 0.12), (40, 0.1, 0.155), "copper")
    straight.update(domain=slanted["domain"], objects=[slanted["objects"][0], line])
    assert work(slanted) < 2 * work(straight)


@pytest.mark.host
@pytest.mark.parametrize(
    "other",
    [
        trace([(0, 0.8), (8, 6.8)], 0.3, 0.15, 0),
        box((4, -2, 0.15), (4.3, 3.2, 0.15), "pec"),
        box((8.2, 5.5, 0.15), (9, 6.5, 0.15), "pec"),
        box((3.9, 0, 0.1), (4.1, 6, 0.2), "vacuum"),
    ],
    ids=["a pair", "a branch", "a gap", "a cut"],
)
def test_what_comes_near_a_trace_puts_it_on_the_grid(fdtd, other):
    scene = board([(0, 0), (8, 6)], 0.3, 0.15, eps=4)
    assert is_within_cells(fdtd, scene)
    scene["objects"].append(other)
    assert not is_within_cells(fdtd, scene)


def shorted_trace(seed, steps, metal="pec"):
    """A bent trace between two vias, in a closed box."""
    rng = np.random.default_rng(seed)
    points = np.array([(4, 4), (9, 5), (12, 11), (13, 17)]) + rng.uniform(-0.7, 0.7, (4, 2))
    width, height = rng.uniform(0.1, 0.9), rng.choice([0.2, 0.5, 1, 2])
    sharp = dict(type="gaussian", frequency=C0 / 5, width=6 / C0)
    return dict(
        band=band(30, 60),
        domain=domain(0, (17, 21, 6)),
        boundaries=dict(all="pec"),
        stop=dict(steps=steps),
        materials=[dict(name="laminate", eps=rng.uniform(2, 5))],
        objects=[
            box((0, 0, 0), (17, 21, height), "laminate"),
            trace(points, width, height, rng.choice([0, 0.04]), metal),
            *(wire((*p, 0), (*p, height), 0.05) for p in points[[0, -1]]),
        ],
        sources=[dipole((9, 7, 3), rng.normal(size=3), waveform=sharp)],
        monitors=[monitor("energy", "energy", every=steps // 10), *probes([(12, 12, 2.5)])],
    )


@pytest.mark.parametrize("seed", cases(3, 24))
def test_traces_conserve_energy(fdtd, seed):
    scene = dict(shorted_trace(seed, 3000), solver=dict(precision="double"))
    assert is_within_cells(fdtd, scene)
    energy = fdtd.run(scene)["energy"]["energy"][4:]
    assert np.ptp(energy) < 1e-9 * energy[0]


@pytest.mark.parametrize("seed", cases(1, 4))
def test_a_trace_crosses_the_cut_between_ranks(fdtd, seed):
    scene = shorted_trace(seed, 300, "copper")
    assert is_within_cells(fdtd, scene)
    split = fdtd.run(scene, **over(2))
    assert split["run"]["ranks"] == 2
    assert_same_results(split, fdtd.run(scene))
