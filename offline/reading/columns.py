"""Work out which of a file's columns holds each field of a review."""

from collections.abc import Iterable, Sequence

from fairstars.errors import FairstarsError
from fairstars.mapping import Mapping
from fairstars.mapping.names import DISPLAY_NAMES, MEANINGS, candidates, plain
from fairstars.mapping.statuses import Condition, conditions
from offline.reading.options import ReadOptions
from offline.reading.report import Report

HEADER_ROWS = 30
_NAMES_SHOWN = 50


class Columns:
    """The mapping from fields to columns. JSON reveals its columns bit by bit, so it can grow."""

    def __init__(self, options: ReadOptions, report: Report, *, need_business: bool) -> None:
        mapping = Mapping(dict(options.columns), dict(options.where), options.scale)
        self._chosen, self._where = mapping.columns, mapping.where
        self._plain = not (mapping or options.business)
        if options.business is not None:
            self._chosen["business_id"] = ""
        self._asked = {plain(name) for name in self._chosen.values()} - {""}
        self._required = ["stars"] + ["business_id"] * (need_business and not options.business)
        self._report = report
        self._confirmed = False
        self.found: list[str] = []
        self.mapping: dict[str, str] = {}
        # Whether the file is in the event format, and the user has changed nothing.
        self.are_fields = self.is_json = False
        self.conditions: list[Condition] = []
        self.spare_businesses: list[str] = []  # for rows in which the business's column is empty

    def is_chosen(self, field: str) -> bool:
        return field in self._chosen

    def used(self) -> list[str]:
        tested = [condition.column for condition in self.conditions]
        return list(dict.fromkeys([*self.mapping.values(), *tested, *self.spare_businesses]))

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
        ranked = candidates(self.found, self._chosen)
        added = {
            field: self._only(field, groups[0])
            for field, groups in ranked.items()
            if field not in self.mapping
        }
        self.spare_businesses = [
            name for group in ranked.get("business_id", [])[1:] for name in group
        ]
        self.conditions = conditions(self.found, self.mapping | added, self._where)
        if added:
            # A new dictionary, so that whoever holds the old one can tell.
            self.mapping = self.mapping | added
            if self._confirmed:
                self._report.say(f"more columns: {_shown(added)}")
        same = all(field == name for field, name in self.mapping.items())
        self.are_fields = (
            same and "review_id" in self.mapping and self._plain and not self.conditions
        )

    def missing(self) -> list[str]:
        """The fields that the file needs and has not shown yet."""
        others = {"deleted", "total_votes"} & self.mapping.keys() and "review_id" in self.mapping
        needed = [field for field, name in self._chosen.items() if name]
        # A file of deletes or vote counts needs no more.
        if (
            not others
            or "stars" in self.mapping
            or ("text" in self.mapping and "deleted" not in self.mapping)
        ):
            needed += self._required
        return [field for field in needed if field not in self.mapping] + [
            each.column
            for each in self.conditions
            if each.column not in self.found and "" not in each.test
        ]

    def confirm(self) -> None:
        """Print the mapping. Raises FairstarsError if a column is missing."""
        for field in self.missing():
            if self._chosen.get(field) or field in self._where:
                raise self.error(f"there is no column {self._chosen.get(field, field)!r}")
            other = ", or pass --business ID if the file is about one" * (field == "business_id")
            raise self.error(f"no column holds {field}: name it with --column {field}=NAME{other}")
        self._confirmed = True
        self._report.say(f"columns: {_shown(self.mapping)}")
        if "stars" in self.mapping and "text" not in self.mapping.keys() | self._chosen.keys():
            hint = "no column holds text: if there is one, name it with --column text=NAME"
            self._report.say(f"warning: {self.error(hint)}")
        names = [name for name in self.found if plain(name) in DISPLAY_NAMES]
        if names and "user_id" not in self.mapping.keys() | self._chosen.keys():
            self._report.say(
                f"people may share a {names[0]!r}, so the reviews count as anonymous; if each "
                f"stands for one reviewer, pass --column 'user_id={names[0]}'"
            )

    def _only(self, field: str, names: list[str]) -> str:
        if len(names) == 1:
            return names[0]
        fix = f"choose with --column {field}=NAME" if len(set(names)) > 1 else "rename one"
        raise self.error(f"{field} could be {' or '.join(map(repr, names))}: {fix}")

    def error(self, problem: str) -> FairstarsError:
        """An error that lists the columns found."""
        names = [f"{name!r:.60}" for name in self.found if name]
        shown = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
        return FairstarsError(f"{problem}. Columns found: {shown or 'none'}")


def _shown(mapping: dict[str, str]) -> str:
    return ", ".join(f"{field}={repr(name)[1:-1]}" for field, name in mapping.items())
