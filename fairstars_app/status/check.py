"""One line of `fairstars status`."""

from typing import Any, Literal

from msgspec import Struct


class Check(Struct):
    """A problem needs action now; a warning is a risk."""

    name: str
    level: Literal["ok", "warning", "problem"]
    detail: str


def check(name: str, detail: str, **trouble: Any) -> Check:
    """`warning` and `problem` each give advice, or something false."""
    for level in ("problem", "warning"):
        if advice := trouble.get(level):
            return Check(name, level, f"{detail}: {advice}")
    return Check(name, "ok", detail)
