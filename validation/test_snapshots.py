import xml.etree.ElementTree as ET

import h5py
import numpy as np
import pytest
from harness import E, H, band, box, dipole, domain, peak_error, probes, sphere

POINTS = [(3, -2, 1), (-6, 4, 0), (8, 5, -4), (-9, -7, 6), (0, 2, -3)]


def scene(**snapshot):
    return dict(
        units="mm",
        band=dict(wavelengths=[20, 40]),
        domain=domain((-9, -7, -4), (8, 5, 6)),
        boundaries=dict(y="periodic", z_min="pec"),
        stop=dict(steps=120),
        materials=[dict(name="m", eps=3)],
        objects=[sphere((0, 0, 0), 3.4, "m"), box((5, -3, 0), (5, 3, 4), "pec")],
        sources=[dipole((-4.2, 1, 2), (1, 2, 3), waveform=dict(type="ricker"))],
        monitors=[*probes(POINTS), dict(type="snapshot", name="movie", **snapshot)],
    )


@pytest.mark.parametrize("every", [1, 3, 40])
def test_frames_equal_probes_at_the_same_places_and_times(fdtd, every):
    result = fdtd.run(scene(every=every))
    frames = result.frames("movie")
    assert len(frames) == 120 // every
    assert frames[0]["Ex"].shape == (11, 13, 18)
    np.testing.assert_allclose(frames[0]["x"], np.arange(-9, 9) * 1e-3, atol=1e-15)
    for n, (x, y, z) in enumerate(POINTS):
        np.testing.assert_allclose([f["t"] for f in frames], result[f"p{n}"]["t"][every::every])
        for fields, tolerance in [(E, 1e-5), (H, 1e-3)]:
            found = np.array([[f[c][z + 4, y + 7, x + 9] for c in fields] for f in frames])
            expected = result.signals(f"p{n}", fields)
            assert abs(found - expected[every::every]).max() < tolerance * abs(expected).max()


def test_a_strided_region_is_part_of_the_whole(fdtd):
    whole = fdtd.run(scene(every=60)).frames("movie")[1]
    part = scene(every=60, fields=["Ez", "hx"], min=(-5.5, -7, 2), max=(7, 0, 2), stride=(2, 3, 1))
    frame = fdtd.run(part).frames("movie")[1]
    assert sorted(frame) == ["Ez", "Hx", "t", "x", "y", "z"]
    np.testing.assert_array_equal(frame["x"], whole["x"][4:17:2])
    np.testing.assert_array_equal(frame["Hx"], whole["Hx"][6:7, 0:8:3, 4:17:2])


def test_a_slice_between_planes_is_where_it_was_asked_for(fdtd):
    sliced = scene(every=60, min=(-9, -7, 4.3), max=(8, 5, 4.3))
    sliced["monitors"][0]["position"] = (-7, 3, 4.3)
    result = fdtd.run(sliced)
    frame = result.frames("movie")[0]
    assert frame["z"] == pytest.approx([4.3e-3])
    assert peak_error(np.array([frame[c][0, 10, 2] for c in E]), result.signals("p0")[60]) < 1e-4


def test_xdmf_lists_every_frame(fdtd):
    folder = fdtd.run(scene(every=50, fields=["Ey", "Hz"])).folder
    tree = ET.parse(folder / "movie.xdmf")
    assert [time.get("Value") for time in tree.iter("Time")] == ["50", "100"]
    items = list(tree.iter("DataItem"))
    assert len(items) == 2 * 5
    for item in items:
        name, dataset = item.text.split(":")
        with h5py.File(folder / name) as file:
            assert " ".join(map(str, file[dataset].shape)) == item.get("Dimensions")
            assert file[dataset].dtype.itemsize == int(item.get("Precision"))


def test_fields_past_the_range_of_single_precision_stay_finite(fdtd):
    tiny = dict(
        units="nm",
        band=band(20e-9, 40e-9),
        domain=domain(-3, 3),
        stop=dict(steps=150),
        sources=[dipole((0, 0, 0), amplitude=1e25)],
        monitors=[dict(type="snapshot", name="movie", every=150)],
    )
    field = fdtd.run(tiny).frames("movie")[0]["Ez"]
    assert np.isfinite(field).all()
    assert abs(field).max() > np.finfo(np.float32).max.item()
