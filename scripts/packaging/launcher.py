"""The solver, as its wheel installs it. PREFIX holds what `make install` would put there."""

import os
import sys

PREFIX = os.path.dirname(os.path.abspath(__file__))


def main() -> None:
    """The command fdtd. The program takes this process's place, and so gets its signals."""
    program = os.path.join(PREFIX, "bin", "fdtd")
    os.execv(program, [program, *sys.argv[1:]])
