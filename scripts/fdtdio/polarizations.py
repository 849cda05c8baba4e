"""A far field's axial ratio, and its circular, co-polar and cross-polar parts."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from .errors import FdtdError

Direction = str | Sequence[float]
PATTERNS = ("directivity", "gain", "realized_gain", "rcs")
AXES = ("z", "x", "y", "-z", "-x", "-y")
# Of two choices of axis, the earlier stands unless the later has this many times its power.
CLEARLY_MORE = 1.1


def unit_vector(direction: Direction, what: str) -> xr.DataArray:
    if isinstance(direction, str):
        name = direction.removeprefix("+")
        sign = -1.0 if name.startswith("-") else 1.0
        vector = np.array([sign * (name in (a, f"-{a}")) for a in "xyz"])
    else:
        vector = np.asarray(direction, float)
    if vector.shape != (3,) or not 0 < np.linalg.norm(vector) < np.inf:
        raise FdtdError(f'{what} is {direction!r}; give an axis such as "x" or "-z", or a vector')
    return xr.DataArray(vector / np.linalg.norm(vector), dims="axis")


def dot(first: xr.DataArray, second: xr.DataArray) -> xr.DataArray:
    return (first * second).sum("axis", skipna=False)


def frame(theta: xr.DataArray, phi: xr.DataArray) -> list[xr.DataArray]:
    """The unit vectors along r, theta and phi."""
    theta, phi = xr.broadcast(theta, phi)
    rows = (
        [np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)],
        [np.cos(theta) * np.cos(phi), np.cos(theta) * np.sin(phi), -np.sin(theta)],
        [-np.sin(phi), np.cos(phi), 0 * phi],
    )
    return [xr.concat(row, "axis") for row in rows]


def require_far_field(data: xr.Dataset) -> None:
    if "Etheta" not in data:
        raise FdtdError("this result has no Etheta; give that of a far_field monitor")


def intensity(far: xr.Dataset) -> xr.DataArray:
    return abs(far["Etheta"]) ** 2 + abs(far["Ephi"]) ** 2


def ludwig_parts(
    far: xr.Dataset, boresight: xr.DataArray, co: xr.DataArray
) -> tuple[xr.DataArray, xr.DataArray]:
    """The co-polar and cross-polar fields, by Ludwig's third definition (IEEE Trans. Antennas
    Propag. 21, 116, 1973). The reference is carried from the boresight along a great circle, which
    mirrors it in the plane normal to the halfway direction."""
    out, down, round_ = frame(far["theta"], far["phi"])
    halfway = out + boresight
    length = np.sqrt(dot(halfway, halfway))
    halfway = (halfway / length).where(length > 1e-6, down)  # straight behind, the limit in theta
    carried = co - 2 * dot(co, halfway) * halfway
    cos, sin = dot(carried, down), dot(carried, round_)
    return cos * far["Etheta"] + sin * far["Ephi"], cos * far["Ephi"] - sin * far["Etheta"]


def first_of_the_best(powers: Sequence[float]) -> int:
    return next(n for n, power in enumerate(powers) if CLEARLY_MORE * power >= max(powers))


def references(
    far: xr.Dataset, boresight: Direction | None, co: Direction | None
) -> tuple[xr.DataArray, xr.DataArray]:
    """What is not given is the axis nearest to the beam, and that along which its field lies."""
    out, power = frame(far["theta"], far["phi"])[0], intensity(far)
    stated = None if co is None else unit_vector(co, "co")
    aims = [unit_vector(name, "boresight") for name in (AXES if boresight is None else [boresight])]
    if stated is not None:
        skews = [abs(float(dot(aim, stated))) for aim in aims]
        aims = [aim for aim, skew in zip(aims, skews, strict=True) if skew < min(skews) + 0.1]
        if min(skews) > 0.99:
            raise FdtdError("co lies along the boresight; give a direction across it")
    nearness = [dot(out, aim) for aim in aims]
    sectors = [own > xr.concat(nearness, "aim").max("aim") - 1e-9 for own in nearness]
    chosen = first_of_the_best([float(power.where(own).fillna(0).max()) for own in sectors])
    aim, ways = aims[chosen], []
    for way in [unit_vector(a, "co") for a in "xyz"] if stated is None else [stated]:
        way = way - dot(way, aim) * aim
        if (length := np.sqrt(dot(way, way))) > 0.1:
            ways.append(way / length)
    parts = (abs(ludwig_parts(far, aim, way)[0]) ** 2 for way in ways)
    return aim, ways[first_of_the_best([float(p.where(sectors[chosen]).sum()) for p in parts])]


def polarization(
    far: xr.Dataset, *, co: Direction | None = None, boresight: Direction | None = None
) -> xr.Dataset:
    """A far field, with `axial_ratio` and the fields `Eright`, `Eleft`, `Eco` and `Ecross` added,
    and each pattern split likewise, as `gain_right`. `co` is the direction of the co-polar field on
    the `boresight`; the attributes of those names say what was taken."""
    require_far_field(far)
    aim, way = references(far, boresight, co)
    # With exp(-iωt), θ + iφ turns clockwise as seen from behind, which IEEE 145 calls right-handed.
    fields = {
        "right": (far["Etheta"] - 1j * far["Ephi"]) / np.sqrt(2),
        "left": (far["Etheta"] + 1j * far["Ephi"]) / np.sqrt(2),
    }
    fields["co"], fields["cross"] = ludwig_parts(far, aim, way)
    right, left, power = abs(fields["right"]), abs(fields["left"]), intensity(far)
    added = {"axial_ratio": (right + left) / abs(right - left)}
    for part, field in fields.items():
        added[f"E{part}"] = field.assign_attrs(far["Etheta"].attrs)
        share = (abs(field) ** 2 / power).where(power != 0, 0)
        for name in (name for name in PATTERNS if name in far):
            added[f"{name}_{part}"] = (far[name] * share).assign_attrs(far[name].attrs)
    ordered = {name: values.transpose(*power.dims) for name, values in added.items()}
    return far.assign(ordered).assign_attrs(boresight=aim.values, co=way.values)
