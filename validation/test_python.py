"""The package fdtdio: reading results, writing configs and running them."""

import base64
import json
import os
import shutil

import h5py
import numpy as np
import pytest
from harness import band, box, dipole, domain, monitor, peak_error
from outputs import (
    ETA,
    FILM,
    PLATES,
    SHEET,
    film_reflectance,
    plates_matrix,
    sheet_phasor,
    sheet_signal,
)

# A GPU's node may lack these, and runs none of this file. test_install.py fails without them.
fdtdio, gdstk = pytest.importorskip("fdtdio"), pytest.importorskip("gdstk")
pytestmark = pytest.mark.host


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    (tmp_path / "mes données [1]").mkdir()
    monkeypatch.chdir(tmp_path / "mes données [1]")


def test_a_run_is_labelled_and_its_complex_values_are_joined():
    results = fdtdio.run(SHEET, set={"z": 12.5}, quiet=True)
    assert list(results) == ["a-movie", "rx", "rx_line", "stored", "through"]
    assert results.params == dict(z=12.5, current=1)
    assert results.info["stop_reason"] == "converged"
    rx, line = results["rx"], results["rx_line"].Ex
    assert peak_error(rx.Ex, sheet_signal(rx.t, rx.z)) < 2e-3
    assert peak_error(rx.Ex_f, sheet_phasor(rx.f, rx.z)) < 2e-3
    assert peak_error(line, sheet_phasor(line.f, line.z)) < 2e-3
    assert line.dims == ("f", "z", "y", "x")
    assert (line.units, line.z.units, rx.t.units, rx.Hy_f.units) == ("V/m", "m", "s", "A/m")
    assert rx.wavelength[[0, -1]].values == pytest.approx([60, 20])
    assert rx.converged.dtype == bool
    assert results["through"].power.values == pytest.approx(ETA / 8, rel=2e-3)
    assert "rx (" in repr(fdtdio.open("sim.out"))
    with pytest.raises(KeyError, match='did you mean "through"'):
        results["trough"]


def test_snapshots_are_one_series_that_is_read_only_where_it_is_asked_for():
    fdtdio.run(SHEET, quiet=True)
    with open("sim.out/a-movie/step_00000050.h5", "w") as damaged:
        damaged.write("unreadable")
    movie = fdtdio.open("sim.out")["a-movie"].Ex
    assert movie.dims == ("t", "z", "y", "x")
    assert list(movie.step[:3]) == [25, 50, 75]
    for part in (movie[2:, 40:], movie.isel(t=[7, 5], z=[50, 41]), movie[:1:-2, 45]):
        assert peak_error(part, sheet_signal(part.t, part.z)) < 2e-3
    with pytest.raises(fdtdio.FdtdError, match="step_00000050.h5"):
        movie.load()


def test_what_is_left_on_disk_is_never_taken_from_a_later_run(monkeypatch):
    monkeypatch.setattr(fdtdio.files, "MOST_EAGER_VALUES", 10)
    line = fdtdio.run(SHEET, quiet=True)["rx_line"].Ex
    assert peak_error(line[3], sheet_phasor(line.f[3], line.z)) < 2e-3
    fdtdio.run(SHEET, set={"current": 2}, quiet=True)
    with pytest.raises(fdtdio.FdtdError, match="moved or replaced"):
        line.load()


def test_a_sweep_lies_along_its_params():
    sweep = fdtdio.sweep(FILM, "film.out", quiet=True)
    assert list(sweep) == ["film", "film_back"]
    found = sweep["film"].R
    assert found.dims == ("d", "n", "f")
    assert abs(found - film_reflectance(found.wavelength, 1e-9 * found.d, found.n)).max() < 5e-3
    point = sweep.point(d=140, n=1.5)
    assert point.params == dict(d=140, n=1.5)
    own, stacked = point["film_back"].Ex, sweep["film_back"].Ex.sel(d=140, n=1.5).dropna("t_index")
    np.testing.assert_array_equal([own, own.t], [stacked, stacked.t])
    with pytest.raises(fdtdio.FdtdError, match="2 points match"):
        sweep.point(d=140)


def test_a_table_with_a_point_missing_and_a_param_named_as_an_axis(fdtd):
    with open("points.csv", "w") as table:
        table.write("z,current\n8,1\n9,3\n14,2\n")
    config = fdtdio.write(dict(SHEET, sweep="points.csv"), "sim.cfg").absolute()
    fdtd.call("sweep", config, "--index", 0, "--stride", 2)
    with pytest.raises(fdtdio.FdtdError, match="--gather"):
        fdtdio.open("sim.out")
    fdtd.call("sweep", config, "--gather")
    with pytest.warns(UserWarning, match="1 of the points"):
        sweep = fdtdio.open("sim.out")
    assert list(sweep.complete) == [True, False, True]
    found = sweep["rx"].Ex_f[::2]
    assert peak_error(found, found.current * sheet_phasor(found.f, found.z)) < 2e-3
    assert sweep["rx"].Ex_f[1].isnull().all()
    assert sweep["rx_line"].Ex.dims == ("point", "f", "rx_line_z", "y", "x")


