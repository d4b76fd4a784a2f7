"""Tell the user, on standard error, how a file was read and what was left out."""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tqdm import tqdm

from fairstars.terminal import printable

_LINES_SHOWN = 5
_MOST_REASONS = 20


@dataclass
class _Tally:
    """Counts rows by reason, and keeps the first few places and one example of each."""

    counts: Counter[str] = field(default_factory=Counter)
    places: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    examples: dict[str, str] = field(default_factory=dict)

    def add(self, number: int, reason: str, example: object) -> None:
        if reason not in self.counts and len(self.counts) >= _MOST_REASONS:
            reason, example = "other reasons", None
        self.counts[reason] += 1
        if len(self.places[reason]) < _LINES_SHOWN:
            self.places[reason].append(number)
            if example is not None:
                self.examples.setdefault(reason, f", such as {example!r:.60}")

    def lines(self, unit: str) -> list[str]:
        return [
            f"{counted(count, 'row')}: {reason}{self.examples.get(reason, '')} "
            f"({unit}{'s' * (count > 1)} {', '.join(map(str, self.places[reason]))}"
            f"{', ...' * (count > _LINES_SHOWN)})"
            for reason, count in self.counts.most_common()
        ]


class Report:
    """The notes on one file."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.unit = "line"
        self.stray_bytes = 0
        self._skipped = _Tally()
        self._left_out = _Tally()
        self._doubted = _Tally()

    def say(self, message: str) -> None:
        tqdm.write(printable(f"{self.name}: {message}"), file=sys.stderr)

    def skip(self, number: int, reason: str, example: object = None) -> None:
        """Count a row that is left out."""
        self._skipped.add(number, reason, example)

    def leave_out(self, number: int) -> None:
        """Count a row that is not published, and so is read as a delete."""
        self._left_out.add(number, "not published, or not matching --where", None)

    def doubt(self, number: int, reason: str, example: object = None) -> None:
        """Count a row that has a fault, but goes on."""
        self._doubted.add(number, reason, example)

    def has_faults(self) -> bool:
        return bool(self._skipped.counts or self.stray_bytes)

    def summarize(self, read: int, encoding: str) -> None:
        skipped = self._skipped.counts.total()
        self.say(f"read {counted(read, 'row')}" + (f", skipped {skipped:,}" if skipped else ""))
        for line in self._skipped.lines(self.unit):
            self.say(f"skipped {line}")
        for line in self._left_out.lines(self.unit):
            self.say(f"not counting {line}")
        for line in self._doubted.lines(self.unit):
            self.say(f"warning on {line}")
        if self.stray_bytes:
            self.say(
                f"warning: replaced {counted(self.stray_bytes, 'byte')} not valid in {encoding}; "
                "if the file has another encoding, name it, as in --encoding cp1252"
            )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
