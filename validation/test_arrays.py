"""Polarization and phased arrays, in Python and in Octave."""

import shutil

import numpy as np
import pytest
from harness import C0, Runner, band, box, dipole, domain, monitor, peak_error
from test_octave import octave

fdtdio, plt = pytest.importorskip("fdtdio"), pytest.importorskip("matplotlib.pyplot")
main = pytest.importorskip("fdtdio.command").main
pytestmark = pytest.mark.host
needs_octave = pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")

# Three short current elements, each one cell long with a port in it: two along x, one along y.
PLACES = np.array([[0.5, -2, 0], [0.5, 2, 0], [0, 0.5, 0]])
WAYS, OHMS, WAVELENGTH = np.eye(3)[[0, 0, 1]], 1500, 12
ELEMENTS = dict(
    band=dict(min=C0 / WAVELENGTH, max=1.1 * C0 / WAVELENGTH, points=2),
    domain=domain((-5, -7, -5), (6, 7, 5)) | dict(grading="never"),
    boundaries=dict(pml_cells=6),
    ports=[
        dict(type="lumped", min=at - way / 2, max=at + way / 2, direction=way, impedance=OHMS)
        for at, way in zip(PLACES, WAYS, strict=True)
    ],
    monitors=[
        monitor(
            "far_field",
            "far",
            min=(-4, -6, -4),
            max=(5, 6, 4),
            theta=dict(points=19),
            phi=dict(points=25),
        )
    ],
)


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    runner = Runner(tmp_path_factory.mktemp("array"), "cpu")
    runner.run(ELEMENTS, "-o", "out")
    yield runner
    plt.close("all")


@pytest.fixture
def results(runner):
    plt.switch_backend("agg")
    return fdtdio.open(runner.folder / "out")


@pytest.fixture(scope="module")
def turnstile(tmp_path_factory):
    """The current along y is a quarter of a period late, so it turns from x to y."""
    runner = Runner(tmp_path_factory.mktemp("turnstile"), "cpu")
    scene = dict(
        band=dict(wavelengths=WAVELENGTH),
        domain=domain((-5, -5, 0), 5),
        boundaries=dict(z_min="pmc", pml_cells=6),
        sources=[dipole((0, 0, 0), "x"), dipole((0, 0, 0), "y", delay=WAVELENGTH / C0 / 4)],
        monitors=[monitor("far_field", "far")],
    )
    runner.run(scene, "-o", "out")
    return runner


def test_a_turnstile_is_right_handed_above_and_left_handed_below(turnstile, figure):
    found = fdtdio.polarization(fdtdio.open(turnstile.folder / "out")["far"])
    cos = np.cos(found.theta)
    errors = [
        abs(found.directivity_right - 3 / 8 * (1 + cos) ** 2).max(),
        abs(found.directivity_left - 3 / 8 * (1 - cos) ** 2).max(),
    ]
    figure("A turnstile's circular directivities", max(errors) / 1.5, 0.01)
    figure("A turnstile's axial ratio, inverted", abs(1 / found.axial_ratio - abs(cos)).max(), 0.01)
    plt.switch_backend("agg")
    theta, drawn = fdtdio.plot(found).axes[0].lines[0].get_xydata().T
    right = 3 / 8 * (1 + np.cos(np.radians(theta))) ** 2
    assert theta.min() == pytest.approx(-180) and abs(10 ** (drawn / 10) - right).max() < 0.015


