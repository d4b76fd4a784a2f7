"""Whether a row is published: by --where, or by a column that plainly says so."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from fairstars.errors import InvalidEvent
from fairstars.mapping.names import plain
from fairstars.mapping.values import word_of

_Kind = Literal["status", "shown", "hidden"]
_NAMES: dict[_Kind, str] = {
    "status": "(moderation|publish|publishing|publication|approval|post)?(status|state)(id|code)?"
    "|visibility|moderation|curated",
    "shown": "published|approved|visible|public|active|enabled|validated?",
    "hidden": "hidden|spam|rejected|removed|unpublished|draft|pending|trashed",
}
_SHOWN = "published publish approved accepted live visible public active enabled ok true"
_HIDDEN = (
    "unpublished unapproved disapproved pending hold draft spam trash trashed post-trashed "
    "rejected declined hidden private deleted removed inactive disabled false"
)
_PUBLISHED = dict.fromkeys(_SHOWN.split(), True) | dict.fromkeys(_HIDDEN.split(), False)


class UnclearStatus(InvalidEvent):
    """A column looks like a status, and only the user can say what it means."""


class Condition(NamedTuple):
    column: str
    test: frozenset[str] | _Kind

    def holds(self, value: Any) -> bool | None:
        """None if the row does not say."""
        word, test = word_of(value), self.test
        if isinstance(test, frozenset):
            return word in test
        if test == "hidden":
            return word in ("", "false") or (word != "true" and self._known("", value))
        if not word:
            return None
        if test == "status" and plain(self.column) == "state" and str(value)[0].isupper():
            return _PUBLISHED.get(word, True)  # It may be a place.
        # In a status, 0 and 1 are codes, which each site deals out in its own way.
        if test == "status" and str(value).strip()[0] in "01":
            return self._known("", value)
        return (test == "shown" and len(word) > 7 and word[0].isdigit()) or self._known(word, value)

    def _known(self, word: str, value: Any) -> bool:
        if word not in _PUBLISHED:
            raise UnclearStatus(
                f"{self.column!r} looks like a status, and it is unclear whether {value!r:.40} is "
                f"published: pass --where '{self.column}=VALUE' with the values that count, or "
                f"--where '{self.column}=*' to count every row"
            )
        return _PUBLISHED[word]


def conditions(
    names: Iterable[str], columns: dict[str, str], where: dict[str, list[str]]
) -> list[Condition]:
    """What a row with these columns must meet. One of `where` that it lacks keeps its name."""
    asked = {plain(name): (name, values) for name, values in where.items()}
    found = []
    for name in names:
        if (key := plain(name)) in asked:
            asked[key] = name, asked[key][1]
        elif name not in columns.values() and (kind := _kind(key)):
            found.append(Condition(name, kind))
    given = [(name, values) for name, values in asked.values() if "*" not in values]
    return [Condition(name, frozenset(map(word_of, values))) for name, values in given] + found


def _kind(name: str) -> _Kind | None:
    prefixed = "(is|reviews?|comment)?({})".format
    return next(
        (kind for kind, names in _NAMES.items() if re.fullmatch(prefixed(names), name)), None
    )
