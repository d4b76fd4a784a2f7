"""A user who keeps reviewing one business, or whose stars keep contradicting their texts."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from fairstars.formula import NO_RESIDUAL, Formula
from fairstars.store.keys import NO_KEY
from fairstars.store.layout import Contribution, ReviewState, UserState
from fairstars.suspects.findings import Finding
from fairstars.suspects.odds import surprise

FEWEST_REPEATS = 5
FEWEST_CONTRADICTIONS = 3
_GAP = 1750  # between the stars given and those that the text implies
_LIKENESS, _LEAST_SURPRISE = 30, 7.0
# A small site leans on this share of contradictions, as if it came from so many reviews.
_USUAL_SHARE, _USUAL_REVIEWS = 0.02, 500


def repeats(user: bytes, reviews: Iterable[Contribution]) -> Finding | None:
    stars = defaultdict(list)
    for review in reviews:
        stars[review.other].append(review.stars)
    piles = [given for given in stars.values() if len(given) >= FEWEST_REPEATS]
    if not piles:
        return None
    most = max(piles, key=lambda given: (len(given), sum(given)))
    mean = round(sum(most) / len(most) / 1000, 2)
    more = f", and {FEWEST_REPEATS} or more of {len(piles) - 1:,} more" if piles[1:] else ""
    return Finding(
        *("repeats", len(most), "user", user),
        f"This user has {len(most):,} reviews of one business, with a mean of {mean:.1f}{more}.",
        {"reviews": len(most), "mean": mean, "businesses": len(piles)},
    )


class Contradictions:
    """Add every review, and then judge each user against the site."""

    def __init__(self, formula: Formula) -> None:
        self._usual = formula.site_residual
        self._read = self._contradicted = 0
        self._by_user, self._restored = Counter[bytes](), Counter[bytes]()

    def add(self, review: ReviewState, restored: bool) -> None:
        if review.residual == NO_RESIDUAL or review.user == NO_KEY:
            return
        if restored:
            self._restored[review.user] += 1
            return
        self._read += 1
        if abs(review.residual - self._usual) >= _GAP:
            self._by_user[review.user] += 1
            # A few users must not set the standard that they are judged by.
            self._contradicted += self._by_user[review.user] <= FEWEST_CONTRADICTIONS

    def finding(self, user: bytes, state: UserState) -> Finding | None:
        if (count := self._by_user.get(user, 0)) < FEWEST_CONTRADICTIONS:
            return None
        read = max(state.residuals - self._restored[user], count)
        share = (self._contradicted + _USUAL_SHARE * _USUAL_REVIEWS) / (self._read + _USUAL_REVIEWS)
        if (strength := surprise(count, read, share, _LIKENESS)) < _LEAST_SURPRISE:
            return None
        return Finding(
            *("contradictions", strength, "user", user),
            f"In {count:,} of {read:,} reviews, this user's stars are {_GAP / 1000:g} or more from "
            f"what the text implies; on the site, {share:.1%} are.",
            {"contradictions": count, "reviews": read, "site_share": round(share, 4)},
        )
