"""configs/ring_resonator.cfg in Meep. Needs python3-meep.

The argument is the cells per micrometre. Prints the seconds taken, and then the power that is
dropped at each of the config's wavelengths.
"""

import sys
import time

import meep as mp
import numpy as np

RADIUS, WIDTH, GAP, PML = 2.5, 0.4, 0.12, 0.7
BUS, EDGE = RADIUS + WIDTH + GAP, RADIUS + 1


def main(resolution: float) -> None:
    mp.verbosity(0)
    start = time.perf_counter()
    film, oxide = mp.Medium(index=2.85), mp.Medium(index=1.444)
    across, guide = mp.Vector3(0, 2), mp.Vector3(mp.inf, WIDTH, mp.inf)
    pulse = mp.GaussianSource(frequency=1 / 1.55, fwidth=0.1)
    feed = mp.EigenModeSource(
        pulse, mp.Vector3(-EDGE, -BUS), size=across, eig_band=1, eig_parity=mp.EVEN_Z
    )
    simulation = mp.Simulation(
        cell_size=mp.Vector3(2 * (EDGE + PML), 2 * (BUS + 1 + PML)),
        resolution=resolution,
        boundary_layers=[mp.PML(PML)],
        default_material=oxide,
        geometry=[
            mp.Cylinder(RADIUS + WIDTH / 2, material=film),
            mp.Cylinder(RADIUS - WIDTH / 2, material=oxide),
            *(mp.Block(guide, center=mp.Vector3(0, y), material=film) for y in (-BUS, BUS)),
        ],
        sources=[feed],
    )
    frequencies = 1 / np.linspace(1.6, 1.5, 501)
    through, drop = (
        simulation.add_flux(frequencies, mp.FluxRegion(mp.Vector3(x, y), size=across))
        for x, y in ((EDGE - 0.1, -BUS), (0.1 - EDGE, BUS))
    )
    # The square of the config's tolerance, since Meep judges the square of the field.
    rule = mp.stop_when_fields_decayed(50, mp.Hz, mp.Vector3(0.1 - EDGE, BUS), 1e-6)
    simulation.run(until_after_sources=rule)
    passed, dropped = np.array(mp.get_fluxes(through)), -np.array(mp.get_fluxes(drop))
    print(time.perf_counter() - start, *dropped / (passed + dropped), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
