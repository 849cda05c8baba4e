"""ParaView's own readers open the snapshots."""

import shutil

import numpy as np
import pytest
from harness import band, dipole, domain, monitor

pytestmark = [
    pytest.mark.host,
    pytest.mark.long,
    pytest.mark.skipif(not shutil.which("pvpython"), reason="needs ParaView"),
]

SCRIPT = """
import sys, numpy
from paraview import simple
reader = getattr(simple, sys.argv[1])(**{sys.argv[2]: [sys.argv[3]]})
frames = []
for time in reader.TimestepValues:
    reader.UpdatePipeline(time)
    grid = reader.GetClientSideObject().GetOutputDataObject(0)
    values = grid.GetPointData().GetArray("Ez")
    count = grid.GetNumberOfPoints()
    frames.append([(*grid.GetPoint(n), values.GetValue(n)) for n in range(count)])
numpy.savez("seen.npz", times=list(reader.TimestepValues), frames=frames)
"""


@pytest.mark.parametrize(
    "reader", [("XDMFReader", "FileNames"), ("Xdmf3ReaderS", "FileName")], ids=str
)
@pytest.mark.parametrize(
    "region", [{}, dict(min=(0, 2e-8, 0), max=(6e-8, 2e-8, 4e-8))], ids=["all", "slice"]
)
def test_a_time_series(fdtd, reader, region):
    result = fdtd.run(
        dict(
            band=band(1e-7, 2e-7),
            domain=domain(0, (6e-8, 5e-8, 4e-8), 1e-8),
            sources=[dipole((2e-8, 1e-8, 3e-8))],
            monitors=[monitor("snapshot", fields=["Ez"], every=20, **region)],
            stop=dict(steps=60),
        )
    )
    script = fdtd.write(SCRIPT, "script.py")
    fdtd.call(script, *reader, result.folder / "m.xdmf", command=["pvpython"])
    seen = np.load(fdtd.folder / "seen.npz")
    assert list(seen["times"]) == [20, 40, 60]
    for found, frame in zip(seen["frames"], result.frames("m"), strict=True):
        z, y, x = np.meshgrid(frame["z"], frame["y"], frame["x"], indexing="ij")
        np.testing.assert_allclose(
            found, np.stack([x, y, z, frame["Ez"]], -1).reshape(-1, 4), rtol=1e-6, atol=1e-15
        )
