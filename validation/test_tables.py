"""Tables of materials, waveforms and sweeps, as people save them."""

import re

import numpy as np
import pytest
from exact import stack
from harness import BINARY, C0, box, dipole, domain, load, monitor, plane_wave, probes
from scipy.constants import e, h

pytestmark = pytest.mark.host

SANITIZED = dict(command=[BINARY.parent / "sanitized/fdtd"])
LINE = dict(
    units="nm", band=dict(wavelengths=[400, 800], points=3), domain=domain(0, [0, 0, 100], 0.5)
)
SWEPT = dict(LINE, params=dict(width=1, gap=1), sweep="table é.csv")

POINTS = {
    "plain": "width,gap\n100,2.5\n150,-0.75\n",
    "windows": "\ufeffwidth,gap\r\n100,2.5\r\n150,-0.75\r\n\r\n",
    "decimal commas": "Width;GAP\n100;2,5\n;\n150;-0,75\n",
    "quoted": '"width","gap"\r"100","2,5"\r"150","-0,75"',
    "titles": "Scan 3, by width\n2026-03-01\n\nwidth,gap\n100,2.5\n\n150,-0.75\n",
    "other order": "gap\twidth\n2.5\t100\n\u22120.75\t150\n",
    "data frame": ",width,gap\n0,100,2.5\n1,150,-0.75\n",
    "labels": "name,width,gap,note\nthin,100,2.5,\nwide,150,-0.75,try again\n",
    "savetxt": "# width gap\n1.000e+02 2.500e+00\n1.500e+02 -7.500e-01\n",
    "separator line": "sep=;\nwidth;gap\n100;2,5\n150;-0,75\n",
}


@pytest.mark.parametrize("form", POINTS)
def test_points_of_a_sweep(fdtd, form):
    fdtd.write(POINTS[form], "table é.csv")
    fdtd.call("sweep", fdtd.write(SWEPT), "--gather", "-o", "out")
    found = load(fdtd.folder / "out/sweep.h5")
    assert (list(found["width"]), list(found["gap"])) == ([100, 150], [2.5, -0.75])


REFUSED = [
    ("width,gap\n100,\n150,2\n200,3\n", "csv:2: this row has 1 number, not 2"),
    ("width,gap\n100,2\n150,2 nm\n", 'csv:3: "150,2 nm" is not a row'),
    ("width,gap\n100,2\n#N/A,3\n", "csv:3: a cell holds a spreadsheet's error"),
    ("width,gap\n100,2,5\n150,0,75\n", "with decimal commas part the columns by semicolons"),
    ("width,gap\n100,\n150,\n", 'csv:1: the column "gap" has no number'),
    ("width,gpa\n100,2\n", 'did you mean "gap"'),
    ("100,2\n150,3\n", "has no heading"),
    ("width,gap\n", "no rows of numbers"),
    ("width,gap\n1,2\n" + "1," * 100 + "\n", "csv:3: this line is past the limit"),
]


@pytest.mark.parametrize("table, cause", REFUSED, ids=[case[1] for case in REFUSED])
def test_refused_with_the_cause(fdtd, table, cause):
    fdtd.write(table, "table é.csv")
    assert cause in fdtd.call("check", fdtd.write(SWEPT), status=2, **SANITIZED)


def test_too_many_rows(fdtd):
    fdtd.write("width\n" + "1\n" * 1_000_001, "table é.csv")
    assert "limit of 1000000 rows" in fdtd.call("check", fdtd.write(SWEPT), status=2)


def index(nanometres):
    return np.sqrt(1 + 1 / (1 - (150 / nanometres) ** 2))


