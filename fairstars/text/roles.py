"""The English words that the text pass treats specially."""

from string import ascii_lowercase

import numpy as np

from fairstars.text.compiled import step
from fairstars.text.tokens import hash_word

NEGATOR, CONTRAST, ABBREVIATION, COMPARATIVE = 1, 2, 4, 8

_CONTRACTIONS = (
    "don't doesn't didn't isn't wasn't aren't weren't can't couldn't won't wouldn't shouldn't "
    "hasn't haven't hadn't ain't"
)
WORDS = {
    NEGATOR: "not no never nothing nor neither none cannot without hardly barely "
    f"{_CONTRACTIONS} {_CONTRACTIONS.replace(chr(39), '')}",
    CONTRAST: "but however although though yet except",
    ABBREVIATION: "mr mrs ms dr st vs jr mt approx " + " ".join(set(ascii_lowercase) - {"i"}),
    COMPARATIVE: "more less worse",
}
_SLOTS = 4096
_ROLE_BITS = np.uint64(0xFF)


def _table() -> tuple[np.ndarray, np.uint64]:
    """Each word's hash with its roles in the low byte, and a multiplier with no collisions."""
    roles: dict[int, int] = {}
    for role, words in WORDS.items():
        for value in map(hash_word, words.split()):
            roles[value] = roles.get(value, 0) | role
    hashes = np.array(list(roles), np.uint64)
    multiplier = np.uint64(1)
    while len(set(slots := (hashes * multiplier >> np.uint64(52)).tolist())) < len(hashes):
        multiplier += np.uint64(2)
    table = np.zeros(_SLOTS, np.uint64)
    table[slots] = hashes & ~_ROLE_BITS | np.array(list(roles.values()), np.uint64)
    return table, multiplier


_TABLE, _MULTIPLIER = _table()


@step
def roles_of(value: np.uint64) -> int:
    entry = _TABLE[value * _MULTIPLIER >> np.uint64(52)]
    return np.int64(entry & _ROLE_BITS) * ((entry ^ value) <= _ROLE_BITS)
