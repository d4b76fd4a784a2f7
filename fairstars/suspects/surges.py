"""Months that the rating holds down."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import groupby

from fairstars.formula import Month, month_of, vote
from fairstars.store.explaining import month_name
from fairstars.store.layout import Contribution
from fairstars.suspects.days import DAY_MS, best_run, in_words
from fairstars.suspects.findings import Finding

_DAY_COST = 0.1


def surges(
    business: bytes,
    months: Sequence[Month],
    votes: Sequence[Contribution],
    restored: Container[bytes],
) -> Iterator[Finding]:
    """`months` are weighed. Held months that follow one another are one surge."""
    before, before_sum = 0, 0
    # Along consecutive months, a month's number less its position stays the same.
    for (held, _), run in groupby(enumerate(months), lambda at: (at[1].held, at[1].month - at[0])):
        theirs = [month for _, month in run]
        count, total = sum(m.votes for m in theirs), sum(m.vote_sum for m in theirs)
        if not held:
            before, before_sum = before + count, before_sum + total
            continue
        first, last = theirs[0].month, theirs[-1].month
        unseen = [
            v for v in votes if first <= month_of(v.written) <= last and v.review not in restored
        ]
        if not before or 2 * len(unseen) <= count:
            continue
        mean, earlier = total / count, before_sum / before
        gains: dict[int, float] = defaultdict(float)
        for each in unseen:
            given = vote(each.stars, each.bias)
            gains[each.written // DAY_MS] += 1 if abs(given - mean) < abs(given - earlier) else -1
        days = best_run(sorted(gains.items()), _DAY_COST) or (min(gains), max(gains))
        inside = sum(days[0] <= each.written // DAY_MS <= days[1] for each in unseen)
        when = " to ".join(str(month_name(month)) for month in sorted({first, last}))
        yield Finding(
            *("surge", count * abs(mean - earlier), "business", business),
            f"{count:,} votes in {when} have a mean of {mean / 1000:.1f}, against "
            f"{earlier / 1000:.1f} for {before:,} earlier ones; {inside:,} came {in_words(days)}.",
            {
                "votes": count,
                "mean": round(mean / 1000, 2),
                "earlier_votes": before,
                "earlier_mean": round(earlier / 1000, 2),
                "window_votes": inside,
            },
            days,
        )