@pytest.mark.parametrize(
    "heading, column, more",
    [
        ("wl,n,k", lambda nm: nm, {}),
        ("Wavelength (µm),n,k", lambda nm: nm / 1e3, {}),
        ("lambda_m,n,k", lambda nm: nm / 1e9, {}),
        ("Energy [eV],n,k", lambda nm: h * C0 / e / nm * 1e9, {}),
        ("f / THz,n,k", lambda nm: C0 / nm / 1e3, {}),
        ("wavenumber (cm-1),n,k", lambda nm: 1e7 / nm, {}),
        ("wl (nm),n,k", lambda nm: nm / 1e3, dict(units="um")),
    ],
)
def test_the_unit_of_a_material_table(fdtd, heading, column, more):
    rows = [f"{column(nm):.9e},{index(nm):.9f},0" for nm in np.arange(380, 840, 20)]
    fdtd.write("\n".join([heading, *rows]), "t.csv")
    scene = dict(LINE, materials=[dict(name="m", file="t.csv", **more)], background="m")
    found = re.search(r"m: ([\d.]+) cells per wavelength", fdtd.call("check", fdtd.write(scene)))
    assert float(found[1]) == pytest.approx(400 / index(400) / 0.5, abs=1)


def rows(column, nanometres, indent=""):
    return "".join(f"{indent}{nm / 1e3} {column(nm)}\n" for nm in nanometres)


def entry(kind, column, nanometres):
    return f"  - type: tabulated {kind}\n    data: |\n" + rows(column, nanometres, " " * 8)


def formula(number, coefficients):
    start = f"  - type: formula {number}\n    wavelength_range: 0.3 2\n"
    return f"{start}    coefficients: {coefficients}\n"


def loss(nanometres):
    return 0.1 * (500 / nanometres) ** 2


def both(nanometres):
    return f"{index(nanometres)} {loss(nanometres)}"


FINE, COARSE = np.arange(380, 840, 20), np.arange(350, 900, 35)
START = 'REFERENCES: |\n    1) A. Name, <a href="x">1, 2 (1965)</a>\nCOMMENTS: "20 °C"\nDATA:\n'
N, LOSSY = index(510), index(510) + 1j * loss(510)
OPTICS = {
    "two blocks.csv": (
        f"wl n\n{rows(index, FINE)}\nwl k\n{rows(loss, FINE)}".replace(" ", ","),
        LOSSY,
    ),
    "k first, elsewhere.txt": (f"wl k\n{rows(loss, COARSE)}wl n\n{rows(index, FINE)}", LOSSY),
    "n alone.csv": (f"wl n\n{rows(index, FINE)}".replace(" ", ","), N),
    "no heading.txt": (rows(index, FINE), N),
    "data frame.csv": (
        ",wl,n\n" + "".join(f"{n + 1},{nm / 1e3},{index(nm)}\n" for n, nm in enumerate(FINE)),
        N,
    ),
    "row of units.csv": ("wl,n,k\nnm,,\n" + "".join(f"{nm},{index(nm)},0\n" for nm in FINE), N),
    "nk.yml": (
        START + entry("nk", both, [*FINE, 820]) + "CONDITIONS:\n    temperature: 298\n",
        LOSSY,
    ),
    "n and k.yml": (START + entry("n", index, FINE) + entry("k", loss, COARSE), LOSSY),
    "formula and k.YAML": (START + formula(1, "0 1 0.15") + entry("k", loss, COARSE), LOSSY),
    "2.yml": (START + formula(2, "0 1 0.0225"), N),
    "3.yml": (START + formula(3, "2 0.5 2 0.1 -2"), np.sqrt(2 + 0.5 * 0.51**2 + 0.1 / 0.51**2)),
    "4.yml": (START + formula(4, "1 1 2 0.15 2 0 0 0 1 0.3 1"), np.sqrt(N**2 + 0.3 * 0.51)),
    "5.yml": (START + formula(5, "1.4 0.02 -2"), 1.4 + 0.02 / 0.51**2),
    "6.yml": (START + formula(6, "0.1 20 50"), 1.1 + 20 / (50 - 0.51**-2)),
    "7.yml": (START + formula(7, "1.5 0.02321 0.005387 0.1"), 1.7 + 0.1 * 0.51**2),
    "8.yml": (START + formula(8, "0.25 0.25 0"), 2),
    "9.yml": (START + formula(9, "2 0.25 0.0101 1 0.01 0.25"), 2),
}


