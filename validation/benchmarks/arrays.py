"""The scheme in an array language, in vacuum on a periodic grid: arrays.py LIBRARY ORDER N.

Prints Gcell-steps/s, and the same check value as plain_step.h.
"""

import importlib
import sys
import time
from typing import Any

COURANT, CHECK_STEPS, TIMED_STEPS = 0.55, 10, 20
Fields = tuple[list[Any], list[Any]]


def step(xp: Any, order: int, fields: Fields) -> Fields:
    def filtered(u: Any, c: int) -> Any:
        weights = [(COURANT**2 + (1 if a == c else -1)) / 24 for a in range(3)]
        links = (w * (xp.roll(u, 1, 2 - a) + xp.roll(u, -1, 2 - a)) for a, w in enumerate(weights))
        return sum(links, (1 - 2 * sum(weights)) * u)

    def advanced(old: list[Any], other: list[Any], by: int) -> list[Any]:
        f = [filtered(u, c) for c, u in enumerate(other)] if order == 4 else other

        def slope(c: int, axis: int) -> Any:
            return xp.roll(f[c % 3], -by, 2 - axis % 3) - f[c % 3]

        return [
            u - COURANT * (slope(c + 2, c + 1) - slope(c + 1, c + 2)) for c, u in enumerate(old)
        ]

    magnetic = advanced(fields[1], fields[0], 1)
    return advanced(fields[0], magnetic, -1), magnetic


def measure(library: str, order: int, n: int) -> tuple[float, float]:
    xp = importlib.import_module("jax.numpy" if library == "jax" else library)
    line = (xp.arange(n) == n // 2).astype("float32")
    zeros = [xp.zeros((n, n, n), "float32") for _ in range(5)]
    fields = ([*zeros[:2], line[:, None, None] * line[:, None] * line], zeros[2:])

    def one_step(state: Fields) -> Fields:
        return step(xp, order, state)

    take = one_step
    if library == "jax":
        take = importlib.import_module("jax").jit(one_step, donate_argnums=0)
    values, seconds = [], 0.0
    for steps in (CHECK_STEPS, TIMED_STEPS):
        start = time.perf_counter()
        for _ in range(steps):
            fields = take(fields)
        values.append(float(fields[0][2][n // 2, n // 2, n // 2 + 1]))
        seconds = time.perf_counter() - start
    return n**3 * TIMED_STEPS / seconds / 1e9, values[0]


if __name__ == "__main__":
    print(*measure(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
