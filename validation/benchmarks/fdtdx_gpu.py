"""FDTDX's Gcell-steps/s on the scene of configs/bench.cfg, n cells a side. Written for 0.6.3."""

import sys
import time

import fdtdx
import jax

CELL, STEPS = 1e-3, 100


def rate(n: int) -> float:
    config = fdtdx.SimulationConfig(
        time=STEPS * 0.99 * CELL / 3**0.5 / 299792458,
        grid=fdtdx.UniformGrid(spacing=CELL),
        backend=jax.default_backend(),
    )
    volume = fdtdx.SimulationVolume(partial_grid_shape=(n, n, n))
    layers = fdtdx.BoundaryConfig.from_uniform_bound(thickness=10)
    boundaries, constraints = fdtdx.boundary_objects_from_config(layers, volume)
    sphere = fdtdx.Sphere(
        radius=n / 4 * CELL,
        materials={"glass": fdtdx.Material(permittivity=2.25)},
        material_name="glass",
    )
    dipole = fdtdx.PointDipoleSource(
        partial_grid_shape=(1, 1, 1),
        polarization=2,
        wave_character=fdtdx.WaveCharacter(wavelength=24 * CELL),
    )
    place = dipole.set_grid_coordinates((0, 1, 2), ("-",) * 3, (n // 5, n // 2, n // 2))
    objects, arrays, parameters, config, _ = fdtdx.place_objects(
        [volume, sphere, dipole, *boundaries.values()],
        config,
        [*constraints, sphere.place_at_center(volume), place],
    )
    arrays, objects, _ = fdtdx.apply_params(arrays, objects, parameters)
    simulate = jax.jit(lambda state: fdtdx.run_fdtd(state, objects, config, show_progress=False))
    jax.block_until_ready(simulate(arrays))
    start = time.perf_counter()
    jax.block_until_ready(simulate(arrays))
    return float(n**3 * config.time_steps_total / (time.perf_counter() - start) / 1e9)


if __name__ == "__main__":
    print(rate(int(sys.argv[1])))
