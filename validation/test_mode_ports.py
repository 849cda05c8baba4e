"""Mode sources, mode ports and mode monitors."""

import guides
import numpy as np
import pytest
from guide_scenes import WR90, hollow, mode, slab, strip_line, two_ports, window
from guides import ETA0
from harness import (
    C0,
    ROOT,
    assert_same_files,
    band,
    box,
    domain,
    load,
    monitor,
    relative_error,
)
from test_checkpoints import stopped


def decibels(x):
    return 20 * np.log10(abs(x))


def assert_straight(figure, name, ports, length):
    s, beta = ports["S_f"], 2 * np.pi * ports["f"] / C0 * ports["n_eff_f"][:, 0]
    figure(f"Straight {name}: S21 from unity, in dB", np.max(abs(decibels(s[:, 1, 0]))), 0.02)
    figure(f"Straight {name}: S11, in dB", np.max(decibels(s[:, [0, 1], [0, 1]])), -40)
    assert np.max(abs(s[:, 1, 0] - np.exp(1j * beta * length))) < 2e-3


@pytest.mark.parametrize("axis", range(3))
def test_a_hollow_guide_has_its_closed_forms(fdtd, figure, axis):
    result = fdtd.run(hollow(axis))
    ports, own = result["sparams"], result["port1_mode"]
    index = guides.hollow_index(ports["f"], 2e-3 * WR90[0])
    assert_straight(figure, "hollow guide", ports, 30e-3)
    figure("WR-90: n_eff", np.max(abs(ports["n_eff_f"] - index[:, None])), 3e-4)
    np.testing.assert_allclose(ports["impedance_f"][:, 1], ETA0 / index, rtol=1e-3)
    np.testing.assert_allclose(own["n_group"], 1 / index.real, rtol=1e-3)
    # One watt of TE10, with E towards the positive end of the short side.
    across = own["xyz"[(axis + 1) % 3]]
    impedance = ETA0 / guides.hollow_index(own["f_profile"], 2e-3 * WR90[0])
    peak = np.sqrt(4 * impedance / (1e-6 * WR90[0] * WR90[1]))
    field = np.moveaxis(own["E" + "xyz"[(axis + 2) % 3] + "_f"], 3 - (axis + 1) % 3, -1)
    expected = peak[:, None, None, None] * np.sin(np.pi * across / across[-1])
    assert relative_error(field, expected) < 1e-3


def test_a_plug_in_a_hollow_guide_matches_the_line_equations(fdtd, figure):
    """The walls are objects, with open space around them, and the ports are inside the domain."""
    a, b = WR90
    scene = dict(
        units="mm",
        band=dict(min=8.2e9, max=12.4e9, points=12),
        domain=domain((-9, -a / 8, -b / 2), (33, 1.25 * a, 1.5 * b), (1, a / 16, b / 4)),
        boundaries=dict(y_min="pec", z="pec"),
        materials=[dict(name="plug", eps=2.1)],
        objects=[
            box((-9, -a / 16, -b / 4), (33, a * 17 / 16, 1.25 * b), "pec"),
            box((-9, 0, 0), (33, a, b), "vacuum"),
            box((0, 0, 0), (12, a, b), "plug"),
        ],
        ports=two_ports(24),
    )
    ports = fdtd.run(scene)["sparams"]
    k = 2e-3 * np.pi * ports["f"] / C0
    outer, inner = (guides.hollow_index(ports["f"], 2e-3 * a, eps) for eps in (1, 2.1))
    step, delay = (outer - inner) / (outer + inner), np.exp(12j * k * inner)
    echo = 1 - (step * delay) ** 2
    expected = [
        step * (1 - delay**2) / echo,
        (1 - step**2) * delay / echo * np.exp(12j * k * outer),
    ]
    figure("Plug in WR-90: S", np.max(abs(ports["S_f"][:, :, 0] - np.transpose(expected))), 0.01)


