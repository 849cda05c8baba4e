"""Configs as people type them, and the command line."""

import re

import numpy as np
import pytest
from harness import BINARY, C0, ROOT

pytestmark = pytest.mark.host

CLEAN = """units = "mm";
params = { r = 3; gap = "r / 2 + 1"; };
band = { min = 10000000000; max = 2e10; points = 5; };
domain = { min = [-6, -6, -6]; max = [6, 6, 6]; cell = 1; };
materials = ( { name = "glass"; eps = 2.25; } );
objects = ( { shape = "sphere"; center = [0, 0, 0]; radius = "r"; material = "glass"; } );
sources = ( { type = "dipole"; position = ["r + gap", 0, 0.5]; direction = [0, 0, 1]; } );
monitors = ( { type = "probe"; name = "rx"; position = [-5, 0, 2.5]; } );
stop = { steps = 60; };
"""


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new, 1)


SAME = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", " # é\r"),
    "comments": '/* "a\n@ */' + CLEAN.replace("\n", " // it's \"\n") + "# no newline",
    "round brackets": CLEAN.replace("[", "(").replace("]", ")"),
    "no semicolons": CLEAN.replace(";", ""),
    "trailing comma": edited("} );", "}, );"),
    "letter case": edited('"sphere"', '"Sphere"').replace('= "glass"; }', '= "GLASS"; }'),
    "case of keys": edited("domain = { min", "Domain = { MIN").replace("radius", "Radius"),
    "pasted spaces": CLEAN.replace(" = ", "\u00a0=\u00a0").replace('"r + gap"', '"r \u2212 -gap"'),
    "no spaces": CLEAN.replace(" ", ""),
    "numbers": edited("r = 3", "r = 003.").replace("steps = 60", "steps = +6E1"),
    "index": edited("eps = 2.25", 'index = "sqrt(9) / 2"'),
    "named direction": edited("[0, 0, 1]", '"z"'),
    "constants": edited("cell = 1", 'cell = ["cos(2 * pi)", 1, "c0^2 * eps0 * mu0"]'),
    "wavelengths": edited("min = 10000000000; max = 2e10", 'wavelengths = ["c0/2e7", "c0/1e7"]'),
}


@pytest.mark.parametrize("form", SAME)
def test_gives_the_clean_result(fdtd, form):
    expected = fdtd.run(CLEAN).signals("rx")
    found = fdtd.run(SAME[form]).signals("rx")
    np.testing.assert_allclose(found, expected, atol=1e-6 * abs(expected).max())


def test_a_rising_pair_without_a_space_is_two_values(fdtd):
    spaced, tight = (
        fdtd.run(edited("min = 10000000000; max = 2e10", f"wavelengths = {pair}")).signals("rx")
        for pair in ("[15, 30]", "[15,30]")
    )
    assert np.array_equal(spaced, tight)