@pytest.mark.parametrize(("co", "boresight"), [("y", "-z"), ("z", "x")])
def test_a_huygens_source_has_no_cross_polar_field(turnstile, co, boresight):
    """Which is how Ludwig chose his third definition. A dipole alone has some, off its planes."""
    far = fdtdio.open(turnstile.folder / "out")["far"][["directivity"]]
    theta, phi = far.theta, far.phi + 0 * far.theta
    down = dict(x=np.cos(theta) * np.cos(phi), y=np.cos(theta) * np.sin(phi), z=-np.sin(theta))
    around = dict(x=-np.sin(phi), y=np.cos(phi), z=0 * phi)
    magnetic, sign = dict(y=("x", 1), z=("y", -1))[co]
    ones = far.directivity * 0 + 1
    huygens = far.assign(
        Etheta=ones * (down[co] + sign * around[magnetic]),
        Ephi=ones * (around[co] - sign * down[magnetic]),
    )
    for found in (fdtdio.polarization(huygens), fdtdio.polarization(huygens, co=co)):
        assert abs(found.Ecross).max() < 1e-12 and found.Eco.max() == pytest.approx(2)
        assert found.boresight @ [1, 2, 3] == {"-z": -3, "x": 1}[boresight]
    alone = far.assign(Etheta=ones * down["x"], Ephi=ones * around["x"])
    right = (np.cos(theta) - 1) * np.sin(2 * phi) / 2
    assert abs(fdtdio.polarization(alone).Ecross - right).max() < 1e-12
    with pytest.raises(fdtdio.FdtdError, match="along the boresight"):
        fdtdio.polarization(huygens, co=boresight, boresight=boresight)


def test_an_array_equals_the_one_that_is_driven_directly(runner, results, figure):
    """Each port's source becomes a current beside its resistance, as Norton has it."""
    sizes, delays = np.array([1, 0.7, 0.4]), np.array([0, 11e-9, 23e-9])
    waves = sizes[:, None] * np.exp(2j * np.pi * results["far"].f.values * delays[:, None])
    found = fdtdio.PhasedArray(results, "far").drive(waves)
    currents = -np.sqrt(8 / OHMS) * sizes / np.linalg.norm(sizes)
    sources = [
        dipole(at, way, amplitude=current, delay=delay)
        for at, way, current, delay in zip(PLACES, WAYS, -currents, delays, strict=True)
    ]
    direct = runner.run(ELEMENTS | dict(sources=sources))
    errors = [peak_error(found[n].values, direct["far"][f"{n}_f"]) for n in ("Etheta", "Ephi")]
    figure("An array's far field, from its embedded patterns", max(errors), 1e-3)
    active = direct["sparams"]["received_f"] / found.weights.values - 1
    figure("An array's active S", abs(found.active_S.values - active).max(), 1e-3)
    assert peak_error(found.directivity.values, direct["far"]["directivity"]) < 0.01
    assert found.total_efficiency.values == pytest.approx(direct["far"]["power"], rel=0.01)
    assert found.efficiency.values == pytest.approx(1, abs=0.02)


def test_one_port_alone_is_its_own_pattern(results):
    found, own = fdtdio.PhasedArray(results, "far").drive([0, 2j, 0]), results["far_port2"]
    for name in ("gain", "realized_gain", "efficiency"):
        assert peak_error(found[name].values, own[name].values) < 0.01
    # What the other ports take is the only loss.
    power = abs(results["sparams"].S.sel(port_in=2).values) ** 2
    assert own.efficiency.values == pytest.approx((1 - power.sum(1)) / (1 - power[:, 1]), abs=0.01)
    lines = [
        axes for axes in fdtdio.plot(results, "far_port2").axes if axes.get_ylabel() == "Efficiency"
    ]
    assert lines[0].lines[1].get_ydata() == pytest.approx(own.total_efficiency.values)


def test_steering_and_scanning(results, figure):
    """Elements this short hardly couple. Two across the plane of the scan have twice one's gain at
    every angle, and in the other plane it falls as their own does."""
    aimed = dict(theta=np.radians(30), phi=np.pi / 2)
    step = 2 * np.pi / WAVELENGTH * 4 * np.sin(aimed["theta"])
    for positions in (None, PLACES):
        array = fdtdio.PhasedArray(results, "far", taper=[1, 1, 0], positions=positions)
        beam, scan = array.steer(**aimed).isel(f=0), array.scan().isel(f=0)
        assert np.angle(beam.weights[1] / beam.weights[0]) == pytest.approx(step, abs=0.02)
        there = scan.sel(aimed, method="nearest")
        assert there.realized_gain == pytest.approx(beam.realized_gain.sel(aimed, method="nearest"))
        assert there.active_S.values[:2] == pytest.approx(beam.active_S.values[:2])
        error = abs(1 / scan.scan_loss.isel(phi=0) - np.cos(scan.theta) ** 2).max()
        figure("An array's scan loss, inverted", error, 0.04)
    assert len(fdtdio.plot(array.steer(**aimed)).axes) == 5
    assert main([str(results.path), "--view=scan"]) == 0
    assert main([str(results.path), "far", "--view=polarization"]) == 0
    pictures = {path.name for path in results.path.with_suffix(".plots").iterdir()}
    assert pictures == {"far.scan.png", "far.polarization.png"}


