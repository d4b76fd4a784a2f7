"""Decide whether a text is in a language that the model was trained on."""

import numpy as np

from fairstars.text.compiled import step
from fairstars.text.tokens import EMOJI, WORD, Tokens, kind_of

LEXICON_SLOTS = 2**19
# What one word says about its text. The lexicon holds these, by word hash.
COMMON, KNOWN, UNKNOWN, FOREIGN = 3, 1, -2, -10
# A tenth of all words land in some other word's slot. So a slot that one word has to itself holds
# one of these tags, plus five more bits of the word's hash.
TAGS = {COMMON: 96, KNOWN: 64, FOREIGN: -128}
CHECKS, CHECK_SHIFT = 32, 32
# A long text is read without more ado if so many tokens, spread over it, give this much evidence.
_SAMPLE, _PLAINLY = 12, 18


def _verdicts() -> np.ndarray:
    """What a word says, by its slot's byte and its own check."""
    verdicts = np.repeat(np.arange(256).astype(np.int8)[:, None], CHECKS, axis=1)
    for verdict, tag in TAGS.items():
        verdicts[tag % 256 :][:CHECKS] = np.where(np.eye(CHECKS), verdict, UNKNOWN)
    return verdicts


_VERDICTS = _verdicts()


@step
def lexicon_slot(value: np.uint64) -> np.uint64:
    return value & np.uint64(LEXICON_SLOTS - 1)


@step
def check_of(value: np.uint64) -> np.uint64:
    return value >> np.uint64(CHECK_SHIFT) & np.uint64(CHECKS - 1)


@step
def is_lettered_word(text: np.ndarray, tokens: Tokens, token: int) -> bool:
    """Numbers belong to every language."""
    last = text[np.uint64(tokens.ends[np.uint64(token)] - 1)]
    return (kind_of(text, tokens, token) == WORD) & (last > ord("9"))


@step
def is_readable(lexicon: np.ndarray, text: np.ndarray, tokens: Tokens, count: int) -> bool:
    """Emoji belong to every language too, so they decide only where no word does."""
    if count >= 2 * _SAMPLE:
        evidence, tagged = _evidence(lexicon, text, tokens, count, count // _SAMPLE)
        # A format 1 lexicon has no tags, and weighs every word.
        if tagged and evidence >= _PLAINLY:
            return True
    evidence, _ = _evidence(lexicon, text, tokens, count, 1)
    return evidence > 0 if evidence else _has_emoji(text, tokens, count)


@step
def _evidence(
    lexicon: np.ndarray, text: np.ndarray, tokens: Tokens, count: int, stride: int
) -> tuple[int, bool]:
    """What every `stride`th token says, and whether one had a tag."""
    evidence, tagged = 0, False
    for i in range(0, count, stride):
        value = tokens.hashes[np.uint64(i)]
        entry = lexicon[lexicon_slot(value)]
        evidence += _VERDICTS[np.uint8(entry), check_of(value)] * is_lettered_word(text, tokens, i)
        tagged |= entry > COMMON
    return evidence, tagged


@step
def _has_emoji(text: np.ndarray, tokens: Tokens, count: int) -> bool:
    found = False
    for i in range(count):
        found |= kind_of(text, tokens, i) == EMOJI
    return found
