"""A scene that a notebook shows as a picture."""

import base64
import io
from typing import Any

import matplotlib.pyplot as plt

from .config import config_text
from .errors import FdtdError
from .plots import preview

LISTS = ("materials", "objects", "sources", "monitors", "ports", "lumped")


class Scene(dict[str, Any]):
    """A dict with a config's keys. Its lists, such as "objects", are there as soon as they are
    asked for. It prints as its config, and a notebook draws it."""

    def __missing__(self, key: str) -> list[Any]:
        if key not in LISTS:
            raise KeyError(key)
        items: list[Any] = []
        self[key] = items
        return items

    def __or__(self, changes: Any) -> "Scene":  # type: ignore[override]
        return Scene({**self, **changes})

    def copy(self) -> "Scene":
        return Scene(self)

    def __str__(self) -> str:
        return config_text(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """A scene that is still being built shows what it lacks."""
        try:
            figure = preview(self)
        except FdtdError as error:
            return {"text/plain": f"{self!r}\n\nIt cannot be drawn yet: {error}"}
        picture = io.BytesIO()
        figure.savefig(picture, format="png", bbox_inches="tight")
        plt.close(figure)
        return {"text/plain": str(self), "image/png": base64.b64encode(picture.getvalue()).decode()}
