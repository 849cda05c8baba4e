"""Tables of materials, waveforms and sweeps, as people save them."""

import re

import numpy as np
import pytest
from harness import BINARY, C0, dipole, domain, load, probes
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
