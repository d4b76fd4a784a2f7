"""A limit on JSON's nesting. The parser's own depends on the Python version and on the caller."""

from itertools import accumulate

MAX_NESTING = 500

_BRACKET, _BRACE = b"[{"
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OTHERS = bytes(set(range(256)) - set(b'[{]}"'))


def too_deep(json: bytes) -> bool:
    """Takes time in proportion to the length, and two byte searches for a flat object."""
    if len(json) <= MAX_NESTING or (_BRACKET not in json and _BRACE not in json[1:]):
        return False
    if json.count(b"[") + json.count(b"{") <= MAX_NESTING:
        return False
    marks = json.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_STEPS, _OTHERS)
    outside_strings = b"".join(marks.split(b'"')[::2])
    return MAX_NESTING + 1 in accumulate(memoryview(outside_strings).cast("b"))
