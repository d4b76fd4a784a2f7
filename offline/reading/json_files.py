"""JSON lines, Amazon's Python-literal lines, and JSON documents that hold a list of reviews."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import ijson
import msgspec

from fairstars.errors import FairstarsError, InvalidEvent
from fairstars.events import TOO_DEEP, Review, decode_event
from fairstars.nesting import too_deep
from offline.reading.columns import Columns
from offline.reading.records import Records, from_objects
from offline.reading.report import Report
from offline.reading.text import MAX_LINE_CHARACTERS, Text

# Lines that must show no other column names before a file is taken to be in the event format.
_PROBATION = 100
_LIST_OF_REVIEWS = re.compile(r"(?i)(.*\.)?(reviews|data|items|results|records|rows|entry)\.item")
_WHOLE_OBJECT = re.compile(r"(?m)^\{.*\}[ \t]*$")
_NAN = re.compile(r'(?<!\\)": NaN')
_BEGUN_NAN = ("\\", '"', '":', '": ', '": N', '": Na')
_decode = msgspec.json.Decoder().decode


def is_json(head: str) -> bool:
    return bool(re.match(r"\s*(\{|\[\s*[{\]])", head)) or any(
        _WHOLE_OBJECT.match(line) for line in head.split("\n", 2)[1:2]
    )


def read_json(text: Text, columns: Columns, report: Report) -> Records:
    head, columns.is_json = text.head.lstrip(), True
    if re.match(r"\[\s*[{\]]", head):
        objects = _document(text, "item", report)
    elif path := _wrapped_list(head, columns):
        objects = _document(text, path, report)
    elif re.match(r"\{[ \t]*\n", head) and not _WHOLE_OBJECT.search(head):
        objects = _document(text, "", report)
    else:
        objects = _lines(text, columns, report)
    return from_objects(objects, columns)


def _wrapped_list(head: str, columns: Columns) -> str | None:
    """Where the reviews are in a document such as {"reviews": [...]}."""
    with suppress(ijson.JSONError, ValueError):
        for path, event, key in ijson.parse(head.encode()):
            listed = event == "map_key" and _LIST_OF_REVIEWS.fullmatch(path)
            if listed and columns.meaning(key) == "stars":
                return str(path)
    return None


def _lines(text: Text, columns: Columns, report: Report) -> Records:
    direct, keys = False, 0
    for number, line in enumerate(text.lines(), 1):
        if direct:
            try:
                event = decode_event(line.encode())
            except InvalidEvent:
                pass  # The long way may mend it, and else says what is wrong.
            else:
                # Without text, the line may hold it under a name that has not come up yet, and
                # with more keys than any before, a status.
                if isinstance(event, Review) and event.text and line.count('":') <= keys:
                    yield number, event
                    continue
        if line.isspace():
            continue
        if too_deep(line.encode()):
            report.skip(number, TOO_DEEP)
            continue
        try:
            record = _decode(line)
        except (msgspec.DecodeError, RecursionError):
            record = _loosely(line.strip().lstrip("\ufeff").rstrip(","))
        if isinstance(record, dict):
            yield number, record
            keys = max(keys, len(record))
            direct = number >= _PROBATION and columns.are_fields
        else:
            report.skip(number, "not a JSON object")


def _loosely(line: str) -> Any:
    """Read what Python writes and JSON forbids: NaN, half an emoji, or a dictionary's repr."""
    for parse in (json.JSONDecoder(strict=False).decode, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # Through JSON again, for string keys and for text that UTF-8 can hold.
            return json.loads(json.dumps(parse(line), ensure_ascii=False).encode(errors="replace"))
    return None


def _document(text: Text, path: str, report: Report) -> Records:
    report.unit = "item"
    source = _Utf8(text.chunks())
    number = 0
    try:
        for number, item in enumerate(ijson.items(source, path, multiple_values=True), 1):
            source.since_item = 0
            if isinstance(item, dict):
                yield number, item
            else:
                report.skip(number, "not a JSON object")
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        problem = str(error).partition("\n")[0]
        raise FairstarsError(f"the JSON breaks after item {number:,}: {problem:.100}") from None


class _Utf8:
    """Feeds ijson, which takes bytes, has no size limit, and refuses the NaN that Python writes."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self.since_item = 0

    def read(self, size: int) -> bytes:
        if self.since_item > MAX_LINE_CHARACTERS:
            raise FairstarsError("an item of the JSON is longer than the limit of 16 MiB")
        chunk = next(self._chunks, "") if size else ""
        # A chunk must not end inside the pattern.
        while chunk.endswith(_BEGUN_NAN) and len(chunk) < MAX_LINE_CHARACTERS:
            if not (more := next(self._chunks, "")):
                break
            chunk += more
        self.since_item += len(chunk)
        if "NaN" in chunk:
            chunk = _NAN.sub('": null', chunk)
        return chunk.encode()
