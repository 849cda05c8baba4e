"""Runs the solver."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .config import Scene, value_text, write
from .errors import FdtdError
from .results import Results, Sweep

FilePath = str | os.PathLike[str]


def find_program() -> str:
    """$FDTD, or the one on the PATH, or that of a source tree in the working folder."""
    for name in [os.environ["FDTD"]] if os.environ.get("FDTD") else ["fdtd", "build/fdtd"]:
        if found := shutil.which(name):
            return found
    raise FdtdError("cannot find the program fdtd; put it on the PATH, or its path in $FDTD")


def call(command: str, config: FilePath, options: Sequence[str], echo: bool = False) -> str:
    """Returns all that it printed."""
    lines = []
    with subprocess.Popen(
        [find_program(), command, *options, "--", os.fspath(config)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in process.stdout or ():
                lines.append(line)
                if echo:
                    print(line, end="", flush=True)
        except KeyboardInterrupt:
            process.terminate()  # on which it writes a checkpoint
            process.wait()
            raise
    if process.returncode != 0:
        said = [s for s in lines if s.startswith("fdtd: ") and not s.startswith("fdtd: warning")]
        cause = "".join(
            s.removeprefix("fdtd: ").removeprefix("error: ") for s in said or lines[-5:]
        )
        raise FdtdError(cause.strip() or f"fdtd ended with status {process.returncode}")
    return "".join(lines)


def set_options(changes: Mapping[str, Any] | None) -> list[str]:
    # run.h5 keeps one argument to a line.
    return [
        f"--set={name}={value_text(value, name)}".replace("\n", " ")
        for name, value in (changes or {}).items()
    ]


def perform(
    command: str, config: Scene | FilePath, output: FilePath | None, options: list[str], echo: bool
) -> Path:
    if isinstance(config, Mapping):
        config = write(config, os.fspath(Path(output or "sim.out")).removesuffix(".out") + ".cfg")
    name = os.fspath(config)
    folder = Path(output or (name[:-4] if name.lower().endswith(".cfg") else name) + ".out")
    call(command, config, [f"--output={folder}", *options], echo)
    return folder.absolute()


def run(
    config: Scene | FilePath,
    output: FilePath | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    backend: str = "auto",
    force: bool = False,
    quiet: bool = False,
) -> Results:
    """`fdtd run`, of a file or a dict. A dict is written beside the output: sim.cfg for sim.out.
    `set` changes params or places, as in {"r": 12, "solver.order": 2}."""
    options = [f"--backend={backend}", *set_options(set), *["--force"] * force]
    return Results(perform("run", config, output, options, not quiet))


def sweep(
    config: Scene | FilePath,
    output: FilePath | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    backend: str = "auto",
    force: bool = False,
    quiet: bool = False,
) -> Sweep:
    """`fdtd sweep`, with the arguments of `run`."""
    options = [f"--backend={backend}", *set_options(set), *["--force"] * force]
    return Sweep(perform("sweep", config, output, options, not quiet))


def check(config: FilePath, *, set: Mapping[str, Any] | None = None) -> str:
    """What `fdtd check` prints."""
    return call("check", config, set_options(set))
