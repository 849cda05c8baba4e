"""configs/patch_antenna.cfg in openEMS, with its thirds rule at the patch's edges.

The argument is the cells per wavelength in air. Prints the resonance in Hz and the seconds taken.
"""

import os
import sys
import tempfile
import time

import numpy as np
from CSXCAD import ContinuousStructure
from openEMS import openEMS

HEIGHT = 1.524


def main(per_wavelength: float) -> None:
    # Debian's build still uses this alias.
    vars(np).setdefault("float", float)
    cell = 100 / per_wavelength
    solver, model = openEMS(EndCriteria=1e-5), ContinuousStructure()
    solver.SetGaussExcite(2.5e9, 1e9)
    solver.SetBoundaryCond(["PML_8"] * 6)
    solver.SetCSX(model)
    grid = model.GetGrid()
    grid.SetDeltaUnit(1e-3)
    for axis, low, high in (("x", -55, 55), ("y", -55, 55), ("z", -20, 25)):
        grid.AddLine(axis, [low - 8 * cell, high + 8 * cell])
    grid.AddLine("z", np.linspace(0, HEIGHT, max(4, round(per_wavelength / 5)) + 1))
    board = model.AddMaterial("board", epsilon=3.38, kappa=4.607e-4)
    board.AddBox([-30, -30, 0], [30, 30, HEIGHT])
    ground, patch = model.AddMetal("ground"), model.AddMetal("patch")
    ground.AddBox([-30, -30, 0], [30, 30, 0], priority=10)
    patch.AddBox([-16, -20, HEIGHT], [16, 20, HEIGHT], priority=10)
    for axis, half, feed in (("x", 16, -6), ("y", 20, 0)):
        edge = np.array([half - cell / 6, half + cell / 3, 30])
        grid.AddLine(axis, [*edge, *-edge, feed])
    port = solver.AddLumpedPort(1, 50, [-6, 0, 0], [-6, 0, HEIGHT], "z", 1, priority=5)
    grid.SmoothMeshLines("all", cell, 1.4)
    # Smoothing moves lines by a rounding error, and a port that is off its line is ignored.
    for axis in "xyz":
        grid.SetLines(axis, np.round(grid.GetLines(axis), 6))
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        solver.Run(folder, verbose=0, numThreads=int(os.environ.get("OMP_NUM_THREADS", "1")))
        seconds = time.perf_counter() - start
        f = np.linspace(2e9, 3e9, 2001)
        port.CalcPort(folder, f)
        os.chdir("/")
    print(f[np.argmin(abs(port.uf_ref / port.uf_inc))], seconds)


if __name__ == "__main__":
    main(float(sys.argv[1]))
