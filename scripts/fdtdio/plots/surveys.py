"""B-scans and band diagrams."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from .axes import Unit, panels, peak

# The greys saturate at this share of a B-scan's values, so that weak echoes show.
UNSATURATED = 0.995
# A mode with a higher Q than this is drawn as bound.
HIGHEST_Q = 1e5


def label_path(axes: Axes, path: xr.DataArray) -> None:
    corners = path.attrs.get("corners")
    axes.set_xlabel(f"({', '.join(path.attrs['params'])})" if corners else str(path.name))
    if corners:
        axes.set_xticks(list(corners), list(corners.values()))


def draw_b_scan(data: xr.Dataset, title: str) -> Figure:
    path = data[data["traces"].dims[0]]
    traces = data["traces"].sortby(path)
    figure, (axes,) = panels(1, 1, title, (7, 4.8))
    time, unit = Unit.of(data["t"]), Unit.of(traces)
    top = (float(np.nanquantile(abs(traces), UNSATURATED)) or peak(traces) or 1) / unit.size
    mesh = axes.pcolormesh(
        traces[path.name].values,
        data["t"].values / time.size,
        traces.values.T / unit.size,
        shading="nearest",
        cmap="gray",
        vmin=-top,
        vmax=top,
        rasterized=True,
    )
    axes.set_ylabel(time.label("t"))
    axes.invert_yaxis()
    label_path(axes, path)
    if "depth" in data.coords:
        depth = Unit.of(data["depth"])
        ratio = float(data["depth"][-1] / data["t"][-1]) * time.size / depth.size
        beside = axes.secondary_yaxis("right", functions=(lambda t: t * ratio, lambda z: z / ratio))
        beside.set_ylabel(depth.label("Depth"))
    figure.colorbar(mesh, ax=axes, label=unit.label(data.attrs["field"]), extend="both")
    return figure


def draw_bands(data: xr.Dataset, title: str) -> Figure:
    """Points, since a sweep cannot tell which mode goes on as which where two bands meet."""
    path, unit = data[data["frequency"].dims[0]], Unit.of(data["frequency"])
    found = np.isfinite(data["frequency"].values)
    figure, (axes,) = panels(1, 1, title + ", no resonances" * (not found.any()), (6.4, 4.8))
    x = np.broadcast_to(path.values[:, None], found.shape)[found]
    y, quality = data["frequency"].values[found] / unit.size, data["Q"].values[found]
    if (quality < HIGHEST_Q / 10).any():
        quality = quality.clip(max=HIGHEST_Q)
        points = axes.scatter(x, y, 18, quality, cmap="viridis_r", norm=LogNorm(vmax=HIGHEST_Q))
        figure.colorbar(points, ax=axes, label="Q", extend="max")
    else:
        axes.scatter(x, y, 18)
    axes.set_ylabel(unit.label("frequency"))
    label_path(axes, path)
    axes.grid(alpha=0.3)
    return figure