def test_the_s_matrix():
    s = fdtdio.run(PLATES, quiet=True)["sparams"].S
    assert s.dims == ("f", "port_out", "port_in")
    assert abs(s.sel(port_out=[1, 2], port_in=[1, 2]) - plates_matrix(s.f.values)).max() < 0.01
    s = fdtdio.run(PLATES, set={"ports[0].drive": False}, quiet=True)["sparams"].S
    assert abs(s.sel(port_in=2) - plates_matrix(s.f.values)[:, :, 1]).max() < 0.01


def test_an_unfinished_run_warns_and_a_later_format_is_refused():
    fdtdio.run(SHEET, quiet=True)
    with h5py.File("sim.out/run.h5", "r+") as record:
        record["complete"][()] = 0
    shutil.copy("sim.out/rx.h5", "sim.out/checkpoint.old.h5")
    with pytest.warns(UserWarning, match="not finished"):
        assert len(fdtdio.open("sim.out")) == 5
    with h5py.File("sim.out/run.h5", "r+") as record:
        record["format_version"][()] = 2
    with pytest.raises(fdtdio.FdtdError, match="newer"):
        fdtdio.open("sim.out")


def test_numbers_survive_the_config():
    params = dict(a=8.8541878188e-12, b=np.float32(0.1), c=np.int64(10**10), d=-1 / 3, e="2 * d")
    scene = dict(SHEET, params=dict(SHEET["params"], **params), background=None)
    found = fdtdio.run(scene, quiet=True).params
    assert [found[n] for n in params] == [
        8.8541878188e-12,
        float(np.float32(0.1)),
        1e10,
        -1 / 3,
        -2 / 3,
    ]


@pytest.mark.parametrize(
    "change, cause",
    [
        (dict(background='a"; units = "mm'), "background: .* has a quote"),
        ({"a = 1; b": 2}, "cannot be a key"),
        (dict(params=dict(z=np.nan)), "params.z: nan is not"),
        (dict(materials=[dict(name="m", eps=2 + 1j)]), r"materials\[0\].eps"),
        (dict(monitor=[]), r'sim.cfg:\d+: monitor: unknown key; did you mean "monitors"'),
    ],
)
def test_a_bad_dict_is_refused_with_its_place(change, cause):
    with pytest.raises(fdtdio.FdtdError, match=cause):
        fdtdio.run(SHEET | change, quiet=True)


def test_a_config_that_a_person_wrote_is_kept():
    with open("sim.cfg", "w") as file:
        file.write("# mine\n")
    with pytest.raises(fdtdio.FdtdError, match="not written by fdtdio"):
        fdtdio.run(SHEET)
    with open("sim.cfg") as file:
        assert file.read() == "# mine\n"


def test_a_file_that_h5py_has_open_is_read():
    results = fdtdio.run(SHEET, quiet=True)
    for locking in (None, True, False):
        with h5py.File("sim.out/rx.h5", locking=locking) as file:
            assert np.array_equal(results["rx"].Ex, file["Ex"])


def test_results_that_are_open_stay_their_own_when_others_take_the_folder():
    first, second = (fdtdio.run(SHEET, set=dict(z=z), quiet=True) for z in (5, 7))
    assert (first["rx"].z, second["rx"].z) == (5, 7)
    fdtdio.run(SHEET, force=True, quiet=True)
    with pytest.raises(fdtdio.FdtdError, match="has been replaced"):
        second["rx"]
    short = fdtdio.sweep(dict(SHEET, sweep=dict(z=[7])), quiet=True)
    point = short.point(z=7)
    longer = fdtdio.sweep(dict(SHEET, sweep=dict(z=[5, 7])), quiet=True)
    assert point["rx"].z == 7 and point.path.name == "point_0001"
    assert np.array_equal(short["rx"].Ex_f.sel(z=7), longer["rx"].Ex_f.sel(z=7))


def test_a_sweep_of_many_monitors_reads_each_when_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(fdtdio.results, "MOST_EAGER_MONITORS", 0)
    monkeypatch.setattr(fdtdio.results, "MOST_LISTED", 1)
    sweep = fdtdio.sweep(FILM, quiet=True)
    assert repr(sweep).endswith("and 1 more")
    assert np.array_equal(sweep["film"].R.sel(d=60, n=2), sweep.point(1)["film"].R)
    assert "back_Ex" not in sweep["film"]