def test_a_step_between_two_guides_conserves_power(fdtd, figure):
    """The second is narrower, lower and partly filled, so its mode is hybrid."""
    scene = hollow(length=40)
    scene["band"] = dict(min=9e9, max=11.5e9, points=8)
    scene["domain"]["cell"] = (2, WR90[0] / 14, WR90[1] / 6)
    scene["materials"] = [dict(name="rod", eps=2.5)]
    scene["objects"] = [
        box((20, 0, 0), (40, WR90[0] / 7, WR90[1]), "pec"),
        box((20, 0, 0), (40, WR90[0], WR90[1] / 3), "pec"),
        box((20, 9, WR90[1] / 3), (40, 14, 6.5), "rod"),
    ]
    ports = fdtd.run(scene)["sparams"]
    power = np.sum(abs(ports["S_f"]) ** 2, 1)
    assert np.min(abs(ports["S_f"][:, 0, 0])) > 0.1
    figure("Step between two guides: power lost or gained", np.max(abs(power - 1)), 5e-3)
    assert np.max(ports["reciprocity"]) < 2e-3


@pytest.mark.parametrize(("polarization", "order"), [("z", 0), ("y", 0), ("z", 1)])
def test_a_slab_in_2d(fdtd, figure, polarization, order):
    width = 0.3 + 0.3 * order
    ports = fdtd.run(slab(width, polarization=polarization, mode=order + 1))["sparams"]
    expected = [
        guides.slab_index(C0 / f, width * 1e-6, 3, 1, order, polarization == "y")
        for f in ports["f"]
    ]
    assert_straight(figure, "slab", ports, 1e-6)
    figure("Slab: n_eff", np.max(abs(ports["n_eff_f"][:, 0] / expected - 1)), 1e-3)


@pytest.mark.parametrize("waveform", ["pulse", "sine"])
def test_a_source_sends_its_power_one_way(fdtd, figure, waveform):
    scene = slab(length=2)
    del scene["ports"]
    scene["sources"] = [mode(1, "-x", amplitude=2, waveform=waveform)]
    scene["monitors"] = [
        monitor("flux", "ahead", min=(0.5, -1.2, 0), max=(0.5, 1.2, 0)),
        monitor("flux", "behind", min=(1.5, -1.2, 0), max=(1.5, 1.2, 0)),
        monitor("mode", "own", position=0.31, direction="x"),
        monitor("mode", "other", min=(0.5, -1, 0), max=(0.5, 1, 0), mode=2, profiles=0),
    ]
    result = fdtd.run(scene)
    own = result["own"]
    index = [guides.slab_index(C0 / f, 0.3e-6, 3, 1) for f in own["f"]]
    assert own["converged"].all()
    figure("Mode source: power", np.max(abs(result["ahead"]["power"] / -4 - 1)), 3e-3)
    figure("Mode source: power sent back", np.max(abs(result["behind"]["power"] / 4)), 1e-6)
    assert (
        np.max(abs(own["backward_f"] - 2 * np.exp(2j * np.pi * own["f"] / C0 * 0.69e-6 * index)))
        < 0.04
    )
    assert np.max(abs(abs(own["backward_f"]) - 2)) < 1e-3
    assert np.max(abs(own["forward_f"])) < 1e-3
    assert np.max(abs(result["other"]["backward_f"])) < 1e-3


def test_a_small_window_grows_past_a_layer(fdtd):
    """Either port has the mode of the whole cross-section, though the first's window is tight."""
    scene = slab()
    scene["materials"].append(dict(name="cover", index=2))
    scene["objects"].insert(0, box((0, -0.3, 0), (1, 0.3, 0), "cover"))
    scene["ports"][0] = window((0, -0.25, 0), (0, 0.25, 0), "x")
    ports = fdtd.run(scene)["sparams"]
    assert np.max(abs(ports["n_eff_f"][:, 0] - ports["n_eff_f"][:, 1])) < 1e-4
    assert np.max(abs(decibels(ports["S_f"][:, 1, 0]))) < 0.002


def test_a_straight_silicon_strip_between_mirrors(fdtd, figure):
    scene = dict(
        units="um",
        band=dict(wavelengths=(1.4, 1.7), points=5),
        domain=dict(min=(0, 0, 0), max=(0.4, 0.9, 0.7), cells_per_wavelength=8),
        boundaries=dict(y_min="pec", z_min="pmc"),
        background="silica",
        objects=[box((0, -0.25, -0.11), (0.4, 0.25, 0.11), "silicon")],
        ports=[window((0, 0, 0), (0, 0.5, 0.4), "x"), mode(0.4, "-x")],
    )
    assert_straight(figure, "silicon strip", fdtd.run(scene)["sparams"], 0.4e-6)


