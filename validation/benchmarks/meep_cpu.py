"""Meep's Gcell-steps/s on the scene of configs/bench.cfg, n cells a side. Needs python3-meep."""

import sys
import time

import meep as mp


def rate(n: int, steps: int = 100) -> float:
    mp.verbosity(0)
    pulse = mp.GaussianSource(frequency=1 / 24, fwidth=1 / 36)
    simulation = mp.Simulation(
        cell_size=mp.Vector3(n, n, n),
        resolution=1,
        boundary_layers=[mp.PML(10)],
        geometry=[mp.Sphere(n / 4, material=mp.Medium(epsilon=2.25))],
        sources=[mp.Source(pulse, mp.Ez, mp.Vector3(-0.3 * n))],
        eps_averaging=False,
    )
    simulation.init_sim()
    simulation.fields.step()
    start = time.perf_counter()
    for _ in range(steps):
        simulation.fields.step()
    return n**3 * steps / (time.perf_counter() - start) / 1e9


if __name__ == "__main__":
    print(rate(int(sys.argv[1])))
