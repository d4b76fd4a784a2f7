"""The English words that the text pass treats specially."""

from string import ascii_lowercase

import numpy as np

from fairstars.text.compiled import step
from fairstars.text.tokens import hash_word

NEGATOR, CONTRAST, ABBREVIATION, COMPARATIVE, MISSPELT, CONJUNCTION = 1, 2, 4, 8, 16, 32

_CONTRACTIONS = (
    "don't doesn't didn't isn't wasn't aren't weren't can't couldn't won't wouldn't shouldn't "
    "hasn't haven't hadn't ain't"
)
# Without its apostrophe, none of these is another word that reviews use.
_SPELLINGS = {
    word.replace("'", ""): word
    for word in f"{_CONTRACTIONS} i'm i've you're they're that's there's what's you'll".split()
}
WORDS = {
    NEGATOR: "not no never nothing nor neither none cannot without hardly barely "
    f"{_CONTRACTIONS} {_CONTRACTIONS.replace(chr(39), '')}",
    CONTRAST: "but however although though yet except",
    ABBREVIATION: "mr mrs ms dr st vs jr mt approx " + " ".join(set(ascii_lowercase) - {"i"}),
    COMPARATIVE: "more less worse",
    CONJUNCTION: "and because plus",
    MISSPELT: " ".join(_SPELLINGS),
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
_RIGHT = np.zeros(_SLOTS, np.uint64)
for _wrong, _right in _SPELLINGS.items():
    _RIGHT[hash_word(_wrong) * int(_MULTIPLIER) % 2**64 >> 52] = hash_word(_right)


@step
def roles_of(value: np.uint64) -> int:
    entry = _TABLE[value * _MULTIPLIER >> np.uint64(52)]
    return np.int64(entry & _ROLE_BITS) * ((entry ^ value) <= _ROLE_BITS)


@step
def respelt(value: np.uint64) -> np.uint64:
    """For the hash of a MISSPELT word, that of the word with its apostrophe."""
    return _RIGHT[value * _MULTIPLIER >> np.uint64(52)]
