"""Simulations that are stepped and read in memory give what the program writes."""

import contextlib
import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import band, dipole, domain, load, monitor, peak_error, plane_wave
from library import Failure, Plan, Simulation
from scenes import RICH, rich_scene


def without_joined(data):
    return {name: values for name, values in data.items() if not name.endswith("_f")}


def written(result, name):
    """A snapshot is its latest frame."""
    movie = (result.folder / name).is_dir()
    return without_joined(result.frames(name)[-1] if movie else result[name])


def flat_scene(**more):
    """In 2D, with every monitor that has something to give before the end."""
    return dict(
        band=band(12, 24),
        domain=domain((0, 0, 0), (24, 20, 0)),
        sources=[dipole((9.3, 10.2, 0))],
        monitors=[
            monitor("probe", "probe", position=(15, 12, 0)),
            monitor("field", "field", min=(15, 12, 0), max=(15, 12, 0)),
        ],
        **more,
    )


def two_ports():
    port = dict(type="lumped", direction="z")
    return dict(
        band=band(20, 40, 3),
        domain=domain((0, 0, 0), (16, 6, 2)),
        boundaries=dict(z="pec"),
        ports=[dict(port, min=(x, 3, 0), max=(x, 3, 2)) for x in (4, 11)],
        monitors=[monitor("probe", "p", position=(8, 3, 1))],
        stop=dict(steps=200),
    )


@pytest.mark.parametrize("kind", RICH)
def test_stepping_in_pieces_and_reading_between_them_change_no_bit(fdtd, kind, capfd):
    scene = rich_scene(kind, fdtd.folder, steps=60)
    expected = fdtd.run(scene)
    before = set(fdtd.folder.rglob("*"))
    simulation = Simulation(Plan(scene, fdtd.folder), fdtd.backend)
    for steps in itertools.cycle([1, 23, 37]):
        for name in simulation.plan.names():
            with contextlib.suppress(Failure):
                assert not np.any(simulation.result(name).get("converged", 0)) or steps == 1
        if simulation.advance(steps).finished:
            break
    assert {path.stem for path in expected.folder.glob("*.h5")} - {"run"} <= set(
        simulation.plan.names()
    )
    for name, found in simulation.results().items():
        np.testing.assert_equal(found, written(expected, name), name)
    record = simulation.result("run")
    for name in ("steps", "dt", "cells", "complete", "stop_reason"):
        assert record[name] == expected["run"][name]
    assert set(fdtd.folder.rglob("*")) == before
    assert capfd.readouterr() == ("", "")


def test_a_result_so_far_is_that_of_a_run_which_stops_there(fdtd):
    """A probe's H needs three steps past its last."""
    simulation = Simulation(Plan(flat_scene(stop=dict(steps=2000))), fdtd.backend)
    simulation.advance(131)
    probe, field = simulation.result("probe"), simulation.result("field")
    shorter = [fdtd.run(flat_scene(stop=dict(steps=steps))) for steps in (128, 131)]
    np.testing.assert_equal(probe["Hx"], shorter[0]["probe"]["Hx"])
    assert peak_error(probe["Ez_re"] + 1j * probe["Ez_im"], shorter[0]["probe"]["Ez_f"]) < 1e-12
    assert peak_error(field["Ez_re"] + 1j * field["Ez_im"], shorter[1]["field"]["Ez_f"]) < 1e-6
    assert not probe["converged"].any() and not field["converged"].any()


def test_reading_does_not_move_the_step_at_which_a_run_converges(fdtd):
    expected = fdtd.run(flat_scene())
    simulation = Simulation(Plan(flat_scene()), fdtd.backend)
    while not simulation.advance(29).finished:
        simulation.results()
    assert simulation.result("run")["steps"] == expected["run"]["steps"]
    assert simulation.result("run")["stop_reason"] == "converged"
    np.testing.assert_equal(simulation.result("field"), written(expected, "field"))


def test_simulations_live_side_by_side(fdtd):
    """Two of one plan and one of another take turns, and then each has a thread."""
    plans = [Plan(flat_scene(stop=dict(steps=300))), Plan(two_ports())]
    plans.append(plans[0])
    alone = [Simulation(plan, fdtd.backend).finish().results() for plan in plans]
    together = [Simulation(plan, fdtd.backend) for plan in plans]
    for _ in range(5):
        for n, simulation in enumerate(together):
            simulation.advance(7 + n)
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(lambda simulation: simulation.finish().results(), together))
    np.testing.assert_equal(found, alone)


def test_rounds_run_in_any_order_and_again(fdtd):
    expected = fdtd.run(two_ports())
    simulation = Simulation(Plan(two_ports()), fdtd.backend)
    assert simulation.plan.names() == ["p", "p_port2", "sparams"]
    with pytest.raises(Failure, match='"p_port2" is measured in round 1'):
        simulation.result("p_port2")
    simulation.advance(50)
    for number in (1, 0, 1):
        simulation.begin(number)
        progress = simulation.advance(1000)
        assert (progress.round, progress.step, progress.finished) == (number, 200, number == 1)
    for name, found in simulation.results().items():
        np.testing.assert_equal(found, written(expected, name), name)
    with pytest.raises(Failure, match="there is no round 2"):
        simulation.begin(2)
    with pytest.raises(Failure, match='there is no result "q"'):
        simulation.result("q")


def test_rounds_by_frequency_fill_one_spectrum(fdtd):
    scene = dict(
        band=band(16, 24, 3),
        domain=domain((0, 0, 0), (0, 0, 12)),
        sources=[plane_wave((0.6, 0, 0.8), (0, 1, 0))],
        monitors=[monitor("diffraction")],
    )
    simulation = Simulation(Plan(scene), fdtd.backend)
    assert simulation.advance(10**6).rounds == 3
    assert list(simulation.result("m")["converged"]) == [1, 0, 0]
    np.testing.assert_allclose(simulation.finish().result("m")["T"], 1, atol=1e-3)


def test_results_can_be_written(fdtd):
    simulation = Simulation(Plan(flat_scene(stop=dict(steps=50))), fdtd.backend).finish()
    found = simulation.result("field", save_as=fdtd.folder / "mine.h5")
    np.testing.assert_equal(without_joined(load(fdtd.folder / "mine.h5")), found)
    with pytest.raises(Failure, match=r"ends in \.h5"):
        simulation.result("field", save_as=fdtd.folder / "mine.txt")


@pytest.mark.host
@pytest.mark.parametrize(
    "scene, message",
    [
        ("band = 1;\nunitz = 2;", r'^<text>:2: unitz: .*did you mean "units"'),
        (flat_scene(solver=dict(courant=0.9)), r"^<text>:\d+: solver.courant"),
    ],
)
def test_bad_input_is_a_status_and_a_message(scene, message, capfd):
    with pytest.raises(Failure) as failure:
        Plan(scene)
    assert failure.value.args[0] == 2 and re.search(message, failure.value.args[1])
    assert capfd.readouterr() == ("", "")
