"""Lumped elements, lumped ports and the S matrix, mostly on a line of parallel plates."""

import numpy as np
import pytest
from harness import C0, band, box, dipole, domain, monitor, plane_wave, probes
from scipy.constants import mu_0

ETA = mu_0 * C0
WIDTH, HEIGHT, LENGTH = 3, 2, 20
LINE = ETA * HEIGHT / WIDTH


def across(x, **more):
    return dict(min=(x, 0, 0), max=(x, WIDTH, HEIGHT), **{"direction": "z", **more})


def port(x, impedance=LINE, **more):
    return across(x, type="lumped", impedance=impedance, **more)


def line(ports, **more):
    return dict(
        band=band(40, 200, 9),
        domain=domain(0, (LENGTH, WIDTH, HEIGHT)),
        boundaries=dict(all="pmc", z="pec"),
        stop=dict(tolerance=1e-5),
        ports=ports,
        **more,
    )


def exact_matrix(f, places, impedances, shunts=()):
    """By nodal analysis of an ideal line that is open at both ends."""
    nodes = sorted({0, LENGTH, *places, *(x for x, _ in shunts)})
    admittance = np.zeros((len(f), len(nodes), len(nodes)), complex)
    for n, length in enumerate(np.diff(nodes)):
        phase = 2 * np.pi * f / C0 * length
        pair = np.array([[np.cos(phase), -np.ones_like(f)], [-np.ones_like(f), np.cos(phase)]])
        admittance[:, n : n + 2, n : n + 2] += np.moveaxis(1j * pair / np.sin(phase) / LINE, 2, 0)
    for x, value in [*shunts, *((x, 1 / z) for x, z in zip(places, impedances, strict=True))]:
        admittance[:, nodes.index(x), nodes.index(x)] += value
    at, root = [nodes.index(x) for x in places], np.sqrt(impedances)
    return 2 * np.linalg.inv(admittance)[:, at][:, :, at] / np.outer(root, root) - np.eye(len(at))


def test_a_matched_line_only_delays(fdtd, figure):
    data = fdtd.run(line([port(0), port(LENGTH)]), "--set=solver.symmetry=false")["sparams"]
    expected = exact_matrix(data["f"], [0, LENGTH], [LINE, LINE])
    figure("S of a matched line", abs(data["S_f"] - expected).max(), 3e-3)
    assert abs(data["passivity"] - 1).max() < 1e-3
    assert data["reciprocity"].max() < 1e-4
    assert data["converged"].all()


CIRCUITS = {
    "R": (dict(resistance=120), lambda s: 1 / 120),
    "L": (dict(inductance=8e-6), lambda s: 1 / (s * 8e-6)),
    "C": (dict(capacitance=2e-10), lambda s: s * 2e-10),
    "series": (
        dict(resistance=30, inductance=8e-6, capacitance=2e-10, circuit="series"),
        lambda s: 1 / (30 + s * 8e-6 + 1 / (s * 2e-10)),
    ),
    "parallel": (
        dict(resistance=900, inductance=8e-6, capacitance=2e-10, circuit="parallel"),
        lambda s: 1 / 900 + 1 / (s * 8e-6) + s * 2e-10,
    ),
}


@pytest.mark.parametrize("name", CIRCUITS)
def test_a_shunt_element(fdtd, figure, name):
    values, admittance = CIRCUITS[name]
    data = fdtd.run(line([port(0), port(LENGTH)], lumped=[across(8, **values)]))["sparams"]
    shunt = (8, admittance(-2j * np.pi * data["f"]))
    expected = exact_matrix(data["f"], [0, LENGTH], [LINE, LINE], [shunt])
    figure("S of a lumped R, L or C on a line", abs(data["S_f"] - expected).max(), 5e-3)
    if name in "LC":
        power = (abs(data["S_f"]) ** 2).sum(1)
        figure("Power through a lossless two-port", abs(power - 1).max(), 5e-3)


@pytest.mark.parametrize(
    "impedances", [[50], [75, 75], [50, 300], [90] * 3, [50, 100, 200, 300, 400]], ids=str
)
def test_scikit_rf_reads_the_touchstone_file(fdtd, impedances):
    skrf = pytest.importorskip("skrf")
    places = [2, 17, 7, 11, 14][: len(impedances)]
    result = fdtd.run(line([port(*pair) for pair in zip(places, impedances, strict=True)]))
    data = result["sparams"]
    network = skrf.Network(str(result.folder / f"sparams.s{len(places)}p"))
    np.testing.assert_allclose(network.f, data["f"])
    np.testing.assert_allclose(network.z0, data["impedance_f"])
    np.testing.assert_allclose(network.s, data["S_f"].conj(), atol=1e-9)
    assert abs(data["S_f"] - exact_matrix(data["f"], places, impedances)).max() < 0.02


def test_turning_a_port_round_changes_its_sign(fdtd):
    plain, turned = (
        fdtd.run(line([port(0), port(LENGTH, direction=way)]))["sparams"]["S_f"]
        for way in ("z", "-z")
    )
    np.testing.assert_allclose(turned, plain * [[1, -1], [-1, 1]], atol=1e-6)