SPHERE = 'shape = "sphere"; center = [0, 0, 0]; radius = "r";'
DIPOLE = 'type = "dipole"; position = ["r + gap", 0, 0.5];'
WAVE = 'type = "plane_wave"; polarization = "x"; direction = "z"; } );'
PROBE = 'type = "probe"; name = "rx"; position = [-5, 0, 2.5];'
REFUSED = [
    ("radius =", "raduis =", 6, 'did you mean "radius"'),
    ("monitors", "monitor", 8, 'did you mean "monitors"'),
    ("shape =", "shpe =", 6, 'did you mean "shape"'),
    ('"dipole"', '"dipol"', 7, 'did you mean "dipole"'),
    ('material = "glass"', 'material = "glas"', 6, 'did you mean "glass"'),
    ('"r + gap"', '"r + gpa"', 7, 'did you mean "gap"'),
    ('radius = "r"; ', "", 6, '"radius" is missing'),
    ('radius = "r"', 'radius = "-r"', 6, "above zero"),
    ('radius = "r"', 'radius = "2,5"', 6, "decimal with a point"),
    ('radius = "r"', 'radius = "1/0"', 6, "finite"),
    ('radius = "r"', 'radius = "r = 2"', 6, "cannot work out"),
    ('radius = "r"', "radius = r", 6, "double quotes"),
    ("2.25", "2,25", 5, "decimal with a point"),
    ("2.25", "-75000", 5, 'drude, sigma or the material "pec"'),
    ("2.25", "2; debye = ({ delta = -1; tau = 1e-9; })", 5, "gain"),
    ("2.25", "2; drude = ({ frequency = 1e9; })", 5, '"gamma" is missing'),
    ("eps = 2.25", 'file = "none.csv"', 5, "cannot open"),
    ('material = "glass"', 'material = "silica"', 6, "0.21 to 125.1 um"),
    ('material = "glass"', 'material = "gld"', 6, 'did you mean "gold"'),
    ('radius = "r";', 'radius = "r"; rotate = { angle = 45; };', 6, "degrees = 45"),
    (
        'radius = "r";',
        "radius = 1; repeat = { count = [999, 999, 999]; step = [1, 1, 1]; };",
        6,
        "limit",
    ),
    (SPHERE, 'shape = "prism"; vertices = [[0, 0], [1, 1], [2, 2]]; height = 1;', 6, "no area"),
    (SPHERE, 'shape = "mesh"; file = "part.step";', 6, ".stl or .obj"),
    (DIPOLE, 'type = "plane_wave"; polarization = [1, 0, 1];', 7, "right angles"),
    (
        DIPOLE + " direction = [0, 0, 1]; } );",
        WAVE + 'boundaries = { x_min = "pmc"; };',
        7,
        "mirror",
    ),
    (
        DIPOLE + " direction = [0, 0, 1]; } );",
        WAVE + 'boundaries = { z_min = "pec"; };',
        7,
        "no way in",
    ),
    (DIPOLE, 'type = "plane_wave"; polarization = "x"; min = [-2, -5, -5];', 6, "leave room"),
    (PROBE, 'type = "cross_section"; name = "a";', 8, "plane_wave"),
    (PROBE, 'type = "flux"; name = "a"; min = [0, 0, 0]; max = [0, 0, 1];', 8, "no area"),
    (PROBE, 'type = "far_field"; name = "a"; max = [3.5, 6, 6];', 8, "must enclose"),
    (PROBE, 'type = "far_field"; name = "a"; theta = 90;', 8, "radians"),
    ("stop", "boundaries = { bloch = [1, 0, 0]; }; stop", 9, "not periodic"),
    ("2.25", "1e999", 5, "too large"),
    ("2.25", ".", 5, "not a number"),
    ("2.25", "2.25; index = 1.5", 5, "keep one"),
    ("2.25", "2.25; eps = 3", 5, "set already"),
    ("2.25", "2.25; EPS = 3", 5, "set already"),
    ("stop", "sweep = { r = [2,5]; }; stop", 9, "could be a decimal mark"),
    ("stop", "sweep = { r = [2,5, 3, 3,5]; }; stop", 9, "could be a decimal mark"),
    ("min = 10000000000; max = 2e10", "wavelengths = [15,5]", 3, "could be a decimal mark"),
    ("2.25", "1500", 4, "use a cell of 0.0387 mm"),
    ("2e10", "20GHz", 3, "no unit"),
    ("2e10", "2e9", 3, "swap"),
    ("points = 5", "points = 2.7", 3, "whole number"),
    ("[-5, 0, 2.5]", "[-5, 0, 2,5]", 8, "3 values"),
    ("[-5, 0, 2.5]", "[-5 0 2.5]", 8, "comma"),
    ("[-5, 0, 2.5]", "[\u22125, 0, 2.5]", 8, "minus"),
    ("[-5, 0, 2.5]", "[-7, 0, 2.5]", 8, "outside the domain"),
    ("[-5, 0, 2.5]", "[-5, 0, 2.5", 8, "meets the ["),
    ("[0, 0, 1]", "[0, 0, 0]", 7, "cannot be zero"),
    ('"rx"', '"../rx"', 8, "cannot name a file"),
    ('"rx"', '"Run"', 8, "own files"),
    ('"rx"', '"a\\new"', 8, "backslash"),
    ('"rx"', "\u201crx\u201d", 8, "curly"),
    ('"rx"', '"rx', 8, "do not close"),
    ('"rx"', '"rx"; fields = ("Ex" "Ey")', 8, "comma"),
    ('"r"; material = "glass"', '5.9; material = "pec"', 7, "inside metal"),
    ('"r"; material = "glass"', '0.2; material = "pec"', 6, "vanish"),
    ("cell = 1", "cell = 1e-3", 4, "limit"),
    ("cell = 1", "cell = 0.002", 4, "GB of memory"),
    ("stop", "/* stop", 9, "never ends"),
    ("stop", '@include "x"\nstop', 9, "@include"),
    ("stop", "% note\nstop", 9, "use #"),
    ("stop", "x = " + "(" * 5000, 9, "nest"),
    ("stop", "solver = { order = 3; }; stop", 9, "use 4"),
    ("stop", "solver = { courant = 0.6; }; stop", 9, "unstable"),
    ("stop", 'boundaries = { x_min = "periodic"; }; stop', 9, "both"),
    ("steps = 60", "time = 5000", 9, "seconds"),
    ("steps = 60", "steps = 60; time = 1e-9", 9, "keep one"),
]


