"""What every format yields, and the two ways to get there: from a table, or from objects."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from fairstars.errors import FairstarsError
from fairstars.events import Review
from fairstars.mapping.rows import flattened
from fairstars.mapping.values import Unreadable, id_in_cell
from offline.reading.columns import Columns
from offline.reading.report import Report

Record = dict[str, Any]
# Each with its line or row number. A line in the event format may come already checked.
Records = Iterator[tuple[int, Record | Review]]

_ROWS_TO_FIND_COLUMNS = 1000
_MOST_KEYS = 500


def from_table(
    header: Sequence[str], rows: Iterable[tuple[int, list[str]]], columns: Columns, report: Report
) -> Records:
    """Name the cells of each row that is not empty."""
    names = [name.strip() for name in header]
    columns.learn(names)
    columns.confirm()
    width = len(names)
    named = max(place for place, name in enumerate(names, 1) if name)
    places = [(name, names.index(name)) for name in columns.used() if name in names]
    ids = [name for field, name in columns.mapping.items() if field.endswith("_id")]
    for number, cells in rows:
        if not any(cells):
            continue
        if len(cells) != width:
            if len(cells) < named and not "".join(cells).strip():
                continue
            if any(cells[width:]):
                report.skip(number, "more cells than the header has")
                continue
            if len(cells) < named:
                report.doubt(number, "fewer cells than the header has; the last are taken as empty")
            cells = cells + [""] * (width - len(cells))
        record = {name: cells[place] for name, place in places}
        try:
            for name in ids:
                record[name] = id_in_cell(record[name])
        except Unreadable as fault:
            report.skip(number, *fault.args)
        else:
            yield number, record


def from_objects(objects: Records, columns: Columns) -> Records:
    """Learn the columns from the keys, holding back the first objects until none is missing."""
    learning = _learning(objects, columns)
    held = []
    for item in learning:
        held.append(item)
        if not columns.missing() or len(held) == _ROWS_TO_FIND_COLUMNS:
            break
    if held:
        columns.confirm()
    return chain(held, learning)


def _learning(objects: Records, columns: Columns) -> Records:
    seen: set[str] = set()
    for number, record in objects:
        if isinstance(record, dict):
            if dict in map(type, record.values()):
                record = flattened(record)
            # A null may yet turn out to be an object, so it names no column.
            if not seen.issuperset(record) and (
                new := [key for key in record if key not in seen and record[key] not in (None, [])]
            ):
                # Keys may be data, such as a product's options, and then never stop coming.
                if len(seen) > _MOST_KEYS:
                    new = [key for key in new if columns.meaning(key)]
                if new:
                    seen.update(new)
                    columns.learn(new)
                    _refuse_nested(record, new, columns)
        yield number, record


def _refuse_nested(record: Record, new: list[str], columns: Columns) -> None:
    """A business with a list of its reviews, and its own mean, would pass for one review."""
    for key in new if "text" not in columns.mapping else ():
        inner = record[key][0] if type(record[key]) is list else None
        if type(inner) is dict and {"stars", "text"} <= set(map(columns.meaning, flattened(inner))):
            raise FairstarsError(
                f"each item holds a list of reviews, {key!r}: give each review a line of its own, "
                f"with its business's id, as `jq -c '.[] | .{key}[] + {{business_id: .ID}}'` does"
            )
