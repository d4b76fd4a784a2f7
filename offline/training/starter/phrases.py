"""Expand the patterns of phrases.toml into short texts with stars."""

import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

_SOURCE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_LISTS = {name: [*map(str.strip, words.split(","))] for name, words in _SOURCE["words"].items()}
_SLOT, _CHOICE = re.compile(r"\{(\w+)\}"), re.compile(r"\(([^()]*)\)")
_DRAWS = 10  # for each entry of a pattern's longest list or choice


def phrases(chance: random.Random) -> Iterator[tuple[str, float]]:
    for stars, patterns in _SOURCE["stars"].items():
        for pattern in patterns.splitlines():
            sizes = [len(_LISTS[name]) for name in _SLOT.findall(pattern)]
            sizes += [4 * choices.count("|") for choices in _CHOICE.findall(pattern)]
            for _ in range(_DRAWS * max(sizes)):
                yield _draw(pattern, chance), float(stars)


def _draw(pattern: str, chance: random.Random) -> str:
    text = _CHOICE.sub(lambda found: chance.choice(found[1].split("|")), pattern)
    text = _SLOT.sub(lambda found: chance.choice(_LISTS[found[1]]), text)
    return " ".join(text.split())
