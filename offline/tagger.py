"""NLTK's perceptron tagger, whose tags JJR and RBR define a comparative.

The first of these that works is used: NLTK's published weights, if installed; the stand-in from
an earlier run; the published weights, downloaded; a new stand-in. The stand-in is the same
tagger, trained on the MASC corpus (Ide et al., American National Corpus) from conda-forge. That
package holds published weights too, but as a pickle, and loading a pickle runs its code.
"""

import asyncio
import json
import os
import random
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import nltk
from nltk.tag import PerceptronTagger, str2tuple
from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
from platformdirs import user_cache_path

from fairstars.errors import FairstarsError

COMPARATIVE_TAGS = frozenset({"JJR", "RBR"})
PUBLISHED = "NLTK's perceptron tagger, with its published weights"
STAND_IN = "NLTK's perceptron tagger, trained on MASC in place of its published weights"

_RESOURCE = "averaged_perceptron_tagger_eng"
_PACKAGE = "linux-64/nltk_data-2022.05.27-ha770c72_0.tar.bz2"
# The package lists its files roughly by size. Stopping after MASC's shorter texts spares
# unpacking the other 3 GB.
_LARGEST_TEXT = 64_000
_TEXTS = 376
_MASC = re.compile(r".*/masc_tagged/(spoken|written)/.*\.txt")

Tagged = list[tuple[str, str]]

# Untrained, Punkt knows no abbreviations, but it needs no data files either.
_sentences = PunktSentenceTokenizer().tokenize
_tokens = NLTKWordTokenizer().tokenize


@dataclass(frozen=True)
class Tagger:
    """A trained tagger, and where its weights came from, in words for the user."""

    perceptron: PerceptronTagger
    origin: str

    def tag(self, text: str) -> Tagged:
        """Each token of a text, punctuation included, with its Penn Treebank tag."""
        return [pair for part in _sentences(text) for pair in self.perceptron.tag(_tokens(part))]

    def comparatives(self, text: str) -> int:
        return sum(tag in COMPARATIVE_TAGS for _, tag in self.tag(text))


def load_tagger(cache: Path | None = None) -> Tagger:
    """The best tagger within reach. A first call may download and train. Raises FairstarsError."""
    saved = (cache or user_cache_path("fairstars")) / "tagger-masc.json"
    with suppress(LookupError):
        return Tagger(PerceptronTagger(), PUBLISHED)
    # A missing or damaged file is made again below.
    with suppress(OSError, ValueError, TypeError):
        return Tagger(PerceptronTagger.decode_json_obj(json.loads(saved.read_bytes())), STAND_IN)
    try:
        nltk.download(_RESOURCE, quiet=True, raise_on_error=True)
        return Tagger(PerceptronTagger(), PUBLISHED)
    except (ValueError, OSError, LookupError) as error:
        refusal = error
    print(
        "NLTK's tagger cannot be downloaded, so it is trained once on the MASC corpus from "
        "conda-forge: a 500 MB download and about two minutes.",
        file=sys.stderr,
    )
    try:
        sentences = fetch_masc()
    except Exception as error:  # py-rattler's errors share no base class
        raise FairstarsError(
            f"no part-of-speech tagger: NLTK's download failed ({refusal}), and so did "
            f"conda-forge's ({error}). Run `python -m nltk.downloader {_RESOURCE}` on a "
            "connected machine, and point NLTK_DATA at a copy of its nltk_data folder"
        ) from None
    perceptron = train_perceptron(sentences)
    _save(perceptron, saved)
    return Tagger(perceptron, STAND_IN)


def train_perceptron(sentences: Iterable[Tagged]) -> PerceptronTagger:
    """Train NLTK's tagger, with the same result on every run."""
    perceptron = PerceptronTagger(load=False)
    # NLTK shuffles with the global generator.
    state = random.getstate()
    random.seed(0)
    try:
        perceptron.train(sentences, nr_iter=4)
    finally:
        random.setstate(state)
    return perceptron


def fetch_masc() -> list[Tagged]:
    """MASC's tagged sentences, from conda-forge's copy of NLTK's data."""
    texts = asyncio.run(_masc_texts())
    lines = (line.split() for name in sorted(texts) for line in texts[name].splitlines())
    tagged = ([str2tuple(token, "_") for token in line] for line in lines)
    sentences = [pairs for pairs in tagged if pairs and all(word and tag for word, tag in pairs)]
    if not sentences:
        raise FairstarsError("the package holds no MASC corpus")
    return sentences


async def _masc_texts() -> dict[str, str]:
    from rattler import Channel, Client
    from rattler.package_streaming import PackageArchive

    archive = await PackageArchive.from_url(Client(), Channel("conda-forge").base_url + _PACKAGE)
    texts = {}
    async for entry in archive.stream():
        if entry.size <= _LARGEST_TEXT and _MASC.fullmatch(entry.name):
            texts[entry.name] = (await entry.read()).decode(errors="replace")
            if len(texts) == _TEXTS:
                break
    return texts


def _save(perceptron: PerceptronTagger, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(perceptron.encode_json_obj()))
        partial.replace(path)
    except OSError as error:
        print(f"The tagger was not kept for next time: {error}", file=sys.stderr)
