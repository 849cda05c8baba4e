"""Figures of what is worked out from results."""

import xarray as xr
from matplotlib.figure import Figure

from ..arrays import PhasedArray
from ..circuits import mixed_mode, tdr
from ..errors import FdtdError, UnknownName
from ..polarizations import polarization
from ..results import Results, Sweep
from ..surveys import b_scan, band_diagram
from . import antennas, circuits, curves, patterns, surveys

# Each, and a dataset that its monitor has.
VIEWS = {
    "polarization": "Etheta",
    "scan": "realized_gain",
    "tdr": "S",
    "mixed-mode": "S",
    "b-scan": "t",
    "bands": "Q",
}


def suited(results: Results | Sweep, view: str) -> list[str]:
    """The monitors of which a view can be drawn. An array and a band diagram each take several."""
    names = [name for name in results if VIEWS[view] in results[name].variables]
    if view == "scan":
        return [name for name in names if name.rpartition("_port")[0] not in names]
    if view == "b-scan":
        return [name for name in names if "f" in results[name].variables]
    return names[:1] if view == "bands" else names


def derive(
    results: Results | Sweep, name: str, view: str, at: dict[str, float], field: str | None
) -> xr.Dataset:
    if view not in VIEWS:
        raise UnknownName("view", view, VIEWS)
    if view in ("b-scan", "bands"):
        if not isinstance(results, Sweep):
            raise FdtdError(f"the view {view} is of a sweep; name the folder that fdtd sweep wrote")
        if view == "bands":
            return band_diagram(results, at=at)
        return b_scan(
            results, name, field=field and field.capitalize(), at=at, remove_background=True
        )
    if isinstance(results, Sweep):
        results = results.point(**{n: value for n, value in at.items() if n in results.swept})
    if view == "scan":
        return PhasedArray(results, name).scan()
    if view == "polarization":
        return polarization(results[name])
    return tdr(results[name]) if view == "tdr" else mixed_mode(results[name])


def draw(data: xr.Dataset, title: str, at: dict[str, float]) -> Figure:
    if "traces" in data:
        return surveys.draw_b_scan(data, title or "B-scan")
    if "Q" in data and data["Q"].ndim == 2:
        return surveys.draw_bands(data, title or "Bands")
    if "profile" in data:
        return circuits.draw_tdr(data, title or "TDR")
    if "S" in data and data["port_out"].dtype.kind in "UO":
        return circuits.draw_mixed_mode(data, title or "Mixed-mode S")
    if "S" in data and data["S"].ndim == 3:
        return curves.draw_matrix(data, title or "S")
    if "scan_loss" in data:
        return antennas.draw_scan(data, title or "Array", at)
    if "Etheta" in data and data["Etheta"].ndim == 3:
        if "axial_ratio" in data:
            return antennas.draw_polarization(data, title or "Polarization", at)
        return patterns.draw_at(data, title or "Far field", at)
    raise FdtdError("cannot draw this dataset alone; give the results, and the monitor's name")
