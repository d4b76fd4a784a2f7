"""A business whose votes of some days are mostly from first-time or anonymous accounts.

On many sites nearly everyone is such a newcomer. So three things add up, each judged against the
site: how many of the votes are newcomers', how one-sided those are, and how bunched.
"""

import math
import operator
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from fairstars.formula import UNDATED
from fairstars.store.keys import NO_KEY
from fairstars.store.layout import Contribution
from fairstars.store.scores import star_of
from fairstars.suspects.days import DAY_MS, Days, best_run, in_words
from fairstars.suspects.findings import MAX_HIDES, Finding
from fairstars.suspects.odds import surprise

FEWEST_NEWCOMERS = 8
_LEAST_STRENGTH = 10.0
# See `surprise`. An honest business with only low stars is more common than one with only 5.
_ACCOUNT_LIKENESS = 2
_STAR_LIKENESS = {"5 stars": 24, "4 or 5 stars": 12, "1 or 2 stars": 6, "1 star": 6}
_BUNCHING, _LONGEST_BUNCH = 2, 92  # Over more days than that, a business has simply grown.

_SIDES = {"5 stars": (5,), "4 or 5 stars": (4, 5), "1 or 2 stars": (1, 2), "1 star": (1,)}
# What a vote adds to a run of praise or of blame, by its `star`.
_GAINS = (-2, -2, -2, -2, 0, 1), (-2, 1, 0, -2, -2, -2)
_DAY_COSTS = 0.03, 0.5
_REGULAR, _NO_DAY = 0, -1

# A business counts as at most so many votes in the site's shares, so that attacks on a small site
# do not become its norm. Such a site leans on these votes, and on this pace.
_MOST_VOTES = 10
_USUAL_VOTES = 10, 1, 1, 1, 2, 5, 2  # by `star`, and then how many of those are anonymous
_USUAL_PACE, _USUAL_BUSINESSES = 0.1, 5  # votes a day
_PACE_DAYS = 30  # a new business is taken to have had the site's pace for so long


class _Vote(NamedTuple):
    day: int
    star: int  # a newcomer's whole stars, or _REGULAR
    anonymous: bool
    review: bytes


class _Window(NamedTuple):
    days: Days | None
    stars: list[int]  # how many votes have each `star`
    anonymous: int
    other_votes: int  # the business's dated votes outside the window
    other_days: int
    undated: dict[int, bytes]  # with no days to hide, some reviews of each `star`, packed


