"""Slanted and curved traces that are narrower than a cell."""

import re

import numpy as np
import pytest
from exact import ETA0
from harness import C0, box, wire
from metalwork import microstrip, strip_over_ground, trace
from scipy.constants import mu_0

LONG = pytest.mark.long


def board(points, width, height, thickness=0, metal="pec", top=6e9, **laminate):
    """A microstrip with a port at each end. Lengths are in mm."""
    points = np.array(points, float)
    margin = 3 + 4 * height
    low, high = (*(points.min(0) - margin), 0), (*(points.max(0) + margin), height + margin)
    ports = [
        dict(type="lumped", min=(*p, 0), max=(*p, height), direction="z") for p in points[[0, -1]]
    ]
    return dict(
        units="mm",
        band=dict(min=top / 12, max=top, points=12),
        domain=dict(min=low, max=high),
        boundaries=dict(z_min="pec"),
        stop=dict(tolerance=1e-3),
        materials=[dict(name="laminate", **laminate)],
        objects=[
            box(low, (*high[:2], height), "laminate"),
            trace(points, width, height, thickness, metal),
        ],
        ports=ports,
    )


def transfer(data):
    """[frequency][2][2], from the voltage and current at the second port to those at the first."""
    (s11, s12), (s21, s22) = data["S_f"].transpose(1, 2, 0)
    rows = [
        [(1 + s11) * (1 - s22) + s12 * s21, 50 * ((1 + s11) * (1 + s22) - s12 * s21)],
        [((1 - s11) * (1 - s22) - s12 * s21) / 50, (1 - s11) * (1 + s22) + s12 * s21],
    ]
    return (np.array(rows) / (2 * s21)).transpose(2, 0, 1)


def line_of(fdtd, make, degrees, lengths=(10, 21)):
    """The frequencies, and the impedance and the complex index of a line at a slant. Two lengths of
    it tell it from its ports. The impedance is that at the lowest frequency."""
    way = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    runs = [fdtd.run(make([(0, 0), length * way]))["sparams"] for length in lengths]
    short, long = (transfer(run) for run in runs)
    turns = np.linalg.eigvals(long @ np.linalg.inv(short))
    f, extra = runs[0]["f"], 1e-3 * (lengths[1] - lengths[0])
    phase = np.arccos(turns.mean(1) / np.sqrt(turns.prod(1)))
    phase = phase.real + 1j * abs(phase.imag)

    def totals(matrix):
        angle = np.arccos(np.trace(matrix) / 2)
        return np.array([matrix[0, 1], matrix[1, 0]]) * angle / np.sin(angle)

    series, shunt = totals(long[0]) - totals(short[0])
    return f, np.sqrt(series / shunt), phase / (2 * np.pi * f / C0 * extra)


def is_within_cells(fdtd, scene):
    return "trace within the cells" in fdtd.call("check", fdtd.write(scene))


def between_pads(points, width, height, pad, **more):
    """The trace runs between two square pads, each with a port at its far side."""
    scene = board(points, width, height, **more)
    scene["ports"] = []
    for (x, y), way in zip(np.array(points)[[0, -1]], (-1, 1), strict=True):
        sides = sorted((x, x + way * pad))
        scene["objects"].append(
            box((sides[0], y - pad / 2, height), (sides[1], y + pad / 2, height), "pec")
        )
        far = x + way * pad
        scene["ports"].append(
            dict(
                type="lumped",
                min=(far, y - pad / 2, 0),
                max=(far, y + pad / 2, height),
                direction="z",
            )
        )
    return scene
