"""The training reviews in memory: distinct, within a size limit, and split into folds by user."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import islice

import numpy as np

from fairstars.events import Review
from fairstars.ratings import written_at
from fairstars.text.batch import Batch, encode, pack, size
from fairstars.text.compiled import kernel
from fairstars.text.scan import buffers_for, scan_text
from offline.metrics import MIN_VOTES
from offline.training.lots import deal

FOLDS = 5
MAX_REVIEWS = 1_000_000
# Memory follows the text, so a sample may hold this many bytes for each review of its limit.
BYTES_PER_REVIEW = 900
_CHUNK = 5000


@dataclass(frozen=True)
class Corpus:
    """One array for each field, with an entry for each review, in the order of `keys`."""

    texts: np.ndarray  # of bytes objects
    keys: np.ndarray
    users: np.ndarray  # hashes; an anonymous review is a user of its own
    businesses: np.ndarray  # hashes
    written: np.ndarray
    stars: np.ndarray
    helpful_votes: np.ndarray
    total_votes: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: np.ndarray) -> "Corpus":
        return Corpus(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def batches(self) -> Iterator[tuple[slice, Batch]]:
        for first in range(0, len(self), _CHUNK):
            rows = slice(first, first + _CHUNK)
            yield rows, pack(self.texts[rows].tolist())

    @property
    def voted(self) -> np.ndarray:
        return self.total_votes >= MIN_VOTES

    @property
    def ratios(self) -> np.ndarray:
        return self.helpful_votes / np.maximum(self.total_votes, 1)

    def folds(self, seed: int) -> np.ndarray:
        """Each review's fold, by user."""
        return deal(self.users, FOLDS, seed)


@dataclass
class Tally:
    """What became of the reviews that were read."""

    read: int = 0
    without_words: int = 0
    duplicates: int = 0
    beyond_limit: int = 0
    unreadable: int = 0

    def __str__(self) -> str:
        dropped = {
            "with no words": self.without_words,
            "with a duplicate text": self.duplicates,
            "beyond the sample's limit": self.beyond_limit,
            "in another language than the rest": self.unreadable,
        }
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
        return f"read {self.read:,}" + (f"; left out {reasons}" if reasons else "")


def gather(reviews: Iterable[Review], limit: int = MAX_REVIEWS) -> tuple[Corpus, Tally]:
    """Keep the first review of each text. Over the limit, keep the texts of lowest hash.

    That is a uniform sample, which needs one pass and does not depend on the order of the input.
    """
    tally, stream = Tally(), iter(reviews)
    parts, pending = [_read_chunk([])[0]], 0
    highest = np.uint64(2**64 - 1)
    while chunk := list(islice(stream, _CHUNK)):
        part, worded = _read_chunk(chunk)
        wanted = worded & (part.keys <= highest)
        tally.read += len(chunk)
        tally.without_words += int((~worded).sum())
        tally.beyond_limit += int((worded & ~wanted).sum())
        parts.append(part[wanted])
        pending += sum(map(len, parts[-1].texts)) + 200 * len(parts[-1])
        if pending > limit * BYTES_PER_REVIEW // 4:
            sample, full = _merge(parts, limit, tally)
            parts, pending = [sample], 0
            highest = sample.keys[-1] if full else highest
    return _merge(parts, limit, tally)[0], tally


def _merge(parts: list[Corpus], limit: int, tally: Tally) -> tuple[Corpus, bool]:
    columns = ([getattr(part, field.name) for part in parts] for field in fields(Corpus))
    joined = Corpus(*map(np.concatenate, columns))
    distinct = joined[np.unique(joined.keys, return_index=True)[1]]
    sizes = np.cumsum(np.fromiter(map(len, distinct.texts), np.int64, len(distinct)))
    kept = min(limit, int(np.searchsorted(sizes, limit * BYTES_PER_REVIEW)) + 1, len(distinct))
    tally.duplicates += len(joined) - len(distinct)
    tally.beyond_limit += len(distinct) - kept
    return distinct[np.arange(kept)], kept < len(distinct)


def _read_chunk(reviews: list[Review]) -> tuple[Corpus, np.ndarray]:
    texts = encode([review.text for review in reviews])
    keys, worded = _keys_of(pack(texts))
    names = encode([review.user_id for review in reviews])
    users = [zlib.crc32(name) if name else key for name, key in zip(names, keys, strict=True)]
    corpus = Corpus(
        np.array(texts, object),
        keys,
        np.array(users, np.uint64),
        np.array([*map(zlib.crc32, encode([review.business_id for review in reviews]))], np.uint32),
        np.array([written_at(review) for review in reviews], np.int64),
        np.array([review.stars for review in reviews], np.float64),
        np.array([review.helpful_votes or 0 for review in reviews], np.int64),
        np.array([review.total_votes or 0 for review in reviews], np.int64),
    )
    return corpus, worded


@kernel
def _keys_of(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    keys, worded = np.empty(size(batch), np.uint64), np.empty(size(batch), np.bool_)
    buffers = buffers_for(batch)
    for i in range(size(batch)):
        scan = scan_text(batch, i, buffers)
        keys[i], worded[i] = scan.key, scan.measures.words + scan.measures.emoji > 0
    return keys, worded