@pytest.mark.parametrize("old, new, line, cause", REFUSED, ids=[case[1][:30] for case in REFUSED])
def test_refused_with_file_line_and_cause(fdtd, old, new, line, cause):
    path = fdtd.write(edited(old, new))
    printed = fdtd.call("run", path.name, status=2, command=[BINARY.parent / "sanitized/fdtd"])
    assert f"{path.name}:{line}: " in printed
    assert cause in printed
    assert list(fdtd.folder.iterdir()) == [path]


@pytest.mark.parametrize("content, cause", [(b"", "is missing"), (CLEAN.encode("utf-16"), "UTF-8")])
def test_files_that_are_no_config(fdtd, content, cause):
    assert cause in fdtd.call("check", fdtd.write(content), status=2)


@pytest.mark.parametrize(
    "text, cause",
    [
        (lambda: CLEAN + " " * (64 << 20), "limit of 64 MiB"),
        (lambda: "".join(f"k{n} = 1;" for n in range(10_001)), "limit of 10000"),
        (lambda: "x = [" + "1, " * 4_000_001 + "];", "limit of 4000000"),
        (lambda: edited('"r";', '"r' + " + 0" * 500 + '";'), "limit of 2000"),
        (lambda: edited("monitors = (", "monitors = (" + "{}, " * 10_000), "limit of 10000"),
    ],
    ids=["size", "keys", "items", "expression", "monitors"],
)
def test_limits(fdtd, text, cause):
    assert cause in fdtd.call("check", fdtd.write(text()), status=2)


def test_a_band_far_past_the_grid_is_refused_with_the_cell_that_it_needs(fdtd):
    scene = dict(
        band=dict(min=1e10, max=2e10),
        domain=dict(min=(0, 0, 0), max=(1, 1, 1), cell=0.01),
        materials=[dict(name="soil", eps=15)],
        background="soil",
    )
    needed = C0 / 2e10 / np.sqrt(15) / 10
    assert f"use a cell of {needed:.3g} m" in fdtd.call("run", fdtd.write(scene), status=2)


def test_snapshots_that_the_disk_cannot_hold_are_refused(fdtd):
    path = fdtd.write(edited(PROBE, 'type = "snapshot"; name = "movie"; every = 1;'))
    printed = fdtd.call("run", path, "--set", "stop.steps=9e11", status=2)
    assert "GB of disk" in printed and "raise every or stride" in printed
    assert list(fdtd.folder.iterdir()) == [path]


