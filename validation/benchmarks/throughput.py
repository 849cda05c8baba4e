"""Gcell-steps/s on a GPU for scenes of several kinds, all variations of configs/bench.cfg."""

import itertools
import math
import sys

from program import BENCH, run


def metalens() -> str:
    """2,500 pillars of a Fresnel lens, each 60 cells high, on a substrate."""
    pillars = []
    for i, j in itertools.product(range(50), repeat=2):
        x, y = 9.8 * (i - 24.5), 9.8 * (j - 24.5)
        radius = 1.8 + 2.4 * (math.hypot(x, y, 400) / 27 % 1)
        pillars.append(
            f'{{ shape = "cylinder"; center = [{x:.3f}, {y:.3f}, 30]; radius = {radius:.4f};'
            ' height = 60; material = "titania"; },\n'
        )
    substrate = (
        '{ shape = "box"; min = [-300, -300, -300]; max = [300, 300, 0]; material = "glass"; }'
    )
    return (
        BENCH[: BENCH.index("materials")]
        + 'materials = ({ name = "glass"; eps = 2.25; }, { name = "titania"; index = 2.4; });\n'
        + f"objects = ({''.join(pillars)} {substrate});\n"
        + BENCH[BENCH.index("sources") :]
    )


def thin(axis: int) -> list[str]:
    half = [22 if a == axis else 502 for a in range(3)]
    return ["n=64", f"domain.min={[-h for h in half]}", f"domain.max={half}"]


SLICE = (
    'monitors=[{ type = "snapshot"; name = "slice"; every = 20;'
    ' min = ["-half", "-half", 0]; max = ["half", "half", 0]; }]'
)
CASES: dict[str, tuple[str, list[str]]] = {
    "vacuum": (BENCH, ["half=256", "boundaries.all=pec", "objects=[]"]),
    "bench": (BENCH, []),
    "order-2": (BENCH, ["solver.order=2"]),
    "double": (BENCH, ["solver.precision=double", "stop.steps=500"]),
    "no-tma": (BENCH, ["tuning.copies=async"]),
    "slice": (BENCH, [SLICE]),
    "metalens": (metalens(), []),
    "thin-x": (BENCH, thin(0)),
    "thin-y": (BENCH, thin(1)),
    "thin-z": (BENCH, thin(2)),
    "2d": (BENCH, ["n=4096", "domain.min[2]=0", "domain.max[2]=0"]),
    "64": (BENCH, ["n=64", "stop.steps=10000"]),
    "128": (BENCH, ["n=128", "stop.steps=10000"]),
    "256": (BENCH, ["n=256", "stop.steps=4000"]),
    "768": (BENCH, ["n=768", "stop.steps=256"]),
    "1024": (BENCH, ["n=1024", "stop.steps=128"]),
    "1301": (BENCH, ["n=1301", "stop.steps=100"]),
}


def main(names: list[str]) -> None:
    print("case      Gcell-steps/s  set-up (s)  memory (GB)  tiling")
    for name in names or CASES:
        try:
            record = run(*CASES[name])["run"]
        except RuntimeError as refusal:
            print(f"{name:9} {str(refusal).strip()}")
            continue
        print(
            f"{name:9} {record['rate']:13.1f} {record['setup_seconds']:11.2f}"
            f" {record['memory_bytes'] / 1e9:12.2f}  {record['tiling'].decode()}",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
