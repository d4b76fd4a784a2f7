"""One line of `fairstars status`."""

from typing import Any, Literal

from msgspec import Struct


class Check(Struct):
    """A problem needs action now; a warning is a risk."""

    name: str
    level: Literal["ok", "warning", "problem"]
    detail: str


def check(name: str, detail: str, **trouble: Any) -> Check:
    """`warning` and `problem` each replace `detail`, unless they are something false.

    The page's banner shows them without `name`, so each says in plain words what is wrong, and
    what to do.
    """
    for level in ("problem", "warning"):
        if sentence := trouble.get(level):
            return Check(name, level, sentence)
    return Check(name, "ok", detail)