class Newcomers:
    """Add every business, and then judge the few windows that each has left."""

    def __init__(self, regulars: Container[bytes]) -> None:
        self._regulars = regulars
        self._windows: dict[bytes, tuple[list[int], list[_Window]]] = {}
        # In whole thousandths, so that the order of the scan changes nothing.
        self._site = [1000 * count for count in _USUAL_VOTES]
        self._paced = _USUAL_BUSINESSES
        self._log_paces = _USUAL_BUSINESSES * round(1000 * math.log(_USUAL_PACE))

    def add(self, business: bytes, items: Sequence[Contribution]) -> None:
        regulars, weight = self._regulars, 1000 * _MOST_VOTES // max(len(items), _MOST_VOTES)
        stars = [_REGULAR if item.other in regulars else star_of(item.stars) for item in items]
        own = [weight * stars.count(star) for star in range(6)]
        own.append(weight * sum(item.other == NO_KEY for item in items))
        self._site = list(map(operator.add, self._site, own))
        if len(items) < FEWEST_NEWCOMERS:
            return
        days = [_NO_DAY if item.written == UNDATED else item.written // DAY_MS for item in items]
        if len(dated := [day for day in days if day != _NO_DAY]) >= FEWEST_NEWCOMERS:
            self._paced += 1
            self._log_paces += round(1000 * math.log(len(dated) / (max(dated) - min(dated) + 1)))
        if len(stars) - stars.count(_REGULAR) >= FEWEST_NEWCOMERS:
            votes = sorted(
                _Vote(day, star, item.other == NO_KEY, item.review)
                for day, star, item in zip(days, stars, items, strict=True)
            )
            if windows := list(_windows(votes)):
                self._windows[business] = own, windows

    def findings(self) -> Iterator[Finding]:
        for business, (own, windows) in self._windows.items():
            others = list(map(operator.sub, self._site, own))
            strength, side, at = max((*self._judge(w, others), at) for at, w in enumerate(windows))
            if strength >= _LEAST_STRENGTH:
                yield self._finding(business, windows[at], _share(others), strength, side)

    def _expected(self, window: _Window) -> float:
        """How many votes the window's days would have had at the business's pace."""
        first, last = window.days or (0, 0)
        usual = _PACE_DAYS * math.exp(self._log_paces / self._paced / 1000)
        return (last - first + 1) * (window.other_votes + usual) / (window.other_days + _PACE_DAYS)

    def _judge(self, window: _Window, others: list[int]) -> tuple[float, str]:
        """The window's strength beside the other businesses, and the side that it leans to."""
        votes, new, (*site, anonymous) = sum(window.stars), sum(window.stars[1:]), others
        accounts = max(
            _odd_accounts(new, votes, _share(others)),
            _odd_accounts(window.anonymous, votes, anonymous / sum(site)),
        )
        leaning, _, side = max(
            (surprise(count, new, _sum(site, side) / sum(site[1:]), likeness), count, side)
            for side, likeness in _STAR_LIKENESS.items()
            if 2 * (count := _sum(window.stars, side)) > new or side == "4 or 5 stars"
        )
        bunched = 0.0
        if window.days and window.days[1] - window.days[0] < _LONGEST_BUNCH:
            bunched = max(math.log(new / (1 + self._expected(window))), 0)
        return accounts + leaning + _BUNCHING * bunched, side

    def _finding(
        self, business: bytes, window: _Window, share: float, strength: float, side: str
    ) -> Finding:
        votes, new, leaning = sum(window.stars), sum(window.stars[1:]), _sum(window.stars, side)
        evidence = {
            "votes": votes,
            "first_time": new - window.anonymous,
            "anonymous": window.anonymous,
            "one_sided": leaning,
            "site_share": round(share, 3),
        }
        if window.days:
            evidence["expected_votes"] = round(self._expected(window), 1)
        stars = _SIDES[side] if 2 * leaning > new else range(1, 6)
        packed = b"".join(window.undated.get(star, b"") for star in stars)
        size = len(NO_KEY)
        return Finding(
            *("newcomers", strength, "business", business),
            f"{new:,} of {votes:,} votes {in_words(window.days)} are from first-time or anonymous "
            f"accounts ({share:.0%} elsewhere), and {leaning:,} of those give {side}.",
            evidence,
            window.days,
            [packed[at : at + size] for at in range(0, len(packed), size)][:MAX_HIDES],
        )


def _odd_accounts(count: int, votes: int, share: float) -> float:
    """Where such accounts are rare, honest businesses differ less in how many they have."""
    return surprise(count, votes, share, max(_ACCOUNT_LIKENESS, 0.25 / share))


def _share(site: Sequence[int]) -> float:
    return sum(site[1:6]) / sum(site[:6])


def _sum(stars: Sequence[int], side: str) -> int:
    return sum(stars[star] for star in _SIDES[side])


def _windows(votes: list[_Vote]) -> Iterator[_Window]:
    """Of votes in order: the undated ones, the dated ones, and the best runs each way."""

    def before(day: int) -> int:
        return bisect_left(votes, (day,))

    dated = votes[before(0) :]
    life = (dated[0].day, dated[-1].day) if dated else (0, 0)
    runs = {(_NO_DAY, _NO_DAY), life}
    for by_star in _GAINS:
        if sum(by_star[vote.star] >= 0 for vote in dated) >= FEWEST_NEWCOMERS:
            gains: dict[int, float] = defaultdict(float)
            for vote in dated:
                gains[vote.day] += by_star[vote.star]
            runs.update(filter(None, (best_run(gains.items(), cost) for cost in _DAY_COSTS)))
    for first, last in sorted(runs):
        inside = votes[before(first) : before(last + 1)]
        counts = Counter(vote.star for vote in inside)
        if len(inside) - counts[_REGULAR] < max(FEWEST_NEWCOMERS, counts[_REGULAR] + 1):
            continue
        stars, anonymous = [counts[star] for star in range(6)], sum(v.anonymous for v in inside)
        if first == _NO_DAY:
            reviews = {s: [v.review for v in inside if v.star == s] for s in range(1, 6)}
            packed = {star: b"".join(keys[:MAX_HIDES]) for star, keys in reviews.items()}
            yield _Window(None, stars, anonymous, 0, 0, packed)
        else:
            others = len(dated) - len(inside), life[1] - life[0] - (last - first)
            yield _Window((first, last), stars, anonymous, *others, {})
