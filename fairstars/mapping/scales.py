"""Turn a site's marks into 1 to 5 stars, and tell when the scale in use is not theirs."""

import re
from collections import Counter
from typing import Any, NamedTuple, Self

from fairstars.errors import FairstarsError
from fairstars.mapping.values import Unreadable, read_mark, word_of

_RANGE = re.compile(r"(-?\d{1,6}(?:\.\d+)?)-(\d{1,6}(?:\.\d+)?)")
_UP = ("true", "up", "like", "positive", "recommended", "👍")
_DOWN = ("false", "-1", "down", "dislike", "negative", "not recommended", "👎")
_THUMBS = dict.fromkeys(_UP, 5.0) | dict.fromkeys(_DOWN, 1.0)


class OffScale(Unreadable):
    """A mark that the scale does not have."""

    def __init__(self, reason: str, mark: float) -> None:
        super().__init__(reason, mark or None)
        self.mark = mark


class Scale(NamedTuple):
    """Its lowest mark is one star, and its highest five."""

    low: float = 1
    high: float = 5
    thumbs: bool = False

    @classmethod
    def named(cls, name: str | None) -> Self:
        if name == "thumbs":
            return cls(0, 1, thumbs=True)
        ends = _RANGE.fullmatch(name or "1-5")
        if not ends or float(ends[1]) >= float(ends[2]):
            raise FairstarsError("--scale: write LOW-HIGH, such as 1-10, 0-100 or 0.5-5, or thumbs")
        return cls(float(ends[1]), float(ends[2]))

    def stars(self, value: Any) -> float:
        """Raises Unreadable."""
        low, high, thumbs = self
        if thumbs and (stars := _THUMBS.get(word_of(value))):
            return stars
        mark = read_mark(value, high)
        if thumbs or not low <= mark <= high:
            if mark == 0:
                raise OffScale("0 stars, which means not rated, unless --scale says so", 0)
            span = "thumbs" if thumbs else f"from {low:g} to {high:g}"
            raise OffScale(f"the stars are not {span}, and may need --scale", mark)
        return mark if (low, high) == (1, 5) else round(1 + 4 * (mark - low) / (high - low), 3)


def likelier_scale(
    given: str | None, off: Counter[float], fitting: int, only_ones: bool, *, stream: bool
) -> str | None:
    """Advice, if the marks in `off` show that those which fit have been read wrongly too.

    A stream needs more proof than a file, or a few bad events would stop it.
    """
    if given == "1-5":
        return None
    total, zeros = off.total(), off[0] + off[-1]
    high = Counter({mark: n for mark, n in off.items() if mark not in (0, -1, 0.5) and mark <= 100})
    enough = high.total() >= 5 and len(high) >= 3 if stream else high.total() >= 3
    if enough and high.total() * (1 if given else 3 if stream else 10) > fitting:
        top = max(high)
        scale = "0-100" if top > 10 else "1-10" if top > 5 else "LOW-HIGH"
    elif given:
        return None
    elif only_ones and fitting and zeros == total > stream and total + fitting >= 5 + 5 * stream:
        scale = "thumbs"
    elif off[0.5] > 2 * stream and off[0.5] * 100 > fitting * stream:
        scale = "0.5-5"
    else:
        return None
    marks = ", ".join(f"{mark:g}" for mark, _ in off.most_common(3))
    advice = f"{total:,} of {total + fitting:,} marks, such as {marks}, are off the scale "
    advice += f"{given or '1-5'}: name the right one, as in --scale {scale}"
    return advice if given else f"{advice}, or --scale 1-5 if those few are faults"
