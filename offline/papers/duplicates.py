"""Tell repeated texts from first copies."""

from collections.abc import Sequence

import numpy as np

from fairstars.events import Review


def first_copies(reviews: Sequence[Review]) -> np.ndarray:
    """For each review, the position of the first with its text, case and spacing aside."""
    firsts: dict[str, int] = {}
    texts = (" ".join((review.text or "").casefold().split()) for review in reviews)
    return np.array([firsts.setdefault(text, i) for i, text in enumerate(texts)], int)


def distinct(firsts: np.ndarray) -> np.ndarray:
    """The positions that hold a first copy."""
    return np.flatnonzero(firsts == np.arange(len(firsts)))
