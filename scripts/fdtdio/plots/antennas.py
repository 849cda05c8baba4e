"""Polarization, and the scanning of an array, along cuts."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .axes import decibels, describe, draw_lines, nearest, panels, spectral_axis
from .curves import MOST_LINES
from .patterns import (
    ANGLES,
    LEAST_ANGLES,
    SPAN,
    best_matched,
    find_angle,
    pattern_name,
    pattern_units,
)

MOST_AXIAL_RATIO = 40  # dB


def cuts_of(data: xr.Dataset, pattern: xr.DataArray, planes: list[float]) -> dict[str, xr.Dataset]:
    """Along `angle`, by their labels. They go through the z axis, with the half plane opposite at
    negative angles: in those of `planes` that there are, and through the peak. If there are few
    values of theta, the one cut goes round that axis."""
    best, phi = pattern.fillna(0).argmax(ANGLES), data["phi"].values
    if data.sizes["theta"] < min(LEAST_ANGLES, phi.size):
        cut = data.isel(theta=best["theta"])
        return {describe(cut["theta"].rename("θ")): cut.rename(phi="φ")}
    chosen = [n for plane in planes if (n := find_angle(phi, plane)) is not None]
    if not chosen or pattern.isel(phi=chosen).max() < 0.8 * pattern.max():
        chosen.insert(0, int(best["phi"]))
    cuts = {}
    for n in chosen:
        cut = data.isel(phi=n, drop=True)
        if (opposite := find_angle(phi, phi[n] + np.pi)) is not None:
            back = data.isel(phi=opposite, drop=True).assign_coords(theta=-data["theta"])
            cut = xr.concat([cut, back], "theta", data_vars="minimal").sortby("theta")
            cut["theta"].attrs = data["theta"].attrs
        cuts[describe(data["phi"][n].rename("φ"))] = cut.rename(theta="θ")
    return cuts


def draw_cuts(axes: Axes, lines: Mapping[str, xr.DataArray], title: str, span: float = 0) -> None:
    first = next(iter(lines.values()))
    draw_lines(axes, first[first.dims[0]], lines, title)
    if span:
        top = max(float(line.max()) for line in lines.values())
        axes.set_ylim(*((top - span, top + 3) if np.isfinite(top) else ()))


def at_one_frequency(data: xr.Dataset, at: Mapping[str, float]) -> tuple[xr.Dataset, str]:
    asked = nearest(data, "f", at)
    one = data.isel(f=best_matched(data) if asked is None else asked)
    return one, describe(one[spectral_axis(data).name])


def axial_decibels(ratio: xr.DataArray) -> xr.DataArray:
    return (20 * np.log10(ratio)).clip(max=MOST_AXIAL_RATIO).assign_attrs(units="dB")


def draw_polarization(data: xr.Dataset, title: str, at: Mapping[str, float]) -> Figure:
    one, held = at_one_frequency(data, at)
    name = pattern_name(one)
    label, units = pattern_units(one, name)
    figure, axes = panels(2, 2, f"{title}, {held}")
    cuts = cuts_of(one, one[name], [0, np.pi / 4, np.pi / 2])
    plane, main = next(iter(cuts.items()))
    hands = {
        f"{hand}-handed": decibels(main[f"{name}_{hand}"], units) for hand in ("right", "left")
    }
    draw_cuts(axes[0], hands, f"{label} at {plane}", SPAN)
    parts = {
        f"{part}, {plane}": decibels(cut[f"{name}_{part}"], units)
        for part in ("co", "cross")
        for plane, cut in cuts.items()
    }
    draw_cuts(axes[1], parts, label, 1.5 * SPAN)
    co, boresight = (np.round(data.attrs[key], 2) + 0 for key in ("co", "boresight"))
    axes[1].set_title(f"Co-polar along {co}, on the boresight {boresight}", fontsize="small")
    ratios = {plane: axial_decibels(cut["axial_ratio"]) for plane, cut in cuts.items()}
    draw_cuts(axes[2], ratios, "Axial ratio")
    beam = data["axial_ratio"].isel(
        one[name].drop_vars(["f", "wavelength", "converged"]).fillna(0).argmax(ANGLES)
    )
    draw_lines(axes[3], spectral_axis(data), {"": axial_decibels(beam)}, "Axial ratio at the peak")
    return figure


def draw_scan(data: xr.Dataset, title: str, at: Mapping[str, float]) -> Figure:
    one, held = at_one_frequency(data, at)
    figure, axes = panels(1, 3, f"{title}, {held}, against the angle of the scan", (4.6, 3.9))
    cuts = cuts_of(one, one["realized_gain"], [0, np.pi / 2])
    gains = {plane: decibels(cut["realized_gain"], "dBi") for plane, cut in cuts.items()}
    draw_cuts(axes[0], gains, "Realized gain", SPAN / 2)
    losses = {
        plane: (10 * np.log10(cut["scan_loss"].where(cut["scan_loss"] < 100))).assign_attrs(
            units="dB"
        )
        for plane, cut in cuts.items()
    }
    draw_cuts(axes[1], losses, "Scan loss")
    plane, main = next(iter(cuts.items()))
    active = decibels(abs(main["active_S"]) ** 2)
    worst = active.isel(
        port_in=np.argsort(-active.max(main["realized_gain"].dims).values)[:MOST_LINES]
    )
    lines = {f"port {n}": worst.sel(port_in=n) for n in sorted(worst["port_in"].values)}
    draw_cuts(axes[2], lines, f"|Active S| at {plane}")
    return figure
