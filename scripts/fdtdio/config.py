"""From a dict to the text of a config."""

import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from .errors import FdtdError

Settings = Mapping[str, Any]
HEADER = "# Written by fdtdio, which may replace it. Remove this line to keep your edits.\n"


def settings_text(group: Settings, place: str) -> list[str]:
    for key in group:
        if not (isinstance(key, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", key)):
            raise FdtdError(f"{place}{key!r} cannot be a key; use letters, digits and _")
    # Python reserves `from`, so from_ stands for it.
    return [
        f"{'from' if key == 'from_' else key} = {value_text(value, place + key)};"
        for key, value in group.items()
        if value is not None
    ]


def value_text(value: Any, place: str) -> str:
    if isinstance(value, PurePath):
        value = value.as_posix()
    elif hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, str):
        if re.search(r'["\\\x00-\x1f]', value):
            raise FdtdError(
                f"{place}: {value!r} has a quote, a backslash or a control character, which a "
                "config cannot hold; remove it, and write paths with /"
            )
        return f'"{value}"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, Mapping):
        return "{ " + " ".join(settings_text(value, place + ".")) + " }"
    if isinstance(value, Iterable) and not isinstance(value, bytes | set):
        items = [value_text(item, f"{place}[{n}]") for n, item in enumerate(value)]
        if items and items[0].startswith("{") and "." not in place:
            return "(\n    " + ",\n    ".join(items) + "\n)"
        return "[" + ", ".join(items) + "]"
    raise FdtdError(f"{place}: {value!r} is not a finite real number, a text, a list or a dict")


def config_text(scene: Settings) -> str:
    """The keys are those of a config. One whose value is None is left out."""
    return "".join(f"{line}\n" for line in settings_text(scene, ""))


def write(scene: Settings, path: str | os.PathLike[str]) -> Path:
    """Writes a config, and returns its path. One that a person wrote is never replaced."""
    file, text = Path(path), HEADER + config_text(scene)
    if file.exists() and file.stat().st_size and not file.read_bytes().startswith(HEADER.encode()):
        raise FdtdError(f"{file} was not written by fdtdio; choose another name, or remove it")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file


def with_files(value: Any, place: Callable[[Path], Path]) -> Any:
    """A copy of a scene, in which the files that it names are where `place` says."""
    if isinstance(value, list | tuple):
        return [with_files(item, place) for item in value]
    if not isinstance(value, Mapping):
        return value
    copy = dict(value)
    for key, own in value.items():
        if key in ("file", "sweep") and isinstance(own, str | PurePath):
            copy[key] = place(Path(own))
        elif key not in ("params", "sweep", "tuning"):  # whose keys may have those names
            copy[key] = with_files(own, place)
    return copy
