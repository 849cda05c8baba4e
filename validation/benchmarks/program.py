"""Times the program through its command line."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FDTD", ROOT / "build/fdtd")).resolve()
BENCH = (ROOT / "configs/bench.cfg").read_text()

Results = dict[str, dict[str, Any]]


def sweep_rate(config: str, settings: Iterable[str]) -> float:
    """Gcell-steps/s of a whole sweep, from launch to exit."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sim.cfg")
        path.write_text(config)
        command = [str(BINARY), "sweep", str(path), "--backend", "cuda"]
        start = time.perf_counter()
        subprocess.run(command + [f"--set={s}" for s in settings], capture_output=True, check=True)
        wall, work = time.perf_counter() - start, 0.0
        for record in path.with_suffix(".out").glob("point_*/run.h5"):
            with h5py.File(record) as file:
                work += float(file["stepped_cells"][()]) * float(file["steps"][()])
    return work / wall / 1e9


def run(
    config: str,
    settings: Iterable[str] = (),
    backend: str = "cuda",
    environment: Mapping[str, str] | None = None,
) -> Results:
    """The datasets of each file. Those of "run" gain `rate` in Gcell-steps/s, and `wall`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sim.cfg")
        path.write_text(config)
        command = [str(BINARY), "run", str(path), "--backend", backend]
        start = time.perf_counter()
        done = subprocess.run(
            command + [f"--set={setting}" for setting in settings],
            env={**os.environ, **(environment or {})},
            capture_output=True,
            text=True,
            check=False,
        )
        wall = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(done.stderr)
        results: Results = {}
        for output in path.with_suffix(".out").glob("*.h5"):
            with h5py.File(output) as file:
                results[output.stem] = {name: file[name][()] for name in file}
    record = results["run"]
    work = record["stepped_cells"] * record["steps"]
    record.update(wall=wall, rate=work / record["step_seconds"] / 1e9)
    return results
