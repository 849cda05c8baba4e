"""Slices of fields, with the geometry outlined."""

from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from PIL import Image

from ..files import label
from ..layout import layout_of
from ..results import Results
from .axes import Request, Unit, describe, draw_lines, nearest, panels, peak, spectral_axis
from .curves import mode_curves
from .scene import draw_outlines

MOST_FRAMES, STILLS = 100, 6


def components(data: xr.Dataset) -> list[str]:
    return [kind + axis for kind in "EH" for axis in "xyz" if kind + axis in data]


class Slice:
    """A plane or a line of the data: where `at` says, or across the thinnest axis."""

    def __init__(self, data: xr.Dataset, request: Request) -> None:
        held = {a: n for a in "xyz" if (n := nearest(data, a, request.at)) is not None}
        held |= {a: 0 for a in "xyz" if data.sizes[a] == 1}
        if not held:
            thinnest = min("zyx", key=lambda a: data.sizes[a])
            held[thinnest] = data.sizes[thinnest] // 2
        self.axes = [a for a in "xyz" if a not in held] or ["x"]
        self.data = data.isel({a: [n] if a in self.axes else n for a, n in held.items()})
        self.unit = Unit.of(*(self.data[a] for a in self.axes))
        self.note, self.picture, self.size = "", None, (5.4, 3.4)
        if len(self.axes) < 2:
            return
        (normal,) = held
        place = round(float(self.data[normal]) / self.unit.size, 9) + 0.0
        self.note = f"{normal} = {place:.4g} {self.unit.name}"
        width, height = (float(np.ptp(self.data[a].values)) for a in self.axes)
        self.aspect = "equal" if 1 / 6 < height / width < 6 else "auto"
        ratio = float(np.clip(height / width, 0.3, 1.6))
        self.size = (1.7 + 4 / max(ratio, 1), 0.9 + 4 * min(ratio, 1))
        assert isinstance(request.results, Results)
        layout = layout_of(request.results, {normal: float(self.data[normal])}, request.config)
        self.picture = layout.unfolded(*self.axes) if layout else None

    def draw(
        self, axes: Axes, values: xr.DataArray, title: str, norm: Normalize, colours: str
    ) -> Callable[[xr.DataArray], None]:
        """Returns a function that shows other values instead."""
        if len(self.axes) == 1:
            (line,) = axes.plot(
                values[self.axes[0]] / self.unit.size, values, "-" if values.size > 1 else "o"
            )
            axes.set(xlabel=self.unit.label(self.axes[0]), ylabel=title)
            axes.set_ylim(1.05 * norm.vmin, 1.05 * norm.vmax)
            axes.grid(alpha=0.3)
            return lambda other: line.set_ydata(other.values)
        p, q = (values[a].values / self.unit.size for a in self.axes)
        mesh = axes.pcolormesh(
            p, q, values.values, shading="gouraud", norm=norm, cmap=colours, rasterized=True
        )
        if self.picture is not None:
            colour = "0.15" if norm.vmin < 0 else "white"
            draw_outlines(axes, self.picture, self.unit.size, colour)
        axes.set(xlim=(p[0], p[-1]), ylim=(q[0], q[-1]), aspect=self.aspect)
        axes.set(xlabel=self.unit.label(self.axes[0]), ylabel=self.unit.label(self.axes[1]))
        return lambda other: mesh.set_array(other.values.ravel())

    def add_scale(self, figure: Figure, axes: list[Axes], title: str) -> None:
        if len(self.axes) == 2:
            figure.colorbar(axes[0].collections[0], ax=axes, label=title, shrink=0.85, pad=0.02)


def strongest(data: xr.Dataset) -> str:
    """Of E if it is there, since H has other units."""
    names = components(data)
    return max((n for n in names if n[0] == names[0][0]), key=lambda name: peak(data[name]))


def bulk_peak(values: xr.DataArray, share: float = 0.99) -> float:
    """The peak, short of the few samples at a point source."""
    bulk = float(np.nanquantile(np.abs(values.values), share))
    return min(peak(values), 1.5 * bulk) or peak(values) or 1


