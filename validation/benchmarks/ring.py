"""The ring resonator on one core: its resonance nearest 1.55 um and the time taken, beside Meep."""

import numpy as np
from numpy.typing import ArrayLike
from peers import HERE, ONE_CORE, numbers
from program import ROOT, run

RING = (ROOT / "configs/ring_resonator.cfg").read_text()
NANOMETRES = np.linspace(1600, 1500, 501)


def resonance(dropped: ArrayLike) -> float:
    """The inverse of a Lorentzian is a parabola."""
    power = np.asarray(dropped)
    peak = int(np.argmax(np.where(abs(NANOMETRES - 1550) < 25, power, 0)))
    near = slice(peak - 1, peak + 2)
    curve = np.polyfit(NANOMETRES[near] - 1550, 1 / power[near], 2)
    return float(1550 - curve[1] / (2 * curve[0]))


def main() -> None:
    print("solver  grid                     resonance (nm)  seconds")
    for grid in ("default", "24"):
        settings = [] if grid == "default" else [f"domain.cells_per_wavelength={grid}"]
        results = run(RING, settings, "cpu", ONE_CORE)
        data = results["sparams"]
        found = resonance(data["S_re"][:, 2, 0] ** 2 + data["S_im"][:, 2, 0] ** 2)
        title = f"{grid} cells a wavelength" if settings else grid
        print(f"fdtd    {title:24} {found:14.2f} {results['run']['wall']:8.1f}", flush=True)
    for resolution in (20, 30, 40):
        seconds, *dropped = numbers("/usr/bin/python3", HERE / "meep_ring.py", resolution)
        title = f"{resolution} cells a um"
        print(f"Meep    {title:24} {resonance(dropped):14.2f} {seconds:8.1f}", flush=True)


if __name__ == "__main__":
    main()
