"""SNAP's 2013 text files: a block of `group/name: value` lines for each review."""

import re

from fairstars.events import MAX_EVENT_BYTES
from offline.reading.columns import Columns
from offline.reading.records import Record, Records, from_objects
from offline.reading.text import Text

_GROUPS = ("product/", "review/")


def is_snap(head: str) -> bool:
    return bool(re.search(r"(?m)^product/productId: .*\n(.*\n){0,8}review/\w+:", head[:4000]))


def read_snap(text: Text, columns: Columns) -> Records:
    return from_objects(_blocks(text), columns)


def _blocks(text: Text) -> Records:
    block: Record = {}
    start, last = 0, ""
    for number, line in enumerate(text.lines(), 1):
        name, colon, value = line.partition(":")
        if colon and name.startswith(_GROUPS) and " " not in name:
            if block and (name == "product/productId" or name in block):
                yield start, block
                block = {}
            if not block:
                start = number
            block[name], last = value.strip(), name
        elif block and not line.isspace() and len(block[last]) <= MAX_EVENT_BYTES:
            # The published files have line breaks inside a few names and texts.
            block[last] += "\n" + line.strip()
    if block:
        yield start, block