@pytest.mark.parametrize(
    "groups, files",
    [
        ("0::/job/step", {"job/memory.max": 3000, "job/step/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/job", {"memory/job/memory.limit_in_bytes": 3000}),
    ],
)
def test_memory_is_what_the_control_group_allows(fdtd, groups, files):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, content in {"proc/self/cgroup": groups, **files}.items():
        (fdtd.folder / name).parent.mkdir(parents=True, exist_ok=True)
        fdtd.write(f"{content}\n", name)
    main = fdtd.write(
        '#include "core/memory.c"\nint main() { return host_memory_bytes() / 100; }', "main.c"
    )
    flags = ["-D_GNU_SOURCE", '-DSYSTEM_ROOT="."', f"-I{ROOT}/include", f"-I{ROOT}/src"]
    fdtd.call(*flags, main, ROOT / "src/core/core.c", "-lm", command=["cc"])
    fdtd.call(command=["./a.out"], status=30)


@pytest.mark.parametrize(
    "setting, old, new",
    [
        ("r=2", "r = 3", "r = 2"),
        ("gap=r/3", '"r / 2 + 1"', "1"),
        ("solver.order=2", "stop", "solver = { order = 2; }; stop"),
        ("boundaries.all=pec", "stop", 'boundaries = { all = "pec"; }; stop'),
        ("objects[0].radius=2", 'radius = "r"', "radius = 2"),
        ("materials.glass.eps=1.2", "2.25", "1.2"),
        ('monitors.rx.position=[1, "r", 2]', "[-5, 0, 2.5]", "[1, 3, 2]"),
        ("Materials.GLASS.Eps=1.2", "2.25", "1.2"),
        ("gap=(r + 1) / 4", '"r / 2 + 1"', "1"),
        ("objects=()", 'material = "glass"', 'material = "vacuum"'),
        ('materials=( { name = "glass"; eps = 1.2; } )', "2.25", "1.2"),
        ("domain.max[0]=7", "max = [6,", "max = [7,"),
    ],
)
def test_set_equals_editing_the_file(fdtd, setting, old, new):
    found, expected = fdtd.run(CLEAN, "--set", setting), fdtd.run(edited(old, new))
    np.testing.assert_array_equal(found.signals("rx"), expected.signals("rx"))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["run", "sim.cfg", "--set", "gpa=1"], 'did you mean "gap"'),
        (["run", "sim.cfg", "--set", "solver.ordr=2"], "--set solver.ordr: unknown key"),
        (["run", "sim.cfg", "--set", "objects[4].radius=2"], "no such place"),
        (["run", "sim.cfg", "--set", "params.q=2"], "no such place"),
        (["run", "sim.cfg", "--set", "r"], "name=value"),
        (["run", "sim.cfg", "--backend", "gpu"], "auto, cuda and cpu"),
        (["run", "sim.cfg", "--fast"], "unknown option --fast"),
        (["run", "sim.cfg", "-o"], "needs a value"),
        (["run", "absent.cfg"], "absent.cfg: cannot open it"),
        (["run", "."], "cannot read it"),
        (["run"], "one config"),
        (["walk", "sim.cfg"], "unknown command"),
        ([], "name a command"),
    ],
    ids=str,
)
def test_bad_command_lines(fdtd, arguments, cause):
    fdtd.write(CLEAN, "sim.cfg")
    assert cause in fdtd.call(*arguments, status=2)


def test_cuda_without_a_card_is_an_error_and_auto_takes_the_cpu(fdtd):
    hidden, path = dict(environment=dict(CUDA_VISIBLE_DEVICES="")), fdtd.write(CLEAN)
    assert "--backend cpu" in fdtd.call("run", path, "--backend", "cuda", status=2, **hidden)
    assert "Back end: cpu" in fdtd.call("run", path, **hidden)


def test_help_and_version(fdtd):
    assert "fdtd run sim.cfg" in fdtd.call("--help")
    assert re.fullmatch(r"fdtd \d+\.\d+\.\d+(\.dev\d+)?\n", fdtd.call("--version"))


def test_check_shows_the_automatic_grid_and_writes_nothing(fdtd):
    path = fdtd.write(edited(" cell = 1;", ""))
    printed = fdtd.call("check", path)
    cells = int(np.ceil(12e-3 / (C0 / 2e10 / 1.5 / 12)))
    even = cells + cells % 2  # across its mirror
    assert f"Grid: {cells + 20} x {even + 20} x {cells + 20}" in printed
    mean = np.sqrt((2 * cells**2 + even**2) / 3)
    assert f"time step {0.55 * 12e-3 / mean / C0:.6g} s" in printed
    assert f"glass: {C0 / 2e10 / 1.5 / (12e-3 / cells):.3g} cells per wavelength" in printed
    assert list(fdtd.folder.iterdir()) == [path]


def test_the_size_is_kept_and_the_cell_shrinks(fdtd):
    record = fdtd.run(CLEAN, "--set", "domain.cell=0.7", "--set", "boundaries.x=periodic")["run"]
    assert record["nx"] == 18
    assert record["nx"] * record["dx"] == pytest.approx(12e-3, rel=1e-14)


def test_metal_that_would_move_and_objects_outside_are_reported(fdtd):
    objects = (
        'objects=[{ shape = "box"; min = [0, 0, 0.3]; max = [2, 2, 0.3]; material = "pec"; },'
        '{ shape = "sphere"; center = [20, 0, 0]; radius = 1; material = "glass"; }]'
    )
    warnings = fdtd.run(CLEAN, "--set", objects)["run"]["warnings"]
    assert "outside the domain" in warnings
    even = ("--set", objects, "--set", "domain.grading=never")
    assert "would move by 0.3" in fdtd.call("check", fdtd.write(CLEAN), *even, status=2)
