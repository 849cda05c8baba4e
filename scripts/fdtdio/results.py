"""An output folder, of one run or of a sweep."""

import bisect
import glob
import itertools
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from . import files
from .errors import FdtdError, UnknownName

FORMAT_VERSION = 1
MOST_LISTED = 20
# A sweep of no more monitors is read as it is opened, and so outlives its file.
MOST_EAGER_MONITORS = 100


def places_of(path: Path) -> Iterator[Path]:
    """Where later runs may have moved a folder: aside, or for a point to another number."""
    if path.name.startswith("point_"):
        for sweep in (path.parent, *places_of(path.parent)):
            yield from sweep.glob("point_*")
    else:
        real = path.resolve()
        yield from real.parent.glob(glob.escape(real.name) + ".[0-9]*")


class Folder(Mapping[str, xr.Dataset]):
    """Maps each monitor's name to its dataset."""

    def __init__(self, record: Path, names: Iterable[str], version: int, final: bool) -> None:
        if version > FORMAT_VERSION:
            raise FdtdError(f"{record.parent} was written by a newer fdtd; upgrade fdtdio")
        self.path, self.names = record.parent, dict.fromkeys(sorted(names))
        self.record, self.identity = record.name, files.identity(record) if final else None

    def locate(self) -> Path:
        """Follows the results that were opened, since others may have taken their place."""
        for path in itertools.chain([self.path], places_of(self.path)):
            if self.identity in (None, files.identity(path / self.record)):
                self.path = path
                return path
        raise FdtdError(f"{self.path} has been replaced since it was opened; open it again")

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> xr.Dataset:
        if name not in self.names:
            raise UnknownName("result", name, self.names)
        return self.read(name)

    def __repr__(self) -> str:
        lines = [f"<fdtdio.{type(self).__name__} {self.path}>"]
        for name in itertools.islice(self, MOST_LISTED):
            data = self[name]
            sizes = ", ".join(f"{axis}: {size}" for axis, size in data.sizes.items())
            lines.append(f"  {name} ({sizes}): {' '.join(map(str, data.data_vars))}")
        if len(self) > MOST_LISTED:
            lines.append(f"  and {len(self) - MOST_LISTED} more")
        return "\n".join(lines)

    def read(self, name: str) -> xr.Dataset:
        raise NotImplementedError


class Results(Folder):
    """One run. `info` holds what run.h5 does, and `params` the config's params. If it asked for
    an accuracy, `levels` tells what each grid took and reached."""

    def __init__(self, path: Path) -> None:
        record = files.read_variables(path / "run.h5")
        self.info: dict[str, Any] = {n: v.values.item() for n, v in record.items() if v.ndim == 0}
        self.params: dict[str, float] = {
            name.removeprefix("param_"): self.info.pop(name)
            for name in list(self.info)
            if name.startswith("param_")
        }
        self.levels = xr.Dataset(
            {n.removeprefix("level_"): v for n, v in record.items() if v.dims == ("level",)}
        )
        names = {
            p.stem for p in path.glob("[!.]*.h5") if not re.match(r"(run|checkpoint)\.", p.name)
        }
        names |= {p.parent.name for p in path.glob("[!.]*/step_*.h5")}
        super().__init__(path / "run.h5", names, self.info["format_version"], self.info["complete"])
        self.forms: files.Forms = {}
        if not self.info["complete"]:
            cause = self.info["failure"] or "run it again to go on"
            warnings.warn(f"{path}: the run has not finished; {cause}", stacklevel=3)

    def read(self, name: str) -> xr.Dataset:
        path = self.locate() / name
        frames = sorted(path.glob("step_*.h5"), key=lambda p: (len(p.name), p.name))
        if frames:
            return files.read_series(frames)
        return files.label(files.read_variables(path.with_name(f"{name}.h5"), self.forms))


