"""Puts what `make install` gives into the wheel. $FDTD_MAKE_OPTIONS goes to make."""

import os
import re
import shlex
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def make_relocatable(prefix: Path) -> None:
    # A wheel holds no links, and the linker takes a script in place of one.
    (prefix / "lib/libfdtd.so").unlink()
    (library,) = prefix.glob("lib/libfdtd.so.*")
    (prefix / "lib/libfdtd.so").write_text(f"INPUT({library.name})\n")
    description = prefix / "lib/pkgconfig/fdtd.pc"
    description.write_text(
        re.sub("^prefix=.*", "prefix=${pcfiledir}/../..", description.read_text())
    )
    subprocess.run(["strip", "--strip-unneeded", prefix / "bin/fdtd", library], check=True)


class SolverHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not sysconfig.get_platform().startswith("linux"):
            raise SystemExit(
                "The solver builds on Linux. For the readers alone, install the folder scripts."
            )
        self.staging = tempfile.TemporaryDirectory()
        options = shlex.split(os.environ.get("FDTD_MAKE_OPTIONS", ""))
        command = ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "BUILD=build/wheel", *options]
        command += ["install", f"PREFIX={self.staging.name}", "DESTDIR="]
        try:
            subprocess.run(command, cwd=self.root, check=True)
        except FileNotFoundError:
            raise SystemExit(
                "The solver needs make and a compiler; see docs/installing.md."
            ) from None
        except subprocess.CalledProcessError:
            raise SystemExit("The solver did not build; the cause is above.") from None
        make_relocatable(Path(self.staging.name))
        build_data["force_include"][self.staging.name] = "fdtd_solver"
        # Nothing in it depends on the version of Python.
        build_data["tag"] = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
