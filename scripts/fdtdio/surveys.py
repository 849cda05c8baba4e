"""What a sweep's points make together: a radar's B-scan, and a crystal's band diagram."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from .errors import FdtdError, UnknownName
from .files import LIGHT_SPEED
from .results import Sweep

COMPONENTS = ("Ex", "Ey", "Ez", "Hx", "Hy", "Hz")
# A resonance that is fainter beside its point's strongest, or less certain, may be the fit's noise.
FAINTEST, MOST_UNCERTAIN = 1e-3, 1e-2
# Monitors whose frequencies agree to this, or to their errors, have found the same mode.
SAME_FREQUENCY = 1e-4


def along_one_axis(
    sweep: Sweep, name: str, at: Mapping[str, float] | None
) -> tuple[xr.Dataset, str]:
    """A monitor's results, with all but one of the sweep's axes held, and that axis."""
    if not isinstance(sweep, Sweep):
        raise FdtdError(
            "this is made from many runs; add a sweep to the config, and use fdtd sweep"
        )
    data, at = sweep[name], at or {}
    for axis, value in at.items():
        if axis not in sweep.axes:
            raise UnknownName("swept axis", axis, sweep.axes)
        data = data.isel({axis: int(abs(data[axis] - value).argmin(axis))})
    free = [axis for axis in sweep.axes if axis not in at]
    long = [axis for axis in free if data.sizes[axis] > 1] or free[:1]
    if len(long) != 1:
        raise FdtdError(f"hold all but one of {', '.join(sweep.axes)} with at, or with --at")
    return data.isel({axis: 0 for axis in free if axis not in long}), long[0]


def path_of(sweep: Sweep, data: xr.Dataset, axis: str) -> xr.DataArray:
    """The swept param. For a table it is the one param that varies, or else the distance along the
    rows, whose attribute `corners` names those at which the path turns or ends."""
    if axis != "point":
        return xr.DataArray(data[axis].values, dims=axis, name=axis)
    names = [n for n in sweep.swept if n != "point" and np.ptp(data[n].values) > 0]
    if len(names) == 1 and np.unique(data[names[0]]).size == data.sizes[axis]:
        return xr.DataArray(data[names[0]].values, dims=names[0], name=names[0])
    rows = np.stack([data[n].values for n in names or ["point"]], 1)
    steps = np.diff(rows, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    distance = np.append(0, np.cumsum(lengths))
    straight = (steps[1:] * steps[:-1]).sum(1) > 0.999 * lengths[1:] * lengths[:-1]
    corners = {
        float(distance[n]): f"({', '.join(f'{value:.3g}' for value in rows[n])})"
        for n in [0, *(1 + np.flatnonzero(~straight)), len(rows) - 1]
    }
    about = {"corners": corners, "params": names}
    return xr.DataArray(distance, dims="path", name="path", attrs=about)


def b_scan(
    sweep: Sweep,
    name: str,
    *,
    field: str | None = None,
    at: Mapping[str, float] | None = None,
    remove_background: bool = False,
    gain: float = 0,
    eps: float | None = None,
    time_zero: float = 0,
) -> xr.Dataset:
    """A probe's signals side by side, as `traces`, on one axis of time that starts at `time_zero`.
    The background is the median trace, which holds the direct wave and flat layers. Traces are
    multiplied by (t / the last t) ** `gain`. The ground's `eps` adds the coordinate `depth`."""
    data, axis = along_one_axis(sweep, name, at)
    known = [n for n in COMPONENTS if n in data and f"{n}_f" in data]
    if not known:
        raise FdtdError(f"{name} has no signals in time; name a probe")
    if not (gain >= 0 and (eps is None or eps > 0)):
        raise FdtdError("gain must be at least 0, and eps above 0")
    field = field or max(
        (n for n in known if n[0] == known[0][0]), key=lambda n: float(abs(data[n]).max())
    )
    if field not in known:
        raise UnknownName(f"field in {name} named", field, known)
    # Points differ in their steps and lengths if their grids do, or if they stop by themselves.
    signals, times = (a.transpose(axis, ...).values for a in xr.broadcast(data[field], data["t"]))
    counts = np.isfinite(signals + times).sum(1)
    longest = np.where(np.isfinite(signals + times), times, -np.inf).max(1).argmax()
    t = times[longest, : counts[longest]]
    if not (t > time_zero).any():
        raise FdtdError("no trace goes on past time_zero; lower it, or let the sweep finish")
    t = t[t >= time_zero]
    traces = np.full((len(signals), t.size), np.nan)
    for n in np.flatnonzero(counts):
        traces[n] = np.interp(t, times[n, : counts[n]], signals[n, : counts[n]], right=np.nan)
    t = t - time_zero
    if remove_background:
        traces -= np.nanmedian(traces, axis=0)
    path = path_of(sweep, data, axis)
    coords = {path.name: path, "t": ("t", t, {"units": "s"})}
    if eps is not None:
        coords["depth"] = ("t", LIGHT_SPEED / np.sqrt(eps) * t / 2, {"units": "m"})
    values = ((path.name, "t"), traces * (t / t[-1]) ** gain, data[field].attrs)
    return xr.Dataset({"traces": values}, coords, {"field": field})


def distinct_modes(monitors: list[xr.Dataset]) -> list[tuple[float, float, float]]:
    """The frequency, Q and error of each at one point, from the monitor that is surest of it."""
    found = []
    for n, own in enumerate(monitors):
        strong = own["amplitude"].values >= FAINTEST * own["amplitude"].fillna(0).values.max(
            initial=0
        )
        sure = strong & (own["error"].values < MOST_UNCERTAIN)
        columns = (own[name].values[sure] for name in ("error", "frequency", "Q"))
        found += [(*row, n) for row in zip(*columns, strict=True)]
    modes: list[tuple[float, float, float]] = []
    finders: list[set[int]] = []
    for error, frequency, quality, monitor in sorted(found):
        for (other, _, _), seen in zip(modes, finders, strict=True):
            if monitor not in seen and abs(frequency / other - 1) < SAME_FREQUENCY + 2 * error:
                seen.add(monitor)
                break
        else:
            modes.append((frequency, quality, error))
            finders.append({monitor})
    return sorted(modes)


def band_diagram(sweep: Sweep, *names: str, at: Mapping[str, float] | None = None) -> xr.Dataset:
    """The `frequency`, `Q` and `error` of the modes at each point of a sweep of the Bloch vector,
    rising along `mode` and padded with NaN. They come from the named resonances monitors, by
    default all, since one alone misses the modes that have a node on it."""
    names = names or tuple(name for name in sweep if "Q" in sweep[name])
    if not names or any("Q" not in sweep[name] for name in names):
        raise FdtdError("a band diagram is made from resonances monitors; add one, or name one")
    monitors, axes = zip(*(along_one_axis(sweep, name, at) for name in names), strict=True)
    path = path_of(sweep, monitors[0], axes[0])
    points = [
        distinct_modes([own.isel({axes[0]: n}) for own in monitors]) for n in range(path.size)
    ]
    table = np.full((3, path.size, max(map(len, points))), np.nan)
    for n, modes in enumerate(points):
        table[:, n, : len(modes)] = np.reshape(modes, (-1, 3)).T
    dims = (path.name, "mode")
    return xr.Dataset(
        {
            "frequency": (dims, table[0], {"units": "Hz"}),
            "Q": (dims, table[1]),
            "error": (dims, table[2]),
        },
        {path.name: path},
    )
