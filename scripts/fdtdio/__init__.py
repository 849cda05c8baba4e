"""Reads, plots and runs simulations of the fdtd solver.

results = fdtdio.open("sim.out")
results["rx"].Ez_f.sel(f=5e9, method="nearest")
"""

from .config import config_text, write
from .errors import FdtdError
from .gds import gds_prisms
from .plots import animate, plot, preview
from .program import check, run, sweep
from .results import Results, Sweep, open
from .scene import Scene

__all__ = [
    "FdtdError",
    "Results",
    "Scene",
    "Sweep",
    "animate",
    "check",
    "config_text",
    "gds_prisms",
    "open",
    "plot",
    "preview",
    "run",
    "sweep",
    "write",
]