class Sweep(Folder):
    """Each dataset has the swept params as its first axes or, for a table, `point`. `complete`
    tells which points have finished; the others are NaN."""

    def __init__(self, path: Path) -> None:
        with files.open_file(path / "sweep.h5") as file:
            self.datasets = sorted(files.list_names(file))
            own = files.variables_in(file, ["format_version", "complete"], {})
            self.axes: tuple[str, ...] = own["complete"].dims
            names = self.find_monitors(file)
            super().__init__(path / "sweep.h5", names, own["format_version"].values.item(), True)
            self.swept = self.find_params(file)
            params = files.variables_in(file, self.swept, {})
            eager = self.names if len(self.names) <= MOST_EAGER_MONITORS else ()
            self.loaded = {name: self.read_monitor(file, name) for name in eager}
        self.complete = xr.DataArray(own["complete"] == 1, params, name="complete")
        if missing := int((~self.complete).sum()):
            warnings.warn(f"{path}: {missing} of the points have not finished", stacklevel=3)

    def find_monitors(self, file: h5py.File) -> set[str]:
        """Each has an axis of frequency, time or mode."""
        matches = (re.fullmatch(r"(.+)_(f|t|mode)(_index)?", name) for name in self.datasets)
        return {
            match[1]
            for match in matches
            if match
            and match[0] not in self.axes
            and h5py.h5ds.is_scale(files.open_dataset(file, match[0]))
        }

    def find_params(self, file: h5py.File) -> list[str]:
        if "swept_params" in file:
            named = file["swept_params"][()].decode().split()
        else:  # as 0.1.0 wrote it
            others = set(self.datasets) - {"complete", "format_version"}
            named = [n for n in self.datasets if n in others and not self.owner([n])]
        return list(dict.fromkeys([*self.axes, *named]))

    def owner(self, words: Sequence[str]) -> str | None:
        """The monitor with the longest name that starts all of these."""
        stems = (words[0][:n] for n in reversed(range(len(words[0]))) if words[0][n] == "_")
        fitting = (m for m in stems if all(word.startswith(f"{m}_") for word in words))
        return next((m for m in fitting if m in self.names), None)

    def read_monitor(self, file: h5py.File, name: str) -> dict[str, xr.Variable]:
        """Those variables whose names start with the monitor's, as do those of their axes."""
        first, end = (bisect.bisect_left(self.datasets, name + mark) for mark in "_`")
        others = {"format_version", "swept_params", *self.swept}
        names = [n for n in self.datasets[first:end] if n not in others]
        return {
            n: v
            for n, v in files.variables_in(file, names, {}).items()
            if self.owner([n, *(str(axis) for axis in v.dims if axis not in self.axes)]) == name
        }

    def read(self, name: str) -> xr.Dataset:
        own = self.loaded.get(name)
        if own is None:
            with files.open_file(self.locate() / "sweep.h5") as file:
                own = self.read_monitor(file, name)
        params = {str(n): values.variable for n, values in self.complete.coords.items()}
        short = {n: n.removeprefix(f"{name}_") for n in own}
        # Where a param has taken a coordinate's name, that keeps the monitor's before it.
        taken = [n for n, s in short.items() if s in params]
        own = files.renamed(own, {n: s for n, s in short.items() if s not in params})
        return files.label(own | params, [*params, *taken])

    def point(self, index: int | None = None, /, **values: float) -> Results:
        """One point's own results, snapshots included, by its number or by its params."""
        chosen = xr.ones_like(self.complete)
        for name, value in values.items():
            if name not in chosen.coords:
                raise UnknownName("swept param", name, chosen.coords)
            chosen = chosen & (abs(chosen[name] - value) <= 1e-9 * abs(value))
        numbers = [n for n in np.flatnonzero(chosen.values) if index in (None, n)]
        if len(numbers) != 1:
            raise FdtdError(f"{len(numbers)} points match; give one of each param's values")
        return Results(self.locate() / f"point_{numbers[0]:04d}")


def open(path: str | os.PathLike[str]) -> Results | Sweep:
    """The results in an output folder."""
    folder = Path(path).absolute()
    if (folder / "sweep.h5").exists():
        return Sweep(folder)
    if (folder / "run.h5").exists():
        return Results(folder)
    if any(folder.glob("point_*/run.h5")):
        raise FdtdError(
            f"{path} has points but no sweep.h5; write it with fdtd sweep --gather, or open the "
            "folder of one point"
        )
    raise FdtdError(f"{path} holds no results; name a folder that fdtd wrote, such as sim.out")