@pytest.mark.parametrize("name", OPTICS)
def test_the_forms_of_measured_optics(fdtd, name):
    """Against the transmittance of a slab, at a wavelength between the rows."""
    text, expected = OPTICS[name]
    fdtd.write(text, name)
    scene = dict(
        units="um",
        band=dict(wavelengths=0.51),
        domain=domain((0, 0, -0.05), (0, 0, 0.25), 0.005),
        materials=[dict(name="m", file=name)],
        objects=[box((0, 0, 0), (0, 0, 0.2), "m")],
        sources=[plane_wave()],
        monitors=[monitor("diffraction")],
    )
    found = fdtd.run(scene)["m"]
    exact = stack(found["f"], 0, "s", (1, 1), [(2e-7, expected**2)])
    assert [found["R"], found["T"]] == pytest.approx(np.array(exact[:2]), abs=1e-3)


BAD_OPTICS = [
    ("t.csv", "wl,k\n400,0.1\n800,0.1\n", "t.csv:1: it has k but no n"),
    ("t.csv", "wl,n\n400,2\n800,2\nwl,n\n400,3\n800,3\n", "t.csv:4: n is given a second time"),
    ("t.csv", "wl,n\n400,2\n800,2\n\nwl,k\n400,0\n800,-1\n", "t.csv:7: the columns are"),
    ("t.csv", "wl,n\n400,2\n800,2\nwl,k\n400,0\n700,0\n", "its k covers 0.4 to 0.7 um"),
    ("t.csv", "wl,n,k\n400,2,\n800,2,\n", 't.csv:1: the column "k" has no number'),
    ("t.csv", "wl,eps\n400,2\n800,2\n", "looks like a permittivity"),
    ("t.yml", "DATA:\n" + formula(10, "1"), 't.yml:2: the type "formula 10"'),
    ("t.yml", "DATA:\n" + formula(1, "0 1 0.5"), "t.yml:2: the formula has no real n"),
    ("t.yml", "DATA:\n" + formula(1, "0,5 1"), "t.yml:2: formula 1 takes from 1 to 17"),
    ("t.yml", "DATA:\n" + entry("nk", index, FINE), "t.yml:4: .* is not a row of 3 numbers"),
    ("t.yml", "DATA:\n" + entry("n", index, [300, 500]), "covers 0.3 to 0.5 um"),
    ("t.yml", "DATA: [\n", "t.yml:2: this is not YAML"),
    ("t.yml", "", "t.yml:1: expected DATA"),
]


@pytest.mark.parametrize("name, text, cause", BAD_OPTICS, ids=[case[2] for case in BAD_OPTICS])
def test_bad_optics_are_refused_with_the_cause(fdtd, name, text, cause):
    fdtd.write(text, name)
    scene = dict(LINE, materials=[dict(name="m", file=name)])
    assert re.search(cause, fdtd.call("check", fdtd.write(scene), status=2, **SANITIZED))


def test_permittivities_are_not_taken_for_indices(fdtd):
    fdtd.write("wl,eps1,eps2\n400,2.25,0\n800,2.25,0\n", "t.csv")
    scene = dict(LINE, materials=[dict(name="m", file="t.csv")])
    assert 't.csv:1: the column "eps1"' in fdtd.call("check", fdtd.write(scene), status=2)


def test_the_unit_of_a_waveform(fdtd):
    def signal(table):
        fdtd.write(table, "w.csv")
        source = dipole([0, 0, 50], "x", waveform=dict(type="file", file="w.csv"))
        scene = dict(LINE, sources=[source], monitors=probes([[0, 0, 52]]), stop=dict(steps=300))
        return fdtd.run(scene)["p0"]["Ex"]

    expected = signal("0 0\n1e-16 1\n2e-16 0\n")
    assert abs(expected).max() > 0
    found = signal("Time (fs);I\n0;0\n0,1;1\n0,2;0\n")
    np.testing.assert_allclose(found, expected, atol=1e-6 * abs(expected).max())
