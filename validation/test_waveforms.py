"""In 1D a current sheet K radiates -eta K / 2, so a probe shows the waveform itself."""

import numpy as np
import pytest
from exact import ETA0, medium
from harness import C0, band, dipole, domain, peak_error, probes

F, DISTANCE = C0 / 40, 20.3


def scene(waveform, **source):
    return dict(
        band=band(25, 80, 7),
        domain=domain((-10, 0, 0), (30, 0, 0)),
        sources=[dipole((0, 0, 0), waveform=waveform, **source)],
        monitors=probes([(DISTANCE, 0, 0)]),
    )


def ramp(part):
    part = np.clip(part, 0, 1)
    return part - np.sin(2 * np.pi * part) / (2 * np.pi)


def envelope(t):
    return np.exp(-(((t - 5 / F) * F) ** 2))


SHAPES = {
    "pulse": (
        dict(frequency=F, width=1 / F, peak=5 / F),
        lambda t: np.sin(2 * np.pi * F * t) * envelope(t),
    ),
    "gaussian": (dict(width=1 / F, peak=5 / F), envelope),
    "ricker": (
        dict(frequency=F / 2, peak=5 / F),
        lambda t: (1 - (np.pi * (F * t - 5)) ** 2 / 2) * np.exp(-((np.pi * (F * t - 5)) ** 2) / 4),
    ),
    "sine": (dict(frequency=F, ramp=3 / F), lambda t: ramp(F * t / 3) * np.sin(2 * np.pi * F * t)),
}


@pytest.mark.parametrize("kind", SHAPES)
def test_shape_amplitude_and_delay(fdtd, kind):
    settings, shape = SHAPES[kind]
    probe = fdtd.run(scene(dict(type=kind, **settings), amplitude=3, delay=0.4 / F))["p0"]
    expected = -3 * ETA0 / 2 * shape(probe["t"] - DISTANCE / C0 - 0.4 / F)
    assert peak_error(probe["Ez"], expected) < 2e-3
    assert peak_error(probe["Hy"], -expected / ETA0) < 2e-3


@pytest.mark.parametrize("kind", SHAPES)
def test_spectrum_does_not_depend_on_the_waveform(fdtd, kind):
    result = fdtd.run(scene(kind))
    probe = result["p0"]
    assert len(probe["f"]) == (1 if kind == "sine" else 7)
    expected = -ETA0 / 2 * np.exp(1j * medium(probe["f"])[0] * DISTANCE)
    assert abs(probe["Ez_f"] / expected - 1).max() < 1e-3
    assert result["run"]["stop_reason"] == "converged"


def test_default_pulse_has_no_dc(fdtd):
    signal = fdtd.run(scene("pulse"))["p0"]["Ez"]
    assert abs(signal.sum()) < 1e-5 * abs(signal).sum()


def table(row, title="", end="\n"):
    times = np.arange(0, 10, 0.04) / F
    return title + "".join(row(f"{t:.9e}", f"{SHAPES['pulse'][1](t):.9f}") + end for t in times)


def comma(number):
    return number.replace(".", ",")


TABLES = {
    "spaces": table("{} {}".format),
    "csv": table("{},{}".format, "time (s),value\n"),
    "padded": table("  {}, {},".format, "# from a script\n\n% more\n") + ",,\n",
    "excel": table(lambda t, v: f"{comma(t)};{comma(v)}", "\ufeffZeit;Wert\r\n;\r\n", "\r\n"),
    "quoted": table(lambda t, v: f'"{comma(t)}","{comma(v)}"', '"t","v"\r', "\r"),
    "units": table(lambda t, v: f"{1e9 * float(t)},{v}", "Time,Current\nns,A m\n"),
    "bracketed units": table(lambda t, v: f"{1e6 * float(t)} {v}", "t I\n(us) (1)\n"),
    "a unit of one": table("{},{}".format, "time,value\ns,1\n"),
    "other order": table(lambda t, v: f"{v},{1e9 * float(t)}", "slope (A/s),Time (ns)\n"),
    "both": table(lambda t, v: f"{v};{1e9 * float(t)}", "Scope 2\nvalue;t\n[V];[ns]\n"),
    "tabs": table(lambda t, v: f"{comma(t)}\t{comma(v)}"),
}


@pytest.mark.parametrize("form", TABLES)
def test_samples_from_a_file_beside_the_config(fdtd, form):
    (fdtd.folder / "my données").mkdir()
    (fdtd.folder / "my données/wave 1.csv").write_bytes(TABLES[form].encode())
    fdtd.folder /= "my données"
    probe = fdtd.run(scene(dict(type="file", file="wave 1.csv")), cwd="/")["p0"]
    expected = -ETA0 / 2 * SHAPES["pulse"][1](probe["t"] - DISTANCE / C0)
    assert peak_error(probe["Ez"], expected) < 2e-3


@pytest.mark.host
@pytest.mark.parametrize(
    "text, message",
    [
        ("0 0\n1e-9 1\n1e-9 0\n", "w.txt:3: the time 1e-09 is out of order"),
        ("0,0\n1,5e-9,0,5\n", "w.txt:2: this row has 4 numbers"),
        ("0 0\n1e-9 one\n", 'w.txt:2: "1e-9 one" is not a row'),
        ("0 0\n1e-9 nan\n", "w.txt:2: a number is not finite"),
        ("t v\n", "holds no signal"),
    ],
)
def test_bad_tables(fdtd, text, message):
    fdtd.write(text, "w.txt")
    assert message in fdtd.call("run", fdtd.write(scene(dict(type="file", file="w.txt"))), status=2)
