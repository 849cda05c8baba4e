"""Our speed beside others', in Gcell-steps/s: peers.py [gpu] [cpu]."""

import math
import os
import subprocess
import sys
from pathlib import Path

import arrays
from program import BENCH, BINARY, run
from throughput import CASES

HERE = Path(__file__).parent
ONE_CORE = {"OMP_NUM_THREADS": "1"}


def numbers(*command: object) -> list[float]:
    """Those on the first line that the command prints."""
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **ONE_CORE},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise OSError((done.stderr.strip() or "it failed").splitlines()[-1])
    return [float(word) for word in done.stdout.splitlines()[0].split()]


def show(title: str, rate: float) -> None:
    print(f"{title:46} {rate:8.3g}", flush=True)


def show_peer(title: str, order: int | None, *command: object) -> None:
    """With an order, the peer's check value must be that of the same scheme in NumPy."""
    try:
        rate, *check = numbers(*command)
    except OSError as cause:
        print(f"{title:46} not run: {cause}", flush=True)
        return
    if order and not math.isclose(check[0], arrays.measure("numpy", order, 48)[1], rel_tol=1e-3):
        raise SystemExit(f"{title} computes something else")
    show(title, rate)


def on_gpu() -> None:
    print("512^3 cells of vacuum, on the GPU")
    config, vacuum = CASES["vacuum"]
    for order in (4, 2):
        show(f"fdtd, order {order}", run(config, [*vacuum, f"solver.order={order}"])["run"]["rate"])
    show_peer("naive CUDA kernel, order 4", 4, BINARY.parent / "naive", 512)
    show_peer("OpenACC, order 4", 4, BINARY.parent / "directives", 512)
    for library in ("jax", "cupy"):
        for order in (4, 2):
            show_peer(
                f"{library}, order {order}",
                order,
                sys.executable,
                HERE / "arrays.py",
                library,
                order,
                512,
            )
    print("512^3 cells with a sphere and PML, on the GPU")
    show("fdtd, order 4", run(BENCH)["run"]["rate"])
    show_peer("FDTDX, order 2", None, sys.executable, HERE / "fdtdx_gpu.py", 512)


def on_cpu() -> None:
    print("160^3 cells with a sphere and PML, on one core")
    show("fdtd, order 4", run(BENCH, ["n=160", "stop.steps=256"], "cpu", ONE_CORE)["run"]["rate"])
    show_peer("Meep, order 2, double", None, "/usr/bin/python3", HERE / "meep_cpu.py", 160)


if __name__ == "__main__":
    for place in sys.argv[1:] or ["gpu", "cpu"]:
        {"gpu": on_gpu, "cpu": on_cpu}[place]()
