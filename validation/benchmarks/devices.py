"""Seconds from launch to exit on real devices, with set-up, steps and stepping apart."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from program import BINARY, ROOT

EXAMPLES = (
    "ring_resonator",
    "metasurface",
    "gold_nanoparticle",
    "silicon_strip",
    "building",
    "patch_antenna",
)
SCENES = {
    **{name: ROOT / f"configs/{name}.cfg" for name in EXAMPLES},
    **{path.stem: path for path in sorted(Path(__file__).with_name("devices").glob("*.cfg"))},
}
# Filters, cavities, couplers and antennas of everyday kinds.
EVERYDAY = {path.stem: path for path in sorted(Path(__file__).with_name("everyday").glob("*.cfg"))}


def fractal(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Noise from 0 to 1 whose spectrum falls as the square of the wave number."""
    k2 = sum(k**2 for k in np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij"))
    noise = np.fft.ifftn(np.fft.fftn(rng.normal(size=shape)) / np.where(k2, k2, np.inf)).real
    return np.asarray((noise - noise.min()) / np.ptp(noise))


def write_soil(path: Path) -> None:
    rng = np.random.default_rng(1)
    ids = 1 + np.minimum(19, (20 * fractal(rng, (120, 80, 200))).astype("u1"))
    surface = -0.015 + 0.03 * fractal(rng, (80, 200))
    ids[(-0.58 + 0.005 * (np.arange(120) + 0.5))[:, None, None] > surface] = 0
    with h5py.File(path, "w") as file:
        file["id"] = ids


def measure(binary: Path, name: str, folder: Path, backend: str, limit: float) -> str:
    """One line of the table. A sweep's set-up and stepping are summed over its points."""
    path = folder / f"{name}.cfg"
    path.write_text((SCENES | EVERYDAY)[name].read_text())
    if name == "rough_soil":
        write_soil(folder / "soil.h5")
    verb = "sweep" if name == "pillar_library" else "run"
    start = time.perf_counter()
    try:
        subprocess.run(
            [binary, verb, path, "--backend", backend, "--force"],
            capture_output=True,
            check=True,
            timeout=limit,
        )
    except subprocess.TimeoutExpired:
        return f"{name:18} over {limit:.0f}"
    wall = time.perf_counter() - start
    totals = np.zeros(4)
    for record in path.with_suffix(".out").rglob("run.h5"):
        with h5py.File(record) as file:
            totals += [file[n][()] for n in ("setup_seconds", "rounds", "steps", "step_seconds")]
    return "{:18} {:7.2f} {:7.2f} {:7.0f} {:9.0f} {:9.2f}".format(name, wall, *totals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*SCENES, *EVERYDAY]
    parser.add_argument("scenes", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--program", type=Path, default=BINARY, help="another build to time")
    parser.add_argument("--seconds", type=float, default=600, help="the limit for each scene")
    parser.add_argument("--keep", type=Path, help="a folder for the results")
    options = parser.parse_args()
    print("scene              to exit  set-up  rounds     steps  stepping")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.scenes:
            line = measure(options.program, name, folder, options.backend, options.seconds)
            print(line, flush=True)


if __name__ == "__main__":
    main()