def slice_at_frequency(data: xr.Dataset, request: Request) -> tuple[Slice, str]:
    """Also its title."""
    asked = nearest(data, "f", request.at)
    cut = Slice(data.isel(f=data.sizes["f"] // 2 if asked is None else asked), request)
    cut.data.load()
    doubt = "" if cut.data.get("converged", True) else "not converged"
    return cut, request.title(describe(cut.data[spectral_axis(data).name]), cut.note, doubt)


def draw_size(figure: Figure, axes: Axes, cut: Slice) -> None:
    one = cut.data
    kin = [n for n in components(one) if n[0] == components(one)[0][0]]
    size = np.sqrt(sum(abs(one[n]) ** 2 for n in kin))
    unit = Unit.of(one[strongest(one)])
    top = peak(size) / unit.size or 1
    steep = float(size.median()) < 0.05 * peak(size) and bulk_peak(size) < 0.7 * peak(size)
    norm = LogNorm(top / 1e3, top, clip=True) if steep and size.ndim == 2 else Normalize(0, top)
    title = unit.label(f"|{kin[0][0] if len(kin) == 3 else ', '.join(kin)}|")
    cut.draw(axes, (size / unit.size).clip(min=norm.vmin), title, norm, "inferno")
    cut.add_scale(figure, [axes], title)


def draw_phasors(data: xr.Dataset, request: Request) -> Figure:
    cut, heading = slice_at_frequency(data, request)
    figure, axes = panels(1, 2, heading, cut.size)
    draw_size(figure, axes[0], cut)
    values = cut.data[strongest(cut.data)]
    unit = Unit.of(values)
    top = (bulk_peak if values.ndim == 2 else peak)(values) / unit.size or 1
    title = unit.label(f"Re {values.name}")
    cut.draw(axes[1], values.real / unit.size, title, Normalize(-top, top), "RdBu_r")
    cut.add_scale(figure, axes[1:], title)
    return figure


def draw_mode(data: xr.Dataset, request: Request) -> Figure:
    """Its profile, its indices, and for a monitor the power that it carries."""
    groups = mode_curves(data)
    heading, cut = request.title(), None
    if components(data):
        profiles = data[components(data)].rename(f_profile="f")
        cut, heading = slice_at_frequency(label(profiles), request)
    figure, axes = panels(1, len(groups) + (cut is not None), heading, (5, 3.9))
    if cut is not None:
        draw_size(figure, axes.pop(0), cut)
    for panel, (title, lines) in zip(axes, groups.items(), strict=True):
        draw_lines(panel, spectral_axis(data), lines, title)
    return figure


def lively_frames(cut: Slice) -> tuple[xr.DataArray, str, Normalize]:
    """The strongest component, over the time in which it shows, with its title and its scale."""

    def spread(first: int, last: int, count: int) -> list[int]:
        return sorted({round(n) for n in np.linspace(first, last, count)})

    count = cut.data.sizes["t"]
    name = strongest(cut.data.isel(t=spread(0, count - 1, 12)))
    sampled = spread(0, count - 1, MOST_FRAMES)
    sizes = np.array(
        [bulk_peak(v, 0.95) * (peak(v) > 0) for v in cut.data[name].isel(t=sampled).load()]
    )
    shown = np.flatnonzero(sizes >= 0.02 * sizes.max())
    frames = (
        cut.data[name].isel(t=spread(sampled[shown[0]], sampled[shown[-1]], MOST_FRAMES)).load()
    )
    top = (0.8 * sizes.max() if len(cut.axes) == 2 else peak(frames)) or 1
    unit = Unit.of(xr.DataArray(top, attrs=frames.attrs))
    return frames / unit.size, unit.label(name), Normalize(-top / unit.size, top / unit.size)


def draw_frames(data: xr.Dataset, request: Request) -> Figure:
    asked = nearest(data, "t", request.at)
    cut = Slice(data if asked is None else data.isel(t=[asked]), request)
    frames, title, norm = lively_frames(cut)
    count = STILLS if len(frames) >= STILLS else min(len(frames), 3)
    chosen = ((np.arange(count) + 0.5) * len(frames) / count).astype(int)
    shrink = 0.75 if count > 1 else 1.2
    size = (shrink * cut.size[0], shrink * cut.size[1] + 0.2)
    figure, axes = panels(1 + count // 4, min(count, 3), request.title(cut.note), size)
    for panel, n in zip(axes, chosen, strict=True):
        cut.draw(panel, frames[n], title, norm, "RdBu_r")
        panel.set_title(describe(frames["t"][n]), fontsize="medium")
        panel.label_outer()
    cut.add_scale(figure, axes, title)
    return figure


def write_movie(data: xr.Dataset, request: Request, path: Path) -> None:
    cut = Slice(data, request)
    frames, title, norm = lively_frames(cut)
    figure, (axes,) = panels(
        1, 1, request.title(cut.note), (1.15 * cut.size[0], 1.15 * cut.size[1])
    )
    show = cut.draw(axes, frames[0], title, norm, "RdBu_r")
    cut.add_scale(figure, [axes], title)
    unit, images = Unit.of(frames["t"]), []
    for frame in frames:
        show(frame)
        axes.set_title(f"t = {float(frame['t']) / unit.size:.1f} {unit.name}", fontsize="medium")
        figure.canvas.draw()
        figure.set_layout_engine("none")
        images.append(Image.fromarray(np.array(figure.canvas.buffer_rgba())[..., :3]))
    plt.close(figure)
    # One palette for all keeps them from flickering.
    colours = [
        plt.get_cmap(n)(np.linspace(0, 1, count)) for n, count in (("RdBu_r", 224), ("gray", 32))
    ]
    palette = Image.new("P", (1, 1))
    palette.putpalette((255 * np.concatenate(colours)[:, :3]).astype(np.uint8).tobytes())
    images = [image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images]
    images[0].save(path, "GIF", save_all=True, append_images=images[1:], duration=80, loop=0)