def test_each_driven_port_has_its_monitors(fdtd):
    ports = [port(0), port(9, 1e6, drive=0), port(LENGTH)]
    flux = monitor("flux", min=(5, 0, 0), max=(5, WIDTH, HEIGHT))
    scene = line(ports, monitors=[flux, *probes([(5, 1, 1)])])
    result = fdtd.run(scene)
    np.testing.assert_allclose(result["m"]["power"], 1, atol=5e-3)
    np.testing.assert_allclose(result["m_port3"]["power"], -1, atol=5e-3)
    np.testing.assert_allclose(abs(result["p0"]["Ez_f"]), np.sqrt(2 * LINE) / HEIGHT, rtol=5e-3)
    assert list(result["sparams"]["in"]) == [1, 3]
    assert result["sparams"]["S_f"].shape == (9, 3, 2)
    assert not list(result.folder.glob("*.s3p"))


def test_a_port_listens_to_a_source(fdtd):
    scene = line([port(LENGTH)], sources=[plane_wave((1, 0, 0), (0, 0, 1))])
    scene["boundaries"]["x_min"] = "pml"
    received = fdtd.run(scene)["sparams"]["received_f"]
    np.testing.assert_allclose(abs(received) ** 2, WIDTH * HEIGHT / (2 * ETA), rtol=5e-3)


def test_a_port_may_end_on_an_element_in_series(fdtd):
    lower = {**port(0, LINE / 2), "max": (0, WIDTH, 1)}
    upper = {**across(0, resistance=LINE / 2), "min": (0, 0, 1)}
    data = fdtd.run(line([lower, port(LENGTH, drive=0)], lumped=[upper]))["sparams"]
    # At the foot of the band, where the capacitance across the element does not count.
    assert data["input_impedance_f"][0, 0].real == pytest.approx(1.5 * LINE, rel=0.02)


@pytest.mark.host
def test_a_port_may_end_in_a_conducting_medium(fdtd):
    scene = line([port(3)], materials=[dict(name="brine", eps=9, sigma=0.002)], background="brine")
    scene["domain"] = domain(0, (LENGTH, WIDTH, 4))
    assert "touches no conductor" not in fdtd.call("check", fdtd.write(scene))


@pytest.mark.host
def test_a_loose_port_with_no_metal_to_touch_only_warns(fdtd):
    scene = {**line([port(3)]), "domain": domain(0, (LENGTH, WIDTH, 4))}
    assert "it is a short probe" in fdtd.call("check", fdtd.write(scene))


def test_a_new_input_leaves_no_old_touchstone_file(fdtd):
    path = fdtd.write(line([port(0), port(LENGTH)]))
    fdtd.call("run", path)
    fdtd.call("run", fdtd.write(line([port(0)]), path.name), "--force")
    assert [p.name for p in path.with_suffix(".out").glob("*.s?p")] == ["sparams.s1p"]


@pytest.mark.parametrize("circuit", ["series", "parallel"])
def test_coils_and_plates_conserve_energy(fdtd, circuit):
    scene = line(
        [],
        lumped=[across(8, inductance=3e-6, capacitance=1e-10, circuit=circuit)],
        sources=[dipole((3.3, 1, 1))],
        solver=dict(precision="double"),
        monitors=[monitor("energy")],
    )
    energy = fdtd.run({**scene, "stop": dict(steps=3000)})["m"]["energy"][50:]
    assert 0 < np.ptp(energy) < 1e-10 * energy.mean()


@pytest.mark.host
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(ports=[port(3, direction=(1, 0, 1))]), "along x, y or z"),
        (dict(ports=[port(3, direction="x")]), "no length along x"),
        (dict(ports=[port(3), port(3)]), "shares edges"),
        (dict(ports=[port(3, drive=0)]), "nothing is driven"),
        (dict(ports=[port(30)]), "outside the domain"),
        (dict(objects=[box((1, 0, 0), (5, 3, 2), "pec")]), "inside metal"),
        (
            dict(
                domain=domain((0, 0, -2), (LENGTH, WIDTH, 4)),
                objects=[box((3, 0, 0), (9, 1, 0), "pec"), box((3, 2, 2), (9, 3, 2), "pec")],
            ),
            "do not face each other",
        ),
        (
            dict(
                domain=domain(0, (LENGTH, WIDTH, 4)),
                objects=[box((4, 0, HEIGHT), (9, WIDTH, HEIGHT), "pec")],
            ),
            "end at z = 2 m touches no conductor",
        ),
        (dict(lumped=[across(8)]), "no value"),
        (dict(lumped=[across(8, resistance=1, inductance=1)]), "how its parts are joined"),
    ],
)
def test_bad_ports_are_refused(fdtd, change, message):
    assert message in fdtd.call("check", fdtd.write({**line([port(3)]), **change}), status=2)
