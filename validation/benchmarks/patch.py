"""The probe-fed patch on the CPU: its resonance and the time taken, beside openEMS.

With `--backend cuda` it is instead run on a GPU, with finer cells and with equal ones.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from program import ROOT, run

PATCH = (ROOT / "configs/patch_antenna.cfg").read_text()
COMMON = ["monitors=[]", "band.points=2001"]


def ours(settings: list[str], backend: str) -> tuple[float, float, float]:
    """The resonance, the seconds from launch to exit, and the cells."""
    results = run(PATCH, COMMON + settings, backend)
    data = results["sparams"]
    dip = np.argmin(np.hypot(data["S_re"], data["S_im"]).ravel())
    return data["f"][dip], results["run"]["wall"], results["run"]["cells"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cpu")
    backend = parser.parse_args().backend
    print("solver    resolution  resonance (GHz)  seconds  cells")
    for fineness in (12,) if backend == "cpu" else (12, 18, 30, 48):
        f, wall, cells = ours([f"domain.cells_per_wavelength={fineness}"], backend)
        print(f"graded    {fineness:10} {f / 1e9:16.4f} {wall:8.1f}  {cells:.3g}", flush=True)
    for cell in () if backend == "cpu" else (2, 1, 0.5):
        even = [f"domain.cell=[{cell}, {cell}, 0.508]", "domain.grading=never"]
        even += ["domain.min=[-56, -56, -20.32]", "domain.max=[56, 56, 25.4]"]
        f, wall, cells = ours(even, backend)
        print(f"equal     {cell:7} mm {f / 1e9:16.4f} {wall:8.1f}  {cells:.3g}", flush=True)
    for fineness in (20, 40) if backend == "cpu" else ():
        peer = [sys.executable, str(Path(__file__).with_name("openems_cpu.py")), str(fineness)]
        done = subprocess.run(peer, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit("openEMS did not run; install python3-openems")
        f, wall = map(float, done.stdout.split()[-2:])
        print(f"openEMS   {fineness:10} {f / 1e9:16.4f} {wall:8.1f}", flush=True)


if __name__ == "__main__":
    main()
