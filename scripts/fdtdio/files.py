"""From the solver's HDF5 files to xarray."""

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import xarray as xr
from h5py.h5d import DatasetID
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from .errors import FdtdError

LIGHT_SPEED = 299_792_458.0
MOST_EAGER_VALUES = 1_000_000
COUNTING_AXES = r"port_(in|out)|order_[xyz]|mode|point"
Key = tuple[int | slice, ...]


def open_file(path: Path) -> h5py.File:
    # The solver never changes a file in place, and some clusters have no locks. But if this
    # process has the file open already, HDF5 insists on the same flags.
    errors = []
    for locking in (False, "best-effort", True):
        try:
            return h5py.File(path, "r", locking=locking)
        except OSError as error:
            errors.append(error)
    raise FdtdError(f"{path}: cannot read it as HDF5: {errors[0]}")


def read_parts(file: h5py.File, parts: Sequence[str], key: Key) -> NDArray[Any]:
    return joined([np.asarray(file[part][key]) for part in parts])


def joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """One array, or a real and an imaginary part."""
    if len(parts) == 1:
        return parts[0]
    values = parts[0].astype(complex)
    values.imag = parts[1]
    return values


def identity(path: Path) -> tuple[int, int] | None:
    try:
        about = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return about.st_ino, about.st_mtime_ns


class Stored(BackendArray):
    """An array that stays on disk until a part is asked for. If `stacked`, its first axis runs
    over the files."""

    def __init__(
        self, paths: Sequence[Path], parts: Sequence[str], model: DatasetID, stacked: bool
    ) -> None:
        self.paths, self.parts, self.stacked = paths, parts, stacked
        self.identities = [identity(path) for path in paths]
        self.shape = (len(paths),) * stacked + model.shape
        self.dtype = np.dtype(complex) if len(parts) == 2 else model.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.read)

    def read(self, key: Key) -> NDArray[Any]:
        if not self.stacked:
            return self.read_file(0, key)
        if not isinstance(key[0], slice):
            return self.read_file(key[0], key[1:])
        values = np.empty(np.broadcast_to(0, self.shape)[key].shape, self.dtype)
        for place, n in enumerate(range(len(self.paths))[key[0]]):
            values[place] = self.read_file(n, key[1:])
        return values

    def read_file(self, n: int, key: Key) -> NDArray[Any]:
        if identity(self.paths[n]) != self.identities[n]:
            raise FdtdError(
                f"{self.paths[n]} has been moved or replaced since it was opened; open the "
                "results again, or next time keep them in memory with .load()"
            )
        with open_file(self.paths[n]) as file:
            return read_parts(file, self.parts, key)


# What follows calls h5py's low level. Its objects cost several times as much as the reading, and
# a run may have thousands of small files.


class Form(NamedTuple):
    """What a dataset's attributes say."""

    axes: tuple[str, ...]
    attributes: dict[str, str]


# The files of one run that have the same datasets have the same forms.
Forms = dict[tuple[str, ...], dict[str, Form]]


def list_names(file: h5py.File) -> list[str]:
    names: list[bytes] = []
    file.id.links.iterate(names.append)
    return [name.decode() for name in names]


def open_dataset(file: h5py.File, name: str) -> DatasetID:
    return h5py.h5d.open(file.id, name.encode())


def form_of(name: str, dataset: DatasetID) -> Form:
    attributes = {}
    if h5py.h5a.exists(dataset, b"units"):
        stored = h5py.h5a.open(dataset, b"units")
        text = np.empty((), stored.dtype)
        stored.read(text)
        attributes["units"] = text.item().decode()
    if h5py.h5ds.is_scale(dataset):
        return Form((name,), attributes)
    axes = (h5py.h5ds.iterate(dataset, n, h5py.h5ds.get_scale_name) for n in range(dataset.rank))
    return Form(tuple(axis.decode() for axis in axes), attributes)


def read_whole(dataset: DatasetID) -> NDArray[Any]:
    stored = dataset.get_type()
    values = np.empty(dataset.shape, stored.dtype)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values, stored)
    return values