def test_guides_that_leave_by_one_face_radiate_what_they_accept(fdtd, figure):
    scene = dict(
        band=band(18, 20, 2),
        domain=domain((-30, -36, 0), (15, 36, 0)),
        objects=[box((-99, y - 1, -1), (0, y + 1, 1), "pec") for y in (-16, 0, 16)],
        ports=[
            dict(
                type="mode",
                min=(-25, y + 1, 0),
                max=(-25, y + 15, 0),
                direction="x",
                polarization="z",
            )
            for y in (-16, 0)
        ],
        monitors=[monitor("far_field", "far")],
    )
    array = fdtdio.PhasedArray(fdtdio.open(fdtd.run(scene).folder), "far")
    beams = [array.steer(np.pi / 2, np.radians(phi)) for phi in (0, 25)]
    figure(
        "Efficiency of an array of guides", max(abs(b.efficiency - 1).max() for b in beams), 0.02
    )


def test_what_an_array_refuses(results):
    array = fdtdio.PhasedArray(results, "far")
    for call, message in (
        (lambda: array.steer(30, 0), "radians"),
        (lambda: array.steer(0.1, 0), "nearest, theta = 0.17453"),
        (lambda: array.drive([1, 1]), "for the driven ports 1 2 3"),
        (lambda: array.drive([0, 0, 0]), "zero at every port"),
        (lambda: fdtdio.PhasedArray(results, "far_port2"), "as the config does"),
        (lambda: fdtdio.PhasedArray(results, "sparams"), "far_field monitor"),
    ):
        with pytest.raises(fdtdio.FdtdError, match=message):
            call()
    array.embedded = array.embedded.isel(theta=slice(8))
    assert np.isnan(array.drive([1, 1, 1]).directivity).all()


@needs_octave
def test_octave_gives_what_python_does(runner, results):
    left = octave(
        runner,
        f"""r = fdtd_open('out'); a = fdtd_array(r, 'far', 'taper', [1 2 0.5]);
        beam = fdtd_polarization(fdtd_steer(a, pi / 6, pi / 4)); scan = fdtd_scan(a);
        a = fdtd_array(r, 'far', 'positions', [{"; ".join(map(str, PLACES))}]);
        placed = fdtd_polarization(fdtd_steer(a, 0.3, 1), [1 1 0], '-z');
        driven = fdtd_steer(a, [1 0 1i]);
        hands = drawn(beam, 1); gains = drawn(scan); drawn(driven);""",
    )
    array = fdtdio.PhasedArray(results, "far", taper=[1, 2, 0.5])
    placed = fdtdio.PhasedArray(results, "far", positions=PLACES)
    expected = dict(
        beam=fdtdio.polarization(array.steer(np.pi / 6, np.pi / 4)),
        placed=fdtdio.polarization(placed.steer(0.3, 1), co=[1, 1, 0], boresight="-z"),
        driven=placed.drive([1, 0, 1j]),
        scan=array.scan()[["realized_gain", "scan_loss"]],
    )
    for name, data in expected.items():
        for key, values in data.drop_vars("axial_ratio", errors="ignore").items():
            np.testing.assert_allclose(left[name][key].T, values, 1e-6, 1e-12, err_msg=key)
    assert abs(1 / left["beam"]["axial_ratio"].T - 1 / expected["beam"].axial_ratio).max() < 1e-6
    assert left["hands"]["y"].max() < 10 * np.log10(expected["beam"].gain[0].max())
    assert left["gains"]["y"].max() == pytest.approx(
        10 * np.log10(expected["scan"].realized_gain[1].max())
    )
