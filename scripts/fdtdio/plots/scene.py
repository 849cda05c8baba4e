"""A config's geometry, grid, sources and monitors."""

import itertools
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import withStroke

from ..config import Settings
from ..errors import UnknownName
from ..gds import METRES
from ..layout import Layout, Mark
from ..program import as_file, set_options
from .axes import Unit, panels

FILLS = ["#9ecae1", "#c7e9c0", "#dadaeb", "#fdd0a2", "#c6b497", "#99d8c9", "#fbb4c9", "#e6e19a"]
OWN_FILLS = {"pec": "#555555", "vacuum": "#ffffff", "gold": "#e6be4a", "copper": "#c98452"}
INKS = {"source": "#d62728", "monitor": "#1b7f3b", "port": "#c51b8a", "lumped": "#e07b00"}
WALLS = {"pec": ("black", "-"), "pmc": ("#1f5fd0", "-"), "periodic": ("#8856a7", "--")}
HALO = [withStroke(linewidth=2, foreground="white")]
PML = "#00000020"
MOST_OUTLINED, MOST_NAMED, MOST_MARKS, MOST_GRID_LINES = 16, 12, 500, 160


def draw_outlines(axes: Axes, picture: xr.DataArray, unit: float, colour: str) -> None:
    q, p = (picture[axis].values / unit for axis in picture.dims)
    numbers, counts = np.unique(picture.values, return_counts=True)
    if min(picture.shape) > 1:
        # The commonest has no border that another lacks.
        for number in numbers[np.argsort(-counts)][1:MOST_OUTLINED]:
            axes.contour(p, q, picture.values == number, [0.5], colors=colour, linewidths=0.7)


def shown_range(layout: Layout, axis: str) -> Any:
    """The grid, but for most of a PML that would dwarf the domain."""
    ends = layout.data[f"grid_{axis}"].values[[0, -1]]
    rim = 0.15 * max(layout.domain.high[a] - layout.domain.low[a] for a in "xyz")
    for mark in layout.marks:
        if mark.role == "boundary" and mark.name == "pml" and mark.direction[axis] < 0:
            ends[0] = max(ends[0], mark.high[axis] - rim)
        elif mark.role == "boundary" and mark.name == "pml" and mark.direction[axis] > 0:
            ends[1] = min(ends[1], mark.low[axis] + rim)
    return ends


