"""Page through the merge of several sorted runs, without reading what comes before the page."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, starmap
from typing import NamedTuple

from fairstars.store.database import PAGE, Database

# To read past this many entries costs less than to search for where they end.
_NEAR = 64


class Entry(NamedTuple):
    """`value` counts from the first score of its `run`. Keys are hashes, so ties favour no run."""

    value: int
    key: bytes
    run: int


_Span = tuple[int, int, int]  # a run, and the positions at which to start and stop


class Runs(ABC):
    """Keys with scores, cut into runs. `floors` has each run's least score, which also names it."""

    sizes: dict[int, int]

    def __init__(self, floors: Sequence[int], descending: bool) -> None:
        self._floors, self._descending = floors, descending

    @abstractmethod
    def _read(self, spans: Sequence[_Span]) -> list[Entry]: ...

    def _entry(self, key: bytes, score: int) -> Entry:
        run = self._floors[bisect_right(self._floors, score) - 1]
        return Entry(score - run, key, run)

    def _merged(self, spans: Iterable[_Span]) -> list[Entry]:
        inside = [span for span in spans if span[1] < self.sizes[span[0]]]
        return sorted(self._read(inside) if inside else (), reverse=self._descending)

    def page(
        self, runs: Iterable[int], start: int, stop: int
    ) -> tuple[dict[int, int], list[Entry]]:
        """How many entries of each run come before `start` in their merge, and the page itself."""
        before = {run: 0 for run in runs if self.sizes[run]}
        if start >= min(stop, sum(self.sizes[run] for run in before)):
            return before, []
        while (left := start - sum(before.values())) > _NEAR and self._skip(before, left):
            pass
        entries = self._merged((run, at, at + left + stop - start) for run, at in before.items())
        for entry in entries[:left]:
            before[entry.run] += 1
        return before, entries[left : left + stop - start]

    def _skip(self, before: dict[int, int], left: int) -> bool:
        """Pass about half of the next `left` entries. False if the runs were emptied meanwhile.

        Cut k runs into blocks of left / 2k. The k + 1 blocks that end first lie within `left`, as
        each other run has less than one more block before them.
        """
        block, count = left // (2 * len(before)), len(before) + 1
        ends = self._merged(
            (run, at + number * block - 1, at + number * block)
            for run, at in before.items()
            for number in range(1, count + 1)
        )
        for entry in ends[:count]:
            before[entry.run] += block
        return bool(ends)


class MemoryRuns(Runs):
    def __init__(self, scores: dict[bytes, int], floors: Sequence[int], descending: bool) -> None:
        super().__init__(floors, descending)
        self._entries: dict[int, list[Entry]] = {run: [] for run in floors}
        for entry in sorted(starmap(self._entry, scores.items()), reverse=descending):
            self._entries[entry.run].append(entry)
        self.sizes = {run: len(entries) for run, entries in self._entries.items()}

    def _read(self, spans: Sequence[_Span]) -> list[Entry]:
        return [entry for run, start, stop in spans for entry in self._entries[run][start:stop]]


class SortedSetRuns(Runs):
    """A write between two reads can shift a deep page by as many rows as it adds or removes."""

    def __init__(
        self, database: Database, key: str, floors: Sequence[int], descending: bool
    ) -> None:
        super().__init__(floors, descending)
        self._database, self._key = database, key
        ends = [*(floor - 1 for floor in floors[1:]), "+inf"]
        self._ranges = {floor: (floor, end) for floor, end in zip(floors, ends, strict=True)}
        counts = database.send(("ZCOUNT", key, *scores) for scores in self._ranges.values())
        self.sizes = dict(zip(floors, counts, strict=True))
        in_order = sorted(floors, reverse=descending)
        ranks = accumulate((self.sizes[run] for run in in_order), initial=0)
        self._first_ranks = dict(zip(in_order, ranks, strict=False))

    def _read(self, spans: Sequence[_Span]) -> list[Entry]:
        replies = self._database.send(starmap(self._command, spans))
        return [
            entry
            for (run, _, _), reply in zip(spans, replies, strict=True)
            for key, score in zip(reply[::2], reply[1::2], strict=True)
            if (entry := self._entry(key, int(float(score)))).run == run
        ]

    def _command(self, run: int, start: int, stop: int) -> tuple[object, ...]:
        name, way = ("ZREVRANGE", -1) if self._descending else ("ZRANGE", 1)
        # By score, a write to another run shifts nothing, but Redis may walk past each skipped row.
        if start <= PAGE:
            limit = "LIMIT", start, stop - start
            return f"{name}BYSCORE", self._key, *self._ranges[run][::way], "WITHSCORES", *limit
        first = self._first_ranks[run]
        return name, self._key, first + start, first + stop - 1, "WITHSCORES"
