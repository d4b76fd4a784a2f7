"""Which reviews tune the encoder, and which, by other users, fit and judge its corrections."""

from typing import NamedTuple

import numpy as np

_HELD_SHARE = 0.2
_MAX_HELD = 4000  # a correction gains little from more, and each costs milliseconds


class Split(NamedTuple):
    """Rows of the corpus."""

    tuning: np.ndarray
    stars: np.ndarray
    votes: np.ndarray


def split(users: np.ndarray, voted: np.ndarray, random: np.random.Generator) -> Split:
    """There must be two users or more."""
    names, user = np.unique(users, return_inverse=True)
    rank = random.permutation(len(names))[user]
    last = min(np.quantile(rank, _HELD_SHARE), len(names) - 2)
    held = random.permutation(np.flatnonzero(rank <= last))
    stars, votes = held[:_MAX_HELD], held[voted[held]][:_MAX_HELD]
    free = ~np.isin(user, user[np.union1d(stars, votes)])
    return Split(np.flatnonzero(free), stars, votes)