class View:
    """One plane of a layout. In 1D the axis q is invariant."""

    def __init__(self, axes: Axes, layout: Layout, p: str, q: str, key: dict[str, Any]) -> None:
        self.axes, self.layout, self.p, self.q, self.key = axes, layout, p, q, key
        name = layout.data["units"].item()
        self.unit = Unit(METRES[name], name.replace("u", "µ"))
        self.flat = layout.data.sizes[q] == 1
        (self.normal,) = set("xyz") - {p, q}
        self.nodes = {a: layout.data[f"grid_{a}"].values / self.unit.size for a in (p, q)}
        self.limits = {a: shown_range(layout, a) / self.unit.size for a in (p, q)}
        self.reach = 0.09 * max(np.ptp(limits) for limits in self.limits.values())

    def corners(self, mark: Mark) -> tuple[float, float, float, float]:
        """Left, right, bottom, top."""
        left, right, bottom, top = (
            end[a] / self.unit.size for a in (self.p, self.q) for end in (mark.low, mark.high)
        )
        if self.flat:
            top = 0 if left == right and mark.role != "boundary" else self.reach
            bottom = -top
        return left, right, bottom, top

    def draw_materials(self, fills: Mapping[int, str]) -> None:
        plane = "".join(sorted(self.p + self.q))
        numbers, eps = (
            self.layout.data[f"{n}_{plane}"].transpose(self.q, self.p) for n in ("material", "eps")
        )
        seen, places = np.unique(numbers.values, return_inverse=True)
        image = np.array([to_rgb(fills[int(n)]) for n in seen])[places.reshape(numbers.shape)]
        for number in (n for n in seen if self.layout.materials[int(n)] == "voxels"):
            inside = numbers.values == number
            values = eps.values[inside]
            share = 0.15 + 0.85 * (values - values.min()) / (np.ptp(values) or 1)
            image[inside] = 1 - share[:, None] * (1 - 0.6 * image[inside])
        # What touches a face continues to the end of the grid.
        left, right, bottom, top = self.corners(self.layout.domain)
        across = np.linspace(left, right, image.shape[1] + 1)
        up = np.linspace(bottom, top, image.shape[0] + 1)
        across[[0, -1]] = self.nodes[self.p][[0, -1]]
        up[[0, -1]] = (bottom, top) if self.flat else self.nodes[self.q][[0, -1]]
        self.axes.pcolorfast(across, up, (255 * image).astype(np.uint8))
        draw_outlines(self.axes, numbers, self.unit.size, "0.3")

    def draw_grid(self) -> str:
        """Returns a note if it leaves lines out."""
        every = -(-max(len(nodes) for nodes in self.nodes.values()) // MOST_GRID_LINES)
        across = self.nodes[self.p]
        up = np.array([-self.reach, self.reach]) if self.flat else self.nodes[self.q]
        style = {"color": "black", "alpha": 0.13, "linewidth": 0.4, "zorder": 1.5}
        self.axes.vlines(across[::every], up[0], up[-1], **style)
        self.axes.hlines(up[::every], across[0], across[-1], **style)
        across, up = self.limits[self.p], up if self.flat else self.limits[self.q]
        long = not self.flat and not 1 / 8 < np.ptp(up) / np.ptp(across) < 8
        self.axes.set(xlim=across, ylim=up, aspect="auto" if long else "equal")
        return f"one grid line in {every}" if every > 1 else ""

    def draw_boundary(self, mark: Mark) -> None:
        left, right, bottom, top = self.corners(mark)
        if mark.name == "pml":
            box = Rectangle((left, bottom), right - left, top - bottom, color=PML, linewidth=0)
            self.key["PML"] = self.axes.add_patch(box)
            return
        colour, dashes = WALLS[mark.name]
        left, right = np.clip([left, right], *self.limits[self.p])
        bottom, top = (bottom, top) if self.flat else np.clip([bottom, top], *self.limits[self.q])
        (self.key[f"{mark.name} face"],) = self.axes.plot(
            [left, right], [bottom, top], dashes, color=colour, linewidth=2.5, clip_on=False
        )

    def draw_mark(self, mark: Mark, named: bool) -> None:
        """Everything is projected on to the plane."""
        left, right, bottom, top = self.corners(mark)
        ink, middle = INKS[mark.role], np.array([left + right, bottom + top]) / 2
        way = self.reach * np.array([mark.direction[self.p], mark.direction[self.q]])
        if mark.name == "plane_wave":
            half = np.array([right - left, top - bottom]) / 2
            back = min((h / abs(w) for h, w in zip(half, way, strict=True) if w), default=0)
            middle -= max(back - 0.5, 0) * way
            way *= np.hypot(*way) > 0.3 * self.reach
        if left == right and bottom == top:
            self.axes.plot(*middle, "o", color=ink, markersize=5, zorder=4, clip_on=False)
        else:
            dashes = {"monitor": "--", "source": ":"}.get(mark.role, "-")
            x, y = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
            count = 3 if left == right or bottom == top else 5
            self.axes.plot(x[:count], y[:count], dashes, color=ink, linewidth=1.4, zorder=3)
        if way.any():
            arrow = {
                "arrowstyle": "-|>",
                "color": ink,
                "linewidth": 1.4,
                "shrinkA": 0,
                "shrinkB": 0,
            }
            self.axes.annotate("", middle + way / 2, middle - way / 2, arrowprops=arrow)
        if named and mark.role != "source":
            place = (max(left, self.nodes[self.p][0]), top)
            offset = {"xytext": (3, 3), "textcoords": "offset points"}
            name = mark.name if mark.role == "monitor" else f"{mark.role} {mark.name}"
            self.axes.annotate(name, place, color=ink, fontsize=8, path_effects=HALO, **offset)
        self.key[mark.role] = Line2D([], [], color=ink, marker="o", markersize=4)

    def draw(self, fills: Mapping[int, str]) -> None:
        self.draw_materials(fills)
        marks = [mark for mark in self.layout.marks if mark.role in INKS]
        for mark in self.layout.marks:
            if mark.role == "boundary" and not mark.direction[self.normal]:
                self.draw_boundary(mark)
        for mark in marks[:: 1 + len(marks) // MOST_MARKS]:
            self.draw_mark(mark, len(marks) <= MOST_NAMED)
        notes = [self.draw_grid()]
        if self.layout.data.sizes[self.normal] > 1:
            at = float(self.layout.data[f"at_{self.normal}"]) / self.unit.size
            notes.insert(0, f"{self.normal} = {at:.5g} {self.unit.name}")
        self.axes.set_title(", ".join(filter(None, notes)), fontsize="medium")
        self.axes.set(xlabel=self.unit.label(self.p), ylabel=self.unit.label(self.q))
        self.axes.get_yaxis().set_visible(not self.flat)


def preview(
    config: Settings | str | os.PathLike[str],
    *,
    at: Mapping[str, float] | None = None,
    set: Mapping[str, Any] | Sequence[str] = (),
) -> Figure:
    """A config or a dict on three planes, with nothing run. `at` moves them, in metres, as in
    {"z": 1e-3}. `set` is as for `run`, or a list of "name=value"."""
    for axis in at or {}:
        if axis not in ("x", "y", "z"):
            raise UnknownName("axis", axis, "xyz")
    overrides = (
        [s.removeprefix("--set=") for s in set_options(set)] if isinstance(set, Mapping) else set
    )
    with as_file(config) as path:
        layout = Layout(path, overrides, at or {})
    for line in layout.warnings.splitlines():
        warnings.warn(line.removeprefix("fdtd: warning: "), stacklevel=2)
    live = [axis for axis in "xyz" if layout.data.sizes[axis] > 1]
    planes = list(itertools.combinations(live, 2))
    planes = planes or [(live[0], "y" if live[0] == "x" else "x")]

    seen = np.unique(
        np.concatenate([layout.data[f"material_{n}"].values.ravel() for n in ("xy", "xz", "yz")])
    )
    # Each lossy sheet is a material of its own, under its metal's name.
    names = {int(number): layout.materials[int(number)] for number in seen}
    plain = itertools.cycle(FILLS)
    colours = {
        name: OWN_FILLS.get(name.lower()) or next(plain) for name in dict.fromkeys(names.values())
    }
    fills = {number: colours[name] for number, name in names.items()}
    key = {
        name.replace("$", r"\$") + " ": Patch(facecolor=colour, edgecolor="0.3")
        for name, colour in list(colours.items())[:MOST_NAMED]
    }

    lengths = {a: float(np.ptp(shown_range(layout, a))) for a in "xyz"}
    tall = max(lengths[q] / lengths[p] for p, q in planes)
    width = 4.3 if len(planes) == 3 else 7.5
    cells = " × ".join(str(layout.data.sizes[f"grid_{a}"] - 1) for a in live)
    size = (width, 1.5 + 0.85 * width * float(np.clip(tall, 0.2, 1.2 if len(planes) == 3 else 0.9)))
    figure, axes = panels(1, len(planes), f"{path.name}: {cells} cells", size)
    for panel, (p, q) in zip(axes, planes, strict=True):
        View(panel, layout, p, q, key).draw(fills)
    figure.legend(key.values(), key, loc="lower center", ncols=8, fontsize="small", frameon=False)
    below = 0.3 * (1 + len(key) // 9) / size[1]
    figure.get_layout_engine().set(rect=(0, below, 1, 1 - below))
    return figure