@pytest.mark.long
def test_the_example_of_a_silicon_strip(fdtd, figure):
    result = fdtd.run((ROOT / "configs/silicon_strip.cfg").read_text())
    assert_straight(figure, "silicon strip", result["sparams"], 0.5e-6)
    figure("Silicon strip: n_eff of TE0", abs(result["port1_mode"]["n_eff_f"][10] - 2.445), 0.005)
    figure("Silicon strip: n_eff of TM0", abs(result["tm"]["n_eff_f"][10] - 1.771), 0.01)


@pytest.mark.long
def test_the_example_of_a_ring(fdtd, figure):
    """Resonances are a group delay around the ring apart; a straight slab stands for its guide."""
    ports = fdtd.run((ROOT / "configs/ring_resonator.cfg").read_text())["sparams"]
    f, power = ports["f"], abs(ports["S_f"][:, :, 0]) ** 2
    drop = power[:, 2]
    peaks = f[1:-1][(drop[1:-1] > drop[:-2]) & (drop[1:-1] > drop[2:]) & (drop[1:-1] > 0.5)]
    turns = [
        2 * np.pi * 2.5e-6 * p / C0 * guides.slab_index(C0 / p, 4e-7, 2.85, 1.444, 0, True)
        for p in peaks
    ]
    assert len(peaks) >= 2
    figure("Ring: turns of phase between resonances, from 1", np.max(abs(np.diff(turns) - 1)), 0.02)
    assert np.max(power.sum(1)) < 1.005


def test_equal_modes_of_a_hollow_guide_are_kept_apart(fdtd):
    """A square one has TE10 and TE01, and then TE11 and TM11. The ports share two planes."""
    scene = dict(
        band=band(12, 14, 3),
        domain=domain(0, (8, 12, 12)),
        boundaries=dict(y="pec", z="pec"),
        ports=[mode(0, "x", mode=m) for m in (1, 2, 3, 4)]
        + [mode(8, "-x", mode=m) for m in (1, 2, 3, 4)],
    )
    result = fdtd.run(scene)
    ports = result["sparams"]
    low, high = (guides.hollow_index(ports["f"], 24 / np.sqrt(n)) for n in (1, 2))
    expected = np.transpose([1 / low, 1 / low, 1 / high, high]) * ETA0
    np.testing.assert_allclose(ports["impedance_f"][:, :4], expected, rtol=3e-3)
    assert np.max(abs(abs(ports["S_f"]) - np.roll(np.eye(8), 4, 0))) < 3e-3
    assert np.max(abs(result["port1_mode"]["Ez_f"])) < 1e-3 * np.max(
        abs(result["port1_mode"]["Ey_f"])
    )


@pytest.mark.parametrize("coaxial", [False, True])
def test_a_round_guide_ends_in_the_pml(fdtd, figure, coaxial):
    """The second port is not driven, so nothing allows for the PML's echo."""
    bore = dict(shape="cylinder", axis="x", center=(0, 0, 0), height=99)
    scene = dict(
        units="mm",
        band=dict(min=0.2e9, max=2e9) if coaxial else dict(min=9.5e9, max=11.2e9),
        domain=dict(min=(0, -11, -11), max=(20, 11, 11)),
        boundaries=dict(y="pec", z="pec"),
        background="pec",
        objects=[dict(**bore, radius=10, material="vacuum")]
        + [dict(**bore, radius=4, material="pec")] * coaxial,
        ports=[mode(0, "x"), mode(20, "-x", drive=False)],
    )
    data = fdtd.run(scene)["sparams"]
    name = "Coaxial line" if coaxial else "Round guide"
    figure(f"{name}: S11", np.max(abs(data["S_f"][:, 0, 0])), 0.01)
    assert np.max(abs(decibels(data["S_f"][:, 1, 0]))) < 0.02
    if coaxial:
        exact = ETA0 / (2 * np.pi) * np.log(10 / 4)
        figure("Coaxial line: impedance", abs(data["impedance_f"][0, 0] / exact - 1), 0.015)


def test_a_source_and_a_port_among_graded_cells(fdtd):
    scene = hollow(length=60)
    scene["domain"]["refine"] = [dict(min=(27, 0, 0), max=(33, *WR90), cell=(0.5, 2, 2))]
    scene["sources"] = [mode(24, "x")]
    scene["ports"] = [mode(5, "x"), mode(36, "-x")]
    received = fdtd.run(scene)["sparams"]["received_f"]
    assert np.max(decibels(received[:, 0])) < -40
    assert np.max(abs(decibels(received[:, 1]))) < 0.02


