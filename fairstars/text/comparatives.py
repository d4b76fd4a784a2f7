"""Find comparatives as NLTK's tagger would (JJR, RBR), at a thousandth of its cost.

Only "more", "less", "worse" and words in -er are considered. A linear model of the word and its
neighbours, distilled from the tagger by `offline.training.comparatives`, decides each.
"""

from pathlib import Path

import numpy as np

from fairstars.text.compiled import step
from fairstars.text.roles import COMPARATIVE
from fairstars.text.tokens import Tokens, start_of

WEIGHTS_FILE = Path(__file__).with_name("comparatives.npy")
SLOT_BITS = 16
CUES = 14

_WEIGHTS = np.load(WEIGHTS_FILE)
_MIX = np.uint64(0x9E3779B97F4A7C15)


@step
def is_candidate(text: np.ndarray, tokens: Tokens, token: int, roles: int) -> bool:
    end = tokens.ends[np.uint64(token)]
    ending = (text[np.uint64(max(end - 2, 0))] | 0x20) << 8 | text[np.uint64(end - 1)] | 0x20
    return (ending == ord("e") << 8 | ord("r")) | (roles & COMPARATIVE != 0)


@step
def is_comparative(text: np.ndarray, tokens: Tokens, count: int, token: int) -> bool:
    score = 0
    for cue, value in enumerate(cues(text, tokens, count, token)):
        score += _WEIGHTS[cue_slot(cue, value)]
    return score > 0


@step
def cue_slot(cue: int, value: np.uint64) -> np.uint64:
    return (value * _MIX + np.uint64(cue)) * _MIX >> np.uint64(64 - SLOT_BITS)


@step
def cues(text: np.ndarray, tokens: Tokens, count: int, token: int) -> tuple[np.uint64, ...]:
    """What the tagger itself looks at. Earlier words stand in for their tags."""
    word, start = tokens.hashes[token], start_of(text, tokens, token)
    before, after = _hash(tokens, count, token - 1), _hash(tokens, count, token + 1)
    earlier = _hash(tokens, count, token - 2)
    case = np.uint64(text[start] & 0x20 | (text[tokens.ends[token] - 1] & 0x20) << 1)
    return (
        case,
        word,
        word + case,
        np.uint64(text[start]),
        _ending(text, tokens, count, token),
        before,
        before + case,
        before * _MIX + word,
        _ending(text, tokens, count, token - 1),
        earlier,
        after,
        after * _MIX + word,
        _ending(text, tokens, count, token + 1),
        _hash(tokens, count, token + 2),
    )


@step
def _hash(tokens: Tokens, count: int, token: int) -> np.uint64:
    return tokens.hashes[token] if 0 <= token < count else np.uint64(0)


@step
def _ending(text: np.ndarray, tokens: Tokens, count: int, token: int) -> np.uint64:
    """The last three bytes of a token, or fewer if it is shorter."""
    ending = 0
    if 0 <= token < count:
        for i in range(max(tokens.ends[token] - 3, 0), tokens.ends[token]):
            ending = (ending << 8 | text[i] | 0x20) * (text[i] != ord(" "))
    return np.uint64(ending)
