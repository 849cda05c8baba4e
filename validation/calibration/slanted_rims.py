"""RIM_OF_EDGE and RIM_OF_FACE: the radius that a slanted disc has in statics. The second does
little more past its stated value, since a stable step then sets the faces' areas."""

import numpy as np
from metalwork import disc_radii

from .lattice import Array
from .rebuild import Run, refit

RADIUS, SEEDS = 6, (0, 1, 3, 4, 7, 9)


def errors(run: Run) -> Array:
    return np.concatenate([disc_radii(run, seed, RADIUS) / RADIUS - 1 for seed in SEEDS])


if __name__ == "__main__":
    titles = [f"slant {seed}, for {field}" for seed in SEEDS for field in "EH"]
    refit(["RIM_OF_EDGE", "RIM_OF_FACE"], titles, errors)
