"""fdtd-plot"""

import argparse
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib.pyplot as plt

from . import plots, results
from .errors import FdtdError
from .plots.axes import PREFIXES
from .plots.views import VIEWS, suited

EXAMPLES = """examples:
  fdtd-plot sim.cfg                          geometry, grid, sources and monitors
  fdtd-plot sim.out                          every result, into sim.plots/
  fdtd-plot sim.out near --at f=5GHz --at z=2mm --field Ez -o near.pdf
  fdtd-plot sim.out film --at d=150          a sweep, with one param held
  fdtd-plot sim.out --view polarization      axial ratio, circular and cross-polar gain
"""


def parse_place(text: str) -> tuple[str, float]:
    number = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
    match = re.fullmatch(rf"(\w+)\s*=\s*({number})\s*(?:(\w?)(?:m|s|Hz))?", text)
    prefixes = {**PREFIXES, "u": 1e-6, "\u03bc": 1e-6, "c": 1e-2}
    if not match or (match[3] or "") not in prefixes:
        raise argparse.ArgumentTypeError(
            f"cannot read {text!r}; write it like z=1.5mm, f=2.4GHz, t=3ns or r=12, with a point "
            "in a decimal"
        )
    return match[1], float(match[2]) * prefixes[match[3] or ""]


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="fdtd-plot",
        description="Draws a config before it runs, or the results of a run or a sweep.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("path", type=Path, help="a config, an output folder, or a monitor's file in one")
    add("names", nargs="*", metavar="name", help="the monitors to draw (default: all)")
    add("-o", "--output", type=Path, help="a folder, or one picture's file (default: sim.plots)")
    add("--format", default="png", choices=["png", "pdf", "svg"], help="of pictures in a folder")
    add(
        "--at",
        type=parse_place,
        action="append",
        default=[],
        metavar="AXIS=VALUE",
        help="hold x, y, z, t, f, wavelength or a swept param; SI unless a unit follows",
    )
    add("--field", help="one component, such as Ez")
    add("--view", choices=list(VIEWS), help="draw this, worked out from the results that suit it")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="as for fdtd run")
    add("--config", type=Path, help="the results' config, if it has moved")
    add("--show", action="store_true", help="open windows instead of writing files")
    return parser.parse_intermixed_args(words)


def default_folder(path: Path) -> Path:
    """Beside the results and not among them, where a new run would leave old pictures."""
    if path.name.startswith("point_"):
        return default_folder(path.parent) / path.name
    return path.with_name(re.sub(r"\.(out|cfg)$", "", path.name, flags=re.I) + ".plots")


def draw(options: argparse.Namespace) -> Iterator[Path]:
    path, names, at = options.path, options.names, dict(options.at)
    if path.suffix in (".h5", ".xdmf") and path.is_file():
        path, names = path.parent, names if path.stem in ("run", "sweep") else [path.stem]
    opened = None if path.is_file() else results.open(path)
    if opened is None and names:
        raise FdtdError(f"{path} is a config; to draw {names[0]}, name the output folder")
    if opened is not None and options.set:
        raise FdtdError("--set is for a config; to choose a point of a sweep, use --at")
    if options.view and not names:
        names = [] if opened is None else suited(opened, options.view)
        if not names:
            raise FdtdError(
                f"{path} has no result that suits --view {options.view}; leave that out"
            )
    names = ["layout"] if opened is None else names or list(opened)
    target = options.output or default_folder(path.absolute() if path.name in ("", "..") else path)
    single = target.suffix.lower() in (".png", ".pdf", ".svg", ".gif")
    if not names or (single and len(names) > 1):
        raise FdtdError(f"name one result to draw; {path} has: {' '.join(names) or 'none'}")
    for name in names:
        file = (
            target
            if single
            else target / ".".join(filter(None, [name, options.view, options.format]))
        )
        choices = {"at": at, "field": options.field, "config": options.config}
        moving = file.suffix.lower() == ".gif"
        if opened is None:
            if moving:
                raise FdtdError("only snapshots make a GIF; name a .png, .pdf or .svg file")
            figure = plots.preview(path, at=at, set=options.set)
        elif not moving:
            figure = plots.plot(opened, name, view=options.view, **choices)
        if options.show and not moving:
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        if not moving:
            figure.savefig(file, dpi=130, bbox_inches="tight")
            plt.close(figure)
            yield file
        if opened is not None and (moving or (not single and "step" in opened[name].coords)):
            yield plots.animate(opened, name, file.with_suffix(".gif"), **choices)


def main(words: Sequence[str] | None = None) -> int:
    options = parse(words)
    if not options.show:
        plt.switch_backend("agg")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"fdtd-plot: warning: {message}", file=sys.stderr
            )
            for file in draw(options):
                print(f"Wrote {file}")
    except (FdtdError, OSError) as error:
        print(f"fdtd-plot: error: {error}", file=sys.stderr)
        return 2
    if options.show:
        plt.show()
    return 0