def test_a_bend_joins_ports_on_two_axes(fdtd, figure):
    a, b = WR90
    scene = dict(
        units="mm",
        band=dict(min=8.2e9, max=11e9, points=5),
        domain=dict(min=(-20, 0, 0), max=(a, a + 20, b)),
        boundaries=dict(x_max="pec", y_min="pec", z="pec"),
        objects=[box((-20, a, 0), (0, a + 20, b), "pec")],
        ports=[mode(-20, "x"), mode(a + 20, "-y")],
    )
    s = fdtd.run(scene)["sparams"]["S_f"]
    figure("Bend: power lost or gained", np.max(abs(np.sum(abs(s) ** 2, 1) - 1)), 5e-3)
    assert np.max(abs(s[:, 0, 0] - s[:, 1, 1])) < 2e-3


def test_a_lumped_port_matches_a_line(fdtd):
    """Plates between mirrors, with a sheet of their own impedance for the load."""
    load_port = dict(type="lumped", min=(10, 0, 0), max=(10, 4, 3), direction="-z")
    scene = dict(
        band=band(100, 400),
        domain=domain(0, (10, 4, 3)),
        boundaries=dict(x_max="pmc", y="pmc", z="pec"),
        ports=[mode(0, "x"), dict(**load_port, impedance=ETA0 * 3 / 4)],
    )
    ports = fdtd.run(scene)["sparams"]
    delay = np.exp(2j * np.pi * ports["f"] / C0 * 10)[:, None, None]
    assert np.max(abs(ports["S_f"] - delay * [[0, 1], [1, 0]])) < 0.01


def test_parallel_plates_are_a_line(fdtd, figure):
    scene = dict(
        band=band(20, 400),
        domain=domain(0, (10, 4, 3)),
        boundaries=dict(y="periodic", z="pec"),
        materials=[dict(name="filling", eps=2.25)],
        background="filling",
        ports=two_ports(10),
    )
    ports = fdtd.run(scene)["sparams"]
    assert_straight(figure, "parallel plates", ports, 10)
    np.testing.assert_allclose(ports["impedance_f"], ETA0 / 1.5 * 3 / 4, rtol=1e-3)
    np.testing.assert_allclose(ports["n_eff_f"], 1.5, rtol=2e-4)


def test_a_straight_microstrip(fdtd, figure):
    scene = strip_line(0.4, length=4, room=8)
    scene["band"] = dict(min=3e9, max=2e10, points=5)
    assert_straight(figure, "microstrip", fdtd.run(scene)["sparams"], 4e-3)


def test_a_lossy_filling_attenuates_as_it_should(fdtd, figure):
    scene = hollow()
    scene["materials"] = [dict(name="wet", eps=1.1, sigma=0.02, debye=[dict(delta=0.1, tau=2e-11)])]
    scene["background"] = "wet"
    ports = fdtd.run(scene)["sparams"]
    omega = 2 * np.pi * ports["f"]
    eps = 1.1 + 0.1 / (1 - 2e-11j * omega) + 0.02j * ETA0 * C0 / omega
    index = guides.hollow_index(ports["f"], 2e-3 * WR90[0], eps)
    figure("Lossy guide: n_eff", np.max(abs(ports["n_eff_f"][:, 0] - index)), 1e-3)
    assert np.max(abs(ports["S_f"][:, 1, 0] - np.exp(0.03j * omega / C0 * index))) < 3e-3
    assert np.max(decibels(ports["S_f"][:, 0, 0])) < -60


def test_a_run_with_mode_ports_resumes_exactly(fdtd):
    scene = slab()
    scene["stop"] = dict(steps=6000)
    scene["monitors"] = [monitor("mode", "middle", position=0.5, direction="x")]
    expected = fdtd.run(scene)
    path = fdtd.write(scene)
    statuses = [stopped(fdtd, path)]
    while statuses[-1] == 75 and load(path.with_suffix(".out") / "run.h5")["steps"] <= 6000:
        statuses.append(stopped(fdtd, path, after=0.1 * len(statuses)))
    assert statuses[0] == 75
    fdtd.call("run", path, "--backend", fdtd.backend)
    assert_same_files(path.with_suffix(".out"), expected.folder)