def test_a_scene_is_plain_data_that_a_notebook_draws(tmp_path):
    with open("glass.csv", "w") as file:
        file.write("wl,n\n400,2\n900,2\n")
    scene = fdtdio.Scene(units="nm", band=dict(wavelengths=[500, 800], points=3))
    assert '"domain" is missing' in scene._repr_mimebundle_()["text/plain"]
    scene["domain"] = FILM["domain"]
    scene["materials"].append(dict(name="glass", file="glass.csv"))
    scene["objects"] += [box((0, 0, 0), (0, 0, 100), "glass")]
    scene |= dict(sources=FILM["sources"], monitors=FILM["monitors"])
    assert str(scene) == fdtdio.config_text(json.loads(json.dumps(scene)))
    picture = base64.b64decode(scene._repr_mimebundle_()["image/png"])
    assert picture.startswith(b"\x89PNG")
    (legend,) = fdtdio.preview(scene).legends
    assert "glass " in [text.get_text() for text in legend.texts]
    assert "glass" in fdtdio.check(scene) and os.listdir() == ["glass.csv"]
    with pytest.raises(fdtdio.FdtdError, match=r"^scene:\d+: units"):
        fdtdio.check(scene | dict(units="ft"))
    film = fdtdio.run(scene, tmp_path / "far/away.out", quiet=True)["film"]
    assert abs(film.R - film_reflectance(1e9 * film.wavelength, 100, 2)).max() < 5e-3


def test_the_top_cell_of_a_gds_that_klayout_saved():
    """Its cell of notes refers to those that it describes, which may include the top one."""
    library = gdstk.Library(unit=1e-6)
    chip = library.new_cell("chip").add(gdstk.rectangle((0, 0), (2, 1), layer=1))
    library.new_cell("$$$CONTEXT_INFO$$$").add(gdstk.Reference(chip))
    library.write_gds("chip.gds")
    (prism,) = fdtdio.gds_prisms("chip.gds", {1: ("glass", 0, 1)}, units="um")
    assert sorted(prism["vertices"]) == [[0, 0], [0, 1], [2, 0], [2, 1]]


def test_gds_layers_equal_the_boxes_that_they_draw():
    library = gdstk.Library(unit=1e-6)
    tooth = library.new_cell("tooth").add(gdstk.rectangle((0, 0), (0.2, 0.3), layer=2, datatype=5))
    library.new_cell("chip").add(
        gdstk.FlexPath([(-0.6, 0), (0, 0)], 0.2, layer=1, simple_path=True),
        gdstk.rectangle((0, -0.1), (0.6, 0.1), layer=1),
        gdstk.Reference(tooth, (-0.4, 0.3), columns=2, rows=1, spacing=(0.5, 0)),
        gdstk.rectangle((-1, -1), (1, 1), layer=9),
    )
    library.write_gds("chip.gds")
    layers = {1: ("glass", -100, 100), (2, 5): ("pec", 0, 200)}
    prisms = fdtdio.gds_prisms("chip.gds", layers, units="nm")
    assert len(prisms) == 3
    scene = dict(
        units="nm",
        band=band(1.5e-6, 3e-6),
        domain=domain((-700, -300, -300), (700, 700, 300), 100),
        boundaries=dict(all="pec"),
        solver=dict(courant=0.3),
        materials=[dict(name="glass", eps=2)],
        sources=[dipole((-200, 150, -100), (1, 1, 1))],
        monitors=[monitor("probe", position=(450, 200, 100))],
        stop=dict(steps=150),
    )
    boxes = [box((-600, -100, -100), (600, 100, 100), "glass")]
    boxes += [box((x, 300, 0), (x + 200, 600, 200), "pec") for x in (-400, 100)]
    found, expected, empty = (
        fdtdio.run(dict(scene, objects=objects), quiet=True)["m"].Ez.values
        for objects in (prisms, boxes, [])
    )
    assert peak_error(found, expected) < 1e-4 * peak_error(empty, expected)
    with pytest.raises(fdtdio.FdtdError, match=r"layer 3 is empty; the cell has \[\(1, 0\)"):
        fdtdio.gds_prisms("chip.gds", {3: ("glass", 0, 1)}, units="nm")
    with pytest.raises(fdtdio.FdtdError, match='did you mean "tooth"'):
        fdtdio.gds_prisms("chip.gds", layers, units="nm", cell="Toth")
