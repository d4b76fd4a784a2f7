"""Work out which of a file's columns holds each field of a review."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fairstars.errors import FairstarsError
from offline.reading.names import MEANINGS, NAMES, plain
from offline.reading.options import ReadOptions
from offline.reading.report import Report

HEADER_ROWS = 30
_NAMES_SHOWN = 50


class Columns:
    """The mapping from fields to columns. JSON reveals its columns bit by bit, so it can grow."""

    def __init__(self, options: ReadOptions, report: Report, *, need_business: bool) -> None:
        if unknown := options.columns.keys() - NAMES.keys():
            raise FairstarsError(
                f"--column: there is no field {min(unknown)!r}; the fields are {', '.join(NAMES)}"
            )
        self._chosen = dict(options.columns)
        if options.business is not None:
            self._chosen["business_id"] = ""
        self._asked = {plain(name) for name in self._chosen.values()} - {""}
        self._required = ["stars"] + ["business_id"] * (need_business and not options.business)
        self._report = report
        self._confirmed = False
        self.found: list[str] = []
        self.mapping: dict[str, str] = {}
        # Whether the file is in the event format, and the user has changed nothing.
        self.are_fields = False

    def meaning(self, name: str) -> str | None:
        """The field that a name could stand for."""
        if self._asked and plain(name) in self._asked:
            return next(f for f, chosen in self._chosen.items() if plain(chosen) == plain(name))
        return MEANINGS.get(plain(name), (None,))[0]

    def likeness(self, cells: Sequence[str]) -> tuple[int, int]:
        """Sorts rows by how much they look like a header."""
        fields = {self.meaning(cell) for cell in cells if len(cell) < 200} - {None}
        # Where no name is known, the header is the first row of several cells.
        return len(fields), min(3, sum(bool(cell.strip()) for cell in cells))

    def learn(self, names: Iterable[str]) -> None:
        """Take note of more columns. A field keeps the column that it already has."""
        self.found += names
        added = {
            field: self._only(field, candidates)
            for field, candidates in self._candidates().items()
            if field not in self.mapping
        }
        if added:
            # A new dictionary, so that whoever holds the old one can tell.
            self.mapping = self.mapping | added
            same = all(field == name for field, name in self.mapping.items())
            self.are_fields = same and "review_id" in self.mapping and not self._chosen
            if self._confirmed:
                self._report.say(f"more columns: {_shown(added)}")

    def missing(self) -> list[str]:
        """The fields that the file needs and has not shown yet."""
        only_deletes = {"deleted", "review_id"} <= self.mapping.keys()
        needed = [field for field, name in self._chosen.items() if name]
        if not only_deletes or "stars" in self.mapping:
            needed += self._required
        return [field for field in needed if field not in self.mapping]

    def confirm(self) -> None:
        """Print the mapping. Raises FairstarsError if a column is missing."""
        for field in self.missing():
            if self._chosen.get(field):
                raise self.error(f"there is no column {self._chosen[field]!r}")
            other = ", or pass --business ID if the file is about one" * (field == "business_id")
            raise self.error(f"no column holds {field}: name it with --column {field}=NAME{other}")
        self._confirmed = True
        self._report.say(f"columns: {_shown(self.mapping)}")
        if "stars" in self.mapping and "text" not in self.mapping.keys() | self._chosen.keys():
            hint = "no column holds text: if there is one, name it with --column text=NAME"
            self._report.say(f"warning: {self.error(hint)}")

    def _candidates(self) -> dict[str, list[str]]:
        ranked: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name in self.found:
            field, rank = MEANINGS.get(plain(name), (None, 0))
            if field and field not in self._chosen and plain(name) not in self._asked:
                ranked[field][rank].append(name)
        best = {field: ranks[min(ranks)] for field, ranks in ranked.items()}
        # In Kaggle's Books_rating, `Id` is the book.
        if best.get("review_id") == ["Id"] and "review/helpfulness" in self.found:
            book = best.pop("review_id")
            if "business_id" not in self._chosen:
                best.setdefault("business_id", book)
        for field, chosen in self._chosen.items():
            exact = [name for name in self.found if name == chosen]
            if chosen and (near := exact or [n for n in self.found if plain(n) == plain(chosen)]):
                best[field] = near
        return {field: best[field] for field in NAMES if field in best}

    def _only(self, field: str, candidates: list[str]) -> str:
        if len(candidates) == 1:
            return candidates[0]
        fix = f"choose with --column {field}=NAME" if len(set(candidates)) > 1 else "rename one"
        raise self.error(f"{field} could be {' or '.join(map(repr, candidates))}: {fix}")

    def error(self, problem: str) -> FairstarsError:
        """An error that lists the columns found."""
        names = [f"{name!r:.60}" for name in self.found if name]
        shown = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
        return FairstarsError(f"{problem}. Columns found: {shown or 'none'}")


def _shown(mapping: dict[str, str]) -> str:
    return ", ".join(f"{field}={repr(name)[1:-1]}" for field, name in mapping.items())
