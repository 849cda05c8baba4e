"""Reflectometry and mixed-mode S."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from .axes import Unit, decibels, draw_lines, panels, spectral_axis
from .curves import MOST_LINES

# The modes that go out and in, for each panel.
CONVERSIONS = {"Differential": ["dd"], "Common": ["cc"], "Converted": ["cd", "dc"]}


def draw_tdr(data: xr.Dataset, title: str) -> Figure:
    """Up to a while after the last echo."""
    change = abs(data["reflection"] - data["reflection"][-1]).values
    last = np.flatnonzero(change >= 0.02 * change.max())[-1]
    data = data.isel(t=slice(int(1.5 * last) + 2))
    rise = xr.DataArray(data.attrs["rise_time"], attrs={"units": "s"})
    unit = Unit.of(rise)
    notes = f"port {data.attrs['port']}, rising in {float(rise) / unit.size:.3g} {unit.name}"
    figure, axes = panels(1, 2, f"{title}, {notes}")
    names = {"as measured": "impedance", "without multiple echoes": "profile"}
    lines = {
        label: data[name].where(data[name] < 20 * data.attrs["reference"]).assign_attrs(units="Ω")
        for label, name in names.items()
    }
    draw_lines(axes[0], data["t"], lines, "Impedance")
    draw_lines(axes[1], data["t"], {"reflection": data["reflection"]}, "Reflection")
    return figure


def draw_mixed_mode(data: xr.Dataset, title: str) -> Figure:
    power, ports = decibels(abs(data["S"]) ** 2), data["port_out"].values
    groups = {
        heading: [(i, j) for j in ports for i in ports if i[0] + j[0] in kinds]
        for heading, kinds in CONVERSIONS.items()
    }
    if single := [(i, j) for j in ports for i in ports if "s" in i[0] + j[0]]:
        groups["Single-ended"] = single
    figure, axes = panels(1, len(groups), title, (4.6, 3.9))
    comma = "," * any(len(port) > 2 for port in ports)
    for panel, (heading, entries) in zip(axes, groups.items(), strict=True):
        lines = {
            f"S{i[0]}{j[0]}{i[1:]}{comma}{j[1:]}": power.sel(port_out=i, port_in=j, drop=True)
            for i, j in entries[:MOST_LINES]
        }
        label = "S" if len(lines) > 1 else next(iter(lines))
        draw_lines(panel, spectral_axis(data), lines, f"|{label}|")
        panel.set_title(heading, fontsize="medium")
    return figure