def parts_by_name(names: Collection[str]) -> dict[str, list[str]]:
    """NAME_re and NAME_im become NAME or, beside a signal in time of that name, NAME_f. The error
    of each is then its name and _error."""
    found, known = {}, set(names)
    stems = {n[:-3] for n in names if n.endswith("_re") and f"{n[:-3]}_im" in known}
    for name in names:
        parts, stem = [name], name[:-3]
        if stem in stems and name.endswith("_im"):
            continue
        if stem in stems and name.endswith("_re"):
            parts.append(f"{stem}_im")
            name = f"{stem}_f" if stem in known else stem
        elif name.endswith("_error") and f"{name[:-6]}_t_error" in known and name[:-6] in stems:
            name = f"{name[:-6]}_f_error"
        elif name.endswith("_t_error") and name[:-8] in stems:
            name = f"{name[:-8]}_error"
        found[name] = parts
    return found


def variables_in(
    file: h5py.File, names: Collection[str], forms: dict[str, Form]
) -> dict[str, xr.Variable]:
    """Adds to `forms` those that it lacks."""
    variables = {}
    for name, parts in parts_by_name(names).items():
        datasets = [open_dataset(file, part) for part in parts]
        if name not in forms:
            forms[name] = form_of(name, datasets[0])
        axes, attributes = forms[name]
        values: Any
        if axes in ((), (name,)) or math.prod(datasets[0].shape) <= MOST_EAGER_VALUES:
            values = joined([read_whole(dataset) for dataset in datasets])
            if values.dtype.kind == "S":
                values = np.array(values.item().decode(errors="replace"))
        else:
            stored = Stored([Path(file.filename)], parts, datasets[0], False)
            values = indexing.LazilyIndexedArray(stored)
        variables[name] = xr.Variable(axes, values, dict(attributes), fastpath=values.ndim > 0)
    return variables


def read_variables(path: Path, forms: Forms | None = None) -> dict[str, xr.Variable]:
    with open_file(path) as file:
        names = tuple(list_names(file))
        return variables_in(file, names, {} if forms is None else forms.setdefault(names, {}))


def label(variables: Mapping[str, xr.Variable], coordinates: Collection[str] = ()) -> xr.Dataset:
    """Sorts the coordinates from the results, and adds the wavelength."""
    data = dict(variables)
    if "out" in data:  # Python reserves the word in
        data = renamed(data, {"out": "port_out", "in": "port_in"})
    for name, values in data.items():
        counts = values.dims == (name,) and re.fullmatch(COUNTING_AXES, name)
        if counts and (values.values % 1 == 0).all():
            data[name] = values.astype(int)
    if "converged" in data:
        data["converged"] = xr.Variable(data["converged"].dims, data["converged"].values == 1)
    placed = (*coordinates, "x", "y", "z", "t", "f", "converged")
    coords = {name: data.pop(name) for name in placed if name in data}
    f = coords.get("f")
    if f is not None and f.attrs.get("units") == "Hz" and "wavelength" not in variables:
        coords["wavelength"] = xr.Variable(f.dims, LIGHT_SPEED / f.values, {"units": "m"})
    return xr.Dataset(data, coords)


def renamed(
    variables: Mapping[str, xr.Variable], names: Mapping[str, str]
) -> dict[str, xr.Variable]:
    """The variables and their axes."""
    found = {}
    for name, values in variables.items():
        own = found[names.get(name, name)] = values.copy(deep=False)
        own.dims = tuple(names.get(str(axis), axis) for axis in own.dims)
    return found


def read_series(paths: Sequence[Path]) -> xr.Dataset:
    """Snapshots along t. Only the first and the last are opened."""
    steps = np.array([int(path.stem.removeprefix("step_")) for path in paths])
    with open_file(paths[-1]) as last:
        times = steps * (last["t"][()] / steps[-1])
    variables = {"t": xr.Variable("t", times, {"units": "s"})}
    with open_file(paths[0]) as file:
        for name in list_names(file):
            dataset = open_dataset(file, name)
            axes, attributes = form_of(name, dataset)
            if axes == (name,):
                variables[name] = xr.Variable(name, read_whole(dataset), attributes)
            elif axes:
                values = indexing.LazilyIndexedArray(Stored(paths, [name], dataset, True))
                variables[name] = xr.Variable(("t", *axes), values, attributes)
    return xr.Dataset(variables).assign_coords(step=("t", steps))
