"""How far bound_move (grid/axis.h) smooths a node's length: the weight that reflects least from
the mesher's gradings, in a model of the scheme along one axis."""

import tempfile
from pathlib import Path

import numpy as np
from harness import Runner, band, dipole, domain, probes

from .filter_weights import STATED, weights
from .lattice import Array

WEIGHT, LIMIT = 0.15, 0.35
RATIOS = (1.5, 2, 3, 4, 6, 10)
PER_WAVELENGTH = np.array([10, 12, 15, 20, 30, 60])


def graded_cells(runner: Runner, ratio: float) -> tuple[Array, float]:
    """The cells that lead from a size of 1 into a finer region, and c dt."""
    region = dict(min=(25, 0, 0), max=(40, 0, 0), cell=1 / ratio)
    run = runner.run(
        dict(
            band=band(10, 60),
            domain={**domain(0, (40, 0, 0)), "refine": [region]},
            sources=[dipole((6, 0, 0))],
            monitors=probes([(2, 0, 0)]),
            stop=dict(steps=1),
        )
    )["run"]
    return np.diff(run["x"]), float(run["dt"]) * 299792458


def reflection(cells: Array, step: float, wavelength: float, weight: float) -> float:
    """The cells run on into matched ends. E lies on the nodes, and H between them."""
    cells = np.pad(cells, 150, "edge")
    own = np.convolve(np.pad(cells, 2, "edge"), [0.5, 0.5], "valid")
    nodes = own[1:-1].copy()
    for other in (own[:-2], own[2:]):
        nodes -= weight * np.clip(other - own[1:-1], -LIMIT * other, LIMIT * own[1:-1])
    difference = np.diff(np.eye(len(nodes)), axis=0)
    # A link has the largest cell's weight, but for the term in nu^2, which is of its own length.
    largest = cells.max()
    base = weights(STATED, step / largest, 2 * np.pi * largest / 10)[1] - (step / largest) ** 2 / 24

    def filtered(samples: Array, links: Array, across: Array) -> Array:
        link = (base + (step / links) ** 2 / 24) * links
        return np.asarray(np.eye(len(samples)) - (across.T * link) @ across / samples[:, None])

    e, h = filtered(nodes, cells, difference), filtered(cells, nodes[1:-1], difference[:-1, :-1])

    # Each end is a long layer in which lengths are stretched by a smooth imaginary part.
    def stretched(lengths: Array) -> Array:
        n = np.arange(len(lengths)) + (len(nodes) - len(lengths)) / 2
        depth = np.maximum(np.maximum(100 - n, n - len(cells) + 100), 0) / 100
        return np.asarray(lengths + 0.6j * wavelength / (2 * np.pi) * depth**4)

    omega = 2 / step * np.sin(np.pi * step / wavelength)
    curl_curl = difference.T @ h @ (difference / stretched(cells)[:, None]) @ e
    field = np.linalg.solve(
        curl_curl - np.diag(omega**2 * stretched(nodes)), np.eye(len(nodes))[110]
    )
    seen = field[125:150]
    turn = np.arccos(
        np.vdot(seen[1:-1], seen[:-2] + seen[2:]).real / (2 * np.vdot(seen[1:-1], seen[1:-1]).real)
    )
    waves = np.exp(1j * turn * np.outer(np.arange(len(seen)), [1, -1]))
    forward, backward = np.linalg.lstsq(waves, seen, rcond=None)[0]
    return float(abs(backward / forward))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(Path(folder), "cpu")
        gradings = [graded_cells(runner, ratio) for ratio in RATIOS]
    print(f"Worst reflection in dB, from 10 to 60 cells per wavelength; the source has {WEIGHT}")
    print("weight", *(f"{ratio:5}:1" for ratio in RATIOS), "    all")
    for weight in (0, 0.05, 0.1, 0.125, 0.14, 0.15, 0.16, 0.175, 0.2, 0.25):
        worst = [
            max(reflection(*grading, n, weight) for n in PER_WAVELENGTH) for grading in gradings
        ]
        print(f"{weight:6}", *(f"{20 * np.log10(r):7.1f}" for r in [*worst, max(worst)]))


if __name__ == "__main__":
    main()
